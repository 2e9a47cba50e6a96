"""Real solutions of polynomial equations and inequalities, by cylindrical decomposition.

Strict inequalities describe an open set, which is empty unless it holds a whole open cell. Each such cell has
a rational point. Equations are factored, substituted away, or looked for on the walls between cells.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import sympy
from flint import fmpq, fmpq_poly

from ...errors import LqrcheckError

# The work is doubly exponential in the variables. These limits keep it to seconds, on any machine alike.
#: Cases and sample points for one question.
_STEPS = 20_000
#: The terms that a resultant may have, and the polynomials in one projection.
_TERMS, _POLYNOMIALS = 10_000, 120
#: The degree of a polynomial whose roots are isolated, and the sum of the degrees in a resultant.
_DEGREE, _RESULTANT_DEGREE = 400, 40
#: The product of the degrees of equations that are given a Gröbner basis.
_BEZOUT = 64


class TooHardError(LqrcheckError):
    """The question is past what the decomposition attempts."""


class Constraint(NamedTuple):
    """`poly`, one of flint's, compared with zero by ">", ">=", "==" or "!="."""

    poly: Any
    operator: str

    def allows(self, value: Any) -> bool:
        return bool({">": value > 0, ">=": value >= 0, "==": value == 0, "!=": value != 0}[self.operator])


#: Sympy numbers, by the index of the variable. One that is left out may be anything.
Solution = dict[int, Any]


def _variables(poly: Any) -> set[int]:
    return {i for i, degree in enumerate(poly.degrees()) if degree > 0}


def _factors(polys: Sequence[Any]) -> list[Any]:
    return list({str(factor): factor for poly in polys for factor, _ in poly.factor()[1]}.values())


def _coefficients(poly: Any, v: int) -> list[Any]:
    """Of each power of variable `v`, from the lowest."""
    parts: list[dict[Any, Any]] = [{} for _ in range(max(poly.degrees()[v], 0) + 1)]
    for powers, c in poly.terms():
        parts[powers[v]][(*powers[:v], 0, *powers[v + 1 :])] = c
    return [poly.context().from_dict(part) for part in parts]


def _constant(poly: Any) -> Any:
    return fmpq(0) if poly.is_zero() else poly.leading_coefficient()


def _rational(x: Any) -> Any:
    return sympy.Rational(int(x.p), int(x.q))


def _expression(poly: Any, values: Any) -> Any:
    return sympy.Add(
        *(
            _rational(c) * sympy.Mul(*(values[i] ** int(k) for i, k in enumerate(powers) if k))
            for powers, c in poly.terms()
        )
    )


def _simplest(low: Any, high: Any) -> Any:
    """A fraction of least denominator strictly between two others."""
    if high <= 0:
        return -_simplest(-high, -low)
    if low < 0:
        return fmpq(0)
    whole = low.floor()
    if whole + 1 < high:
        return fmpq(whole + 1)
    if low == whole:
        return whole + 1 / fmpq((1 / (high - whole)).floor() + 1)
    return whole + 1 / _simplest(1 / (high - whole), 1 / (low - whole))


def _samples(polys: Sequence[Any]) -> list[Any]:
    """A rational in each of the intervals into which the real roots of `polys` cut the line, in order."""

    def fraction(x: Any) -> Any:
        mantissa, exponent = x.man_exp()
        return mantissa * fmpq(2) ** int(exponent)

    product: Any = math.prod(polys, start=fmpq_poly([1]))
    if product.degree() > _DEGREE:
        raise TooHardError
    product //= product.gcd(product.derivative())  # the roots of a square-free one are enclosed apart
    roots = [root.real for root, _ in product.numer().complex_roots() if root.imag.is_zero()]
    balls = sorted((fraction(root.mid()), fraction(root.rad())) for root in roots)
    if not balls:
        return [fmpq(1)]
    ends = [(middle - radius, middle + radius) for middle, radius in balls]
    if any(below[1] >= above[0] for below, above in pairwise(ends)):
        raise TooHardError
    between = [_simplest(below[1], above[0]) for below, above in pairwise(ends)]
    return [fmpq(ends[0][0].ceil() - 1), *between, fmpq(ends[-1][1].floor() + 1)]


