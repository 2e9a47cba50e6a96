"""What a claim reports while it runs: its hypotheses, and the formulas that it evaluates."""

from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError, LqrcheckError
from .relations import Link, Relation, number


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


def _judge(name: str, condition: Any) -> Hypothesis:
    if not isinstance(condition, Relation):
        if (met := np.asarray(condition)).dtype != bool:
            raise InputError(f"The hypothesis {name!r} must be a comparison or one relation.")
        return Hypothesis(name, bool(met.all()))
    ratios = [link.ratio() for link in condition.links]
    holds = all(
        np.all(link.measured < link.bound) if link.sign == "<" else ratio <= 1
        for link, ratio in zip(condition.links, ratios, strict=True)
    )
    worst = max(range(len(ratios)), key=lambda i: number(ratios[i]))
    return Hypothesis(name, holds, condition.links[worst], number(ratios[worst]))


def assume(condition: Any, name: str) -> None:
    """State a named hypothesis. Instances that miss it are set aside, and counted.

    Prefer a relation such as `lq.le(x, y)` to `x <= y`: the search can then steer towards the
    hypothesis, and `eval` can say by what margin it holds.
    """
    trace = ACTIVE.get() or Trace()
    if name in trace.dropped:
        return
    hypothesis = _judge(name, condition)
    trace.hypotheses.append(hypothesis)
    if trace.enforce and not hypothesis.holds:
        raise Excluded(f"The hypothesis {name!r} does not hold.")


def note(text: str) -> None:
    """Count this instance under `text` in the result of a deterministic claim: which case it fell in, say."""
    if trace := ACTIVE.get():
        trace.notes.append(text)
