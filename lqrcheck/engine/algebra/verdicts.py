"""The verdict on a symbolic claim."""

import inspect
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import sympy

from ...claims.claim import Claim
from ...claims.relations import Link
from ..results import Result, conclude
from .conditions import Condition
from .domains import Domain, coordinates
from .numbers import Point, compared, negation, shown, truth, value_at
from .reading import Reading, in_numbers, in_symbols, statement_of
from .regions import Region, explosive

#: Where each argument is put, as in `coordinates`, when the function is called on numbers.
_SPREAD = [sympy.Rational(x) for x in ("1", "1/9", "9", "3/7", "7/3")]
#: The most such calls. Each costs as much as reading the claim did.
_CALLS = 20
#: The points among which those that each hypothesis excludes are counted.
_COUNTED = 50


def _named(point: Point) -> str:
    return " at " + ", ".join(f"{x.name} = {value}" for x, value in point.items()) if point else ""


def _constants(constants: Any) -> Iterator[Any]:
    """The numbers written in a function's code."""
    for constant in constants:
        if inspect.iscode(constant):
            yield from _constants(constant.co_consts)
        elif isinstance(constant, tuple | frozenset):
            yield from _constants(constant)
        elif type(constant) in (int, float) and abs(constant) < float("inf"):
            yield sympy.Rational(repr(constant))


def _differs(claim: Claim, reading: Reading, point: Point) -> bool:
    """Whether the function, called on the numbers of `point`, says something else than it did of symbols."""
    again = in_numbers(claim, {x.name: value for x, value in point.items() if x not in reading.own})
    if again is None:
        return False
    # A dummy symbol is a new one in each call.
    by_name = {x.name: value for x, value in point.items() if x in reading.own}
    there = {**again.fixed(), **{x: by_name[x.name] for x in again.own if x.name in by_name}}
    met = all(truth(statement, point) for statement in reading.hypotheses())
    if met != all(truth(statement, there) for statement in again.hypotheses()):
        return True
    if not met or [link.sign for link in reading.links] != [link.sign for link in again.links]:
        return met
    return any(
        truth(compared(value_at(x, point), "!=", value_at(y, there)), {})
        for first, second in zip(reading.links, again.links, strict=True)
        for x, y in ((first.measured, second.measured), (first.bound, second.bound))
    )


def _hidden_branch(claim: Claim, reading: Reading, region: Region, inside: Point) -> Point | None:
    """A point that shows a branch which sympy was never asked about, such as one on a type or a hash."""
    intervals, whole = region.intervals, replace(region, hypotheses=[])
    count = len(_SPREAD)
    spread = (
        {**inside, **coordinates(intervals, [_SPREAD[(k + i) % count] for i in range(len(intervals))])}
        for k in range(count)
    )
    written = sorted(set(_constants([inspect.unwrap(claim.function).__code__])))
    special = ({**inside, x: value} for value in written for x in intervals)
    distinct = {tuple(point.values()): point for point in chain([inside], spread, special)}.values()
    points = (point for point in distinct if all(truth(fact, point) for fact in whole.facts))
    return next((point for point in islice(points, _CALLS) if _differs(claim, reading, point)), None)


def _refutation(claim: Claim, reading: Reading, region: Region, link: Link) -> dict[str, Any] | None:
    conditions = [condition.statement for condition in reading.conditions]
    for point in islice(region.points([negation(statement_of(link))], conditions), _CALLS):
        if not _differs(claim, reading, point):
            return {
                "witness": {x.name: float(point[x]) for x in region.intervals},
                "message": f"It fails{_named({x: point[x] for x in [*region.intervals, *region.own]})}.",
                "measured": float(value_at(link.measured, point)),
                "bound": float(value_at(link.bound, point)),
                "link": link.label,
            }
    return None


