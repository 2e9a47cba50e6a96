"""Which hypotheses a claim needs, and how far its constant could shrink."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..claims.claim import Claim
from ..engine.budgets import Settings, budget_named
from ..engine.results import Result
from ..runtime.discovery import select
from ..runtime.runner import drive, plan


@dataclass
class Probe:
    """`tightness` is the factor by which the bound could be multiplied before something found breaks it.

    Each of `hypotheses` has `name`, `needed`, `excluded` (by it, in the base run), `message`, `witness`.
    """

    id: str
    kind: str
    verdict: str
    expected: str
    reason: str | None
    message: str
    tightness: float | None
    hypotheses: list[dict[str, Any]] = field(default_factory=list)


def _reading(name: str, base: Result, without: Result) -> dict[str, Any]:
    needed, witness = None, without.witness
    if without.verdict == "refuted":
        needed, message = True, "needed: the claim is refuted without it"
    elif without.reason == "error":
        needed, witness, message = True, without.worst, f"needed: {without.message}"
    elif without.verdict == "proved":
        needed, message = False, "it is proved without it"
    elif without.verdict == "supported":
        needed, message = False, "no counterexample was found without it"
        message += "" if base.hypotheses[name] else ", but the family never broke it"
    else:
        message = f"inconclusive without it ({without.reason})"
    return {
        "name": name,
        "needed": needed,
        "excluded": base.hypotheses[name],
        "message": message,
        "witness": witness,
    }


def probe(
    *targets: str | Path | Claim, budget: str = "default", seed: int = 0, jobs: int | None = 1
) -> list[Probe]:
    """Check each claim, then check each that passes again without each named hypothesis in turn."""
    claims, settings = select(targets), Settings(budget_named(budget), seed)
    bases = dict(drive([plan(claim, settings) for claim in claims], jobs=jobs))
    passed = [i for i in sorted(bases) if bases[i].verdict == claims[i].rule.success]
    trials = [(i, name) for i in passed for name in bases[i].hypotheses]
    variants = [replace(claims[i], dropped=frozenset([name])) for i, name in trials]
    without = dict(drive([plan(variant, settings) for variant in variants], jobs=jobs))
    probes = [
        Probe(base.id, base.kind, base.verdict, base.expected, base.reason, base.message, base.tightness)
        for _, base in sorted(bases.items())
    ]
    for index, (i, name) in enumerate(trials):
        probes[i].hypotheses.append(_reading(name, bases[i], without[index]))
    return probes
