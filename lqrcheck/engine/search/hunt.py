"""The search for a violation of a deterministic claim at one dimension, guarded against round-off."""

import math
from collections import Counter

import numpy as np

from ...claims.claim import Claim
from ...families._genes import Choice, Draw, Genome, Made, RandomSource
from ...families._input import Values
from ...linalg import float_only
from ..budgets import generator
from ..confirmation import carefully, in_balls, large
from ..evaluation import ClaimError, Outcome, describe, quietly
from .climbing import Point, climb, polish, press
from .findings import Finding, Tally, finding
from .screening import FAR, glance, is_clear, noise, score, score_excluded

# How the evaluations are spent.
#: Hypothesis draws one start for this many evaluations, within these limits. Its draws cost the most.
_PER_SEED, _FEWEST_SEEDS, _MOST_SEEDS = 250, 2, 50
#: The percentage that samples the family widely, and the percentage of the rest that polishes the winner.
_SAMPLING, _POLISHING = 30, 20
#: The percentage that presses instances against the hypotheses that exclude some.
_PRESSING = 24
#: One start is climbed for this many evaluations that remain, up to a limit.
_PER_START, _MOST_STARTS = 100, 32
#: A confirmed violation is climbed further, for a clear margin: this percentage of the budget, up to a limit.
_WIDENING, _MOST_WIDENING = 25, 400

# What is rechecked in balls.
#: The rechecks that may come to nothing, for each kind of suspect.
_QUOTA = {"clear": 10, "noisy": 3, "numerical": 3, "undefined": 4, "impossible": 10, "tie": 10}
#: Past its quota, one in this many clear or impossible ones is still rechecked: it may be the real one.
_OVER_QUOTA = 16
#: The latest records that may be rechecked for the best ratio.
_FINALISTS = 5
#: Ordinary instances that go to balls whatever they score, since some slips show only there.
_AUDITS = 2
#: A record stands if round-off moves it by less than this, relatively.
_STEADY = 1e-4

