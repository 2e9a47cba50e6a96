"""Minimise the H₂ cost divided by 1 − γ over an affine set of responses, by an exchange of frequencies.

Putting t = 1/(1−γ) and Ψ = tΦ makes the problem convex in (t, Ψ), so γ needs no outer search. The H∞
constraint binds only near a few frequencies. It is imposed at those, the peaks of the solution join
them, and the loop ends when the point's exact objective meets the lower bound from the multipliers.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from lqrcheck.errors import NoSolutionError, NumericalError

from ._problem import Problem
from ._program import Cut, Goal, Relaxation, best_alpha, split

MAX_ROUNDS = 16


class Responses(Protocol):
    """The responses Φ = N(z) [I; Z] that meet the affine constraint, with ‖Φ‖_H₂² ∝ 1 + ‖Z‖_F²."""

    nominal: float  # the H₂ norm at Z = 0
    n: int
    size: int  # the rows of Z
    tail: NDArray | None  # V = tail [I; Z], or None where V = 0
    grid: NDArray  # frequencies in [0, π] that resolve every peak
    stride: int  # the grid points between two frequencies that are worth constraining separately

    def at(self, frequencies: NDArray, X: NDArray | None) -> NDArray:
        """N(e^{iω}) X at each frequency, or N(e^{iω}) itself."""

    def hinf(self, weights: NDArray, X: NDArray) -> float:
        """The H∞ norm of N(z) X with its rows scaled by `weights`."""


@dataclass(frozen=True)
class Point:
    """A response, with γ measured on it. `cost` is its objective in units of the least H₂ norm."""

    X: NDArray
    alpha: float
    gamma: float
    cost: float


def minimise(
    responses: Responses, data: Problem, *, alpha: float | None, gamma: float | None, tolerance: float
) -> tuple[Point, float]:
    """Return the best feasible point found, and a lower bound on the cost of every feasible point."""
    search = _Exchange(responses, data, alpha, gamma)
    for solver in _solvers(responses.n, len(data.eps), tolerance / 20):
        if search.descend(solver, tolerance):
            break
        if search.best is None and search.bound_gamma(solver) >= (gamma or 1):
            raise NoSolutionError(
                f"the robust synthesis is infeasible: it needs γ ≥ {search.least:.4g}, and γ may not pass "
                f"{gamma or 1:g}. Lower eps_A and eps_B, or lengthen the filter."
            )
    if search.best is None:
        raise NumericalError(
            "the robust synthesis was not solved: no feasible point was found, and infeasibility was not "
            f"proved (only that γ ≥ {search.least:.4g}). It is badly scaled or at the edge of feasibility."
        )
    return search.best, min(search.lower, search.best.cost)


def _solvers(n: int, rows: int, accuracy: float) -> list[dict]:
    """SCS is quick but can stall. Clarabel does not, but it is affordable only on small blocks."""
    quick = {"solver": "SCS", "eps_abs": accuracy, "eps_rel": accuracy, "max_iters": 300, "scale": 0.06}
    patient = quick | {"eps_abs": accuracy / 10, "eps_rel": accuracy / 10, "max_iters": 3000}
    careful = {"solver": "CLARABEL", "max_threads": 1}
    return [quick, careful, patient] if n * rows <= 40 else [quick, quick | {"max_iters": 900}, patient]


def gains(values: NDArray) -> NDArray:
    """The largest singular value of each matrix in a stack."""
    return np.sqrt(np.linalg.eigvalsh(values.conj().swapaxes(-1, -2) @ values)[..., -1])


class _Exchange:
    """The frequencies in force, the best feasible point and the best lower bound."""

    def __init__(self, responses: Responses, data: Problem, alpha: float | None, gamma: float | None) -> None:
        self.responses, self.eps, self.alpha, self.gamma = responses, data.eps, alpha, gamma
        self.n, self.d = data.B.shape
        # A feasible point has ‖[ε_A Φx; ε_B Φu]‖_H₂² ≤ n, which bounds ‖Z‖.
        ratios = np.sqrt([np.linalg.norm(M, 2) for M in (data.S, data.R)]) / data.eps[[0, -1], 0].clip(1e-100)
        self.radius = np.sqrt(self.n) * ratios.max() / responses.nominal
        self.best: Point | None = None
        self.lower, self.least = 1.0, 0.0  # bounds on the cost and on the γ of every feasible point
        self.margin = 1e-3  # how far, relatively, the constraint may be missed within the tolerance
        self.guess = 0.0  # the optimal γ, as far as it is known
        self.frequencies = np.empty(0)
        self.start = self._inspect(np.zeros((responses.size, self.n)))[0]

    def descend(self, solver: dict, tolerance: float) -> bool:
        """Exchange frequencies until the gap closes, or until it is the solver that keeps it open."""
        if not self.responses.size:  # There is only one point.
            self.lower, self.least = self.start.cost, self.start.gamma
            return self.best is not None
        goal: Goal = "optimal gamma" if self.gamma is None else "fixed gamma"
        self.margin, added, rounds = min(self.margin, tolerance), True, 0
        while self.best is None or self.best.cost > self.lower * (1 + tolerance):
            # At a fixed γ, aim just inside it, so that the solver's error leaves the point feasible.
            aim, rounds = self.gamma * (1 - self.margin) if self.gamma else self.guess, rounds + 1
            if not added or rounds > MAX_ROUNDS or not (solved := self._solve(goal, aim, solver)):
                return False
            Z, cut = solved
            previous, self.lower = self.lower, max(self.lower, cut.least_cost(self.gamma))
            self.least = max(self.least, cut.g - self.radius * float(np.linalg.norm(cut.h)))
            if self.least >= (self.gamma or 1):
                return False
            if self.gamma is None:
                self.guess = max(0, 1 - float(np.hypot(1, np.linalg.norm(Z))) / self.lower)
                self.margin = tolerance * (1 - self.guess) / max(self.guess, 0.05)
            else:
                loss = cut.least_cost(aim) / cut.least_cost(self.gamma) - 1
                self.margin *= min(1, tolerance / max(2 * loss, 1e-300))
            # Dropping idle frequencies cannot cycle while the bound keeps rising.
            added = self._inspect(Z, prune=self.lower > previous * (1 + tolerance))[1]
        return True

    def bound_gamma(self, solver: dict) -> float:
        """Minimise γ alone, exchanging frequencies until that decides feasibility, and bound it below."""
        for _ in range(MAX_ROUNDS if self.responses.size else 0):
            if self.least >= (self.gamma or 1) or not (solved := self._solve("least gamma", 0, solver)):
                break
            self.least = max(self.least, solved[1].g)
            # At a fixed γ, the next solver's descent is the cheaper way to a feasible point.
            if self.gamma or not self._inspect(solved[0])[1] or self.best:
                break
        return self.least

    def _solve(self, goal: Goal, gamma: float, solver: dict) -> tuple[NDArray, Cut] | None:
        values = self.eps * self.responses.at(self.frequencies, None)
        return Relaxation(values, self.responses.tail, self.n, self.alpha).solve(
            goal, gamma, self.lower * (1 - self.guess), solver
        )

    def _inspect(self, Z: NDArray, *, prune: bool = False) -> tuple[Point, bool]:
        """Measure a point, keep it if it is the best, and take in the peaks that it newly shows."""
        responses, X = self.responses, np.vstack([np.eye(self.n), Z])
        alpha = self.alpha or self._best_alpha(X)
        weights = self.eps / split(alpha, self.n, self.d)
        profile = gains(weights * responses.at(responses.grid, X))
        peaks, heights = self._peaks(profile, weights, X)

        if self.frequencies.size:
            held = gains(weights * responses.at(self.frequencies, X))
            new = peaks[heights > held.max() * (1 + self.margin / 4)]
            if prune:
                self.frequencies = self.frequencies[held >= 0.95 * held.max()]
        else:  # Begin with the band around the highest peak, which the optimum will flatten.
            top, level = peaks[heights.argmax()], 0.7 * min(0.7 * profile.max(), self.gamma or 0.5)
            band = responses.grid[profile > level]
            band = band[:: responses.stride * (1 + (len(band) > 6 * responses.stride))]
            new = np.append(band[np.argsort(np.abs(band - top))[1:12]], top)
        self.frequencies = np.union1d(self.frequencies, new)

        gamma = 0.0 if responses.tail is None else float(np.linalg.norm(responses.tail @ X, 2))
        if gamma + heights.max() < (self.gamma or 1) or not Z.size:
            gamma += responses.hinf(weights, X)
        else:
            gamma += heights.max()
        cost = float(np.hypot(1, np.linalg.norm(Z)))
        if gamma >= 1 or gamma > (self.gamma or 1):
            cost = np.inf
        elif self.gamma is None:
            cost /= 1 - gamma
        point = Point(X, alpha, gamma, cost)
        if cost < (self.best.cost if self.best else np.inf):
            self.best = point
        return point, bool(new.size)

    def _best_alpha(self, X: NDArray) -> float:
        """The α that suits the frequencies in force, which the solver meets only to its own accuracy."""
        frequencies = self.frequencies if self.frequencies.size else self.responses.grid
        values = self.eps * self.responses.at(frequencies, X)
        return best_alpha(lambda alpha: gains(values / split(alpha, self.n, self.d)).max())

    def _peaks(self, profile: NDArray, weights: NDArray, X: NDArray) -> tuple[NDArray, NDArray]:
        """The highest local maxima on the grid, located closely by zooming in."""
        grid, padded = self.responses.grid, np.pad(profile, 1)
        index = np.flatnonzero(
            (profile >= padded[:-2]) & (profile >= padded[2:]) & (profile >= 0.8 * profile.max())
        )
        index = index[np.argsort(-profile[index])[:8]]
        low, high = grid[np.maximum(index - 1, 0)], grid[np.minimum(index + 1, len(grid) - 1)]
        each = np.arange(len(index))
        for _ in range(3):
            fine = np.linspace(low, high, 9, axis=1)
            heights = gains(weights * self.responses.at(fine.ravel(), X)).reshape(fine.shape)
            top = heights.argmax(axis=1)
            low, high = fine[each, np.maximum(top - 1, 0)], fine[each, np.minimum(top + 1, 8)]
        return fine[each, top], heights[each, top]
