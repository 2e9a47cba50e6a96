"""Exact numbers: reading a float as one, and deciding a statement at a point."""

import math
from collections.abc import Mapping
from typing import Any

import sympy
from sympy.core.evalf import PrecisionExhausted
from sympy.polys.polyerrors import NotAlgebraic

from ...errors import InputError
from ..tolerances import EXACT_DIGITS, EXACT_TIE

#: A float this close to a short number, relatively, is that number after a few roundings.
_ROUNDING = 1e-15
#: What counts as short. Few rounded irrationals come within `_ROUNDING` of such a number by chance.
_DIGITS, _DENOMINATOR = 10, 10**4
#: The signs of left − right that each comparison allows.
_ALLOWED = {"<": (-1,), "<=": (-1, 0), "==": (0,), "!=": (-1, 1), ">=": (0, 1), ">": (1,)}

Point = Mapping[Any, Any]


def meant(number: Any) -> Any:
    """The short decimal or the simple fraction, such as 1 / 3, of which `number` is the rounding."""
    value = float(number)
    if not math.isfinite(value):
        return sympy.Float(value)  # sympy's own infinities and NaN
    top, bottom = value.as_integer_ratio()
    decimal = sympy.Rational(f"{value:.{_DIGITS}g}")
    for guess in (decimal, sympy.Rational(top, bottom).limit_denominator(_DENOMINATOR)):
        if math.isclose(guess, value, rel_tol=_ROUNDING):
            return guess
    raise InputError(f"{value} is a rounded number. Write it exactly, with sympy.sqrt or sympy.Rational.")


def exact(x: Any) -> Any:
    """`x` as a sympy object with no floats."""
    x = sympy.sympify(x, strict=True)
    return x.xreplace({number: meant(number) for number in x.atoms(sympy.Float)})


def _is_zero(number: Any) -> bool:
    try:
        return bool(sympy.minimal_polynomial(number, polys=True).is_monomial)
    except (NotAlgebraic, NotImplementedError):
        return bool(sympy.simplify(number) == 0)


def _order(left: Any, right: Any) -> int | None:
    """The sign of left − right, or None if a side is not real or a near tie cannot be settled."""
    if left.is_Rational and right.is_Rational:
        return int(sympy.sign(left - right))
    x, y = left.evalf(EXACT_DIGITS), right.evalf(EXACT_DIGITS)
    if not all(side.is_Number and side.is_finite for side in (x, y)):
        return None
    if (gap := left - right).is_Rational:
        return int(sympy.sign(gap))
    try:
        value = gap.evalf(EXACT_DIGITS, strict=True)
        if value.is_Number and abs(value) > EXACT_TIE * (abs(x) + abs(y)):
            return int(sympy.sign(value))
    except PrecisionExhausted:
        pass
    return 0 if _is_zero(gap) else None


def value_at(expr: Any, point: Point) -> Any:
    """`expr` at `point`, or NaN where sympy refuses to build it, as it does a maximum of complex numbers."""
    try:
        return sympy.sympify(expr.xreplace(point))
    except (TypeError, ValueError, ZeroDivisionError):
        return sympy.nan


def truth(statement: Any, point: Point) -> bool | None:
    """Whether a comparison, or an And or Or of them, holds at `point`. None if that cannot be told."""
    if isinstance(statement, sympy.And | sympy.Or):
        decisive = isinstance(statement, sympy.Or)
        parts = [truth(part, point) for part in statement.args]
        return decisive if decisive in parts else None if None in parts else not decisive
    if not statement.is_Relational:
        return bool(statement)
    order = _order(value_at(statement.lhs, point), value_at(statement.rhs, point))
    return None if order is None else order in _ALLOWED[statement.rel_op]


def compared(left: Any, operator: str, right: Any) -> Any:
    """A comparison that sympy does not try to decide."""
    return sympy.Rel(left, right, operator, evaluate=False)


def negation(statement: Any) -> Any:
    if isinstance(statement, sympy.And | sympy.Or):
        dual = sympy.Or if isinstance(statement, sympy.And) else sympy.And
        return dual(*map(negation, statement.args))
    return statement.negated if statement.is_Relational else ~statement


def shown(expr: Any) -> str:
    """`expr` as text, with each symbol under its plain name."""
    with sympy.evaluate(False):
        return str(expr.xreplace({symbol: sympy.Symbol(symbol.name) for symbol in expr.free_symbols}))
