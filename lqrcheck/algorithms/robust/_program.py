"""The constraint ‖[ε_A/√α Φx; ε_B/√(1−α) Φu]‖_H∞ ≤ γ, imposed at finitely many frequencies.

A response is G = N X with X = [tI; Z], and its cost is proportional to (t² + ‖Z‖_F²)^½. Each
frequency gives one small linear matrix inequality. The solver's multipliers become bounds that are
checked here in plain linear algebra, so that nothing rests on the status it reports.
"""

from __future__ import annotations

import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import cvxpy as cp

Goal = Literal["optimal gamma", "fixed gamma", "least gamma"]
ALPHA_RANGE = (1e-12, 1 - 1e-12)


def run_solver(problem: cp.Problem, **options: Any) -> bool:
    """Solve, and say whether a point came back. Judging that point is the caller's job."""
    import cvxpy as cp

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Solution may be inaccurate")
        try:
            # A warm start would make the answer depend on the previous call.
            problem.solve(warm_start=False, canon_backend="COO", **options)
        except cp.SolverError:
            return False
    return all(v.value is not None and np.isfinite(v.value).all() for v in problem.variables())


def solution(problem: cp.Problem) -> dict[str, Any]:
    """The value of each variable, by name."""
    return {name: variable.value for name, variable in problem.var_dict.items()}


def split(alpha: float, n: int, d: int) -> NDArray:
    """The column (√α, …, √α, √(1−α), …, √(1−α)), which divides the rows of [ε_A Φx; ε_B Φu]."""
    return np.sqrt(np.repeat([alpha, 1 - alpha], [n, d]))[:, None]


def best_alpha(function: Callable[[float], float]) -> float:
    """The α that minimises a unimodal function, searched on a logistic scale."""
    from scipy.optimize import minimize_scalar
    from scipy.special import expit, logit

    found = minimize_scalar(lambda z: function(expit(z)), bounds=logit(ALPHA_RANGE), method="bounded")
    return float(expit(found.x))


@dataclass(frozen=True)
class Cut:
    """The inequality ⟨h, Z⟩ + g ≤ γ, which every feasible (Z, γ) meets."""

    h: NDArray
    g: float

    def least_cost(self, gamma: float | None) -> float:
        """A lower bound on (1 + ‖Z‖²)^½ at this γ, or on (1 + ‖Z‖²)^½/(1−γ) over all γ."""
        slope = max(float(np.linalg.norm(self.h)), 1e-150)
        if gamma is None:
            share = np.clip(self.g / (self.g**2 + slope**2), 0, 1)  # any fraction of a cut is a cut
            return 1 / float(np.hypot(1 - share * self.g, share * slope))
        return float(np.hypot(1, max(self.g - gamma, 0) / slope))


