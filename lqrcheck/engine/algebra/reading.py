"""One call of a symbolic claim, as exact statements."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import sympy

from ...claims.claim import Claim
from ...claims.relations import Link, Relation
from ...errors import InputError
from ..evaluation import relate
from .conditions import Condition, of_atoms, of_operation, operations
from .domains import Domain, Intervals, interval, symbol_in
from .numbers import Point, compared, exact
from .watching import Question, Record, watching

_OPERATORS = {"≤": "<=", "⪯": "<=", "<": "<", "≥": ">=", "=": "=="}


class Premise(NamedTuple):
    """A hypothesis, as statements that must all hold. One given as a relation also has its links."""

    name: str
    statements: list[Any]
    links: list[Link]


@dataclass
class Reading:
    """`own` is the symbols that the claim brings itself. `replaced` is what it substituted for."""

    links: list[Link]
    premises: list[Premise]
    conditions: list[Condition]
    own: list[Any]
    replaced: set[Any]

    def hypotheses(self, count: int | None = None) -> list[Any]:
        return [statement for premise in self.premises[:count] for statement in premise.statements]

    def fixed(self) -> Point:
        """An ordinary value for each of the claim's own symbols."""
        sizes = {
            x: sympy.Integer(i + 2) if x.is_integer else sympy.Rational(2, 2 * i + 5)
            for i, x in enumerate(self.own)
        }
        return {x: -size if x.is_nonpositive else size for x, size in sizes.items()}


def statement_of(link: Link) -> Any:
    sides = [link.measured, link.bound]
    if any(map(_is_unbounded, sides)):  # every finite side compares with it alike
        x, y = (side if _is_unbounded(side) else 0 for side in sides)
        return sympy.Rel(x, y, _OPERATORS[link.sign])
    return compared(link.measured, _OPERATORS[link.sign], link.bound)


def _is_unbounded(side: Any) -> bool:
    return side in (sympy.oo, -sympy.oo)


def _side(side: Any) -> Any:
    side = exact(side)
    if not isinstance(side, sympy.Expr):
        raise InputError(f"A side of a relation must be a number or an expression, not {side}.")
    return side.doit() if side.has(sympy.Sum, sympy.Product, sympy.Integral, sympy.Derivative) else side


def _entries(links: list[Link]) -> Iterator[Link]:
    """The links between exact scalars that `links` stand for."""
    for link in links:
        pairs = np.broadcast(*(np.array(side, dtype=object) for side in (link.measured, link.bound)))
        if not pairs.size or (link.sign == "⪯" and pairs.size > 1):
            raise InputError("A symbolic claim compares scalars, or arrays that have entries, one by one.")
        for i, (x, y) in enumerate(pairs, 1):
            label = f"{link.label}, entry {i}".removeprefix(", ") if pairs.size > 1 else link.label
            yield Link(link.sign, _side(x), _side(y), label)


def _premise(name: str, condition: Any) -> Premise:
    if isinstance(condition, Relation):
        links = list(_entries(condition.links))
        return Premise(name, [statement_of(link) for link in links], links)
    parts = list(np.array(condition, dtype=object).flat)
    if not all(isinstance(part, bool | np.bool_ | Question) or _is_comparison(part) for part in parts):
        raise InputError(f"The hypothesis {name!r} must be a comparison or one relation.")
    parts = [exact(bool(part) if isinstance(part, np.bool_) else part) for part in parts]
    return Premise(name, [x if x.is_Relational else sympy.to_nnf(x, simplify=False) for x in parts], [])


def _is_comparison(x: Any) -> bool:
    if isinstance(x, sympy.logic.boolalg.BooleanFunction):
        return all(map(_is_comparison, x.args))
    return x is sympy.true or x is sympy.false or isinstance(x, sympy.Rel)


def _read(claim: Claim, values: dict[str, Any], record: Record, ends: list[Any]) -> Reading:
    with watching(record):
        returned = relate(claim, values, record)
    links = list(_entries(returned))
    premises = [_premise(name, condition) for name, condition in record.deferred]
    every = [*links, *(link for premise in premises for link in premise.links)]
    parts = [*ends, *(side for link in every for side in (link.measured, link.bound))]
    parts += [statement for premise in premises if not premise.links for statement in premise.statements]
    parts = [part for part in parts if not _is_unbounded(part)]

    arguments = set().union(*(value.free_symbols for value in values.values()))
    present = set().union(*(part.free_symbols for part in parts))
    done = dict.fromkeys([*record.operations, *(step for part in parts for step in operations(part))])
    conditions = [condition for step in done for condition in of_operation(step)]
    conditions += [condition for part in parts for condition in of_atoms(part)]
    # A placeholder that is gone was asked for its conditions again, when it was substituted for.
    gone = record.replaced - present - arguments
    conditions = [c for c in conditions if not c.subject.free_symbols & gone]
    # Python may tell apart symbols that are only labels, such as the variables of a polynomial.
    labels = {x for c in record.branches for x in c.statement.free_symbols} - present - arguments
    conditions += [c for c in record.branches if not set(c.statement.args) <= labels]
    hidden = set().union(*(c.statement.free_symbols for c in conditions)) - present - arguments
    own = [*sorted(present - arguments, key=str), *sorted(hidden, key=str)]
    return Reading(links, premises, list(dict.fromkeys(conditions)), own, record.replaced)


def in_symbols(claim: Claim, domain: Domain) -> tuple[Reading, Intervals]:
    """The claim with a symbol for each argument, and the intervals of those symbols."""
    record, symbols, intervals = Record(dropped=claim.dropped), dict[str, Any](), Intervals()
    with watching(record):
        for name, ends in domain.items():
            low, high = interval(ends, symbols)
            symbols[name] = symbol_in(name, low, high)
            intervals[symbols[name]] = low, high
    return _read(claim, symbols, record, [end for ends in intervals.values() for end in ends]), intervals


def in_numbers(claim: Claim, values: dict[str, Any]) -> Reading | None:
    """The claim on exact numbers, or None if it needs symbols, as to differentiate or substitute for one."""
    try:
        reading = _read(claim, values, Record(dropped=claim.dropped), [])
    except Exception:  # a slip in the claim shows when it is called with symbols
        return None
    return None if reading.replaced & set(values.values()) else reading
