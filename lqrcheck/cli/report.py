"""`lqrcheck report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def report(
    results: Annotated[Path, Argument(help="A file that `lqrcheck check --json` wrote.")],
    out: Annotated[Path, Option(help="The folder to write to.")] = Path("report"),
) -> None:
    """Turn saved results into an HTML page, LaTeX and CSV. Nothing is computed again."""
    from ..report.page import write_report

    print(f"Wrote {', '.join(map(str, write_report(results, out)))}.")
