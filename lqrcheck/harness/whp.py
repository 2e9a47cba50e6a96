"""The decision rule for a claim that holds with probability 1 - δ."""

import math
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from ..families._genes import RandomSource
from . import intervals
from .budgets import FALSE_REFUTATION, FALSE_SUPPORT, Settings, generator
from .cases import Case, admit, choose, shortfall, shown
from .claims import Claim
from .climbing import mutate
from .evaluation import ClaimError, where
from .results import Result, conclude
from .sampling import looks, sample, sample_until
from .tasks import Plan, Task

#: A trial fails only if it breaks the bound by more than round-off.
FAILS = 1 + 1e-9
_PILOT = 64
_CLIMBS = 3


class Judgement(NamedTuple):
    verdict: str
    final: bool
    failures: int
    trials: int


def delta_of(claim: Claim, case: Case) -> float:
    delta: Any = case.values[claim.delta] if isinstance(claim.delta, str) else claim.delta
    if not 0 < delta < 1:
        raise ClaimError(f"The claim at {where(claim)} has δ = {delta}, which is not between 0 and 1.")
    return float(delta)


def judge(ratios: np.ndarray, delta: float, most: int, refute: float, support: float) -> Judgement:
    """Judge the trials so far, with one-sided error rates `refute` and `support` for this look."""
    failures, trials = int((ratios > FAILS).sum()), len(ratios)
    if intervals.rate_at_least(failures, trials, refute) > delta:
        return Judgement("refuted", True, failures, trials)
    if intervals.rate_at_most(failures, trials, support) < delta + min(delta, 1 - delta) / 4:
        return Judgement("supported", True, failures, trials)
    return Judgement("underpowered", trials >= most, failures, trials)


def _offspring(claim: Claim, parents: list[Case], count: int, seed: int, generation: int) -> list[Case]:
    source = RandomSource(generator(seed, claim.stream, "climb", generation))
    genomes = [mutate(parents[i % len(parents)].genes, source) for i in range(count)]
    return [case for genes in genomes if (case := admit(claim, genes, {}, source.rng, Counter()))]


def _worst(claim: Claim, cases: list[Case], count: int, settings: Settings) -> Plan[list[Case]]:
    """Climb towards the instances whose (1 - δ)-quantile is nearest the bound, on pilot trials."""

    def badness(case: Case) -> float:
        return -intervals.quantile(case.samples.ratio[:, 0], 1 - delta_of(claim, case), 0.5)[0]

    ranked: dict[str, Case] = {}
    for generation in range(_CLIMBS + 1):
        fresh = [case for case in cases if ranked.setdefault(case.digest, case) is case]
        yield from sample(claim, fresh, _PILOT, settings.seed, "pilot")
        worst = sorted(ranked.values(), key=badness)[:count]
        if generation < _CLIMBS:
            brood = math.ceil(settings.budget.candidates * claim.effort / 2)
            [cases] = yield [
                Task(_offspring, claim, ([_fresh(c) for c in worst], brood, settings.seed, generation))
            ]
    return [_fresh(case) for case in worst]


def _fresh(case: Case) -> Case:
    return Case(case.values, case.sizes, case.genes)


def decide(claim: Claim, settings: Settings) -> Plan[Result]:
    budget = settings.budget
    count = max(budget.instances, claim.min_examples or 0)
    cases, seen = yield from choose(claim, max(count, math.ceil(budget.candidates * claim.effort)), settings)
    if drawn := [case for case in cases if case.genes and len(cases) > count]:
        cases = [case for case in cases if not case.genes] + (
            yield from _worst(claim, drawn, count, settings)
        )
    if not cases:
        return conclude(claim, "vacuous", hypotheses=seen, message="No instance met the hypotheses.")
    deltas = [delta_of(claim, case) for case in cases]
    most = [min(8 * budget.trials, math.ceil(budget.failures / min(delta, 1 - delta))) for delta in deltas]
    schedule = looks(128, max(most))
    refute, support = FALSE_REFUTATION / len(schedule) / len(cases), FALSE_SUPPORT / len(schedule)

    def look(i: int) -> Judgement:
        return judge(cases[i].samples.ratio[:, 0], deltas[i], most[i], refute, support)

    judged = yield from sample_until(claim, [[case] for case in cases], schedule, settings.seed, look)
    ranges = [
        intervals.quantile(c.samples.ratio[:, 0], 1 - d, 0.005) for c, d in zip(cases, deltas, strict=True)
    ]
    order = ["supported", "underpowered", "refuted"]
    i = max(range(len(cases)), key=lambda i: (order.index(judged[i].verdict), ranges[i][0]))
    samples, (verdict, _, failures, trials) = cases[i].samples, judged[i]
    typical = np.argmax(samples.ratio[:, 0] == ranges[i][0])
    levels = np.linspace(0.01, 0.99, 50)
    evidence = {
        "examples": len(cases),
        "trials": sum(judgement.trials for judgement in judged),
        "tightness": ranges[i][0],
        "interval": ranges[i][1:],
        "measured": samples.measured[typical, 0],
        "bound": samples.bound[typical, 0],
        "hypotheses": seen,
        "worst": shown(claim, cases[i]),
        "witness": shown(claim, cases[i]) if verdict == "refuted" else None,
        "message": f"{failures} of {trials} trials failed on the worst instance, where δ = {deltas[i]:.3g}.",
        "curves": [
            {"name": "quantile", "x": levels, "y": np.quantile(samples.ratio, levels, method="inverted_cdf")}
        ],
    }
    if verdict == "supported" and (short := shortfall(claim, len(cases), settings)):
        return conclude(claim, "vacuous", **evidence | short)
    return conclude(claim, verdict, **evidence)
