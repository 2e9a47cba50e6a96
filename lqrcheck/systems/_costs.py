"""Exact quantities of a known system under u = Kx. All run on float64 and on balls."""

import math
from typing import Any

import numpy as np

from lqrcheck.errors import InputError
from lqrcheck.linalg import dlyap, dlyap_many, is_stable, lqr_gain, lqr_gain_many, solve
from lqrcheck.linalg.arguments import as_array, square_matrix

from . import _checks as check
from ._gramians import noise_covariance
from ._optimum import Optimum


def value_matrix(A: Any, B: Any, S: Any, R: Any, K: Any) -> np.ndarray:
    """Return V = dlyap(A + BK, S + KᵀRK), the matrix of a stabilising gain's value function xᵀVx."""
    A, B, S, R, K = check.system(A=A, B=B, S=S, R=R, K=K)
    return dlyap(check.stable_loop(A, B, K), S + K.T @ R @ K)


def block_diagonal(S: np.ndarray, R: np.ndarray) -> np.ndarray:
    """Return diag(S, R) for square blocks."""
    corner = np.zeros((len(S), len(R)))
    return np.block([[S, corner], [corner.T, R]])


def q_matrix(A: Any, B: Any, S: Any, R: Any, K: Any) -> np.ndarray:
    """Return Q = diag(S, R) + [A B]ᵀ V [A B], the matrix of a stabilising gain's Q-function."""
    A, B, S, R, K = check.system(A=A, B=B, S=S, R=R, K=K)
    dynamics = np.hstack([A, B])
    return block_diagonal(S, R) + dynamics.T @ value_matrix(A, B, S, R, K) @ dynamics


def greedy_gain(Q: Any, n: int) -> np.ndarray:
    """Return G(Q) = -Q₂₂⁻¹Q₁₂ᵀ, whose u = Kx minimises [x; u]ᵀQ[x; u]. The block Q₁₁ is n × n."""
    Q = square_matrix(Q, "Q")
    n = check.count("n", n, most=len(Q) - 1)
    return -solve(Q[n:, n:], Q[:n, n:].T)


def stationary_covariance(A: Any, B: Any, K: Any, *, sigma_w: Any = 1, sigma_eta: Any = 0) -> np.ndarray:
    """Return the limit dlyap((A + BK)ᵀ, σ_w²I + σ_η²BBᵀ) of the state's covariance under u = Kx + η."""
    A, B, K = check.system(A=A, B=B, K=K)
    noise = noise_covariance(B, sigma_w, sigma_eta)
    return dlyap(check.stable_loop(A, B, K).T, noise)


def average_cost(A: Any, B: Any, S: Any, R: Any, K: Any, *, sigma_w: Any = 1) -> Any:
    """Return J(K) = σ_w² tr V, or infinity if K does not stabilise (A, B)."""
    A, B, S, R, K = check.system(A=A, B=B, S=S, R=R, K=K)
    L, variance = A + B @ K, check.variance("sigma_w", sigma_w)
    return variance * np.trace(dlyap(L, S + K.T @ R @ K)) if is_stable(L) else math.inf


def cost_gap(A: Any, B: Any, S: Any, R: Any, K: Any, *, sigma_w: Any = 1) -> Any:
    """Return J(K) - J⋆ without cancellation, or infinity if K does not stabilise (A, B).

    It is tr(ΣΔᵀHΔ), with Σ the stationary covariance under K, Δ = K - K⋆ and H = R + BᵀV⋆B. In float64,
    K may have leading axes, and then a gain of NaN (no controller was found) costs infinity too.
    """
    A, B, S, R, K = _with_gains(A, B, S, R, K)
    optimum, noise = Optimum(A, B, S, R), check.variance("sigma_w", sigma_w) * np.eye(len(A))
    L, error = A + B @ K, K - optimum.K
    excess = error.mT @ optimum.curvature @ error
    if K.ndim == 2:
        return np.trace(dlyap(L.T, noise) @ excess) if is_stable(L) else math.inf
    loops, excess = L.reshape(-1, *A.shape), excess.reshape(-1, *A.shape)
    gaps = np.full(len(loops), math.inf)
    found = np.isfinite(loops).all(axis=(1, 2))
    gaps[found] = (dlyap_many(loops[found].mT, noise) * excess[found]).sum(axis=(1, 2))
    # The batched solver does not tell an unstable loop from one that it cannot solve.
    for i in np.flatnonzero(np.isnan(gaps)):
        gaps[i] = np.trace(dlyap(loops[i].T, noise) @ excess[i]) if is_stable(loops[i]) else math.inf
    return gaps.reshape(K.shape[:-2])


