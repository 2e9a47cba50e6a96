"""`lq.whp`: a statement that holds with probability 1 - δ."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Unpack

import numpy as np

from ...claims.claim import Claim, Decorator, Function, Options
from ...claims.experiment import Experiment
from ...families import Family
from ...families._input import Values
from ..budgets import FALSE_REFUTATION, FALSE_SUPPORT, Budget, Settings
from ..evaluation import ClaimError, where
from ..results import Result, conclude
from ..sampling import intervals, round_off
from ..sampling.cases import Case, origin, shortfall, shown
from ..sampling.looks import FIRST_LOOK, looks, sample, sample_until
from ..sampling.selection import Pilot, shortlist
from ..tasks import Plan, Task
from ..tolerances import LINALG_TIE
from .sampled import Estimate, Sampled, check_delta, severity

#: The trials that score an instance, and those that score the worst few again.
_GLANCES = 32, 256
#: The search starts from this many times the budget's candidates, and breeds for this many generations.
_BREADTH, _GENERATIONS = 2, 5
#: For each instance that is judged, this many get the second glance.
_RUNNERS_UP = 2
#: Support allows a failure rate above δ by this share of min(δ, 1 - δ), so that a sharp bound can get it.
_SLACK = 0.25
#: A small δ may take this many times the trials of a limit.
_MOST_TRIALS = 8
#: A quantile is read off the trials if this many lie beyond it.
_SEEN = 6
#: A quantile this far over the bound fails clearly, and one at the second shows all that a larger one does.
_CLEAR, _PLAIN = 1.25, 2.0
_ROUND_OFF = "Its failing trials are round-off."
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
    return int((ratios > 1 + LINALG_TIE).sum())


def judge(ratios: np.ndarray, delta: float, most: int, refute: float, support: float) -> Judgement:
    """Judge the trials so far, with one-sided error rates `refute` and `support` for this look."""
    failures, trials = _failures(ratios), len(ratios)
    if intervals.rate_at_least(failures, trials, refute) > delta:
        return Judgement("refuted", True)
    within = intervals.rate_at_most(failures, trials, support) < delta + _SLACK * min(delta, 1 - delta)
    if within and intervals.rate_at_least(failures, trials, FALSE_SUPPORT) <= delta:
        return Judgement("supported", True)
    return Judgement("underpowered", trials >= most)


def _tail(ratios: np.ndarray, delta: float) -> float:
    """The (1 - δ)-quantile. Past what so few trials can show, it is that of an exponential tail."""
    beyond = max(delta, min(_SEEN / len(ratios), 0.5))
    ordered = np.sort(ratios)[math.ceil((1 - beyond) * len(ratios)) - 1 :]
    if beyond == delta or np.isinf(ordered[0]):
        return float(ordered[0])
    return float(ordered[0] + (ordered[1:] - ordered[0]).mean() * math.log(beyond / delta))


def _round_off(claim: Claim, failing: list[Case], *, thorough: bool) -> Plan[dict[Case, float]]:
    """For each case: 1 if it fails by round-off, ½ if that cannot be ruled out, and otherwise 0."""
    check = round_off.last_noise if thorough else round_off.noise
    noises = yield [Task(check, claim, (case.values, case.sizes)) for case in failing]
    found = {}
    for case, noise in zip(failing, noises, strict=True):
        failed = case.samples.measured[case.samples.ratio > 1]
        found[case] = 1 if round_off.are_residues(failed, case.values).all() else np.nan_to_num(noise).item()
    return found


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
        """The (1 - δ)-quantile of the ratio, and limits on it."""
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

    def _scores(
        self, claim: Claim, cases: list[Case], trials: int, seed: int, faults: Counter[str]
    ) -> Plan[list[float]]:
        """Each case's quantile on pilot trials. One that fails by round-off alone gets no score."""
        yield from sample(claim, cases, trials, seed, "pilot", trying=True)
        failing = [case for case in cases if case.samples and self._quantile(claim, case)[0] > 1]
        noise, scores = (yield from _round_off(claim, failing, thorough=trials == _GLANCES[-1])), []
        for case in cases:
            case.fault = _ROUND_OFF if noise.get(case) == 1 else case.fault
            score = math.nan if case.fault else _tail(case.samples.ratio[:, 0], self._delta(claim, case))
            if score > _PLAIN:  # climbing further ends in round-off, so the score falls back towards _CLEAR
                score = _CLEAR + (_PLAIN - _CLEAR) * _PLAIN / score
            scores.append(min(score, 1) if noise.get(case) else score)  # a doubtful failure is judged last
        faults.update(case.fault for case in cases if case.fault)
        return scores

    def _pilot(self, claim: Claim, budget: Budget) -> Pilot:
        keep = max(budget.instances, claim.min_examples or 0)
        candidates = math.ceil(_BREADTH * budget.candidates * claim.effort)
        return Pilot(keep, candidates, _GENERATIONS, _GLANCES, _RUNNERS_UP * keep)

    def decide(self, claim: Claim, settings: Settings, witnesses: list[Values]) -> Plan[Result]:
        budget, faults = settings.budget, Counter[str]()
        scores = partial(self._scores, claim, seed=settings.seed, faults=faults)
        pilot = self._pilot(claim, budget)
        cases, tried, seen = yield from shortlist(claim, settings, witnesses, pilot, scores)
        if not cases:
            problem = next(iter(faults), "No instance met the hypotheses.")
            return conclude(claim, "numerical" if faults else "vacuous", hypotheses=seen, message=problem)
        deltas = [self._delta(claim, case) for case in cases]
        most = [min(_MOST_TRIALS * budget.trials, math.ceil(budget.failures / min(d, 1 - d))) for d in deltas]
        schedule = looks(FIRST_LOOK, max(most))
        refute, support = FALSE_REFUTATION / len(schedule) / len(cases), FALSE_SUPPORT / len(schedule)

        def look(i: int) -> Judgement:
            return judge(cases[i].samples.ratio[:, 0], deltas[i], most[i], refute, support)

        judged = yield from sample_until(claim, [[case] for case in cases], schedule, settings.seed, look)
        refuted = [case for case, found in zip(cases, judged, strict=True) if found.verdict == "refuted"]
        for case, noise in (yield from _round_off(claim, refuted, thorough=True)).items():
            case.fault = "Round-off could be the cause." if noise else ""
        judged = [
            Judgement("numerical", True) if case.fault else j for case, j in zip(cases, judged, strict=True)
        ]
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
            "message": f"On the worst of {origin(tried, faults)}, {estimate.message} {case.fault}".rstrip(),
            "curves": [{"name": "quantile", "x": _CURVE, "y": quantiles}],
        }
        if verdict == "supported":
            if short := shortfall(claim, len(cases), settings):
                return conclude(claim, "vacuous", **evidence | short)
            ratios = case.samples.ratio[:, 0]
            missed = evidence["misses"] = intervals.rate_at_most(
                _failures(ratios), len(ratios), FALSE_SUPPORT
            )
            evidence["message"] = (
                f"{evidence['message']} It would have missed a failure rate of {missed:.2g}."
            )
        return conclude(claim, verdict, **evidence)
