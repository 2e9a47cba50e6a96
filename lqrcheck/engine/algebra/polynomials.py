"""Statements about real expressions, restated as polynomial constraints.

Each root, maximum or other function becomes a variable, tied to its arguments by what is known of it. Every
point that meets the statements is then a solution, so having none is a proof. The converse may fail.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, combinations
from typing import Any

import sympy
from flint import fmpq, fmpq_mpoly_ctx
from sympy.core.evalf import PrecisionExhausted

from .numbers import Point, compared, negation
from .solving import Solver, TooHardError

#: The highest power that is multiplied out. More would take minutes.
_POWER = 200
#: The digits to which a constant such as π is enclosed: far more than a typed decimal has.
_DIGITS = 30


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


class _Translation:
    def __init__(self, statements: Sequence[Any]) -> None:
        self.unknowns = list(dict.fromkeys(chain.from_iterable(map(_unknowns, statements))))
        context = fmpq_mpoly_ctx.get(("x", len(self.unknowns) + 1), "lex")  # flint needs at least one
        self.solver = Solver(len(self.unknowns))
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

    def formula(self, statement: Any) -> Any:
        """That `statement` holds, and its sides have no pole."""
        solver = self.solver
        if isinstance(statement, sympy.And | sympy.Or):
            join = solver.all_of if isinstance(statement, sympy.And) else solver.any_of
            return join(map(self.formula, statement.args))
        if not statement.is_Relational:
            return solver.all_of([]) if statement else solver.any_of([])
        top, bottom = self._fraction(sympy.Add(statement.lhs, -statement.rhs, evaluate=False))
        poly = top if statement.rel_op in ("==", "!=") else top * bottom
        return solver.all_of([solver.sign(poly, statement.rel_op), solver.sign(bottom, "!=")])

    def _either(self, alternatives: Sequence[Sequence[Any]], arguments: Sequence[Any]) -> Any:
        """That all statements of one of `alternatives` hold, unless one of `arguments` has a pole."""
        solver = self.solver
        poles = [solver.sign(self._fraction(x)[1], "==") for x in arguments if isinstance(x, sympy.Expr)]
        return solver.any_of([*(solver.all_of(map(self.formula, facts)) for facts in alternatives), *poles])

    def definition(self, node: Any) -> Any:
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
        return self._either(alternatives, node.args)

    def monotony(self) -> Iterator[Any]:
        """That two exponentials, or two logarithms, are in the order of their arguments."""
        for function in (sympy.exp, sympy.log):
            for f, g in combinations([node for node in self.unknowns if isinstance(node, function)], 2):
                x, y = f.args[0], g.args[0]
                orders = [(compared(x, sign, y), compared(f, sign, g)) for sign in ("<", "==", ">")]
                yield self._either(orders, (x, y))


def candidates(statements: Sequence[Any]) -> Iterator[Point]:
    """Points that may meet all of `statements`. If this ends with none, and does not raise, nothing does."""
    translation = _Translation(statements)
    formulas = [*map(translation.formula, statements)]
    formulas += [*map(translation.definition, translation.unknowns), *translation.monotony()]
    symbols = {i: node for i, node in enumerate(translation.unknowns) if node.is_Symbol}
    for values in translation.solver.solutions(formulas, list(symbols)):
        yield dict(zip(symbols.values(), values, strict=True))
