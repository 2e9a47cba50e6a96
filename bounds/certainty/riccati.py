"""Proposition 5.1.5: an explicit perturbation bound for the Riccati equation of a controllable system."""

import math
from typing import Any

import numpy as np
import sympy

import lqrcheck as lq
from lqrcheck import linalg
from lqrcheck.linalg import lambda_min, maximum, midpoint, minimum, norm, sigma_min, spectral_radius
from lqrcheck.systems import Optimum, controllability_matrix

from .. import THESIS
from .setting import NOTATION, SYSTEMS, Nominal, assume_errors, assume_floor, cost, from_one, with_errors

_eps, _tau, _rho, _b, _v, _ell, _nu, _kappa = sympy.symbols("eps tau rho b v ell nu kappa", positive=True)
CONTROL_NOTATION = NOTATION | {"tau": r"\tau(A, \rho)", "tau_L": r"\tau(L, \gamma)", "ell": r"\ell"}

_beta = sympy.Max(1, _eps * _tau + _rho, evaluate=False)
#: The factors that Theorem 5.1.6 squares.
REACH = _eps * _ell ** sympy.Rational(5, 2) * _tau**3 * _beta ** (2 * (_ell - 1)) * (1 + 1 / _nu) * _kappa
CONTROLLABLE = lq.Formula(32 * REACH * (1 + _b) ** 2 * _v, CONTROL_NOTATION)


def _controllability(A: np.ndarray, B: np.ndarray, ell: int) -> Any:
    """The n-th singular value of C_ℓ = [B, AB, ..., A^(ℓ−1)B]."""
    return sigma_min(controllability_matrix(A, B, ell)) if ell * B.shape[1] >= len(A) else 0.0


def _best_steps(A: np.ndarray, B: np.ndarray) -> int:
    """The least ℓ with σ_n(C_ℓ) clear of round-off, or else n."""
    A, B = midpoint(A), midpoint(B)
    return next((ell for ell in range(1, len(A)) if _controllability(A, B, ell) > 1e-8 * norm(B)), len(A))


def _enough_steps(draw: lq.Draw, n: int, d: int) -> int:
    return math.ceil(n / d) + draw.choice("spare", (0, 0, 1, 2))


def _any_growth(draw: lq.Draw, A: np.ndarray) -> float:
    """A rate from ρ(A) to ‖A‖. A larger one cannot lower τ(A, ρ) any further."""
    radius = spectral_radius(A)
    return (radius + (norm(A) - radius) * draw.fraction("share")) / lq.inputs.INSIDE or 1.0


CONTROL = {
    "ell": lq.Input(
        _enough_steps, (), lambda ell: ell >= 1, "is positive", integer=True, default=_best_steps
    ),
    "nu": lq.Input(_controllability, ()),
    "rho": lq.inputs.positive(default=lambda A: norm(A) + 1 - lq.inputs.INSIDE).drawn(_any_growth),
}


def control_terms(optimum: Optimum, ell: int, nu: Any, rho: Any) -> dict[str, Any]:
    """What the bound needs to know of the open loop and of the costs."""
    A, B, S, R = optimum.A, optimum.B, optimum.S, optimum.R
    kappa = maximum(norm(S), norm(R)) / minimum(lambda_min(S), lambda_min(R))
    terms = {"tau": linalg.tau(A, rho), "kappa": kappa, "b": norm(B), "v": norm(optimum.V)}
    return terms | {"ell": ell, "nu": nu, "rho": rho}


def assume_controllable(optimum: Optimum, ell: int, nu: Any, rho: Any) -> None:
    assume_floor(optimum.S, "S")
    assume_floor(optimum.R, "R")
    lq.assume(nu > 0, "ν > 0")
    lq.assume(lq.ge(_controllability(optimum.A, optimum.B, ell), nu), "(A, B) is (ℓ, ν)-controllable")
    lq.assume(lq.le(spectral_radius(optimum.A), rho), "ρ(A) ≤ ρ")


def largest_eps(formula: lq.Formula, power: int, terms: dict[str, Any]) -> float:
    """An ε just short of where `formula` reaches 1. It grows as ε to this power, and slowly through β."""
    eps = 1e-50
    for _ in range(4):  # the iterates fall on alternate sides of the root, and the last one below it
        eps /= formula(eps=eps, **terms) ** (1 / power)
    return eps


def _limit(_optimum: Optimum, ell: int, nu: float, rho: float) -> float:
    return largest_eps(CONTROLLABLE, 1, control_terms(_optimum, ell, nu, rho))


@lq.claim(
    with_errors(SYSTEMS, lq.inputs.below(_limit)).extend(
        "controllable systems with n, d ≤ 4 and S, R ⪰ I, and errors as large as the hypothesis allows",
        S=cost("n", from_one),
        **CONTROL,
    ),
    id=THESIS.statement("prop-5.1.5"),
    latex=[r"\|\hat{V} - V\| \leq", CONTROLLABLE],
    reading="τ(A, ρ) can be infinite at ρ = ρ(A), despite the remark after (5.1.5). No ε is then allowed.",
    effort=0.8,
)
def direct(
    A: Any, B: Any, S: Any, R: Any, Delta_A: Any, Delta_B: Any, eps: Any, ell: int, nu: Any, rho: Any
) -> lq.Relation:
    """The Riccati solution of a controllable system is locally Lipschitz.

    Let (A, B) be (ℓ, ν)-controllable, S, R ⪰ I, ρ ≥ ρ(A) and τ(A, ρ) = sup ‖Aᵏ‖/ρᵏ, and let κ be the
    condition number of diag(S, R). If Â and B̂ are within ε of the truth, the bound holds provided that it
    is at most 1.
    """
    optimum = Optimum(A, B, S, R)
    assume_controllable(optimum, ell, nu, rho)
    assume_errors(Delta_A, Delta_B, eps)
    bound = CONTROLLABLE(eps=eps, **control_terms(optimum, ell, nu, rho))
    lq.assume(lq.le(bound, 1), "the bound is at most 1")
    return lq.le(norm(Nominal(optimum, Delta_A, Delta_B).value_error), bound)
