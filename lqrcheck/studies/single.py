"""One claim on one instance: which hypotheses hold, and what both sides are."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..claims.claim import Claim
from ..engine.budgets import budget_named
from ..engine.results import visible
from ..engine.summary import Evaluation, Request
from ..engine.tasks import Plan
from ..errors import InputError
from ..runtime.discovery import select_one
from ..runtime.runner import drive
from ..systems import load_system

MAX_TRIALS = 10**8


def evaluating(
    claim: Claim,
    values: Mapping[str, Any],
    *,
    trials: int | None = None,
    seed: int = 0,
    budget: str = "default",
) -> Plan[Evaluation]:
    """The plan behind `evaluate`, for running many at once."""
    if trials is not None and not 2 <= trials <= MAX_TRIALS:
        raise InputError(f"trials must be from 2 to {MAX_TRIALS:.0e}, not {trials}.")
    result = yield from claim.rule.summarise(claim, values, Request(trials, seed, budget_named(budget)))
    result.instance = visible(result.instance)
    return result


def evaluate(
    target: str | Path | Claim,
    system: Any,
    *,
    trials: int | None = None,
    seed: int = 0,
    budget: str = "default",
    jobs: int | None = 1,
) -> Evaluation:
    """Evaluate one claim on a system, in any form that `lq.load_system` reads. Its `size` picks one size."""
    plan = evaluating(select_one(target), load_system(system), trials=trials, seed=seed, budget=budget)
    [(_, result)] = drive([plan], jobs=jobs)
    return result
