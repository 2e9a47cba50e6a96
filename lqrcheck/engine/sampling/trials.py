"""Running the trials of a random claim, whether batched or not, and tabulating them."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...claims.claim import Claim
from ...claims.relations import Link, number, real, trial_ratios
from ...claims.trace import Excluded, Hypothesis, Trace
from ...families._input import Values
from ..budgets import generator
from ..evaluation import ClaimError, apply, guarded, relate, where
from ..tolerances import LINALG_TIE

#: Far along a PCG64 stream, at an offset with no pattern in its bits.
_JUMP = 0x9E3779B97F4A7C15F39CC0605CEDC835


class NotANumber(ClaimError):
    """A side of a trial has no value."""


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
        return np.broadcast_to(np.asarray(real(side), dtype=float), shape).reshape(call["trials"], -1)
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
        ratios = trial_ratios(link.sign, measured, bound)
        if link.sign == "<" and claim.rule.joint:  # a tie is a failure, by the least margin that counts
            ratios = np.where((measured == bound) & np.isfinite(bound), 1 + 2 * LINALG_TIE, ratios)
        tables.append([measured, bound, ratios])
    stack = np.array(tables)
    if np.isnan(stack[:, 2]).any():
        raise NotANumber(f"A side of the claim at {where(claim)} is NaN.")
    return Samples(links[0].sign, *np.take_along_axis(stack, stack[:, 2:].argmax(0)[None], 0)[0])


def _sharing(rng: np.random.Generator, row: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """The calls of one row, each starting from the same random numbers, so that a drift stands out."""
    if len(row) == 1:
        yield from row
        return
    bits: Any = rng.bit_generator
    start = bits.state
    for call in row:
        bits.state = start
        yield call
    bits.state = start
    bits.advance(_JUMP)


def run_trials(
    claim: Claim, values: Values, sizes: Sequence[int], count: int, batch: int, stream: tuple[Any, ...]
) -> Any:
    """`count` trials: their `Samples`, or for a claim with an experiment just the measured table."""
    rng, takes, experiment = generator(*stream), claim.trial_takes, claim.rule.experiment
    arguments, rows = values | {"rng": rng}, _calls(takes, sizes, count, batch)

    def links(call: dict[str, Any]) -> list[Link]:
        return relate(claim, arguments | call, Trace(dropped=claim.dropped))

    def work() -> Any:
        if experiment:
            measure = partial(apply, experiment.function, takes)
            return np.block(
                [
                    [_table(claim, measure(arguments | c), takes, c) for c in _sharing(rng, row)]
                    for row in rows
                ]
            )
        if "trials" not in takes and "sizes" not in takes:
            return _one_by_one(claim, lambda row: [links(call) for call in _sharing(rng, row)], rows)
        return joined(
            [joined([_samples(claim, links(c), takes, c) for c in _sharing(rng, row)], 1) for row in rows]
        )

    return guarded(claim, work)


def _one_by_one(
    claim: Claim, trial: Callable[..., list[list[Link]]], rows: list[list[dict[str, Any]]]
) -> Samples:
    """Unbatched trials, tabulated at the end since that costs more than a typical trial.

    A trial that misses a hypothesis is left out, so the claim is conditional on its hypotheses.
    """
    kept = []
    for row in rows:
        try:
            kept.append(trial(row))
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
