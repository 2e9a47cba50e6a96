"""The record of one call of a claim: its hypotheses, the formulas that it evaluates, and its links."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..errors import LqrcheckError
from .relations import Link


class Excluded(LqrcheckError):
    """The instance does not meet a hypothesis."""


class Hypothesis(NamedTuple):
    """A hypothesis as met by one instance. One given as a relation also has its tightest link and ratio."""

    name: str
    holds: bool
    link: Link | None = None
    ratio: float | None = None


@dataclass
class Trace:
    """The record of one call. With `enforce` off, the claim carries on past a failed hypothesis."""

    enforce: bool = True
    dropped: frozenset[str] = frozenset()
    hypotheses: list[Hypothesis] = field(default_factory=list)
    formulas: list[tuple[Any, Any]] = field(default_factory=list)  # each with its value
    links: list[Link] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


ACTIVE: ContextVar[Trace | None] = ContextVar("trace", default=None)
#: For each formula that an amendment replaces, the one that stands in for it.
REPLACEMENTS: ContextVar[Mapping[Any, Any]] = ContextVar("replacements", default={})  # noqa: B039 (never altered)


@contextmanager
def replaced(formulas: Mapping[Any, Any]) -> Iterator[None]:
    """Inside the block, calling a key of `formulas` evaluates its value."""
    outer = REPLACEMENTS.get()
    token = REPLACEMENTS.set({**outer, **{old: outer.get(new, new) for old, new in formulas.items()}})
    try:
        yield
    finally:
        REPLACEMENTS.reset(token)
