"""The one sampler and the one stopping loop behind whp, limit and rate claims."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np

from ...claims.claim import Claim
from ...claims.trace import Excluded, Trace
from ...errors import InputError, NumericalError
from ...families._input import Values
from ..evaluation import ClaimError, where
from ..tasks import Plan, Task
from .cases import Case
from .round_off import excuse
from .trials import NotANumber, Samples, compare, joined, rehearse, run_trials

#: The fewest trials on which anything is judged.
FIRST_LOOK = 128
_TASKS_PER_LOOK = 8
_TRIALS_PER_TASK = 256


def try_trials(claim: Claim, beyond: bool, values: Values, sizes: Sequence[int], *arguments: Any) -> Any:
    """`run_trials`, or why there are none: the instance is too extreme, or misses a hypothesis later.

    beyond: it is past the author's last rung, where a claim may refuse in any way.
    """
    try:
        return run_trials(claim, values, sizes, *arguments)
    except (NumericalError, Excluded) as error:
        return str(error)
    except ClaimError as error:
        extreme = isinstance(error.__cause__, InputError | MemoryError | OverflowError)
        if not (extreme or beyond or isinstance(error, NotANumber)):
            excuse(error, claim, values, sizes)
        return str(error)


def sample(
    claim: Claim, cases: Sequence[Case], total: int, seed: int, purpose: str = "test", *, trying: bool = False
) -> Plan[None]:
    """Bring each case up to `total` trials. Tasks are cut by count alone, never by the number of workers.

    All cases see the same random numbers, so that their differences are their own.
    trying: a case that cannot be run gets a `fault` and no samples, and does not end the claim.
    """
    tasks, owners, experiment = [], [], claim.rule.experiment
    for case in dict.fromkeys(cases):
        more, batch = 0 if case.fault else total - case.asked, claim.rule.batch_at(case.sizes)
        pieces = min(_TASKS_PER_LOOK, math.ceil(more / min(_TRIALS_PER_TASK, batch)))
        inputs = {name: x for name, x in case.values.items() if name in claim.trial_takes}
        for piece in range(pieces):
            count = more // pieces + (piece < more % pieces)
            stream = (seed, claim.stream, purpose, case.asked, piece)
            arguments = (inputs, case.sizes, count, batch, stream)
            tried = Task(try_trials, claim, (case.beyond, *arguments), experiment)
            tasks.append(tried if trying else Task(run_trials, claim, arguments, experiment))
            owners.append(case)
        case.asked = max(case.asked, total)
    blocks: dict[Case, list[Any]] = {}
    for case, block in zip(owners, (yield tasks), strict=True):
        blocks.setdefault(case, []).append(block)
    for case, parts in blocks.items():
        case.fault = next((part for part in parts if isinstance(part, str)), "")
        try:
            parts = (
                [_compared(claim, case, np.concatenate(parts))] if experiment and not case.fault else parts
            )
        except (NotANumber, NumericalError) as error:
            if not trying:
                raise
            case.fault = str(error)
        case.samples = None if case.fault else joined([case.samples, *parts] if case.samples else parts)


def _compared(claim: Claim, case: Case, measured: np.ndarray) -> Samples:
    """The claim's sides on the trials of its `measure`, none of which it can leave out."""
    trace, rehearsal = Trace(False, claim.dropped), Trace(False, claim.dropped)
    samples = compare(claim, case.values, case.sizes, measured, trace)
    if missed := {hypothesis.name for hypothesis in trace.hypotheses if not hypothesis.holds}:
        rehearse(claim, case.values, case.sizes, rehearsal)
        if chancy := missed - {
            hypothesis.name for hypothesis in rehearsal.hypotheses if not hypothesis.holds
        }:
            raise ClaimError(
                f"The hypothesis {min(chancy)!r} at {where(claim)} depends on `measured`. "
                "Only an unbatched claim may have a hypothesis that depends on chance."
            )
    return samples


class Judgement(Protocol):
    @property
    def verdict(self) -> str: ...
    @property
    def final(self) -> bool: ...


J = TypeVar("J", bound=Judgement)


def looks(first: int, most: int) -> list[int]:
    """The trial counts at which a verdict is considered. They double, up to `most`."""
    return [first * 2**k for k in range(max(0, math.ceil(math.log2(most / first))))] + [most]


def sample_until(
    claim: Claim,
    groups: Sequence[Sequence[Case]],
    schedule: Sequence[int],
    seed: int,
    judge: Callable[[int], J],
    decisive: tuple[str, ...] = ("refuted",),
) -> Plan[list[J]]:
    """Sample each group of cases until `judge(index)` is final, any is `decisive`, or the schedule ends."""
    judged: dict[int, J] = {}
    for total in schedule:
        active = [i for i in range(len(groups)) if i not in judged or not judged[i].final]
        yield from sample(claim, [case for i in active for case in groups[i]], total, seed)
        with np.errstate(all="ignore"):
            judged |= {i: judge(i) for i in active}
        if any(judgement.verdict in decisive for judgement in judged.values()):
            break
    return [judged[i] for i in range(len(groups))]
