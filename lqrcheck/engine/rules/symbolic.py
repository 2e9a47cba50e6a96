"""`lq.symbolic`: scalar algebra, proved exactly or refuted at an exact point."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Unpack

import sympy

from ...claims.claim import Claim, Decorator, Options
from ...claims.relations import Link, number
from ...claims.trace import Hypothesis, Trace
from ...errors import InputError
from ...families import fixed
from ...families._input import Values
from ..algebra.domains import Domain, interval, placed, within
from ..algebra.numbers import Point, exact, shown, truth, value_at
from ..algebra.reading import Reading, in_numbers, in_symbols, statement_of
from ..algebra.verdicts import settle
from ..budgets import Settings, generator
from ..evaluation import guarded
from ..results import Result
from ..summary import Evaluation, Request
from ..tasks import Plan, Task
from ..tolerances import SAME_IN_BALLS
from .rule import Observation, Rule

#: The ordinary points of a domain, for a baseline.
_ORDINARY = 3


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
        values, result = _values(self.domain, system), Evaluation(claim.id, self.name)
        for name, ends in self.domain.items():
            facts = within(values[name], *interval(ends, values))
            result.assumptions[f"{name} in range"] = all(truth(fact, {}) for fact in facts)
        with result.excusing(claim):
            reading, point = guarded(claim, partial(_at, claim, self.domain, values))
            result.note(Trace(hypotheses=_hypotheses(reading, point)))
            links = _links(reading, point)
            broken = [truth(statement_of(link), point) is False for link in reading.links]
            result.sign, result.measured, result.bound, _ = links[broken.index(any(broken))]
            result.violated = any(broken) and all(result.assumptions.values())
        return result

    def observe(self, claim: Claim, values: Values) -> list[Observation]:
        reading, point = _at(claim, self.domain, _values(self.domain, values))
        trace = Trace(hypotheses=_hypotheses(reading, point), links=_links(reading, point))
        return [Observation(trace, True, SAME_IN_BALLS)]

    def ordinary(self, claim: Claim) -> list[Values]:
        points = []
        for free in generator(0, "baseline").uniform(0.2, 3, (_ORDINARY, len(self.domain))).round(3):
            point: dict[str, Any] = {}
            for (name, ends), t in zip(self.domain.items(), free.tolist(), strict=True):
                point[name] = placed(exact(t), *interval(ends, point))
            points.append({name: float(f"{float(x):.6g}") for name, x in point.items()})
        return points


def _values(domain: Domain, given: Mapping[str, Any]) -> dict[str, Any]:
    if missing := [name for name in domain if not isinstance(given.get(name), int | float)]:
        raise InputError(f"{missing[0]} must be given as a number: use --set {missing[0]}=VALUE.")
    return {name: sympy.Rational(repr(float(given[name]))) for name in domain}


def _at(claim: Claim, domain: Domain, values: dict[str, Any]) -> tuple[Reading, Point]:
    """The claim at `values`, and a value for each symbol that is left in it."""
    if reading := in_numbers(claim, values):
        return reading, reading.fixed()
    reading, intervals = in_symbols(claim, domain)
    return reading, {**reading.fixed(), **{symbol: values[symbol.name] for symbol in intervals}}


def _in_floats(link: Link, point: Point) -> Link:
    sides = (value_at(side, point) for side in (link.measured, link.bound))
    measured, bound = (z.real if not z.imag else float("nan") for z in map(complex, sides))
    return link._replace(measured=measured, bound=bound)


def _links(reading: Reading, point: Point) -> list[Link]:
    for condition in reading.conditions:
        if condition.kind != "branch" and truth(condition.statement, point) is False:
            raise InputError(f"The claim has no value here: {shown(condition.subject)} is not a real number.")
    return [_in_floats(link, point) for link in reading.links]


def _hypotheses(reading: Reading, point: Point) -> list[Hypothesis]:
    found = []
    for name, statements, links in reading.premises:
        holds = all(truth(statement, point) for statement in statements)
        sides = (_in_floats(link, point) for link in links)
        link = max(sides, key=lambda link: number(link.ratio()), default=None)
        found.append(Hypothesis(name, holds, link, number(link.ratio()) if link else None))
    return found


def _attempt(claim: Claim, seed: int) -> Result:
    assert isinstance(claim.rule, Symbolic)
    return guarded(claim, partial(settle, claim, claim.rule.domain, seed))
