"""(τ, ρ)-stability: ‖Lᵏ‖ ≤ τρᵏ for all k ≥ 0. `linalg.tau` gives the least τ for a rate ρ."""

import math
from typing import Any

from lqrcheck.errors import NumericalError
from lqrcheck.linalg import float_only, is_ball, midpoint, minimum, norm, spectral_radius, tau, to_balls
from lqrcheck.linalg.arguments import square_matrix

_MARGIN_SHARES = (0.5, 0.75, 0.25, 0.05, 0.001)
"""The rates that `best_rate` tries, as shares of the way from ρ(L) to 1.

A slow Jordan block of size m is best at the share 1 − 1/(2m − 1), and a normal matrix, whose τ is 1 at
every rate, as near to 0 as may be. The midpoint is first, so it is chosen if no τ can be computed.
"""


def transient(L: Any, rho: Any) -> Any:
    """Return sup ‖Lᵏ‖/ρᵏ over k ≥ 1.

    Unlike τ, it leaves out k = 0, which would make every bound with τ = 1 look sharp.
    """
    return tau(L, rho) * minimum(1, norm(L) / rho)


def best_rate(L: Any) -> Any:
    """Return, of a few rates between ρ(L) and 1, the one with the least τ²/(1 − ρ²); or 1 if ρ(L) ≥ 1.

    That ratio bounds Σ ‖Lᵏ‖². The rate is chosen in float64, and is an exact ball if L holds balls.
    """
    L = square_matrix(L, "L")
    rounded = midpoint(L)
    radius = spectral_radius(rounded)

    def price(rho: float) -> float:
        try:
            with float_only():
                return tau(rounded, rho) ** 2 / (1 - rho**2)
        except NumericalError:
            return math.inf

    rates = [radius + (1 - radius) * share for share in _MARGIN_SHARES]
    rho = min(rates, key=price) if radius < 1 else 1.0
    return to_balls(rho) if is_ball(L) else rho
