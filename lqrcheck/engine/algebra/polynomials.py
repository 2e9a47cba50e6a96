"""Statements about real expressions, restated as polynomial constraints.

Each root, maximum or other function becomes a variable, tied to its arguments by what is known of it. Every
point that meets the statements is then a solution, so having none is a proof. The converse may fail.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, product
from typing import Any

import sympy
from flint import fmpq, fmpq_mpoly_ctx
from sympy.core.evalf import PrecisionExhausted

from .cells import Constraint, Solver, TooHardError
from .numbers import Point, compared, negation

#: The highest power that is multiplied out, and the most cases that are tried. More would take minutes.
_POWER, _CASES = 200, 512
#: The digits to which a constant such as π is enclosed: far more than a typed decimal has.
_DIGITS = 30

#: Alternatives, each of which is constraints that all hold.
Cases = list[list[Constraint]]


def _is_arithmetic(node: Any) -> bool:
    return bool(node.is_Rational or node.is_Add or node.is_Mul or (node.is_Pow and node.exp.is_Integer))


def _is_root(node: Any) -> bool:
    return bool(node.is_Pow and node.exp.is_Rational and not node.exp.is_Integer)


def _root(node: Any) -> Any:
    """The root of which `node` is a whole power."""
    return sympy.Pow(node.base, sympy.Rational(1, node.exp.q), evaluate=False)


def _unknowns(node: Any) -> Iterator[Any]:
    if _is_root(node):
        yield from (*_unknowns(node.base), _root(node))
    else:
        yield from chain.from_iterable(map(_unknowns, node.args))
        if isinstance(node, sympy.Expr) and not _is_arithmetic(node):
            yield node


def _approximation(constant: Any) -> Any:
    """A rational that has more than `_DIGITS` of its digits, or None."""
    try:
        value = constant.evalf(_DIGITS + 2, strict=True)
    except PrecisionExhausted:
        return None
    return sympy.Rational(str(value)) if value.is_Float else None


def _known(node: Any, y: Any) -> list[list[tuple[Any, ...]]]:
    """Alternatives of which one holds if `y` is the value of `node`, and also where `node` has none."""
    x: Any = node.args[0] if node.args else None
    if _is_root(node):
        return [[(y, ">=", 0), (y**node.exp.q, "==", x)], *([] if x.is_nonnegative else [[(x, "<", 0)]])]
    if node.is_number and (middle := _approximation(node)):
        radius = abs(middle) / 10**_DIGITS
        return [[(y, ">", middle - radius), (y, "<", middle + radius)]]
    if isinstance(node, sympy.Abs):
        return [[(y, "==", x), (x, ">=", 0)], [(y, "==", -x), (x, "<", 0)]]
    if isinstance(node, sympy.Max | sympy.Min):
        operator = ">=" if isinstance(node, sympy.Max) else "<="
        return [[(y, "==", a), *((a, operator, b) for b in node.args if b != a)] for a in node.args]
    if isinstance(node, sympy.exp):
        return [
            [(x, "==", 0), (y, "==", 1)],
            [(x, "!=", 0), (y, ">", 0), (y, ">", 1 + x), (y * (1 - x), "<", 1)],
        ]
    if isinstance(node, sympy.log):
        between = [(x, ">", 0), (y, "<", x - 1), (x * y, ">", x - 1)]
        return [between, [(x, "==", 1), (y, "==", 0)], [(x, "<=", 0)]]
    if node.is_Pow:
        side = (x - 1) * node.exp
        return [[(y, ">", 0), (side * (y - 1), ">", 0)], [(side, "==", 0), (y, "==", 1)], [(x, "<=", 0)]]
    if isinstance(node, sympy.sin | sympy.cos):
        return [[(y**2, "<=", 1)]]
    if isinstance(node, sympy.floor):
        return [[(y, "<=", x), (y, ">", x - 1)]]
    if isinstance(node, sympy.ceiling):
        return [[(y, ">=", x), (y, "<", x + 1)]]
    return [[]]


def _all_of(parts: Sequence[Cases]) -> Cases:
    if math.prod(map(len, parts)) > _CASES:
        raise TooHardError
    return [list(chain.from_iterable(choice)) for choice in product(*parts)]


class _Translation:
    def __init__(self, statements: Sequence[Any]) -> None:
        self.unknowns = list(dict.fromkeys(chain.from_iterable(map(_unknowns, statements))))
        context = fmpq_mpoly_ctx.get(("x", len(self.unknowns) + 1), "lex")  # flint needs at least one
        self._one = context.constant(1)
        self._fractions = {node: (context.gen(i), self._one) for i, node in enumerate(self.unknowns)}

    def _fraction(self, node: Any) -> tuple[Any, Any]:
        """A numerator and a denominator that give the value of `node` wherever it has one."""
        if node in self._fractions:
            return self._fractions[node]
        if node.is_Rational:
            return self._one * fmpq(node.p, node.q), self._one
        if not (_is_arithmetic(node) or _is_root(node)):
            raise TooHardError  # sympy rewrote a function while a fact about it was being stated
        if node.is_Pow:
            top, bottom = self._fraction(_root(node) if _is_root(node) else node.base)
            if (power := abs(node.exp.p)) > _POWER or (node.exp < 0 and top.is_zero()):
                raise TooHardError
            top, bottom = (top**power, bottom**power) if node.exp > 0 else (bottom**power, top**power)
        else:
            (top, bottom), *rest = map(self._fraction, node.args)
            for p, q in rest:
                top, bottom = top * q + p * bottom if node.is_Add else top * p, bottom * q
                common = top.gcd(bottom)
                top, bottom = top / common, bottom / common
        self._fractions[node] = top, bottom
        return top, bottom

    def cases(self, statement: Any) -> Cases:
        if isinstance(statement, sympy.And):
            return _all_of([self.cases(part) for part in statement.args])
        if isinstance(statement, sympy.Or):
            return [case for part in statement.args for case in self.cases(part)]
        if not statement.is_Relational:
            return [[]] if statement else []
        if statement.rel_op in ("<", "<="):
            statement = statement.reversed
        top, bottom = self._fraction(sympy.Add(statement.lhs, -statement.rhs, evaluate=False))
        poly = top if statement.rel_op in ("==", "!=") else top * bottom
        return [[Constraint(poly, statement.rel_op), Constraint(bottom, "!=")]]

    def definition(self, node: Any) -> Cases:
        y = sympy.Dummy(real=True)
        self._fractions[y] = self._fractions[node]
        alternatives = [[compared(*fact) for fact in facts] for facts in _known(node, y)]
        if isinstance(node, sympy.Piecewise):
            tests = [sympy.to_nnf(test, simplify=False) for _, test in node.args]
            alternatives = [
                [compared(y, "==", value), tests[i], *map(negation, tests[:i])]
                for i, (value, _) in enumerate(node.args)
            ]
            alternatives.append([*map(negation, tests)])
        cases = [case for facts in alternatives for case in _all_of([*map(self.cases, facts)])]
        # Where an argument has a pole, nothing is known.
        bottoms = [self._fraction(x)[1] for x in node.args if isinstance(x, sympy.Expr)]
        return cases + [[Constraint(bottom, "==")] for bottom in bottoms if not bottom.is_constant()]

    def monotony(self) -> Iterator[Cases]:
        """That two exponentials, or two logarithms, are in the order of their arguments.

        More than two are left unordered, since the cases would multiply past what is tried.
        """
        for function in (sympy.exp, sympy.log):
            pair = [node for node in self.unknowns if isinstance(node, function)]
            if len(pair) == 2:
                (f, g), (x, y) = pair, (node.args[0] for node in pair)
                orders = [(compared(x, sign, y), compared(f, sign, g)) for sign in ("<", "==", ">")]
                cases = [case for order in orders for case in _all_of([*map(self.cases, order)])]
                yield [*cases, [Constraint(self._fraction(x)[1] * self._fraction(y)[1], "==")]]


def candidates(statements: Sequence[Any]) -> Iterator[Point]:
    """Points that may meet all of `statements`. If this ends with none, and does not raise, nothing does."""
    translation, solver = _Translation(statements), Solver()
    stated = [translation.cases(statement) for statement in statements]
    if not any(all(c.allows(0) for c in case if c.poly.is_zero()) for case in _all_of(stated)):
        return  # an identity, for which nothing need be known of the functions in it
    skipped = False
    for case in _all_of(
        [*stated, *map(translation.definition, translation.unknowns), *translation.monotony()]
    ):
        try:
            for solution in solver.solutions(case):
                yield {
                    node: solution.get(i, sympy.S.One)
                    for i, node in enumerate(translation.unknowns)
                    if node.is_Symbol
                }
        except TooHardError:
            skipped = True
    if skipped:
        raise TooHardError
