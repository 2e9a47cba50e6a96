"""A sweep as a figure and as tables."""

import textwrap
from pathlib import Path

import numpy as np

from ..files import write_atomically
from ..studies.sweeping import Sweep
from . import style
from .kinds import look
from .tables import as_csv, prepare

_AXES = {"size": "sample size", "margin": "stability margin", "n": "dimension n", "d": "dimension d"}


def printed(sweep: Sweep) -> list[str]:
    header, rows = sweep.table()
    cells = [["–" if x is None else x if isinstance(x, str) else f"{x:.6g}" for x in row] for row in rows]
    lines = ["".join(f"{x:>13}" for x in row[:-1]) + f"  {row[-1]}".rstrip() for row in (header, *cells)]
    return [sweep.id, *lines, *sweep.summary()]


def _sloped(label: str, slope: float) -> str:
    return f"{label} (slope {round(slope, 2) + 0:.2f})".replace("-", "−") if np.isfinite(slope) else label


def write_sweep(sweep: Sweep, stem: str | Path) -> list[Path]:
    """Write `stem`.pdf, `stem`.png and `stem`.csv, and return their paths."""
    from matplotlib.ticker import LogLocator, NullFormatter

    prepare([table := Path(f"{stem}.csv")])
    write_atomically(table, as_csv(*sweep.table()))
    x = np.array(sweep.values)
    sides = np.array([[p.measured, p.bound, *(p.interval or (np.nan, np.nan))] for p in sweep.points])
    measured, bound = np.where(np.isfinite(sides), sides, np.nan).T[:2]
    low, high = sides.T[2:]
    failing = np.array([not all(point.assumptions.values()) for point in sweep.points])
    with style.figure(height=2.9) as (fig, ax):
        label = "measured, 99% interval" if (high > low).any() else "measured"
        ax.plot(x, measured, label=_sloped(label, sweep.exponent), **style.series(0))
        ax.plot(x, bound, "--", label=_sloped(look(sweep.kind).bound, sweep.stated), **style.series(1))
        if failing.any():  # on the axis, since the sides may have no value there
            marks = x[failing], np.full(failing.sum(), 0.03)
            ax.plot(
                *marks, "kx", markersize=5, transform=ax.get_xaxis_transform(), label="a hypothesis fails"
            )
        drawn = sides[:, :2][np.isfinite(sides[:, :2])]
        if x[0] > 0 and x[-1] >= 4 * x[0]:
            ax.set_xscale("log")
            if x[-1] < 30 * x[0] and len(x) <= 8:
                ax.set_xticks(x, [f"{value:g}" if value >= 100 else f"{value:.3g}" for value in x])
            ax.xaxis.set_minor_formatter(NullFormatter())
        if drawn.size and drawn.min() > 0 and drawn.max() >= 10 * drawn.min():
            ax.set_yscale("log")
            ax.yaxis.set_minor_formatter(NullFormatter())
            if drawn.max() < 100 * drawn.min():
                ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
                ax.yaxis.set_major_formatter("{x:g}")
        ax.update_datalim([(x[0], y) for y in sides[:, 2:].flat if 0 < y < np.inf])
        ax.margins(y=0.1)
        ends = ax.set_ylim(ax.get_ylim())  # an interval with an open end runs to the edge
        band = low.clip(*ends), high.clip(*ends)
        ax.fill_between(x, *band, color=style.COLOURS[0], alpha=style.BAND_OPACITY, linewidth=0)
        ax.set_title(textwrap.fill(sweep.id, 45, max_lines=2), parse_math=False)
        ax.set_xlabel(_AXES.get(sweep.name, sweep.name), parse_math=False)
        ax.set_ylabel("measured side and bound")
        fig.legend(loc="outside lower center")
        return [*style.save(fig, stem), table]
