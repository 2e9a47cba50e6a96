"""The search for a violation of a deterministic claim at one dimension, guarded against round-off."""

import math
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..families._family import Values
from ..families._genes import Choice, Draw, Genome, Made, RandomSource
from ..linalg import float_only
from .budgets import generator
from .claims import Claim
from .climbing import Point, climb, polish
from .evaluation import ClaimError, Outcome, carefully, describe, in_balls, in_floats, large

#: Ratios this close to 1 all score the same, so that the search drifts instead of climbing round-off.
_PLATEAU = 1e-9
#: Rechecks in balls that may come to nothing, for each kind of suspect.
_QUOTA = {"clear": 10, "noisy": 3, "numerical": 3, "undefined": 4}
_EXCLUDED = -1e5


class Finding(NamedTuple):
    """An instance that met the hypotheses, as stored, with its tightest link."""

    ratio: float
    values: Values
    genes: Genome
    sides: tuple[float, float]
    link: str
    certified: bool
    violated: bool


def finding(outcome: Outcome, values: Values, genes: Genome) -> Finding:
    assert outcome.link
    sides, label = outcome.link.sides(), outcome.link.label
    return Finding(outcome.ratio, values, genes, sides, label, outcome.certified, outcome.violated)


@dataclass
class Tally:
    """What one search saw."""

    statuses: Counter[str] = field(default_factory=Counter)
    # Each status with the number of hypotheses passed before it, and the same before climbing biased it.
    stages: Counter[tuple[str, int]] = field(default_factory=Counter)
    sampled: Counter[tuple[str, int]] = field(default_factory=Counter)
    hypotheses: Counter[str] = field(default_factory=Counter)
    outside: Counter[str] = field(default_factory=Counter)  # standing hypotheses that were missed
    notes: Counter[str] = field(default_factory=Counter)
    best: Finding | None = None
    doubt: tuple[str, str, Finding] | None = None  # a candidate that balls could not settle, and why
    undefined: tuple[str, Values] | None = None
    rechecked: Counter[str] = field(default_factory=Counter)  # how undefined instances fared in balls

    def count(self, outcome: Outcome) -> None:
        self.statuses[outcome.status] += 1
        self.stages[outcome.status, len(outcome.trace.hypotheses) - (outcome.status == "excluded")] += 1
        for hypothesis in outcome.trace.hypotheses:
            self.hypotheses[hypothesis.name] += not hypothesis.holds
        if outcome.status == "outside":
            self.outside[outcome.problem] += 1
        elif outcome.trace.notes and outcome.link:
            self.notes.update(outcome.trace.notes)


@contextmanager
def searching() -> Iterator[None]:
    """Extreme instances overflow and warn as a matter of course. Balls have the last word."""
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def glance(claim: Claim, values: Values, *, enforce: bool = True) -> Outcome:
    """The cheapest evaluation that the claim allows."""
    if claim.precision:
        return in_balls(claim, claim.family.stored(values), enforce=enforce)
    with float_only():
        return in_floats(claim, values, enforce=enforce)


def noise(claim: Claim, values: Values, outcome: Outcome, rng: np.random.Generator) -> float:
    """How far the ratio moves when the inputs move by a few ulps: an estimate of its round-off."""
    if claim.precision:
        return 0.0
    shaken = claim.family.stored(values)
    for name, value in shaken.items():
        if not isinstance(value, int | str):
            shake = rng.uniform(-1e-15, 1e-15, np.shape(value))
            shaken[name] = value * (1 + (shake + shake.T if shake.shape == shake.T.shape else shake))
    again = glance(claim, shaken, enforce=False)
    if not (again.link and outcome.link):
        return math.inf
    if outcome.ratio < 2:
        return abs(again.ratio - outcome.ratio)
    # Against a zero side the ratio is constant, so look at the gap itself.
    gaps = [np.linalg.norm(np.subtract(link.measured, link.bound)) for link in (outcome.link, again.link)]
    return 0.0 if gaps[0] == gaps[1] else min(outcome.ratio, 1e300) * min(1, abs(gaps[1] / gaps[0] - 1))


