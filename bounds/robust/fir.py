"""Section 5.2.4: robust synthesis over finite impulse responses."""

import math
from typing import Any

import numpy as np
import sympy
from numpy import ndarray

import lqrcheck as lq
from lqrcheck.algorithms import robust_fir, robust_gamma
from lqrcheck.errors import NumericalError
from lqrcheck.linalg import norm, spectral_radius, tau
from lqrcheck.systems import Optimum, average_cost, optimal_loop

from .. import THESIS
from .relative_error import RELATIVE_ERROR, confirm, excess, zeta_of
from .uncertainty import assume_errors, estimated, level

_STARRED = {"tau": r"\tau_\star", "rho": r"\rho_\star"}
_zeta, _tau, _rho = sympy.symbols("zeta tau rho", positive=True)
BOUND = lq.Formula(10 * _zeta)
ERROR_RANGE = lq.Formula((1 - _rho) / (10 * _tau), _STARRED)
LENGTH = lq.Formula(4 * sympy.log(_tau / _zeta) / (1 - _rho), _STARRED)

_HYPOTHESES = r"\varepsilon_A+\varepsilon_B\|K\| \leq", ERROR_RANGE, r",\ L \geq", LENGTH
_INDEXING = (
    "As in (5.2.26), the resolvent's element t is (A + BK)^(t−1) for t ≥ 1, so the least τ⋆ is "
    "τ(A + BK, ρ⋆)/ρ⋆. The hypotheses then force L ≥ 10. "
)


def _shortest(_best: Optimum, eps_A: Any, eps_B: Any, tau_star: Any, rho_star: Any) -> Any:
    return np.ceil(LENGTH(tau=tau_star, rho=rho_star, zeta=zeta_of(_best, eps_A, eps_B)))


def _family(systems: lq.Family, longest: int) -> lq.Family:
    """Estimates of `systems`, each with a `length` up to `longest` that is often the least allowed."""

    def size(draw: lq.Draw, tau_star: float, rho_star: float) -> float:
        return level(draw) * ERROR_RANGE(tau=tau_star, rho=rho_star)

    def length(draw: lq.Draw, _least: float) -> int:
        if not (taps := _least * draw.choice("stretch", (1, 1, 1, 1.5))) <= longest:
            raise NumericalError(f"the search stops at filters of length {longest}")
        return math.ceil(taps)

    return estimated(systems, size).extend(
        f"{systems.description}, and filters of length at most {longest:g}",
        rho_star=lq.inputs.fraction(default=lambda _radius: (1 + _radius) / 2).drawn(
            lambda draw, _radius: _radius + (1 - _radius) * draw.real("slack", 0.02, 0.9, log=True)
        ),
        tau_star=lq.Input(
            lambda A, B, S, R, rho_star: tau(optimal_loop(A, B, S, R), rho_star) / rho_star, ()
        ),
        length=lq.Input(length, (), lambda length: length >= 1, "≥ 1", integer=True, default=_shortest),
        _radius=lambda _best: spectral_radius(_best.L),
        _least=_shortest,
    )


def _bound(best: Optimum, eps_A: Any, eps_B: Any, tau_star: Any, rho_star: Any, length: int) -> Any:
    """State the hypotheses on ε and L, and return the bound on the relative error."""
    terms = {"zeta": zeta_of(best, eps_A, eps_B), "tau": tau_star, "rho": rho_star}
    lq.assume(lq.le(tau(best.L, rho_star) / rho_star, tau_star), "the resolvent decays as τ⋆ρ⋆ᵗ")
    lq.assume(lq.le(eps_A + eps_B * norm(best.K), ERROR_RANGE(**terms)), "ε_A + ε_B‖K‖ ≤ (1 − ρ⋆)/(10τ⋆)")
    lq.assume(lq.ge(length, LENGTH(**terms)), "L ≥ 4 log(τ⋆/ζ)/(1 − ρ⋆)")
    return BOUND(**terms)


