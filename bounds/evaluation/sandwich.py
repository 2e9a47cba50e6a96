"""The limit covariances of the plug-in and temporal-difference estimators, in float64 or in balls.

Throughout, L is a stable closed loop, V its value matrix, P = dlyap(Lᵀ, σ_w²I) its stationary
covariance and H = LᵀV²L. Every matrix returned acts on svec coordinates.
"""

from typing import Any

import numpy as np

from lqrcheck.errors import InputError
from lqrcheck.linalg import inv, skron, solve, svec
from lqrcheck.systems import state_covariance

_MAX_STATES, _MAX_LSTD_STATES = 128, 50


def require_lstd_size(L: np.ndarray) -> None:
    """Refuse a loop that is too large for LSTD, before its limit is worked out at a cost of n⁶."""
    if len(L) > _MAX_LSTD_STATES:
        raise InputError(f"LSTD takes up to {_MAX_LSTD_STATES} states, not {len(L)}: reduce the model.")


def lyapunov_inverse(L: np.ndarray) -> np.ndarray:
    """Return 𝒯 = (I - Lᵀ⊗ₛLᵀ)⁻¹, which takes svec M to svec dlyap(L, M)."""
    if len(L) > _MAX_STATES:
        raise InputError(
            f"A limit covariance takes up to {_MAX_STATES} states, not {len(L)}: reduce the model."
        )
    step = skron(L.T, L.T)
    return inv(np.eye(len(step)) - step)


def difference_covariance(Sigma: np.ndarray, H: np.ndarray, V: np.ndarray, sigma_w: Any) -> np.ndarray:
    """Return 𝔅(Σ, H), the covariance of svec(zzᵀ) times the temporal-difference error, for z ~ N(0, Σ).

    Given z, that error has variance 4σ_w² zᵀHz + 2σ_w⁴‖V‖_F², with mean c. For p = svec Σ and
    h = svec(ΣHΣ), 𝔅 = c(2Σ⊗ₛΣ + ppᵀ) + 8σ_w²(phᵀ + hpᵀ) + 32σ_w²(ΣHΣ ⊗ₛ Σ).
    """
    variance, weighted = sigma_w**2, Sigma @ H @ Sigma
    p, h = svec(Sigma), svec(weighted)
    c = 4 * variance * np.trace(Sigma @ H) + 2 * variance**2 * np.trace(V @ V)
    cross = np.outer(p, h) + np.outer(h, p) + 4 * skron(weighted, Sigma)
    return c * (2 * skron(Sigma, Sigma) + np.outer(p, p)) + 8 * variance * cross


def sandwich(bread: np.ndarray, meat: np.ndarray) -> np.ndarray:
    """Return 𝒜⁻¹𝔅𝒜⁻ᵀ, the limit covariance of a linear estimating equation with slope 𝒜 and noise 𝔅."""
    return solve(bread, solve(bread, meat).T).T


def plug_in_covariance(L: np.ndarray, V: np.ndarray, sigma_w: Any) -> np.ndarray:
    """Return 4σ_w² 𝒯(H ⊗ₛ P⁻¹)𝒯ᵀ, the limit covariance of √T svec(V̂ - V) for Algorithm 4."""
    T = lyapunov_inverse(L)
    return 4 * sigma_w**2 * (T @ skron(L.T @ V @ V @ L, inv(state_covariance(L, sigma_w))) @ T.T)


def lstd_covariance(L: np.ndarray, V: np.ndarray, sigma_w: Any) -> np.ndarray:
    """Return 𝒜⁻¹𝔅(P, H)𝒜⁻ᵀ with 𝒜 = 2(P⊗ₛP)𝒯⁻¹, the same for Algorithm 5."""
    require_lstd_size(L)
    T, P = lyapunov_inverse(L), state_covariance(L, sigma_w)
    return T @ sandwich(2 * skron(P, P), difference_covariance(P, L.T @ V @ V @ L, V, sigma_w)) @ T.T
