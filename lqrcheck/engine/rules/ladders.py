"""One direction of a rate: its rungs, how far they may be extended, and the constants along them."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np

from ...claims.claim import Claim
from ...errors import LqrcheckError
from ...linalg import MAX_DIMENSION
from ..budgets import generator
from ..evaluation import ClaimError, quietly, where
from ..sampling import intervals
from ..sampling.cases import Case, moved
from .growth import MANY_DECADES, Growth

#: One extension is by the square root of the ladder's span, but by at most this factor where the cost may
#: grow with the rung, and for a dimension.
_MOST_COSTLY, _MOST_DIMENSION = 16.0, 2.0
#: A ladder that costs nothing to extend, and that spans many decades, is extended up to this often.
_MOST_EXTENSIONS = 3


@dataclass(eq=False)
class Ladder:
    """One instance along one direction. Along `size`, one case holds every rung."""

    base: Case
    cases: list[Case]

    def columns(self, side: str) -> np.ndarray:
        """A row for each trial and a column for each rung."""
        tables = [getattr(case.samples, side) for case in self.cases]
        return np.hstack([table[: min(map(len, tables))] for table in tables])

    @property
    def fault(self) -> str:
        return next((case.fault for case in self.cases if case.fault), "")


def build(
    claim: Claim, name: str, rungs: Sequence[float], bases: list[Case], seed: int
) -> tuple[list[list[Case]], Counter[str]]:
    """The cases of each base's ladder, or none if a rung misses a hypothesis."""
    ladders: list[list[Case]] = []
    seen = Counter[str]()
    for base in bases:
        if name == "size":
            ladders.append([base.afresh([int(rung) for rung in rungs])])
            continue
        attempts = (moved(claim, base, name, x, generator(seed, "rung"), seen) for x in rungs)
        cases = [case for case in takewhile(bool, attempts) if case]
        ladders.append(cases if len(cases) == len(rungs) else [])
    return ladders, seen


def lengthen(claim: Claim, name: str, rungs: Sequence[float], base: Case, seed: int) -> list[Case]:
    """Past its author's last rung a claim may refuse in any way, and there is then no such ladder."""
    try:
        [cases], _ = build(claim, name, rungs, [base], seed)
    except (LqrcheckError, ValueError, MemoryError):
        return []
    return [replace(case, beyond=True) for case in cases]


@dataclass(frozen=True)
class Direction:
    """logs: the power of the logarithm that the bound may hide. tail: δ, if a quantile is judged."""

    claim: Claim
    name: str
    rungs: Sequence[float]
    logs: float
    tail: float | None

    @property
    def redraws(self) -> bool:
        """Whether each rung has a new instance, so that only the worst at each can be compared."""
        return any(self.name in (spec.shape or ()) for spec in self.claim.family.inputs.values())

    @property
    def _whole(self) -> bool:
        return self.name == "size" or self.claim.family[self.name].integer

    @property
    def _costly(self) -> bool:
        return self._whole or self.claim.random

    @property
    def _factor(self) -> float:
        most = _MOST_DIMENSION if self.redraws else _MOST_COSTLY if self._costly else math.inf
        return min(most, math.sqrt(max(self.rungs) / min(self.rungs)))

    @property
    def extensions(self) -> int:
        long = 2 * math.log(self._factor) >= MANY_DECADES
        return _MOST_EXTENSIONS if long and not self._costly else 1

    def reach(self, rungs: Sequence[float]) -> float:
        """The log distance from the last of `rungs` to the end of the longest extension."""
        return self.extensions * math.log(self._factor) - abs(math.log(rungs[-1] / self.rungs[-1]))

    def extended(self, rungs: Sequence[float]) -> list[float]:
        factor = self._factor if rungs[-1] > rungs[0] else 1 / self._factor
        more = [rungs[-1] * factor] if self.redraws else [rungs[-1] * math.sqrt(factor), rungs[-1] * factor]
        more = [round(x) for x in more] if self._whole else more
        possible = [x for x in more if x > 0 and not (self.redraws and x > MAX_DIMENSION)]
        return list(dict.fromkeys([*rungs, *possible]))

    def constants(self, ladder: Ladder, resampled: bool = False) -> np.ndarray:
        """The least constant that makes the bound hold at each rung: one row, or one for each resampling."""
        sign, bounds = ladder.cases[0].samples.sign, ladder.columns("bound")
        if sign == "=":
            raise ClaimError(
                f"The rate at {where(self.claim)} has one side: state lq.le and lq.ge as two claims."
            )
        if sign != "≥" and (bounds[:, -1] < 0).any():
            raise ClaimError(f"The rate at {where(self.claim)} has a negative bound along {self.name}.")
        if not self.claim.random:
            return ladder.columns("ratio").clip(0)
        level = None if self.tail is None else self.tail if sign == "≥" else 1 - self.tail
        with quietly():
            measured = ladder.columns("measured")
            ratios = np.where(measured == 0, 0, measured / bounds)
            weights = intervals.resamplings(len(ratios)) if resampled else np.ones((1, len(ratios)))
            found = intervals.weighted(ratios, weights, level).clip(0)
            return 1 / found if sign == "≥" else found

    def growth(self, rungs: Sequence[float], ladders: list[Ladder]) -> Growth:
        """That of the envelope of `ladders`, up to the first rung at which none of them has a number."""
        worst = np.fmax.reduce([self.constants(ladder)[0] for ladder in ladders])
        known = int(np.argmax(np.append(np.isnan(worst), True)))
        replicates = None
        if self.claim.random:
            replicates = np.fmax.reduce([self.constants(ladder, True) for ladder in ladders])[:, :known]
        return Growth.along(rungs[: max(1, known)], worst[:known], replicates, self.logs)
