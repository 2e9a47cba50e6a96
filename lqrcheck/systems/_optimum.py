"""The solution of an LQR problem."""

from functools import cached_property
from typing import Any

import numpy as np

from lqrcheck.linalg import dare, lqr_gain, resolvent_norm
from lqrcheck.linalg.arguments import matrices


class Optimum:
    """An LQR problem (A, B, S, R) with its value matrix V, optimal gain K and closed loop L = A + BK.

    `curvature` is R + BᵀVB, the weight that the cost puts on a departure of u from Kx.
    """

    def __init__(self, A: Any, B: Any, S: Any, R: Any) -> None:
        # A search builds one for each evaluation, so the solvers' own checks are the only ones.
        self.A, self.B, self.S, self.R = A, B, S, R = matrices(A=A, B=B, S=S, R=R)
        self.V, self.K = dare(A, B, S, R), lqr_gain(A, B, S, R)
        self.L, self.curvature = A + B @ self.K, R + B.T @ self.V @ B

    @cached_property
    def resolvent(self) -> Any:
        """‖(zI − L)⁻¹‖_H∞."""
        return resolvent_norm(self.L)


def optimal_loop(A: Any, B: Any, S: Any, R: Any) -> np.ndarray:
    """Return L = A + BK for the optimal K."""
    A, B = matrices(A=A, B=B)
    K = lqr_gain(A, B, S, R)
    return A + B @ K
