"""The data of a robust synthesis, checked once for all its forms, and the objective of a static gain."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lqrcheck.errors import InputError
from lqrcheck.linalg import dlyap, hinf_norm, is_ball, is_stable

from .. import _checks as check

MAX_SYNTHESIS_DIMENSION = 24
"""The largest n + d in a semidefinite program, whose cost grows as the sixth power."""


@dataclass(frozen=True)
class Problem:
    """Estimates (A, B), costs (S, R), and the column `eps` = (ε_A, …, ε_A, ε_B, …, ε_B)."""

    A: NDArray
    B: NDArray
    S: NDArray
    R: NDArray
    eps: NDArray


def require_synthesis_size(n: int, d: int) -> None:
    """Refuse a system with n states and d inputs if it is too large for a semidefinite program."""
    if n + d > MAX_SYNTHESIS_DIMENSION:
        raise InputError(f"robust synthesis takes n + d ≤ {MAX_SYNTHESIS_DIMENSION}, not {n + d}")


def problem(A_hat: Any, B_hat: Any, S: Any, R: Any, eps_A: float, eps_B: float) -> Problem:
    """Check the arguments that every synthesis shares."""
    A, B, S, R = check.float_system(A_hat=A_hat, B_hat=B_hat, S=S, R=R)
    require_synthesis_size(*B.shape)
    if np.linalg.eigvalsh(R)[0] <= 0 or not S.any():
        raise InputError("robust synthesis needs R to be positive definite, and S not to be zero")
    eps_A, eps_B = check.scale("eps_A", eps_A, zero=True), check.scale("eps_B", eps_B, zero=True)
    return Problem(A, B, (S + S.T) / 2, (R + R.T) / 2, np.repeat([eps_A, eps_B], B.shape)[:, None])


def check_fractions(**named: float | None) -> None:
    """Refuse an option that is given and does not lie in (0, 1)."""
    for name, value in named.items():
        if value is not None and not (isinstance(value, Real) and 0 < value < 1):
            raise InputError(f"{name} must lie strictly between 0 and 1, but it is {value!r}")


def robust_gamma(
    A_hat: ArrayLike, B_hat: ArrayLike, K: ArrayLike, eps_A: Any, eps_B: Any, *, alpha: float = 0.5
) -> Any:
    """The least feasible γ for a static gain: H_α = ‖[ε_A/√α I; ε_B/√(1−α) K] (zI − Â − B̂K)⁻¹‖_H∞.

    It is infinite if K does not stabilise (Â, B̂). Below 1, K stabilises every system within the
    error bounds.
    """
    A, B, K = check.system(A_hat=A_hat, B_hat=B_hat, K=K)
    for name, value in {"eps_A": eps_A, "eps_B": eps_B}.items():
        if not is_ball(value):
            check.scale(name, value, zero=True)
    check_fractions(alpha=alpha)
    L, I = A + B @ K, np.eye(len(A))
    if not is_stable(L):
        return np.inf
    return hinf_norm(L, I, np.vstack([I * eps_A / np.sqrt(alpha), K * eps_B / np.sqrt(1 - alpha)]))


def robust_objective(
    A_hat: ArrayLike,
    B_hat: ArrayLike,
    S: ArrayLike,
    R: ArrayLike,
    eps_A: Any,
    eps_B: Any,
    K: ArrayLike,
    *,
    alpha: float = 0.5,
) -> Any:
    """The robust objective at the response of a static gain: √J(Â, B̂, K)/(1 − H_α), with σ_w = 1.

    H_α is `robust_gamma`, and the objective is infinite unless that is below 1. For small errors, the
    true system's optimal gain is such a feasible point. No program is solved.
    """
    A, B, S, R, K = check.system(A_hat=A_hat, B_hat=B_hat, S=S, R=R, K=K)
    gamma = robust_gamma(A, B, K, eps_A, eps_B, alpha=alpha)
    if gamma >= 1:
        return np.inf
    return np.sqrt(np.trace(dlyap(A + B @ K, S + K.T @ R @ K))) / (1 - gamma)
