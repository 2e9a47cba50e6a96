"""The geometry of the page's small plots. The template draws them: hundreds must take under a second."""

import math
from typing import Any

from ..engine.results import Result
from .kinds import look
from .text import number

_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 322, 24, 170


class _Axis:
    """Maps values to pixels, on a logarithmic scale if they span a wide range."""

    def __init__(self, values: list[float], start: int, end: int, *, wide: float) -> None:
        from matplotlib.ticker import MaxNLocator

        self.log = min(values) > 0 and max(values) > wide * min(values)
        self.scale = math.log10 if self.log else float
        low, high = self.scale(min(values)), self.scale(max(values))
        pad = 0.06 * max(high - low, 0.05 * abs(high)) or 1
        self.low, self.high, self.start, self.end = low - pad, high + pad, start, end
        locator = MaxNLocator(4, integer=self.log, steps=[1, 2, 5, 10])
        ticks = [t for t in locator.tick_values(self.low, self.high) if self.low <= t <= self.high]
        self.ticks = [10.0 ** min(t, 308) if self.log else t for t in ticks]

    def __call__(self, value: float) -> float:
        share = (self.scale(value) - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start), 1)


def _chart(
    curve: dict[str, Any], x_label: str, y_label: str, *, unit: bool, note: str = ""
) -> dict[str, Any]:
    rows = zip(
        curve["x"], curve["y"], curve.get("low", curve["y"]), curve.get("high", curve["y"]), strict=True
    )
    points = [(x, y, y if a is None else a, y if b is None else b) for x, y, a, b in rows if y is not None]
    if not points:
        return {}
    xs = [point[0] for point in points]
    X = _Axis(xs, _LEFT, _RIGHT, wide=math.inf if curve["name"] == "quantile" else 10)
    Y = _Axis([y for point in points for y in point[1:]] + [1.0] * unit, _BOTTOM, _TOP, wide=30)
    return {
        "points": [(X(x), Y(y), Y(low), Y(high)) for x, y, low, high in points],
        "x_ticks": [(X(x), f"{x:.5g}" if x >= 1 else f"{x:.3g}") for x in (xs if len(xs) <= 6 else X.ticks)],
        "y_ticks": [(Y(y), f"{y:.4g}") for y in Y.ticks],
        "unit": Y(1) if unit else None,
        "x_label": x_label,
        "y_label": y_label,
        "note": note or "The dashed line is the bound.",
    }


def charts(result: Result) -> list[dict[str, Any]]:
    """The plots of one result. Points that are not finite are left out."""
    found = []
    for curve in result.curves:
        if look(result.kind).constant:
            note = f"Fitted exponent {number(curve['exponent'], 2)}, stated {number(curve['stated'], 2)}."
            found.append(_chart(curve, curve["name"], "implied constant", unit=False, note=note))
        else:
            found.append(_chart(curve, curve["name"], "tightness", unit=True))
    if len(result.by_dimension) > 1:
        keys = [key.rpartition("=") for key in result.by_dimension]
        points = sorted(zip((int(size) for _, _, size in keys), result.by_dimension.values(), strict=True))
        curve = {"name": keys[0][0], "x": [x for x, _ in points], "y": [y for _, y in points]}
        found.append(_chart(curve, keys[0][0], "largest tightness found", unit=True))
    return [chart for chart in found if chart]
