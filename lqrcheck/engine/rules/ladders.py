"""One direction of a rate: the search for its worst instances, and the verdict on their envelope."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...claims.claim import Claim
from ...errors import LqrcheckError
from ...linalg import MAX_DIMENSION
from ..budgets import FALSE_SUPPORT, Settings, generator
from ..evaluation import ClaimError, quietly, where
from ..sampling import intervals, round_off
from ..sampling.cases import Case, moved
from ..sampling.looks import FIRST_LOOK, looks, sample
from ..sampling.selection import Breeding, ranked
from ..tasks import Plan, Task
from .growth import FEWEST, MANY_DECADES, Growth

#: The trials that score an instance.
_PILOT = 24
#: The generations and the children of each, without and with sampling, at the default budget.
_EXACT_BREEDING, _SAMPLED_BREEDING = (4, 8), (2, 4)
#: One extension is by the square root of the ladder's span, but by at most this factor where the cost may
#: grow with the rung, and for a dimension.
_MOST_COSTLY, _MOST_DIMENSION = 16.0, 2.0
#: A ladder that costs nothing to extend, and that spans many decades, is extended up to this often.
_MOST_EXTENSIONS = 3
#: The one-sided level at which sampled growth counts as sure.
_REFUTE = 1e-6
#: A quantile is judged only once this many trials lie beyond it.
_FEWEST_IN_TAIL = 10
#: Growth is put down to the claim's own floats if an error in them moves the last ratio by this share.
_DOUBTFUL = 0.1
#: Ladders built in one task.
_CHUNK = 10


@dataclass(eq=False)
class Ladder:
    """One instance along one direction. Along `size`, one case holds every rung."""

    base: Case
    cases: list[Case]

    def columns(self, side: str) -> np.ndarray:
        """A row for each trial and a column for each rung."""
        tables = [getattr(case.samples, side) for case in self.cases]
        return np.hstack([table[: min(map(len, tables))] for table in tables])

    @property
    def fault(self) -> str:
        return next((case.fault for case in self.cases if case.fault), "")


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


def _build(
    claim: Claim, name: str, rungs: Sequence[float], bases: list[Case], seed: int
) -> tuple[list[Ladder | None], Counter[str]]:
    """The ladder of each base, unless a rung misses a hypothesis."""
    ladders: list[Ladder | None] = []
    seen = Counter[str]()
    for base in bases:
        if name == "size":
            ladders.append(Ladder(base, [base.afresh([int(rung) for rung in rungs])]))
            continue
        cases: list[Case] = []
        for x in rungs:
            if not (case := moved(claim, base, name, x, generator(seed, "rung"), seen)):
                break
            cases.append(case)
        ladders.append(Ladder(base, cases) if len(cases) == len(rungs) else None)
    return ladders, seen


def _try_build(claim: Claim, *arguments: object) -> tuple[list[Ladder | None], Counter[str]]:
    """Past its author's last rung a claim may refuse in any way, and the ladder then just ends."""
    try:
        return _build(claim, *arguments)  # type: ignore[arg-type]
    except (LqrcheckError, ValueError, MemoryError):
        return [None], Counter()


