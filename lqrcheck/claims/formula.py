"""A scalar formula, written once in sympy and used for floats, balls and LaTeX."""

from collections.abc import Callable, Mapping
from functools import lru_cache, reduce
from typing import Any

import numpy as np
import sympy

from ..errors import InputError
from ..linalg import is_ball, maximum, minimum, to_balls
from .trace import ACTIVE, REPLACEMENTS

_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    sympy.Add: lambda *terms: reduce(lambda x, y: x + y, terms),
    sympy.Mul: lambda *factors: reduce(lambda x, y: x * y, factors),
    sympy.Pow: lambda base, power: base**power,
    sympy.Max: maximum,
    sympy.Min: minimum,
    sympy.Abs: abs,
    sympy.log: np.log,
    sympy.exp: np.exp,
    sympy.ceiling: np.ceil,
    sympy.floor: np.floor,
}


@lru_cache(maxsize=4096)
def _compile(expr: sympy.Expr) -> Callable[[dict[str, Any], Any], Any]:
    """A function of the symbols' values and of 1, whose type sets the arithmetic of the constants."""
    if expr.is_Symbol:
        name = expr.name
        return lambda values, one: values[name]
    if expr.is_Rational:
        top, bottom = float(expr.p), float(expr.q)
        return lambda values, one: one * top / bottom
    if expr is sympy.E:
        return lambda values, one: np.exp(one)
    if expr.is_Atom and expr.is_real:
        constant = float(expr)
        return lambda values, one: one * constant
    if expr.func not in _FUNCTIONS:
        raise InputError(
            f"A formula cannot use {expr.func}. It may use {', '.join(f.__name__ for f in _FUNCTIONS)}."
        )
    function, parts = _FUNCTIONS[expr.func], [_compile(part) for part in expr.args]
    return lambda values, one: function(*[part(values, one) for part in parts])


@lru_cache(maxsize=1024)
def _signature(expr: sympy.Expr) -> float:
    """The value at one generic point, with maxima, minima and roundings replaced by sums."""
    expr = expr.replace(sympy.Max, sympy.Add).replace(sympy.Min, lambda *parts: sum(parts) / 3)
    expr = expr.replace(sympy.ceiling, lambda x: x + 1).replace(sympy.floor, lambda x: x + 2)
    names = sorted(expr.free_symbols, key=str)
    point = {
        symbol: sympy.Float(sympy.Rational(3 * k + 28, 4 * k + 31), 30) for k, symbol in enumerate(names)
    }
    value = complex(expr.xreplace(point).evalf(30))
    return value.real + 2 * value.imag


class Formula:
    """A sympy expression that can be called with its symbols as keywords, on floats, arrays or balls.

    notation: the LaTeX of the symbols that stand for something else, such as {"m": r"\\|M\\|"}.

    >>> tau, rho = sympy.symbols("tau rho", positive=True)
    >>> float(Formula(tau**2 / (1 - rho**2))(tau=3, rho=0.5))
    12.0
    """

    def __init__(self, expr: sympy.Expr, notation: Mapping[str, str] | None = None) -> None:
        if not isinstance(expr, sympy.Expr):
            raise InputError("Build a formula from sympy symbols, not from text.")
        self.expr, self.notation = expr, dict(notation or {})

    def __call__(self, **values: Any) -> Any:
        formula = REPLACEMENTS.get().get(self, self)
        balls = any(map(is_ball, values.values()))
        # Integers become floats, since they would overflow in a high power.
        one = to_balls(1) if balls else np.float64(1)
        numbers = {name: one * value for name, value in values.items()}
        try:
            value = _compile(formula.expr)(numbers, one)
        except KeyError as missing:
            raise InputError(f"The formula {formula.expr} needs a value for {missing}.") from None
        if trace := ACTIVE.get():
            trace.formulas.append((formula, value))
        return value

    def at(self, **values: Any) -> sympy.Expr:
        """The expression with sympy values in place of the named symbols, for algebra or another formula."""
        expr = REPLACEMENTS.get().get(self, self).expr
        given = {symbol: values[symbol.name] for symbol in expr.free_symbols if symbol.name in values}
        return expr.xreplace({symbol: sympy.sympify(value, strict=True) for symbol, value in given.items()})

    @property
    def signature(self) -> float:
        """A number that moves with any constant or exponent, even one that an instance would hide."""
        return _signature(self.expr)

    @property
    def latex(self) -> str:
        symbols = [symbol for symbol in self.expr.free_symbols if symbol.name in self.notation]
        return str(sympy.latex(self.expr, symbol_names={s: self.notation[s.name] for s in symbols}))
