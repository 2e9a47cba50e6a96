"""Cheap looks at an instance: its score for the search, and how much of that is round-off."""

import math

import numpy as np

from ...claims.claim import Claim
from ...families._input import Values
from ...linalg import float_only
from ..confirmation import change, in_balls
from ..evaluation import Outcome, in_floats
from ..tolerances import FLOAT_TIE

#: Ratios are clipped to within this factor of 1, so that their logarithms are finite.
HUGE = 1e300
#: A score beyond that of any clipped ratio.
FAR = 700
#: Passing a hypothesis is worth more than any distance, and passing all still scores under any ratio.
_EXCLUDED, _PER_HYPOTHESIS, _MOST_HYPOTHESES = -1e5, 1e3, 50
#: A few ulps.
_SHAKE = 1e-15
#: A violation is clear of round-off when it is this many times its estimate of it.
_CLEAR = 100


def glance(claim: Claim, values: Values, *, enforce: bool = True) -> Outcome:
    """The cheapest evaluation that the claim allows."""
    if claim.rule.bits:
        return in_balls(claim, claim.family.stored(values), enforce=enforce)
    with float_only():
        return in_floats(claim, values, enforce=enforce)


def noise(claim: Claim, values: Values, outcome: Outcome, rng: np.random.Generator) -> float:
    """How far the ratio moves when the inputs move by a few ulps: an estimate of its round-off."""
    if claim.rule.bits:
        return 0.0
    again = glance(claim, claim.family.shaken(values, _SHAKE, rng), enforce=False)
    return change(outcome, again) * max(1, min(outcome.ratio, HUGE) / 2)


def is_clear(ratio: float, error: float) -> bool:
    """Whether a ratio above 1 is too far above it for round-off of size `error` to explain."""
    return min(ratio, HUGE) - 1 > _CLEAR * error


def score(ratio: float) -> float:
    """The logarithm of a ratio. Ties all score 0, so that the search drifts instead of climbing round-off."""
    if abs(ratio - 1) <= FLOAT_TIE:
        return 0.0
    return math.log(min(ratio, HUGE)) if ratio > 1 / HUGE else -FAR - math.log1p(min(-ratio, HUGE))


def score_excluded(outcome: Outcome) -> float:
    """Below every ratio's score. Passing one more hypothesis counts first, then nearly meeting the next."""
    miss = outcome.trace.hypotheses[-1].ratio or math.inf
    distance = math.log(miss) if 0 < miss < HUGE else FAR
    return _EXCLUDED + _PER_HYPOTHESIS * min(_MOST_HYPOTHESES, len(outcome.trace.hypotheses)) - distance
