"""Robust synthesis over finite impulse responses."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lqrcheck.errors import NoSolutionError, NumericalError
from lqrcheck.linalg import MAX_DIMENSION, sqrtm
from lqrcheck.systems import Controller

from .. import _checks as check
from ._exchange import gains, minimise
from ._problem import Problem, check_fractions, problem

MAX_FIR_LENGTH = 256
"""The longest filter."""

MAX_FIR_SIZE = 25_000
"""The largest value of L n d (n + d), which sets the size of the constraint at one frequency."""


@dataclass(frozen=True)
class RobustFIR:
    """A feasible point of `robust_fir`. `Phi_x[k]` and `Phi_u[k]` are the coefficients of z^−(k+1).

    `objective` is `h2`/(1 − `gamma`) at this point, and the optimum is at least `lower_bound`.
    On every system within the error bounds, J ≤ σ_w² `objective`².
    """

    objective: float
    lower_bound: float
    h2: float
    gamma: float
    alpha: float
    Phi_x: NDArray
    Phi_u: NDArray
    V: NDArray

    @property
    def controller(self) -> Controller:
        """A realisation of Φu Φx⁻¹. Its state holds the last L − 1 values of ŵ = (zΦx)⁻¹ x."""
        length, d, n = self.Phi_u.shape
        order = (length - 1) * n
        past_x = self.Phi_x[1:].transpose(1, 0, 2).reshape(n, order)
        past_u = self.Phi_u[1:].transpose(1, 0, 2).reshape(d, order)
        enter = np.eye(order, n)
        return Controller(
            np.eye(order, k=-n) - enter @ past_x, enter, past_u - self.Phi_u[0] @ past_x, self.Phi_u[0]
        )


def robust_fir(
    A_hat: ArrayLike,
    B_hat: ArrayLike,
    S: ArrayLike,
    R: ArrayLike,
    eps_A: float,
    eps_B: float,
    *,
    length: int = 32,
    alpha: float | None = 0.5,
    slack: bool = False,
    gamma: float | None = None,
    tolerance: float = 1e-4,
) -> RobustFIR:
    """Solve the robust program over filters Φx, Φu with L = `length` taps,

        minimise    ‖[S^½ Φx; R^½ Φu]‖_H₂ / (1 − γ)
        subject to  (zI − Â) Φx − B̂ Φu = I + z^−L V,
                    ‖[ε_A/√α Φx; ε_B/√(1−α) Φu]‖_H∞ + ‖V‖ ≤ γ < 1.

    `alpha` and `gamma` are optimised where they are None. V is free if `slack`, and otherwise 0.
    The solver aims at a relative gap of `tolerance` to the optimum, and refuses past ten times that.

    Raises NoSolutionError if the program is shown to be infeasible, and NumericalError if it is
    neither that nor solved.
    """
    data = problem(A_hat, B_hat, S, R, eps_A, eps_B)
    n, d = data.B.shape
    longest = min(MAX_FIR_LENGTH, MAX_FIR_SIZE // (n * d * (n + d)), MAX_DIMENSION // n)
    length = check.count("length", length, most=longest)
    check_fractions(alpha=alpha, gamma=gamma, tolerance=tolerance)
    filters = _Filters(data, length, slack)
    point, lower = minimise(filters, data, alpha=alpha, gamma=gamma, tolerance=tolerance)
    if point.cost > lower * (1 + 10 * tolerance):
        raise NumericalError(
            f"the robust synthesis was not solved: the best point found may be {point.cost / lower - 1:.2g} "
            "(relative) above the optimum. A larger tolerance accepts it."
        )

    taps = filters.basis @ point.X
    taps[0, :n] = np.eye(n)
    V = -np.hstack([data.A, data.B]) @ taps[-1] if slack else np.zeros((n, n))
    h2, gamma = float(np.linalg.norm(filters.root @ taps)), gamma or point.gamma
    objective = h2 / (1 - gamma)
    return RobustFIR(
        objective, objective * lower / point.cost, h2, gamma, point.alpha, taps[:, :n], taps[:, n:], V
    )


class _Filters:
    """Every pair of filters that meets the affine constraint: its taps are `basis` [I; Z]."""

    stride = 4

    def __init__(self, data: Problem, length: int, slack: bool) -> None:
        from scipy.linalg import block_diag, solve_triangular

        n, d = data.B.shape
        self.n, self.root = n, block_diag(sqrtm(data.S), sqrtm(data.R))
        particular, null = _solutions(data.A, data.B, length, slack)
        # Make the free directions orthonormal in the cost, and the particular solution the cheapest.
        self.size = null.shape[-1]
        both = np.concatenate([null, particular], axis=-1)
        triangle: Any = np.linalg.qr((self.root @ both).reshape(length * (n + d), -1), mode="r")
        head, m = triangle[: self.size, : self.size], self.size
        directions = solve_triangular(head, null.reshape(length * (n + d), m).T, trans="T").T.reshape(
            null.shape
        )
        cheapest = particular - directions @ triangle[:m, m:]
        self.nominal = float(np.linalg.norm(triangle[m:, m:]))
        self.basis = np.concatenate([cheapest, self.nominal * directions], axis=-1)
        self.tail = -np.hstack([data.A, data.B]) @ self.basis[-1] if slack else None
        self.grid = np.linspace(0, np.pi, 8 * length + 1)

    def at(self, frequencies: NDArray, X: NDArray | None) -> NDArray:
        return _transform(self.basis if X is None else self.basis @ X, frequencies)

    def hinf(self, weights: NDArray, X: NDArray) -> float:
        return fir_norm(weights * (self.basis @ X))


def _solutions(A: NDArray, B: NDArray, length: int, slack: bool) -> tuple[NDArray, NDArray]:
    """One solution of the affine constraint, and a basis of the others, as taps [Φx(k); Φu(k)]."""
    from scipy.linalg import qr, solve_triangular

    n, d = B.shape
    units = np.append(np.ones(n), 1 / np.where((sizes := np.linalg.norm(B, axis=0)) > 0, sizes, 1))
    step = np.hstack([A, B]) * units
    rows = (length + (not slack)) * n
    constraint = np.kron(np.eye(length + 1, length), np.eye(n, n + d))
    constraint = (constraint - np.kron(np.eye(length + 1, length, -1), step))[:rows]

    Q, triangle, order = qr(constraint.T, pivoting=True)
    diagonal = np.abs(np.diag(triangle))
    rank = int(np.sum(diagonal > 1e-13 * diagonal[0]))
    target = np.eye(rows, n)
    particular = Q[:, :rank] @ solve_triangular(triangle[:rank, :rank], target[order[:rank]], trans="T")
    if (residual := np.abs(constraint @ particular - target).max()) > 1e-8:
        if residual > 1e-4 and np.abs(particular).max() < 1e8:
            raise NoSolutionError(
                f"no filter of length {length} brings every state of (A_hat, B_hat) to rest. "
                "Lengthen the filter, or pass slack=True."
            )
        raise NumericalError("(A_hat, B_hat) is too nearly uncontrollable to meet the affine constraint")
    return units[:, None] * particular.reshape(length, n + d, n), units[:, None] * Q[:, rank:].reshape(
        length, n + d, -1
    )


def _transform(taps: NDArray, frequencies: NDArray) -> NDArray:
    """Σ taps[k] e^{−iωk} at each frequency."""
    angles, flat = np.outer(frequencies, np.arange(len(taps))), taps.reshape(len(taps), -1)
    return (np.cos(angles) @ flat - 1j * (np.sin(angles) @ flat)).reshape(-1, *taps.shape[1:])


def fir_norm(taps: NDArray) -> float:
    """The H∞ norm of a filter, from above: within 1e-9, or 1e-5 if its gain is flat over a wide band.

    At a distance h from its peak, the gain of L taps is at least cos(h(L−1)/2) times the peak, by
    Bernstein's inequality. So only the cells whose centres are that high need to be divided.
    """
    half = np.pi / (8 * len(taps))
    centres = np.arange(half, np.pi, 2 * half)
    while True:
        heights, drop = gains(_transform(taps, centres)), np.cos(half * (len(taps) - 1) / 2)
        centres = centres[heights >= drop * heights.max()]
        if drop > 1 - (1e-9 if len(centres) < 128 else 1e-5):
            return float(heights.max() / drop)
        half /= 4
        centres = np.add.outer(centres, half * np.array([-3, -1, 1, 3])).ravel()
