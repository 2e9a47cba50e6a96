"""Robust static gains from the common-Lyapunov relaxation."""

from __future__ import annotations

import threading
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lqrcheck.errors import NoSolutionError, NumericalError
from lqrcheck.linalg import dlyap, lqr_gain, sqrtm
from lqrcheck.systems import Controller

from ._problem import Problem, check_fractions, problem, robust_gamma
from ._program import ALPHA_RANGE, run_solver, solution, split

if TYPE_CHECKING:
    import cvxpy as cp


@dataclass(frozen=True)
class RobustGain:
    """A feasible point of `robust_common_lyapunov`, with Z = `K` `X`.

    `objective` is tr((S + KᵀRK) X)/(1 − `gamma`)². It is on the scale of J, not of its root: on every
    system within the error bounds, J ≤ σ_w² `objective`.
    """

    objective: float
    gamma: float
    alpha: float
    K: NDArray
    X: NDArray

    @property
    def controller(self) -> Controller:
        """The controller u = Kx."""
        return Controller.static(self.K)


def robust_common_lyapunov(
    A_hat: ArrayLike,
    B_hat: ArrayLike,
    S: ArrayLike,
    R: ArrayLike,
    eps_A: float,
    eps_B: float,
    *,
    alpha: float | None = 0.5,
    gamma: float | None = None,
) -> RobustGain:
    """Solve the common-Lyapunov relaxation: minimise (tr SX + tr R Z X⁻¹ Zᵀ)/(1 − γ)² subject to

        ⎡ X − I        ÂX + B̂Z   0        0         ⎤
        ⎢ (ÂX + B̂Z)ᵀ   X         ε_A X    ε_B Zᵀ    ⎥ ⪰ 0,
        ⎢ 0            ε_A X     αγ² I    0         ⎥
        ⎣ 0            ε_B Z     0        (1−α)γ² I ⎦

    and return K = ZX⁻¹. `alpha` and `gamma` are optimised where they are None; γ takes a scalar search.

    Raises NoSolutionError if the program is shown to be infeasible, and NumericalError if it is
    neither that nor solved.
    """
    from scipy.optimize import minimize_scalar

    check_fractions(alpha=alpha, gamma=gamma)
    relaxation = _Relaxation(problem(A_hat, B_hat, S, R, eps_A, eps_B), alpha)
    if relaxation.nominal_gamma == 0:
        return relaxation.point(relaxation.K, relaxation.X, alpha or 0.5, gamma or 0.0)
    if gamma is not None:
        # Aim just inside, so that the solver's error leaves the point feasible.
        for margin in (1e-6, 1e-4):
            if (found := relaxation.solve(gamma * (1 - margin))) and found.gamma <= gamma:
                return relaxation.point(found.K, found.X, found.alpha, gamma)
        relaxation.least_gamma(gamma)
    elif (least := relaxation.least_gamma(1.0)) < 1:
        points = []

        def objective(position: float) -> float:
            if found := relaxation.solve(least + (1 - least) * np.exp(position)):
                points.append(found)
            return np.log(found.objective) if found else 1e3 - position

        # The objective need not be unimodal: on a stable system, K → 0 makes a second minimum as γ → 0.
        scan = np.linspace(np.log(min(relaxation.nominal_gamma, 1) / 200), 0, 8)
        lowest = int(np.argmin([objective(position) for position in scan[1:-1]]))
        minimize_scalar(
            objective, bounds=scan[[lowest, lowest + 2]], method="bounded", options={"xatol": 0.1}
        )
        if points:
            return min(points, key=lambda point: point.objective)
    raise NumericalError(
        "the common-Lyapunov relaxation was not solved: no feasible point was found, and infeasibility "
        "was not proved. The problem is badly scaled or at the edge of feasibility."
    )


