"""Proper rational transfer matrices as state-space realisations, in float64 or in balls."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import ndarray

import lqrcheck as lq
from lqrcheck.linalg import dlyap, hinf_norm, inv


@dataclass(frozen=True)
class Transfer:
    """C(zI − A)⁻¹B + D. No operation removes a state, so a cancelled mode stays in A."""

    A: ndarray
    B: ndarray
    C: ndarray
    D: ndarray

    @staticmethod
    def resolvent(L: ndarray) -> "Transfer":
        """(zI − L)⁻¹."""
        return Transfer(L, np.eye(len(L)), np.eye(len(L)), np.zeros(L.shape))

    @staticmethod
    def constant(D: ndarray) -> "Transfer":
        return Transfer(np.zeros((0, 0)), np.zeros((0, D.shape[1])), np.zeros((len(D), 0)), D)

    def __matmul__(self, first: "Transfer") -> "Transfer":
        A = np.block([[self.A, self.B @ first.C], [np.zeros((len(first.A), len(self.A))), first.A]])
        B, C = np.vstack([self.B @ first.D, first.B]), np.hstack([self.C, self.D @ first.C])
        return Transfer(A, B, C, self.D @ first.D)

    def times(self, M: ndarray) -> "Transfer":
        """M G(z), for a constant M."""
        return Transfer(self.A, self.B, M @ self.C, M @ self.D)

    def plus(self, M: ndarray) -> "Transfer":
        """M + G(z), for a constant M."""
        return Transfer(self.A, self.B, self.C, M + self.D)

    def inverse(self) -> "Transfer":
        """G(z)⁻¹. If A is stable, every unstable mode of the result is a true pole."""
        D = inv(self.D)
        return Transfer(self.A - self.B @ D @ self.C, self.B @ D, -D @ self.C, D)

    def hinf(self) -> Any:
        return hinf_norm(self.A, self.B, self.C, self.D)

    def cost(self, S: ndarray, R: ndarray) -> Any:
        """‖[S^½ Φx; R^½ Φu]‖²_H₂, for a strictly proper response [Φx; Φu]."""
        x, u = self.C[: len(S)], self.C[len(S) :]
        return np.trace(self.B.T @ dlyap(self.A, x.T @ S @ x + u.T @ R @ u) @ self.B)

    def taps(self, count: int) -> ndarray:
        """The coefficients of z⁰, z⁻¹, ..., z^−count."""
        found, state = [self.D], self.B
        for _ in range(count):
            found.append(self.C @ state)
            state = self.A @ state
        return np.stack(found)

    def equals(self, other: "Transfer") -> lq.Relation:
        """Equality at every z: by Cayley–Hamilton, that of as many taps as both have states."""
        count = len(self.A) + len(other.A)
        return lq.eq(self.taps(count), other.taps(count))


def affine_residual(A: ndarray, B: ndarray, Phi: Transfer) -> Transfer:
    """[zI − A, −B] Φ, for a strictly proper Φ = [Φx; Φu]."""
    x = Phi.C[: len(A)]
    return Transfer(Phi.A, Phi.B, x @ Phi.A - np.hstack([A, B]) @ Phi.C, x @ Phi.B)


def controller_of(Phi: Transfer) -> Transfer:
    """Φu Φx⁻¹, realised as ŵ = (zΦx)⁻¹x and u = zΦu ŵ on one copy of the states of Φ."""
    n, ahead, now = Phi.B.shape[1], Phi.C @ Phi.A, Phi.C @ Phi.B
    w = Transfer(Phi.A, Phi.B, ahead[:n], now[:n]).inverse()
    return Transfer(w.A, w.B, ahead[n:] + now[n:] @ w.C, now[n:] @ w.D)


def closed_loop(A: ndarray, B: ndarray, controller: Transfer) -> Transfer:
    """The response (5.2.5) from w to (x, u). The loop is internally stable when the result's A is."""
    n, order = len(A), len(A) + len(controller.A)
    gain = np.hstack([controller.D, controller.C])
    advance = np.vstack([A @ np.eye(n, order) + B @ gain, np.hstack([controller.B, controller.A])])
    return Transfer(
        advance, np.eye(order, n), np.vstack([np.eye(n, order), gain]), np.zeros((n + len(B.T), n))
    )
