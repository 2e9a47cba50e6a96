"""Families as Hypothesis strategies."""

import math
from collections.abc import Sequence
from typing import Any

import hypothesis
import numpy as np
from hypothesis import strategies as st

from ._family import Family
from ._genes import Genome
from ._input import Values

# Hypothesis mixes the integer literals of local modules into its draws, so that they change when a
# module is imported. No literal lies in this range, which keeps a seed's instances the same.
_BASE = 3**29
_STEPS = 2**16
_LARGEST_DRAWN = 36


class _Source:
    def __init__(self, draw: st.DrawFn) -> None:
        self.draw = draw

    def index(self, count: int) -> int:
        return self.draw(st.integers(_BASE, _BASE + count - 1)) - _BASE

    def _signed(self) -> float:
        """A number in [-1, 1] that shrinks to 0."""
        step = self.index(2 * _STEPS + 1)
        return (step + 1) // 2 / _STEPS * (1 if step % 2 else -1)

    def unit(self) -> float:
        return (1 + self._signed()) / 2

    def entries(self, shape: tuple[int, ...]) -> np.ndarray:
        if math.prod(shape) > _LARGEST_DRAWN:  # entry by entry would overrun Hypothesis's buffer
            return np.random.default_rng(self.index(_STEPS)).uniform(-1, 1, shape)
        return np.array([self._signed() for _ in range(math.prod(shape))]).reshape(shape)


@st.composite
def built(draw: st.DrawFn, family: Family, names: Sequence[str], given: Values) -> tuple[Values, Genome]:
    """Instances with their genes. Standing hypotheses are not yet checked."""
    try:
        with np.errstate(all="ignore"):
            return family.build(names, {}, _Source(draw), given)
    except ArithmeticError:
        hypothesis.reject()


def generate(family: Family, names: Sequence[str], given: Values, count: int, seed: int) -> list[Genome]:
    """The genes of up to `count` instances that Hypothesis draws."""
    found: list[Genome] = []

    @hypothesis.seed(seed)
    @hypothesis.settings(
        hypothesis.settings.get_profile("default"),
        max_examples=count,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(built(family, names, given))
    def collect(instance: Any) -> None:
        found.append(instance[1])

    try:
        collect()
    except hypothesis.errors.Unsatisfiable:
        return []
    return found
