"""Robust synthesis around the nominal gain, which suits small errors and slow systems.

With K̂ the optimal gain of (Â, B̂), V̂ its value matrix and Q(z) strictly proper,

    Φx = (zI − Â − B̂K̂)⁻¹ (I + B̂Q),    Φu = K̂Φx + Q

meets the affine constraint, and has squared H₂ cost tr V̂ + ‖(R + B̂ᵀV̂B̂)^½ Q‖². A short filter Q thus
gives infinite responses that are optimal at ε = 0, however slow the system.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lqrcheck.errors import NumericalError
from lqrcheck.linalg import dare, hinf_norm
from lqrcheck.systems import Controller

from .. import _checks as check
from ._exchange import minimise
from ._problem import Problem, check_fractions, problem

MAX_IIR_STATES = 200
"""The largest value of n (taps + 1), the order of the response."""


@dataclass(frozen=True)
class RobustIIR:
    """A feasible point of `robust_iir`, with Φu = `K_hat` Φx + Σ `Q`[k] z^−(k+1).

    `objective` is `h2`/(1 − `gamma`) at this point, so it bounds the optimum over all responses from above.
    `lower_bound` holds for filters Q with this many taps only.
    """

    objective: float
    lower_bound: float
    h2: float
    gamma: float
    alpha: float
    K_hat: NDArray
    Q: NDArray
    controller: Controller


def robust_iir(
    A_hat: ArrayLike,
    B_hat: ArrayLike,
    S: ArrayLike,
    R: ArrayLike,
    eps_A: float,
    eps_B: float,
    *,
    taps: int = 2,
    alpha: float | None = 0.5,
    gamma: float | None = None,
    tolerance: float = 1e-4,
) -> RobustIIR:
    """Over Φu = K̂Φx + Q, where K̂ is the nominal gain and Q a filter of `taps` taps,

        minimise    ‖[S^½ Φx; R^½ Φu]‖_H₂ / (1 − γ)
        subject to  (zI − Â) Φx − B̂ Φu = I,
                    ‖[ε_A/√α Φx; ε_B/√(1−α) Φu]‖_H∞ ≤ γ < 1.

    `alpha` and `gamma` are optimised where they are None. The best feasible point found is returned
    even if the solver stalls short of `tolerance`, since any such point bounds the optimum.

    Raises NoSolutionError if no such Q is feasible, and NumericalError if that is left open.
    """
    data = problem(A_hat, B_hat, S, R, eps_A, eps_B)
    taps = check.count("taps", taps, most=MAX_IIR_STATES // len(data.A) - 1)
    check_fractions(alpha=alpha, gamma=gamma, tolerance=tolerance)
    try:
        family = _Corrections(data, taps)
    except np.linalg.LinAlgError as error:
        raise NumericalError(f"the nominal problem is too ill-conditioned for float64: {error}") from None
    point, lower = minimise(family, data, alpha=alpha, gamma=gamma, tolerance=tolerance)
    h2, gamma = family.nominal * float(np.hypot(1, np.linalg.norm(point.X[family.n :]))), gamma or point.gamma
    objective, Q = h2 / (1 - gamma), family.basis @ point.X
    return RobustIIR(
        objective, objective * lower / point.cost, h2, gamma, point.alpha, family.K, Q, family.controller(Q)
    )


class _Corrections:
    """The responses around the nominal gain. The taps of Q are `basis` [I; Z]."""

    tail: NDArray | None = None
    stride = 4

    def __init__(self, data: Problem, taps: int) -> None:
        A, B = self.A, self.B = data.A, data.B
        n, d = B.shape
        V = dare(A, B, data.S, data.R)
        curvature = data.R + B.T @ V @ B
        self.K = -np.linalg.solve(curvature, B.T @ V @ A)
        self.L, self.nominal = A + B @ self.K, float(np.sqrt(np.trace(V)))
        self.n, self.size = n, taps * d
        whiten = self.nominal * np.linalg.inv(np.linalg.cholesky(curvature)).T
        self.basis = whiten @ np.eye(self.size, n + self.size, n).reshape(taps, d, -1)

        # A pole at distance m from the circle makes a peak of width m at its angle.
        poles = np.linalg.eigvals(self.L)
        offsets = np.outer(1 - np.abs(poles), np.sinh(np.linspace(-4, 4, 17)))
        grid = np.append(np.linspace(0, np.pi, 33 + 4 * taps), np.abs(np.angle(poles))[:, None] + offsets)
        self.grid = np.unique(grid.clip(0, np.pi))

    def at(self, frequencies: NDArray, X: NDArray | None) -> NDArray:
        taps = self.basis if X is None else self.basis @ X
        z = np.exp(1j * frequencies)
        Q = np.tensordot(z[:, None] ** -np.arange(1, len(taps) + 1), taps, 1)
        driven = np.eye(self.n, taps.shape[-1]) + self.B @ Q
        Phi_x = np.linalg.solve(z[:, None, None] * np.eye(self.n) - self.L, driven)
        return np.concatenate([Phi_x, self.K @ Phi_x + Q], axis=1)

    def hinf(self, weights: NDArray, X: NDArray) -> float:
        # The state is x with the last disturbances.
        n, Q = self.n, np.hstack(list(self.basis @ X))
        order = Q.shape[1]
        advance = np.block([[self.L, self.B @ Q], [np.zeros((order, n)), np.eye(order, k=-n)]])
        enter = np.vstack([np.eye(n), np.eye(order, n)])
        return float(hinf_norm(advance, enter, weights * np.block([[np.eye(n, n + order)], [self.K, Q]])))

    def controller(self, Q: NDArray) -> Controller:
        """u = K̂x + zQŵ, where ŵ is x less its prediction. The state is that prediction and the past ŵ."""
        n, order = self.n, len(Q) * self.n
        C, D = np.hstack([-Q[0], *Q[1:]]), self.K + Q[0]
        A_K, B_K = np.eye(order, k=-n), np.eye(order, n, -n)
        A_K[:, :n] *= -1
        A_K[:n], B_K[:n] = self.B @ C, self.A + self.B @ D
        return Controller(A_K, B_K, C, D)