@dataclass
class Direction:
    """statistic: `statistic(ratios, sign, weights)` gives the constant at each rung for each row of weights."""

    claim: Claim
    name: str
    rungs: Sequence[float]
    logs: float
    tail: float | None
    statistic: Callable[[np.ndarray, str, np.ndarray], np.ndarray]
    settings: Settings
    seen: Counter[str] = field(default_factory=Counter)
    passed_over: Counter[str] = field(default_factory=Counter)
    ladders: dict[Case, Ladder] = field(default_factory=dict)
    trials: int = 0

    # The ladder

    @property
    def _redraws(self) -> bool:
        """Whether each rung has a new instance, so that only the worst at each can be compared."""
        return any(self.name in (spec.shape or ()) for spec in self.claim.family.inputs.values())

    @property
    def _whole(self) -> bool:
        return self.name == "size" or self.claim.family[self.name].integer

    @property
    def _factor(self) -> float:
        most = (
            _MOST_DIMENSION
            if self._redraws
            else _MOST_COSTLY
            if self._whole or self.claim.random
            else math.inf
        )
        return min(most, math.sqrt(max(self.rungs) / min(self.rungs)))

    @property
    def _extensions(self) -> int:
        free = not (self._whole or self.claim.random) and 2 * math.log(self._factor) >= MANY_DECADES - 1e-9
        return _MOST_EXTENSIONS if free else 1

    def _extended(self, rungs: Sequence[float]) -> list[float]:
        factor = self._factor if rungs[-1] > rungs[0] else 1 / self._factor
        more = [rungs[-1] * factor] if self._redraws else [rungs[-1] * math.sqrt(factor), rungs[-1] * factor]
        more = [round(x) for x in more] if self._whole else more
        possible = [x for x in more if x > 0 and not (self._redraws and x > MAX_DIMENSION)]
        return list(dict.fromkeys([*rungs, *possible]))

    # Its numbers

    def _constants(self, ladder: Ladder, resampled: bool = False) -> np.ndarray:
        """The least constant that makes the bound hold at each rung: one row, or one for each resampling."""
        sign, bounds = ladder.cases[0].samples.sign, ladder.columns("bound")
        if sign == "=":
            raise ClaimError(
                f"The rate at {where(self.claim)} has one side: state lq.le and lq.ge as two claims."
            )
        if sign != "≥" and (bounds[:, -1] < 0).any():
            raise ClaimError(f"The rate at {where(self.claim)} has a negative bound along {self.name}.")
        if not self.claim.random:
            return ladder.columns("ratio").clip(0)
        with quietly():
            measured = ladder.columns("measured")
            ratios = np.where(measured == 0, 0, measured / bounds)
            weights = intervals.resamplings(len(ratios)) if resampled else np.ones((1, len(ratios)))
            found = self.statistic(ratios, sign, weights).clip(0)
            return 1 / found if sign == "≥" else found

    def _growth(self, rungs: Sequence[float], ladders: list[Ladder]) -> Growth:
        """That of the envelope of `ladders`, up to the first rung at which none of them has a number."""
        worst = np.fmax.reduce([self._constants(ladder)[0] for ladder in ladders])
        known = int(np.argmax(np.append(np.isnan(worst), True)))
        replicates = None
        if self.claim.random:
            replicates = np.fmax.reduce([self._constants(ladder, True) for ladder in ladders])[:, :known]
        return Growth.along(rungs[: max(1, known)], worst[:known], replicates, self.logs)

    # The search

    def _appraise(self, bases: list[Case]) -> Plan[list[float]]:
        """How high each instance's constant would be at the far end of the longest extension."""
        claim, seed = self.claim, self.settings.seed
        chunks = [bases[i : i + _CHUNK] for i in range(0, len(bases), _CHUNK)]
        built: list[Ladder | None] = []
        for found, seen in (yield [Task(_build, claim, (self.name, self.rungs, c, seed)) for c in chunks]):
            built += found
            self.seen.update(seen)
        cases = [case for ladder in built if ladder for case in ladder.cases]
        yield from sample(claim, cases, _PILOT if claim.random else 1, seed, "pilot", trying=True)
        scores = []
        for base, ladder in zip(bases, built, strict=True):
            growth = self._growth(self.rungs, [ladder]) if ladder and not ladder.fault else None
            if ladder and growth and len(growth.y) == len(self.rungs):
                self.ladders[base] = ladder
                scores.append(growth.projected(self._extensions * math.log(self._factor)))
            else:
                self.passed_over.update([ladder.fault or "a rung had no value"] if ladder else [])
                scores.append(math.nan)
        return scores

    def _finalists(self, order: list[Case]) -> list[Ladder]:
        """The likeliest to grow past the rest, and the worst at each rung that the verdict will read."""
        ladders = [self.ladders[base] for base in order]
        table = np.array([self._constants(ladder)[0] for ladder in ladders])
        champions = table.argmax(axis=0)[0 if self._redraws or not self.claim.random else -3 :]
        climbers = range(min(len(ladders), 1 if self.claim.random else 3))
        witnesses = [i for i, base in enumerate(order) if not base.genes]
        return [ladders[i] for i in dict.fromkeys([*witnesses, *climbers, *champions[::-1]])]

    # The verdict

    def _confirm(self, ladders: list[Ladder], *, rigorous: bool) -> Plan[bool]:
        """Put NaN in place of round-off, or for an exact claim its value in balls. Say if any was found."""
        cases = [case for ladder in ladders for case in ladder.cases]
        noises = yield [Task(round_off.noise, self.claim, (case.values, case.sizes)) for case in cases]
        suspects = [
            case for case, noise in zip(cases, noises, strict=True) if rigorous or not (noise == 0).all()
        ]
        enclosures = yield [Task(round_off.in_balls, self.claim, (c.values, c.sizes)) for c in suspects]
        enclosed = dict(zip(suspects, enclosures, strict=True))
        changed = False
        for case, noise in zip(cases, noises, strict=True):
            old = case.samples
            masked = old._replace(
                **{k: np.where(noise == 1, np.nan, getattr(old, k)) for k in ("measured", "ratio")}
            )
            case.samples = enclosed[case]._replace(sign=old.sign) if enclosed.get(case) else masked
            changed |= not np.allclose(case.samples.ratio, old.ratio, rtol=_DOUBTFUL, atol=0)
        return changed

    def _judge(self, rungs: Sequence[float], ladders: list[Ladder], z: float) -> Finding:
        """`growing` is a verdict that only an extended ladder can turn into a refutation."""
        growth, resolution = self._growth(rungs, ladders), self.settings.budget.exponent
        if (known := len(growth.y)) < FEWEST + self.claim.random:
            return Finding(self.name, "numerical", remark="Round-off swamps all but its first rungs.")
        tops = [np.nan_to_num(self._constants(ladder)[0, known - 1], nan=-1) for ladder in ladders]
        limits = (
            [growth.y] * 2 if growth.replicates is None else intervals.around(growth.y, growth.replicates)
        )
        found = Finding(
            self.name, "", rungs[:known], ladders[int(np.argmax(tops))], np.exp([growth.y, *limits]), growth
        )
        sure = intervals.z(_REFUTE)
        if np.isinf(np.exp(2 * np.array(limits[0][-2:]))).all():
            return found._replace(verdict="growing", remark="The measured side is infinite.")
        if growth.has_stopped(z, resolution):
            return found._replace(verdict="supported", missed=growth.missed(z, resolution))
        if self._redraws or self.claim.random:
            steady = [found.ladder] if growth.is_steady(sure, smooth=False) else []
        else:
            alone = [(ladder, self._growth(rungs, [ladder])) for ladder in ladders]
            steady = [ladder for ladder, own in alone if len(own.y) == known and own.is_steady(sure)]
        if steady:
            return found._replace(verdict="growing", ladder=steady[0])
        return found._replace(
            verdict="unsettled" if not self.claim.random or growth.is_growing(z) else "underpowered"
        )

    def _settle(self, rungs: Sequence[float], ladders: list[Ladder], last: bool) -> Plan[Finding]:
        """Judge fresh trials until the verdict is clear, or an exact claim on numbers that are no round-off."""
        claim, budget = self.claim, self.settings.budget
        if not claim.random:
            yield from self._confirm(ladders, rigorous=False)
            if (found := self._judge(rungs, ladders, 0)).verdict != "supported":
                yield from self._confirm(ladders, rigorous=True)
                found = self._judge(rungs, ladders, 0)
            return found
        first = max(FIRST_LOOK, math.ceil(_FEWEST_IN_TAIL / min(self.tail or 0.5, 1 - (self.tail or 0.5))))
        schedule = looks(first, max(first, int(budget.trials * claim.effort) // 8))
        z = intervals.z(FALSE_SUPPORT / len(schedule))
        cases = [case for ladder in ladders for case in ladder.cases]
        noises = yield [Task(round_off.noise, claim, (case.values, case.sizes)) for case in cases]
        for total in schedule:
            yield from sample(claim, cases, total, self.settings.seed, trying=True)
            if not (ladders := [ladder for ladder in ladders if not ladder.fault]):
                return Finding(
                    self.name, "numerical", remark=next(case.fault for case in cases if case.fault)
                )
            for case, noise in zip(cases, noises, strict=True):
                if case.samples:
                    case.samples.measured[:, noise == 1] = np.nan
            found = self._judge(rungs, ladders, z)
            if found.verdict in ("supported", "growing", "numerical") or not found.growth:
                break
            # Sure growth calls for a longer ladder. On that one, go on only if it may prove steady.
            if found.growth.is_growing(2 * z) and not (last and found.growth.is_steady(0)):
                break
        self.trials += total * len(cases)
        return found

    def _lengthened(self, rungs: Sequence[float], ladders: list[Ladder]) -> Plan[list[Ladder]]:
        """The ladders whose instances still meet the hypotheses, and can be run, on these longer rungs."""
        claim, seed = self.claim, self.settings.seed
        built = yield [Task(_try_build, claim, (self.name, rungs, [ladder.base], seed)) for ladder in ladders]
        longer = [ladder for [ladder], _ in built if ladder]
        if not claim.random:
            yield from sample(
                claim, [case for ladder in longer for case in ladder.cases], 1, seed, trying=True
            )
        return [ladder for ladder in longer if not ladder.fault]

    def follow(self, bases: list[Case]) -> Plan[Finding]:
        claim, rungs = self.claim, self.rungs
        generations, brood = _SAMPLED_BREEDING if claim.random else _EXACT_BREEDING
        brood = math.ceil(brood * claim.effort * self.settings.budget.breadth)
        breeding = Breeding(generations, brood, self.settings.seed, f"{self.name} {rungs[-1]}")
        if not (order := (yield from ranked(claim, bases, self._appraise, breeding))):
            cause = next(iter(self.passed_over), "")
            return Finding(
                self.name, "numerical" if cause and not self.seen.total() else "vacuous", remark=cause
            )
        ladders = self._finalists(order)
        if claim.random:
            ladders = [Ladder(ladder.base, [case.afresh() for case in ladder.cases]) for ladder in ladders]
        elif (yield from self._confirm(ladders, rigorous=False)):
            # The search has climbed round-off, so the instances that it started from get their turn.
            drawn = [self.ladders[base] for base in bases if base in self.ladders][:_CHUNK]
            ladders = list(dict.fromkeys([*ladders, *drawn]))
        found = yield from self._settle(rungs, ladders, last=False)
        for _ in range(self._extensions):
            if found.verdict in ("numerical", "underpowered") or self._is_settled(found, rungs, ladders):
                return found
            longer = self._extended(rungs)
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
        """Whether it is supported, with no instance on its way to overtake the worst."""
        if found.verdict != "supported" or not found.growth or self._redraws:
            return found.verdict == "supported"
        reach = self._extensions * math.log(self._factor) - abs(math.log(rungs[-1] / self.rungs[-1]))
        alone = [self._growth(rungs, [ladder]) for ladder in ladders]
        rising = [own for own in alone if len(own.y) == len(rungs) and own.is_growing(intervals.z(_REFUTE))]
        return all(own.projected(reach) <= found.growth.y.max() + _DOUBTFUL for own in rising)

    def _unextended(self, found: Finding) -> Plan[Finding]:
        """The verdict where the hypotheses or the arithmetic end with the ladder."""
        if found.verdict != "growing":
            return found
        if not self.claim.random and found.growth and found.growth.x[-1] >= MANY_DECADES - 1e-9:
            return (yield from self._refutation(found))
        return found._replace(verdict="unsettled", remark="The ladder could not be extended to confirm that.")

    def _refutation(self, found: Finding) -> Plan[Finding]:
        assert found.ladder
        top = found.ladder.cases[min(len(found.ladder.cases), len(found.rungs)) - 1]
        sizes = top.sizes[: len(found.rungs)]
        [doubt] = yield [Task(round_off.doubt, self.claim, (top.values, sizes))]
        if doubt > _DOUBTFUL:
            return found._replace(
                verdict="numerical", remark="An error in the floats that it computes could be the cause."
            )
        return found._replace(verdict="refuted")
