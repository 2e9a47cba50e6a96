"""How many samples reach a given error: by the theorem, and in simulation."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any

import numpy as np

from ..claims.claim import Claim
from ..claims.relations import le
from ..claims.trace import Trace
from ..engine.evaluation import relate
from ..engine.rules.sampled import MAX_SIZE
from ..engine.tasks import Plan
from ..errors import InputError
from .single import evaluating
from .variation import FAULTS, Variation, stated

MAX_SIMULATED = 2**20
_TRIALS = 256


@dataclass
class Inversion:
    """The two sample sizes. One that is not known is None, and `notes` says why."""

    error: float
    name: str
    theorem: int | None
    simulation: int | None
    notes: list[str]


def _least(enough: Callable[[int], Plan[bool]], most: int, tolerance: float) -> Plan[int | None]:
    """Double, then bisect, to a size that is enough and within `tolerance` of one that is not."""
    low, size = 0, 1
    # A tiny sample can do well by accident, so three doublings in a row must be enough.
    while low < most and size <= min(8 * max(low, 8), 2 * most - 1):
        if not (yield from enough(min(size, most))):
            low = size
        size *= 2
    if low >= most:
        return None
    high = min(max(1, 2 * low), most)
    while high - low > max(1, tolerance * low):
        middle = (low + high) // 2
        low, high = (low, middle) if (yield from enough(middle)) else (middle, high)
    return high


def _against(claim: Claim, error: float) -> Claim:
    """`claim` with `error` in place of each of its bounds."""

    @wraps(claim.function)
    def function(**arguments: Any) -> Any:
        return [le(link.measured, error) for link in relate(claim, arguments, Trace(enforce=False))]

    return replace(claim, function=function)


def _by_theorem(variation: Variation, error: float, notes: list[str]) -> Plan[int | None]:
    claim = variation.claim
    if claim.rule.hides_constant:
        notes.append("The bound hides a constant, so the theorem's number is unknown.")
        return None

    def promised(size: int) -> float:
        try:
            links, holds = stated(claim, variation.at(size))
        except FAULTS:
            return math.inf
        return max(float(np.max(link.bound)) for link in links) if holds else math.inf

    def enough(size: int) -> Plan[bool]:
        yield from ()
        return promised(size) <= error

    # A claim that simulates in its own body costs a trial for each look at its bound.
    most = MAX_SIMULATED if "rng" in claim.takes else MAX_SIZE
    if claim.rule.size_power:
        if math.isfinite(constant := promised(claim.rule.rungs[-1])):
            notes.append("The error is taken to be constant/size, which holds only in the limit.")
            return max(1, math.ceil(constant / error))
    elif size := (yield from _least(enough, most, 0)):
        return size
    elif 0 < (last := promised(most)) < (before := promised(most // 2)) < math.inf:
        power = math.log2(before / last)
        if (doublings := math.log2(last / error) / power) < 200:
            notes.append(f"The theorem's number extends the bound past {most} as size^-{power:.3g}.")
            return math.ceil(most * 2**doublings)
    notes.append(
        "The theorem promises this error at no size tried: a hypothesis fails, or its bound is above."
    )
    return None


def inverting(variation: Variation, error: float, trials: int | None, seed: int) -> Plan[Inversion]:
    """Invert the bound along `variation`, which is the sample size."""
    claim, notes = variation.claim, list[str]()
    if any(link.sign in "≥⪯" for link in stated(claim, variation.base)[0]):
        raise InputError(f"{claim.id} is not an upper bound on an error, so it cannot be inverted.")

    def enough(size: int) -> Plan[bool]:
        judged = _against(claim, error * size**claim.rule.size_power)
        try:
            found = yield from evaluating(judged, variation.at(size), trials=trials or _TRIALS, seed=seed)
        except FAULTS:  # too few samples for the estimator to exist
            return False
        return found.tightness <= 1

    theorem = yield from _by_theorem(variation, error, notes)
    simulation = yield from _least(enough, MAX_SIMULATED, 0.03)
    if simulation is None:
        notes.append(f"No size up to {MAX_SIMULATED} reached this error in simulation.")
    return Inversion(error, variation.name, theorem, simulation, notes)
