"""Telling whether the numbers of a sampled claim are mathematics or round-off."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np

from ...claims.claim import Claim
from ...claims.relations import number
from ...claims.trace import Trace
from ...errors import LqrcheckError, NoSolutionError
from ...families._input import Values
from ...linalg import is_ball, precision
from ..budgets import generator
from ..confirmation import counts_as_balls, enclosed, large, shaken_outcomes
from ..evaluation import ClaimError, Outcome, quietly, run
from ..results import plain
from .trials import Samples, compare, rehearse, run_trials

#: The trials that are run again in floats, and in balls.
_TRIALS, _REPLAYS = 24, 3
#: Relative changes in the inputs, and the share by which each moves a ratio that is round-off. A difference
#: that cancellation has left at one ulp may not stir until the change is large.
_SHAKES = {1e-12: 0.01, 1e-9: 0.01, 1e-6: 0.01, 1e-3: 0.3}
#: A shake tells something once it changes this share of the trials.
_STIRRED = 0.1
#: A ball tells nothing if it is this wide, relatively, and bears a float out if it is this near.
_WIDE, _SAME = 1e-7, 1e-2
#: A side with few significant bits is what cancellation left, if it is this small, alone or beside an input.
_RESIDUE_BITS, _RESIDUE, _RESIDUE_SHARE = 8, 1e-9, 1e-12


def _run(claim: Claim, values: Values, sizes: Sequence[int]) -> Samples:
    count = _TRIALS if claim.random else 1
    found = run_trials(claim, values, sizes, count, claim.rule.batch_at(sizes), (0, "round-off"))
    return compare(claim, values, sizes, found, Trace(enforce=False)) if claim.rule.experiment else found


def are_residues(sides: np.ndarray, values: Values) -> np.ndarray:
    """Which of `sides` are a few ulps of something that cancelled."""
    floats = [np.asarray(x) for x in values.values() if isinstance(x, float | np.ndarray) and np.size(x)]
    small = max([_RESIDUE, *(_RESIDUE_SHARE * abs(x).max() for x in floats)])
    with quietly():
        return (abs(sides) < small) & (sides != 0) & (np.ldexp(np.frexp(sides)[0], _RESIDUE_BITS) % 1 == 0)


def _jumps(old: np.ndarray, new: np.ndarray) -> float:
    with quietly():
        return float(np.median(np.where(old == new, 0, abs(new - old) / np.maximum(abs(old), abs(new)))))


def noise(claim: Claim, values: Values, sizes: Sequence[int], wary: bool = False) -> np.ndarray:
    """For each size: 1 where the ratio is round-off, 0 where it is not, and NaN where nothing stirs it.

    The same trials are run again with the inputs slightly changed, which changes all the rounding.
    wary: try the larger changes too, since rounding that is coarse may not feel a small one. A very
        sensitive instance jumps then too, so that gives ½.
    """
    rng, trace = generator(0, "shake"), Trace(enforce=False)
    try:
        rehearse(claim, values, sizes[:1], trace)
        # A shake may cross a hypothesis, so they are dropped. Only their names are needed.
        claim = replace(claim, dropped=frozenset(hypothesis.name for hypothesis in trace.hypotheses))
        before = _run(claim, values, sizes)
    except LqrcheckError:
        return np.full(max(1, len(sizes)), math.nan)
    found = np.where(are_residues(before.measured, values).mean(axis=0) >= _STIRRED, 1, math.nan)
    for shake, most in _SHAKES.items():
        if not (pending := ~(found > 0) if wary else np.isnan(found)).any():
            break
        try:
            with quietly():
                moved = claim.family.complete(claim.family.shaken(values, shake, rng), values)
            after = _run(claim, moved, sizes)
        except (LqrcheckError, ArithmeticError, ValueError):
            break
        for rung in np.flatnonzero(pending):
            if (stirred := after.measured[:, rung] != before.measured[:, rung]).mean() >= _STIRRED:
                smooth = _jumps(before.ratio[stirred, rung], after.ratio[stirred, rung]) < most
                found[rung] = 0 if smooth else 1 if np.isnan(found[rung]) else 0.5
    return found


def _replays(claim: Claim, values: Values, sizes: Sequence[int]) -> Iterator[tuple[Outcome, Outcome]]:
    """A few single trials at the largest size, each in floats and in balls, if the claim can run so."""
    if claim.rule.experiment or "sizes" in claim.takes or large(values):
        return
    for trial in range(_REPLAYS if claim.random else 1):
        supplied = {"rng": generator(0, "replay", trial), "trials": 1, "size": max(sizes, default=None)}
        rigorous = enclosed(claim, claim.family.stored(values), supplied, enforce=False)
        with quietly():
            floats = run(claim, values, supplied, enforce=False, balls=False)
        yield floats, rigorous


def last_noise(claim: Claim, values: Values, sizes: Sequence[int]) -> float:
    """The wary `noise` at the largest size, before a refutation. Balls have the last word if they can run."""
    pairs = list(takewhile(lambda pair: pair[1].certified, _replays(claim, values, sizes)))
    if claim.random and len(pairs) == _REPLAYS:
        return float(
            not _jumps(*np.transpose([[outcome.ratio for outcome in pair] for pair in pairs])) < _SAME
        )
    return float(np.nan_to_num(noise(claim, values, sizes, wary=True)[-1]))


def excuse(error: ClaimError, claim: Claim, values: Values, sizes: Sequence[int]) -> None:
    """Raise `error`, unless it is a singular or unstable matrix that rounding made and balls do not meet."""
    if not isinstance(error.__cause__, NoSolutionError):
        raise error
    if not any(rigorous.link and not floats.link for floats, rigorous in _replays(claim, values, sizes)):
        raise ClaimError(f"{error}. The instance is {json.dumps(plain(claim.family.stored(values)))}")


def _calls(claim: Claim, sizes: Sequence[int]) -> list[Values] | None:
    """What the rule supplies at each size, if the claim can be called on one size at a time."""
    if claim.random or {"sizes", "trials", "measured"} & set(claim.takes):
        return None
    return [{"size": size} for size in sizes] or [{}]


def _rigorously(claim: Claim, values: Values, supplied: Values) -> tuple[Outcome, Values, Values]:
    """In balls, with large integers as balls too if the claim can take that. It returns what it used."""
    as_balls = values | counts_as_balls(values), supplied | counts_as_balls(supplied)
    outcome = enclosed(claim, *as_balls)
    if not outcome.link and (counts_as_balls(values) or counts_as_balls(supplied)):
        return enclosed(claim, values, supplied), values, supplied
    return outcome, *as_balls


def in_balls(claim: Claim, values: Values, sizes: Sequence[int]) -> Samples | None:
    """An exact claim's sides at each size, with NaN where balls cannot tell. None if it cannot use them."""
    if (calls := _calls(claim, sizes)) is None or large(values):
        return None
    rows, sign = [], ""
    for supplied in calls:
        outcome, _, _ = _rigorously(claim, claim.family.stored(values), supplied)
        if outcome.status == "unsafe":
            return None
        row = [math.nan] * 3
        if link := outcome.link:
            with precision(256), quietly():
                sign, ratio = link.sign, link.ratio()
                if not (is_ball(ratio) and ratio.rad() > _WIDE * abs(ratio.mid()) and not ratio.contains(0)):
                    row = [*link.sides(), number(ratio)]
        rows.append(row)
    return Samples(sign, *np.transpose(rows)[:, None])


def doubt(claim: Claim, values: Values, sizes: Sequence[int]) -> float:
    """How far a slight error in the floats that an exact claim computes moves its last ratio, relatively."""
    if (calls := _calls(claim, sizes)) is None or large(values):
        return 0.0
    outcome, stored, supplied = _rigorously(claim, claim.family.stored(values), calls[-1])
    if not outcome.link or not 0 < outcome.ratio < math.inf:
        return 0.0
    # A tie that the blurred balls cannot break says nothing about the ratio.
    ratios = [
        again.ratio for again in shaken_outcomes(claim, stored, supplied) if again.status != "numerical"
    ]
    return float(np.nan_to_num(np.max(abs(np.divide([outcome.ratio, *ratios], outcome.ratio) - 1)), nan=1))
