"""What the results of Section 5.2 share: a system, an estimate of it, and bounds on the errors."""

from collections.abc import Callable
from typing import Any

from numpy import ndarray

import lqrcheck as lq
from lqrcheck.linalg import norm
from lqrcheck.systems import Optimum


def level(draw: lq.Draw, least: float = 1e-4) -> float:
    """A share of what a hypothesis allows, with room for the rounding of an error in a far larger matrix."""
    return draw.share("level", least, most=1 - 1e-6)


def _error(columns: str, scale: Callable[..., ndarray]) -> lq.Input:
    return lq.inputs.matrix("n", columns, scale=(1, 1)).map(scale)


def uncertain(family: lq.Family, *, gain: Callable[..., ndarray], size: Callable[..., float]) -> lq.Family:
    """Add bounds `eps_A` and `eps_B` on the distance between (A, B) and (Â, B̂).

    The caller draws one pair as the other plus `_size` times the errors `_error_A` and `_error_B`.
    gain: makes the K by which ε_B is weighed against ε_A.
    size: makes ε_A + ε_B‖K‖. It may take those errors, and their bounds `_bound_A` and `_bound_B`.
    """
    # A maker that takes `draw` is stored in witnesses and can be given, even if it draws nothing.
    return family.extend(
        eps_A=lq.inputs.unconstrained(
            lambda draw, A, A_hat, _fill: norm(A_hat - A) / _fill / lq.inputs.INSIDE, ()
        ).with_default(lambda A, A_hat: norm(A_hat - A)),
        eps_B=lq.inputs.unconstrained(
            lambda draw, B, B_hat, _fill: norm(B_hat - B) / _fill / lq.inputs.INSIDE, ()
        ).with_default(lambda B, B_hat: norm(B_hat - B)),
        _K=gain,
        _size=size,
        _odds=lambda draw: draw.scale("value", 1e-6, 1e6),
        _fill=lambda draw: 1e-3 ** (draw.unit("value") ** 6),
        _bound_A=lambda _odds: 1 / (1 + _odds),
        _bound_B=lambda _odds, _bound_A, _K: _odds * _bound_A / (norm(_K) or 1.0),
        _error_A=_error("n", lambda M, _bound_A, _fill: _bound_A * _fill * M),
        _error_B=_error("d", lambda M, _bound_B, _fill: _bound_B * _fill * M),
    )


def estimated(systems: lq.Family, size: Callable[..., float]) -> lq.Family:
    """Estimates of `systems` with ε_A + ε_B‖K‖ made by `size`, where K is the gain of the optimum `_best`."""
    return uncertain(systems.extend(_best=Optimum), gain=lambda _best: _best.K, size=size).redraw(
        A_hat=lambda draw, A, _size, _error_A: A + _size * _error_A,
        B_hat=lambda draw, B, _size, _error_B: B + _size * _error_B,
    )


def assume_errors(Delta_A: ndarray, Delta_B: ndarray, eps_A: Any, eps_B: Any) -> None:
    lq.assume(lq.le(norm(Delta_A), eps_A), "‖Δ_A‖ ≤ ε_A")
    lq.assume(lq.le(norm(Delta_B), eps_B), "‖Δ_B‖ ≤ ε_B")