def _doubt(condition: Condition, region: Region) -> str:
    """Why a condition that was not proved stands in the way."""
    statement = condition.statement
    if statement is sympy.false:
        return f"It may have no value: {shown(condition.subject)} is not known to be a finite real number."
    point = next(region.points([negation(statement)]), None)
    if condition.kind == "branch":
        test = f"{shown(statement.lhs)} == {shown(statement.rhs)}"
        place = "may hold somewhere" if point is None else f"holds{_named(point)}"
        return f"The function branches on {test}, which {place}. Use sympy.Piecewise or lq.assume."
    need = f"{shown(condition.subject)} needs {shown(statement)}"
    if statement.is_Relational and statement.rel_op == "!=":
        need = f"it divides by {shown(statement.lhs)}" if condition.kind == "denominator" else need
    if point is None:
        return f"It could not be shown to have a value everywhere: {need}."
    return f"It has no value{_named(point)}: {need}. Narrow the domain, or use lq.assume."


def _is_formal(condition: Condition, reading: Reading) -> bool:
    """Whether it is a pole of an identity, in symbols for which the claim states no domain."""
    symbols = condition.statement.free_symbols
    identity = all(link.sign == "=" for link in reading.links)
    return identity and condition.kind == "denominator" and bool(symbols) and symbols <= set(reading.own)


def _judge(claim: Claim, reading: Reading, region: Region) -> tuple[str, dict[str, Any]]:
    def before(condition: Condition) -> Region:
        return replace(region, hypotheses=reading.hypotheses(condition.after))

    doubts = [c for c in reading.conditions if not before(c).proves(c.statement)]
    poles = list(dict.fromkeys(c.statement for c in doubts if _is_formal(c, reading)))
    doubts = [c for c in doubts if not _is_formal(c, reading)]
    inside = None if region.is_empty() else next(region.points(poles), None)
    if inside is None and not doubts:
        what = "lies in the domain" + (" and meets the hypotheses" if reading.premises else "")
        what += " and gives the sides a value" if poles else ""
        return "vacuous", {"message": f"No point {'' if region.is_empty() else 'was found that '}{what}."}
    if unreal := [c for c in doubts if c.statement is sympy.false]:
        return "unconfirmed", {"message": _doubt(unreal[0], region)}

    unproved = [link for link in reading.links if not region.proves(statement_of(link))]
    for link in unproved:
        if evidence := _refutation(claim, reading, region, link):
            return "refuted", {"certified": True, **evidence}
    if doubts or inside is None:
        return "unconfirmed", {"message": _doubt(doubts[0], before(doubts[0]))}
    if (point := _hidden_branch(claim, reading, region, inside)) is not None:
        message = (
            f"The function branches on its arguments: it says one thing of symbols, another{_named(point)}."
        )
        return "unconfirmed", {"message": message}
    if unproved:
        part = f" for {unproved[0].label}" if unproved[0].label else ""
        return "unconfirmed", {"message": f"Neither a proof nor a counterexample was found{part}."}
    factors = {f.as_base_exp()[0] for pole in poles for f in sympy.Mul.make_args(sympy.factor(pole.lhs))}
    proviso = " and ".join(sorted(f"{shown(factor)} ≠ 0" for factor in factors if not factor.is_nonzero))
    return "proved", {"certified": True, "message": proviso and f"It holds wherever {proviso}."}


def settle(claim: Claim, domain: Domain, seed: int) -> Result:
    reading, intervals = in_symbols(claim, domain)
    delicate = frozenset().union(*map(explosive, reading.hypotheses()))
    region = Region(intervals, reading.own, reading.hypotheses(), seed, delicate)
    verdict, evidence = _judge(claim, reading, region)
    excluded = {premise.name: 0 for premise in reading.premises}
    for point in islice(replace(region, hypotheses=[]).points(), _COUNTED if excluded else 0):
        for name, statements, _ in reading.premises:
            excluded[name] += not all(truth(statement, point) for statement in statements)
    return conclude(claim, verdict, hypotheses=excluded, **evidence)
