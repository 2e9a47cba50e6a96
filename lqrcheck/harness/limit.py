"""The decision rule for an asymptotic constant, or a bound on one."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from . import intervals
from .budgets import FALSE_REFUTATION, FALSE_SUPPORT, Settings
from .cases import Case, choose, shortfall, shown
from .claims import Claim
from .evaluation import ClaimError, where
from .results import Result, conclude
from .sampling import looks, sample, sample_until
from .tasks import Plan

FIRST_LOOK = 1024
_CLIP = 50
_PILOT = 256
#: A refutation rests on the normal approximation far into its tail, which takes many trials,
#: none of which carries more than this share of the variance.
_LARGEST_SHARE = 0.1
_REFUTE_FROM = 4096
_Z = intervals.z(0.005)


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


def caps(claim: Claim, cases: list[Case], seed: int) -> Plan[list[np.ndarray]]:
    """Where to clip each case's trials: far above the median of an independent pilot, or nowhere."""
    # The law has settled by the top of the ladder, so a larger size needs no larger pilot.
    pilots = [Case(case.values, [min(size, claim.sizes[-1]) for size in case.sizes]) for case in cases]
    if not (claim.clip and claim.random):
        return [np.array(np.inf)] * len(cases)
    yield from sample(claim, pilots, _PILOT, seed, "pilot")
    return [_CLIP * np.median(abs(pilot.samples.measured), axis=0) for pilot in pilots]


def schedule_for(claim: Claim, settings: Settings) -> list[int]:
    return (
        looks(FIRST_LOOK, max(FIRST_LOOK, int(settings.budget.trials * claim.effort)))
        if claim.random
        else [1]
    )


def decide(claim: Claim, settings: Settings) -> Plan[Result]:
    budget = settings.budget
    count = budget.instances if claim.random else math.ceil(200 * budget.share_of_examples)
    cases, seen = yield from choose(claim, max(count, claim.min_examples or 0), settings)
    if not cases:
        return conclude(claim, "vacuous", hypotheses=seen, message="No instance met the hypotheses.")
    clips = yield from caps(claim, cases, settings.seed)
    schedule = schedule_for(claim, settings)
    refute, support = FALSE_REFUTATION / len(schedule) / len(cases), FALSE_SUPPORT / len(schedule)

    def ratios(i: int) -> np.ndarray:
        samples = cases[i].samples
        if not (constant := samples.bound.mean(axis=0)).all():
            raise ClaimError(
                f"The limit at {where(claim)} is judged as a ratio, so add 1 to both sides of its 0."
            )
        if samples.measured.shape[1] < len(claim.sizes):
            raise ClaimError(
                f"The limit at {where(claim)} must take `size`, or `sizes` for all rungs at once."
            )
        # Written so that larger is larger for a negative constant too.
        return 1 + (samples.measured.clip(-clips[i], clips[i]) - constant) / abs(constant)

    def look(i: int) -> Judgement:
        judgement = judge(ratios(i), claim.sizes, cases[i].samples.sign, claim.margin, refute, support)
        wide = judgement.verdict == "supported" and _Z * judgement.error > budget.half_width * abs(
            judgement.level
        )
        return judgement._replace(final=False) if wide else judgement

    judged = yield from sample_until(claim, [[case] for case in cases], schedule, settings.seed, look)
    sign = cases[0].samples.sign
    order = ["supported", "underpowered", "unsettled", "numerical", "refuted"]
    closeness = [{"=": abs(j.level - 1), "≥": -j.level}.get(sign, j.level) for j in judged]
    i = max(range(len(cases)), key=lambda i: (order.index(judged[i].verdict), closeness[i]))
    (verdict, _, level, _), samples = judged[i], cases[i].samples
    with np.errstate(all="ignore"):
        rungs = np.array([intervals.summary(column, None, 0.005) for column in ratios(i).T])
        y, low, high = (1 / rungs.clip(0)[:, [0, 2, 1]] if sign == "≥" else rungs).T
    constant = samples.bound[:, -1].mean()
    ladder = ", ".join(f"{ratio:.3f} at {size}" for ratio, size in zip(rungs[:, 0], claim.sizes, strict=True))
    clipped = f" {(abs(samples.measured) > clips[i])[:, -1].mean():.2%} of trials were clipped." * claim.clip
    evidence = {
        "examples": len(cases),
        "trials": sum(len(case.samples.measured) for case in cases),
        "tightness": y[-1],
        "interval": [low[-1], high[-1]],
        "measured": constant + (level - 1) * abs(constant),
        "bound": constant,
        "hypotheses": seen,
        "worst": shown(claim, cases[i]),
        "witness": shown(claim, cases[i]) if verdict == "refuted" else None,
        "message": f"On the worst instance, measured/constant is {ladder}.{clipped}",
        "curves": [{"name": "size", "x": claim.sizes, "y": y, "low": low, "high": high}],
    }
    if verdict == "supported" and (
        short := shortfall(claim, len(cases), settings, 4 if claim.random else 200)
    ):
        return conclude(claim, "vacuous", **evidence | short)
    return conclude(claim, verdict, **evidence)
