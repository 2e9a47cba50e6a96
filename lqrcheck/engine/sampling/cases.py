"""Choosing the instances on which a random claim is run."""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from ...claims.claim import Claim
from ...claims.trace import Excluded, Trace
from ...errors import NumericalError
from ...families._directions import Direction, setting
from ...families._genes import Genome, RandomSource
from ...families._input import Values
from ..budgets import Settings, generator
from ..evaluation import ClaimError, guarded, quietly, where
from ..results import as_system, plain
from ..tasks import Plan, Task
from .round_off import excuse
from .trials import rehearse, run_trials

#: The instances that support needs, unless the claim says otherwise.
_FEWEST = 4
#: The tries that a hypothesis gets if it depends on chance.
_ATTEMPTS = 8
#: The draws of Hypothesis to pick from, and those of NumPy for each instance that is wanted.
_FROM_HYPOTHESIS, _DRAWS = 40, 32


@dataclass(eq=False)
class Case:
    """An instance, the sizes at which it is run, and its trials so far."""

    values: Values
    sizes: Sequence[int] = ()
    genes: Genome = field(default_factory=dict)
    samples: Any = None
    asked: int = 0
    cap: Any = math.inf  # on the measured side, at each size
    fault: str = ""  # why it could not be run
    beyond: bool = False  # whether its ladder goes past its author's

    def afresh(self, sizes: Sequence[int] | None = None) -> "Case":
        """The same instance with no trials, perhaps at other sizes."""
        return Case(self.values, self.sizes if sizes is None else sizes, self.genes)

    @property
    def clipped(self) -> np.ndarray:
        return self.samples.measured.clip(-self.cap, self.cap)

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(plain([self.values, self.sizes])).encode()).hexdigest()[:16]


def _needed(claim: Claim) -> tuple[str, ...]:
    """Claims about one experiment draw the whole family, so that they get the same instances."""
    if not claim.rule.experiment:
        return claim.names
    return claim.family.closure(name for name in claim.family.inputs if name[0] != "_")


def _admitted(claim: Claim, build: Callable[[], tuple[Values, Genome]], seen: Counter[str]) -> Case | None:
    try:
        with quietly():
            values, genes = build()
    except (ArithmeticError, np.linalg.LinAlgError):
        return None
    case = Case({name: values[name] for name in claim.names}, claim.rule.rungs, genes)
    return case if meets(claim, case, seen) else None


def admit(claim: Claim, genes: Genome, rng: np.random.Generator, seen: Counter[str]) -> Case | None:
    """The instance that `genes` encode, if it meets the hypotheses. `seen` counts those it misses."""
    return _admitted(claim, partial(claim.family.build, _needed(claim), genes, RandomSource(rng), {}), seen)


def moved(
    claim: Claim, base: Case, name: str, x: float, rng: np.random.Generator, seen: Counter[str]
) -> Case | None:
    """The same for `base` with the input `name` at `x`. A witness has no genes, so it keeps its values."""
    held = {} if base.genes else claim.family.stored(base.values)
    direction = Direction(claim.family, _needed(claim), base.genes, held, setting(name))
    return _admitted(claim, partial(direction.at, x, RandomSource(rng)), seen)


def meets(claim: Claim, case: Case, seen: Counter[str]) -> bool:
    """Whether `case` meets the hypotheses. One that depends on chance gets a few tries."""
    for attempt in range(_ATTEMPTS if "rng" in claim.takes else 1):
        trace = Trace(dropped=claim.dropped)
        try:
            samples = rehearse(claim, case.values, case.sizes[:1], trace, attempt)
            if not (claim.random or claim.rule.experiment or len(case.sizes) > 1):
                case.samples, case.asked = samples, 1  # that call was all that there is to run
            break
        except Excluded:
            continue
        except NumericalError:
            return False
        except ClaimError as error:
            excuse(error, claim, case.values, case.sizes[:1])
            return False
    seen.update({hypothesis.name: int(not hypothesis.holds) for hypothesis in trace.hypotheses})
    return all(hypothesis.holds for hypothesis in trace.hypotheses)


def draw_cases(claim: Claim, count: int, seed: int) -> tuple[list[Case], Counter[str]]:
    """Up to `count` distinct instances that meet the hypotheses, from Hypothesis and from NumPy."""
    from ...families._hypothesis import generate

    rng, seen = generator(seed, claim.stream, "instances"), Counter[str]()
    drawn = guarded(claim, lambda: generate(claim.family, _needed(claim), {}, _FROM_HYPOTHESIS, seed))
    # Hypothesis finds corners, but its draws are near copies of one another. Most come from NumPy.
    picked = rng.permutation(len(drawn))[: math.ceil(count / 4)]
    genomes = [drawn[i] for i in picked] + [{}] * (0 if claim.single else _DRAWS * count)
    cases: dict[str, Case] = {}
    for genes in genomes:
        if len(cases) < count and (case := guarded(claim, partial(admit, claim, genes, rng, seen))):
            cases.setdefault(case.digest, case)
    if cases and not claim.random:
        _require_repeatable(claim, next(iter(cases.values())))
    return list(cases.values()), seen


def _require_repeatable(claim: Claim, case: Case) -> None:
    """A claim that takes no `rng` is evaluated once and believed, so it must not draw from elsewhere."""
    runs = [run_trials(claim, case.values, case.sizes[:1], 1, 1, (0,)) for _ in range(2)]
    if not np.array_equal(*(run if claim.rule.experiment else run.measured for run in runs)):
        raise ClaimError(f"The claim at {where(claim)} varies between calls. Take `rng`, and draw from that.")


def choose(
    claim: Claim, count: int, seed: int, witnesses: list[Values]
) -> Plan[tuple[list[Case], Counter[str]]]:
    """The `witnesses` that meet the hypotheses, then `count` drawn instances."""
    [(cases, seen)] = yield [Task(draw_cases, claim, (1 if claim.single else count, seed))]
    stored = [Case(claim.family.complete(values, claim.names), claim.rule.rungs) for values in witnesses]
    unique = {case.digest: case for case in [*(c for c in stored if meets(claim, c, seen)), *cases]}
    return list(unique.values()), seen


def shortfall(claim: Claim, found: int, settings: Settings, usual: int = _FEWEST) -> dict[str, str] | None:
    """Why `found` instances are too few for support, if they are."""
    needed = (
        1 if claim.single else math.ceil((claim.min_examples or usual) * settings.budget.share_of_examples)
    )
    return (
        {"message": f"Only {found} instances met the hypotheses; {needed} must."} if found < needed else None
    )


def origin(found: int, passed_over: Counter[str]) -> str:
    """Where the instances that were judged came from, as the end of a sentence."""
    ignored = "; ".join(f"{count}: {cause.rstrip('.')}" for cause, count in passed_over.most_common(2))
    return f"{found} instance{'s' * (found != 1)}" + f" (it passed over {ignored})" * bool(ignored)


def shown(claim: Claim, case: Case) -> dict[str, Any]:
    return as_system(claim, claim.family.stored(case.values))
