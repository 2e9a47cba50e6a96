"""Real solutions of polynomial equations and inequalities, from Z3's complete procedure for them."""

import math
import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import sympy

from ...errors import LqrcheckError

#: The work allowed for one question, in Z3's own units, which are the same on any machine. It is seconds.
_WORK = 2_000_000
#: The most solutions that are offered.
_SOLUTIONS = 12
_COMPARE = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}


class TooHardError(LqrcheckError):
    """The question is past what the solver attempts."""


class Solver:
    """One question about `count` real variables. Polynomials are flint's."""

    def __init__(self, count: int) -> None:
        import z3  # only a symbolic claim pays for loading it

        self._z3, self._context = z3, z3.Context()
        self._variables = [z3.Real(f"x{i}", self._context) for i in range(count)]

    def _term(self, poly: Any) -> Any:
        monomials = [
            math.prod(
                (x for x, power in zip(self._variables, powers, strict=False) for _ in range(power)),
                start=self._z3.RealVal(str(coefficient), self._context),
            )
            for powers, coefficient in poly.terms()
        ]
        return self._z3.Sum([self._z3.RealVal(0, self._context), *monomials])

    def sign(self, poly: Any, comparison: str) -> Any:
        """The formula that compares `poly` with zero. The solver finds it far easier in factors."""
        constant, factors = poly.factor()
        product = self._z3.RealVal(str(constant), self._context)
        for factor, power in factors:
            product = math.prod([self._term(factor)] * (2 - power % 2), start=product)
        return _COMPARE[comparison](product, 0)

    def all_of(self, formulas: Iterable[Any]) -> Any:
        return self._z3.And([*formulas], self._context)

    def any_of(self, formulas: Iterable[Any]) -> Any:
        return self._z3.Or([*formulas], self._context)

    def _number(self, value: Any) -> Any:
        if self._z3.is_rational_value(value):
            return sympy.Rational(value.as_string())
        poly = sympy.Poly([sympy.Rational(c.as_string()) for c in value.poly()][::-1], sympy.Symbol("r"))
        return poly.real_roots(radicals=True)[value.index() - 1]

    def solutions(self, formulas: Sequence[Any], wanted: Sequence[int]) -> Iterator[list[Any]]:
        """The `wanted` variables at some solutions, and at least one if there is any."""
        solver = self._z3.Tactic("qfnra-nlsat", self._context).solver()
        solver.set(rlimit=_WORK, ctrl_c=False)
        solver.add(*formulas)
        for _ in range(_SOLUTIONS):
            if (answer := solver.check()) == self._z3.unsat:
                return
            if answer != self._z3.sat:
                raise TooHardError
            found = [(x := self._variables[i], solver.model().eval(x, model_completion=True)) for i in wanted]
            yield [self._number(value) for _, value in found]
            solver.add(self.any_of(x != value for x, value in found))