class _Relaxation:
    """The program in coordinates where the nominal design has X = I and costs 1."""

    def __init__(self, data: Problem, alpha: float | None) -> None:
        self.data, self.alpha = data, alpha
        self.n, self.d = data.B.shape
        self.K = lqr_gain(data.A, data.B, data.S, data.R)
        self.X = dlyap((data.A + data.B @ self.K).T, np.eye(self.n))
        self.nominal_gamma = robust_gamma(data.A, data.B, self.K, *data.eps[[0, -1], 0], alpha=alpha or 0.5)
        self.nominal_cost = float(np.trace((data.S + self.K.T @ data.R @ self.K) @ self.X))
        # A robust loop has ε_A² X ⪯ I, so large errors shrink X below the nominal one.
        spread, axes = np.linalg.eigh(self.X)
        self.T = axes * np.sqrt(np.clip(spread, 1, max(1, 0.1 / max(data.eps[0, 0], 1e-100) ** 2)))
        self.T_inv = np.linalg.inv(self.T)
        self.unit = float(np.linalg.norm(self.K @ self.T, 2)) or 1.0

    def point(self, K: NDArray, X: NDArray, alpha: float, gamma: float) -> RobustGain:
        cost = float(np.trace((self.data.S + K.T @ self.data.R @ K) @ X))
        return RobustGain(cost / (1 - gamma) ** 2, gamma, alpha, K, X)

    def solve(self, gamma: float) -> RobustGain | None:
        """The optimum at this γ, made exactly feasible by scaling X and γ² together."""
        program = self._run(gamma, widest=False)
        if program is None:
            return None
        found, data = solution(program), self.data
        alpha = self.alpha or float(np.clip(found["alpha"], *ALPHA_RANGE))
        X = self.T @ found["X"] @ self.T.T
        if np.linalg.eigvalsh(X)[0] <= 0:
            return None
        K = self.unit * np.linalg.solve(found["X"], found["Z"].T).T @ self.T_inv
        L = data.A + data.B @ K
        C = data.eps / split(alpha, self.n, self.d) * np.vstack([np.eye(self.n), K]) / gamma
        # By Schur complements, the inequality is I − CXCᵀ ≻ 0 with X − L (X⁻¹ − CᵀC)⁻¹ Lᵀ ⪰ I.
        room, cross = np.eye(len(C)) - C @ X @ C.T, C @ X @ L.T
        if np.linalg.eigvalsh(room)[0] <= 0:
            return None
        noise = np.linalg.eigvalsh(X - L @ X @ L.T - cross.T @ np.linalg.solve(room, cross))[0]
        if noise <= max(gamma**2, 0.99):
            return None
        noise = min(noise, 1.0)
        return self.point(K, X / noise, alpha, float(gamma / np.sqrt(noise)))

    def least_gamma(self, limit: float) -> float:
        """Estimate the least feasible γ, and refuse if the multipliers show that it passes `limit`.

        Scaling X and γ² together turns this into finding the largest ν that can stand before I.
        """
        gamma = min(self.nominal_gamma, limit)
        program = self._run(gamma, widest=True)
        if program is None:
            return np.inf
        n, given = self.n, {name: parameter.value for name, parameter in program.param_dict.items()}
        spread, axes = np.linalg.eigh(program.constraints[0].dual_value)
        dual = (axes * spread.clip(0)) @ axes.T

        # ⟨dual, matrix⟩ ≥ 0 at every feasible point. Its terms in X and Z vanish but for the solver's
        # error, which is charged at a thousand times the size of the solution.
        across = given["map"].T @ np.vstack([dual[:n, n : 2 * n], dual[2 * n :, n : 2 * n]])
        on_X = dual[:n, :n] + dual[n : 2 * n, n : 2 * n] + across[:n] + across[:n].T
        size = 1e3 * max(1.0, *(float(np.linalg.norm(solution(program)[name])) for name in "XZ"))
        error = size * (np.linalg.eigvalsh(on_X).clip(0).sum() + 2 * np.linalg.norm(across[n:]))
        shares = np.add.reduceat(np.diag(dual)[2 * n :], [0, n])
        supply = shares.max() if self.alpha is None else shares @ [self.alpha, 1 - self.alpha]
        needed = gamma * np.sqrt(np.sum(dual[:n, :n] * given["noise"]) / (supply + error))
        if needed >= limit:
            raise NoSolutionError(
                f"the common-Lyapunov relaxation is infeasible: it needs γ ≥ {needed:.4g}, and γ may not "
                f"pass {limit:g}. Lower eps_A and eps_B."
            )
        return float(gamma / np.sqrt(max(solution(program)["nu"], 1e-300)))

    def _run(self, gamma: float, *, widest: bool) -> cp.Problem | None:
        data, T, n, d = self.data, self.T, self.n, self.d
        program = _program(n, d, self.alpha is None, widest, threading.get_ident())
        coordinates = np.block([[T, np.zeros((n, d))], [np.zeros((d, n)), self.unit * np.eye(d)]])
        values = {
            "map": np.vstack([self.T_inv @ np.hstack([data.A, data.B]), np.diagflat(data.eps / gamma)])
            @ coordinates,
            "noise": self.T_inv @ self.T_inv.T,
            "alpha": self.alpha,
            "S": T.T @ data.S @ T / self.nominal_cost,
            "root_R": sqrtm(data.R) * self.unit / np.sqrt(self.nominal_cost),
        }
        for name, parameter in program.param_dict.items():
            parameter.value = values[name]
        return program if run_solver(program, solver="CLARABEL", max_threads=1) else None


@lru_cache(maxsize=64)
def _program(n: int, d: int, free: bool, widest: bool, thread: int) -> cp.Problem:
    """The parametrised program, compiled once for each shape. Threads must not share its parameters."""
    import cvxpy as cp

    X, Z = cp.Variable((n, n), symmetric=True, name="X"), cp.Variable((d, n), name="Z")
    alpha: Any = cp.Variable(name="alpha") if free else cp.Parameter(name="alpha")
    nu: Any = cp.Variable(name="nu") if widest else 1.0
    image = cp.Parameter((2 * n + d, n + d), name="map") @ cp.vstack([X, Z])
    shares = np.diag(np.repeat([0, 1], [n, d])) + alpha * np.diag(np.repeat([1, -1], [n, d]))
    zero = np.zeros((n, n + d))
    matrix = cp.bmat(
        [
            [X - nu * cp.Parameter((n, n), name="noise"), image[:n], zero],
            [image[:n].T, X, image[n:].T],
            [zero.T, image[n:], shares],
        ]
    )
    if widest:
        return cp.Problem(cp.Maximize(nu), [matrix >> 0, nu <= 1e4])
    W, effort = cp.Variable((d, d), symmetric=True), cp.Parameter((d, d), name="root_R") @ Z
    cost = cp.sum(cp.multiply(cp.Parameter((n, n), name="S"), X)) + cp.trace(W)
    return cp.Problem(cp.Minimize(cost), [matrix >> 0, cp.bmat([[W, effort], [effort.T, X]]) >> 0])
