"""Gramians: where the input and the noise of x⁺ = Ax + Bu + w can take the state from rest."""

from typing import Any

import numpy as np

from lqrcheck.linalg import dlyap
from lqrcheck.linalg.arguments import matrices, matrix, require_shape, square_matrix

from . import _checks as check

# Doubling takes one pass for each bit of the horizon, so any horizon that an int64 holds is cheap.
_MAX_DOUBLED_STEPS = 2**63
# Far more blocks than the n that settle the rank, and still a matrix that fits in memory.
_MAX_BLOCKS = 10**4


def gramian(A: Any, W: Any, steps: int) -> np.ndarray:
    """Return P_steps = Σ AᵏW(Aᵏ)ᵀ over k < steps, by doubling. A need not be stable.

    It is the state's covariance after that many steps from rest, under noise of covariance W.
    """
    A, W, steps = _recursion(A, W, steps)
    total = 0 * W
    while steps:
        if steps % 2:
            total = W + A @ total @ A.T
        if steps := steps // 2:
            W, A = W + A @ W @ A.T, A @ A
    return total


def summed_covariances(A: Any, W: Any, steps: int) -> np.ndarray:
    """Return P_1 + ... + P_steps, where P_0 = 0 and P_{t+1} = AP_tAᵀ + W, by doubling."""
    A, W, steps = _recursion(A, W, steps)
    power, P, total, done = np.eye(len(A)), 0 * W, 0 * W, 0
    for bit in f"{steps:b}":
        total = total + done * P + power @ total @ power.T
        power, P, done = power @ power, P + power @ P @ power.T, 2 * done
        if bit == "1":
            power, P, done = A @ power, A @ P @ A.T + W, done + 1
            total = total + P
    return total


def controllability_matrix(A: Any, B: Any, steps: int) -> np.ndarray:
    """Return [B, AB, ..., A^(steps−1)B]."""
    A, B = matrices(A=square_matrix(A, "A"), B=B)
    require_shape(B, "B", (len(A), B.shape[1]), "to match A")
    blocks = [B]
    for _ in range(check.count("steps", steps, most=_MAX_BLOCKS) - 1):
        blocks.append(A @ blocks[-1])
    return np.hstack(blocks)


def noise_covariance(B: Any, sigma_w: Any, sigma_eta: Any) -> np.ndarray:
    """Return σ_w²I + σ_η²BBᵀ, the covariance of w + Bη, which drives the state under u = Kx + η."""
    B = matrix(B, "B")
    process, exploration = check.variance("sigma_w", sigma_w), check.variance("sigma_eta", sigma_eta)
    return process * np.eye(len(B)) + exploration * (B @ B.T)


def state_covariance(L: Any, sigma_w: Any) -> np.ndarray:
    """Return σ_w² dlyap(Lᵀ, I), the stationary covariance of x⁺ = Lx + w. L must be stable."""
    L = square_matrix(L, "L")
    return check.variance("sigma_w", sigma_w) * dlyap(L.T, np.eye(len(L)))


def _recursion(A: Any, W: Any, steps: int) -> tuple[np.ndarray, np.ndarray, int]:
    """Check the arguments of P_{t+1} = AP_tAᵀ + W."""
    A, W = matrices(A=square_matrix(A, "A"), W=W)
    require_shape(W, "W", A.shape, "to match A")
    return A, W, check.count("steps", steps, least=0, most=_MAX_DOUBLED_STEPS)
