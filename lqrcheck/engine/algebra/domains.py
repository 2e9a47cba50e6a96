"""The open intervals over which a symbolic claim's arguments range."""

from collections.abc import Iterator, Mapping, Sequence
from inspect import isfunction
from itertools import islice, product
from typing import Any

import sympy

from ...families._input import call
from ..budgets import generator
from .numbers import compared, exact

_GRID = [sympy.Rational(x) for x in ("1", "2", "1/2", "9", "1/9", "999", "1/999", "999999999", "1/999999999")]
#: Points from the grid, and then as many at random. More would slow every claim that stays undecided.
_POINTS = 300

Domain = Mapping[str, tuple[Any, Any]]
#: Each symbol's ends, which may hold earlier symbols.
Intervals = dict[Any, tuple[Any, Any]]


def interval(ends: tuple[Any, Any], earlier: dict[str, Any]) -> tuple[Any, Any]:
    low, high = (exact(call(end, earlier) if isfunction(end) else end) for end in ends)
    return low, high


def symbol_in(name: str, low: Any, high: Any) -> Any:
    """A symbol that knows its sign, if the ends tell it."""
    sign = "positive" if low.is_nonnegative else "negative" if high.is_nonpositive else "real"
    return sympy.Dummy(name, **{sign: True})


def interval_of(symbol: Any) -> tuple[Any, Any]:
    """The interior of the range of a symbol that a claim brings itself."""
    zero = sympy.S.Zero
    return zero if symbol.is_nonnegative else -sympy.oo, zero if symbol.is_nonpositive else sympy.oo


def assumptions(symbol: Any) -> list[Any]:
    """The comparisons that hold of a symbol by the way that it was declared."""
    step = 1 if symbol.is_integer else 0
    signs = [
        (symbol.is_positive, ">=" if step else ">", step),
        (symbol.is_negative, "<=" if step else "<", -step),
        (symbol.is_nonnegative and not symbol.is_positive, ">=", 0),
        (symbol.is_nonpositive and not symbol.is_negative, "<=", 0),
        (symbol.is_nonzero, "!=", 0),
    ]
    return [compared(symbol, operator, end) for holds, operator, end in signs if holds]


def within(x: Any, low: Any, high: Any) -> list[Any]:
    """The comparisons that put `x` between two ends."""
    if low == sympy.oo or high == -sympy.oo:
        return [sympy.false]
    sides = [(">", low, -sympy.oo), ("<", high, sympy.oo)]
    return [compared(x, operator, end) for operator, end, unbounded in sides if end != unbounded]


def placed(t: Any, low: Any, high: Any) -> Any:
    """The point of an interval that the positive number `t` stands for. Every point has one."""
    if low == -sympy.oo:
        return t - 1 / t if high == sympy.oo else high - t
    return low + t if high == sympy.oo else low + (high - low) * t / (1 + t)


def coordinates(intervals: Intervals, free: Sequence[Any]) -> dict[Any, Any]:
    """Map positive numbers, one for each symbol, onto the intervals."""
    point: dict[Any, Any] = {}
    for (symbol, ends), t in zip(intervals.items(), free, strict=True):
        point[symbol] = placed(t, *(sympy.sympify(end.xreplace(point)) for end in ends))
    return point


def scattered(count: int, seed: int) -> Iterator[Sequence[Any]]:
    """Tuples of positive rationals: plain ones first, then extreme ones, then random ones."""
    yield from islice(product(_GRID, repeat=count), _POINTS)
    rng = generator(seed, "points")
    for _ in range(_POINTS if count else 0):
        yield [sympy.Rational(f"{10 ** (2 * rng.standard_normal()):.2g}") for _ in range(count)]
