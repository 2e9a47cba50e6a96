"""One claim on one instance: which hypotheses hold, and what both sides are."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError, LqrcheckError
from ..families import load_system
from ..families._family import Values
from ..families._fitting import about_plant
from . import intervals, limit, whp
from .budgets import Budget, budget_named
from .cases import Case
from .catalogue import select_one
from .claims import Claim
from .display import html_table
from .evaluation import ClaimError, carefully
from .relations import trial_ratios
from .runner import drive
from .sampling import looks, sample_until
from .search import searching
from .tasks import Plan
from .trace import Trace
from .trials import rehearse

MAX_TRIALS = 10**8
MAX_SIZE = 10**11
#: Unless told how many trials to run, sample until the 99% interval is this narrow.
_HALF_WIDTH = 0.025


@dataclass
class Evaluation:
    """For a random claim, `measured` is the mean, or the (1 - δ)-quantile, and `interval` its 99% limits."""

    id: str
    kind: str
    sign: str = ""
    measured: float = math.nan
    bound: float = math.nan
    tightness: float = math.nan
    interval: list[float] | None = None
    violated: bool | None = None
    certified: bool = False
    assumptions: dict[str, bool] = field(default_factory=dict)
    margins: dict[str, dict[str, Any]] = field(default_factory=dict)
    links: list[dict[str, Any]] = field(default_factory=list)
    size: int | None = None
    trials: int = 0
    message: str = ""
    instance: dict[str, Any] = field(default_factory=dict)

    def _repr_html_(self) -> str:
        rows: list[Any] = [(name, "holds" if holds else "FAILS") for name, holds in self.assumptions.items()]
        rows += [(name, getattr(self, name)) for name in ("measured", "bound", "tightness")]
        rows += zip(("99% low", "99% high"), self.interval or (), strict=False)
        return html_table((self.id, "VIOLATED" if self.violated else ""), rows, self.message)

    def note(self, trace: Trace) -> None:
        for name, holds, link, ratio in trace.hypotheses:
            self.assumptions[name] = holds and self.assumptions.get(name, True)
            if link:
                left, right = link.sides()
                self.margins[name] = {"left": left, "sign": link.sign, "right": right, "ratio": ratio}


class _Precision(NamedTuple):
    verdict: str
    final: bool


def _deterministic(claim: Claim, values: Values, result: Evaluation) -> None:
    with searching():
        outcome, failure = carefully(claim, values, enforce=False)
        if failure:  # the line at fault is of use only to the claim's author
            result.message = "In float64 only." + f" {failure.problem}" * (not claim.catalogued)
        result.note(outcome.trace)
        if not (outcome.link and outcome.links):
            raise ClaimError(outcome.problem)
        result.sign, (result.measured, result.bound) = outcome.link.sign, outcome.link.sides()
        result.tightness, result.certified = outcome.ratio, outcome.certified
        result.violated = outcome.violated and all(result.assumptions.values())
        for link in outcome.links:
            measured, bound = link.sides()
            result.links.append(
                {"label": link.label, "sign": link.sign, "measured": measured, "bound": bound}
            )


def _random(
    claim: Claim, case: Case, result: Evaluation, trials: int | None, seed: int, budget: Budget
) -> Plan[None]:
    trace = Trace(enforce=False)
    try:
        rehearse(
            claim,
            case.values,
            case.sizes if claim.measure else [min(s, *claim.sizes) for s in case.sizes],
            trace,
        )
    finally:
        result.note(trace)
    # The sides are of interest even where a hypothesis fails.
    claim = (
        claim if all(result.assumptions.values()) else replace(claim, dropped=frozenset(result.assumptions))
    )
    [cap] = yield from limit.caps(claim, [case], seed)
    delta = whp.delta_of(claim, case) if claim.delta else None

    def look(_: int) -> _Precision:
        samples = case.samples
        measured, bound = samples.measured.clip(-cap, cap)[:, 0], samples.bound[:, 0]
        lower = samples.sign == "≥"
        centre, low, high = intervals.summary(measured, 1 - delta if lower and delta else delta, 0.005)
        result.sign, result.trials, result.interval = samples.sign, len(measured), [low, high]
        result.measured, result.bound = centre, float(bound.mean())
        result.tightness = float(trial_ratios("≥" if lower else "≤", np.array(centre), bound.mean()))
        if claim.kind == "whp" and delta:  # trials differ in their tightest link, and perhaps in its bound
            result.tightness, *limits = intervals.quantile(samples.ratio[:, 0], 1 - delta, 0.005)
            typical = np.argmax(samples.ratio[:, 0] == result.tightness)
            result.measured, result.bound = float(measured[typical]), float(bound[typical])
            if np.ptp(bound) > 0:
                result.interval = sorted(result.bound * np.array(limits) ** (-1 if lower else 1))
            result.message = (
                f"{(samples.ratio > whp.FAILS).sum()} of {len(measured)} trials failed; δ = {delta:.3g}."
            )
        elif claim.clip:
            result.message = f"{(abs(samples.measured) > cap).mean():.2%} of trials were clipped."
        return _Precision("", high - low < 2 * min(_HALF_WIDTH, budget.half_width) * abs(centre))

    most = budget.trials if claim.kind == "limit" else budget.trials // 32
    schedule = [trials] if trials else looks(128, max(128, int(most * claim.effort)))
    yield from sample_until(claim, [[case]], schedule if claim.random else [1], seed, look)


def _size(claim: Claim, values: Mapping[str, Any]) -> list[int]:
    if not claim.sizes:
        return []
    size = values.get("size", claim.sizes[-1])
    if not (isinstance(size, int | float | np.number) and 1 <= size <= MAX_SIZE and size == int(size)):
        raise InputError(f"size must be a whole number from 1 to {MAX_SIZE:.0e}, not {size}.")
    return [int(size)]


def _instance(claim: Claim, given: Values) -> Values:
    """`given`, with the defaults and derived inputs that the claim reads."""
    try:
        with searching():
            return claim.family.complete(given, claim.wanted)
    except InputError:
        if given or about_plant(claim.family):
            raise
        wanted = ", ".join(claim.wanted)
        raise InputError(f"The inputs of {claim.id} are missing: use --set to give {wanted}.") from None
    except ArithmeticError as error:
        for name, holds in claim.family.standing(claim.family.complete(given, given)):
            if not holds:
                raise InputError(f"The hypothesis '{name}' fails, so {claim.id} has no value here.") from None
        raise InputError(
            f"The inputs of {claim.id} that were not given have no value here: {error}"
        ) from None


def evaluating(
    claim: Claim,
    values: Mapping[str, Any],
    *,
    trials: int | None = None,
    seed: int = 0,
    budget: str = "default",
) -> Plan[Evaluation]:
    """The plan behind `evaluate`, for running many at once."""
    if trials is not None and not 2 <= trials <= MAX_TRIALS:
        raise InputError(f"trials must be from 2 to {MAX_TRIALS:.0e}, not {trials}.")
    result = Evaluation(claim.id, claim.kind)
    if claim.kind == "symbolic":
        from .symbolic import link_at

        link, result.violated, result.assumptions = link_at(claim, values)
        result.sign, result.measured, result.bound = link.sign, float(link.measured), float(link.bound)
        return result
    given, sizes, allowance = claim.fit(values), _size(claim, values), budget_named(budget)
    result.instance = whole = _instance(claim, given)
    result.size = sizes[0] if sizes else None
    try:
        if claim.kind == "claim":
            _deterministic(claim, {name: whole[name] for name in whole if name in given}, result)
        else:
            yield from _random(claim, Case(whole, sizes), result, trials, seed, allowance)
    except LqrcheckError as error:
        refusal = error.__cause__ if isinstance(error.__cause__, InputError) else None
        if all(result.assumptions.values()):
            raise refusal or error from None
        result.message = (
            f"The sides have no value here. {refusal or ('' if claim.catalogued else error)}".strip()
        )
    return result


def evaluate(
    target: str | Path | Claim,
    system: Any,
    *,
    trials: int | None = None,
    seed: int = 0,
    budget: str = "default",
    jobs: int | None = 1,
) -> Evaluation:
    """Evaluate one claim on a system, in any form that `lq.load_system` reads. Its `size` picks one size."""
    plan = evaluating(select_one(target), load_system(system), trials=trials, seed=seed, budget=budget)
    [(_, result)] = drive([plan], jobs=jobs)
    return result
