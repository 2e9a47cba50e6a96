"""True lemmas from outside the thesis. None may be refuted, however the search leans on round-off."""

import numpy as np

import lqrcheck as lq
from lqrcheck.linalg import (
    dare,
    dlyap,
    inv,
    is_stable,
    lambda_max,
    lambda_min,
    lqr_gain,
    norm,
    resolvent_norm,
    spectral_radius,
    tau,
)

LQR = lq.families.lqr(n=(1, 6), d=(1, 3))


@lq.claim(LQR)
def dc_gain(A, B, K):
    """Sharp. The DC gain of a stable loop is at most twice its Lyapunov norm."""
    L, I = A + B @ K, np.eye(len(A))
    lq.assume(spectral_radius(L) < 1, "stable")
    return lq.le(norm(inv(I - L)), 2 * norm(dlyap(L, I)))


@lq.claim(LQR)
def radius_from_lyapunov(A, B, K):
    """Sharp. ρ(L)² ≤ 1 - 1/‖P‖."""
    L = A + B @ K
    return lq.le(spectral_radius(L) ** 2, 1 - 1 / norm(dlyap(L, np.eye(len(A)))))


@lq.claim(LQR)
def lyapunov_trace(A, B, K, S):
    """Sharp. tr dlyap(L, S) ≤ n ‖S‖ ‖dlyap(L, I)‖."""
    L, n = A + B @ K, len(A)
    return lq.le(np.trace(dlyap(L, S)), n * norm(S) * norm(dlyap(L, np.eye(n))))


@lq.claim(LQR)
def duality(A, B, K, S):
    """The cost is the same from the value matrix and from the covariance."""
    L, I = A + B @ K, np.eye(len(A))
    return lq.eq(np.trace(dlyap(L, S)), np.trace(S @ dlyap(L.T, I)))


@lq.claim(LQR)
def optimal_is_least(A, B, S, R, K):
    """Sharp. No stabilising gain has a value matrix below the Riccati solution."""
    return lq.psd_le(S, dare(A, B, S, R), dlyap(A + B @ K, S + K.T @ R @ K))


@lq.claim(LQR)
def gain_size(A, B, S, R):
    """Sharp. ‖K‖² λ_min(R) ≤ ‖V‖."""
    return lq.le(norm(lqr_gain(A, B, S, R)) ** 2 * lambda_min(R), norm(dare(A, B, S, R)))


@lq.claim(LQR)
def loop_size(A, B, S, R):
    """Sharp. ‖A + BK‖² ≤ ‖V‖ when S ⪰ I."""
    lq.assume(lambda_min(S) >= 1, "normalised")
    return lq.le(norm(A + B @ lqr_gain(A, B, S, R)) ** 2, norm(dare(A, B, S, R)))


@lq.claim(LQR)
def small_gain(A, B, K, A_hat):
    """Sharp. A perturbation of half the stability radius at most doubles the resolvent."""
    gain = resolvent_norm(A + B @ K)
    lq.assume(norm(A_hat - A) * gain <= 0.5, "small")
    return lq.le(resolvent_norm(A_hat + B @ K), 2 * gain)


@lq.claim(LQR)
def inverse_perturbation(A, B, K, K_hat):
    """Sharp, and all cancellation for a tiny step: X⁻¹ - Y⁻¹ = X⁻¹(Y - X)Y⁻¹."""
    I = np.eye(len(A))
    lq.assume(is_stable(A + B @ K_hat), "stable")
    X, Y = inv(I - A - B @ K), inv(I - A - B @ K_hat)
    return lq.le(norm(X - Y), norm(X) * norm(Y) * norm(B) * norm(K_hat - K))


@lq.claim(LQR)
def frobenius(A):
    """Sharp, with a constant that float64 rounds down."""
    return lq.le(norm(A), norm(A, "fro"), np.sqrt(len(A)) * norm(A))


@lq.claim(LQR.extend(share=lq.inputs.scalar(0.05, 0.95)))
def geometric_series(A, B, K, share):
    """Sharp. ‖(I - L)⁻¹‖ ≤ τ/(1 - ρ)."""
    L = A + B @ K
    lq.assume(spectral_radius(L) <= 0.99, "not too slow")
    rho = share + (1 - share) * spectral_radius(L)
    return lq.le(norm(inv(np.eye(len(A)) - L)), tau(L, rho) / (1 - rho))


@lq.claim(lq.Family(n=(1, 5), X=lq.inputs.psd("n", definite=True), D=lq.inputs.psd("n")))
def inverse_reverses_order(X, D):
    """Sharp."""
    return lq.psd_le(inv(X + D), inv(X))


@lq.claim(LQR)
def covariance_floor(A, B, K):
    """Sharp. The stationary covariance dominates its first two terms."""
    L, I = A + B @ K, np.eye(len(A))
    return lq.le(1 + norm(L) ** 2, lambda_max(dlyap(L.T, I)))
