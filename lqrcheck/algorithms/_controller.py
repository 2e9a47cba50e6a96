"""Linear state-feedback controllers with memory, and their cost on a given system."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lqrcheck.errors import NoSolutionError
from lqrcheck.linalg import dlyap
from lqrcheck.linalg.arguments import matrix

from . import _checks as check


@dataclass(frozen=True)
class Controller:
    """The controller ξ⁺ = A_K ξ + B_K x, u = C_K ξ + D_K x, started at ξ = 0."""

    A_K: NDArray
    B_K: NDArray
    C_K: NDArray
    D_K: NDArray

    @classmethod
    def static(cls, K: ArrayLike) -> Controller:
        """The controller u = Kx, which has no state."""
        gain = matrix(K, "K")
        d, n = gain.shape
        return cls(np.zeros((0, 0)), np.zeros((0, n)), np.zeros((d, 0)), gain)

    def closed_loop(self, A: ArrayLike, B: ArrayLike) -> NDArray:
        """The matrix that advances (x, ξ) on the system (A, B)."""
        A, B, _ = check.float_system(A=A, B=B, K=self.D_K)
        return np.block([[A + B @ self.D_K, B @ self.C_K], [self.B_K, self.A_K]])

    def cost(self, A: ArrayLike, B: ArrayLike, S: ArrayLike, R: ArrayLike, *, sigma_w: float = 1.0) -> float:
        """J = lim E[xᵀSx + uᵀRu] on the system (A, B), or infinity if the closed loop is unstable."""
        A, B, S, R, _ = check.float_system(A=A, B=B, S=S, R=R, K=self.D_K)
        variance = check.scale("sigma_w", sigma_w, zero=True) ** 2
        n, gain = len(A), np.hstack([self.D_K, self.C_K])
        weight = gain.T @ R @ gain
        weight[:n, :n] += S
        try:
            value = dlyap(self.closed_loop(A, B), (weight + weight.T) / 2)
        except NoSolutionError:
            return np.inf
        return float(variance * np.trace(value[:n, :n]))
