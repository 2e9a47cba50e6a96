"""ζ, and the relative error √J/√J⋆ − 1 that Theorems 5.2.8 and 5.2.11 and Corollary 5.2.10 bound by it."""

from typing import Any

import numpy as np
import sympy

import lqrcheck as lq
from lqrcheck.linalg import norm
from lqrcheck.systems import Controller, Optimum

NOTATION = {"eps_A": r"\varepsilon_A", "eps_B": r"\varepsilon_B", "gain": r"\|K\|", "gramian": r"\lambda_G"}
NOTATION |= {"resolvent": r"\|\mathfrak{R}_{A+BK}\|_{\mathcal{H}_\infty}"}
RELATIVE_ERROR = r"\frac{\sqrt{J(A,B,\mathbf{K})}-\sqrt{J_\star}}{\sqrt{J_\star}} \leq"

_eps_A, _eps_B, _gain, _resolvent = sympy.symbols("eps_A eps_B gain resolvent", positive=True)
ZETA = lq.Formula((_eps_A + _eps_B * _gain) * _resolvent, NOTATION)


def zeta_of(best: Optimum, eps_A: Any, eps_B: Any) -> Any:
    return ZETA(eps_A=eps_A, eps_B=eps_B, gain=norm(best.K), resolvent=best.resolvent)


def excess(best: Optimum, root_cost: Any) -> Any:
    """The relative error of a value of √J, or of an objective that bounds it, at σ_w = 1."""
    return root_cost / np.sqrt(np.trace(best.V)) - 1


def relative_error(best: Optimum, controller: Controller) -> float:
    """That of a controller, to within an ulp of 1: J − J⋆ is the mean of ‖(R + BᵀVB)^½ (u − Kx)‖²."""
    gap = controller.plus(-best.K).cost(best.L, best.B, 0 * best.V, best.curvature)
    return np.sqrt(1 + gap / np.trace(best.V)) - 1


def within(best: Optimum, objective: float, bound: float) -> bool:
    """Whether `objective` ≤ (1 + `bound`)√J⋆. A tie to round-off, as for an exact estimate, counts."""
    return bool(excess(best, objective) <= bound + 1e-14)


def confirm(best: Optimum, point: str, objective: float, feedback: Controller, bound: Any) -> dict[str, Any]:
    """Bound the relative error of a program's optimum by way of one feasible `point`.

    Its objective bounds the optimum's true cost. If that is within `bound`, the comparison shown
    is of the point's own true cost. If not, it is of the objective, and since a solver's answer
    cannot be rechecked in balls, the verdict is then inconclusive and never a refutation.
    """
    if within(best, objective, bound):
        return {f"true cost of the approximation: {point}": lq.le(relative_error(best, feedback), bound)}
    return {f"objective of too poor an approximation: {point}": lq.le(excess(best, objective), bound)}
