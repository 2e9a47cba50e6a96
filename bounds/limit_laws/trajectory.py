"""Theorem 6.2.7 and Lemmas 6.2.8, 6.2.10 and 6.2.12: limit laws along one trajectory."""

from typing import Any

import numpy as np
from numpy.random import Generator

import lqrcheck as lq
from lqrcheck.algorithms import lstd, simulate
from lqrcheck.linalg import dlyap, inv, solve, svec
from lqrcheck.systems import state_covariance, value_matrix

from .. import THESIS
from ..evaluation.sandwich import sandwich
from ..gaussian import lstd_moments, quadratic_form
from .setting import CLOSED_LOOPS, NORMAL_LATEX, NORMAL_READING, Matrix, loop_errors, normal_law

_ALMOST_SURE = (
    " Almost sure convergence is seen only through the convergence in probability that this implies."
)

CHAINS = CLOSED_LOOPS.extend(
    "quadratic functions of the chain (x_t, w_t), with n ≤ 2, ‖A + BK‖ ≤ 0.6 and scales near 1",
    n=(1, 2),
    m=lambda n: 2 * n,
    M=lq.inputs.symmetric("m", scale=(0.5, 2)).with_default(lambda m: np.ones((m, m))),
    c=lq.inputs.vector("m", scale=(0.1, 2)).with_default(lambda m: np.ones(m)),
    sigma_0=lq.inputs.positive(0.1, 1.5, default=1.0),
)


def pair_covariance(L: Matrix, sigma_w: float) -> Matrix:
    """Return the stationary covariance of (x_t, w_t)."""
    I = np.eye(len(L))
    return np.block([[state_covariance(L, sigma_w), 0 * I], [0 * I, sigma_w**2 * I]])


def centred_sums(
    L: Matrix, M: Matrix, c: Matrix, sigma_w: float, sigma_0: float,
    sizes: Matrix, trials: int, rng: Generator,
) -> Matrix:  # fmt: skip
    """Return T^(-1/2) Σ_{t=1}^T (f(z_t) - E_π f), for f(z) = zᵀMz + cᵀz and x_0 ~ N(0, σ₀²I)."""
    I = np.eye(len(L))
    run = simulate(
        L, 0 * I[:, :1], steps=sizes[-1] + 1, rng=rng, trials=trials, sigma_w=sigma_w, Sigma_0=sigma_0**2 * I
    )
    z = np.concatenate([run.states[:, 1:-1], run.noise[:, 1:]], axis=-1)
    f = np.einsum("...i,...i", z @ M + c, z) - np.trace(M @ pair_covariance(L, sigma_w))
    return f.cumsum(axis=1)[:, sizes - 1] / np.sqrt(sizes)


@lq.limit(
    CHAINS,
    sizes=[50, 200, 800],
    measure=centred_sums,
    batch=256,
    id=THESIS.statement("thm-6.2.7"),
    latex=[r"T^{-1/2}\sum_{t=1}^T (f(z_t) - \mathbb{E}_\pi f) \to \mathcal{N}(0, \sigma_f^2)", *NORMAL_LATEX],
    reading="The general theorem is checked on the chain for which the thesis uses it, z_t = (x_t, w_t) with "
    "x_{t+1} = Lx_t + w_t, started away from stationarity. Here f is quadratic, which covers Lemma 6.2.8; "
    "Lemma 6.2.10 checks a quartic case. " + NORMAL_READING,
)
def markov_clt(
    measured: Matrix, L: Matrix, M: Matrix, c: Matrix, sigma_w: float, frequency: float
) -> lq.Relation:
    """The central limit theorem for geometrically ergodic Markov chains.

    If f has more than two moments under the stationary law π, the limit holds from any start, with
    σ_f² = Var f(z_0) + 2 Σ_{k≥1} Cov(f(z_0), f(z_k)).
    """
    n, P = len(L), pair_covariance(L, sigma_w)
    F = np.block([[L, np.eye(n)], [np.zeros((n, 2 * n))]])
    variance = 2 * np.trace(M @ P @ M @ P) + c @ P @ c
    from_lag_zero = 2 * np.trace(M @ P @ dlyap(F, M) @ P) + c @ solve(np.eye(2 * n) - F, P) @ c
    long_run = 2 * from_lag_zero - variance
    lq.assume(lq.le(variance / 2, long_run), "σ_f² ≥ Var(f)/2, to converge within the budget")
    return normal_law(measured, long_run, frequency)


REGRESSIONS = CLOSED_LOOPS.extend(
    regularization=CLOSED_LOOPS["regularization"]
    .map(lambda ridge, draw: ridge * draw.choice("ridge", (1, 1, 0)))
    .requiring(lambda ridge: ridge >= 0, "is not negative")
)


def projected_loop_error(
    L: Matrix, D: Matrix, sigma_w: float, regularization: float, sizes: Matrix, trials: int, rng: Generator
) -> Matrix:
    """Return √T ⟨D, L̂(T) - L⟩."""
    return np.sqrt(sizes) * np.tensordot(loop_errors(L, sigma_w, regularization, sizes, trials, rng), D)


