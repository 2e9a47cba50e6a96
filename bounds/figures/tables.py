"""From the rows of single trials to the curves of a figure."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from lqrcheck.report.style import BAND_OPACITY

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

Row = dict[str, Any]
Task = tuple[Callable[..., list[Row]], tuple]
"""A function and its arguments. It seeds itself from them, so that it may run anywhere."""


def grouped(rows: Iterable[Row], *keys: str) -> list[tuple[Row, list[Row]]]:
    """The rows that share each value of the keys, in order of first appearance."""
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[key] for key in keys)].append(row)
    return [(dict(zip(keys, values, strict=True)), group) for values, group in groups.items()]


def column(rows: Iterable[Row], key: str, **wanted: Any) -> np.ndarray:
    """One column of the rows that have the wanted values."""
    return np.array([row[key] for row in rows if wanted.items() <= row.items()])


def spread(values: np.ndarray, percent: int) -> Row:
    """The median and a percentile on each side. All three are observed values, so infinity is harmless."""
    points = np.percentile(values, [percent, 50, 100 - percent], method="inverted_cdf").tolist()
    return dict(zip((f"percentile_{percent}", "median", f"percentile_{100 - percent}"), points, strict=True))


def draw_spreads(ax: Axes, rows: list[Row], x: str, percent: int, looks: dict[str, dict[str, Any]]) -> None:
    """Draw each method's median and band on a log scale. An infinite percentile runs off the top."""
    names = (f"percentile_{percent}", "median", f"percentile_{100 - percent}")
    values = np.array([column(rows, name, method=method) for method in looks for name in names])
    finite = values[np.isfinite(values)]
    bottom, top = finite.min() / 1.3, finite.max() * 1.5
    for (method, look), (low, median, high) in zip(looks.items(), np.split(values, len(looks)), strict=True):
        at = column(rows, x, method=method)
        ax.plot(at, median, label=method, **look)
        edges = np.minimum([low, high], 1e3 * top)
        opacity = BAND_OPACITY / (2 if look["color"] == "#000000" else 1)
        ax.fill_between(at, *edges, color=look["color"], alpha=opacity, linewidth=0)
    ax.set(yscale="log", ylim=(bottom, top))
    if top < 300 * bottom:
        label_plainly(ax.yaxis)


def label_plainly(axis: Axis) -> None:
    """Label a short log axis 1, 2, 5, 10 and so on."""
    from matplotlib.ticker import LogLocator, NullFormatter

    axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())