def _score(ratio: float) -> float:
    if abs(ratio - 1) <= _PLATEAU:
        return 0.0
    return math.log(min(ratio, 1e300)) if ratio > 1e-300 else -700 - math.log1p(min(-ratio, 1e300))


class _Violation(Exception):
    """Ends the broad search once balls have confirmed a violation."""


class _Search:
    def __init__(self, claim: Claim, given: Values, rng: np.random.Generator) -> None:
        self.claim, self.given, self.source = claim, given, RandomSource(rng)
        self.tally = Tally()
        self.records: list[tuple[Point, Outcome]] = []
        self.quota = dict(_QUOTA)
        self.unsafe: Outcome | None = None
        self.violation: Point | None = None

    def score(self, genes: Genome, earlier: dict[str, Made]) -> Point:
        claim, tally = self.claim, self.tally
        draw = Draw(claim.family.inputs, genes, self.source, self.given, earlier)
        try:
            with float_only():
                values = {name: draw[name] for name in claim.names}
        except (ArithmeticError, np.linalg.LinAlgError):
            tally.statuses["outside"] += 1
            return Point(-math.inf, genes, {}, {})
        except Exception as error:
            raise ClaimError(f"The family failed. {describe(claim, error)}") from error
        outcome = glance(claim, values)
        tally.count(outcome)
        if outcome.status == "excluded":
            miss = outcome.trace.hypotheses[-1].ratio or math.inf
            distance = math.log(miss) if 0 < miss < 1e300 else 700
            passed = min(50, len(outcome.trace.hypotheses))
            return Point(_EXCLUDED + 1e3 * passed - distance, draw.genes, values, draw.made)
        if outcome.status == "unsafe":
            raise ClaimError(f"A claim with a `precision` must run on balls. {outcome.problem}")
        point = Point(_score(outcome.ratio) if outcome.link else -math.inf, draw.genes, values, draw.made)
        if outcome.status in ("numerical", "undefined"):
            return self._recheck(point, outcome, outcome.status)
        if outcome.link and (not self.records or point.score > self.records[-1][0].score):
            return self._vet(point, outcome)
        return point

    def _vet(self, point: Point, outcome: Outcome) -> Point:
        """Admit a new record only if it is mathematics and not round-off."""
        error = noise(self.claim, point.values, outcome, self.source.rng)
        if point.score > 0:
            clear = min(outcome.ratio, 1e300) - 1 > 100 * error
            if not (clear and self.violation):
                return self._recheck(point, outcome, "clear" if clear else "noisy")
        elif error > 1e-4 * abs(outcome.ratio):
            return point._replace(score=-math.inf)
        self.records.append((point, outcome))
        return point

    def _recheck(self, point: Point, seen: Outcome, suspect: str) -> Point:
        tally, stored = self.tally, self.claim.family.stored(point.values)
        if suspect == "undefined":
            tally.undefined = tally.undefined or (seen.problem, stored)
        # A clear candidate gets its recheck past the quota too, now and then: it may be the real one.
        due = self.quota[suspect] > 0 or (suspect == "clear" and self.quota[suspect] % 16 == 0)
        due = due and (suspect == "clear" or not large(stored))
        self.quota[suspect] -= 1
        outcome = in_balls(self.claim, stored) if due and not (self.unsafe or self.violation) else None
        if outcome and outcome.status == "unsafe":
            self.unsafe = outcome
        if suspect == "undefined" and outcome and not self.unsafe:
            tally.rechecked[outcome.status] += 1
            if outcome.status == "undefined":
                tally.undefined = (seen.problem, stored)
        elif suspect == "undefined" and self.unsafe:
            # With no balls to ask, a NaN is the claim's own fault. A solver that gives up is not.
            tally.rechecked["undefined" if seen.trace.links else "unsafe"] += 1
        failure = self.unsafe or (outcome if outcome and outcome.status == "numerical" else None)
        if suspect == "clear" and failure and (not tally.doubt or seen.ratio > tally.doubt[2].ratio):
            tally.doubt = (failure.status, failure.problem, finding(seen, stored, point.genes))
        if not (outcome and outcome.link):
            return point._replace(score=-math.inf)
        point = point._replace(score=_score(outcome.ratio))
        if outcome.violated or not self.records or point.score > self.records[-1][0].score:
            self.records.append((point, outcome))
        if outcome.violated:
            self.violation = point
            raise _Violation
        return point

    def explore(self, seeds: list[Genome], evaluations: int) -> None:
        """Sample widely, climb from many different starts, and spend the most on those that climb best."""
        count = max(len(seeds), evaluations * 3 // 10)
        points = [self.score(genes, {}) for genes in [*seeds, *[{}] * (count - len(seeds))]]
        self.tally.sampled = self.tally.stages.copy()
        left = evaluations - count
        points = _diverse(points, max(1, min(32, left // 100)))
        rounds = len(points).bit_length()
        for _ in range(rounds):
            steps = left * 4 // 5 // rounds // len(points)
            points = [climb(point, self.score, self.source, steps) for point in points]
            points = _diverse(points, (len(points) + 1) // 2)
        polish(points[0], self.score, int(self.source.rng.integers(2**31)), left // 5)

    def best(self) -> Finding | None:
        """The highest record that stands in balls, or in float64 if the claim cannot run on balls."""
        stored, found = self.claim.family.stored, []
        confirmed = [(point, outcome) for point, outcome in self.records if point is self.violation]
        for point, seen in self.records[:-6:-1]:
            outcome, failure = carefully(self.claim, stored(point.values))
            if outcome.link and not failure:
                found.append(finding(outcome, stored(point.values), point.genes))
                if outcome.ratio >= seen.ratio - 1e-4 * abs(seen.ratio):
                    break
        if not found and self.records and not confirmed:
            point, seen = self.records[-1]
            return finding(seen, stored(point.values), point.genes)._replace(violated=False)
        found += [finding(outcome, stored(point.values), point.genes) for point, outcome in confirmed]
        return max(found, key=lambda f: (f.violated, f.ratio), default=None)


def _diverse(points: list[Point], count: int) -> list[Point]:
    """The best points that differ in structure and in score, with at most a third of them at ratio 1.

    A claim that is an equality for, say, normal matrices would otherwise fill every place with those.
    """
    kept: dict[tuple[int, ...], Point] = {}
    ties, last, spare = 0, math.inf, []
    for point in sorted(points, key=lambda point: -point.score):
        shape = tuple(gene.picked for gene in point.genes.values() if isinstance(gene, Choice))
        tie = abs(point.score) < 1e-3
        if shape in kept or (ties >= count // 3 if tie else last - point.score < 1e-6):
            spare.append(point)
        elif len(kept) < count and point.score > -math.inf:
            kept[shape], last = point, point.score
            ties += tie
    return [*kept.values(), *spare, *points][:count]


def search(claim: Claim, given: Values, evaluations: int, seed: int) -> Tally:
    """Search the instances that agree with `given`, for `evaluations` evaluations or until a violation."""
    from ..families._hypothesis import generate

    rng = generator(seed, claim.stream, str(given))
    hunt = _Search(claim, given, rng)
    with searching():
        try:
            with float_only():
                count = min(50, 2 + evaluations // 250)
                seeds = generate(claim.family, claim.names, given, count, int(rng.integers(2**63)))
        except Exception as error:
            raise ClaimError(f"The family failed. {describe(claim, error)}") from error
        try:
            hunt.explore(seeds, evaluations)
        except _Violation:
            assert hunt.violation
            climb(hunt.violation, hunt.score, hunt.source, min(400, evaluations // 4))
        hunt.tally.best = hunt.best()
    return hunt.tally
