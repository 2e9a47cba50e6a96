"""`lq.symbolic`: scalar algebra, proved by sympy or refuted at an exact rational point."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from inspect import isfunction
from typing import Any, Unpack

import sympy

from ...claims.claim import Claim, Decorator, Options
from ...claims.relations import Link
from ...claims.trace import Trace
from ...errors import InputError
from ...families import fixed
from ...families._input import Values, call
from ..budgets import Settings, generator
from ..evaluation import guarded, relate
from ..results import Result, conclude
from ..summary import Evaluation, Request
from ..tasks import Plan, Task
from ..tolerances import EXACT_DIGITS, EXACT_TIE, SAME_IN_BALLS
from .rule import Observation, Rule

_GRID = [sympy.Rational(x) for x in ("1", "2", "1/2", "9", "1/9", "999", "1/999", "999999999", "1/999999999")]
_POINTS = 300
#: The ordinary points of a domain, for a baseline.
_ORDINARY = 3

Domain = Mapping[str, tuple[Any, Any]]


def symbolic(domain: Domain, **options: Unpack[Options]) -> Decorator:
    """Scalar algebra for sympy to prove. `domain` gives each argument's open interval, in order.

    An end is a number, infinity, or a function of earlier arguments.
    """
    return Symbolic(domain=domain).decorator(fixed(), options)


@dataclass(frozen=True, kw_only=True)
class Symbolic(Rule):
    name = "symbolic"
    success = "proved"
    domain: Domain

    def supplies(self, name: str) -> bool:
        return True

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(self.domain)

    def accept(self, claim: Claim, system: Mapping[str, Any]) -> Values:
        return {name: system[name] for name in self.domain if name in system}

    def decide(self, claim: Claim, settings: Settings, witnesses: list[Values]) -> Plan[Result]:
        [result] = yield [Task(_attempt, claim, (settings.seed,))]
        return result

    def summarise(self, claim: Claim, system: Mapping[str, Any], request: Request) -> Plan[Evaluation]:
        yield from ()
        holds = _ranges(self.domain, _point(self.domain, system))
        link = max(numbers_at(claim, self.domain, system), key=_broken)
        result = Evaluation(claim.id, self.name, link.sign, float(link.measured), float(link.bound))
        result.assumptions, result.violated = holds, _broken(link) and all(holds.values())
        return result

    def observe(self, claim: Claim, values: Values) -> list[Observation]:
        links = numbers_at(claim, self.domain, values)
        trace = Trace(links=[link._replace(measured=float(link[1]), bound=float(link[2])) for link in links])
        return [Observation(trace, True, SAME_IN_BALLS)]

    def ordinary(self, claim: Claim) -> list[Values]:
        drawn = generator(0, "baseline").uniform(0.2, 3, (_ORDINARY, len(self.domain))).round(3)
        points = [coordinates(self.domain, free.tolist()) for free in drawn]
        return [{name: float(f"{float(x):.6g}") for name, x in point.items()} for point in points]


def _meant(number: sympy.Float) -> sympy.Rational:
    """The short decimal or the simple fraction, such as 1 / 3, of which `number` is the rounding."""
    value = float(number)
    for guess in (sympy.Rational(f"{value:.10g}"), sympy.Rational(value).limit_denominator(10**4)):
        if math.isclose(guess, value, rel_tol=1e-15):
            return guess
    raise InputError(f"{value} is a rounded number. Write it exactly, with sympy.sqrt or sympy.Rational.")


def _exact(x: Any) -> Any:
    x = sympy.sympify(x, strict=True)
    return x.xreplace({number: _meant(number) for number in x.atoms(sympy.Float)})


def _interval(ends: tuple[Any, Any], earlier: dict[str, Any]) -> list[Any]:
    return [_exact(call(end, earlier) if isfunction(end) else end) for end in ends]


def coordinates(domain: Domain, free: list[Any]) -> dict[str, Any]:
    """Map positive numbers, one for each argument, onto the claim's open intervals."""
    values: dict[str, Any] = {}
    for (name, ends), t in zip(domain.items(), map(_exact, free), strict=True):
        low, high = _interval(ends, values)
        if low == -sympy.oo:
            values[name] = t - 1 / t if high == sympy.oo else high - t
        else:
            values[name] = low + t if high == sympy.oo else low + (high - low) * t / (1 + t)
    return values


def links_at(claim: Claim, values: dict[str, Any]) -> list[Link]:
    links = relate(claim, values, Trace())
    exact = [[_exact(side) for side in link[1:3]] for link in links]
    return [Link(link.sign, x, y, link.label) for link, (x, y) in zip(links, exact, strict=True)]


