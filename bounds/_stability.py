"""The inputs and hypotheses of (τ, ρ)-stability: ‖Lᵏ‖ ≤ τρᵏ for all k ≥ 0 (Definition 1)."""

from collections.abc import Callable
from typing import Any

import numpy as np

import lqrcheck as lq
from lqrcheck import linalg
from lqrcheck.errors import NumericalError

#: The factor that puts a quantity just inside a boundary. It is exact in balls.
INSIDE = 1 - 2.0**-30


def fraction(draw: lq.Draw, name: str) -> float:
    """A number in (0, 1): mostly ordinary, and otherwise up to 1e-6 from either end."""
    t = 2 * draw.unit(name) - 1
    return 1 / (1 + 10 ** -(t + 5 * t**5))


def _any_rate(draw: lq.Draw, L: np.ndarray) -> float:
    radius = linalg.spectral_radius(L)
    return radius + (1 - radius) * fraction(draw, "share")


def _good_rate(L: np.ndarray) -> Any:
    """Of a few rates between ρ(L) and 1, the one with the least τ²/(1 − ρ²)."""
    rounded = linalg.midpoint(L)
    radius = linalg.spectral_radius(rounded)

    def price(rho: float) -> float:
        try:
            with linalg.float_only():
                return linalg.tau(rounded, rho) ** 2 / (1 - rho**2)
        except NumericalError:
            return np.inf

    rates = [radius + (1 - radius) * share for share in (0.5, 0.75, 0.25, 0.05, 0.001)]
    rho = min(rates, key=price) if radius < 1 else 1.0
    return linalg.to_balls(rho) if linalg.is_ball(L) else rho


#: A decay rate between ρ(L) and 1, for a family that offers `L`.
RATE = lq.Input(_any_rate, (), lambda rho: rho > 0, "is positive", default=_good_rate)


def with_stability(family: lq.Family, loop: Callable[..., np.ndarray]) -> lq.Family:
    """Add the matrix `L` that `loop` makes from other inputs, a rate `rho`, and the least `tau` for them."""
    return family.extend(L=loop, rho=RATE, tau=lq.Input(lambda L, rho: linalg.tau(L, rho) / INSIDE, ()))


def assume_stable(L: np.ndarray, tau: Any, rho: Any, name: str = "L") -> None:
    """State that L is (τ, ρ)-stable. The power k = 0 makes τ ≥ 1 part of it."""
    lq.assume(lq.lt(rho, 1), "ρ < 1")
    lq.assume(lq.lt(tau, np.inf), "τ is finite")
    lq.assume(lq.le(linalg.tau(L, rho), tau), f"{name} is (τ, ρ)-stable")


def transient(L: np.ndarray, rho: Any) -> Any:
    """sup ‖Lᵏ‖/ρᵏ over k ≥ 1. It leaves out k = 0, which would make every bound with τ = 1 look sharp."""
    return linalg.tau(L, rho) * linalg.minimum(1, linalg.norm(L) / rho)
