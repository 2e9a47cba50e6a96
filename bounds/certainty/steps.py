"""The steps in the proof of Theorem 5.1.1."""

from functools import partial
from typing import Any

import numpy as np
import sympy

import lqrcheck as lq
from lqrcheck import linalg
from lqrcheck.linalg import norm
from lqrcheck.systems import Optimum

from .. import THESIS
from .cost import AS_PRINTED, GAP, MARGINAL, REPAIRED, gap
from .gains import DECAY_LATEX, GAIN, HALFWAY
from .setting import NOTATION, Gamma, Nominal, assume_floor

_sigma_w, _Gamma, _tau, _rho, _f = sympy.symbols("sigma_w Gamma tau rho f", positive=True)
COVARIANCE = lq.Formula(4 * _sigma_w**2 * _tau**2 / (1 - _rho**2))
CURVATURE = lq.Formula(_Gamma**3)
EXCESS = lq.Formula(49 * _Gamma**9 * _f**2, NOTATION)


def _nominal(A: Any, B: Any, S: Any, R: Any, Delta_A: Any, Delta_B: Any) -> Nominal:
    return Nominal(Optimum(A, B, S, R), Delta_A, Delta_B)


_in_the_proof = partial(gap.continued, family=AS_PRINTED.extend(nominal=_nominal), reading="")


@_in_the_proof(
    id=THESIS.step("thm-5.1.1/step-gap"),
    latex=r"J(\hat{K}) - J_\star \leq \|\Sigma(\hat{K})\| \|R + B^\top V B\| \|\hat{K} - K\|_F^2",
    uses=["lem-4.0.5"],
    effort=0.07,
)
def step_gap(nominal: Nominal, sigma_w: Any) -> lq.Relation:
    """The gap is at most covariance × curvature × squared gain error.

    Here K̂ stabilises (A, B), with stationary covariance Σ(K̂). The last factor is at most min{n, d}‖K̂ − K‖².
    """
    lq.assume(linalg.is_stable(nominal.L_hat), "K̂ stabilises (A, B)")
    weight, error = norm(nominal.covariance(sigma_w)) * norm(nominal.optimum.curvature), nominal.gain_error
    frobenius, spectral = norm(error, "fro") ** 2, min(error.shape) * norm(error) ** 2
    return lq.le(nominal.gap(sigma_w), weight * frobenius, weight * spectral)


@_in_the_proof(
    id=THESIS.step("thm-5.1.1/step-gain"),
    latex=[r"\|\hat{K} - K\| \leq", GAIN],
    uses=["prop-5.1.3/a"],
    effort=0.07,
)
def step_gain(nominal: Nominal, eps: Any) -> lq.Relation:
    """Under the theorem's hypotheses, the nominal gain is near the optimal one."""
    return lq.le(norm(nominal.gain_error), GAIN(Gamma=Gamma(nominal.optimum), f=nominal.least_f(eps)))


@_in_the_proof(
    id=THESIS.step("thm-5.1.1/step-stable"),
    latex=DECAY_LATEX,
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
def step_stable(nominal: Nominal, tau: Any, rho: Any) -> lq.Relation:
    """Under the theorem's hypotheses, the nominal loop keeps half of the stability margin."""
    return lq.le(linalg.tau(nominal.L_hat, HALFWAY(rho=rho)), tau)


@_in_the_proof(
    id=THESIS.step("thm-5.1.1/step-covariance"),
    latex=[r"\|\Sigma(\hat{K})\| \leq", COVARIANCE],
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
def step_covariance(nominal: Nominal, tau: Any, rho: Any, sigma_w: Any) -> lq.Relation:
    """Under the theorem's hypotheses, the stationary covariance Σ(K̂) is bounded."""
    Sigma = nominal.covariance(sigma_w)
    return lq.le(np.inf if Sigma is None else norm(Sigma), COVARIANCE(sigma_w=sigma_w, tau=tau, rho=rho))


@step_covariance.amended(
    family=REPAIRED.extend(nominal=_nominal), uses=["prop-4.0.2", "thm-5.1.1/step-gain"], effort=0.1
)
def step_covariance_corrected(S: Any) -> None:
    """Given also λ_min(S) ≥ 1, the stationary covariance Σ(K̂) is bounded."""
    assume_floor(S, "S")


@_in_the_proof(
    id=THESIS.step("thm-5.1.1/step-curvature"),
    latex=[r"\|R + B^\top V B\| \leq", CURVATURE],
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
def step_curvature(nominal: Nominal) -> lq.Relation:
    """Under the theorem's hypotheses, Γ bounds the curvature of the cost."""
    return lq.le(norm(nominal.optimum.curvature), CURVATURE(Gamma=Gamma(nominal.optimum)))


@_in_the_proof(
    id=THESIS.step("thm-5.1.1/step-curvature-corrected"),
    repairs="thm-5.1.1/step-curvature",
    effort=0.1,
    latex=[r"\|(\hat{K} - K)^\top (R + B^\top V B)(\hat{K} - K)\| \leq", EXCESS],
    uses=["prop-5.1.2"],
)
def step_curvature_corrected(nominal: Nominal, eps: Any) -> lq.Relation:
    """Under the theorem's hypotheses, the gain error weighted by R + BᵀVB is bounded whatever ‖R‖ is."""
    return lq.le(norm(nominal.excess), EXCESS(Gamma=Gamma(nominal.optimum), f=nominal.least_f(eps)))


@lq.symbolic(
    {"rho": (0, 1), "tau": (1, sympy.oo), "Gamma": (1, sympy.oo)}
    | dict.fromkeys(("sigma_w", "d", "f"), (0, sympy.oo)),
    id=THESIS.step("thm-5.1.1/algebra"),
    latex=[COVARIANCE, r"\cdot d \cdot", CURVATURE, r"\left(", GAIN, r"\right)^2 \leq", GAP],
)
def algebra(rho: Any, tau: Any, Gamma: Any, sigma_w: Any, d: Any, f: Any) -> dict[str, lq.Relation]:
    """The bounds of the steps multiply to at most the theorem's.

    The first factor is at least σ_w²τ²/(1 − γ²), which Proposition 4.0.2 gives at the rate γ = (1 + ρ)/2.
    """
    values = {"rho": rho, "tau": tau, "Gamma": Gamma, "sigma_w": sigma_w, "d": d, "f": f}
    return {
        "covariance": lq.le(sigma_w**2 * tau**2 / (1 - HALFWAY.at(**values) ** 2), COVARIANCE.at(**values)),
        "excess": lq.eq(CURVATURE.at(**values) * GAIN.at(**values) ** 2, EXCESS.at(**values)),
        "product": lq.le(COVARIANCE.at(**values) * d * EXCESS.at(**values), GAP.at(**values)),
    }
