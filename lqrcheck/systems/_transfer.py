"""Proper rational transfer matrices as state-space realisations, and the loops that they close."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy import ndarray

from lqrcheck.errors import InputError, NoSolutionError
from lqrcheck.linalg import dlyap, hinf_norm, inv, is_ball, norm
from lqrcheck.linalg.arguments import matrix, require_shape, square_matrix

from . import _checks as check


@dataclass(frozen=True, eq=False)
class Transfer:
    """G(z) = C(zI − A)⁻¹B + D. No operation removes a state, so a cancelled mode stays in A."""

    A: ndarray
    B: ndarray
    C: ndarray
    D: ndarray

    def __post_init__(self) -> None:
        for name in "ABCD":
            # `matrix` would refuse the empty blocks of a system with no state.
            if not (isinstance(M := getattr(self, name), ndarray) and M.ndim == 2):
                object.__setattr__(self, name, matrix(M, name))
        order, (outputs, inputs) = len(self.A), self.D.shape
        shapes = self.A.shape, self.B.shape, self.C.shape
        if shapes != (needed := ((order, order), (order, inputs), (outputs, order))):
            raise InputError(f"A, B and C must have shapes {needed} to match D, but they have {shapes}")

    @classmethod
    def resolvent(cls, L: Any) -> Self:
        """(zI − L)⁻¹."""
        L = square_matrix(L, "L")
        return cls(L, np.eye(len(L)), np.eye(len(L)), np.zeros(L.shape))

    @classmethod
    def constant(cls, D: Any) -> Self:
        """G(z) = D, which has no state."""
        D = matrix(D, "D")
        return cls(np.zeros((0, 0)), np.zeros((0, D.shape[1])), np.zeros((len(D), 0)), D)

    def __matmul__(self, first: Transfer) -> Transfer:
        """The product, in which `first` acts first."""
        if len(first.D) != self.D.shape[1]:
            raise InputError(
                f"cannot multiply transfer matrices of shapes {self.D.shape} and {first.D.shape}"
            )
        A = np.block([[self.A, self.B @ first.C], [np.zeros((len(first.A), len(self.A))), first.A]])
        B, C = np.vstack([self.B @ first.D, first.B]), np.hstack([self.C, self.D @ first.C])
        return Transfer(A, B, C, self.D @ first.D)

    def times(self, M: ndarray) -> Self:
        """M G(z), for a constant M."""
        return replace(self, C=M @ self.C, D=M @ self.D)

    def plus(self, M: ndarray) -> Self:
        """M + G(z), for a constant M."""
        return replace(self, D=M + self.D)

    def inverse(self) -> Transfer:
        """G(z)⁻¹, for an invertible D. If A is stable, every unstable mode of the result is a true pole."""
        D = inv(self.D)
        return Transfer(self.A - self.B @ D @ self.C, self.B @ D, -D @ self.C, D)

    def hinf(self) -> Any:
        """sup ‖G(z)‖ on the unit circle, for a stable A."""
        return hinf_norm(self.A, self.B, self.C, self.D) if len(self.A) else norm(self.D)

    def response_cost(self, S: Any, R: Any) -> Any:
        """‖[S^½ Φx; R^½ Φu]‖²_H₂ of a stable response G = [Φx; Φu]: its average cost under unit noise."""
        S, R = square_matrix(S, "S"), square_matrix(R, "R")
        if len(S) + len(R) != len(self.D):
            raise InputError(f"S and R weigh {len(S)} + {len(R)} outputs, but the response has {len(self.D)}")

        def weight(output: ndarray) -> ndarray:
            x, u = output[: len(S)], output[len(S) :]
            M = x.T @ S @ x + u.T @ R @ u
            return (M + M.T) / 2

        later = np.trace(self.B.T @ dlyap(self.A, weight(self.C)) @ self.B) if len(self.A) else 0
        return np.trace(weight(self.D)) + later

    def taps(self, count: int) -> ndarray:
        """The coefficients of z⁰, z⁻¹, ..., z^−count."""
        found, state = [self.D], self.B
        for _ in range(check.count("count", count, least=0)):
            found.append(self.C @ state)
            state = self.A @ state
        return np.stack(found)


class Controller(Transfer):
    """The transfer from x to u: ξ⁺ = A_K ξ + B_K x and u = C_K ξ + D_K x, started at ξ = 0."""

    A_K = property(lambda self: self.A)
    B_K = property(lambda self: self.B)
    C_K = property(lambda self: self.C)
    D_K = property(lambda self: self.D)

    @classmethod
    def static(cls, K: Any) -> Self:
        """The controller u = Kx, which has no state."""
        return cls.constant(matrix(K, "K"))

    def closed_loop(self, A: Any, B: Any) -> ndarray:
        """The matrix that advances (x, ξ) on the system (A, B)."""
        A, B, _ = check.system(A=A, B=B, K=self.D)
        return closed_loop(A, B, self).A

    def cost(self, A: Any, B: Any, S: Any, R: Any, *, sigma_w: Any = 1) -> Any:
        """J = lim E[xᵀSx + uᵀRu] on the system (A, B), or infinity if the closed loop is unstable."""
        A, B, S, R, _ = check.system(A=A, B=B, S=S, R=R, K=self.D)
        variance = check.variance("sigma_w", sigma_w)
        try:
            cost = variance * closed_loop(A, B, self).response_cost(S, R)
        except NoSolutionError:
            return math.inf
        return cost if is_ball(cost) else float(cost)


def closed_loop(A: Any, B: Any, controller: Transfer) -> Transfer:
    """The response [Φx; Φu] from w to (x, u) of x⁺ = Ax + Bu + w under u = K(z)x.

    Φx = (zI − A − BK)⁻¹ and Φu = KΦx. The loop is internally stable when the result's A is.
    """
    A, B = square_matrix(A, "A"), matrix(B, "B")
    n, d, order = len(A), B.shape[1], len(A) + len(controller.A)
    require_shape(B, "B", (n, d), "to match A")
    require_shape(controller.D, "the controller's D", (d, n), "to match B")
    state, gain = np.eye(n, order), np.hstack([controller.D, controller.C])
    advance = np.vstack([A @ state + B @ gain, np.hstack([controller.B, controller.A])])
    return Transfer(advance, np.eye(order, n), np.vstack([state, gain]), np.zeros((n + d, n)))


def controller_of(Phi: Transfer) -> Controller:
    """Φu Φx⁻¹ of a strictly proper Φ = [Φx; Φu], as ŵ = (zΦx)⁻¹x and u = zΦu ŵ on one copy of its states."""
    n, ahead, now = Phi.B.shape[1], Phi.C @ Phi.A, Phi.C @ Phi.B
    w = Transfer(Phi.A, Phi.B, ahead[:n], now[:n]).inverse()
    return Controller(w.A, w.B, ahead[n:] + now[n:] @ w.C, now[n:] @ w.D)


def affine_residual(A: ndarray, B: ndarray, Phi: Transfer) -> Transfer:
    """[zI − A, −B] Φ, for a strictly proper Φ = [Φx; Φu]. It is I when Φ is a response of (A, B)."""
    x = Phi.C[: len(A)]
    return Transfer(Phi.A, Phi.B, x @ Phi.A - np.hstack([A, B]) @ Phi.C, x @ Phi.B)
