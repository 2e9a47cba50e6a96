"""`lq.limit`: an asymptotic constant, or a bound on one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Unpack

import numpy as np

from ...claims.claim import Claim, Decorator, Function, Options
from ...claims.experiment import Experiment
from ...errors import InputError
from ...families import Family
from ...families._input import Values
from ..budgets import FALSE_REFUTATION, FALSE_SUPPORT, Budget, Settings
from ..evaluation import ClaimError, where
from ..results import Result, conclude
from ..sampling import intervals
from ..sampling.cases import Case, choose, shortfall, shown
from ..sampling.looks import looks, sample, sample_until
from ..tasks import Plan
from .sampled import Estimate, Sampled, severity

#: A mean needs more trials than a quantile before its normal approximation holds.
_FIRST_LOOK = 1024
#: With `clip`, trials are capped at this many times the median of a pilot of this many.
_CLIP, _PILOT = 50, 256
#: The instances of a limit that needs no sampling.
_EXACT_INSTANCES = 200
#: A refutation rests on the normal approximation far into its tail, which takes many trials,
#: none of which carries more than this share of the variance.
_LARGEST_SHARE = 0.1
_REFUTE_FROM = 4096
_Z = intervals.z(intervals.REPORTED)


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


class Judgement(NamedTuple):
    verdict: str
    final: bool
    level: float
    error: float


def _rung_below(sizes: Sequence[int], rung: int) -> int | None:
    return max((i for i, size in enumerate(sizes) if 4 * size <= sizes[rung]), default=None)


def _remaining_drift(ratios: np.ndarray, sizes: Sequence[int], towards: float) -> float:
    """How much further the sequence may yet move in the direction `towards`, as a geometric series."""
    top = len(sizes) - 1
    middle = _rung_below(sizes, top) or 0

    def step(start: int, end: int) -> tuple[float, float]:
        return intervals.mean(towards * (ratios[:, end] - ratios[:, start]))

    (last, last_error), (whole, whole_error) = step(middle, top), step(0, top)
    most = max(0.0, last + 2 * last_error)
    if most == 0 or max(whole - 3 * whole_error, last - 3 * last_error) <= 0:
        return most  # no sign that it is heading for the constant
    if middle == 0:
        return math.inf
    below = _rung_below(sizes, middle) or 0
    spans = math.log(sizes[top] / sizes[middle]) / math.log(sizes[middle] / sizes[below])
    before, before_error = step(below, middle)
    decay = most / (spans * (before - 2 * before_error)) if before > 2 * before_error else 1
    return most * max(1, decay / (1 - decay)) if decay < 1 else math.inf


def judge(
    ratios: np.ndarray, sizes: Sequence[int], sign: str, margin: float, refute: float, support: float
) -> Judgement:
    """Judge a table of measured/constant, with one-sided error rates `refute` and `support` for this look."""
    if not np.isfinite(ratios).all():
        return Judgement("numerical", True, math.nan, math.nan)
    level, error = intervals.mean(ratios[:, -1])
    drift, drift_error = intervals.mean(ratios[:, -1] - ratios[:, _rung_below(sizes, len(sizes) - 1)])
    sides = {"=": (1, -1), "≥": (-1,)}.get(sign, (1,))  # the directions in which the claim can fail
    gap, side = max((side * (level - 1), side) for side in sides)
    # Far under an upper bound, a climb that is small beside the bound may still be a divergence.
    allowed = margin / 2 * (abs(level) if sign != "=" and side * drift > 0 else max(1, abs(level)))
    if abs(drift) >= allowed + _Z * drift_error:
        return Judgement("unsettled", abs(drift) >= allowed + 5 * drift_error, level, error)
    least_gap = gap - intervals.z(refute / len(sides)) * error
    if least_gap > margin:
        spread = (ratios[:, -1] - level) ** 2
        normal = len(ratios) == 1 or (
            len(ratios) >= _REFUTE_FROM and spread.max() <= _LARGEST_SHARE * spread.sum()
        )
        # Sampling error must not be able to pass a slow drift off as none.
        if not normal or _Z * drift_error > margin / 2 * max(1, abs(level)):
            return Judgement("underpowered", False, level, error)
        clear = least_gap > 3 * _remaining_drift(ratios, sizes, -side)
        return Judgement("refuted" if clear else "unsettled", clear, level, error)
    within = gap + intervals.z(support) * error < margin
    return Judgement("supported" if within else "underpowered", within, level, error)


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

    def decide(self, claim: Claim, settings: Settings, witnesses: list[Values]) -> Plan[Result]:
        budget = settings.budget
        count = budget.instances if claim.random else math.ceil(_EXACT_INSTANCES * budget.share_of_examples)
        cases, seen = yield from choose(claim, max(count, claim.min_examples or 0), settings.seed, witnesses)
        if not cases:
            return conclude(claim, "vacuous", hypotheses=seen, message="No instance met the hypotheses.")
        yield from self.prepare(claim, cases, settings.seed)
        most = max(_FIRST_LOOK, int(budget.trials * claim.effort))
        schedule = looks(_FIRST_LOOK, most) if claim.random else [1]
        refute, support = FALSE_REFUTATION / len(schedule) / len(cases), FALSE_SUPPORT / len(schedule)

        def ratios(i: int) -> np.ndarray:
            samples = cases[i].samples
            if not (constant := samples.bound.mean(axis=0)).all():
                raise ClaimError(
                    f"The limit at {where(claim)} is judged as a ratio, so add 1 to both sides of its 0."
                )
            if samples.measured.shape[1] < len(self.rungs):
                raise ClaimError(
                    f"The limit at {where(claim)} must take `size`, or `sizes` for all rungs at once."
                )
            # Written so that larger is larger for a negative constant too.
            return 1 + (cases[i].clipped - constant) / abs(constant)

        def look(i: int) -> Judgement:
            judgement = judge(ratios(i), self.rungs, cases[i].samples.sign, self.margin, refute, support)
            wide = judgement.verdict == "supported" and _Z * judgement.error > budget.half_width * abs(
                judgement.level
            )
            return judgement._replace(final=False) if wide else judgement

        judged = yield from sample_until(claim, [[case] for case in cases], schedule, settings.seed, look)
        sign = cases[0].samples.sign
        closeness = [{"=": abs(j.level - 1), "≥": -j.level}.get(sign, j.level) for j in judged]
        i = max(range(len(cases)), key=lambda i: (severity(judged[i].verdict), closeness[i]))
        verdict = judged[i].verdict
        with np.errstate(all="ignore"):
            rungs = np.array([intervals.summary(column, None, intervals.REPORTED) for column in ratios(i).T])
            y, low, high = (1 / rungs.clip(0)[:, [0, 2, 1]] if sign == "≥" else rungs).T
            estimate = self.estimate(claim, cases[i])
        ladder = ", ".join(
            f"{ratio:.3f} at {size}" for ratio, size in zip(rungs[:, 0], self.rungs, strict=True)
        )
        evidence = {
            "examples": len(cases),
            "trials": sum(len(case.samples.measured) for case in cases),
            "tightness": y[-1],
            "interval": [low[-1], high[-1]],
            "measured": estimate.measured,
            "bound": estimate.bound,
            "hypotheses": seen,
            "worst": shown(claim, cases[i]),
            "witness": shown(claim, cases[i]) if verdict == "refuted" else None,
            "message": f"On the worst instance, measured/constant is {ladder}. {estimate.message}".rstrip(),
            "curves": [{"name": "size", "x": self.rungs, "y": y, "low": low, "high": high}],
        }
        usual = {} if claim.random else {"usual": _EXACT_INSTANCES}
        if verdict == "supported" and (short := shortfall(claim, len(cases), settings, **usual)):
            return conclude(claim, "vacuous", **evidence | short)
        return conclude(claim, verdict, **evidence)
