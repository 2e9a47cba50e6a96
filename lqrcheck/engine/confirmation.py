"""Evaluating a claim in balls, so that nothing which is reported can be round-off."""

import math
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from ..claims.claim import Claim
from ..families._input import Values
from ..linalg import is_ball, midpoint, precision, to_balls
from ..linalg._balls.recheck import DOUBT, Recheck, rechecking
from .evaluation import Outcome, in_floats, run
from .tolerances import LINALG_TIE

#: Above this dimension, balls are too slow for anything but confirming a violation.
_LARGE = 16
#: Float arithmetic on an integer up to this stays within the tie.
_COUNT = 100
_PRECISIONS = (256, 1024)
#: The computed floats are shaken this often. They explain a violation if they move it by this share.
_SHAKES, _EXPLAINS = 3, 0.25
#: From this ratio on, the bound may be a zero that gives the gap no scale.
_UNSCALED = 2


def large(values: Values) -> bool:
    """Whether balls would take so long that they are kept for confirming a violation."""
    return any(isinstance(x, np.ndarray) and x.ndim == 2 and min(x.shape) > _LARGE for x in values.values())


def carefully(claim: Claim, values: Values, *, enforce: bool = True) -> tuple[Outcome, Outcome | None]:
    """Evaluate in balls if possible. If they fail, return float64's outcome and their failure."""
    if large(values) and not claim.rule.bits:
        outcome = in_floats(claim, values, enforce=enforce)
        if not outcome.ratio > 1 + LINALG_TIE:
            return replace(outcome, violated=False), None
    if (rigorous := in_balls(claim, values, enforce=enforce)).status not in ("unsafe", "numerical"):
        return rigorous, None
    return replace(in_floats(claim, values, enforce=enforce), violated=False), rigorous


def in_balls(claim: Claim, values: Values, *, enforce: bool = True) -> Outcome:
    """Evaluate rigorously on a stored instance, rebuilding its derived inputs and raising the precision."""
    outcome = enclosed(claim, values, {}, enforce=enforce)
    if not (outcome.violated and outcome.link):
        return outcome
    # A violation that is small, or has a zero side and so no scale, may come from rounded data.
    faint = outcome.ratio <= 1 + LINALG_TIE or not all(np.any(midpoint(side)) for side in outcome.link[1:3])
    if not (blurred := counts_as_balls(values) | (_constants_as_balls(claim, values) if faint else {})):
        doubtful = faint and not outcome.certified
    elif (again := enclosed(claim, values | blurred, {}, enforce=enforce)).link and not again.violated:
        return again
    else:
        doubtful = faint and not (again.violated and again.certified)
        values = values | counts_as_balls(values) if again.violated else values
    if doubtful:
        return Outcome("numerical", outcome.trace, "Round-off in its constants may be the whole gap.")
    shaken = shaken_outcomes(claim, values, {})
    if shaken and (outcome.ratio <= 1 + DOUBT or any(_explains(outcome, again) for again in shaken)):
        problem = (
            f"A relative error of {DOUBT:g} in floats that it computed could be the whole gap. "
            "Compute them from its inputs, or from lqrcheck.linalg.to_balls(...)."
        )
        return Outcome("numerical", outcome.trace, problem)
    return outcome


def shaken_outcomes(claim: Claim, values: Values, supplied: Values) -> list[Outcome]:
    """The outcomes with a small change in each computed float that meets a ball. None do if it is empty."""
    outcomes = []
    for shake in range(_SHAKES):
        with rechecking(typed := Recheck(shake=shake)):
            constants = {} if claim.pinned else _constants_as_balls(claim, values)
        outcome, recheck = _enclosed(claim, values | constants, supplied, False, shake)
        if not (recheck.shaken or typed.shaken):
            break
        outcomes.append(outcome)
    return outcomes


def _explains(outcome: Outcome, again: Outcome) -> bool:
    return not again.violated or change(outcome, again) >= _EXPLAINS * min(outcome.ratio - 1, _UNSCALED)


def change(outcome: Outcome, again: Outcome) -> float:
    """How far the ratio moved. For a large one it is the gap's relative change, times the ratio up to 2."""
    if not (again.link and outcome.link):
        return math.inf
    if outcome.ratio < _UNSCALED:
        return abs(again.ratio - outcome.ratio)
    sides = [(midpoint(link.measured), midpoint(link.bound)) for link in (outcome.link, again.link)]
    with np.errstate(all="ignore"):
        before, after = (np.linalg.norm(np.subtract(*pair)) for pair in sides)
        return 0.0 if before == after else _UNSCALED * min(1, abs(after / before - 1))


def _as_operand(value: Any) -> Any:
    with precision(_PRECISIONS[0]):  # as an operand of a ball, a long float gets a few ulps
        return to_balls(np.zeros(np.shape(value))) + value


def counts_as_balls(values: Values) -> Values:
    """The integers that hide round-off, such as a large k in (1 + 1/k)**k."""
    return {name: _as_operand(x) for name, x in values.items() if isinstance(x, int) and abs(x) > _COUNT}


def _constants_as_balls(claim: Claim, values: Values) -> Values:
    """The fixed values that may have been rounded, such as 0.1."""
    specs = {name: claim.family[name] for name in values}
    return {
        name: _as_operand(values[name])
        for name, spec in specs.items()
        if spec.constant and not spec.requirement and np.asarray(values[name]).dtype == float
    }


def enclosed(claim: Claim, values: Values, supplied: Values, *, enforce: bool = True) -> Outcome:
    """One evaluation in balls, with no doubt cast on the floats that go into it."""
    return _enclosed(claim, values, supplied, enforce, None)[0]


def _generators(supplied: Values) -> Values:
    return {name: deepcopy(x) for name, x in supplied.items() if isinstance(x, np.random.Generator)}


def _enclosed(
    claim: Claim, values: Values, supplied: Values, enforce: bool, shake: int | None
) -> tuple[Outcome, Recheck]:
    def attempt(bits: int, lifting: bool) -> tuple[Outcome, Recheck]:
        with precision(bits), rechecking(Recheck(lifting, shake)) as recheck, np.errstate(all="ignore"):
            # Each attempt gets a copy of any generator, so that all see the same random numbers.
            return run(claim, values, supplied | _generators(supplied), enforce=enforce, balls=True), recheck

    lifting = True
    for bits in (claim.rule.bits, 4 * claim.rule.bits) if claim.rule.bits else _PRECISIONS:
        outcome, recheck = attempt(bits, lifting)
        if outcome.status == "unsafe" and lifting:  # a constant from linalg may go on to scipy or `math`
            outcome, recheck = attempt(bits, lifting := False)
        if outcome.status != "numerical":
            break
    if recheck.outside and (outcome.status == "undefined" or "NaN" in outcome.problem):
        problem = f"{outcome.problem} It takes {recheck.outside}."
        outcome = Outcome("undefined", outcome.trace, problem, impossible=True)
    if link := outcome.link:
        outcome.certified = any(is_ball(side) for side in link[1:3]) or all(map(_is_exact, link[1:3]))
        outcome.violated &= outcome.certified or outcome.ratio > 1 + LINALG_TIE
    return outcome, recheck


def _is_exact(side: Any) -> bool:
    """Whole numbers and infinities, as in a count or the cost of an unstable loop, carry no round-off."""
    return bool(np.all(np.floor(side) == side))
