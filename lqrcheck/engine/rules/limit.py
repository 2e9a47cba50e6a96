"""`lq.limit`: an asymptotic constant, or a bound on one."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Unpack

import numpy as np

from ...claims.claim import Claim, Decorator, Function, Options
from ...claims.experiment import Experiment
from ...errors import InputError
from ...families import Family
from ...families._input import Values
from ..budgets import Budget, Settings
from ..evaluation import ClaimError, quietly, where
from ..results import Result, conclude
from ..sampling import intervals, round_off
from ..sampling.cases import Case, origin, shortfall, shown
from ..sampling.looks import sample
from ..sampling.selection import Pilot, shortlist
from ..tasks import Plan, Task
from .convergence import Convergence
from .sampled import Estimate, Sampled, severity
from .settling import Settling

#: With `clip`, trials are capped at this many times the median of a pilot of this many.
_CLIP, _PILOT = 50, 256
#: The instances of a limit that needs no sampling.
_EXACT_INSTANCES = 200
#: The trials that score an instance, and those that score the worst third again.
_GLANCES = 256, 1024
#: The search is wider where the largest size is under this, and narrower if over, within these factors.
_USUAL_SIZE, _BREADTHS = 1024, (0.5, 4)
_GENERATIONS = 2


def limit(
    family: Family,
    *,
    sizes: Sequence[int],
    margin: float = 0.05,
    clip: bool = False,
    measure: Experiment | Function | None = None,
    batch: int = 1024,
    **options: Unpack[Options],
) -> Decorator:
    """The mean of the measured side tends to a constant, or to a limit on one side of it.

    clip: for an estimator with no finite mean, cap each trial at 50 times a pilot's median.
    """
    rule = Limit(sizes=sizes, margin=margin, clip=clip, measure=measure, batch=batch)
    return rule.decorator(family, options)


@dataclass(frozen=True, kw_only=True)
class Limit(Sampled):
    name = "limit"
    size_power = 1
    sizes: Sequence[int]
    margin: float = 0.05
    clip: bool = False

    def __post_init__(self) -> None:
        ladder = self.rungs
        if len(ladder) < 2 or ladder[0] < 1 or ladder[-1] < 4 * ladder[0]:
            raise InputError(f"sizes must hold two positive sizes at least 4× apart, not {list(self.sizes)}.")
        if not 0 < self.margin < 1:
            raise InputError(f"margin must lie strictly between 0 and 1, not {self.margin}.")

    @cached_property
    def rungs(self) -> Sequence[int]:
        return sorted({int(size) for size in self.sizes})

    @property
    def terms(self) -> dict[str, float]:
        return {"margin": self.margin}

    def most_trials(self, budget: Budget) -> int:
        return budget.trials

    def prepare(self, claim: Claim, cases: Sequence[Case], seed: int) -> Plan[None]:
        """With `clip`, cap each case's trials far above the median of an independent pilot."""
        if self.clip and claim.random:
            # The law has settled by the top of the ladder, so a larger size needs no larger pilot.
            pilots = [Case(case.values, [min(size, self.rungs[-1]) for size in case.sizes]) for case in cases]
            yield from sample(claim, pilots, _PILOT, seed, "pilot")
            for case, pilot in zip(cases, pilots, strict=True):
                case.cap = _CLIP * np.median(abs(pilot.samples.measured), axis=0)

    def estimate(self, claim: Claim, case: Case) -> Estimate:
        clipped = (abs(case.samples.measured) > case.cap)[:, -1].mean()
        return (
            super()
            .estimate(claim, case)
            ._replace(message=f"{clipped:.2%} of trials were clipped." * self.clip)
        )

    def _convergence(self, claim: Claim, case: Case) -> Convergence:
        samples = case.samples
        if samples.sign == "<":
            raise ClaimError(f"No ladder can show that the limit at {where(claim)} is strict. Use lq.le.")
        if not (constant := samples.bound.mean(axis=0)).all():
            raise ClaimError(
                f"The limit at {where(claim)} is judged as a ratio, so add 1 to both sides of its 0."
            )
        if samples.measured.shape[1] < len(case.sizes):
            raise ClaimError(
                f"The limit at {where(claim)} must take `size`, or `sizes` for all rungs at once."
            )
        with quietly():  # written so that larger is larger for a negative constant too
            ratios = 1 + (case.clipped - constant) / abs(constant)
        return Convergence(ratios, case.sizes, samples.sign, self.margin)

    def _scores(
        self, claim: Claim, cases: list[Case], trials: int, seed: int, faults: Counter[str]
    ) -> Plan[list[float]]:
        """The gap that each case surely has, less what a drift might explain, so that mild instances lead."""
        yield from sample(claim, cases, trials, seed, "search", trying=True)
        faults.update(case.fault for case in cases if case.fault)
        scores = []
        for case in cases:
            if case.samples and self.clip and claim.random:
                case.cap = _CLIP * np.median(abs(case.samples.measured), axis=0)
            found = self._convergence(claim, case) if case.samples else None
            with quietly():
                drift = max(0, abs(found.last.size) - 2 * found.last.error) if found else 0
                gap = found.gap - found.level[1] - drift if found else math.nan
            # A gap of 100% shows all that a larger one does, and climbing further ends in round-off.
            scores.append(gap if not gap > 1 else 2 * self.margin + (1 - 2 * self.margin) / gap)
        if trials == _GLANCES[-1]:  # a gap that round-off might explain must not crowd out one that it cannot
            off = [i for i, score in enumerate(scores) if score > self.margin]
            noises = yield [
                Task(round_off.noise, claim, (cases[i].values, cases[i].sizes, True)) for i in off
            ]
            for i, noise in zip(off, noises, strict=True):
                scores[i] = self.margin if noise[-1] > 0 else scores[i]
        return scores

    def _pilot(self, claim: Claim, budget: Budget) -> Pilot:
        keep = budget.instances if claim.random else math.ceil(_EXACT_INSTANCES * budget.share_of_examples)
        keep = max(keep, claim.min_examples or 0)
        breadth = float(np.clip(_USUAL_SIZE / self.largest, *_BREADTHS))
        candidates = math.ceil(budget.candidates * claim.effort * breadth)
        return Pilot(keep, candidates, _GENERATIONS, _GLANCES, max(keep, candidates // 2))

    def decide(self, claim: Claim, settings: Settings, witnesses: list[Values]) -> Plan[Result]:
        faults = Counter[str]()
        scores = partial(self._scores, claim, seed=settings.seed, faults=faults)
        pilot = self._pilot(claim, settings.budget)
        cases, tried, seen = yield from shortlist(claim, settings, witnesses, pilot, scores)
        if not cases:
            problem = next(iter(faults), "No instance met the hypotheses.")
            return conclude(claim, "numerical" if faults else "vacuous", hypotheses=seen, message=problem)
        yield from self.prepare(claim, cases, settings.seed)
        settling = Settling(claim, settings, partial(self._convergence, claim), 2 * len(cases))
        verdicts = yield from settling.verdicts(cases)
        case = max(verdicts, key=lambda c: (severity(verdicts[c].verdict), self._convergence(claim, c).gap))
        verdict, found = verdicts[case].verdict, self._convergence(claim, case)
        with quietly():
            rungs = np.array(
                [intervals.summary(column, None, intervals.REPORTED) for column in found.ratios.T]
            )
            y, low, high = (1 / rungs.clip(0)[:, [0, 2, 1]] if found.sign == "≥" else rungs).T
            estimate = self.estimate(claim, case)
        ladder = ", ".join(
            f"{ratio:.3f} at {size}" for ratio, size in zip(rungs[:, 0], case.sizes, strict=True)
        )
        reading = f"On the worst of {origin(tried, faults)}, measured/constant is {ladder}."
        evidence = {
            "examples": len(cases),
            "trials": sum(len(each.samples.measured) for each in verdicts),
            "tightness": y[-1],
            "interval": [low[-1], high[-1]],
            "measured": estimate.measured,
            "bound": estimate.bound,
            "hypotheses": seen,
            "worst": shown(claim, case),
            "witness": shown(claim, case) if verdict == "refuted" else None,
            "message": f"{reading} {estimate.message}".rstrip(),
            "curves": [{"name": "size", "x": case.sizes, "y": y, "low": low, "high": high}],
        }
        if verdict == "supported":
            usual = {} if claim.random else {"usual": _EXACT_INSTANCES}
            if short := shortfall(claim, len(cases), settings, **usual):
                return conclude(claim, "vacuous", **evidence | short)
            missed = evidence["misses"] = (max if found.sign == "=" else min)(
                j.missed for j in verdicts.values()
            )
            evidence["message"] = (
                f"{evidence['message']} It would have missed an error of {100 * missed:.2g}% in the constant."
            )
        return conclude(claim, verdict, **evidence)
