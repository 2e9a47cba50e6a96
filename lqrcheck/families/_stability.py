"""The inputs of (τ, ρ)-stability: ‖Lᵏ‖ ≤ τρᵏ for all k ≥ 0."""

from collections.abc import Callable

import numpy as np

from ..linalg import spectral_radius, tau
from ..systems import best_rate
from . import inputs
from ._family import Family
from ._genes import INSIDE, Draw
from ._input import Input


def _any_rate(draw: Draw, L: np.ndarray) -> float:
    radius = spectral_radius(L)
    return radius + (1 - radius) * draw.fraction("share")


def with_stability(family: Family, loop: Callable[..., np.ndarray]) -> Family:
    """Add the matrix `L` that `loop` derives, a rate `rho` between ρ(L) and 1, and the least `tau` for both.

    Where a system file has no `rho`, it is `best_rate(L)`. State the hypothesis with `lq.assume_stable`.
    """
    return family.extend(
        L=loop,
        rho=inputs.positive(default=best_rate).drawn(_any_rate),
        tau=Input(lambda L, rho: tau(L, rho) / INSIDE, ()),
    )
