"""What the limit theorems of Section 6.2.4 share: systems that mix quickly, and a test of a normal law."""

from typing import Any

import numpy as np
import sympy
from numpy.random import Generator

import lqrcheck as lq
from lqrcheck.algorithms import identify, identify_from_rollouts
from lqrcheck.linalg import is_stable, lqr_gain

Matrix = np.ndarray

_variance, _frequency = sympy.symbols("variance frequency", positive=True)
NORMAL_STATISTIC = lq.Formula(
    2 * _variance * (1 - sympy.exp(-(_frequency**2) / 2)) / _frequency**2,
    {"variance": "s^2", "frequency": r"\nu"},
)
NORMAL_LATEX = (r",\quad\text{so}\quad \mathbb{E}\frac{2(1 - \cos\omega Z)}{\omega^2} \to", NORMAL_STATISTIC)
NORMAL_READING = (
    "Convergence in distribution is checked through the characteristic function: for the projection Z of "
    "the scaled error on a drawn direction, the mean of the bounded statistic 2(1 - cos ωZ)/ω² must tend to "
    "its value under the stated normal law, in which Z has variance s². Here ω = ν/s for a drawn frequency ν."
)


def normal_law(Z: np.ndarray, variance: Any, frequency: Any) -> lq.Relation:
    """Compare 2(1 - cos ωZ)/ω² with its mean under N(0, variance), for ω = frequency/√variance."""
    omega = frequency / np.sqrt(variance)
    return lq.eq(
        2 * (1 - np.cos(omega * Z)) / omega**2, NORMAL_STATISTIC(variance=variance, frequency=frequency)
    )


_CONTRACTION = lq.inputs.matrix("n", "n", scale=(0.2, 0.6))
_NOISE = lq.inputs.positive(0.7, 1.5, default=1.0)

_SYSTEMS = lq.Family(
    n=(1, 3),
    d=(1, 2),
    B=lq.inputs.matrix("n", "d", scale=(0.3, 2)),
    sigma_w=_NOISE,
    regularization=lq.inputs.positive(1e-3, 1, default=1.0),
    frequency=lq.inputs.scalar(0.7, 1.3, default=1.0),
    D=lq.inputs.matrix("n", "n", scale=(1, 1)).with_default(lambda A: np.eye(len(A))),
)
CLOSED_LOOPS = _SYSTEMS.extend(
    "closed loops with n ≤ 3, ‖A + BK‖ ≤ 0.6 and scales near 1",
    A=_CONTRACTION.map(lambda loop, B, K: loop - B @ K),
    S=lq.inputs.psd("n", scale=(0.5, 2), condition=4, definite=True),
    R=lq.inputs.psd("d", scale=(0.5, 2), condition=4, definite=True),
    K=lq.inputs.matrix("d", "n", scale=(0.1, 1)).with_default(lqr_gain),
    L=lq.Input(lambda A, B, K: A + B @ K, ("n", "n"), lambda L: is_stable(L), "is stable"),
).as_plant(costs="S R", gains="K")
ROLLOUTS = _SYSTEMS.extend(
    "rollouts of length T ≤ 5 with n ≤ 3, ‖A‖ ≤ 0.6 and scales near 1",
    A=_CONTRACTION.requiring(lambda A: is_stable(A), "is stable"),
    sigma_eta=_NOISE,
    T=(1, 5),
    E=lq.inputs.matrix("n", "d", scale=(0.1, 2)).with_default(lambda B: np.ones(B.shape)),
).as_plant()


def loop_errors(
    L: Matrix, sigma_w: float, regularization: float, sizes: Any, trials: int, rng: Generator
) -> Matrix:
    """Return L̂ - L for ridge regression on one trajectory, with axes (trial, rung, row, column)."""
    # The one input is idle. The least positive ridge determines its column and leaves L̂ as it is at λ = 0.
    ridge, idle = max(regularization, np.finfo(float).tiny), np.zeros((len(L), 1))
    fit = identify(
        L, idle, steps=sizes, rng=rng, trials=trials, sigma_w=sigma_w, sigma_u=0, regularization=ridge
    )
    return fit.A_hat - L


def rollout_errors(
    A: Matrix, B: Matrix, T: int, sigma_w: float, sigma_eta: float, regularization: float,
    sizes: Any, trials: int, rng: Generator,
) -> Matrix:  # fmt: skip
    """Return [Â - A, B̂ - B] for ridge regression on N rollouts, with axes (trial, rung, row, column)."""
    A_hat, B_hat = identify_from_rollouts(
        A, B, rollouts=sizes, horizon=T, rng=rng, trials=trials,
        sigma_w=sigma_w, sigma_u=sigma_eta, regularization=regularization,
    )  # fmt: skip
    return np.concatenate([A_hat - A, B_hat - B], axis=-1)
