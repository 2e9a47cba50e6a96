"""Turn a violation into a witness that a person can check: plain structure, round numbers, a clear margin."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..families._family import Values
from ..families._genes import Choice, Gene, RandomSource
from ..linalg import float_only
from .budgets import generator
from .claims import Claim
from .evaluation import in_balls
from .search import Finding, finding, glance, noise, searching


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


def shrink(claim: Claim, found: Finding, evaluations: int) -> Finding:
    """A simpler certified violation that keeps half of the margin of `found`, or a ratio of 1.25."""
    family, rng = claim.family, generator(0, "shrink")
    target = min((1 + found.ratio) / 2, 1.25)
    accepted = [found.values]

    def accept(values: Values) -> bool:
        nonlocal evaluations
        if (evaluations := evaluations - 1) < 0 or not family.covers(values):
            return False
        outcome = glance(claim, values)
        if outcome.ratio >= target and min(outcome.ratio, 1e300) - 1 > 100 * noise(
            claim, values, outcome, rng
        ):
            accepted.append(family.stored(values))
            return True
        return False

    with searching():
        genes = found.genes
        given = {name: value for name, value in found.values.items() if family.inputs[name].integer}
        for key in [*genes] * 2:
            for gene in _plainer_genes(genes[key]) if key in genes else ():
                try:
                    with float_only():
                        values, used = family.build(
                            claim.names, genes | {key: gene}, RandomSource(rng), given
                        )
                except (ArithmeticError, np.linalg.LinAlgError):
                    continue
                if accept(values):
                    genes = used
                    break
        # Only `make` knows what an opaque input may be, and it may depend on any of the others.
        specs = {name: family.inputs[name] for name in found.values}
        if not any(spec.opaque for spec in specs.values()):
            for name in [name for name, spec in specs.items() if not (spec.integer or spec.constant)] * 2:
                for index in np.ndindex(np.shape(found.values[name])):
                    value = accepted[-1][name]
                    for entry in _rounder(float(np.asarray(value)[index])):
                        if accept(accepted[-1] | {name: _with_entry(value, index, entry)}):
                            break
        while len(accepted) > 1:
            if (outcome := in_balls(claim, accepted[-1])).violated:
                return finding(outcome, accepted[-1], {})
            del accepted[(len(accepted) + 1) // 2 :]
    return found
