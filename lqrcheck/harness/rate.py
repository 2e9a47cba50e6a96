"""The decision rule for a bound that hides a constant: the implied constant must not keep growing."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from . import intervals
from .budgets import FALSE_SUPPORT, Settings, generator
from .cases import Case, admit, choose, meets, shortfall, shown
from .claims import Claim
from .evaluation import ClaimError, where
from .results import Result, conclude
from .sampling import looks, sample_until
from .tasks import Plan, Task

_GROWING, _LEVEL = 0.3, 0.15
#: A slope that keeps this share of the one before it is not decaying.
_UNDECAYED = 0.9
_FIRST_LOOK = 128
_REFUTE = 1e-6
#: Base instances for a claim that needs no sampling. With five rungs they make 200 instances.
_EXACT_BASES = 40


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


def _ladders(claim: Claim, base: Case, seed: int) -> tuple[list[Ladder], Counter[str]]:
    """The directions from `base` whose every rung meets the hypotheses."""
    ladders, seen = [], Counter[str]()
    for name, rungs in claim.along:
        if name == "size":
            cases = [Case(base.values, [int(rung) for rung in rungs])]
        else:
            # Rebuild from the genes, so that what depends on this input moves with it. A witness has none.
            kept = {} if base.genes else claim.family.stored(base.values)
            found = [admit(claim, base.genes, kept | {name: x}, generator(seed, "rung"), seen) for x in rungs]
            cases = [case for case in found if case]
        if len(cases) == len(rungs) or (name == "size" and meets(claim, cases[0], seen)):
            ladders.append(Ladder(name, rungs, base, cases))
    return ladders, seen


def _columns(ladder: Ladder, side: str) -> list[np.ndarray]:
    return [column for case in ladder.cases for column in getattr(case.samples, side).T]


def implied_constants(claim: Claim, ladder: Ladder, alpha: float) -> np.ndarray:
    """For each rung, the least constant that would make the bound hold, and limits on it."""
    sign = ladder.cases[0].samples.sign
    if sign == "=":
        raise ClaimError(f"The rate at {where(claim)} has one side: state lq.le and lq.ge as two claims.")
    lower = sign == "≥"
    if not lower and (_columns(ladder, "bound")[-1] < 0).any():
        raise ClaimError(f"The rate at {where(claim)} has a negative bound along {ladder.name}.")
    delta = claim.delta if isinstance(claim.delta, float) else None
    ratios = [m / b for m, b in zip(_columns(ladder, "measured"), _columns(ladder, "bound"), strict=True)]
    table = np.array(
        [intervals.summary(x, 1 - delta if lower and delta else delta, alpha) for x in ratios]
    ).clip(0)
    logs = np.log(math.e + np.maximum(ladder.rungs, np.divide(1, ladder.rungs))) ** claim.logs.get(
        ladder.name, 0
    )
    return (1 / table[:, [0, 2, 1]] if lower else table) / logs[:, None]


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


def decide(claim: Claim, settings: Settings) -> Plan[Result]:
    budget = settings.budget
    exact_bases = math.ceil(_EXACT_BASES * budget.share_of_examples * claim.effort)
    count = budget.instances if claim.random else exact_bases
    bases, seen = yield from choose(claim, count, settings)
    ladders: list[Ladder] = []
    for found, missed in (yield [Task(_ladders, claim, (base, settings.seed)) for base in bases]):
        ladders += found
        seen.update(missed)
    if not ladders:
        return conclude(
            claim, "vacuous", hypotheses=seen, message="No ladder met the hypotheses on every rung."
        )
    most = max(_FIRST_LOOK, int(budget.trials * claim.effort) // 8)
    schedule = looks(_FIRST_LOOK, most) if claim.random else [1]
    support = FALSE_SUPPORT / len(schedule)

    def look(i: int) -> Judgement:
        return judge(ladders[i].rungs, *(implied_constants(claim, ladders[i], a) for a in (_REFUTE, support)))

    judged = yield from sample_until(
        claim, [ladder.cases for ladder in ladders], schedule, settings.seed, look
    )
    order = ["supported", "underpowered", "unsettled", "numerical", "refuted"]
    ranking = sorted(range(len(ladders)), key=lambda i: (order.index(judged[i].verdict), judged[i].slope))
    worst, verdict = ladders[ranking[-1]], judged[ranking[-1]].verdict
    with np.errstate(all="ignore"):
        tables = [implied_constants(claim, ladder, 0.005) for ladder in ladders]
        curves = [
            {"name": ladders[i].name, "x": ladders[i].rungs, "slope": judged[i].slope}
            | dict(zip(("y", "low", "high"), tables[i].T, strict=True))
            | {"exponent": _exponent(ladders[i].rungs, _columns(ladders[i], "measured"))}
            | {"stated": _exponent(ladders[i].rungs, _columns(ladders[i], "bound"))}
            for i in {(ladders[i].name, *ladders[i].rungs): i for i in ranking}.values()
        ]
    largest = max((row for table in tables for row in table), key=lambda row: row[0])
    cases = {case.digest: case for ladder in ladders for case in ladder.cases}
    top = worst.cases[-1].samples
    evidence = {
        "examples": len(bases) if claim.random else sum(max(1, len(case.sizes)) for case in cases.values()),
        "trials": sum(len(case.samples.measured) for ladder in ladders for case in ladder.cases),
        "tightness": largest[0],
        "interval": largest[1:],
        "measured": top.measured[:, -1].mean(),
        "bound": top.bound[:, -1].mean(),
        "hypotheses": seen,
        "worst": shown(claim, worst.base),
        "witness": shown(claim, worst.cases[-1]) if verdict == "refuted" else None,
        "message": f"The implied constant grows most along {worst.name}: its last log-log slope is "
        f"{judged[ranking[-1]].slope:.2f}.",
        "curves": curves,
    }
    if verdict == "supported" and len(curves) < len({(name, *rungs) for name, rungs in claim.along}):
        return conclude(claim, "vacuous", **evidence | {"message": "A direction never met the hypotheses."})
    if verdict == "supported" and (short := shortfall(claim, len(bases), settings)):
        return conclude(claim, "vacuous", **evidence | short)
    return conclude(claim, verdict, **evidence)
