"""`lq.limit`: an asymptotic constant, or a bound on one."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Unpack

import numpy as np

from ...claims.claim import Claim, Decorator, Function, Options
from ...claims.experiment import Experiment
from ...errors import InputError
from ...families import Family
from ...families._input import Values
from ..budgets import FALSE_REFUTATION, FALSE_SUPPORT, Budget, Settings
from ..evaluation import ClaimError, quietly, where
from ..results import Result, conclude
from ..sampling import intervals, round_off
from ..sampling.cases import Case, origin, shortfall, shown
from ..sampling.looks import looks, sample, sample_until
from ..sampling.selection import Pilot, shortlist
from ..tasks import Plan, Task
from ..tolerances import LINALG_TIE
from .convergence import STRIDE, Convergence, Judgement
from .sampled import Estimate, Sampled, severity

#: A mean needs more trials than a quantile before its normal approximation holds.
_FIRST_LOOK = 1024
#: With `clip`, trials are capped at this many times the median of a pilot of this many.
_CLIP, _PILOT = 50, 256
#: The instances of a limit that needs no sampling.
_EXACT_INSTANCES = 200
#: The trials that score an instance, and those that score the worst third again.
_GLANCES = 256, 1024
#: The search is wider where the largest size is under this, and narrower if over, within these factors.
_USUAL_SIZE, _BREADTHS = 1024, (0.5, 4)
_GENERATIONS = 2
#: The instances that look off and get a longer ladder, the mildest first.
_MOST_EXTENDED = 3
#: A ladder is extended by up to two strides, or else up to this size.
_CHEAP_SIZE = 2**14
#: So many instances of an exact limit are evaluated in balls together, if they do not pass in floats.
_ENCLOSED_AT_ONCE = 24
#: A gap is put down to the claim's own floats if an error in them moves the ratio by this share of it.
_DOUBTFUL = 0.25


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

    def _convergence(self, claim: Claim, case: Case) -> Convergence:
        samples = case.samples
        if samples.sign == "<":
            raise ClaimError(f"No ladder can show that the limit at {where(claim)} is strict. Use lq.le.")
        if not (constant := samples.bound.mean(axis=0)).all():
            raise ClaimError(
                f"The limit at {where(claim)} is judged as a ratio, so add 1 to both sides of its 0."
            )
        if samples.measured.shape[1] < len(case.sizes):
            raise ClaimError(
                f"The limit at {where(claim)} must take `size`, or `sizes` for all rungs at once."
            )
        with quietly():  # written so that larger is larger for a negative constant too
            ratios = 1 + (case.clipped - constant) / abs(constant)
        return Convergence(ratios, case.sizes, samples.sign, self.margin)

    # The search

    def _scores(
        self, claim: Claim, cases: list[Case], trials: int, seed: int, faults: Counter[str]
    ) -> Plan[list[float]]:
        """The gap that each case surely has, less what a drift might explain, so that mild instances lead."""
        yield from sample(claim, cases, trials, seed, "search", trying=True)
        faults.update(case.fault for case in cases if case.fault)
        scores = []
        for case in cases:
            if case.samples and self.clip and claim.random:
                case.cap = _CLIP * np.median(abs(case.samples.measured), axis=0)
            found = self._convergence(claim, case) if case.samples else None
            with quietly():
                drift = max(0, abs(found.last.size) - 2 * found.last.error) if found else 0
                scores.append(found.gap - found.level[1] - drift if found else math.nan)
        return scores

    def _pilot(self, claim: Claim, budget: Budget) -> Pilot:
        keep = budget.instances if claim.random else math.ceil(_EXACT_INSTANCES * budget.share_of_examples)
        keep = max(keep, claim.min_examples or 0)
        breadth = float(np.clip(_USUAL_SIZE / self.largest, *_BREADTHS))
        candidates = math.ceil(budget.candidates * claim.effort * breadth)
        return Pilot(keep, candidates, _GENERATIONS, _GLANCES, max(keep, candidates // 2))

    # The verdict

    def _judge(
        self, claim: Claim, cases: list[Case], settings: Settings, tests: int, *, extended: bool
    ) -> Plan[list[Judgement]]:
        """Sample until each verdict is clear or one looks off. An exact claim's numbers are confirmed."""
        budget = settings.budget
        most = max(_FIRST_LOOK, int(budget.trials * claim.effort))
        schedule = looks(_FIRST_LOOK, most) if claim.random else [1]
        refute, support = FALSE_REFUTATION / len(schedule) / tests, FALSE_SUPPORT / len(schedule)

        def look(i: int) -> Judgement:
            found = self._convergence(claim, cases[i])
            judgement, (level, error) = found.judge(refute, support, extended=extended), found.level
            wide = intervals.z(intervals.REPORTED) * error > budget.half_width * abs(level)
            return judgement._replace(final=False) if wide and judgement.verdict == "supported" else judgement

        judged = yield from sample_until(
            claim, [[case] for case in cases], schedule, settings.seed, look, ("off", "refuted")
        )
        suspects = [i for i, found in enumerate(judged) if found.verdict != "supported"]
        if claim.random:
            suspects = [i for i in suspects if judged[i].verdict in ("off", "refuted")]
        else:
            suspects = yield from self._enclose(claim, cases, suspects, judged, look)
        noises = yield [
            Task(round_off.noise, claim, (cases[i].values, cases[i].sizes, True)) for i in suspects
        ]
        for i, noise in zip(suspects, noises, strict=True):
            judged[i] = Judgement("numerical", True) if noise[-1] == 1 else judged[i]
        return judged

    def _enclose(
        self,
        claim: Claim,
        cases: list[Case],
        suspects: list[int],
        judged: list[Judgement],
        look: Callable[[int], Judgement],
    ) -> Plan[list[int]]:
        """Judge the `suspects` again in balls, until that stops clearing them. Return those it cannot run."""
        unable = []
        for start in range(0, len(suspects), _ENCLOSED_AT_ONCE):
            some = suspects[start : start + _ENCLOSED_AT_ONCE]
            enclosures = yield [
                Task(round_off.in_balls, claim, (cases[i].values, cases[i].sizes)) for i in some
            ]
            for i, enclosure in zip(some, enclosures, strict=True):
                if not enclosure:
                    unable.append(i)
                    continue
                cases[i].samples = enclosure._replace(sign=cases[i].samples.sign)
                with quietly():
                    judged[i] = look(i)
            if any(judged[i].verdict != "supported" for i in some):
                break
        return unable

    def _extend(
        self, claim: Claim, case: Case, judgement: Judgement, settings: Settings, tests: int
    ) -> Plan[tuple[Case, Judgement]]:
        """Judge an instance that looks off, or has nearly settled, on fresh trials and a longer ladder."""
        furthest = max(STRIDE**2 * self.largest, _CHEAP_SIZE)
        more = [
            size for k in range(1, _CHEAP_SIZE.bit_length()) if (size := self.largest * STRIDE**k) <= furthest
        ]
        for strides in range(1 if claim.random else 2, len(more) + 1):
            longer = case.afresh([*self.rungs, *more[:strides]])
            longer.beyond = True
            longer.cap = np.pad(case.cap, (0, strides), "edge") if np.ndim(case.cap) else case.cap
            yield from sample(claim, [longer], _FIRST_LOOK if claim.random else 1, settings.seed, trying=True)
            if longer.fault:
                break
            [after] = yield from self._judge(claim, [longer], settings, tests, extended=True)
            if after.verdict == "refuted":
                [doubt] = yield [Task(round_off.doubt, claim, (longer.values, longer.sizes))]
                after = (
                    Judgement("numerical", True)
                    if doubt > _DOUBTFUL * self._convergence(claim, longer).gap
                    else after
                )
            if after.verdict == "underpowered" and judgement.verdict == "nearly":
                break
            if after.verdict != "nearly":
                return longer, after
        return case, Judgement("unsettled", True)

    def _verdicts(self, claim: Claim, cases: list[Case], settings: Settings) -> Plan[dict[Case, Judgement]]:
        """The verdict on each case, or on its longer ladder, as far as the first refutation."""
        verdicts: dict[Case, Judgement] = {}
        tests, extensions = 2 * len(cases), 0

        def mildness(case: Case) -> tuple[bool, float]:
            found = self._convergence(claim, case)
            return judged[case].verdict != "off", (abs(found.last.size) + found.last.error) / max(
                found.gap, LINALG_TIE
            )

        while cases:
            judged = dict(
                zip(
                    cases,
                    (yield from self._judge(claim, cases, settings, tests, extended=False)),
                    strict=True,
                )
            )
            doubtful = [case for case in cases if judged[case].verdict in ("off", "nearly")]
            cut_short = any(found.verdict == "off" for found in judged.values())
            cases = [case for case in cases if cut_short and not judged[case].final and case not in doubtful]
            verdicts |= {case: found for case, found in judged.items() if case not in doubtful}
            for case in sorted(doubtful, key=mildness):
                if extensions >= _MOST_EXTENDED:
                    verdicts[case] = Judgement("unsettled", True)
                    continue
                longer, verdicts[longer] = yield from self._extend(claim, case, judged[case], settings, tests)
                if verdicts[longer].verdict == "refuted":
                    return verdicts
                extensions += verdicts[longer].verdict != "supported"
        return verdicts

    def decide(self, claim: Claim, settings: Settings, witnesses: list[Values]) -> Plan[Result]:
        faults = Counter[str]()
        scores = partial(self._scores, claim, seed=settings.seed, faults=faults)
        pilot = self._pilot(claim, settings.budget)
        cases, tried, seen = yield from shortlist(claim, settings, witnesses, pilot, scores)
        if not cases:
            problem = next(iter(faults), "No instance met the hypotheses.")
            return conclude(claim, "numerical" if faults else "vacuous", hypotheses=seen, message=problem)
        yield from self.prepare(claim, cases, settings.seed)
        verdicts = yield from self._verdicts(claim, cases, settings)
        case = max(verdicts, key=lambda c: (severity(verdicts[c].verdict), self._convergence(claim, c).gap))
        verdict, found = verdicts[case].verdict, self._convergence(claim, case)
        with quietly():
            rungs = np.array(
                [intervals.summary(column, None, intervals.REPORTED) for column in found.ratios.T]
            )
            y, low, high = (1 / rungs.clip(0)[:, [0, 2, 1]] if found.sign == "≥" else rungs).T
            estimate = self.estimate(claim, case)
        ladder = ", ".join(
            f"{ratio:.3f} at {size}" for ratio, size in zip(rungs[:, 0], case.sizes, strict=True)
        )
        reading = f"On the worst of {origin(tried, faults)}, measured/constant is {ladder}."
        evidence = {
            "examples": len(cases),
            "trials": sum(len(each.samples.measured) for each in verdicts),
            "tightness": y[-1],
            "interval": [low[-1], high[-1]],
            "measured": estimate.measured,
            "bound": estimate.bound,
            "hypotheses": seen,
            "worst": shown(claim, case),
            "witness": shown(claim, case) if verdict == "refuted" else None,
            "message": f"{reading} {estimate.message}".rstrip(),
            "curves": [{"name": "size", "x": case.sizes, "y": y, "low": low, "high": high}],
        }
        if verdict == "supported":
            usual = {} if claim.random else {"usual": _EXACT_INSTANCES}
            if short := shortfall(claim, len(cases), settings, **usual):
                return conclude(claim, "vacuous", **evidence | short)
            missed = evidence["misses"] = (max if found.sign == "=" else min)(
                j.missed for j in verdicts.values()
            )
            evidence["message"] = (
                f"{evidence['message']} It would have missed an error of {100 * missed:.2g}% in the constant."
            )
        return conclude(claim, verdict, **evidence)
