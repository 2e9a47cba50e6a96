"""The steps in the proof of Theorem 5.1.1."""

from typing import Any

import numpy as np
import sympy

import lqrcheck as lq
from lqrcheck import linalg
from lqrcheck.linalg import norm

from .cost import AS_PRINTED, GAP, MARGINAL, REPAIRED, Setting, given_hypotheses
from .gains import GAIN, HALFWAY

SOURCE = "Tu (2019), proof of Theorem 5.1.1"

_sigma_w, _Gamma, _tau, _rho, _f = sympy.symbols("sigma_w Gamma tau rho f", positive=True)
COVARIANCE = lq.Formula(4 * _sigma_w**2 * _tau**2 / (1 - _rho**2))
CURVATURE = lq.Formula(_Gamma**3)
EXCESS = lq.Formula(49 * _Gamma**9 * _f**2)


@lq.claim(
    AS_PRINTED,
    id="thm-5.1.1/step-gap",
    source=SOURCE,
    latex=r"J(\hat{K}) - J_\star \leq \|\Sigma(\hat{K})\| \|R + B^\top V B\| \|\hat{K} - K\|_F^2",
    uses=["lem-4.0.5"],
    effort=0.07,
)
@given_hypotheses()
def step_gap(given: Setting) -> lq.Relation:
    """The gap is at most covariance × curvature × squared gain error.

    If K̂ stabilises (A, B), then J(K̂) − J⋆ ≤ ‖Σ(K̂)‖ ‖R + BᵀVB‖ ‖K̂ − K‖_F², and the last factor is at
    most min{n, d} ‖K̂ − K‖².
    """
    nominal = given.nominal
    lq.assume(linalg.is_stable(nominal.L_hat), "K̂ stabilises (A, B)")
    weight, error = (
        norm(nominal.covariance(given.sigma_w)) * norm(nominal.optimum.curvature),
        nominal.gain_error,
    )
    return lq.le(
        nominal.gap(given.sigma_w),
        weight * norm(error, "fro") ** 2,
        weight * min(error.shape) * norm(error) ** 2,
    )


@lq.claim(
    AS_PRINTED,
    id="thm-5.1.1/step-gain",
    source=SOURCE,
    latex=r"\|\hat{K} - K\| \leq 7 \Gamma^3 f(\varepsilon)",
    uses=["prop-5.1.3/a"],
    effort=0.07,
)
@given_hypotheses()
def step_gain(given: Setting) -> lq.Relation:
    """Under the theorem's hypotheses, ‖K̂ − K‖ ≤ 7Γ³f(ε)."""
    return lq.le(norm(given.nominal.gain_error), GAIN(Gamma=given.nominal.optimum.Gamma, f=given.f))


@lq.claim(
    AS_PRINTED,
    id="thm-5.1.1/step-stable",
    source=SOURCE,
    latex=r"\|(A + B\hat{K})^k\| \leq \tau \left(\frac{1 + \rho}{2}\right)^k",
    uses=["prop-5.1.3/b-corrected"],
    erratum=lq.Erratum(
        "proof step",
        "Proposition 5.1.3 needs 7Γ³f(ε) < (1 − ρ)/(2τ), which the theorem's hypotheses do not imply when ρ "
        "is near 1. On the theorem's counterexample the nominal loop is unstable. Given λ_min(S) ≥ 1, the "
        "covariance bound for which this step is used does hold.",
        "thm-5.1.1/step-covariance-corrected",
    ),
    witness=MARGINAL,
    effort=0.2,
)
@given_hypotheses()
def step_stable(given: Setting) -> lq.Relation:
    """Under the theorem's hypotheses, A + BK̂ is (τ, (1 + ρ)/2)-stable."""
    return lq.le(linalg.tau(given.nominal.L_hat, HALFWAY(rho=given.rho)), given.tau)


def _covariance(given: Setting) -> lq.Relation:
    Sigma = given.nominal.covariance(given.sigma_w)
    bound = COVARIANCE(sigma_w=given.sigma_w, tau=given.tau, rho=given.rho)
    return lq.le(np.inf if Sigma is None else norm(Sigma), bound)


_COVARIANCE_LATEX = r"\|\Sigma(\hat{K})\| \leq \frac{4 \sigma_w^2 \tau^2}{1 - \rho^2}"


