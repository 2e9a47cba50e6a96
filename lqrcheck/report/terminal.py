"""The table of verdicts."""

import sys
from collections import Counter
from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..engine.results import Result
from . import text
from .kinds import look

#: With this few results, each is shown with its evidence. Otherwise only the surprises are.
_FEW = 3


def print_table(results: Sequence[Result]) -> None:
    table = Table(box=None, pad_edge=False, header_style="bold")
    for title in ("claim", "kind", "verdict", "tightness"):
        table.add_column(title, overflow="fold")
    table.add_column("instances", justify="right")
    table.add_column("")
    label = text.labeller(results)
    for result in results:
        colour = "bold red" if not result.ok else "yellow" if result.verdict == "refuted" else "green"
        verdict = Text(text.verdict(result), colour)
        count = str(result.examples) if look(result.kind).searched else "–"
        surprise = "" if result.ok else f"expected {result.expected}"
        table.add_row(
            Text(label(result)), result.kind, verdict, Text(text.tightness(result)), count, surprise
        )
    console = Console(width=None if sys.stdout.isatty() else 200)
    with console.capture() as drawn:
        console.print(table)
    print(*(line.rstrip() for line in drawn.get().splitlines()), sep="\n")


def print_results(results: Sequence[Result]) -> None:
    print_table(results)
    label = text.labeller(results)
    for result in results:
        if not result.ok or len(results) <= _FEW:
            print("", *text.details(result, label(result)), sep="\n")
    counts = ", ".join(f"{count} {verdict}" for verdict, count in Counter(r.verdict for r in results).items())
    surprises = sum(not result.ok for result in results)
    print(f"\n{counts or 'Nothing finished'}; {f'{surprises} not' if surprises else 'all'} as expected.")
