"""How a claim states its hypotheses."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import linalg
from ..errors import InputError
from .relations import Relation, le, lt, number
from .trace import ACTIVE, Excluded, Hypothesis, Trace


@dataclass
class Deferring(Trace):
    """The record of a call on symbols, where a hypothesis cannot be judged yet. Each is kept, by name."""

    deferred: list[tuple[str, Any]] = field(default_factory=list)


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
    if isinstance(trace, Deferring):
        trace.deferred.append((name, condition))
        return
    hypothesis = _judge(name, condition)
    trace.hypotheses.append(hypothesis)
    if trace.enforce and not hypothesis.holds:
        raise Excluded(f"The hypothesis {name!r} does not hold.")


def assume_stable(L: np.ndarray, tau: Any, rho: Any, name: str = "L") -> None:
    """State that ‖Lᵏ‖ ≤ τρᵏ for all k ≥ 0, with ρ < 1. The power k = 0 makes τ ≥ 1 part of it."""
    assume(lt(rho, 1), "ρ < 1")
    assume(lt(tau, np.inf), "τ is finite")
    assume(le(linalg.tau(L, rho), tau), f"{name} is (τ, ρ)-stable")


def note(text: str) -> None:
    """Count this instance under `text` in the result of a deterministic claim: which case it fell in, say."""
    if trace := ACTIVE.get():
        trace.notes.append(text)
