"""Subtly false lemmas. Each must be refuted, with a certified witness."""

import numpy as np

import lqrcheck as lq
from lqrcheck.linalg import (
    dare,
    dlyap,
    inv,
    is_stable,
    lambda_min,
    lqr_gain,
    norm,
    resolvent_norm,
    sigma_min,
    spectral_radius,
)

LQR = lq.families.lqr(n=(1, 6), d=(1, 3))


def gramian(L):
    return dlyap(L, np.eye(len(L)))


# A constant 5% too small


@lq.claim(LQR)
def dc_gain_constant(A, B, K):
    L = A + B @ K
    return lq.le(norm(inv(np.eye(len(A)) - L)), 1.9 * norm(gramian(L)))


@lq.claim(LQR)
def gain_size_constant(A, B, S, R):
    return lq.le(norm(lqr_gain(A, B, S, R)) ** 2 * lambda_min(R), 0.95 * norm(dare(A, B, S, R)))


@lq.claim(LQR)
def small_gain_constant(A, B, K, A_hat):
    gain = resolvent_norm(A + B @ K)
    lq.assume(norm(A_hat - A) * gain <= 0.5, "small")
    return lq.le(resolvent_norm(A_hat + B @ K), 1.9 * gain)


@lq.claim(LQR)
def product_perturbation_constant(A, B, K, A_hat, B_hat, K_hat):
    """All three errors must line up, at about the same size."""
    eps = max(norm(A_hat - A), norm(B_hat - B), norm(K_hat - K))
    lq.assume(eps <= 1, "small")
    return lq.le(norm(A_hat + B_hat @ K_hat - A - B @ K), 0.95 * eps * (2 + norm(B) + norm(K)))


# A dropped factor of n


@lq.claim(LQR)
def trace_without_n(A, B, K, S):
    L = A + B @ K
    return lq.le(np.trace(dlyap(L, S)), 4 * norm(S) * norm(gramian(L)))


@lq.claim(LQR)
def dual_gramian_without_n(A, B, K):
    L = A + B @ K
    return lq.le(norm(gramian(L.T)), 3 * norm(gramian(L)))


# A missing transpose


@lq.claim(LQR)
def duality_untransposed(A, B, K, S):
    L = A + B @ K
    return lq.eq(np.trace(dlyap(L, S)), np.trace(S @ gramian(L)))


@lq.claim(LQR)
def decrease_untransposed(A, B, K):
    L = A + B @ K
    return lq.psd_le(L @ gramian(L) @ L.T, gramian(L))


# The spectral radius in place of a norm


@lq.claim(LQR)
def lyapunov_by_radius(A, B, K):
    L = A + B @ K
    return lq.le(norm(gramian(L)), 100 / (1 - spectral_radius(L) ** 2))


@lq.claim(LQR)
def robustness_by_radius(A, B, K, A_hat):
    lq.assume(norm(A_hat - A) <= (1 - spectral_radius(A + B @ K)) / 1000, "small")
    return lq.le(spectral_radius(A_hat + B @ K), 1)


# A missing smallness condition


@lq.claim(LQR)
def lyapunov_lipschitz(A, B, K, A_hat):
    L, M = A + B @ K, A_hat + B @ K
    lq.assume(is_stable(M), "stable")
    return lq.le(norm(gramian(M) - gramian(L)), 100 * norm(gramian(L)) ** 2.5 * norm(M - L))


@lq.claim(LQR)
def second_order_dropped(A, B, K, B_hat, K_hat):
    return lq.le(
        norm(B_hat @ K_hat - B @ K), 10 * (norm(B_hat - B) * (1 + norm(K)) + (1 + norm(B)) * norm(K_hat - K))
    )


# A missing normalisation, which shows only at extreme scales


@lq.claim(LQR)
def loop_size_unnormalised(A, B, S, R):
    return lq.le(norm(A + B @ lqr_gain(A, B, S, R)) ** 2, 1e4 * norm(dare(A, B, S, R)))


@lq.claim(LQR)
def gain_size_unnormalised(A, B, S, R):
    lq.assume(lambda_min(S) >= 1, "normalised")
    lq.assume(norm(A) <= 1, "contractive")
    return lq.le(norm(lqr_gain(A, B, S, R)), 100 * norm(dare(A, B, S, R)))


# A squared Loewner order


@lq.claim(LQR)
def squared_riccati_order(A, B, S, R):
    V = dare(A, B, S, R)
    return lq.psd_le(S @ S, V @ V)


@lq.claim(lq.Family(n=(1, 5), X=lq.inputs.psd("n"), D=lq.inputs.psd("n")))
def squared_order(X, D):
    return lq.psd_le(X @ X, 2 * (X + D) @ (X + D))


# True only for normal matrices


@lq.claim(LQR)
def powers_do_not_shrink(A, B, K):
    L = A + B @ K
    return lq.le(norm(L) ** 2, 1.5 * norm(L @ L) + 0.9)


@lq.claim(LQR)
def resolvent_below_gramian(A, B, K):
    L = A + B @ K
    lq.assume(norm(L) < 1, "contractive")
    return lq.le(resolvent_norm(L), 3 / (1 - spectral_radius(L)))


@lq.claim(LQR)
def gramians_share_a_floor(A, B, K):
    L = A + B @ K
    return lq.le(lambda_min(gramian(L)), 1.2 / (1 - min(sigma_min(L), spectral_radius(L)) ** 2))


# True only for n ≤ 3


@lq.claim(LQR)
def third_power(A, B, K):
    """For n ≤ 3, Cayley–Hamilton bounds L³ by lower powers and the eigenvalues."""
    L = A + B @ K
    return lq.le(norm(L @ L @ L), 7 * spectral_radius(L) * (1 + norm(L)) ** 2 + 1e-3)


@lq.claim(LQR)
def cost_in_three_dimensions(A, B, S, R):
    V = dare(A, B, S, R)
    return lq.le(norm(V, "fro"), np.sqrt(3) * norm(V))


@lq.claim(LQR)
def three_steps_reach_everything(A, B):
    """For n ≤ 3, the fourth block adds no new direction to the controllability matrix."""
    lq.assume(norm(A) <= 1, "contractive")
    blocks = [B, A @ B, A @ A @ B, A @ A @ A @ B]
    return lq.psd_le(blocks[3] @ blocks[3].T, 20 * sum(block @ block.T for block in blocks[:3]))
