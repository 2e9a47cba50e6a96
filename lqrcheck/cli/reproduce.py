"""`lqrcheck reproduce`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from . import options


def reproduce(
    figures: Annotated[list[str] | None, Argument(help="Names of figures. None means all.")] = None,
    out: Annotated[Path, Option(help="The folder for the PDF, PNG and CSV files.")] = Path("figures"),
    quick: Annotated[bool, Option("--quick", help="Run a few small trials only.")] = False,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
) -> None:
    """Run the experiments behind the installed papers' figures, and draw them."""
    from rich.console import Console
    from rich.progress import Progress

    from .. import experiments

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Starting", total=None)

        def progress(name: str, done: int, total: int) -> None:
            bar.update(task, description=f"Figure {name}", completed=done, total=total)

        written = experiments.reproduce(figures, out, quick=quick, seed=seed, jobs=jobs, progress=progress)
    print(*written, sep="\n")
