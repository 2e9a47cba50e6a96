"""`lq.whp`: a statement that holds with probability 1 - δ."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple, Unpack

import numpy as np

from ...claims.claim import Claim, Decorator, Function, Options
from ...claims.experiment import Experiment
from ...families import Family
from ...families._genes import RandomSource
from ...families._input import Values
from ..budgets import FALSE_REFUTATION, FALSE_SUPPORT, Settings, generator
from ..evaluation import ClaimError, where
from ..results import Result, conclude
from ..sampling import intervals
from ..sampling.cases import Case, admit, choose, shortfall, shown
from ..sampling.looks import FIRST_LOOK, looks, sample, sample_until
from ..search.climbing import mutate
from ..tasks import Plan, Task
from ..tolerances import FLOAT_TIE
from .sampled import Estimate, Sampled, check_delta, severity

#: The trials that score an instance, and the generations that climb by that score.
_PILOT, _CLIMBS = 64, 3
#: Support allows a failure rate above δ by this share of min(δ, 1 - δ), so that a sharp bound can get it.
_SLACK = 0.25
#: A small δ may take this many times the trials of a limit.
_MOST_TRIALS = 8
_CURVE = np.linspace(0.01, 0.99, 50)


def whp(
    family: Family,
    *,
    delta: float | str,
    measure: Experiment | Function | None = None,
    batch: int = 1024,
    **options: Unpack[Options],
) -> Decorator:
    """A statement that holds with probability 1 - δ. `delta` is a number or the name of an input."""
    return HighProbability(delta=delta, measure=measure, batch=batch).decorator(family, options)


class Judgement(NamedTuple):
    verdict: str
    final: bool


def _failures(ratios: np.ndarray) -> int:
    return int((ratios > 1 + FLOAT_TIE).sum())


def judge(ratios: np.ndarray, delta: float, most: int, refute: float, support: float) -> Judgement:
    """Judge the trials so far, with one-sided error rates `refute` and `support` for this look."""
    failures, trials = _failures(ratios), len(ratios)
    if intervals.rate_at_least(failures, trials, refute) > delta:
        return Judgement("refuted", True)
    if intervals.rate_at_most(failures, trials, support) < delta + _SLACK * min(delta, 1 - delta):
        return Judgement("supported", True)
    return Judgement("underpowered", trials >= most)


def _offspring(claim: Claim, parents: list[Case], count: int, seed: int, generation: int) -> list[Case]:
    source = RandomSource(generator(seed, claim.stream, "climb", generation))
    genomes = [mutate(parents[i % len(parents)].genes, source) for i in range(count)]
    return [case for genes in genomes if (case := admit(claim, genes, source.rng, Counter()))]


def _fresh(case: Case) -> Case:
    return Case(case.values, case.sizes, case.genes)


@dataclass(frozen=True, kw_only=True)
class HighProbability(Sampled):
    name = "whp"
    joint = True
    delta: float | str

    def __post_init__(self) -> None:
        check_delta(self.delta)

    @property
    def reads(self) -> tuple[str, ...]:
        return (self.delta,) if isinstance(self.delta, str) else ()

    @property
    def terms(self) -> dict[str, float]:
        return {} if isinstance(self.delta, str) else {"δ": self.delta}

    def _delta(self, claim: Claim, case: Case) -> float:
        delta: Any = case.values[self.delta] if isinstance(self.delta, str) else self.delta
        if not 0 < delta < 1:
            raise ClaimError(f"The claim at {where(claim)} has δ = {delta}, which is not between 0 and 1.")
        return float(delta)

    def _quantile(self, claim: Claim, case: Case) -> tuple[float, float, float]:
        """The (1 - δ)-quantile of the ratio, which is the instance's score, and limits on it."""
        return intervals.quantile(case.samples.ratio[:, 0], 1 - self._delta(claim, case), intervals.REPORTED)

    def estimate(self, claim: Claim, case: Case) -> Estimate:
        """Trials differ in their tightest link, and perhaps in its bound, so the sides are one trial's."""
        sign, (measured, bound, ratio) = case.samples.sign, (side[:, 0] for side in case.samples[1:])
        delta, (tightness, *limits) = self._delta(claim, case), self._quantile(claim, case)
        typical = np.argmax(ratio == tightness)
        if np.ptp(bound) > 0:
            interval = sorted(bound[typical] * np.array(limits) ** (-1 if sign == "≥" else 1))
        else:
            _, *interval = intervals.summary(
                measured, 1 - delta if sign == "≥" else delta, intervals.REPORTED
            )
        message = f"{_failures(ratio)} of {len(ratio)} trials failed, where δ = {delta:.3g}."
        return Estimate(float(measured[typical]), float(bound[typical]), tightness, interval, message)

    def _worst(self, claim: Claim, cases: list[Case], count: int, settings: Settings) -> Plan[list[Case]]:
        """Climb towards the instances whose quantile is nearest the bound, on pilot trials."""
        ranked: dict[str, Case] = {}
        for generation in range(_CLIMBS + 1):
            fresh = [case for case in cases if ranked.setdefault(case.digest, case) is case]
            yield from sample(claim, fresh, _PILOT, settings.seed, "pilot")
            worst = sorted(ranked.values(), key=lambda case: -self._quantile(claim, case)[0])[:count]
            worst = [_fresh(case) for case in worst]
            if generation < _CLIMBS:
                brood = math.ceil(settings.budget.candidates * claim.effort / 2)
                [cases] = yield [Task(_offspring, claim, (worst, brood, settings.seed, generation))]
        return worst

    def decide(self, claim: Claim, settings: Settings, witnesses: list[Values]) -> Plan[Result]:
        budget = settings.budget
        count = max(budget.instances, claim.min_examples or 0)
        candidates = max(count, math.ceil(budget.candidates * claim.effort))
        cases, seen = yield from choose(claim, candidates, settings.seed, witnesses)
        if drawn := [case for case in cases if case.genes and len(cases) > count]:
            worst = yield from self._worst(claim, drawn, count, settings)
            cases = [case for case in cases if not case.genes] + worst
        if not cases:
            return conclude(claim, "vacuous", hypotheses=seen, message="No instance met the hypotheses.")
        deltas = [self._delta(claim, case) for case in cases]
        most = [min(_MOST_TRIALS * budget.trials, math.ceil(budget.failures / min(d, 1 - d))) for d in deltas]
        schedule = looks(FIRST_LOOK, max(most))
        refute, support = FALSE_REFUTATION / len(schedule) / len(cases), FALSE_SUPPORT / len(schedule)

        def look(i: int) -> Judgement:
            return judge(cases[i].samples.ratio[:, 0], deltas[i], most[i], refute, support)

        judged = yield from sample_until(claim, [[case] for case in cases], schedule, settings.seed, look)
        (verdict, _), case = max(
            zip(judged, cases, strict=True),
            key=lambda pair: (severity(pair[0].verdict), self._quantile(claim, pair[1])[0]),
        )
        with np.errstate(all="ignore"):
            estimate = self.estimate(claim, case)
        quantiles = np.quantile(case.samples.ratio, _CURVE, method="inverted_cdf")
        evidence = {
            "examples": len(cases),
            "trials": sum(len(each.samples.ratio) for each in cases),
            "tightness": estimate.tightness,
            "interval": self._quantile(claim, case)[1:],
            "measured": estimate.measured,
            "bound": estimate.bound,
            "hypotheses": seen,
            "worst": shown(claim, case),
            "witness": shown(claim, case) if verdict == "refuted" else None,
            "message": f"On the worst instance, {estimate.message}",
            "curves": [{"name": "quantile", "x": _CURVE, "y": quantiles}],
        }
        if verdict == "supported" and (short := shortfall(claim, len(cases), settings)):
            return conclude(claim, "vacuous", **evidence | short)
        return conclude(claim, verdict, **evidence)
