"""Tools for deriving the scalar case of an exact constant in sympy."""

from typing import Any

import sympy

import lqrcheck as lq


def at(formula: lq.Formula, **values: Any) -> Any:
    """Return a formula's expression with sympy values in place of its symbols."""
    return formula.expr.xreplace({symbol: values[symbol.name] for symbol in formula.expr.free_symbols})


def expectation(polynomial: Any, variances: dict[Any, Any]) -> Any:
    """Return the mean of a polynomial in independent centred normal variables."""
    return sum(
        coefficient
        * sympy.prod(
            0 if k % 2 else sympy.factorial2(k - 1) * variance ** (k // 2)
            for k, variance in zip(powers, variances.values(), strict=True)
        )
        for powers, coefficient in sympy.Poly(polynomial, *variances).terms()
    )
