"""Whether the constant that a rate implies has stopped growing, judged from its logarithm along a ladder.

A slope is in log-log coordinates, towards the end of the ladder. One model covers all that a rate may do:
under a factor logᵖ the reciprocal of the slope rises by 1/p for each unit of log distance. A power is
p = ∞, and a constant whose increments shrink geometrically has p tending to 0.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

#: The fewest rungs from which anything can be read.
FEWEST = 4
#: Without sampling error, a slope under this is flat. It absorbs such things as the rounding of a count.
_FLAT = 2e-3
#: No round-off that is allowed explains a slope over this.
_FAINT = 1e-6
#: Support allows this much more than the declared power of the logarithm, in proportion to 1 + it. With
#: none declared, that means that at most a tenth of the constant is still to come.
_SPARE_LOGS = 0.1
#: A refutation needs this much more than the declared power, so √log is caught and log log is not.
_EXCESS_LOGS = 0.4
#: A slope is undecayed if it keeps this share of the one before, without and with sampling error.
_UNDECAYED, _UNDECAYED_SAMPLED = 0.9, 0.8
#: Over this span, growth as slow as a logarithm is no transient.
MANY_DECADES = math.log(9999)
#: A curve is turning over if its slope's reciprocal rises faster each step by this factor, beyond round-off.
_ACCELERATING, _LEAST_BEND = 1.1, 1e-9
#: A change in that rise counts as a ripple from this size.
_RIPPLE = 0.05
#: With sampling error, the last step alone must be known this many times as well as the last two.
_LAST_STEP = 4
#: The largest exponent that is reported as missed.
_MOST_MISSED = 8.0


def _decayed(slope: float, distance: float, logs: float) -> float:
    """What `slope` becomes over `distance`, if it is due to this power of the logarithm."""
    return 1 / (1 / slope + distance / logs) if slope > 0 else 0.0


def _reversals(values: np.ndarray, least: float) -> int:
    """How often `values` turn from rising to falling or back, by more than `least`."""
    changes = np.diff(values)
    return int(np.count_nonzero(np.diff(changes[abs(changes) > least] > 0)))


@dataclass(frozen=True)
class Growth:
    """x: log distance along the ladder. y: the log of the constant at each rung.

    replicates: `y` from resampled trials, a row for each, if there is sampling error.
    logs: the power of the logarithm that the bound may hide.
    """

    x: np.ndarray
    y: np.ndarray
    replicates: np.ndarray | None
    logs: float

    @classmethod
    def along(
        cls, rungs: Sequence[float], constants: np.ndarray, replicates: np.ndarray | None, logs: float
    ) -> "Growth":
        def log(values: np.ndarray) -> np.ndarray:
            return np.log(values.clip(1e-300, 1e300))

        x = abs(np.log(np.divide(rungs, rungs[0], dtype=float)))
        return cls(x, log(constants), None if replicates is None else log(replicates), logs)

    @cached_property
    def slopes(self) -> np.ndarray:
        return np.diff(self.y) / np.diff(self.x)

    @cached_property
    def middles(self) -> np.ndarray:
        return (self.x[1:] + self.x[:-1]) / 2

    def slope(self, start: int, end: int) -> tuple[float, float]:
        """The slope between two rungs, and its standard error."""
        run = self.x[end] - self.x[start]
        error = 0 if self.replicates is None else np.std(self.replicates[:, end] - self.replicates[:, start])
        return float((self.y[end] - self.y[start]) / run), float(error / run)

    def _allowed(self, start: int, logs: float) -> float:
        """The slope from the rung `start` to the last that `logs` can explain, given the slope before it."""
        first = max(-len(self.x), 2 * start + 1)
        distance = (self.x[-1] - self.x[first]) / 2
        return _decayed(self.slope(first, start)[0], distance, logs)

    @property
    def _generous(self) -> float:
        return self.logs + _SPARE_LOGS * (1 + self.logs)

    @property
    def is_staircase(self) -> bool:
        """Whether the slope jumps up and down, as it does where a count is rounded to a whole number."""
        if _reversals(self.slopes, _FLAT) > 1:
            return True
        return bool((self.slopes > _FLAT).all()) and _reversals(self._bends, _RIPPLE) > 2

    @property
    def _bends(self) -> np.ndarray:
        """How fast the reciprocal of the slope rises. Under logᵖ it is 1/p."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.diff(1 / self.slopes) / np.diff(self.middles)

    @property
    def _coarse(self) -> "Growth":
        """The same on four rungs that are spread over the ladder, among which one stair counts for little."""
        marks = np.linspace(self.x[1], self.x[-1], FEWEST)
        kept = np.unique(abs(self.x - marks[:, None]).argmin(axis=1))
        kept = kept if len(kept) == FEWEST else np.arange(-FEWEST, 0)
        return replace(self, x=self.x[kept], y=self.y[kept])

    def has_stopped(self, z: float, resolution: float) -> bool:
        """Whether the constant is flat, falling or levelling off, with a slope that is not on the rise.

        With sampling error, its excess slope must be within `z` errors of 0, and surely under `resolution`.
        """
        if self.replicates is not None:

            def within(start: int, most: float) -> bool:
                (slope, error), allowed = self.slope(start, -1), self._allowed(start, self._generous)
                return slope - z * error <= allowed + _FLAT and slope + z * error <= allowed + most

            if within(-3, resolution) and within(-2, _LAST_STEP * resolution):
                return True
            return self.is_decaying(z) and within(-2, resolution)  # a transient has only just ended
        earlier, before, last = self.slopes[-3:]
        if _FAINT < earlier < before < last:
            return False  # however low it is, a slope on the rise belongs to a term that will take over
        if last > _FLAT:
            zigzag = np.count_nonzero(np.diff(self.slopes > 0)) > 1 and self.y[-1] <= self.y[:-2].max()
            return bool(zigzag or last <= self._allowed(-2, self._generous))
        # A slope that rises towards 0 is a transient that fades. It must not be about to pass 0.
        keeps = min(1, (last - before) / (before - earlier)) if earlier < before < last else 0
        return bool(last + (last - before) * (keeps + keeps**2) <= _FLAT + self.logs / self.x[-1])

    def is_growing(self, z: float) -> bool:
        """Whether the slope is surely more than the logarithms and a fading transient can explain."""
        slope, error = self.slope(-3, -1)
        return slope - z * error > self._allowed(-3, self._generous) + _FLAT

    def is_decaying(self, z: float) -> bool:
        """Whether a sampled slope has fallen by `z` errors, over the last two steps or the last alone."""
        pairs = (self.slope(-5, -3), self.slope(-3, -1)), (self.slope(-3, -2), self.slope(-2, -1))
        return any(
            late + z * math.hypot(error, early_error) < _UNDECAYED_SAMPLED * early
            for (early, early_error), (late, error) in pairs
        )

    def is_steady(self, z: float, *, smooth: bool = True) -> bool:
        """Whether it grows in a way that no transient does.

        smooth: the rungs are of one instance, so that the faintest sign of turning over can be believed.
        """
        strict = self.logs + _EXCESS_LOGS
        if self.replicates is not None:
            late, error = self.slope(-3, -1)
            beyond = late - z * error > max(self._allowed(-3, strict), late / 2)
            return beyond and self.slope(-5, -3)[0] > 0 and not self.is_decaying(0)
        if smooth and self.is_staircase:
            coarse = self._coarse
            slow = (coarse.slopes > _FLAT).all() and coarse._bends.mean() <= 1 / strict
            return bool(slow and self.x[-1] >= MANY_DECADES)
        slopes, bends = self.slopes[-3:], self._bends[-2:]
        if (slopes <= _FLAT).any() or (bends > 1 / strict).any():
            return False
        undecayed = (slopes[1:] >= _UNDECAYED * slopes[:-1]).all()
        turning = _LEAST_BEND < _ACCELERATING * bends[0] <= bends[1] and (smooth or not undecayed)
        return bool((undecayed or self.x[-1] >= MANY_DECADES) and not turning)

    def projected(self, distance: float) -> float:
        """The log of the constant this much further on, if its last slope holds beyond the logarithms."""
        start = -2 if self.replicates is None else -3
        slope, error = self.slope(start, -1)
        return float(self.y[-1] + distance * max(0.0, slope - error - self._allowed(start, self._generous)))

    def missed(self, z: float, resolution: float) -> float:
        """The least power that, added to this constant, would surely not have counted as stopped."""
        typical, room = self, 0.0
        if self.replicates is not None:
            # Other trials would differ, so only a fall that is sure, or a declared rise, is kept.
            slope, error = self.slope(-3, -1)
            kept = min(slope + z * error, 0) + min(max(slope, 0), self.logs / self.x[-1])
            typical, room = replace(self, y=kept * self.x), min(resolution, 2 * z * error)

        def passes(power: float) -> bool:
            grown = replace(typical, y=typical.y + power * self.x)
            if self.replicates is None:
                return grown.has_stopped(0, resolution)
            return grown.slope(-3, -1)[0] <= grown._allowed(-3, self._generous) + _FLAT + room

        powers = np.geomspace(_FLAT, _MOST_MISSED, 200)
        return float(next((power for power in powers if not passes(power)), _MOST_MISSED))
