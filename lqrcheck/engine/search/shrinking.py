"""Turn a violation into a witness that a person can check: plain structure, round numbers, a clear margin."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...claims.claim import Claim
from ...families._genes import Choice, Gene, Genome, RandomSource
from ...families._input import Values
from ...linalg import float_only
from ..budgets import generator
from ..confirmation import in_balls
from ..evaluation import quietly
from .findings import Finding, finding
from .screening import glance, is_clear, noise

#: A witness keeps half of its margin, but needs no larger ratio than this.
_PLAIN_RATIO = 1.25
#: The smallest sizes of a dimension that are tried, and the draws at each.
_SIZES, _DRAWS = 4, 4


def _plainer_genes(gene: Gene) -> Iterator[Gene]:
    if isinstance(gene, Choice):
        yield from (Choice(picked, gene.options) for picked in range(gene.picked))
    elif isinstance(gene, float):
        yield from (0.5 + share * (gene - 0.5) for share in (0, 0.25, 0.5, 0.75, 0.9) if gene != 0.5)
    else:
        yield from (rounded for digits in (0, 1) if ((rounded := gene.round(digits)) != gene).any())


def _rounder(x: float) -> Iterator[float]:
    """Numbers with fewer digits than `x`, the roundest first."""
    if x == 0:
        return
    yield 0.0
    unit = float(np.sign(x))
    shorter = [unit, unit * 10.0 ** round(np.log10(abs(x))), *(float(f"{x:.{k}e}") for k in range(15))]
    yield from dict.fromkeys(shorter[: shorter.index(x)] if x in shorter else shorter)


def _with_entry(value: Any, index: tuple[int, ...], entry: float) -> Any:
    if not index:
        return entry
    changed = value.copy()
    changed[index] = entry
    if np.array_equal(value, value.T):
        changed[index[::-1]] = entry
    return changed


class _Shrinker:
    """Keeps each simplification under which the ratio stays at `target` or above."""

    def __init__(self, claim: Claim, found: Finding, evaluations: int) -> None:
        self.claim, self.left, self.rng = claim, evaluations, generator(0, "shrink")
        self.target = min((1 + found.ratio) / 2, _PLAIN_RATIO)
        self.accepted, self.genes = [found.values], found.genes
        self.sizes = {name: x for name, x in found.values.items() if claim.family.inputs[name].integer}

    def accept(self, values: Values) -> bool:
        claim, self.left = self.claim, self.left - 1
        if self.left < 0 or not claim.family.covers(values):
            return False
        outcome = glance(claim, values)
        if not outcome.ratio >= self.target:
            return False
        if not is_clear(outcome.ratio, noise(claim, values, outcome, self.rng)):
            return False
        self.accepted.append(claim.family.stored(values))
        return True

    def rebuild(self, genes: Genome, sizes: Values) -> bool:
        try:
            with float_only():
                values, used = self.claim.family.build(self.claim.names, genes, RandomSource(self.rng), sizes)
        except (ArithmeticError, np.linalg.LinAlgError):
            return False
        if accepted := self.accept(values):
            self.genes, self.sizes = used, sizes
        return accepted

    def simplify_structure(self) -> None:
        for name, size in self.sizes.items():
            if searched := self.claim.family.inputs[name].searched:
                smaller = range(int(searched[0]), min(size, int(searched[0]) + _SIZES))
                any(self.rebuild(self.genes, self.sizes | {name: k}) for k in smaller for _ in range(_DRAWS))
        for key in list(self.genes):
            plainer = _plainer_genes(self.genes[key]) if key in self.genes else ()
            any(self.rebuild(self.genes | {key: gene}, self.sizes) for gene in plainer)

    def round_together(self, names: list[str]) -> None:
        """Round all entries of one size at once, which keeps repeated entries and Â = A as they are."""
        values = self.accepted[-1]
        for size in np.unique(np.concatenate([np.ravel(abs(values[name])) for name in names])):
            now = self.accepted[-1]
            for rounder in _rounder(float(size)):
                changed = {
                    k: np.where(abs(now[k]) == size, np.sign(now[k]) * rounder, now[k]) + 0.0 for k in names
                }
                if self.accept(now | changed):
                    break

    def round_apart(self, names: list[str]) -> None:
        for name in names:
            for index in np.ndindex(np.shape(self.accepted[-1][name])):
                now = self.accepted[-1]
                entries = _rounder(float(np.asarray(now[name])[index]))
                any(self.accept(now | {name: _with_entry(now[name], index, entry)}) for entry in entries)


def shrink(claim: Claim, found: Finding, evaluations: int) -> Finding:
    """A simpler certified violation, with a margin that is still clear."""
    shrinker = _Shrinker(claim, found, evaluations)
    specs = {name: claim.family.inputs[name] for name in found.values}
    names = [name for name, spec in specs.items() if not (spec.integer or spec.constant)]
    with quietly():
        for _ in range(2):
            shrinker.simplify_structure()
        # Only `make` knows what an opaque input may be, and it may depend on any of the others.
        for _ in range(2 if names and not any(spec.opaque for spec in specs.values()) else 0):
            shrinker.round_together(names)
            shrinker.round_apart(names)
        accepted = shrinker.accepted
        while len(accepted) > 1:
            if (outcome := in_balls(claim, accepted[-1])).violated:
                return finding(outcome, accepted[-1], {})
            del accepted[(len(accepted) + 1) // 2 :]
    return found
