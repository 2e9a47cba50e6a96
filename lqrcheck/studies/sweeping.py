"""Both sides of a claim along one of its inputs."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from typing import Any

import numpy as np

from ..claims.claim import Claim
from ..claims.hypotheses import assume
from ..claims.relations import le
from ..claims.trace import Trace
from ..engine.evaluation import relate
from ..engine.summary import Evaluation
from ..engine.tasks import Plan
from ..errors import InputError
from ..notebook import html_table
from ..runtime.discovery import select_one
from ..runtime.runner import drive
from ..systems import load_system
from .inversion import Inversion, inverting
from .single import MAX_TRIALS, evaluating
from .variation import FAULTS, Variation, size_name, stated

MAX_POINTS = 200


@dataclass
class Sweep:
    """An evaluation at each of `values`. The exponents are the log-log slopes of the two sides."""

    id: str
    kind: str
    name: str
    values: list[float]
    points: list[Evaluation]
    exponent: float
    stated: float
    notes: list[str]
    inversion: Inversion | None = None

    def table(self) -> tuple[list[str], list[list[Any]]]:
        """A header, and a row for each point."""
        rows = [
            [x, p.measured, *(p.interval or (None, None)), p.bound, p.tightness, p.trials, _remark(p)]
            for x, p in zip(self.values, self.points, strict=True)
        ]
        return [self.name, "measured", "low", "high", "bound", "tightness", "trials", "remark"], rows

    def summary(self) -> list[str]:
        """The exponents, the instance and any inversion, as sentences."""
        fitted, slope = (f"{round(x, 2) + 0:.2f}" for x in (self.exponent, self.stated))
        lines = [f"Fitted exponent {fitted}, stated {slope}.".replace("nan", "undefined"), *self.notes]
        if found := self.inversion:
            theorem, simulation = (f"{x:,}" if x else "unknown" for x in (found.theorem, found.simulation))
            lines.append(
                f"For an error of {found.error:g}, {found.name} is {theorem} by the theorem, "
                f"and {simulation} in simulation."
            )
            lines += found.notes
        return lines

    def _repr_html_(self) -> str:
        return html_table(*self.table(), " ".join([f"{self.id}.", *self.summary()]))


def _remark(point: Evaluation) -> str:
    if failed := [name for name, holds in point.assumptions.items() if not holds]:
        return "fails: " + "; ".join(failed)
    return "VIOLATED" if point.violated else "" if point.sign else point.message


def _exponents(values: list[float], points: list[Evaluation], notes: list[str]) -> tuple[float, float]:
    with np.errstate(all="ignore"):
        logs = np.log([[x, p.measured, p.bound] for x, p in zip(values, points, strict=True)])
    usable = np.isfinite(logs).all(axis=1)
    inside = usable & np.array([all(point.assumptions.values()) for point in points])
    if usable.sum() < 2:
        return math.nan, math.nan
    if inside.sum() < 2:
        notes.append("The exponents use points where a hypothesis fails, since fewer than two others exist.")
        inside = usable
    fitted, slope = np.polyfit(logs[inside, 0], logs[inside, 1:], 1)[0]
    return float(fitted), float(slope)


def _one_comparison(variation: Variation, notes: list[str]) -> Claim:
    """Of several joint upper bounds, keep the largest: the tightest changes from trial to trial."""
    claim = variation.claim
    try:
        links = stated(claim, variation.base)[0] if claim.rule.joint else []
    except FAULTS:  # each point reports its own fault
        return claim
    if len(links) < 2 or any(link.sign != "≤" for link in links):
        return claim
    index = int(np.argmax([np.max(link.bound) for link in links]))
    notes.append(f"This is comparison {index + 1} of {len(links)}, which has the largest bound.")

    @wraps(claim.function)
    def function(**arguments: Any) -> Any:
        link = relate(claim, arguments, trace := Trace(enforce=False))[index]
        for name, holds, _, _ in trace.hypotheses:
            assume(holds, name)
        return le(link.measured, link.bound)

    return replace(claim, function=function)


def _point(claim: Claim, variation: Variation, x: float, trials: int | None, seed: int) -> Plan[Evaluation]:
    try:
        return (yield from evaluating(claim, variation.at(x), trials=trials, seed=seed))
    except FAULTS as error:
        return Evaluation(claim.id, claim.kind, message=str(error))


def sweep(
    target: str | Path | Claim,
    over: str,
    values: Iterable[float],
    *,
    system: Any = None,
    target_error: float | None = None,
    trials: int | None = None,
    seed: int = 0,
    jobs: int | None = 1,
) -> Sweep:
    """Evaluate a claim at each of `values` of the input `over`, which may also be "size" or "margin".

    system: values to hold fixed. Other inputs take their defaults, or come from one seeded instance.
    target_error: along the sample size, also find how many samples reach this error.
    """
    claim, asked = select_one(target), list(values)
    if not 1 <= len(asked) <= MAX_POINTS:
        raise InputError(f"A sweep takes from 1 to {MAX_POINTS} values, not {len(asked)}.")
    if not all(isinstance(x, int | float | np.integer | np.floating) and math.isfinite(x) for x in asked):
        raise InputError(f"The values of {over} must be finite numbers.")
    if seed < 0 or (trials is not None and not 2 <= trials <= MAX_TRIALS):
        raise InputError(f"trials must be from 2 to {MAX_TRIALS:.0e}, and the seed must not be negative.")
    variation = Variation(claim, over, load_system(system), seed)
    xs = sorted({variation.accept(x) for x in asked})
    notes = variation.describe()
    shown = _one_comparison(variation, notes)
    plans: list[Plan[Any]] = [_point(shown, variation, x, trials, seed) for x in xs]
    if target_error is not None:
        if not 0 < target_error < math.inf:
            raise InputError(f"The target error must be a positive number, not {target_error}.")
        if variation.name != size_name(claim):
            raise InputError("A target error needs a sweep over the sample size: use size.")
        plans.insert(0, inverting(variation, target_error, trials, seed))
    finished = [value for _, value in sorted(drive(plans, jobs=jobs), key=lambda pair: pair[0])]
    points = finished[-len(xs) :]
    if not any(point.sign or point.assumptions for point in points):
        raise InputError(f"{claim.id} has no value at any of these points. {points[0].message}")
    exponents = _exponents(xs, points, notes)
    inversion = finished[0] if target_error else None
    return Sweep(claim.id, claim.kind, variation.name, xs, points, *exponents, notes, inversion)