def finite_horizon_cost(A: Any, B: Any, S: Any, R: Any, K: Any, *, horizon: int, sigma_w: Any = 1) -> Any:
    """Return E[Σ_{t<T} (x_tᵀSx_t + u_tᵀRu_t) + x_TᵀSx_T] from x_0 = 0, for T = `horizon`.

    K need not stabilise. In float64 it may have leading axes, and a cost that overflows is infinity.
    """
    A, B, S, R, K = _with_gains(A, B, S, R, K)
    stages = [S + K.mT @ R @ K] * (check.count("horizon", horizon, most=10**6) - 1)
    return check.variance("sigma_w", sigma_w) * _expected_sum(A + B @ K, [S, *stages])


def finite_horizon_gap(A: Any, B: Any, S: Any, R: Any, K: Any, *, horizon: int, sigma_w: Any = 1) -> Any:
    """Return `finite_horizon_cost` less its minimum over time-varying policies, without cancellation.

    It is Σ_{t<T} tr(Σ_t Δ_tᵀH_tΔ_t), with Δ_t = K - K_t and H_t = R + BᵀV_{t+1}B from the Riccati
    recursion. R may be zero if B has full column rank. In float64, K may have leading axes.
    """
    A, B, S, R, K = _with_gains(A, B, S, R, K)

    def weights() -> Any:
        V = S
        yield 0 * S
        for _ in range(check.count("horizon", horizon, most=10**6) - 1):
            H = R + B.T @ V @ B
            best, V = riccati_step(A, B, S, R, V)
            yield (K - best).mT @ H @ (K - best)

    return check.variance("sigma_w", sigma_w) * _expected_sum(A + B @ K, weights())


def certainty_equivalence(A_hat: Any, B_hat: Any, S: Any, R: Any) -> np.ndarray:
    """Return the gain that would be optimal if the estimate (Â, B̂) were the truth.

    In float64 the estimates may have leading axes. A model whose Riccati equation is refused then
    gets a gain of NaN, where a single model would raise.
    """
    if as_array(A_hat, "A_hat").ndim <= 2:
        return lqr_gain(*check.system(A_hat=A_hat, B_hat=B_hat, S=S, R=R))
    A_hat, B_hat = check.floats("A_hat", A_hat), check.floats("B_hat", B_hat)
    if B_hat.shape[:-1] != A_hat.shape[:-1] or not B_hat.size:
        raise InputError(f"B_hat has shape {B_hat.shape}, which does not match A_hat's {A_hat.shape}")
    As = check.finite("A_hat", A_hat).reshape(-1, *A_hat.shape[-2:])
    Bs = check.finite("B_hat", B_hat).reshape(-1, *B_hat.shape[-2:])
    _, _, S, R = check.float_system(A_hat=As[0], B_hat=Bs[0], S=S, R=R)
    return lqr_gain_many(As, Bs, S, R).reshape(B_hat.mT.shape)


def riccati_step(
    A: np.ndarray, B: np.ndarray, S: np.ndarray, R: np.ndarray, V: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the gain that is greedy for V, and the Riccati operator F(V) as a sum of squares."""
    K = -solve(R + B.T @ V @ B, B.T @ V @ A)
    L = A + B @ K
    following = S + K.T @ R @ K + L.T @ V @ L
    return K, (following + following.T) / 2


def _expected_sum(L: np.ndarray, weights: Any) -> Any:
    """Return Σ_t E[x_tᵀW_t x_t] under unit noise, given the weights W_T, ..., W_1."""
    V: Any = 0 * L
    total: Any = 0
    with np.errstate(over="ignore", invalid="ignore"):
        for weight in weights:
            V = weight + L.mT @ V @ L
            total = total + np.trace(V, axis1=-2, axis2=-1)
    return total if L.dtype.hasobject else np.where(np.isfinite(total), total, np.inf)[()]


def _with_gains(A: Any, B: Any, S: Any, R: Any, K: Any) -> list[np.ndarray]:
    if as_array(K, "K").ndim <= 2:
        return check.system(A=A, B=B, S=S, R=R, K=K)
    A, B, S, R = check.float_system(A=A, B=B, S=S, R=R)
    return [A, B, S, R, check.batch("K", K, B.T.shape)]
