"""The verdict along one direction of a rate, from the envelope of its worst instances."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...claims.claim import Claim
from ..budgets import FALSE_SUPPORT, Settings
from ..sampling import intervals, round_off
from ..sampling.cases import Case
from ..sampling.looks import FIRST_LOOK, looks, sample
from ..sampling.selection import plainer
from ..tasks import Plan, Task
from .growth import FEWEST, MANY_DECADES, Growth
from .ladders import Direction, Ladder, lengthen
from .scouting import Scout

#: The one-sided level at which sampled growth counts as sure.
_REFUTE = 1e-6
#: A quantile is judged only once this many trials lie beyond it.
_FEWEST_IN_TAIL = 10
#: Growth is put down to the claim's own floats if an error in them moves the last ratio by this share.
_DOUBTFUL = 0.1
#: So many drawn instances are judged too, if the search has climbed round-off.
_UNCLIMBED = 10
#: An instance is among the worst within the first factor, and has nothing to do with them beyond the second.
_NEAR, _REMOTE = math.log(10), math.log(1e3)
#: The errors by which pilot trials must show growth for it to be followed up.
_PILOT_Z = 2


class Finding(NamedTuple):
    """The verdict along one direction. `ladder` is the instance that it rests on."""

    name: str
    verdict: str
    rungs: Sequence[float] = ()
    ladder: Ladder | None = None
    envelope: np.ndarray | None = None  # the worst constant at each rung, with limits
    growth: Growth | None = None
    missed: float = math.nan
    remark: str = ""


@dataclass
class Envelope:
    way: Direction
    settings: Settings
    trials: int = 0

    @property
    def claim(self) -> Claim:
        return self.way.claim

    def _confirm(self, ladders: list[Ladder], *, rigorous: bool) -> Plan[bool]:
        """Put NaN in place of round-off, or for an exact claim its value in balls. Say if any was found."""
        cases = [case for ladder in ladders for case in ladder.cases]
        noises = yield [Task(round_off.noise, self.claim, (c.values, c.sizes, rigorous)) for c in cases]
        suspects = [
            case for case, noise in zip(cases, noises, strict=True) if rigorous or not (noise == 0).all()
        ]
        enclosures = yield [Task(round_off.in_balls, self.claim, (c.values, c.sizes)) for c in suspects]
        enclosed = dict(zip(suspects, enclosures, strict=True))
        changed = False
        for case, noise in zip(cases, noises, strict=True):
            old = case.samples
            masked = old._replace(
                **{k: np.where(noise > 0, np.nan, getattr(old, k)) for k in ("measured", "ratio")}
            )
            case.samples = enclosed[case]._replace(sign=old.sign) if enclosed.get(case) else masked
            changed |= not np.allclose(case.samples.ratio, old.ratio, rtol=_DOUBTFUL, atol=0)
        return changed

    def _judge(self, rungs: Sequence[float], ladders: list[Ladder], z: float) -> Finding:
        """`growing` is a verdict that only an extended ladder can turn into a refutation."""
        growth, resolution = self.way.growth(rungs, ladders), self.settings.budget.exponent
        if (known := len(growth.y)) < FEWEST + self.claim.random:
            return Finding(self.way.name, "numerical", remark="Round-off swamps all but its first rungs.")
        tops = [np.nan_to_num(self.way.constants(ladder)[0, known - 1], nan=-1) for ladder in ladders]
        limits = (
            [growth.y] * 2 if growth.replicates is None else intervals.around(growth.y, growth.replicates)
        )
        found = Finding(
            self.way.name,
            "",
            rungs[:known],
            ladders[int(np.argmax(tops))],
            np.exp([growth.y, *limits]),
            growth,
        )
        sure = intervals.z(_REFUTE)
        if np.isinf(np.exp(2 * np.array(limits[0][-2:]))).all():
            return found._replace(verdict="growing", remark="The measured side is infinite.")
        if growth.has_stopped(z, resolution):
            return found._replace(verdict="supported", missed=growth.missed(z, resolution))
        if self.way.redraws or self.claim.random:
            steady = [found.ladder] if growth.is_steady(sure, smooth=False) else []
        else:
            alone = [(ladder, self.way.growth(rungs, [ladder])) for ladder in ladders]
            lowest = -math.inf if growth.is_staircase else growth.y[-1] - _NEAR
            near = [(ladder, own) for ladder, own in alone if len(own.y) == known and own.y[-1] >= lowest]
            steady = [ladder for ladder, own in near if own.is_steady(sure)]
        if steady:
            return found._replace(verdict="growing", ladder=steady[0])
        return found._replace(
            verdict="unsettled" if not self.claim.random or growth.is_growing(z) else "underpowered"
        )

    def _settle(self, rungs: Sequence[float], ladders: list[Ladder], last: bool) -> Plan[Finding]:
        """Judge fresh trials until the verdict is clear, or an exact claim on numbers free of round-off."""
        claim, budget = self.claim, self.settings.budget
        if not claim.random:
            yield from self._confirm(ladders, rigorous=False)
            if (found := self._judge(rungs, ladders, 0)).verdict != "supported":
                yield from self._confirm(ladders, rigorous=True)
                found = self._judge(rungs, ladders, 0)
            return found
        first = max(
            FIRST_LOOK, math.ceil(_FEWEST_IN_TAIL / min(self.way.tail or 0.5, 1 - (self.way.tail or 0.5)))
        )
        schedule = looks(first, max(first, int(budget.trials * claim.effort) // 8))
        z = intervals.z(FALSE_SUPPORT / len(schedule))
        cases = [case for ladder in ladders for case in ladder.cases]
        noises = yield [Task(round_off.noise, claim, (case.values, case.sizes)) for case in cases]
        for total in schedule:
            yield from sample(claim, cases, total, self.settings.seed, trying=True)
            if not (ladders := [ladder for ladder in ladders if not ladder.fault]):
                return Finding(
                    self.way.name, "numerical", remark=next(case.fault for case in cases if case.fault)
                )
            for case, noise in zip(cases, noises, strict=True):
                if case.samples:
                    case.samples.measured[:, noise == 1] = np.nan
            found = self._judge(rungs, ladders, z)
            if found.verdict in ("supported", "growing", "numerical") or not found.growth:
                break
            # Sure growth calls for a longer ladder. On that one, go on only if it may prove steady.
            if found.growth.is_growing(2 * z) and (not last or found.growth.is_decaying(z)):
                break
        self.trials += total * len(cases)
        return found

    def _lengthened(self, rungs: Sequence[float], ladders: list[Ladder]) -> Plan[list[Ladder]]:
        """The ladders whose instances still meet the hypotheses, and can be run, on these longer rungs."""
        claim, seed = self.claim, self.settings.seed
        built = yield [Task(lengthen, claim, (self.way.name, rungs, ladder.base, seed)) for ladder in ladders]
        longer = [Ladder(old.base, cases) for old, cases in zip(ladders, built, strict=True) if cases]
        if not claim.random:
            yield from sample(
                claim, [case for ladder in longer for case in ladder.cases], 1, seed, trying=True
            )
        return [ladder for ladder in longer if not ladder.fault]

    def follow(self, scout: Scout, bases: list[Case]) -> Plan[Finding]:
        if not (ladders := (yield from scout.finalists(bases))):
            cause = next(iter(scout.passed_over), "")
            verdict = "numerical" if cause and not scout.seen.total() else "vacuous"
            return Finding(self.way.name, verdict, remark=cause)
        ordinary = scout.ordinary(bases)
        if not self.claim.random and (yield from self._confirm(ladders, rigorous=False)):
            # The search has climbed round-off, so the instances that it started from get their turn.
            ladders = list(dict.fromkeys([*ladders, *scout.drawn(bases)[:_UNCLIMBED]]))
        found = yield from self._pursue(ladders)
        if found.verdict == "supported" and ordinary and not self.way.redraws:
            return (yield from self._beneath(found, ordinary))
        return found

    def _beneath(self, found: Finding, ordinary: list[Ladder]) -> Plan[Finding]:
        """A few outliers that level off must not hide steady growth in all the rest."""
        growth = self.way.growth(self.way.rungs, ordinary)
        if len(growth.y) < len(self.way.rungs) or not growth.is_steady(_PILOT_Z):
            return found
        if (other := (yield from self._pursue(ordinary))).verdict != "refuted":
            return found
        assert found.growth
        assert other.growth
        if found.growth.y[-1] - other.growth.y[-1] > _REMOTE:
            return other
        return other._replace(verdict="unsettled", remark="It may yet level off, as the very worst do.")

    def _pursue(self, ladders: list[Ladder]) -> Plan[Finding]:
        """Judge these instances on fresh trials, and on longer ladders until the verdict is sure."""
        claim, rungs = self.claim, self.way.rungs
        if claim.random:
            ladders = [Ladder(ladder.base, [case.afresh() for case in ladder.cases]) for ladder in ladders]
        found = yield from self._settle(rungs, ladders, last=False)
        for _ in range(self.way.extensions):
            if found.verdict in ("numerical", "underpowered") or self._is_settled(found, rungs, ladders):
                return found
            longer = self.way.extended(rungs)
            if found.ladder and rungs == self.way.rungs and self.way.extensions > 1:
                # Rounding the entries of a degenerate instance ends its growth. A plainer one may be exact.
                [relatives] = yield [Task(plainer, claim, (found.ladder.base.genes, self.settings.seed))]
                ladders = ladders + [Ladder(base, []) for base in relatives]
            further = (yield from self._lengthened(longer, ladders)) if len(longer) > len(rungs) else []
            after = (yield from self._settle(longer, further, last=True)) if further else None
            if not after or len(after.rungs) <= len(found.rungs):
                return (yield from self._unextended(found))
            lost = found.ladder and found.ladder.base not in [ladder.base for ladder in further]
            if lost and after.verdict == "supported":  # the worst instance must not just drop out
                return (yield from self._unextended(found))
            found, rungs, ladders = after, longer, further
            if found.verdict == "growing":
                return (yield from self._refutation(found))
        return found

    def _is_settled(self, found: Finding, rungs: Sequence[float], ladders: list[Ladder]) -> bool:
        """Whether more than its last step supports it, and no instance is about to overtake the worst."""
        if found.verdict != "supported" or not found.growth or self.way.redraws:
            return found.verdict == "supported"
        if found.growth.replicates is None and len(found.rungs) > FEWEST and found.growth.is_growing(0):
            return False
        reach = self.way.reach(rungs)
        alone = [self.way.growth(rungs, [ladder]) for ladder in ladders]
        rising = [own for own in alone if len(own.y) == len(rungs) and own.is_growing(intervals.z(_REFUTE))]
        return all(own.projected(reach) <= found.growth.y.max() + _DOUBTFUL for own in rising)

    def _unextended(self, found: Finding) -> Plan[Finding]:
        """The verdict where the hypotheses or the arithmetic end with the ladder."""
        if found.verdict != "growing":
            return found
        if not self.claim.random and found.growth and found.growth.x[-1] >= MANY_DECADES:
            return (yield from self._refutation(found))
        return found._replace(verdict="unsettled", remark="The ladder could not be extended to confirm that.")

    def _refutation(self, found: Finding) -> Plan[Finding]:
        assert found.ladder
        top = found.ladder.cases[min(len(found.ladder.cases), len(found.rungs)) - 1]
        sizes = top.sizes[: len(found.rungs)]
        check = round_off.last_noise if self.claim.random else round_off.doubt
        [doubt] = yield [Task(check, self.claim, (top.values, sizes))]
        if doubt > _DOUBTFUL:
            return found._replace(
                verdict="numerical", remark="An error in the floats that it computes could be the cause."
            )
        return found._replace(verdict="refuted")
