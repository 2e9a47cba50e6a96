"""Run the experiments behind the figures of the installed papers, and write those figures."""

from __future__ import annotations

import csv
import io
from collections.abc import Callable, Iterable
from contextlib import closing
from numbers import Integral
from pathlib import Path

from threadpoolctl import threadpool_limits

from .errors import InputError
from .files import require_writable, write_atomically
from .papers import FIGURES, Row
from .report.style import save
from .runtime.pool import open_pool


def _write_csv(path: Path, rows: list[Row]) -> Path:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    write_atomically(path, text.getvalue())
    return path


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

    Each figure is written to the folder `out` as soon as it is done: `figure-NAME.pdf` and `.png`, the
    plotted points in `figure-NAME.csv`, and any single trials behind them in `figure-NAME-trials.csv`.
    `quick` uses a few small trials. The results depend on `seed` and not on `jobs`, the number of
    processes (None for one on each core). `progress` gets a figure, its tasks done and its tasks in all.
    """
    names = list(dict.fromkeys([figures] if isinstance(figures, str) else map(str, figures or FIGURES)))
    if unknown := [name for name in names if name not in FIGURES]:
        raise InputError(f"There is no figure {unknown[0]!r}: choose from {', '.join(FIGURES)}.")
    if not (isinstance(seed, Integral) and seed >= 0):
        raise InputError(f"seed must be a whole number, at least 0, but it is {seed!r}.")
    folder, written = Path(out), []
    stems = {name: folder / f"figure-{name.replace(':', '-')}" for name in names}

    # Workers have one BLAS thread, and the rounding here must match theirs.
    with closing(open_pool(jobs)) as pool, threadpool_limits(1):
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from None
        for name in names:
            require_writable(Path(f"{stems[name]}.csv"))

        for name in names:
            figure, stem = FIGURES[name], stems[name]
            tasks, pending, rows = figure.tasks(seed, quick), [], []
            for done in range(len(tasks)):
                for function, arguments in tasks[len(pending) : done + 4 * pool.capacity - 3]:
                    pending.append(pool.submit(function, *arguments))
                rows += pending[done].result()
                if progress:
                    progress(name, done + 1, len(tasks))
            if figure.summarise:
                written.append(_write_csv(Path(f"{stem}-trials.csv"), rows))
                rows = figure.summarise(rows)
            written += [_write_csv(Path(f"{stem}.csv"), rows), *save(figure.draw(rows), stem)]
    return written
