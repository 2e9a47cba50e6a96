"""Moves through a family's genes: one named gene at a time, then CMA-ES on all of them together."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple, cast

import numpy as np

from ...families._genes import Choice, Genome, Made, RandomSource
from ...families._input import Values
from ..tolerances import FLOAT_TIE

#: A nudge is between these sizes, on a scale that favours the larger. Genes have a range of 1 or 2.
_LARGEST_STEP, _STEP_RANGE, _COARSE_RANGE = 0.5, 2e-3, 0.2
#: Cumulative odds for a number: nudge it, redraw it, or else snap it to a corner.
_NUDGE, _REDRAW = 0.7, 0.88
#: The same for an array: nudge it all, nudge one entry, snap one entry, redraw it, or else round it all.
_NUDGE_ALL, _NUDGE_ENTRY, _SNAP_ENTRY, _REDRAW_ALL = 0.4, 0.65, 0.85, 0.95
#: The chance that a mutation stops after each gene.
_STOP = 0.6
#: Pressing starts with a nudge this large, takes at most this many steps, and aims at this log ratio.
_PROBE, _PRESSES, _BOUNDARY = 0.05, 6, -1e-3
#: CMA-ES needs this many steps to be of use, starts this wide, and keeps a full covariance up to this size.
_FEWEST_STEPS, _SPREAD, _FULL_COVARIANCE = 40, 0.03, 60
#: What CMA-ES is told of an instance that has no score.
_WORST = -1e9


class Point(NamedTuple):
    """A scored instance. Larger scores are nearer to a violation."""

    score: float
    genes: Genome
    values: Values
    made: dict[str, Made]
    margins: Mapping[str, float] = {}  # the ratio of each hypothesis that is a relation


Score = Callable[[Genome, dict[str, Made]], Point]


def mutate(genes: Genome, source: RandomSource, *, coarse: bool = False) -> Genome:
    """Change a gene, or sometimes a few: redraw it, nudge it, or snap it to a corner.

    coarse: make no nudge so small that a noisy score would lose it.
    """
    random, child, keys = source.random, dict(genes), list(genes)
    while keys:
        key = keys.pop(int(random() * len(keys)))
        gene, move = child[key], random()
        step = _LARGEST_STEP * (_COARSE_RANGE if coarse else _STEP_RANGE) ** (random() ** 2)
        if isinstance(gene, Choice):
            child[key] = Choice(
                (gene.picked + 1 + source.index(gene.options - 1)) % gene.options, gene.options
            )
        elif isinstance(gene, float):
            nudged = min(1.0, max(0.0, gene + step * (2 * random() - 1)))
            child[key] = nudged if move < _NUDGE else source.unit() if move < _REDRAW else source.index(3) / 2
        elif move < _NUDGE_ALL:
            child[key] = (gene + source.rng.uniform(-step, step, gene.shape)).clip(-1, 1)
        elif move < _SNAP_ENTRY:
            child[key] = changed = gene.copy()
            i = source.index(gene.size)
            nudged = min(1.0, max(-1.0, gene.flat[i] + 2 * step * (2 * random() - 1)))
            changed.flat[i] = nudged if move < _NUDGE_ENTRY else source.index(3) - 1
        else:
            child[key] = source.entries(gene.shape) if move < _REDRAW_ALL else np.rint(gene)
        if random() < _STOP:
            break
    return child


def _onward(start: Genome, end: Genome) -> Genome | None:
    """Twice the step from `start` to `end` again, if that step moved only continuous genes."""
    moved = {}
    for key, gene in end.items():
        if (before := start.get(key)) is gene:
            continue
        if isinstance(gene, Choice) or type(before) is not type(gene) or np.shape(before) != np.shape(gene):
            return None
        ahead = 3 * gene - 2 * before
        moved[key] = min(1.0, max(0.0, ahead)) if isinstance(ahead, float) else ahead.clip(-1, 1)
    return end | moved if moved else None


def climb(point: Point, score: Score, source: RandomSource, steps: int) -> Point:
    """Keep each mutation that does no harm, and press on in a direction that helped."""
    pending = None
    for _ in range(steps):
        child = score(pending or mutate(point.genes, source), point.made)
        pending = _onward(point.genes, child.genes) if child.score > point.score + FLOAT_TIE else None
        if child.score >= point.score:
            point = child
    return point


def press(point: Point, name: str, key: str, score: Score) -> tuple[Point, bool]:
    """Move the gene `key` by secants until the hypothesis `name` only just holds, and say if it got there.

    A lemma whose hypothesis is too weak fails at the edge of that hypothesis, where few draws land.
    """

    def miss(point: Point) -> float:
        ratio = point.margins.get(name, 0)
        return math.log(ratio) - _BOUNDARY if 0 < ratio < math.inf else math.nan

    x, before = cast(float, point.genes[key]), miss(point)
    step = math.copysign(_PROBE, 0.5 - x)
    for _ in range(_PRESSES):
        step = min(1.0, max(0.0, x + step)) - x
        moved = score(point.genes | {key: x + step}, point.made) if step else point
        if not abs((after := miss(moved)) - before) > 0:
            break
        if abs(after) < -_BOUNDARY:
            return moved, True
        point, x, step, before = moved, x + step, step * after / (before - after), after
    return point, False


def polish(point: Point, score: Score, seed: int, steps: int) -> Point:
    """Follow ridges that no single gene can, keeping the discrete choices as they are."""
    from cmaes import CMA, SepCMA

    start = point.genes
    keys = [key for key, gene in start.items() if not isinstance(gene, Choice)]
    sizes = [np.size(start[key]) for key in keys]
    if sum(sizes) < 2 or steps < _FEWEST_STEPS:
        return point
    mean = np.concatenate([np.ravel(start[key]) for key in keys])
    low = np.repeat([0.0 if isinstance(start[key], float) else -1.0 for key in keys], sizes)
    ends = np.cumsum(sizes)
    optimiser = (CMA if len(mean) <= _FULL_COVARIANCE else SepCMA)(mean, _SPREAD, seed=seed)
    for _ in range(steps // optimiser.population_size):
        generation = []
        for _ in range(optimiser.population_size):
            x = optimiser.ask()
            inside, genes = np.clip(x, low, 1), dict(start)
            for key, end, size in zip(keys, ends, sizes, strict=True):
                part, old = inside[end - size : end], start[key]
                genes[key] = float(part[0]) if isinstance(old, float) else part.reshape(np.shape(old))
            child = score(genes, {})
            generation.append((x, -max(child.score, _WORST)))
            if child.score > point.score:
                point = child
        optimiser.tell(generation)
        if optimiser.should_stop():
            break
    return point
