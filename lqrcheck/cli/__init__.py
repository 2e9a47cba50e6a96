"""The command line. Each command imports what it needs when it runs, so that `--help` is quick."""

import sys

import typer

from ..errors import LqrcheckError
from . import browse, check, evaluate, probe, report, reproduce, sweep

app = typer.Typer(
    help="Check theorems about learning the Linear Quadratic Regulator.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(check.check)
app.command("eval")(evaluate.evaluate)
app.command("list")(browse.list_claims)
app.command()(browse.show)
app.command()(browse.errata)
app.command()(probe.probe)
app.command()(sweep.sweep)
app.command()(report.report)
app.command()(reproduce.reproduce)


def main() -> None:
    # A terminal that cannot show σ or ≤ should still show the verdict.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app()
    except LqrcheckError as error:
        print(f"lqrcheck: {error}", file=sys.stderr)
        sys.exit(2)