def numbers_at(claim: Claim, domain: Domain, values: Mapping[str, Any]) -> list[Link]:
    """The links at one point. Symbols that the claim brings itself take fixed values in (0, 1)."""
    links = links_at(claim, _point(domain, values))
    symbols = sorted(
        {symbol for link in links for side in link[1:3] for symbol in side.free_symbols}, key=str
    )
    fixed = {symbol: sympy.Rational(2, 2 * i + 5) for i, symbol in enumerate(symbols)}
    return [Link(sign, x.xreplace(fixed), y.xreplace(fixed), label) for sign, x, y, label in links]


def _slack(link: Link) -> Any:
    return link.measured - link.bound if link.sign == "≥" else link.bound - link.measured


def _proved(link: Link) -> bool:
    slack = sympy.factor(sympy.together(_slack(link)))
    if link.sign == "=":
        return bool(slack == 0 or sympy.simplify(slack) == 0)
    if slack.is_nonnegative or sympy.simplify(slack).is_nonnegative:
        return True
    if len(slack.free_symbols) != 1 or not slack.is_rational_function():
        return False
    # A rational function keeps one sign on (0, ∞) if no factor of odd multiplicity has a root there.
    top, bottom = sympy.fraction(slack)
    product = sympy.Poly(top * bottom, *slack.free_symbols)
    if not all(coefficient.is_Rational for coefficient in product.coeffs()):
        return False
    constant, factors = product.sqf_list()
    odd = [factor for factor, power in factors if power % 2]
    rootless = all(factor.count_roots(0) == (factor.eval(0) == 0) for factor in odd)
    return rootless and bool(constant * math.prod(factor.eval(1) for factor in odd) > 0)


def _points(count: int, seed: int) -> Iterator[list[Any]]:
    yield from map(list, itertools.islice(itertools.product(_GRID, repeat=count), _POINTS))
    rng = generator(seed, "points")
    for _ in range(_POINTS):
        yield [sympy.Rational(f"{10 ** (2 * rng.standard_normal()):.2g}") for _ in range(count)]


def _broken(link: Link) -> bool:
    slack = _slack(link)
    if (
        not slack.is_Rational
        and abs(slack.evalf(EXACT_DIGITS)) < EXACT_TIE * (abs(link.bound) + abs(link.measured)).evalf()
    ):
        return False
    return bool(slack.is_nonzero if link.sign == "=" else slack.is_negative)


def _point(domain: Domain, values: Mapping[str, Any]) -> dict[str, Any]:
    if missing := [name for name in domain if not isinstance(values.get(name), int | float)]:
        raise InputError(f"{missing[0]} must be given as a number: use --set {missing[0]}=VALUE.")
    return {name: sympy.Rational(repr(float(values[name]))) for name in domain}


def _ranges(domain: Domain, point: dict[str, Any]) -> dict[str, bool]:
    ranges = {name: _interval(ends, point) for name, ends in domain.items()}
    return {f"{name} in range": bool(low < point[name] < high) for name, (low, high) in ranges.items()}


def _settle(claim: Claim, domain: Domain, seed: int) -> Result:
    symbols = [sympy.Dummy(name, positive=True) for name in domain]
    links = links_at(claim, coordinates(domain, symbols))
    unproved = [link for link in links if not _proved(link)]
    if not unproved:
        return conclude(claim, "proved", certified=True)
    for point, link in itertools.product(_points(len(symbols), seed), unproved):
        there = dict(zip(symbols, point, strict=True))
        at = link._replace(measured=link.measured.subs(there), bound=link.bound.subs(there))
        if at.measured.is_real and at.bound.is_real and _broken(at):
            values = coordinates(domain, point)
            if not all(_ranges(domain, values).values()):
                continue  # an interval whose ends depend on other arguments is empty here
            witness = {name: float(value) for name, value in values.items()}
            sides = {"measured": float(at.measured), "bound": float(at.bound), "link": link.label}
            message = "It fails at " + ", ".join(f"{name} = {value}" for name, value in values.items()) + "."
            return conclude(claim, "refuted", certified=True, witness=witness, message=message, **sides)
    return conclude(claim, "unconfirmed", message="sympy found neither a proof nor a counterexample.")


def _attempt(claim: Claim, seed: int) -> Result:
    assert isinstance(claim.rule, Symbolic)
    return guarded(claim, partial(_settle, claim, claim.rule.domain, seed))