def loop_variance(L: Matrix, D: Matrix, sigma_w: float) -> Any:
    """Return vec(D)ᵀ σ_w²(P⁻¹ ⊗ I) vec(D), where vec stacks columns."""
    return sigma_w**2 * np.trace(D @ inv(state_covariance(L, sigma_w)) @ D.T)


@lq.limit(
    REGRESSIONS,
    sizes=[500, 2000, 8000],
    measure=projected_loop_error,
    id=THESIS.statement("lem-6.2.8"),
    latex=[
        r"\sqrt{T}\,\mathrm{vec}(\hat{L} - L) \to \mathcal{N}(0, \sigma_w^2 P^{-1} \otimes I)",
        *NORMAL_LATEX,
    ],
    reading=NORMAL_READING + _ALMOST_SURE,
    uses=["thm-6.2.7"],
)
def least_squares_law(
    measured: Matrix, L: Matrix, D: Matrix, sigma_w: float, frequency: float
) -> lq.Relation:
    """Least squares on a stable trajectory is asymptotically normal.

    For x_{t+1} = Lx_t + w_t with stationary covariance P, and any ridge λ ≥ 0, the estimate L̂(T) tends to L.
    """
    return normal_law(measured, loop_variance(L, D, sigma_w), frequency)


EVALUATIONS = CLOSED_LOOPS.extend(
    "closed loops with n ≤ 2, ‖A + BK‖ ≤ 0.6 and scales near 1",
    n=(1, 2),
    D=lq.inputs.symmetric("n", scale=(1, 1)).with_default(lambda A: np.eye(len(A))),
    V=lq.Input(value_matrix, ("n", "n")),
)


def projected_lstd_error(
    A: Matrix, B: Matrix, S: Matrix, R: Matrix, K: Matrix, V: Matrix, D: Matrix, sigma_w: float,
    sizes: Matrix, trials: int, rng: Generator,
) -> Matrix:  # fmt: skip
    """Return √T ⟨D, V̂(T) - V⟩."""
    V_hat = lstd(A, B, S, R, K, steps=sizes, rng=rng, trials=trials, sigma_w=sigma_w)
    return np.sqrt(sizes) * np.tensordot(V_hat - V, D)


def lstd_variance(L: Matrix, V: Matrix, D: Matrix, sigma_w: float) -> Any:
    """Return svec(D)ᵀ A∞⁻¹B∞A∞⁻ᵀ svec(D), with A∞ and B∞ integrated from their definitions."""
    return quadratic_form(sandwich(*lstd_moments(L, V, sigma_w)), svec(D))


@least_squares_law.restated(
    family=EVALUATIONS,
    measure=projected_lstd_error,
    id=THESIS.statement("lem-6.2.10"),
    latex=[
        r"\sqrt{T}\,(\hat{w} - w) \to \mathcal{N}(0, A_\infty^{-1}B_\infty A_\infty^{-\top})",
        *NORMAL_LATEX,
    ],
    reading="A∞ and B∞ are integrated exactly from their definitions. " + NORMAL_READING + _ALMOST_SURE,
    uses=["thm-6.2.7"],
)
def lstd_law(
    measured: Matrix, L: Matrix, V: Matrix, D: Matrix, sigma_w: float, frequency: float
) -> lq.Relation:
    """LSTD is asymptotically normal.

    Run with the true average cost on a stable loop, ŵ(T) tends to w = svec V. Here
    A∞ = E[φ(x)(φ(x) - φ(x'))ᵀ] and B∞ = E[⟨φ(x') - ψ(x), w⟩² φ(x)φ(x)ᵀ].
    """
    return normal_law(measured, lstd_variance(L, V, D, sigma_w), frequency)


@lstd_law.restated(
    clip=True,
    id=THESIS.statement("lem-6.2.12/a"),
    latex=r"\liminf_n \mathbb{E}f(X_n) \geq \mathbb{E}f(X)",
    reading="The general lemma is checked where the thesis uses it: X_T is LSTD's scaled error, which has no "
    "finite moments, and f is the square of a projection. Clipping can only lower the measured side.",
)
def moments_from_below(measured: Matrix, L: Matrix, V: Matrix, D: Matrix, sigma_w: float) -> lq.Relation:
    """Convergence in distribution bounds a limiting mean from below.

    Here X_n tends to X in distribution, and f ≥ 0 is continuous.
    """
    return lq.ge(measured**2, lstd_variance(L, V, D, sigma_w))


@least_squares_law.restated(
    id=THESIS.statement("lem-6.2.12/b"),
    latex=r"\lim_n \mathbb{E}f(X_n) = \mathbb{E}f(X)",
    reading="The general lemma is checked where the thesis uses it: X_T is the scaled error of ridge "
    "regression, whose moments Lemma 6.2.13 bounds, and f is the square of a projection.",
)
def moments_converge(
    measured: Matrix, L: Matrix, D: Matrix, sigma_w: float, regularization: float
) -> lq.Relation:
    """With a bounded higher moment, means converge too.

    Here X_n tends to X in distribution, f ≥ 0 is continuous, and sup E f(X_n)^(1+ε) < ∞ for some ε > 0.
    """
    lq.assume(lq.lt(0, regularization), "λ > 0, which bounds the higher moments")
    return lq.eq(measured**2, loop_variance(L, D, sigma_w))
