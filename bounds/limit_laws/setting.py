"""What the limit theorems of Section 6.2.4 share: systems that mix quickly, and a test of a normal law."""

from dataclasses import replace
from typing import Any

import numpy as np
import sympy

import lqrcheck as lq
from lqrcheck.algorithms import identify, identify_from_rollouts
from lqrcheck.linalg import is_stable, lqr_gain

NORMAL_READING = (
    "Convergence in distribution is checked through the characteristic function: for the projection Z of "
    "the scaled error on a drawn direction, and a drawn frequency ω, the mean of the bounded statistic "
    "2(1 - cos ωZ)/ω² must tend to its value under the stated normal law."
)

FREQUENCY = lq.inputs.scalar(0.7, 1.3, default=1.0)

_variance, _frequency = sympy.symbols("variance frequency", positive=True)
NORMAL_STATISTIC = lq.Formula(2 * _variance * (1 - sympy.exp(-(_frequency**2) / 2)) / _frequency**2)


def normal_law(Z: np.ndarray, variance: Any, frequency: Any) -> lq.Relation:
    """Compare 2(1 - cos ωZ)/ω² with its mean under N(0, variance), for ω = frequency/√variance."""
    omega = frequency / np.sqrt(variance)
    return lq.eq(
        2 * (1 - np.cos(omega * Z)) / omega**2, NORMAL_STATISTIC(variance=variance, frequency=frequency)
    )


_CONTRACTION = lq.inputs.matrix("n", "n", scale=(0.2, 0.6))
_NOISE = lq.inputs.positive(0.7, 1.5, default=1.0)
_RIDGE = lq.inputs.positive(1e-3, 1, default=1.0)

_SYSTEMS = lq.Family(
    n=(1, 3),
    d=(1, 2),
    B=lq.inputs.matrix("n", "d", scale=(0.3, 2)),
    sigma_w=_NOISE,
    regularization=_RIDGE,
    frequency=FREQUENCY,
    D=replace(lq.inputs.matrix("n", "n", scale=(1, 1)), default=lambda A: np.eye(len(A))),
)

CLOSED_LOOPS = _SYSTEMS.extend(
    "closed loops with n ≤ 3, ‖A + BK‖ ≤ 0.6 and scales near 1",
    A=lq.Input(lambda draw, B, K: _CONTRACTION.make(draw) - B @ K, ("n", "n"), lambda A: True),
    S=lq.inputs.psd("n", scale=(0.5, 2), condition=4, definite=True),
    R=lq.inputs.psd("d", scale=(0.5, 2), condition=4, definite=True),
    K=replace(lq.inputs.matrix("d", "n", scale=(0.1, 1)), default=lqr_gain),
    L=lq.Input(lambda A, B, K: A + B @ K, ("n", "n"), lambda L: is_stable(L), "is stable"),
)

ROLLOUTS = _SYSTEMS.extend(
    "rollouts of length T ≤ 5 with n ≤ 3, ‖A‖ ≤ 0.6 and scales near 1",
    A=replace(_CONTRACTION, holds=lambda A: is_stable(A), requirement="is stable"),
    sigma_eta=_NOISE,
    T=(1, 5),
    E=replace(lq.inputs.matrix("n", "d", scale=(0.1, 2)), default=lambda B: np.ones(B.shape)),
)


def loop_errors(
    L: np.ndarray, sigma_w: float, regularization: float, sizes: Any, trials: int, rng: np.random.Generator
) -> np.ndarray:
    """Return L̂ - L for ridge regression on one trajectory, with axes (trial, rung, row, column)."""
    # The one input is idle. The least positive ridge determines its column and leaves L̂ as it is at λ = 0.
    ridge, idle = max(regularization, np.finfo(float).tiny), np.zeros((len(L), 1))
    fit = identify(
        L, idle, steps=sizes, rng=rng, trials=trials, sigma_w=sigma_w, sigma_u=0, regularization=ridge
    )
    return fit.A_hat - L


def rollout_errors(
    A: np.ndarray,
    B: np.ndarray,
    T: int,
    sigma_w: float,
    sigma_eta: float,
    regularization: float,
    sizes: Any,
    trials: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return [Â - A, B̂ - B] for ridge regression on N rollouts, with axes (trial, rung, row, column)."""
    A_hat, B_hat = identify_from_rollouts(
        A, B, rollouts=sizes, horizon=T, rng=rng, trials=trials,
        sigma_w=sigma_w, sigma_u=sigma_eta, regularization=regularization,
    )  # fmt: skip
    return np.concatenate([A_hat - A, B_hat - B], axis=-1)
