"""The one look of every figure: colour-blind-safe, and legible at the width of a column.

Nothing here touches pyplot or leaves matplotlib's settings changed.
"""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lqrcheck.files import write_atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMN_WIDTH = 3.4
"""Inches in one column of a two-column paper."""

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""The palette of Okabe and Ito, less its yellow."""

MARKERS = ("o", "s", "^", "D", "v", "P", "X")
BAND_OPACITY = 0.16

_SETTINGS: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.titlelocation": "left",
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "0.9",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "legend.fontsize": 7.5,
    "legend.title_fontsize": 7.5,
    "legend.frameon": False,
    "legend.columnspacing": 1.2,
    "xtick.labelsize": 7.5,
    "ytick.labelsize": 7.5,
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
}


@contextmanager
def styled() -> Iterator[None]:
    """Apply the style, whatever the user's own settings, to all that is drawn inside the block."""
    import matplotlib.style
    from cycler import cycler

    with matplotlib.style.context(["default", _SETTINGS | {"axes.prop_cycle": cycler(color=COLOURS)}]):
        yield


@contextmanager
def figure(
    *, rows: int = 1, columns: int = 1, height: float = 2.6, **options: Any
) -> Iterator[tuple[Figure, Any]]:
    """Yield a figure and its axes, for use as `with figure() as (fig, ax):`. Draw inside the block.

    Each panel is one column wide and `height` inches high. `options` go to `Figure.subplots`.
    """
    from matplotlib.figure import Figure

    with styled():
        fig = Figure(figsize=(COLUMN_WIDTH * columns, height * rows), layout="constrained")
        yield fig, fig.subplots(rows, columns, **options)


def series(index: int) -> dict[str, Any]:
    """The colour and marker of a series, so that it stays distinct in grey too."""
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


def save(fig: Figure, stem: str | Path, *, dpi: int = 200) -> list[Path]:
    """Write `stem`.pdf and `stem`.png, and return their paths. The same figure gives the same bytes."""
    paths = [Path(f"{stem}.pdf"), Path(f"{stem}.png")]
    pdf, png = io.BytesIO(), io.BytesIO()
    with styled():
        fig.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        fig.savefig(png, format="png", dpi=dpi)
    for path, image in zip(paths, (pdf, png), strict=True):
        write_atomically(path, image.getvalue())
    return paths
