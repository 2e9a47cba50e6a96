"""The report: one HTML page that needs nothing else, with LaTeX and CSV beside it."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..claims.claim import WEIGHTS
from ..claims.derivations import named
from ..engine.results import Result, read_results
from ..errors import InputError
from ..files import write_atomically
from . import style, tables, text
from .charts import charts
from .kinds import look
from .mathml import typeset

_FILES = ("index.html", "results.tex", "witnesses.tex", "results.csv")


def _page(results: list[Result], header: dict[str, Any]) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    places = {id(result): index for index, result in enumerate(results)}

    def used(target: str, user: Result) -> list[tuple[int, Result]]:
        return [(places[id(result)], result) for result in named(target, user, results)]

    environment = Environment(
        loader=PackageLoader("lqrcheck.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    helpers = {"text": text, "tables": tables, "charts": charts, "typeset": typeset, "used": used}
    helpers |= {"look": look, "label": text.labeller(results)}
    return environment.get_template("page.html").render(
        weights=WEIGHTS,
        results=results,
        header=header,
        counts=Counter(map(text.verdict, results)),
        colours=style.COLOURS,
        **helpers,
    )


def write_report(results: str | Path | Iterable[Result], out: str | Path) -> list[Path]:
    """Write index.html, results.tex, witnesses.tex and results.csv in the folder `out`.

    results: those of `lq.check`, or the path of a file that `lqrcheck check --json` wrote.
    """
    header, found = read_results(Path(results)) if isinstance(results, str | Path) else ({}, list(results))
    tables.prepare(paths := [Path(out, name) for name in _FILES])
    try:
        page = _page(found, header)
        contents = page, tables.results_tex(found), tables.witnesses_tex(found), tables.results_csv(found)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"These are not results as `lqrcheck check` gives them: {error}") from error
    for path, content in zip(paths, contents, strict=True):
        write_atomically(path, content.encode(errors="replace"))
    return paths
