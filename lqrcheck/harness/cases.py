"""Choosing the instances on which a random claim is run."""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from ..errors import NumericalError
from ..families._family import Values
from ..families._genes import Genome, RandomSource
from . import witnesses
from .budgets import Settings, generator
from .claims import Claim
from .evaluation import ClaimError, where
from .results import plain
from .search import searching
from .tasks import Plan, Task
from .trace import Excluded, Trace
from .trials import guarded, rehearse, run_trials


@dataclass
class Case:
    """An instance, the sizes at which it is run, and its trials so far."""

    values: Values
    sizes: Sequence[int] = ()
    genes: Genome = field(default_factory=dict)
    samples: Any = None
    asked: int = 0

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(plain([self.values, self.sizes])).encode()).hexdigest()[:16]


def _needed(claim: Claim) -> tuple[str, ...]:
    """Claims about one `measure` draw the whole family, so that they get the same instances."""
    return (
        claim.family.closure(n for n in claim.family.inputs if n[0] != "_") if claim.measure else claim.names
    )


def admit(
    claim: Claim, genes: Genome, given: Values, rng: np.random.Generator, seen: Counter[str]
) -> Case | None:
    """The instance that `genes` encode, if it meets the hypotheses. `seen` counts those it misses."""
    try:
        with searching():
            values, genes = claim.family.build(_needed(claim), genes, RandomSource(rng), given)
    except (ArithmeticError, np.linalg.LinAlgError):
        return None
    case = Case({name: values[name] for name in claim.names}, claim.sizes, genes)
    return case if meets(claim, case, seen) else None


def meets(claim: Claim, case: Case, seen: Counter[str]) -> bool:
    """Whether `case` meets the hypotheses. One that depends on chance gets a few tries."""
    for attempt in range(8 if "rng" in claim.takes else 1):
        trace = Trace(dropped=claim.dropped)
        try:
            rehearse(claim, case.values, case.sizes[:1], trace, attempt)
            break
        except Excluded:
            continue
        except NumericalError:
            return False
    seen.update({hypothesis.name: int(not hypothesis.holds) for hypothesis in trace.hypotheses})
    return all(hypothesis.holds for hypothesis in trace.hypotheses)


def draw_cases(claim: Claim, count: int, seed: int) -> tuple[list[Case], Counter[str]]:
    """Up to `count` distinct instances that meet the hypotheses: Hypothesis's first, then NumPy's."""
    from ..families._hypothesis import generate

    rng, seen = generator(seed, claim.stream, "instances"), Counter[str]()
    drawn = guarded(claim, lambda: generate(claim.family, _needed(claim), {}, 2 * count + 16, seed))
    # Hypothesis starts with near copies of its simplest example, so take its draws in a shuffled order.
    genomes = [drawn[i] for i in rng.permutation(len(drawn))] + [{}] * (0 if claim.single else 30 * count)
    cases: dict[str, Case] = {}
    for genes in genomes:
        if len(cases) < count and (case := guarded(claim, partial(admit, claim, genes, {}, rng, seen))):
            cases.setdefault(case.digest, case)
    if cases and not claim.random:
        _require_repeatable(claim, next(iter(cases.values())))
    return list(cases.values()), seen


def _require_repeatable(claim: Claim, case: Case) -> None:
    """A claim that takes no `rng` is evaluated once and believed, so it must not draw from elsewhere."""
    runs = [run_trials(claim, case.values, case.sizes[:1], 1, (0,)) for _ in range(2)]
    if not np.array_equal(*(run if claim.measure else run.measured for run in runs)):
        raise ClaimError(f"The claim at {where(claim)} varies between calls. Take `rng`, and draw from that.")


def choose(claim: Claim, count: int, settings: Settings) -> Plan[tuple[list[Case], Counter[str]]]:
    """The stored witnesses that meet the hypotheses, then `count` drawn instances."""
    [(cases, seen)] = yield [Task(draw_cases, claim, (1 if claim.single else count, settings.seed))]
    stored = [
        Case(claim.family.complete(v, claim.names), claim.sizes) for v in witnesses.stored(claim, settings)
    ]
    unique = {case.digest: case for case in [*(c for c in stored if meets(claim, c, seen)), *cases]}
    return list(unique.values()), seen


def shortfall(claim: Claim, found: int, settings: Settings, usual: int = 4) -> dict[str, str] | None:
    """Why `found` instances are too few for support, if they are."""
    needed = (
        1 if claim.single else math.ceil((claim.min_examples or usual) * settings.budget.share_of_examples)
    )
    return (
        {"message": f"Only {found} instances met the hypotheses; {needed} must."} if found < needed else None
    )


def shown(claim: Claim, case: Case) -> dict[str, Any]:
    return witnesses.as_system(claim, claim.family.stored(case.values))
