"""`lq.rate`: a bound that hides a constant. The constant that it implies must not keep growing."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self, Unpack

import numpy as np

from ...claims.claim import Claim, Decorator, Function, Options
from ...claims.experiment import Experiment
from ...errors import InputError
from ...families import Family
from ...families._input import Values
from ..budgets import FALSE_SUPPORT, Settings, generator
from ..evaluation import ClaimError, where
from ..results import Result, conclude
from ..sampling import intervals
from ..sampling.cases import Case, choose, meets, moved, shortfall, shown
from ..sampling.looks import FIRST_LOOK, looks, sample_until
from ..tasks import Plan, Task
from .sampled import Sampled, check_delta, severity

#: A ladder needs this many rungs, each this factor or more from the last.
_FEWEST_RUNGS, _LEAST_STEP = 5, 1.2
_GROWING, _LEVEL = 0.3, 0.15
#: A slope that keeps this share of the one before it is not decaying.
_UNDECAYED = 0.9
_REFUTE = 1e-6
#: Base instances for a claim that needs no sampling. With five rungs they make 200 instances.
_EXACT_BASES = 40

Along = Mapping[str, Sequence[float] | Sequence[Sequence[float]]]
Directions = list[tuple[str, list[float]]]


def rate(
    family: Family,
    *,
    along: Along,
    size: int | None = None,
    delta: float | None = None,
    logs: Mapping[str, float] | None = None,
    measure: Experiment | Function | None = None,
    batch: int = 1024,
    **options: Unpack[Options],
) -> Decorator:
    """A bound up to a hidden constant, which must not grow along any of the directions.

    along: for `"size"` or an input, a geometric ladder that runs towards the limit (or several).
    size: the sample size while another direction moves. By default, the first of its ladder.
    delta: judge the (1 - δ)-quantile of the measured side instead of its mean.
    logs: for a direction, the power of the logarithm that an Õ(·) hides.
    """
    rule = Rate(along=along, size=size, delta=delta, logs=logs, measure=measure, batch=batch)
    return rule.decorator(family, options)


class Ladder(NamedTuple):
    """One direction from one base instance. Along `size`, one case holds every rung."""

    name: str
    rungs: Sequence[float]
    base: Case
    cases: list[Case]


class Judgement(NamedTuple):
    verdict: str
    final: bool
    slope: float


def _ladders(
    claim: Claim, directions: Directions, base: Case, seed: int
) -> tuple[list[Ladder], Counter[str]]:
    """The directions from `base` whose every rung meets the hypotheses."""
    ladders, seen = [], Counter[str]()
    for name, rungs in directions:
        if name == "size":
            cases = [Case(base.values, [int(rung) for rung in rungs])]
        else:
            found = [moved(claim, base, name, x, generator(seed, "rung"), seen) for x in rungs]
            cases = [case for case in found if case]
        if len(cases) == len(rungs) or (name == "size" and meets(claim, cases[0], seen)):
            ladders.append(Ladder(name, rungs, base, cases))
    return ladders, seen


def _columns(ladder: Ladder, side: str) -> list[np.ndarray]:
    return [column for case in ladder.cases for column in getattr(case.samples, side).T]


def slopes(rungs: Sequence[float], table: np.ndarray) -> np.ndarray:
    """The log-log slope between neighbouring rungs, towards the end of the ladder, and limits on it."""
    logs = np.log(table.clip(1e-300, 1e300))
    rise, spread = np.diff(logs[:, 0]), abs(logs - logs[:, :1])
    down, up = np.hypot(spread[1:, 1], spread[:-1, 2]), np.hypot(spread[1:, 2], spread[:-1, 1])
    return np.stack([rise, rise - down, rise + up], 1) / abs(np.diff(np.log(rungs)))[:, None]


def judge(rungs: Sequence[float], strict: np.ndarray, usual: np.ndarray) -> Judgement:
    """Judge implied constants, given with the limits for a refutation and with those for support."""
    if np.isnan(usual[:, 0]).any() or np.isinf(usual[-2:, 0]).any():
        return Judgement("numerical", True, math.nan)
    before, last = slopes(rungs, usual)[-2:]
    if slopes(rungs, strict)[-2:, 1].min() > _GROWING:
        precise = max(last[2] - last[1], before[2] - before[1]) < max(0.2, 0.3 * last[0])
        if precise and last[0] >= _UNDECAYED * before[0]:
            return Judgement("refuted", True, last[0])
        return Judgement("unsettled", last[2] < _UNDECAYED * before[1], last[0])
    if last[2] < _LEVEL:
        return Judgement("supported", True, last[0])
    return Judgement("unsettled" if last[1] >= _LEVEL else "underpowered", False, last[0])


def _exponent(rungs: Sequence[float], sides: list[np.ndarray]) -> float:
    """The power of the direction that fits the last three rungs."""
    heights = np.log([abs(np.median(side)) for side in sides[-3:]])
    return float(np.polyfit(np.log(rungs[-3:]), heights, 1)[0]) if np.isfinite(heights).all() else math.nan


@dataclass(frozen=True, kw_only=True)
class Rate(Sampled):
    name = "rate"
    hides_constant = True
    along: Along
    size: int | None = None
    delta: float | None = None
    logs: Mapping[str, float] | None = None

    def __post_init__(self) -> None:
        check_delta(self.delta)
        for name, ladder in self.directions:
            long = len(ladder) >= _FEWEST_RUNGS and min(ladder) > 0
            steps = [b / a for a, b in pairwise(ladder)] if long else [1]
            if not (min(steps) >= _LEAST_STEP or max(steps) <= 1 / _LEAST_STEP):
                raise InputError(
                    f"The ladder for {name} needs five or more positive rungs, each 1.2× or more apart."
                )
        if stray := set(self.logs or ()) - set(self.along):
            raise InputError(f"`logs` names {', '.join(sorted(stray))}, which is not a direction in `along`.")
        if not self.directions:
            raise InputError("A rate needs at least one direction in `along`.")

    @cached_property
    def directions(self) -> Directions:
        """Each ladder, with the name of what it moves."""
        found: Directions = []
        for name, given in self.along.items():
            ladders: Any = given if len(given) and hasattr(given[0], "__len__") else [given]
            found += [(name, [np.asarray(rung).item() for rung in ladder]) for ladder in ladders]
        return found

    @cached_property
    def rungs(self) -> Sequence[int]:
        lengths = [int(min(ladder)) for name, ladder in self.directions if name == "size"]
        return [self.size] if self.size else lengths[:1]

    @property
    def moves(self) -> tuple[str, ...]:
        return tuple(name for name in self.along if name != "size")

    @property
    def terms(self) -> dict[str, float]:
        powers = {f"log power of {name}": power for name, power in (self.logs or {}).items()}
        return powers | ({} if self.delta is None else {"δ": self.delta})

    def holding(self, names: set[str]) -> Self:
        if not (along := {name: ladders for name, ladders in self.along.items() if name not in names}):
            raise InputError("Every direction of this rate changes the given values: use eval instead.")
        return replace(self, along=along, logs={k: x for k, x in (self.logs or {}).items() if k in along})

    def statistic(self, x: np.ndarray, sign: str, alpha: float) -> tuple[float, float, float]:
        return intervals.summary(x, 1 - self.delta if sign == "≥" and self.delta else self.delta, alpha)

    def _implied_constants(self, claim: Claim, ladder: Ladder, alpha: float) -> np.ndarray:
        """For each rung, the least constant that would make the bound hold, and limits on it."""
        sign, bounds = ladder.cases[0].samples.sign, _columns(ladder, "bound")
        if sign == "=":
            raise ClaimError(f"The rate at {where(claim)} has one side: state lq.le and lq.ge as two claims.")
        if sign != "≥" and (bounds[-1] < 0).any():
            raise ClaimError(f"The rate at {where(claim)} has a negative bound along {ladder.name}.")
        ratios = [m / b for m, b in zip(_columns(ladder, "measured"), bounds, strict=True)]
        table = np.array([self.statistic(x, sign, alpha) for x in ratios]).clip(0)
        logs = np.log(math.e + np.maximum(ladder.rungs, np.divide(1, ladder.rungs)))
        hidden = logs ** (self.logs or {}).get(ladder.name, 0)
        return (1 / table[:, [0, 2, 1]] if sign == "≥" else table) / hidden[:, None]

    def decide(self, claim: Claim, settings: Settings, witnesses: list[Values]) -> Plan[Result]:
        budget = settings.budget
        exact_bases = math.ceil(_EXACT_BASES * budget.share_of_examples * claim.effort)
        count = budget.instances if claim.random else exact_bases
        bases, seen = yield from choose(claim, count, settings.seed, witnesses)
        ladders: list[Ladder] = []
        for found, missed in (
            yield [Task(_ladders, claim, (self.directions, base, settings.seed)) for base in bases]
        ):
            ladders += found
            seen.update(missed)
        if not ladders:
            return conclude(
                claim, "vacuous", hypotheses=seen, message="No ladder met the hypotheses on every rung."
            )
        most = max(FIRST_LOOK, int(budget.trials * claim.effort) // 8)
        schedule = looks(FIRST_LOOK, most) if claim.random else [1]
        support = FALSE_SUPPORT / len(schedule)

        def look(i: int) -> Judgement:
            return judge(
                ladders[i].rungs, *(self._implied_constants(claim, ladders[i], a) for a in (_REFUTE, support))
            )

        judged = yield from sample_until(
            claim, [ladder.cases for ladder in ladders], schedule, settings.seed, look
        )
        ranking = sorted(range(len(ladders)), key=lambda i: (severity(judged[i].verdict), judged[i].slope))
        worst, verdict = ladders[ranking[-1]], judged[ranking[-1]].verdict
        with np.errstate(all="ignore"):
            tables = [self._implied_constants(claim, ladder, intervals.REPORTED) for ladder in ladders]
            top = self.estimate(claim, worst.cases[-1])
            curves = [
                {"name": ladders[i].name, "x": ladders[i].rungs, "slope": judged[i].slope}
                | dict(zip(("y", "low", "high"), tables[i].T, strict=True))
                | {"exponent": _exponent(ladders[i].rungs, _columns(ladders[i], "measured"))}
                | {"stated": _exponent(ladders[i].rungs, _columns(ladders[i], "bound"))}
                for i in {(ladders[i].name, *ladders[i].rungs): i for i in ranking}.values()
            ]
        largest = max((row for table in tables for row in table), key=lambda row: row[0])
        cases = {case.digest: case for ladder in ladders for case in ladder.cases}
        evidence = {
            "examples": len(bases)
            if claim.random
            else sum(max(1, len(case.sizes)) for case in cases.values()),
            "trials": sum(len(case.samples.measured) for ladder in ladders for case in ladder.cases),
            "tightness": largest[0],
            "interval": largest[1:],
            "measured": top.measured,
            "bound": top.bound,
            "hypotheses": seen,
            "worst": shown(claim, worst.base),
            "witness": shown(claim, worst.cases[-1]) if verdict == "refuted" else None,
            "message": f"The implied constant grows most along {worst.name}: its last log-log slope is "
            f"{judged[ranking[-1]].slope:.2f}.",
            "curves": curves,
        }
        if verdict == "supported" and len(curves) < len({(name, *rungs) for name, rungs in self.directions}):
            return conclude(
                claim, "vacuous", **evidence | {"message": "A direction never met the hypotheses."}
            )
        if verdict == "supported" and (short := shortfall(claim, len(bases), settings)):
            return conclude(claim, "vacuous", **evidence | short)
        return conclude(claim, verdict, **evidence)