# Which starts count as different.
#: Scores this close to 0 are equalities, and they may take one place in this many.
_EQUALITY, _PLACES_PER_EQUALITY = 1e-3, 3
#: Scores this close to each other come from one instance in two guises.
_SAME_SCORE = 1e-6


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

    def point(self, genes: Genome, earlier: dict[str, Made]) -> Point:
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
        margins = {name: ratio for name, _, _, ratio in outcome.trace.hypotheses if ratio is not None}
        if outcome.status == "excluded":
            return Point(score_excluded(outcome), draw.genes, values, draw.made, margins)
        if outcome.status == "unsafe":
            raise ClaimError(f"A claim with a `precision` must run on balls. {outcome.problem}")
        point = Point(
            score(outcome.ratio) if outcome.link else -math.inf, draw.genes, values, draw.made, margins
        )
        if outcome.impossible and self._passed_all(outcome) and not tally.impossible:
            return self._recheck(point, outcome, "impossible")
        if outcome.violated and point.score == 0 and outcome.link and outcome.link.sign == "<":
            return self._recheck(point, outcome, "tie")
        if outcome.status in ("numerical", "undefined"):
            return self._recheck(point, outcome, outcome.status)
        if outcome.link and (not self.records or point.score > self.records[-1][0].score):
            return self._vet(point, outcome)
        return point

    def _passed_all(self, outcome: Outcome) -> bool:
        """Whether it got past as many hypotheses as an instance that has a ratio."""
        return self.tally.stages["ok", len(outcome.trace.hypotheses)] > 0

    def _vet(self, point: Point, outcome: Outcome) -> Point:
        """Admit a new record only if it is mathematics and not round-off."""
        error = noise(self.claim, point.values, outcome, self.source.rng)
        if point.score > 0:
            clear = is_clear(outcome.ratio, error)
            if not (clear and self.violation):
                return self._recheck(point, outcome, "clear" if clear else "noisy")
        elif error > _STEADY * abs(outcome.ratio):
            return point._replace(score=-math.inf)
        self.records.append((point, outcome))
        return point

    def _recheck(self, point: Point, seen: Outcome, suspect: str) -> Point:
        tally, stored = self.tally, self.claim.family.stored(point.values)
        if seen.status == "undefined":
            tally.undefined = tally.undefined or (seen.problem, stored)
        due = self.quota[suspect] > 0 or (
            suspect in ("clear", "impossible") and self.quota[suspect] % _OVER_QUOTA == 0
        )
        due = due and (suspect == "clear" or not large(stored))
        self.quota[suspect] -= 1
        outcome = in_balls(self.claim, stored) if due and not (self.unsafe or self.violation) else None
        if outcome and outcome.status == "unsafe":
            self.unsafe = outcome
        if outcome and outcome.impossible and self._passed_all(outcome):
            tally.impossible = tally.impossible or (outcome.problem, stored)
        elif suspect == "impossible" and self.unsafe:  # with no balls to ask, float64 is believed
            tally.impossible = (seen.problem, stored)
        if seen.status == "undefined" and outcome and not self.unsafe:
            tally.rechecked[outcome.status] += 1
            if outcome.status == "undefined":
                tally.undefined = (seen.problem, stored)
        elif seen.status == "undefined" and self.unsafe:
            # With no balls to ask, a NaN is the claim's own fault. A solver that gives up is not.
            tally.rechecked["undefined" if seen.trace.links else "unsafe"] += 1
        failure = self.unsafe or (outcome if outcome and outcome.status == "numerical" else None)
        plain = suspect == "clear" or (suspect == "tie" and failure and (failure.tied or self.unsafe))
        if plain and failure and (not tally.doubt or seen.ratio > tally.doubt[2].ratio):
            tally.doubt = (failure.status, failure.problem, finding(seen, stored, point.genes))
        if not (outcome and outcome.link):
            return point._replace(score=-math.inf)
        point = point._replace(score=score(outcome.ratio))
        if outcome.violated or not self.records or point.score > self.records[-1][0].score:
            self.records.append((point, outcome))
        if outcome.violated:
            self.violation = point
            raise _Violation
        return point

    def explore(self, seeds: list[Genome], evaluations: int) -> None:
        """Sample widely, climb from many different starts, and spend the most on those that climb best."""
        count = max(len(seeds), evaluations * _SAMPLING // 100)
        points = [self.point(genes, {}) for genes in [*seeds, *[{}] * (count - len(seeds))]]
        self.tally.sampled = self.tally.stages.copy()
        self._audit(points)
        points += self._press(points, evaluations * _PRESSING // 100)
        left = max(0, evaluations - self.tally.statuses.total())
        points = _diverse(points, max(1, min(_MOST_STARTS, left // _PER_START)))
        rounds = len(points).bit_length()
        for _ in range(rounds):
            steps = left * (100 - _POLISHING) // 100 // rounds // len(points)
            points = [climb(point, self.point, self.source, steps) for point in points]
            points = _diverse(points, (len(points) + 1) // 2)
        polish(points[0], self.point, int(self.source.rng.integers(2**31)), left * _POLISHING // 100)

    def _audit(self, points: list[Point]) -> None:
        for point in [point for point in points if point.score > -FAR][-_AUDITS:]:
            if not large(point.values):
                in_balls(self.claim, self.claim.family.stored(point.values))

    def _press(self, points: list[Point], evaluations: int) -> list[Point]:
        """Instances at the edge of a hypothesis. Genes that have got there before are tried most often."""
        tally, pick, pressed = self.tally, self.source.index, []
        binding = [(p, name) for p in points for name in p.margins if tally.hypotheses[name]]
        levers, end = Counter[tuple[str, str]](), tally.statuses.total() + evaluations
        for _ in range(evaluations if binding else 0):
            point, name = binding[pick(len(binding))]
            keys = [key for key, gene in point.genes.items() if isinstance(gene, float)]
            if keys and tally.statuses.total() < end:
                weighted = [key for key in keys for _ in range(1 + levers[name, key])]
                point, arrived = press(point, name, key := weighted[pick(len(weighted))], self.point)
                levers[name, key] += arrived
                pressed += [point] * arrived
        return pressed

    def best(self) -> Finding | None:
        """The highest record that stands in balls, or in float64 if the claim cannot run on balls."""
        stored, found = self.claim.family.stored, []
        confirmed = [(point, outcome) for point, outcome in self.records if point is self.violation]
        for point, seen in reversed(self.records[-_FINALISTS:]):
            outcome, failure = carefully(self.claim, stored(point.values))
            if outcome.link and not failure:
                found.append(finding(outcome, stored(point.values), point.genes))
                if outcome.ratio >= seen.ratio - _STEADY * abs(seen.ratio):
                    break
        if not found and self.records and not confirmed:
            point, seen = self.records[-1]
            return finding(seen, stored(point.values), point.genes)._replace(violated=False)
        found += [finding(outcome, stored(point.values), point.genes) for point, outcome in confirmed]
        return max(found, key=lambda f: (f.violated, f.ratio), default=None)


def _diverse(points: list[Point], count: int) -> list[Point]:
    """The best points that differ in structure and in score, with only a few of them at ratio 1.

    A claim that is an equality for, say, normal matrices would otherwise fill every place with those.
    """
    kept: dict[tuple[int, ...], Point] = {}
    ties, last, spare = 0, math.inf, []
    for point in sorted(points, key=lambda point: -point.score):
        shape = tuple(gene.picked for gene in point.genes.values() if isinstance(gene, Choice))
        tie = abs(point.score) < _EQUALITY
        if shape in kept or (
            ties >= count // _PLACES_PER_EQUALITY if tie else last - point.score < _SAME_SCORE
        ):
            spare.append(point)
        elif len(kept) < count and point.score > -math.inf:
            kept[shape], last = point, point.score
            ties += tie
    return [*kept.values(), *spare, *points][:count]


def search(claim: Claim, given: Values, evaluations: int, seed: int) -> Tally:
    """Search the instances that agree with `given`, for `evaluations` evaluations or until a violation."""
    from ...families._hypothesis import generate

    rng = generator(seed, claim.stream, str(given))
    hunt = _Search(claim, given, rng)
    with quietly():
        try:
            with float_only():
                count = min(_MOST_SEEDS, _FEWEST_SEEDS + evaluations // _PER_SEED)
                seeds = generate(claim.family, claim.names, given, count, int(rng.integers(2**63)))
        except Exception as error:
            raise ClaimError(f"The family failed. {describe(claim, error)}") from error
        try:
            hunt.explore(seeds, evaluations)
        except _Violation:
            assert hunt.violation
            climb(
                hunt.violation, hunt.point, hunt.source, min(_MOST_WIDENING, evaluations * _WIDENING // 100)
            )
        hunt.tally.best = hunt.best()
    return hunt.tally
