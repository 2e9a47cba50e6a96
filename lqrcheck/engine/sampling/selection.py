"""The search that every sampled kind shares: score instances cheaply, and breed from the worst."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...claims.claim import Claim
from ...families._genes import Genome, RandomSource
from ..budgets import generator
from ..search.climbing import mutate
from ..tasks import Plan, Task
from .cases import Case, admit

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
