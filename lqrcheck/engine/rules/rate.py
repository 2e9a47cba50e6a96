"""`lq.rate`: a bound that hides a constant. The constant that it implies must not keep growing."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self, Unpack

import numpy as np

from ...claims.claim import Claim, Decorator, Function, Options
from ...claims.experiment import Experiment
from ...errors import InputError
from ...families import Family
from ...families._input import Values
from ..budgets import Settings
from ..evaluation import quietly
from ..results import Result, conclude
from ..sampling import intervals
from ..sampling.cases import choose, origin, shortfall, shown
from ..tasks import Plan, together
from .envelope import Envelope, Finding
from .ladders import Direction
from .sampled import Sampled, check_delta, severity
from .scouting import Scout

#: A ladder needs this many rungs, each this factor or more from the last.
_FEWEST_RUNGS, _LEAST_STEP = 5, 1.2
#: The instances that the search starts from, at the default budget.
_EXACT_BASES, _SAMPLED_BASES = 100, 10
#: A standard error under this is round-off: every rung saw the same random numbers, and they cancelled.
_NO_ERROR = 1e-9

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
    def largest(self) -> int:
        return int(
            max([*self.rungs, *(max(ladder) for name, ladder in self.directions if name == "size"), 1])
        )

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

    def decide(self, claim: Claim, settings: Settings, witnesses: list[Values]) -> Plan[Result]:
        budget, logs = settings.budget, self.logs or {}
        count = _SAMPLED_BASES * budget.breadth if claim.random else _EXACT_BASES * budget.share_of_examples
        count = max(math.ceil(count * claim.effort), claim.min_examples or budget.instances)
        bases, seen = yield from choose(claim, count, settings.seed, witnesses)
        ways = [
            Direction(claim, name, rungs, logs.get(name, 0), self.delta) for name, rungs in self.directions
        ]
        scouts, envelopes = [Scout(way, settings) for way in ways], [Envelope(way, settings) for way in ways]
        findings = yield from together([e.follow(s, bases) for e, s in zip(envelopes, scouts, strict=True)])
        for scout in scouts:
            seen.update(scout.seen)
        judged = [found for found in findings if found.growth]
        worst = max(findings, key=lambda f: (severity(f.verdict), f.growth.slopes[-1] if f.growth else 0))
        tried = {case.digest: case for s in scouts for each in s.ladders.values() for case in each.cases}
        instances = len({base.digest for scout in scouts for base in scout.ladders})
        evidence: dict[str, Any] = {
            "examples": instances if claim.random else sum(max(1, len(c.sizes)) for c in tried.values()),
            "trials": sum(envelope.trials for envelope in envelopes),
            "hypotheses": seen,
            "curves": [_curve(found, logs.get(found.name, 0)) for found in judged],
        }
        if judged:
            tops = [
                (y, low, high)
                for c in evidence["curves"]
                for y, low, high in zip(c["y"], c["low"], c["high"], strict=True)
            ]
            evidence |= {"tightness": max(tops)[0], "interval": max(tops)[1:]}
        if not (worst.ladder and worst.growth):
            problem = worst.remark or "No instance met the hypotheses on every rung."
            return conclude(claim, worst.verdict, message=f"Along {worst.name}: {problem}", **evidence)
        top = worst.ladder.cases[min(len(worst.ladder.cases), len(worst.rungs)) - 1]
        with quietly():
            sides = self.estimate(claim, top)
        evidence |= {
            "measured": sides.measured,
            "bound": sides.bound,
            "worst": shown(claim, worst.ladder.base),
        }
        evidence["message"] = f"{_reading(worst)} {worst.remark}".strip()
        if worst.verdict == "refuted":
            # On the author's own ladder, the witness lies in the family and is tried first next time.
            stated = next(way for way, found in zip(ways, findings, strict=True) if found is worst).rungs
            evidence["witness"] = shown(
                claim, worst.ladder.cases[min(len(worst.ladder.cases), len(stated)) - 1]
            )
        if worst.verdict == "supported":
            if short := shortfall(claim, len(bases), settings):
                return conclude(claim, "vacuous", **evidence | short)
            passed_over = sum((scout.passed_over for scout in scouts), Counter[str]())
            evidence["message"] = _coverage(findings, origin(instances, passed_over))
            evidence["misses"] = max(found.missed for found in findings)
        return conclude(claim, worst.verdict, **evidence)


def _span(found: Finding) -> str:
    return f"{found.name} from {found.rungs[0]:g} to {found.rungs[-1]:g}"


def _reading(found: Finding) -> str:
    assert found.growth
    slope, error = found.growth.slope(-2 if found.growth.replicates is None else -3, -1)
    spread = f" ± {intervals.z(intervals.REPORTED) * error:.2g}" * (error > _NO_ERROR)
    return f"Along {_span(found)}, the worst constant ends with the exponent {slope:.3g}{spread}."


def _coverage(findings: list[Finding], instances: str) -> str:
    missed = "; ".join(f"{found.missed:.2g} along {_span(found)}" for found in findings)
    return (
        f"The worst constant over {instances} levels off. "
        f"It would have missed an exponent too small by {missed}."
    )


def _exponent(rungs: Sequence[float], sides: np.ndarray) -> float:
    """The power of the direction that fits the last three rungs."""
    with quietly():
        heights = np.log(abs(np.median(sides[:, : len(rungs)], axis=0)))[-3:]
    return float(np.polyfit(np.log(rungs[-3:]), heights, 1)[0]) if np.isfinite(heights).all() else math.nan


def _curve(found: Finding, logs: float) -> dict[str, Any]:
    assert found.ladder
    assert found.growth
    rungs = np.array(found.rungs, dtype=float)
    y, low, high = found.envelope / np.log(math.e + np.maximum(rungs, 1 / rungs)) ** logs
    slope, error = found.growth.slope(-2 if found.growth.replicates is None else -3, -1)
    spread = intervals.z(intervals.REPORTED) * error
    return {"name": found.name, "x": found.rungs, "y": y, "low": low, "high": high} | {
        "slope": slope,
        "slope_interval": [slope - spread, slope + spread],
        "exponent": _exponent(list(rungs), found.ladder.columns("measured")),
        "stated": _exponent(list(rungs), found.ladder.columns("bound")),
        "misses": found.missed,
    }
