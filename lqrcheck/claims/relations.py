"""What a claim returns: comparisons of a measured side with a bound, and their ratios."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError, UndecidedError
from ..linalg import cholesky, inv, is_ball, lambda_max, lambda_min, maximum, midpoint, norm


class TieError(UndecidedError):
    """Balls can show neither that the sides of a strict inequality are equal, nor that they differ."""


class Link(NamedTuple):
    """One comparison. `sign` is "≤", "<", "≥", "=" or "⪯", with the measured side on its left."""

    sign: str
    measured: Any
    bound: Any
    label: str = ""

    def ratio(self) -> Any:
        """How close the link is to breaking, in the arithmetic of its sides. Above 1 is broken."""
        x, y = self.measured, self.bound
        if self.sign == "=":
            left, right = midpoint(x), midpoint(y)
            if np.any((np.isinf(left) & np.isfinite(right)) | (np.isfinite(left) & np.isinf(right))):
                return math.inf
            size = maximum(norm(np.ravel(x)), norm(np.ravel(y)))
            return 1 + _over(norm(np.ravel(x - y)), size)
        if self.sign == "⪯":
            return _loewner_ratio(x, y)
        if self.sign == "≥":
            x, y = y, x
        if isinstance(x, np.ndarray) or isinstance(y, np.ndarray):
            return maximum(*(_scalar_ratio(a, b) for a, b in np.broadcast(x, y)))
        return _scalar_ratio(x, y)

    def is_tied(self) -> bool:
        """Whether a strict link has equal sides. Balls that only overlap cannot tell, and raise."""
        if self.sign != "<":
            return False
        gaps = [x - y for x, y in np.broadcast(self.measured, self.bound) if math.isfinite(number(y))]
        if any(gap.is_zero() if is_ball(gap) else gap == 0 for gap in gaps):
            return True
        if any(is_ball(gap) and gap.is_finite() and gap.contains(0) for gap in gaps):
            raise TieError("The sides of a strict inequality agree to every digit that was computed.")
        return False

    def sides(self) -> tuple[float, float]:
        """Both sides as numbers: the tightest entries of arrays, and Frobenius norms for = and ⪯."""
        x, y = np.broadcast_arrays(midpoint(self.measured), midpoint(self.bound))
        if x.size > 1 and self.sign in "=⪯":
            return float(np.linalg.norm(x)), float(np.linalg.norm(y))
        worst = np.argmax(trial_ratios(self.sign, x, y))
        return float(x.flat[worst]), float(y.flat[worst])


def number(x: Any) -> float:
    """A float or the midpoint of a ball, as a float."""
    return float(x if isinstance(x, float | int) else midpoint(x))


def _over(x: Any, size: Any) -> Any:
    return 0 * x if size == 0 else x / size


def _scalar_ratio(x: Any, y: Any) -> Any:
    """x/y for positive sides, extended to all signs so that it exceeds 1 exactly when x > y."""
    if math.isnan(number(x)) or math.isnan(number(y)):
        return math.nan
    if y > 0:
        return 0.0 if y == math.inf else x / y
    if x < 0:
        return 0.0 if x == -math.inf else y / x
    return math.inf if x > y else 0.0


def trial_ratios(sign: str, measured: np.ndarray, bound: np.ndarray) -> np.ndarray:
    """The ratio of each of many float64 scalar comparisons."""
    x, y = (bound, measured) if sign == "≥" else (measured, bound)
    with np.errstate(all="ignore"):
        if sign == "=":
            return 1 + np.where(x == y, 0, abs(x - y) / np.maximum(abs(x), abs(y)))
        cases = [np.isnan(x) | np.isnan(y), (y == np.inf) | (x == -np.inf), y > 0, x < 0, x > y]
        return np.select(cases, [np.nan, 0, x / y, y / x, np.inf], 0)


def _loewner_ratio(X: Any, Y: Any) -> Any:
    """The least t with X ⪯ tY where that makes sense, and otherwise 1 + λ_max(X - Y) over their size."""
    if not np.isfinite(midpoint(X) + midpoint(Y)).all():
        return math.nan
    size = norm(Y)
    if norm(X) > 0 and lambda_min(Y) > size * (2.0**-100 if is_ball(Y) else 2.0**-44):
        root = inv(cholesky((Y + Y.T) / 2))
        return lambda_max(root @ X @ root.T)
    return 1 + _over(lambda_max(X - Y), maximum(norm(X), size))


class Relation:
    """Links that must all hold. Make one with `le`, `ge`, `eq` or `psd_le`."""

    def __init__(self, links: list[Link]) -> None:
        self.links = links

    def __bool__(self) -> bool:
        raise InputError("A relation has no truth value. Return a list of relations instead of using `and`.")


def real(side: Any) -> Any:
    """`side`, which must have no imaginary part."""
    if not (isinstance(side, np.ndarray | np.complexfloating) and side.dtype.kind == "c"):
        return side
    if side.imag.any():
        raise TypeError("A side of a relation is complex. Compare its abs(), or its .real if that is meant.")
    return side.real


def _side(side: Any) -> Any:
    if type(side) is complex:  # Python's `x ** 0.5` for a negative x, where NumPy's is NaN
        return math.nan
    return real(np.asarray(side) if isinstance(side, list | tuple) else side)


def _chain(sign: str, sides: tuple[Any, ...]) -> Relation:
    sides = tuple(map(_side, sides))
    for x, y in pairwise(sides):
        arrays = isinstance(x, np.ndarray) and isinstance(y, np.ndarray)
        if arrays and np.broadcast(x, y).size > max(x.size, y.size):
            raise TypeError(
                f"Sides of shapes {x.shape} and {y.shape} would compare each entry with every other. "
                "Give them one shape."
            )
    if len(sides) == 2:
        return Relation([Link(sign, *sides)])
    pairs = enumerate(pairwise(sides), 1)
    return Relation([Link(sign, x, y, f"link {i} of {len(sides) - 1}") for i, (x, y) in pairs])


def le(measured: Any, bound: Any, *further: Any) -> Relation:
    """measured ≤ bound, or a chain a ≤ b ≤ c. Arrays compare entry by entry."""
    return _chain("≤", (measured, bound, *further))


def lt(measured: Any, bound: Any) -> Relation:
    """measured < bound, which a tie breaks."""
    return _chain("<", (measured, bound))


def ge(measured: Any, bound: Any, *further: Any) -> Relation:
    """measured ≥ bound: a lower bound, whose tightness is bound/measured."""
    return _chain("≥", (measured, bound, *further))


def eq(measured: Any, exact: Any, *further: Any) -> Relation:
    """measured = exact, for numbers or matrices."""
    return _chain("=", (measured, exact, *further))


def psd_le(measured: Any, bound: Any, *further: Any) -> Relation:
    """measured ⪯ bound in the Loewner order, or a chain. A number c stands for cI."""
    sides = (measured, bound, *further)
    shapes = {np.shape(side) for side in sides} - {()} or {(1, 1)}
    shape = next(iter(shapes))
    if len(shapes) > 1 or len(shape) != 2 or shape[0] != shape[1]:
        raise InputError(f"psd_le compares square matrices of one size, not shapes {sorted(shapes)}.")
    return _chain("⪯", tuple(side if np.ndim(side) else side * np.eye(shape[0]) for side in sides))


def links_of(returned: Any) -> list[Link]:
    """The links in a relation, a list of relations, or a dict of labelled ones. Empty for anything else."""
    if isinstance(returned, Relation):
        return returned.links
    if isinstance(returned, list | tuple):
        returned = {f"part {i}": part for i, part in enumerate(returned, 1)}
    if not (isinstance(returned, Mapping) and all(isinstance(part, Relation) for part in returned.values())):
        return []
    return [
        link._replace(label=f"{label}, {link.label}" if link.label else str(label))
        for label, part in returned.items()
        for link in part.links
    ]
