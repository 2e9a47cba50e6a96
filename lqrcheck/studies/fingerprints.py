"""The deterministic numbers of a claim on an instance, which a baseline stores and compares."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ..claims.claim import Claim
from ..engine.results import plain
from ..engine.rules.rule import Observation
from ..engine.tolerances import SAME_IN_BALLS, SAME_IN_FLOATS
from ..errors import LqrcheckError
from ..families._input import Values
from ..linalg import is_ball, midpoint, precision

_INSTANCES = 3
_COMPARED = 10
#: A number is steady if a nudge of two ulps moves it by under this share of its tolerance.
_NUDGE, _STEADY = 1 + 2.0**-51, 0.01


class Side(NamedTuple):
    value: float
    tolerance: float  # absolute


def _number(side: Any) -> float:
    """One number for a side. The weights are uneven, so that transposing a matrix changes it."""
    if np.ndim(side):
        with precision(256):
            side = np.sum(
                np.ravel(side) * np.sqrt(np.arange(1, np.size(side) + 1)).astype(np.float32).astype(float)
            )
    return 0.0 if is_ball(side) and side.contains(0) else float(midpoint(side))


def _read(observation: Observation) -> dict[str, Side]:
    trace, measured, floats = observation
    sides: dict[str, Side] = {}

    def put(name: str, side: Any, tolerance: float, scale: float = 0) -> None:
        value = _number(side)
        repeats = sum(key.partition(" #")[0] == name for key in sides)
        relative = SAME_IN_BALLS if is_ball(side) else tolerance
        sides[f"{name} #{repeats + 1}" if repeats else name] = Side(value, relative * max(abs(value), scale))

    for link in trace.links:
        label = f"{link.label}: " if link.label and len(trace.links) > 1 else ""
        put(f"{label}bound ({link.sign})", link.bound, floats)
        if measured:
            put(
                f"{label}measured",
                link.measured,
                floats,
                0 if is_ball(link.measured) else abs(_number(link.bound)),
            )
    for name, holds, compared, _ in trace.hypotheses:
        if compared:
            put(f"{name}: left", compared.measured, floats, abs(_number(compared.bound)))
            put(f"{name}: right", compared.bound, floats)
        else:
            put(f"{name}: holds", float(holds), 0)
    for formula, value in dict(trace.formulas).items():
        put("formula", value, SAME_IN_FLOATS)
        put("formula's signature", formula.signature, SAME_IN_BALLS)
    return sides


def fingerprint(claim: Claim, values: Values) -> dict[str, Side]:
    """The sides of the conclusion, of each hypothesis and of each formula, less any that depend on chance."""
    first, *others = map(_read, claim.rule.observe(claim, values))
    sides = {name: side for name, side in first.items() if all(other.get(name) == side for other in others)}
    return sides | {name: Side(float(x), SAME_IN_BALLS * abs(x)) for name, x in claim.rule.terms.items()}


def _steady(claim: Claim, values: Values) -> dict[str, Side] | None:
    """The fingerprint, if its bound would survive another machine's round-off. Other such sides are NaN."""
    nudged = {k: x if isinstance(x, int | str) else np.multiply(x, _NUDGE) for k, x in values.items()}
    try:
        sides, again = fingerprint(claim, values), fingerprint(claim, nudged)
    except (LqrcheckError, ArithmeticError, ValueError):
        return None
    if sides.keys() != again.keys() or any(math.isnan(side.value) for side in sides.values()):
        return None
    steady = {
        k for k, side in sides.items() if same(Side(side.value, side.tolerance * _STEADY), again[k].value)
    }
    if any("bound" in name for name in sides.keys() - steady):
        return None
    return {name: side if name in steady else Side(math.nan, 0) for name, side in sides.items()}


def same(side: Side, stored: float) -> bool:
    return side.value == stored or (math.isfinite(side.value) and abs(side.value - stored) <= side.tolerance)


def _readings(claim: Claim, instances: Iterable[Values]) -> Iterator[tuple[Values, dict[str, Side]]]:
    return ((values, sides) for values in instances if (sides := _steady(claim, values)))


def record(claim: Claim, kept: list[Values]) -> list[tuple[Values, dict[str, Side]]]:
    """A few instances with their fingerprints: those `kept` that still work, then telling new ones."""
    ordinary, chosen = claim.rule.ordinary(claim), list(_readings(claim, kept))
    count = min(_INSTANCES, max(len(ordinary), len(chosen)))
    if len(chosen) < count:
        fresh = islice(_readings(claim, (v for v in ordinary if plain(v) not in kept)), _COMPARED)
        chosen += sorted(fresh, key=lambda reading: -len({side.value for side in reading[1].values()}))
    return chosen[:count]