def _resultant(p: Any, q: Any, v: int) -> Any:
    m, n = int(p.degrees()[v]), int(q.degrees()[v])
    dense = math.prod(int(m * q.degrees()[w] + n * p.degrees()[w] + 1) for w in _variables(p * q) - {v})
    if m + n > _RESULTANT_DEGREE or min(dense, len(p) ** n * len(q) ** m) > _TERMS:
        raise TooHardError
    return p.resultant(q, v)


def _project(polys: list[Any], first: int | None) -> list[tuple[int, list[Any]]]:
    """Each variable, in the order of choosing, with the polynomials whose roots bound its cells."""
    levels: list[tuple[int, list[Any]]] = []
    left = sorted(set().union(*map(_variables, polys)))
    while left:
        if len(polys) > _POLYNOMIALS:
            raise TooHardError
        costs = {w: sorted((poly.degrees()[w] for poly in polys), reverse=True) for w in left}
        v = min(left, key=costs.__getitem__) if levels or first is None else first
        level = [poly for poly in polys if v in _variables(poly)]
        lower = [poly for poly in polys if v not in _variables(poly)]
        mixed = [poly for poly in level if len(_variables(poly)) > 1]
        lower += [_coefficients(poly, v)[-1] for poly in mixed]
        lower += [_resultant(poly, poly.derivative(v), v) for poly in mixed if poly.degrees()[v] > 1]
        lower += [_resultant(p, q, v) for p, q in combinations(level, 2) if p in mixed or q in mixed]
        levels.append((v, level))
        left.remove(v)
        polys = _factors(lower)
    return levels[::-1]


def _eliminated(constraint: Constraint, v: int, rest: Any, slope: Any) -> Constraint:
    """`constraint` where slope·v + rest = 0, cleared of its denominator by an even power."""
    parts = _coefficients(constraint.poly, v)
    degree = len(parts) - 1
    if degree and min(len(rest), len(slope)) > 1 and (len(rest) + len(slope)) * degree**2 > _TERMS:
        raise TooHardError
    poly = sum(part * (-rest) ** k * slope ** (degree - k) for k, part in enumerate(parts))
    return constraint._replace(poly=poly * slope if degree % 2 and constraint.operator != "==" else poly)


def _basis(equations: list[Any]) -> list[Any]:
    if math.prod(int(poly.total_degree()) for poly in equations) > _BEZOUT:
        return equations
    context = equations[0].context()
    names = sympy.symbols(f"x:{context.nvars()}")[::-1]
    basis = sympy.groebner([_expression(poly, names[::-1]) for poly in equations], *names, domain="QQ")
    return [context.from_dict({k[::-1]: fmpq(c.p, c.q) for k, c in poly.terms()}) for poly in basis.polys]


