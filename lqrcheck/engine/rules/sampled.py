"""What the kinds that run trials have in common."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...claims.claim import Claim, Function
from ...claims.experiment import Experiment
from ...claims.relations import trial_ratios
from ...claims.trace import Trace
from ...errors import InputError
from ...families._input import Values
from ..budgets import Budget
from ..evaluation import quietly
from ..sampling import intervals
from ..sampling.cases import Case
from ..sampling.looks import FIRST_LOOK, looks, sample_until
from ..sampling.trials import rehearse
from ..summary import Evaluation, Request, instance_for
from ..tasks import Plan
from ..tolerances import SAME_IN_FLOATS
from .rule import Observation, Rule

MAX_SIZE = 10**11
#: Unless told how many trials to run, `eval` samples until its interval is this narrow, relatively.
_HALF_WIDTH = 0.025
#: The compiled loops run this many trials side by side.
_LANES = 8
#: A number that is the same in this many rehearsals does not depend on chance.
_REHEARSALS = 3
#: The verdicts and reasons of one instance, from the mildest. A claim gets that of its worst instance.
_SEVERITY = ("supported", "underpowered", "vacuous", "unsettled", "numerical", "refuted")


def severity(verdict: str) -> int:
    return _SEVERITY.index(verdict)


def check_delta(delta: float | str | None) -> None:
    if isinstance(delta, int | float) and not 0 < delta < 1:
        raise InputError(f"delta must lie strictly between 0 and 1, not {delta}.")


class Estimate(NamedTuple):
    """What the trials of one case say at its largest size. `interval` is for the measured side."""

    measured: float
    bound: float
    tightness: float
    interval: list[float]
    message: str = ""


class _Precision(NamedTuple):
    verdict: str
    final: bool


@dataclass(frozen=True, kw_only=True)
class Sampled(Rule):
    measure: Experiment | Function | None = None
    batch: int = 1024

    @cached_property
    def experiment(self) -> Experiment | None:
        if self.measure is None or isinstance(self.measure, Experiment):
            return self.measure
        return Experiment(self.measure)

    @property
    def largest(self) -> int:
        """The largest size that the claim's author chose."""
        return max(self.rungs, default=1)

    def batch_at(self, sizes: Sequence[int]) -> int:
        """Past the author's sizes a batch shrinks, so that it needs no more memory. But not below eight."""
        shrunk = self.batch * self.largest // max([self.largest, *sizes])
        return max(shrunk, min(self.batch, _LANES))

    def supplies(self, name: str) -> bool:
        return name in ("rng", "trials", "measured") or (bool(self.rungs) and name in ("size", "sizes"))

    @property
    def variables(self) -> tuple[str, ...]:
        return ("size",) if self.rungs else ()

    def statistic(self, x: np.ndarray, sign: str, alpha: float) -> tuple[float, float, float]:
        """What the claim is about, such as the mean of `x`, with limits at the one-sided level `alpha`."""
        return intervals.summary(x, None, alpha)

    def prepare(self, claim: Claim, cases: Sequence[Case], seed: int) -> Plan[None]:
        """Run whatever must come before the trials that are judged."""
        yield from ()

    def estimate(self, claim: Claim, case: Case) -> Estimate:
        """The summary that both `check` and `eval` report."""
        sign, bound = case.samples.sign, float(case.samples.bound[:, -1].mean())
        centre, *interval = self.statistic(case.clipped[:, -1], sign, intervals.REPORTED)
        tightness = trial_ratios("≥" if sign == "≥" else "≤", np.array(centre), np.array(bound))
        return Estimate(centre, bound, float(tightness), interval)

    def most_trials(self, budget: Budget) -> int:
        """The trials that `eval` may spend. A quantile to a few percent takes far fewer than a limit."""
        return budget.trials // 32

    def summarise(self, claim: Claim, system: Mapping[str, Any], request: Request) -> Plan[Evaluation]:
        given, sizes = claim.fit(system), self._size(system)
        result = Evaluation(claim.id, self.name, instance=instance_for(claim, given))
        result.size = sizes[0] if sizes else None
        with result.excusing(claim):
            yield from self._measure(claim, Case(result.instance, sizes), result, request)
        return result

    def _size(self, system: Mapping[str, Any]) -> list[int]:
        if not self.rungs:
            return []
        size = system.get("size", self.rungs[-1])
        if not (isinstance(size, int | float | np.number) and 1 <= size <= MAX_SIZE and size == int(size)):
            raise InputError(f"size must be a whole number from 1 to {MAX_SIZE:.0e}, not {size}.")
        return [int(size)]

    def _measure(self, claim: Claim, case: Case, result: Evaluation, request: Request) -> Plan[None]:
        trace = Trace(enforce=False)
        try:
            cheap = case.sizes if self.experiment else [min(size, *self.rungs) for size in case.sizes]
            rehearse(claim, case.values, cheap, trace)
        finally:
            result.note(trace)
        if not all(result.assumptions.values()):  # the sides are of interest all the same
            claim = replace(claim, dropped=frozenset(result.assumptions))
        yield from self.prepare(claim, [case], request.seed)
        half_width = min(_HALF_WIDTH, request.budget.half_width)

        def look(_: int) -> _Precision:
            found = self.estimate(claim, case)
            result.measured, result.bound, result.tightness, result.interval, result.message = found
            result.sign, result.trials = case.samples.sign, len(case.samples.measured)
            return _Precision("", np.ptp(found.interval) < 2 * half_width * abs(found.measured))

        most = max(FIRST_LOOK, int(self.most_trials(request.budget) * claim.effort))
        schedule = [request.trials] if request.trials else looks(FIRST_LOOK, most)
        yield from sample_until(claim, [[case]], schedule if claim.random else [1], request.seed, look)

    def observe(self, claim: Claim, values: Values) -> list[Observation]:
        exact = not claim.random and not self.experiment
        traces = [Trace(enforce=False) for _ in range(_REHEARSALS if "rng" in claim.takes else 1)]
        with quietly():
            whole = claim.family.complete(claim.family.accept(values), claim.wanted)
            for seed, trace in enumerate(traces):
                rehearse(claim, whole, self.rungs[:2], trace, seed)
        return [Observation(trace, exact, SAME_IN_FLOATS) for trace in traces]
