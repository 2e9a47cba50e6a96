"""Theorem 5.1.1: the cost of certainty equivalence, given the error of the Riccati solution."""

from collections.abc import Callable
from typing import Any, NamedTuple

import sympy

import lqrcheck as lq

from .._stability import assume_stable, with_stability
from .setting import (
    FEW_INPUTS,
    SYSTEMS,
    Nominal,
    Optimum,
    assume_errors,
    assume_floor,
    cost,
    from_one,
    optimal_loop,
    with_errors,
    with_estimates,
    within,
)

SOURCE = "Tu (2019), Theorem 5.1.1"

_sigma_w, _d, _Gamma, _tau, _rho, _f = sympy.symbols("sigma_w d Gamma tau rho f", positive=True)
GAP = lq.Formula(200 * _sigma_w**2 * _d * _Gamma**9 * _tau**2 / (1 - _rho**2) * _f**2)


def _tolerance(draw: lq.Draw, optimum: Optimum) -> float:
    """The f(ε) at which the bound reaches σ_w²."""
    return GAP(sigma_w=1, d=draw["d"], Gamma=optimum.Gamma, tau=draw["tau"], rho=draw["rho"], f=1) ** -0.5


_LOOPS = with_stability(SYSTEMS, optimal_loop).extend(d=FEW_INPUTS)
AS_PRINTED = with_estimates(_LOOPS, within(_tolerance)).extend(
    "LQR systems with d ≤ n ≤ 4, R ⪰ I, S from 1e-14 up, and estimates as poor as the hypothesis allows"
)
REPAIRED = with_errors(_LOOPS, within(_tolerance)).extend(
    "LQR systems with d ≤ n ≤ 4, S, R ⪰ I, and errors as large as the hypothesis allows",
    S=cost("n", from_one),
)

#: The true system is barely unstable and its estimate barely stable, so the nominal gain is nearly zero.
MARGINAL = {"A": 1.000001, "B": 1, "S": 1e-12, "R": 1, "A_hat": 0.999999, "B_hat": 1}


class Setting(NamedTuple):
    """An instance that meets the theorem's hypotheses."""

    nominal: Nominal
    f: Any
    bound: Any
    tau: Any
    rho: Any
    sigma_w: Any


def given_hypotheses(*, repaired: bool = False) -> Callable[[Callable[[Setting], Any]], Callable[..., Any]]:
    """Put the theorem's hypotheses, with λ_min(S) ≥ 1 if `repaired`, in front of a conclusion."""

    def decorate(conclusion: Callable[[Setting], Any]) -> Callable[..., Any]:
        def claim(
            A: Any,
            B: Any,
            S: Any,
            R: Any,
            Delta_A: Any,
            Delta_B: Any,
            eps: Any,
            tau: Any,
            rho: Any,
            sigma_w: Any,
        ) -> Any:
            (n, d), optimum = B.shape, Optimum(A, B, S, R)
            lq.assume(lq.le(d, n), "d ≤ n")
            assume_floor(R, "R")
            if repaired:
                assume_floor(S, "S")
            assume_stable(optimum.L, tau, rho)
            lq.assume(eps > 0, "ε > 0")
            assume_errors(Delta_A, Delta_B, eps)
            nominal = Nominal(optimum, Delta_A, Delta_B)
            f = nominal.least_f(eps)
            bound = GAP(sigma_w=sigma_w, d=d, Gamma=optimum.Gamma, tau=tau, rho=rho, f=f)
            lq.assume(lq.lt(bound, sigma_w**2), "the bound is below σ_w²")
            return conclusion(Setting(nominal, f, bound, tau, rho, sigma_w))

        claim.__doc__ = conclusion.__doc__
        return claim

    return decorate


_LATEX = (
    r"J(\hat{K}) - J_\star \leq 200\,\sigma_w^2\, d\, \Gamma^9 \frac{\tau^2}{1 - \rho^2} f(\varepsilon)^2"
)
_READING = (
    "f(ε) is max{ε, ‖V̂ − V‖}, the least value allowed, since a larger one only weakens the statement. "
    "The gap is infinite if K̂ does not stabilise (A, B), and otherwise comes from Lemma 4.0.5."
)


@lq.claim(
    AS_PRINTED,
    id="thm-5.1.1",
    source=SOURCE,
    latex=_LATEX,
    reading=_READING,
    uses=[
        f"thm-5.1.1/{part}"
        for part in ("step-gap", "step-gain", "step-covariance", "step-curvature", "algebra")
    ],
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
@given_hypotheses()
def gap(given: Setting) -> lq.Relation:
    """Certainty equivalence loses at most the square of the Riccati error.

    Let d ≤ n, S ≻ 0 and λ_min(R) ≥ 1, and let the optimal loop L be (τ, ρ)-stable. Let Â and B̂ be within
    ε of the truth, and ‖V̂ − V‖ ≤ f(ε) with f(ε) ≥ ε. With Γ = 1 + max{‖A‖, ‖B‖, ‖V‖, ‖K‖},
    J(K̂) − J⋆ ≤ 200 σ_w² d Γ⁹ τ² f(ε)² / (1 − ρ²), provided that this is below σ_w².
    """
    return lq.le(given.nominal.gap(given.sigma_w), given.bound)


@lq.claim(
    REPAIRED,
    id="thm-5.1.1/corrected",
    source=SOURCE,
    latex=_LATEX,
    reading=_READING,
    uses=[
        "lem-4.0.5",
        "thm-5.1.1/step-covariance-corrected",
        "thm-5.1.1/step-curvature-corrected",
        "thm-5.1.1/algebra",
    ],
    effort=0.4,
)
@given_hypotheses(repaired=True)
def gap_corrected(given: Setting) -> lq.Relation:
    """The certainty equivalence bound, given also λ_min(S) ≥ 1.

    Under the printed hypotheses and λ_min(S) ≥ 1, which ties the optimal loop's stability margin to Γ,
    J(K̂) − J⋆ ≤ 200 σ_w² d Γ⁹ τ² f(ε)² / (1 − ρ²), provided that this is below σ_w².
    """
    return lq.le(given.nominal.gap(given.sigma_w), given.bound)