@lq.claim(
    _family(lq.families.lqr(n=(1, 2), d=(1, 2), margin=0.4, coupling=1, scale=30), 64),
    id=THESIS.statement("thm-5.2.11"),
    latex=[RELATIVE_ERROR, BOUND, r"\quad\text{if}\quad", *_HYPOTHESES],
    reading=_INDEXING + "The program is solved for short filters, to a relative gap of 0.1% to 1%. The "
    "objective must be within the bound, and the tightness is that of this approximation's true closed-loop "
    "cost. thm-5.2.11/step-truncation covers long filters.",
    uses=["thm-5.2.2/a", "thm-5.2.2/c", "cor-5.2.3", "prop-5.2.5", "thm-5.2.11/step-truncation"],
    effort=0.01,
    min_examples=50,
)
def fir_suboptimality(
    A: ndarray, B: ndarray, S: ndarray, R: ndarray, A_hat: ndarray, B_hat: ndarray,
    eps_A: Any, eps_B: Any, tau_star: Any, rho_star: Any, length: int,
) -> dict[str, lq.Relation]:  # fmt: skip
    """Synthesis over a long enough filter is sub-optimal by at most 10ζ.

    The controller comes from (5.2.27) with α = ½ and L taps, for an estimate whose errors are within ε_A and
    ε_B. With K the optimal gain, ζ = (ε_A + ε_B‖K‖)‖(zI − A − BK)⁻¹‖_H∞, and that resolvent decays as τ⋆ρ⋆ᵗ.
    """
    best = Optimum(A, B, S, R)
    assume_errors(A_hat - A, B_hat - B, eps_A, eps_B)
    bound = _bound(best, eps_A, eps_B, tau_star, rho_star, length)
    # A flat gain makes the last digits slow to reach, and a hundredth of the bound is accuracy enough.
    tolerance = min(max(1e-3, bound / 100), 1e-2)
    solved = robust_fir(A_hat, B_hat, S, R, eps_A, eps_B, length=int(length), slack=True, tolerance=tolerance)
    return confirm(best, "the solver's filter", solved.objective, solved.controller, bound)


@lq.claim(
    _family(lq.families.lqr(n=(1, 4), margin=1e-2, coupling=1e2), 10**6),
    id=THESIS.companion("thm-5.2.11/step-truncation"),
    latex=[r"\frac{\sqrt{J(\hat{A},\hat{B},K)/J_\star}}{1-(1+\|V\|)H_{1/2}-\|V\|}-1 \leq", BOUND],
    reading=_INDEXING + "The thesis cites its proof, so this step is reconstructed from the outline given.",
    uses=["lem-5.2.9"],
    effort=0.06,
)
def truncated_point(
    A: ndarray, B: ndarray, S: ndarray, R: ndarray, A_hat: ndarray, B_hat: ndarray,
    eps_A: Any, eps_B: Any, tau_star: Any, rho_star: Any, length: int,
) -> lq.Relation:  # fmt: skip
    """Lemma 5.2.9's point, cut to L taps, has an objective within the bound.

    Cutting multiplies it by I + V/z^L, where V = −(Â + B̂K)^L. That lowers its H₂ norm, and raises
    its γ to at most (1 + ‖V‖)H_½ + ‖V‖. This bounds the optimum of (5.2.27) with no solver.
    """
    best = Optimum(A, B, S, R)
    assume_errors(A_hat - A, B_hat - B, eps_A, eps_B)
    bound = _bound(best, eps_A, eps_B, tau_star, rho_star, length)
    slack = norm(np.linalg.matrix_power(A_hat + B_hat @ best.K, int(length)))
    gamma = (1 + slack) * robust_gamma(A_hat, B_hat, best.K, eps_A, eps_B) + slack
    root_cost = np.sqrt(average_cost(A_hat, B_hat, S, R, best.K))
    return lq.le(excess(best, root_cost / (1 - gamma)) if gamma < 1 else np.inf, bound)
