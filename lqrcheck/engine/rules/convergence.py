"""Whether a sequence has settled on its constant, judged from a table of measured/constant.

The table has a row for each trial and a column for each size. A table of one row has no sampling error.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..sampling import intervals
from ..tolerances import LINALG_TIE

#: A step is taken between sizes at least this far apart.
STRIDE = 4
#: Errors within which a step counts as nothing, as surely there, and as all that it could be.
_Z, _SURELY, _AT_MOST = intervals.z(intervals.REPORTED), 5, 2
#: A ladder whose last step is under this many margins may settle if it is extended, as may one that is
#: heading for its constant.
_NEARLY = 2
#: The remainder is believed only if the steps shrink at least as fast as the size to minus this power.
#: That admits 1/√T, and not 1/log T.
_SLOWEST = 0.37
#: A gap refutes if it is this many times all that the sequence may yet move.
_CLEAR = 3
#: An exact limit is supported if its extrapolation is off by less than this share of the remainder: on the
#: author's ladder, and on an extended one.
_EXTRAPOLATION, _EXTENDED_EXTRAPOLATION = 0.1, 0.5
#: A refutation rests on the normal approximation far into its tail, which takes this many trials, none of
#: which carries more than this share of the variance.
_REFUTE_FROM, _LARGEST_SHARE = 4096, 0.1
#: Its last step must be known to the first share of the gap, or after so many trials to the second.
_FINE_STEP_SHARE, _MANY, _STEP_SHARE = 0.06, 2**15, 0.2
#: Trials that drift apart by this factor more in each step have not yet forgotten their start.
_SEPARATING = 1.3
#: A step under this is round-off.
_STILL = 1e-10


class Judgement(NamedTuple):
    """`off` is a gap that only an extended ladder can turn into a refutation, and `nearly` may settle on one.

    missed: the largest relative error in the constant that would have passed.
    """

    verdict: str
    final: bool
    missed: float = math.nan


class Step(NamedTuple):
    size: float
    error: float
    start: int
    end: int


@dataclass(frozen=True)
class Convergence:
    ratios: np.ndarray
    sizes: Sequence[int]
    sign: str
    margin: float

    @cached_property
    def level(self) -> tuple[float, float]:
        return intervals.mean(self.ratios[:, -1])

    @cached_property
    def side(self) -> int:
        """The direction in which the claim can fail, or of two the one in which it is off."""
        return -1 if self.sign == "≥" or (self.sign == "=" and self.level[0] < 1) else 1

    @property
    def gap(self) -> float:
        return self.side * (self.level[0] - 1)

    def _step_to(self, end: int) -> Step | None:
        starts = [i for i in range(end) if STRIDE * self.sizes[i] <= self.sizes[end]] or [0][:end]
        return (
            Step(*intervals.mean(self.ratios[:, end] - self.ratios[:, starts[-1]]), starts[-1], end)
            if starts
            else None
        )

    @cached_property
    def last(self) -> Step:
        step = self._step_to(len(self.sizes) - 1)
        assert step
        return step

    @cached_property
    def before(self) -> Step | None:
        return self._step_to(self.last.start)

    def _span(self, step: Step) -> float:
        return math.log(self.sizes[step.end] / self.sizes[step.start])

    def _remainder(self, last: float, before: float) -> float:
        """What is left of a power law whose last two steps have these sizes. A slow one leaves no telling."""
        assert self.before
        late, early = self._span(self.last), self._span(self.before)
        powers = np.geomspace(_SLOWEST, 30 / max(late, early), 400)
        shrinks = np.expm1(-powers * late) / -np.expm1(powers * early)  # last/before, for each power
        if not 0 <= last <= shrinks[0] * before:
            return math.inf
        power = np.interp(-math.log(max(last / before, 1e-300)), -np.log(shrinks), powers)
        return last / math.expm1(power * late)

    def _has_moved(self, towards: int, start: int) -> bool:
        """Whether it has surely moved in this direction since the rung `start`."""
        moved, error = intervals.mean(towards * (self.ratios[:, -1] - self.ratios[:, start]))
        return moved > _Z * error + _STILL

    def _may_yet_move(self, towards: int) -> float:
        """How much further the sequence may move in this direction."""
        last, before = self.last, self.before
        most = max(0.0, towards * last.size + _AT_MOST * last.error)
        starts = [last.start, before.start if before else 0]
        if most <= _STILL or not any(self._has_moved(towards, start) for start in starts):
            return most
        least = towards * before.size - _AT_MOST * before.error if before else 0
        return max(most, self._remainder(most, least)) if least > 0 else math.inf

    def _is_speeding_up(self) -> bool:
        """Whether the steps are not shrinking, where that matters. Small ones are no more settled for it."""
        last, before = self.last, self.before
        matters = self.sign == "=" or self.side * last.size > 0 or self.gap > 0
        if not (before and matters and abs(last.size) > _SURELY * last.error + _STILL):
            return False
        return abs(last.size) / self._span(last) >= abs(before.size) / self._span(before)

    def _is_separating(self) -> bool:
        if not self.before:
            return False
        late, early = (
            np.median(abs(self.ratios[:, s.end] - self.ratios[:, s.start])) for s in (self.last, self.before)
        )
        return bool(late > _SEPARATING * early + _STILL)

    def judge(self, refute: float, support: float, *, extended: bool) -> Judgement:
        """The verdict at one look, with these one-sided error rates."""
        if not np.isfinite(self.ratios).all():
            return Judgement("numerical", True)
        (level, error), (drift, drift_error, _, _) = self.level, self.last
        # Far under an upper bound, a climb that is small beside the bound may still be a divergence.
        scale = abs(level) if self.sign != "=" and self.side * drift > 0 else max(1, abs(level))
        allowed = self.margin / 2 * scale
        if abs(drift) >= allowed + _Z * drift_error:
            hopeful = abs(drift) < _NEARLY * self.margin * scale or drift * (level - 1) < 0
            sure = abs(drift) >= allowed + _SURELY * drift_error
            return Judgement("nearly" if hopeful else "unsettled", sure)
        if self._is_speeding_up():
            return Judgement("nearly", True)
        if len(self.ratios) == 1:
            return self._exactly(extended)
        least_gap = self.gap - intervals.z(refute / (2 if self.sign == "=" else 1)) * error
        if least_gap > self.margin:
            return self._refuting(least_gap) if extended else Judgement("off", True)
        if self.gap + intervals.z(support) * error < self.margin:
            return Judgement(
                "supported", True, self.margin if self.sign == "=" else self.margin - min(0, self.gap)
            )
        return Judgement("underpowered", False)

    def _refuting(self, least_gap: float) -> Judgement:
        spread = (self.ratios[:, -1] - self.level[0]) ** 2
        normal = len(self.ratios) >= _REFUTE_FROM and spread.max() <= _LARGEST_SHARE * spread.sum()
        # Sampling error must not be able to pass a slow drift off as none.
        share = _STEP_SHARE if len(self.ratios) >= _MANY else _FINE_STEP_SHARE
        if not normal or _Z * self.last.error > share * self.gap:
            return Judgement("underpowered", False)
        if self._is_separating():
            return Judgement("unsettled", True)
        clear = least_gap > _CLEAR * self._may_yet_move(-self.side)
        return Judgement("refuted" if clear else "unsettled", clear)

    def _exactly(self, extended: bool) -> Judgement:
        """With no sampling error, the only margin is the remainder that the steps imply."""
        last, before = self.last.size, self.before.size if self.before else 0
        if abs(last) <= _STILL:
            remainder = 0.0
        elif last * before > 0:
            remainder = math.copysign(self._remainder(abs(last), abs(before)), last)
        else:  # it has turned round, or has just one step, so the limit may be a step away on either side
            remainder = math.nan
        if math.isfinite(remainder):
            limit, share = self.level[0] + remainder, _EXTENDED_EXTRAPOLATION if extended else _EXTRAPOLATION
            gap = abs(limit - 1) if self.sign == "=" else self.side * (limit - 1)
            allowed = share * abs(remainder) + LINALG_TIE
            if gap <= allowed:
                return Judgement("supported", True, allowed - (0 if self.sign == "=" else min(0, gap)))
        elif self.sign != "=" and self.gap + _CLEAR * max(0, self.side * last) < 0:
            return Judgement("supported", True, -self.gap)
        elif math.isnan(remainder) and extended and self.gap <= abs(last) + LINALG_TIE:
            return Judgement("supported", True, abs(last) + LINALG_TIE)
        if not extended:
            return Judgement("off", True)
        clear = self.gap > _CLEAR * self._may_yet_move(-self.side) + LINALG_TIE
        return Judgement("refuted" if clear else "unsettled", True)
