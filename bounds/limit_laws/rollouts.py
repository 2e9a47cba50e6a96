"""Lemma 6.2.9: the limit law of least squares on many independent rollouts."""

from typing import Any

import numpy as np
from numpy.random import Generator

import lqrcheck as lq
from lqrcheck.linalg import dlyap, inv
from lqrcheck.systems import noise_covariance, summed_covariances

from .. import THESIS
from .setting import NORMAL_LATEX, NORMAL_READING, ROLLOUTS, Matrix, normal_law, rollout_errors


def squared_error(
    A: Matrix, B: Matrix, T: int, sigma_w: float, sigma_eta: float, regularization: float,
    sizes: Matrix, trials: int, rng: Generator,
) -> Matrix:  # fmt: skip
    """Return ‖Θ̂(N) - Θ‖_F²."""
    errors = rollout_errors(A, B, T, sigma_w, sigma_eta, regularization, sizes, trials, rng)
    return (errors**2).sum(axis=(-2, -1))


@lq.limit(
    ROLLOUTS.extend("rollouts of length T ≤ 2 with n ≤ 3, ‖A‖ ≤ 0.6 and scales near 1", T=(1, 2)),
    sizes=[250, 1000, 4000],
    measure=squared_error,
    id=THESIS.statement("lem-6.2.9/a"),
    latex=r"\hat{\Theta}(N) \to \Theta",
    reading="Rollouts start from x_0 = 0, as in the proof. Convergence is checked in mean square, which "
    "follows when the errors are uniformly integrable: 1 + E‖Θ̂ - Θ‖_F² must tend to 1.",
    erratum=lq.Erratum(
        "missing hypothesis",
        "With T = 1 the only state that is regressed on is x_0 = 0, so Â = 0 for every N, whatever A is. "
        "The estimate is consistent for T ≥ 2.",
        "lem-6.2.9/a-corrected",
        "edge",
    ),
    witness={"A": [[0.5]], "B": [[1.0]], "T": 1, "sigma_w": 1.0, "sigma_eta": 1.0, "regularization": 1.0},
)
def consistent(measured: Matrix) -> lq.Relation:
    """Least squares on many rollouts is consistent.

    Θ̂(N) is the ridge estimate of Θ = [A B] from N rollouts of length T, for a stable A and white inputs.
    """
    return lq.eq(1 + measured, 1)


@consistent.amended(family=ROLLOUTS)
def consistent_corrected(T: int) -> None:
    """Least squares on many rollouts of two or more steps is consistent.

    Θ̂(N) is the ridge estimate of Θ = [A B] from N rollouts of length T ≥ 2, for a stable A and white inputs.
    """
    lq.assume(lq.ge(T, 2), "T ≥ 2")


def _variance(P: Matrix, D: Matrix, E: Matrix, sigma_w: float, sigma_eta: float) -> Any:
    """Return the quadratic form of σ_w² diag(P⁻¹, I/σ_η²) ⊗ I at vec [D E]."""
    return sigma_w**2 * (np.trace(D @ inv(P) @ D.T) + np.trace(E @ E.T) / sigma_eta**2)


def exact_variance(
    A: Matrix, B: Matrix, D: Matrix, E: Matrix, T: int, sigma_w: float, sigma_eta: float
) -> Any:
    """Return the variance of the limit law of √N ⟨[D E], Θ̂(N) - Θ⟩ at the horizon T."""
    average = summed_covariances(A, noise_covariance(B, sigma_w, sigma_eta), T - 1) / T
    return _variance(average, D, E, sigma_w, sigma_eta) / T


@lq.limit(
    ROLLOUTS.extend(
        "stable systems with n ≤ 5, d ≤ 6 and margin ≥ 0.01",
        n=(1, 5),
        d=(1, 6),
        A=lq.inputs.stable("n", margin=0.01, coupling=1),
        B=lq.inputs.matrix("n", "d", scale=(0.01, 10)),
        sigma_w=lq.inputs.positive(0.1, 10, default=1.0),
        sigma_eta=lq.inputs.positive(0.1, 10, default=1.0),
    ),
    sizes=[2**22, 2**26],
    margin=0.001,
    id=THESIS.statement("lem-6.2.9/b"),
    latex=r"\sqrt{N}\,\mathrm{vec}(\hat{\Theta} - \Theta) \to \mathcal{N}(0, \frac{\sigma_w^2}{T}"
    r"\mathrm{diag}(P^{-1}, I/\sigma_\eta^2) \otimes I + o(1/T))",
    reading="The size is the horizon T. The measured side is T times the exact covariance, in a drawn "
    "direction, of the normal law that lem-6.2.9/exact confirms by simulation.",
    uses=["lem-6.2.9/exact"],
)
def long_rollouts(
    A: Matrix, B: Matrix, D: Matrix, E: Matrix, sigma_w: float, sigma_eta: float, size: int
) -> lq.Relation:
    """The limit covariance of least squares on many long rollouts.

    The limit is in N, for rollouts of length T, and P = dlyap(Aᵀ, σ_w²I + σ_η²BBᵀ).
    """
    P = dlyap(A.T, noise_covariance(B, sigma_w, sigma_eta))
    scaled = size * exact_variance(A, B, D, E, size, sigma_w, sigma_eta)
    return lq.eq(scaled, _variance(P, D, E, sigma_w, sigma_eta))


def projected_error(
    A: Matrix, B: Matrix, D: Matrix, E: Matrix, T: int, sigma_w: float, sigma_eta: float,
    regularization: float, sizes: Matrix, trials: int, rng: Generator,
) -> Matrix:  # fmt: skip
    """Return √N ⟨[D E], Θ̂(N) - Θ⟩."""
    errors = rollout_errors(A, B, T, sigma_w, sigma_eta, regularization, sizes, trials, rng)
    return np.sqrt(sizes) * np.tensordot(errors, np.hstack([D, E]))


@lq.limit(
    ROLLOUTS,
    sizes=[125, 500, 2000],
    measure=projected_error,
    id=THESIS.companion("lem-6.2.9/exact", at="proof of Lemma 6.2.9"),
    latex=[
        r"\sqrt{N}\,\mathrm{vec}(\hat{\Theta} - \Theta) \to \mathcal{N}(0, \sigma_w^2\,"
        r"\mathrm{diag}(\sum_{t<T} P_t, T\sigma_\eta^2 I)^{-1} \otimes I)",
        *NORMAL_LATEX,
    ],
    reading=NORMAL_READING,
)
def finite_rollouts(
    measured: Matrix, A: Matrix, B: Matrix, D: Matrix, E: Matrix, T: int, sigma_w: float, sigma_eta: float,
    frequency: float,
) -> lq.Relation:  # fmt: skip
    """The exact limit law of least squares on rollouts of a fixed length.

    The limit is in N, for rollouts of length T ≥ 2, and P_t is the covariance of x_t.
    """
    lq.assume(lq.ge(T, 2), "T ≥ 2")
    return normal_law(measured, exact_variance(A, B, D, E, T, sigma_w, sigma_eta), frequency)
