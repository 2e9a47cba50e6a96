"""The relative error √J/√J⋆ − 1 that Theorems 5.2.8 and 5.2.11 and Corollary 5.2.10 bound."""

from dataclasses import replace
from typing import Any

import numpy as np
import sympy

import lqrcheck as lq
from lqrcheck.algorithms import Controller
from lqrcheck.linalg import dare, lqr_gain, norm, resolvent_norm

_eps_A, _eps_B, _gain, _resolvent = sympy.symbols("eps_A eps_B gain resolvent", positive=True)
ZETA = lq.Formula((_eps_A + _eps_B * _gain) * _resolvent)

_TIE = 1e-14


class Optimum:
    """A system with its optimal gain K, closed loop L and value matrix V."""

    def __init__(self, A: np.ndarray, B: np.ndarray, S: np.ndarray, R: np.ndarray) -> None:
        self.B, self.R, self.V, self.K = B, R, dare(A, B, S, R), lqr_gain(A, B, S, R)
        self.L = A + B @ self.K
        self.resolvent = resolvent_norm(self.L)

    def zeta(self, eps_A: Any, eps_B: Any) -> Any:
        return ZETA(eps_A=eps_A, eps_B=eps_B, gain=norm(self.K), resolvent=self.resolvent)

    def excess(self, root_cost: Any) -> Any:
        """The relative error of a value of √J, or of an objective that bounds it, at σ_w = 1."""
        return root_cost / np.sqrt(np.trace(self.V)) - 1

    def relative_error(self, controller: Controller) -> float:
        """That of a controller, to within an ulp of 1: J − J⋆ is the mean of ‖(R + BᵀVB)^½ (u − Kx)‖²."""
        deviation = replace(controller, D=controller.D - self.K)
        gap = deviation.cost(self.L, self.B, 0 * self.V, self.R + self.B.T @ self.V @ self.B)
        return np.sqrt(1 + gap / np.trace(self.V)) - 1

    def within(self, objective: float, bound: float) -> bool:
        """Whether `objective` ≤ (1 + `bound`)√J⋆. A tie to round-off, as for an exact estimate, counts."""
        return bool(self.excess(objective) <= bound + _TIE)

    def confirm(self, point: str, objective: float, controller: Controller, bound: float) -> dict[str, Any]:
        """Bound the relative error of a program's optimum by way of one feasible `point`.

        Its objective bounds the optimum's true cost. If that is within `bound`, the comparison shown
        is of the point's own true cost. If not, it is of the objective, and since a solver's answer
        cannot be rechecked in balls, the verdict is then inconclusive and never a refutation.
        """
        if self.within(objective, bound):
            return {f"true cost of the approximation: {point}": lq.le(self.relative_error(controller), bound)}
        return {f"objective of too poor an approximation: {point}": lq.le(self.excess(objective), bound)}
