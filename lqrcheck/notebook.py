"""Compact tables for a notebook."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any


def _cell(value: Any) -> str:
    return "" if value is None else f"{value:.4g}" if isinstance(value, float) else escape(str(value))


def html_table(header: Sequence[str], rows: Iterable[Sequence[Any]], caption: str = "") -> str:
    """A table in which every value stays text. Its classes tell MathJax to leave a `$` alone."""
    head = "".join(f"<th>{_cell(name)}</th>" for name in header)
    body = "".join("<tr>" + "".join(f"<td>{_cell(x)}</td>" for x in row) + "</tr>" for row in rows)
    start = f'<table class="tex2jax_ignore mathjax_ignore"><caption>{_cell(caption)}</caption>'
    return f"{start}<tr>{head}</tr>{body}</table>"
