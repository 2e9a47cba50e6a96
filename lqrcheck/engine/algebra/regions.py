"""The points that a claim speaks of: proving a statement on all of them, or finding one that breaks it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import sympy

from .domains import Intervals, assumptions, coordinates, interval_of, scattered, within
from .numbers import Point, negation, truth
from .polynomials import candidates
from .solving import TooHardError

#: Plain points, tried before the solver's since they read better.
_PLAIN = 9
#: The largest numerator or denominator put into an exponent or a factorial, whose exact value would be vast.
_HEIGHT = 10**4
#: What sympy must know of left − right for each comparison to hold.
_SIGNS = {
    ">": "positive",
    ">=": "nonnegative",
    "<": "negative",
    "<=": "nonpositive",
    "!=": "nonzero",
    "==": "zero",
}


def _has_sign(gap: Any, operator: str) -> bool:
    return bool(getattr(gap, f"is_{_SIGNS[operator]}"))


def _is_empty(statements: Sequence[Any]) -> bool | None:
    """True if nothing meets `statements`, False if something may, and None if the solver gives up."""
    try:
        return next(candidates(statements), None) is None
    except TooHardError:
        return None


def explosive(statement: Any) -> set[Any]:
    """The symbols in an exponent, a factorial or an exponential of an exponential."""
    parts = [power.exp for power in statement.atoms(sympy.Pow)]
    parts += statement.atoms(sympy.factorial, sympy.gamma)
    parts += [inner for outer in statement.atoms(sympy.exp) for inner in outer.exp.atoms(sympy.exp)]
    return set().union(*(part.free_symbols for part in parts))


@dataclass
class Region:
    """Where the arguments lie in `intervals`, the `own` symbols are as declared, and `hypotheses` hold."""

    intervals: Intervals
    own: list[Any]
    hypotheses: list[Any]
    seed: int
    #: Further symbols to keep small: those that are `explosive` in what will be evaluated at the points.
    delicate: frozenset[Any] = frozenset()

    @property
    def facts(self) -> list[Any]:
        ranges = [fact for symbol, ends in self.intervals.items() for fact in within(symbol, *ends)]
        return [*(fact for symbol in self.own for fact in assumptions(symbol)), *ranges, *self.hypotheses]

    def is_empty(self) -> bool:
        """Whether it certainly has no point."""
        return bool(_is_empty(self.facts))

    def proves(self, statement: Any) -> bool:
        """Whether `statement` certainly holds at each point at which its sides have values."""
        if not statement.free_symbols:
            return bool(truth(statement, {}))
        # Leaving facts out is sound, and the fewer there are the more the solver can do.
        facts, symbols = self.facts, statement.free_symbols
        near = [fact for fact in facts if fact.free_symbols <= symbols]
        if _is_empty([negation(statement), *near]):
            return True
        if len(near) < len(facts) and _is_empty([negation(statement), *facts]):
            return True
        return self._is_evident(statement)

    def _is_evident(self, statement: Any) -> bool:
        """Whether sympy sees the sign, once each argument is written in terms of a positive symbol."""
        if not statement.is_Relational:
            return False
        real = {x: sympy.Dummy(x.name, real=True) for x in self.own if x.is_real is None}
        free = [sympy.Dummy(x.name, positive=True) for x in self.intervals]
        gap = (statement.lhs - statement.rhs).xreplace(coordinates(self.intervals, free))
        gap = sympy.factor(sympy.together(gap.xreplace(real)))
        return _has_sign(gap, statement.rel_op) or _has_sign(sympy.simplify(gap), statement.rel_op)

    def grid(self) -> Iterator[Point]:
        """Points that are spread over the intervals, and need not meet the hypotheses."""
        intervals = {symbol: interval_of(symbol) for symbol in self.own} | self.intervals
        return (coordinates(intervals, free) for free in scattered(len(intervals), self.seed))

    def _offers(self, statements: Sequence[Any]) -> Iterator[Point]:
        anywhere = dict.fromkeys([*self.intervals, *self.own], sympy.S.One)
        with suppress(TooHardError):
            for point in candidates([*statements, *self.facts]):
                yield {**anywhere, **point}

    def _rounded(self, point: Point) -> Point:
        return {x: sympy.ceiling(value) if x.is_integer else value for x, value in point.items()}

    def points(self, sought: Sequence[Any] = (), provided: Sequence[Any] = ()) -> Iterator[Point]:
        """Points that certainly meet `provided` and `sought`. The solver aims at the second only."""
        grid, statements = self.grid(), [*self.facts, *provided, *sought]
        small = self.delicate.union(*map(explosive, statements))
        for point in map(self._rounded, chain(islice(grid, _PLAIN), self._offers(sought), grid)):
            if any(point[x].is_Rational and max(abs(point[x].p), point[x].q) > _HEIGHT for x in small):
                continue
            declared = (
                getattr(point[x], f"is_{name}") == value
                for x in self.own
                for name, value in x.assumptions0.items()
            )
            if all(truth(statement, point) for statement in statements) and all(declared):
                yield point
