"""The verdicts on the worst instances of a limit: on fresh trials, in balls, and on longer ladders."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ...claims.claim import Claim
from ..budgets import FALSE_REFUTATION, FALSE_SUPPORT, Settings
from ..evaluation import quietly
from ..sampling import intervals, round_off
from ..sampling.cases import Case
from ..sampling.looks import looks, sample, sample_until
from ..tasks import Plan, Task
from ..tolerances import LINALG_TIE
from .convergence import STRIDE, Convergence, Judgement

#: A mean needs more trials than a quantile before its normal approximation holds.
_FIRST_LOOK = 1024
#: So many instances may fail to settle on a longer ladder before the rest are given up.
_MOST_EXTENDED = 3
#: A ladder is extended by up to two strides, or else up to this size.
_CHEAP_SIZE = 2**14
#: So many instances of an exact limit are evaluated in balls together, if they do not pass in floats.
_ENCLOSED_AT_ONCE = 24
#: A gap is put down to the claim's own floats if an error in them moves the ratio by this share of it.
_DOUBTFUL = 0.25


@dataclass(frozen=True)
class Settling:
    """convergence: a case's trials as ratios to the constant. tests: the most ladders that are judged."""

    claim: Claim
    settings: Settings
    convergence: Callable[[Case], Convergence]
    tests: int

    @property
    def _schedule(self) -> list[int]:
        most = max(_FIRST_LOOK, int(self.settings.budget.trials * self.claim.effort))
        return looks(_FIRST_LOOK, most) if self.claim.random else [1]

    def _look(self, case: Case, extended: bool) -> Judgement:
        found, count = self.convergence(case), len(self._schedule)
        with quietly():
            judgement = found.judge(
                FALSE_REFUTATION / count / self.tests, FALSE_SUPPORT / count, extended=extended
            )
            level, error = found.level
            wide = intervals.z(intervals.REPORTED) * error > self.settings.budget.half_width * abs(level)
        return judgement._replace(final=False) if wide and judgement.verdict == "supported" else judgement

    def _judge(self, cases: list[Case], *, extended: bool) -> Plan[dict[Case, Judgement]]:
        """Sample until each verdict is clear or one looks off. Then make sure that no gap is round-off."""
        claim, seed, decisive = self.claim, self.settings.seed, ("off", "refuted")
        groups = [[case] for case in cases]
        found = yield from sample_until(
            claim, groups, self._schedule, seed, lambda i: self._look(cases[i], extended), decisive
        )
        judged = dict(zip(cases, found, strict=True))
        if claim.random:
            suspects = [case for case in cases if judged[case].verdict in decisive]
        else:
            suspects = yield from self._enclose(judged, extended)
        noises = yield [Task(round_off.last_noise, claim, (case.values, case.sizes)) for case in suspects]
        lost = [case for case, noise in zip(suspects, noises, strict=True) if noise]
        return judged | dict.fromkeys(lost, Judgement("numerical", True))

    def _enclose(self, judged: dict[Case, Judgement], extended: bool) -> Plan[list[Case]]:
        """Judge in balls what did not pass, until that stops clearing them. Return those it cannot run."""
        suspects, unable = [case for case in judged if judged[case].verdict != "supported"], []
        for start in range(0, len(suspects), _ENCLOSED_AT_ONCE):
            some = suspects[start : start + _ENCLOSED_AT_ONCE]
            enclosures = yield [Task(round_off.in_balls, self.claim, (c.values, c.sizes)) for c in some]
            for case, enclosure in zip(some, enclosures, strict=True):
                if enclosure:
                    case.samples = enclosure._replace(sign=case.samples.sign)
                    judged[case] = self._look(case, extended)
                else:
                    unable.append(case)
            if any(judged[case].verdict != "supported" for case in some):
                break
        return unable

    def _extend(self, case: Case, judgement: Judgement) -> Plan[tuple[Case, Judgement]]:
        """Judge an instance that looks off, or has nearly settled, on fresh trials and a longer ladder."""
        claim, more = self.claim, _further(case.sizes)
        for strides in range(1 if claim.random else 2, len(more) + 1):
            longer = case.afresh([*case.sizes, *more[:strides]])
            longer.beyond = True
            longer.cap = np.pad(case.cap, (0, strides), "edge") if np.ndim(case.cap) else case.cap
            yield from sample(claim, [longer], self._schedule[0], self.settings.seed, trying=True)
            if longer.fault:
                break
            after = (yield from self._judge([longer], extended=True))[longer]
            if after.verdict == "refuted":
                [doubt] = yield [Task(round_off.doubt, claim, (longer.values, longer.sizes))]
                if doubt > _DOUBTFUL * self.convergence(longer).gap:
                    return longer, Judgement("numerical", True)
            if after.verdict == "underpowered" and judgement.verdict == "nearly":
                break
            if after.verdict != "nearly":
                return longer, after
        return case, Judgement("unsettled", True)

    def _drift(self, case: Case) -> float:
        """How much the ladder still moves, beside its gap. The mildest instances move least."""
        found = self.convergence(case)
        return (abs(found.last.size) + found.last.error) / max(found.gap, LINALG_TIE)

    def verdicts(self, cases: list[Case]) -> Plan[dict[Case, Judgement]]:
        """The verdict on each case, or on its longer ladder, as far as the first refutation."""
        verdicts: dict[Case, Judgement] = {}
        failures = 0
        while cases:
            judged = yield from self._judge(cases, extended=False)
            off, nearly = ([c for c in cases if judged[c].verdict == word] for word in ("off", "nearly"))
            rest = [case for case in cases if judged[case].verdict not in ("off", "nearly")]
            verdicts |= {case: judged[case] for case in rest}
            cut_short = off or any(judged[case].verdict == "numerical" for case in rest)
            cases = [case for case in rest if cut_short and not judged[case].final]
            for case in sorted(off, key=self._drift) + sorted(nearly, key=self._drift):
                if failures >= _MOST_EXTENDED:
                    verdicts[case] = Judgement("unsettled", True)
                    continue
                longer, verdicts[longer] = yield from self._extend(case, judged[case])
                if verdicts[longer].verdict == "refuted":
                    return verdicts
                failures += verdicts[longer].verdict != "supported"
        return verdicts


def _further(sizes: Sequence[int]) -> list[int]:
    more = [sizes[-1] * STRIDE, sizes[-1] * STRIDE**2]
    while more[-1] * STRIDE <= _CHEAP_SIZE:
        more.append(more[-1] * STRIDE)
    return more
