"""Running the trials of a random claim, whether batched or not, and tabulating them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...claims.claim import Claim
from ...claims.relations import Link, number, trial_ratios
from ...claims.trace import Excluded, Hypothesis, Trace
from ...families._input import Values
from ..budgets import generator
from ..evaluation import ClaimError, apply, guarded, relate, where


class Samples(NamedTuple):
    """The tightest link of each trial. Arrays have a row for each trial and a column for each size."""

    sign: str
    measured: np.ndarray
    bound: np.ndarray
    ratio: np.ndarray


def joined(parts: Sequence[Samples], axis: int = 0) -> Samples:
    return Samples(parts[0].sign, *(np.concatenate([part[i] for part in parts], axis) for i in (1, 2, 3)))


def _calls(takes: Sequence[str], sizes: Sequence[int], count: int, batch: int) -> list[list[dict[str, Any]]]:
    """The sampler's arguments for `count` trials: a row for each batch, and in it a call for each size."""
    batches = (
        [min(batch, count - done) for done in range(0, count, batch)] if "trials" in takes else [1] * count
    )
    rungs = [{"size": size} for size in sizes] if "size" in takes and sizes else [{}]
    return [[{"trials": trials, "sizes": np.array(sizes), **rung} for rung in rungs] for trials in batches]


def _table(claim: Claim, side: Any, takes: Sequence[str], call: dict[str, Any]) -> np.ndarray:
    """One side of one call, with a row for each trial and a column for each size."""
    shape = (call["trials"],) * ("trials" in takes) + (len(call["sizes"]),) * ("sizes" in takes)
    try:
        return np.broadcast_to(np.asarray(side, dtype=float), shape).reshape(call["trials"], -1)
    except ValueError:
        wanted = f"have shape {shape}" if shape else "be one number (take `trials` to run a batch)"
        raise ClaimError(f"A side at {where(claim)} has shape {np.shape(side)}, but must {wanted}.") from None


def _samples(claim: Claim, links: list[Link], takes: Sequence[str], call: dict[str, Any]) -> Samples:
    if not claim.rule.joint and (len(links) > 1 or links[0].sign == "⪯"):
        raise ClaimError(f"The {claim.kind} at {where(claim)} must return one comparison of numbers.")
    tables = []
    for link in links:
        if link.sign == "⪯":
            tables.append([_table(claim, x, takes, call) for x in (*link.sides(), number(link.ratio()))])
            continue
        if "trials" in takes and np.ndim(link.measured) == 0:
            raise ClaimError(f"The claim at {where(claim)} takes `trials`, so must measure each of them.")
        measured, bound = _table(claim, link.measured, takes, call), _table(claim, link.bound, takes, call)
        tables.append([measured, bound, trial_ratios(link.sign, measured, bound)])
    stack = np.array(tables)
    if np.isnan(stack[:, 2]).any():
        raise ClaimError(f"A side of the claim at {where(claim)} is NaN.")
    return Samples(links[0].sign, *np.take_along_axis(stack, stack[:, 2:].argmax(0)[None], 0)[0])


def run_trials(
    claim: Claim, values: Values, sizes: Sequence[int], count: int, stream: tuple[Any, ...]
) -> Any:
    """`count` trials: their `Samples`, or for a claim with a `measure` just the measured table."""
    takes, arguments = claim.trial_takes, values | {"rng": generator(*stream)}
    experiment = claim.rule.experiment

    def measure(call: dict[str, Any]) -> np.ndarray:
        assert experiment
        return _table(claim, apply(experiment.function, takes, arguments | call), takes, call)

    def batch(row: list[dict[str, Any]]) -> Samples:
        parts = [
            _samples(claim, relate(claim, arguments | c, Trace(dropped=claim.dropped)), takes, c) for c in row
        ]
        return joined(parts, 1)

    def work() -> Any:
        rows = _calls(takes, sizes, count, claim.rule.most_at_once)
        if experiment:
            return np.block([[measure(call) for call in row] for row in rows])
        if "trials" not in takes and "sizes" not in takes:
            return _one_by_one(claim, arguments, rows)
        return joined([batch(row) for row in rows])

    return guarded(claim, work)


def _one_by_one(claim: Claim, arguments: Values, rows: list[list[dict[str, Any]]]) -> Samples:
    """Unbatched trials, tabulated at the end since that costs more than a typical trial.

    A trial that misses a hypothesis is left out, so the claim is conditional on its hypotheses.
    """
    kept = []
    for row in rows:
        try:
            kept.append([relate(claim, arguments | call, Trace(dropped=claim.dropped)) for call in row])
        except Excluded:
            if row is rows[-1] and not kept:
                raise
    first = kept[0][0]
    varied = len({tuple(link.sign for link in links) for row in kept for links in row}) > 1
    if varied and not claim.rule.joint:
        raise ClaimError(f"The {claim.kind} at {where(claim)} must return the same relation in every trial.")
    if varied or any(link.sign == "⪯" or np.ndim(link.measured) or np.ndim(link.bound) for link in first):
        return joined([joined([_samples(claim, links, (), rows[0][0]) for links in row], 1) for row in kept])
    sides = np.array([[[link[1:3] for link in links] for links in row] for row in kept], dtype=float)
    links = [Link(link.sign, sides[:, :, i, 0], sides[:, :, i, 1]) for i, link in enumerate(first)]
    return _samples(claim, links, ("trials", "sizes"), {"trials": len(kept), "sizes": rows[0]})


def compare(
    claim: Claim, values: Values, sizes: Sequence[int], measured: np.ndarray, trace: Trace
) -> Samples:
    """Put the table that a `measure` made to the claim's own function."""
    takes = ("trials", "sizes") if len(sizes) else ("trials",)
    call = {"trials": len(measured), "sizes": np.array(sizes)}
    sized = {"size": call["sizes"], "measured": measured} if len(sizes) else {"measured": measured[:, 0]}
    arguments = values | call | sized
    return guarded(claim, lambda: _samples(claim, relate(claim, arguments, trace), takes, call))


def rehearse(claim: Claim, values: Values, sizes: Sequence[int], trace: Trace, seed: int = 0) -> Samples:
    """The cheapest call that shows a claim's hypotheses and its bound. A `measure` is not run."""
    for name, holds in claim.family.standing(values):
        if not (trace.enforce and holds):
            trace.hypotheses.append(Hypothesis(name, bool(holds)))
        if trace.enforce and not holds:
            raise Excluded(name)
    if claim.rule.experiment:
        return compare(claim, values, sizes, np.ones((1, max(1, len(sizes)))), trace)
    arguments = values | {"rng": generator(seed, "rehearsal")}
    [row] = _calls(claim.takes, sizes, 1, 1)

    def work() -> Samples:
        return joined([_samples(claim, relate(claim, arguments | c, trace), claim.takes, c) for c in row], 1)

    return guarded(claim, work)
