"""Run experiments and write their figures."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import closing
from numbers import Integral
from pathlib import Path

from threadpoolctl import threadpool_limits

from lqrcheck.errors import InputError
from lqrcheck.harness.files import require_writable
from lqrcheck.harness.pool import open_pool
from lqrcheck.report.style import save

from ._gap import GAP
from ._model_based import COMPARISON, FIXED_GAMMA, LENGTHS
from ._model_free import MODEL_FREE
from ._tables import write_csv

_EXPERIMENTS = {"7.1": COMPARISON, "7.2": LENGTHS, "7.3": FIXED_GAMMA, "7.4": MODEL_FREE, "gap": GAP}

FIGURES = tuple(_EXPERIMENTS)
"""The names that `reproduce` takes."""


def reproduce(
    figures: str | Iterable[str] | None,
    out: str | Path,
    *,
    quick: bool = False,
    seed: int = 0,
    jobs: int | None = 1,
    progress: Callable[[str, int, int], None] | None = None,
) -> list[Path]:
    """Run the experiments behind the named figures (all, if none is named), and return the files written.

    Each figure is written to the folder `out` as soon as it is done: `figure-7.1.pdf` and `.png`, the
    plotted points in `figure-7.1.csv`, and any single trials behind them in `figure-7.1-trials.csv`.
    `quick` uses a few small trials. The results depend on `seed` and not on `jobs`, the number of
    processes (None for one on each core). `progress` gets a figure, its tasks done and its tasks in all.
    """
    names = list(dict.fromkeys([figures] if isinstance(figures, str) else map(str, figures or FIGURES)))
    if unknown := [name for name in names if name not in FIGURES]:
        raise InputError(f"There is no figure {unknown[0]!r}: choose from {', '.join(FIGURES)}.")
    if not (isinstance(seed, Integral) and seed >= 0):
        raise InputError(f"seed must be a whole number, at least 0, but it is {seed!r}.")
    folder, written = Path(out), []

    # Workers have one BLAS thread, and the rounding here must match theirs.
    with closing(open_pool(jobs)) as pool, threadpool_limits(1):
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from None
        for name in names:
            require_writable(folder / f"figure-{name}.csv")

        for name in names:
            experiment, stem = _EXPERIMENTS[name], folder / f"figure-{name}"
            tasks, pending, rows = experiment.tasks(seed, quick), [], []
            for done in range(len(tasks)):
                for function, arguments in tasks[len(pending) : done + 4 * pool.capacity - 3]:
                    pending.append(pool.submit(function, *arguments))
                rows += pending[done].result()
                if progress:
                    progress(name, done + 1, len(tasks))
            if experiment.summarise:
                written.append(write_csv(Path(f"{stem}-trials.csv"), rows))
                rows = experiment.summarise(rows)
            written += [write_csv(Path(f"{stem}.csv"), rows), *save(experiment.draw(rows), stem)]
    return written
