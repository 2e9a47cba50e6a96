"""The search that every sampled kind shares: score instances cheaply, and breed from the worst."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from ...claims.claim import Claim
from ...families._genes import Choice, Genome, RandomSource
from ...families._input import Values
from ..budgets import Settings, generator
from ..search.climbing import mutate
from ..tasks import Plan, Task
from .cases import Case, admit, choose

#: The instances that breed in each generation.
_PARENTS = 4
#: Mutations that are tried for each child, since some break a hypothesis or change nothing.
_TRIES = 3

#: The score of each case, larger for worse. One that cannot be scored gets NaN.
Appraisal = Callable[[list[Case]], Plan[list[float]]]


class Breeding(NamedTuple):
    generations: int
    brood: int
    seed: int
    purpose: str = ""


def _offspring(claim: Claim, parents: list[Genome], breeding: Breeding, generation: int) -> list[Case]:
    source = RandomSource(generator(breeding.seed, claim.stream, "climb", breeding.purpose, generation))
    children: dict[str, Case] = {}
    for _ in range(_TRIES * breeding.brood):
        # The smaller of two draws favours the worst parents.
        parent = parents[min(source.index(len(parents)), source.index(len(parents)))]
        if child := admit(claim, mutate(parent, source, coarse=True), source.rng, Counter()):
            children[child.digest] = child
        if len(children) == breeding.brood:
            break
    return list(children.values())


def plainer(claim: Claim, genes: Genome, seed: int) -> list[Case]:
    """The instances that differ from this one by taking the simplest option in one choice."""
    rng = generator(seed, claim.stream, "plainer")
    choices = {key: gene for key, gene in genes.items() if isinstance(gene, Choice) and gene.picked}
    cases = [admit(claim, genes | {k: Choice(0, g.options)}, rng, Counter()) for k, g in choices.items()]
    return [case for case in cases if case]


def ranked(claim: Claim, cases: Sequence[Case], appraise: Appraisal, breeding: Breeding) -> Plan[list[Case]]:
    """`cases` and their offspring, the worst first, less those that could not be scored."""
    scores: dict[Case, float] = {}
    seen: set[str] = set()
    for generation in range(breeding.generations + 1):
        fresh = [case for case in cases if case.digest not in seen]
        seen.update(case.digest for case in fresh)
        scored = zip(fresh, (yield from appraise(fresh)), strict=True)
        scores |= {case: score for case, score in scored if not math.isnan(score)}
        order = sorted(scores, key=lambda case: -scores[case])
        parents = [case.genes for case in order if case.genes][:_PARENTS]  # a witness has no genes
        if generation == breeding.generations or not parents or claim.single:
            break
        [cases] = yield [Task(_offspring, claim, (parents, breeding, generation))]
    return order


class Pilot(NamedTuple):
    """How widely to search for the instances that are then judged on fresh trials.

    glances: the trials that score each instance, and those that score the `runners_up` again.
    """

    keep: int
    candidates: int
    generations: int
    glances: tuple[int, int]
    runners_up: int


class Shortlist(NamedTuple):
    cases: list[Case]
    tried: int
    seen: Counter[str]


def shortlist(
    claim: Claim,
    settings: Settings,
    witnesses: list[Values],
    pilot: Pilot,
    scores: Callable[..., Plan[list[float]]],
) -> Plan[Shortlist]:
    """The witnesses, and the worst instances by `scores(cases, trials)`. Without sampling, all of them."""
    seed = settings.seed
    cases, seen = yield from choose(claim, max(pilot.keep, pilot.candidates), seed, witnesses)
    stored, drawn = [case for case in cases if not case.genes], [case for case in cases if case.genes]
    if claim.random and len(drawn) <= pilot.keep:
        return Shortlist(cases, len(cases), seen)
    first, second = (partial(scores, trials=trials if claim.random else 1) for trials in pilot.glances)
    breeding = Breeding(pilot.generations, math.ceil(pilot.candidates / 3), seed)
    worst = order = yield from ranked(claim, drawn, first, breeding)
    if claim.random:
        again: list[Case] = []
        for start in range(0, len(order), pilot.runners_up):  # the first few may all turn out to be round-off
            if len(again) < pilot.keep:
                some = order[start : start + pilot.runners_up]
                again += yield from ranked(claim, some, second, Breeding(0, 0, seed))
        worst = [case.afresh() for case in again[: pilot.keep]]
    return Shortlist(stored + worst, len(stored + order), seen)