class Solver:
    """Answers one question, which may have many cases, within one budget."""

    def __init__(self) -> None:
        self._steps = 0

    def _step(self) -> None:
        self._steps += 1
        if self._steps > _STEPS:
            raise TooHardError

    def solutions(self, constraints: list[Constraint], reduced: bool = False) -> Iterator[Solution]:
        """Some solutions, and at least one if there is any. `reduced`: a Gröbner basis was taken already."""
        self._step()
        if not all(c.allows(_constant(c.poly)) for c in constraints if c.poly.is_constant()):
            return
        constraints = [c for c in constraints if not c.poly.is_constant()]
        equations = [c.poly for c in constraints if c.operator == "=="]
        others = [c for c in constraints if c.operator != "=="]

        def given(*polys: Any) -> list[Constraint]:
            return [*(Constraint(poly, "==") for poly in polys), *others]

        for i, equation in enumerate(equations):
            factors, rest = _factors([equation]), equations[:i] + equations[i + 1 :]
            if factors[0].total_degree() < equation.total_degree():
                for factor in factors:
                    yield from self.solutions(given(factor, *rest), reduced)
                return
        linear = [
            (_coefficients(equation, v)[1].total_degree(), len(equation), i, v)
            for i, equation in enumerate(equations)
            for v in _variables(equation)
            if equation.degrees()[v] == 1
        ]
        weak = [c for c in others if c.operator == ">="]
        if linear:
            *_, i, v = min(linear)
            yield from self._substitute(equations.pop(i), v, given(*equations))
        elif weak:
            constraints.remove(weak[0])
            for operator in (">", "=="):
                yield from self.solutions([*constraints, Constraint(weak[0].poly, operator)], reduced)
        elif not equations:
            yield from self._cells(others, None)
        elif len(equations) == 1:
            # Near a smooth point of the surface, some lie on a wall. That leaves its singular points.
            [surface] = equations
            yield from self._cells(others, surface)
            slopes = [surface.derivative(v) for v in _variables(surface)]
            yield from self.solutions(given(surface, *slopes))
        elif not reduced:
            yield from self.solutions(given(*_basis(equations)), True)
        elif not any(self._misses(equation, others) for equation in equations):
            raise TooHardError

    def _misses(self, surface: Any, strict: list[Constraint]) -> bool:
        """Whether `surface` has no singular point at all, and certainly no point that meets `strict`."""
        basis = _basis([surface, *(surface.derivative(v) for v in _variables(surface))])
        return basis[0].is_constant() and next(self._cells(strict, surface), None) is None

    def _substitute(self, equation: Any, v: int, others: list[Constraint]) -> Iterator[Solution]:
        rest, slope = _coefficients(equation, v)
        without = [Constraint(slope, "!="), *(_eliminated(c, v, rest, slope) for c in others)]
        for solution in self.solutions(without):
            known = dict.fromkeys(_variables(equation), sympy.S.One) | solution
            yield known | {v: -_expression(rest, known) / _expression(slope, known)}
        yield from self.solutions([Constraint(slope, "=="), Constraint(rest, "=="), *others])

    def _cells(self, strict: list[Constraint], surface: Any) -> Iterator[Solution]:
        """A point in each open cell that meets `strict`, or on each wall of one that lies in `surface`."""
        polys, last = [c.poly for c in strict], None
        if surface is not None:
            if any(not poly.gcd(surface).is_constant() for poly in polys):
                return
            polys.append(surface)
            last = min(_variables(surface), key=lambda v: surface.degrees()[v])
        levels = _project(_factors(polys), last)

        def lift(point: dict[int, Any], waiting: list[Constraint]) -> Iterator[Solution]:
            if len(point) == len(levels):
                yield {v: _rational(x) for v, x in point.items()}
                return
            v, level = levels[len(point)]

            def line(poly: Any) -> Any:
                return fmpq_poly([_constant(part) for part in _coefficients(poly.subs(point), v)])

            due = [_variables(c.poly) <= {v, *point} for c in waiting]
            tests = [(c, line(c.poly)) for c, now in zip(waiting, due, strict=True) if now]
            later = [c for c, now in zip(waiting, due, strict=True) if not now]
            samples = _samples([line(poly) for poly in level])
            inside = [x for x in samples if all(c.allows(poly(x)) for c, poly in tests)]
            self._step()
            if v != last:
                for x in inside:
                    yield from lift(point | {v: x}, later)
                return
            # No other polynomial vanishes on a wall, so each has there the sign that it has just below.
            curve = line(surface)
            below = [x for x, y in pairwise(samples) if curve(x) * curve(y) < 0]
            for k, x in enumerate(below):
                if x in inside:
                    poly = sympy.Poly(map(_rational, curve.coeffs()[::-1]), sympy.Symbol("r"))
                    yield {w: _rational(y) for w, y in point.items()} | {v: sympy.rootof(poly, k)}

        yield from lift({}, strict)
