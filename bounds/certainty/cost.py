"""Theorem 5.1.1: the cost of certainty equivalence, given the error of the Riccati solution."""

from typing import Any

import sympy

import lqrcheck as lq
from lqrcheck.systems import Optimum

from .. import THESIS
from . import setting
from .setting import NOTATION, Gamma, Nominal, assume_errors, assume_floor

_sigma_w, _d, _Gamma, _tau, _rho, _f = sympy.symbols("sigma_w d Gamma tau rho f", positive=True)
GAP = lq.Formula(200 * _sigma_w**2 * _d * _Gamma**9 * _tau**2 / (1 - _rho**2) * _f**2, NOTATION)


def _tolerance(_optimum: Optimum, d: int, tau: float, rho: float) -> float:
    """The f(ε) at which the bound reaches σ_w²."""
    return GAP(sigma_w=1, d=d, Gamma=Gamma(_optimum), tau=tau, rho=rho, f=1) ** -0.5


_LOOPS = setting.LOOPS.extend(d=lq.inputs.up_to("n").unconstrained(), _tolerance=_tolerance)
AS_PRINTED = setting.with_estimates(_LOOPS, setting.within_tolerance).extend(
    "LQR systems with d ≤ n ≤ 4, R ⪰ I, S from 1e-14 up, and estimates as poor as the hypothesis allows"
)
REPAIRED = setting.with_errors(_LOOPS, setting.within_tolerance).extend(
    "LQR systems with d ≤ n ≤ 4, S, R ⪰ I, and errors as large as the hypothesis allows",
    S=setting.cost("n", setting.from_one),
)

#: The true system is barely unstable and its estimate barely stable, so the nominal gain is nearly zero.
MARGINAL = {"A": 1.000001, "B": 1, "S": 1e-12, "R": 1, "A_hat": 0.999999, "B_hat": 1}


def _steps(*names: str) -> list[str]:
    return [*(f"thm-5.1.1/step-{name}" for name in names), "thm-5.1.1/algebra"]


@lq.claim(
    AS_PRINTED,
    id=THESIS.statement("thm-5.1.1"),
    latex=[r"J(\hat{K}) - J_\star \leq", GAP],
    reading="f(ε) is max{ε, ‖V̂ − V‖}, the least value allowed, since a larger one only weakens the "
    "statement. The gap is infinite if K̂ does not stabilise (A, B), and otherwise comes from Lemma 4.0.5.",
    uses=_steps("gap", "gain", "covariance", "curvature"),
    erratum=lq.Erratum(
        "missing hypothesis",
        "The hypothesis allows f(ε) of order √(1 − ρ), but stability needs it of order 1 − ρ. With "
        "A = 1 + 1e-6, Â = 1 − 1e-6, B = B̂ = R = 1 and S = 1e-12 the bound is 0.145 σ_w², yet "
        "A + BK̂ = 1.00000059 is unstable. Adding λ_min(S) ≥ 1, as Theorem 5.1.6 does, repairs it.",
        "thm-5.1.1/corrected",
    ),
    witness=MARGINAL,
    effort=0.4,
)
def gap(
    A: Any, B: Any, S: Any, R: Any, Delta_A: Any, Delta_B: Any, eps: Any, tau: Any, rho: Any, sigma_w: Any
) -> lq.Relation:
    """Certainty equivalence loses at most the square of the Riccati error.

    Let d ≤ n, S ≻ 0 and λ_min(R) ≥ 1, and let the optimal loop L be (τ, ρ)-stable. Let Â and B̂ be within
    ε of the truth, and ‖V̂ − V‖ ≤ f(ε) with f(ε) ≥ ε. With Γ = 1 + max{‖A‖, ‖B‖, ‖V‖, ‖K‖}, the bound holds
    provided that it is below σ_w².
    """
    (n, d), optimum = B.shape, Optimum(A, B, S, R)
    lq.assume(lq.le(d, n), "d ≤ n")
    assume_floor(R, "R")
    lq.assume_stable(optimum.L, tau, rho)
    lq.assume(eps > 0, "ε > 0")
    assume_errors(Delta_A, Delta_B, eps)
    nominal = Nominal(optimum, Delta_A, Delta_B)
    bound = GAP(sigma_w=sigma_w, d=d, Gamma=Gamma(optimum), tau=tau, rho=rho, f=nominal.least_f(eps))
    lq.assume(lq.lt(bound, sigma_w**2), "the bound is below σ_w²")
    return lq.le(nominal.gap(sigma_w), bound)


@gap.amended(family=REPAIRED, uses=["lem-4.0.5", *_steps("covariance-corrected", "curvature-corrected")])
def gap_corrected(S: Any) -> None:
    """The certainty equivalence bound, given also λ_min(S) ≥ 1.

    Added to the printed hypotheses, this ties the optimal loop's stability margin to Γ.
    """
    assume_floor(S, "S")
