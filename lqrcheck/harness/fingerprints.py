"""The deterministic numbers of a claim on an instance, which a baseline stores and compares."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ..errors import LqrcheckError
from ..families._family import Values
from ..families._genes import RandomSource
from ..linalg import is_ball, midpoint, precision
from .budgets import generator
from .claims import Claim
from .evaluation import carefully
from .results import plain
from .search import searching
from .trace import Trace
from .trials import rehearse

_INSTANCES = 3
_CANDIDATES = 40
_COMPARED = 10
#: How far a number may differ between machines: in balls, in float64, and out of a numerical solver.
_BALLS, _FLOATS, _SOLVER = 1e-9, 1e-5, 1e-2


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


def _read(trace: Trace, *, measured: bool, floats: float) -> dict[str, Side]:
    sides: dict[str, Side] = {}

    def put(name: str, side: Any, tolerance: float, scale: float = 0) -> None:
        value = _number(side)
        repeats = sum(key.partition(" #")[0] == name for key in sides)
        relative = _BALLS if is_ball(side) else tolerance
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
        put("formula", value, _FLOATS)
        put("formula's signature", formula.signature, _BALLS)
    return sides


def fingerprint(claim: Claim, values: Values) -> dict[str, Side]:
    """The sides of the conclusion, of each hypothesis and of each formula, less any that depend on chance."""
    if claim.kind == "symbolic":
        from .symbolic import numbers_at

        links = numbers_at(claim, values)
        trace = Trace(links=[link._replace(measured=float(link[1]), bound=float(link[2])) for link in links])
        return _read(trace, measured=True, floats=_BALLS)
    values = claim.family.accept(values)
    with searching():
        if claim.kind == "claim":
            outcome, _ = carefully(claim, values, enforce=False)
            if not outcome.link:
                raise LqrcheckError(outcome.problem)
            return _read(outcome.trace, measured=True, floats=_FLOATS if outcome.certified else _SOLVER)
        whole, readings = claim.family.complete(values, claim.wanted), []
        for seed in range(3 if "rng" in claim.takes else 1):
            rehearse(claim, whole, claim.sizes[:2], trace := Trace(enforce=False), seed)
            readings.append(_read(trace, measured=not claim.random and not claim.measure, floats=_FLOATS))
    sides = {name: side for name, side in readings[0].items() if all(r.get(name) == side for r in readings)}
    # A larger value of any of these loosens the claim as surely as a larger bound does.
    terms = {f"log power of {name}": power for name, power in claim.logs.items()}
    terms |= {"δ": claim.delta} if isinstance(claim.delta, float) else {}
    terms |= {"margin": claim.margin} if claim.kind == "limit" else {}
    return sides | {name: Side(float(value), _BALLS * abs(value)) for name, value in terms.items()}


class _Ordinary(RandomSource):
    """Moderate scales and dense entries: extremes are ill-conditioned, and symmetry hides mistakes."""

    def unit(self) -> float:
        return float(self.rng.uniform(0.15, 0.7))

    def entries(self, shape: tuple[int, ...]) -> np.ndarray:
        return self.rng.uniform(-1, 1, shape)


def _candidates(claim: Claim) -> list[Values]:
    rng = generator(0, "baseline")
    if claim.kind == "symbolic":
        from .symbolic import coordinates

        points = [
            coordinates(claim, free.tolist())
            for free in rng.uniform(0.2, 3, (_INSTANCES, len(claim.domain))).round(3)
        ]
        return [{name: float(f"{float(x):.6g}") for name, x in point.items()} for point in points]
    ranges = {
        name: claim.family.inputs[name].searched for name in claim.names if claim.family.inputs[name].integer
    }
    found = []
    for _ in range(1 if claim.single else _CANDIDATES):
        small = {name: int(np.clip(rng.integers(2, 4), *ends)) for name, ends in ranges.items() if ends}
        try:
            with searching():
                values, _ = claim.family.build(claim.names, {}, _Ordinary(rng), small)
        except ArithmeticError:
            continue
        found.append(claim.family.stored(values))

    def plainness(values: Values) -> float:
        arrays = [value for value in values.values() if np.ndim(value)]
        ones = sum(value in (0, 1) for value in values.values() if not np.ndim(value))
        return ones - sum(len(np.unique(abs(array))) / array.size for array in arrays)

    return sorted(found, key=plainness)


def _steady(claim: Claim, values: Values) -> dict[str, Side] | None:
    """The fingerprint, if its bound would survive another machine's round-off. Other such sides are NaN."""
    nudged = {k: x if isinstance(x, int | str) else np.multiply(x, 1 + 2.0**-51) for k, x in values.items()}
    try:
        sides, again = fingerprint(claim, values), fingerprint(claim, nudged)
    except (LqrcheckError, ArithmeticError, ValueError):
        return None
    if sides.keys() != again.keys() or any(math.isnan(side.value) for side in sides.values()):
        return None
    steady = {k for k, side in sides.items() if same(Side(side.value, side.tolerance / 100), again[k].value)}
    if any("bound" in name for name in sides.keys() - steady):
        return None
    return {name: side if name in steady else Side(math.nan, 0) for name, side in sides.items()}


def same(side: Side, stored: float) -> bool:
    return side.value == stored or (math.isfinite(side.value) and abs(side.value - stored) <= side.tolerance)


def _readings(claim: Claim, instances: Iterable[Values]) -> Iterator[tuple[Values, dict[str, Side]]]:
    return ((values, sides) for values in instances if (sides := _steady(claim, values)))


def record(claim: Claim, kept: list[Values]) -> list[tuple[Values, dict[str, Side]]]:
    """A few instances with their fingerprints: those `kept` that still work, then telling new ones."""
    count = 1 if claim.single and claim.kind != "symbolic" else _INSTANCES
    chosen = list(_readings(claim, kept))
    if len(chosen) < count:
        fresh = islice(_readings(claim, (v for v in _candidates(claim) if plain(v) not in kept)), _COMPARED)
        chosen += sorted(fresh, key=lambda reading: -len({side.value for side in reading[1].values()}))
    return chosen[:count]


def hypotheses(claim: Claim) -> list[str]:
    """The names of a claim's hypotheses, found by running it."""
    found = [name for _, sides in islice(_readings(claim, _candidates(claim)), 2) for name in sides]
    names = [name.rpartition(": ")[0] for name in found if name.endswith((": left", ": holds"))]
    return list(dict.fromkeys([*names, *(f"{name} in its range" for name in claim.domain)]))