@lq.claim(
    AS_PRINTED,
    id="thm-5.1.1/step-covariance",
    source=SOURCE,
    latex=_COVARIANCE_LATEX,
    uses=["prop-4.0.2", "thm-5.1.1/step-stable"],
    erratum=lq.Erratum(
        "proof step",
        "On the theorem's counterexample the nominal loop is unstable, so the state has no stationary "
        "covariance. Adding λ_min(S) ≥ 1 repairs the step.",
        "thm-5.1.1/step-covariance-corrected",
    ),
    witness=MARGINAL,
    effort=0.2,
)
@given_hypotheses()
def step_covariance(given: Setting) -> lq.Relation:
    """Under the theorem's hypotheses, ‖Σ(K̂)‖ ≤ 4σ_w²τ²/(1 − ρ²)."""
    return _covariance(given)


@lq.claim(
    REPAIRED,
    id="thm-5.1.1/step-covariance-corrected",
    source=SOURCE,
    latex=_COVARIANCE_LATEX,
    uses=["prop-4.0.2", "thm-5.1.1/step-gain"],
    effort=0.1,
)
@given_hypotheses(repaired=True)
def step_covariance_corrected(given: Setting) -> lq.Relation:
    """Given also λ_min(S) ≥ 1, ‖Σ(K̂)‖ ≤ 4σ_w²τ²/(1 − ρ²)."""
    return _covariance(given)


@lq.claim(
    AS_PRINTED,
    id="thm-5.1.1/step-curvature",
    source=SOURCE,
    latex=r"\|R + B^\top V B\| \leq \Gamma^3",
    erratum=lq.Erratum(
        "proof step",
        "Γ does not involve R: with A = 0, B = S = 1 and R = 100, the left side is 101 and Γ³ = 8. "
        "The theorem is not affected, because a large R also shrinks K̂ − K, so the product that the proof "
        "needs is still bounded.",
        "thm-5.1.1/step-curvature-corrected",
    ),
    witness={"A": 0, "B": 1, "S": 1, "R": 100, "A_hat": 0.001, "B_hat": 1, "rho": 0.5},
    effort=0.1,
)
@given_hypotheses()
def step_curvature(given: Setting) -> lq.Relation:
    """Under the theorem's hypotheses, ‖R + BᵀVB‖ ≤ Γ³."""
    optimum = given.nominal.optimum
    return lq.le(norm(optimum.curvature), CURVATURE(Gamma=optimum.Gamma))


@lq.claim(
    AS_PRINTED,
    id="thm-5.1.1/step-curvature-corrected",
    source=SOURCE,
    latex=r"\|(\hat{K} - K)^\top (R + B^\top V B)(\hat{K} - K)\| \leq 49 \Gamma^9 f(\varepsilon)^2",
    uses=["prop-5.1.2"],
    effort=0.1,
)
@given_hypotheses()
def step_curvature_corrected(given: Setting) -> lq.Relation:
    """The gain error, weighted by R + BᵀVB, is bounded whatever ‖R‖ is.

    Under the theorem's hypotheses, ‖(K̂ − K)ᵀ(R + BᵀVB)(K̂ − K)‖ ≤ 49Γ⁹f(ε)².
    """
    return lq.le(norm(given.nominal.excess), EXCESS(Gamma=given.nominal.optimum.Gamma, f=given.f))


@lq.symbolic(
    {"rho": (0, 1), "tau": (1, sympy.oo), "Gamma": (1, sympy.oo)}
    | dict.fromkeys(("sigma_w", "d", "f"), (0, sympy.oo)),
    id="thm-5.1.1/algebra",
    source=SOURCE,
    latex=r"\frac{1}{1 - ((1 + \rho)/2)^2} \leq \frac{4}{1 - \rho^2}, \quad 4 \cdot 7^2 \leq 200",
)
def algebra(rho: Any, tau: Any, Gamma: Any, sigma_w: Any, d: Any, f: Any) -> dict[str, lq.Relation]:
    """The bounds of the steps multiply to at most the theorem's.

    Proposition 4.0.2 at the rate (1 + ρ)/2 gives at most 4σ_w²τ²/(1 − ρ²), and that times
    d Γ³ (7Γ³f)² is at most 200 σ_w² d Γ⁹ τ² f² / (1 − ρ²).
    """
    values = {"rho": rho, "tau": tau, "Gamma": Gamma, "sigma_w": sigma_w, "d": d, "f": f}

    def at(formula: lq.Formula) -> Any:
        return formula.expr.xreplace({symbol: values[symbol.name] for symbol in formula.expr.free_symbols})

    return {
        "covariance": lq.le(sigma_w**2 * tau**2 / (1 - at(HALFWAY) ** 2), at(COVARIANCE)),
        "excess": lq.eq(at(CURVATURE) * at(GAIN) ** 2, at(EXCESS)),
        "product": lq.le(at(COVARIANCE) * d * at(EXCESS), at(GAP)),
    }