@dataclass(frozen=True)
class Relaxation:
    """The constraint at k frequencies: [ε_A Φx; ε_B Φu] = `values`[i] X, and V = `tail` X if it is free."""

    values: NDArray
    tail: NDArray | None
    n: int
    alpha: float | None

    def solve(self, goal: Goal, gamma: float, scale: float, solver: dict) -> tuple[NDArray, Cut] | None:
        """Return Z and the multipliers' cut.

        `scale` is a guess at (1 + ‖Z‖²)^½. Where γ is optimised, `gamma` is a guess too: the program is
        homogeneous, so it solves for (1 − `gamma`)(t, Z), which is of moderate size.
        """
        n, (k, rows, _) = self.n, self.values.shape
        weighted = self.values / split(self.alpha or 0.5, n, rows - n)
        stacked = (_real_basis(n, rows - n) @ weighted).real.reshape(2 * k * rows, -1)
        if self.tail is not None:
            stacked = np.vstack([stacked, self.tail])

        # Z matters only through its image, which has at most 2d dimensions for each frequency.
        left, singular, right = np.linalg.svd(stacked[:, n:], full_matrices=False)
        size = min(len(singular), 2 * k * (rows - n) + (0 if self.tail is None else n))
        left, singular, right = left[:, :size], singular[:size], right[:size]
        seen = singular > 1e-13 * singular[0]
        lift = seen / np.hypot(singular * seen, 1 / scale if goal != "least gamma" else ~seen)

        # A compiled program pays off only while it is small. A large one would fill the cache.
        large = len(stacked) * size * n > 100_000
        program = (_program.__wrapped__ if large else _program)(
            n,
            rows - n,
            k,
            size,
            self.tail is not None,
            self.alpha is None,
            goal,
            (solver["solver"], threading.get_ident()),
        )
        given = program.problem.param_dict
        reduced = np.hstack([stacked[:, :n], left * (singular * lift)])
        for i, start in enumerate(range(0, len(reduced), 2 * rows)):
            given[f"map{i}"].value = reduced[start : start + 2 * rows]
        if goal != "least gamma":
            given["weights"].value = np.append(1, lift)[:, None] / scale
            given["gamma"].value = gamma
        if not run_solver(program.problem, ignore_dpp=large, **solver):
            return None
        found = solution(program.problem)
        t = float(found["t"]) if goal == "optimal gamma" else 1.0
        if t <= 0:
            return None

        duals = [-inequality.dual_value for inequality in program.inequalities]
        corners = np.array([dual[: 2 * rows, 2 * rows :] for dual in duals[:k]])
        multipliers = (corners[..., :n] + _times_i(n, rows - n).T @ corners[..., n:]).reshape(-1, n)
        if self.tail is not None:
            multipliers = np.vstack([multipliers, duals[k][:n, n:]])
        if goal == "least gamma":  # Make h vanish, so that the cut bounds γ whatever Z is.
            multipliers -= left[:, seen] @ (left[:, seen].T @ multipliers)
        normal = stacked.T @ multipliers / max(self._dual_norm(multipliers), 1e-150)
        return right.T @ (lift[:, None] * found["Z"]) / t, Cut(normal[n:], float(np.trace(normal[:n])))

    def _dual_norm(self, multipliers: NDArray) -> float:
        """The largest value of Σ⟨M_i, G_i⟩ + ⟨M_V, V⟩ subject to max ‖G_i‖ + ‖V‖ ≤ 1."""
        n, (k, rows, _) = self.n, self.values.shape
        M = _real_basis(n, rows - n).conj().T @ multipliers[: 2 * k * rows].reshape(k, -1, n)

        def nuclear(alpha: float) -> float:
            ratio = split(alpha, n, rows - n) / split(self.alpha or 0.5, n, rows - n)
            return float(np.linalg.svd(ratio * M, compute_uv=False).sum())

        total = nuclear(self.alpha or best_alpha(lambda alpha: -nuclear(alpha)))
        if self.tail is None:
            return total
        return max(total, float(np.linalg.norm(multipliers[-n:], "nuc")))


def _real_basis(n: int, d: int) -> NDArray:
    """The matrix P for which Re PG is [Re Gx; Im Gx; Re Gu; Im Gu], and Pᴴ takes that back to G."""
    I = np.eye(n + d)
    return np.vstack([I[:n], -1j * I[:n], I[n:], -1j * I[n:]])


def _times_i(n: int, d: int) -> NDArray:
    """Multiplication by i on that real form F. The singular values of [F, iF] are those of G."""
    P = _real_basis(n, d)
    return (1j * P @ P.conj().T).real


@dataclass(frozen=True)
class _Program:
    problem: cp.Problem
    inequalities: list[Any]


@lru_cache(maxsize=128)
def _program(
    n: int, d: int, k: int, size: int, slack: bool, free: bool, goal: Goal, owner: tuple
) -> _Program:
    """The parametrised program, compiled once for each shape and `owner`: a solver and a thread."""
    import cvxpy as cp

    rows = 2 * (n + d)
    Z = cp.Variable((size, n), name="Z")
    t: Any = cp.Variable(name="t") if goal == "optimal gamma" else cp.Constant(1.0)
    X = cp.vstack([t * np.eye(n), Z])
    blocks = [cp.Parameter((rows, n + size), name=f"map{i}") @ X for i in range(k)]
    budget: Any
    cost: Any
    if goal == "least gamma":
        budget = cost = cp.Variable()
    else:
        budget = t - 1 + cp.Parameter(name="gamma")
        weights = cp.Parameter((1 + size, 1), name="weights")
        cost = cp.sum_squares(cp.multiply(weights[1:], Z))
        if goal == "optimal gamma":
            cost += cp.square(weights[0, 0] * t)

    def bordered(block: Any, diagonal: Any) -> Any:
        height, width = block.shape
        corner = np.eye(height + width, height) @ block @ np.eye(width, height + width, height)
        return diagonal + 2 * corner >> 0  # cvxpy constrains the symmetric part

    spent: Any = cp.Variable() if slack else 0
    diagonal = (budget - spent) * np.eye(rows + 2 * n)
    if free:  # The two row blocks get 2α and 2(1−α) times the budget.
        diagonal += cp.Variable() * np.diag(np.repeat([1.0, -1.0, 0.0], [2 * n, 2 * d, 2 * n]))
    J = _times_i(n, d)
    inequalities = [bordered(cp.hstack([block, J @ block]), diagonal) for block in blocks]
    if slack:
        inequalities.append(bordered(cp.Parameter((n, n + size), name=f"map{k}") @ X, spent * np.eye(2 * n)))
    return _Program(cp.Problem(cp.Minimize(cost), inequalities), inequalities)
