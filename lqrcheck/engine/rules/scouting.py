"""The search for the instances whose constant is worst along one direction of a rate."""

import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from ..budgets import Settings
from ..sampling.cases import Case
from ..sampling.looks import sample
from ..sampling.selection import Breeding, ranked
from ..tasks import Plan, Task
from .ladders import Direction, Ladder, build

#: The trials that score an instance.
_PILOT = 24
#: The generations and the children of each, without and with sampling, at the default budget.
_EXACT_BREEDING, _SAMPLED_BREEDING = (4, 12), (2, 4)
#: Ladders built in one task.
_CHUNK = 10
#: The share of the drawn instances that may be outliers.
_OUTLIERS = 0.1


@dataclass
class Scout:
    """`ladders` holds each instance that met the hypotheses and had a value on every rung."""

    way: Direction
    settings: Settings
    seen: Counter[str] = field(default_factory=Counter)
    passed_over: Counter[str] = field(default_factory=Counter)
    ladders: dict[Case, Ladder] = field(default_factory=dict)

    def _appraise(self, bases: list[Case]) -> Plan[list[float]]:
        """How high each instance's constant would be at the far end of the longest extension."""
        claim, seed = self.way.claim, self.settings.seed
        chunks = [bases[i : i + _CHUNK] for i in range(0, len(bases), _CHUNK)]
        tasks = [Task(build, claim, (self.way.name, self.way.rungs, chunk, seed)) for chunk in chunks]
        built: list[Ladder | None] = []
        for chunk, (found, seen) in zip(chunks, (yield tasks), strict=True):
            built += [
                Ladder(base, cases) if cases else None for base, cases in zip(chunk, found, strict=True)
            ]
            self.seen.update(seen)
        cases = [case for ladder in built if ladder for case in ladder.cases]
        yield from sample(claim, cases, _PILOT if claim.random else 1, seed, "pilot", trying=True)
        scores = []
        for base, ladder in zip(bases, built, strict=True):
            growth = self.way.growth(self.way.rungs, [ladder]) if ladder and not ladder.fault else None
            if ladder and growth and len(growth.y) == len(self.way.rungs):
                self.ladders[base] = ladder
                scores.append(growth.projected(self.way.reach(self.way.rungs)))
            else:
                self.passed_over.update([ladder.fault or "a rung had no value"] if ladder else [])
                scores.append(math.nan)
        return scores

    def finalists(self, bases: list[Case]) -> Plan[list[Ladder]]:
        """The likeliest to grow past the rest, and the worst at each rung that the verdict will read."""
        claim, settings = self.way.claim, self.settings
        generations, brood = _SAMPLED_BREEDING if claim.random else _EXACT_BREEDING
        brood = math.ceil(brood * claim.effort * settings.budget.breadth)
        breeding = Breeding(generations, brood, settings.seed, f"{self.way.name} {self.way.rungs[-1]}")
        if not (order := (yield from ranked(claim, bases, self._appraise, breeding))):
            return []
        ladders = [self.ladders[base] for base in order]
        table = np.array([self.way.constants(ladder)[0] for ladder in ladders])
        champions = table.argmax(axis=0)[0 if self.way.redraws or not claim.random else -3 :]
        climbers = range(min(len(ladders), 1 if claim.random else 3))
        witnesses = [i for i, base in enumerate(order) if not base.genes]
        return [ladders[i] for i in dict.fromkeys([*witnesses, *climbers, *champions[::-1]])]

    def drawn(self, bases: list[Case]) -> list[Ladder]:
        return [self.ladders[base] for base in bases if base in self.ladders]

    def ordinary(self, bases: list[Case]) -> list[Ladder]:
        """The worst of the instances that were drawn, leaving out the few that may stand far above them."""
        ladders = sorted(self.drawn(bases), key=lambda ladder: -self.way.constants(ladder)[0, -1])
        return ladders[math.ceil(_OUTLIERS * len(ladders)) :][:1]
