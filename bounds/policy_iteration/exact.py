"""Section 6.1.3: exact policy iteration. Also Proposition 6.1.18, which solves ε log(1/ε) ≤ C for ε."""

from itertools import pairwise
from typing import Any

import numpy as np
import sympy
from numpy import ndarray

import lqrcheck as lq
from lqrcheck.algorithms import policy_iteration, value_iteration
from lqrcheck.linalg import dare, inv, invariant_metric, lambda_max, lambda_min, maximum, spectral_radius
from lqrcheck.systems import value_matrix

from .. import THESIS

_alpha, _least, _C, _M = sympy.symbols("alpha least C M", positive=True)
RATE = lq.Formula(_alpha / (_least + _alpha), {"least": r"\lambda_{\min}(S)"})
EPS_RANGE = lq.Formula(sympy.Min(1 / sympy.E, _C**2))
SCALED_EPS_RANGE = lq.Formula(sympy.Min(_M / sympy.E, _C**2 / _M))

_SYSTEMS = lq.families.lqr(n=(1, 5)).extend(
    iterations=lq.inputs.integer(1, 3, default=3), V=lq.inputs.psd("n", definite=True)
)


def _values(A: ndarray, B: ndarray, S: ndarray, R: ndarray, K: ndarray, iterations: int) -> list[ndarray]:
    return [value_matrix(A, B, S, R, gain) for gain in policy_iteration(A, B, S, R, K, iterations=iterations)]


def _riccati_operator(A: ndarray, B: ndarray, S: ndarray, R: ndarray, V: ndarray) -> ndarray:
    return value_iteration(A, B, S, R, V, iterations=1)[1]


@lq.claim(
    _SYSTEMS,
    id=THESIS.statement("prop-6.1.8/a", at="Proposition 6.1.8 (i)"),
    latex=r"\rho(A+BK_t) < 1",
    reading="K is the initial gain K₀. It ranges over all stabilising gains, and every iterate is one, so a "
    "few iterations cover every t. With S and R positive definite, K₀ implies the hypothesis on the DARE.",
    effort=0.15,
)
def iterates_stabilise(A: ndarray, B: ndarray, S: ndarray, R: ndarray, K: ndarray) -> lq.Relation:
    """Every iterate of exact policy iteration stabilises the system."""
    improved = policy_iteration(A, B, S, R, K, iterations=1)[1]
    return lq.lt(spectral_radius(A + B @ improved), 1)


@iterates_stabilise.restated(
    id=THESIS.statement("prop-6.1.8/b", at="Proposition 6.1.8 (ii)"),
    latex=r"V_\star \preceq V_{t+1} \preceq V_t",
    effort=0.1,
)
def values_decrease(A: ndarray, B: ndarray, S: ndarray, R: ndarray, K: ndarray, iterations: int) -> Any:
    """The value matrices of policy iteration decrease, and stay above V⋆."""
    return lq.psd_le(dare(A, B, S, R), *reversed(_values(A, B, S, R, K, iterations)))


@iterates_stabilise.restated(
    id=THESIS.statement("prop-6.1.8/c", at="Proposition 6.1.8 (iii)"),
    latex=[r"\delta_\infty(V_{t+1},V_\star) \leq \rho\,\delta_\infty(V_t,V_\star),\quad \rho =", RATE],
    uses=["prop-6.1.8/b", "prop-6.1.8/step-sandwich", "prop-6.1.8/step-contraction", "prop-6.1.12"],
)
def values_converge(A: ndarray, B: ndarray, S: ndarray, R: ndarray, K: ndarray, iterations: int) -> Any:
    """Policy iteration converges linearly in the invariant metric.

    Here α = λ_max(AᵀV₀A). So δ∞(V_t, V⋆) ≤ ρᵗ δ∞(V₀, V⋆).
    """
    values, best = _values(A, B, S, R, K, iterations), dare(A, B, S, R)
    rho = RATE(alpha=lambda_max(A.T @ values[0] @ A), least=lambda_min(S))
    distances = [invariant_metric(V, best) for V in values]
    steps = {f"t = {t}": lq.le(new, rho * old) for t, (old, new) in enumerate(pairwise(distances))}
    return steps | {"all steps": lq.le(distances[-1], rho**iterations * distances[0])}


@lq.claim(
    _SYSTEMS,
    id=THESIS.step("prop-6.1.8/step-sandwich"),
    latex=r"V_{t+1} \preceq F(V_t) \preceq V_t",
    effort=0.08,
)
def policy_step_beats_value_step(A: ndarray, B: ndarray, S: ndarray, R: ndarray, K: ndarray) -> lq.Relation:
    """A policy step gains at least as much as a step of value iteration."""
    old, new = _values(A, B, S, R, K, 1)
    return lq.psd_le(new, _riccati_operator(A, B, S, R, old), old)


@policy_step_beats_value_step.restated(
    id=THESIS.step("prop-6.1.8/step-inversion"), latex=r"F(V) = S + A^\top(BR^{-1}B^\top+V^{-1})^{-1}A"
)
def riccati_operator_by_inversion(A: ndarray, B: ndarray, S: ndarray, R: ndarray, V: ndarray) -> lq.Relation:
    """The Riccati operator has the form that Lemma 6.1.10 needs."""
    return lq.eq(_riccati_operator(A, B, S, R, V), S + A.T @ inv(B @ inv(R) @ B.T + inv(V)) @ A)


@lq.claim(
    _SYSTEMS,
    id=THESIS.step("prop-6.1.8/step-contraction", at="(6.1.12)"),
    latex=[r"\delta_\infty(F(V),V_\star) \leq", RATE, r"\delta_\infty(V,V_\star)"],
    uses=["lem-6.1.10", "prop-6.1.8/step-inversion"],
    effort=0.1,
)
def riccati_operator_contracts(A: ndarray, B: ndarray, S: ndarray, R: ndarray, V: ndarray) -> lq.Relation:
    """The Riccati operator F contracts δ∞ towards V⋆.

    Here α is the larger of λ_max(AᵀVA) and λ_max(AᵀV⋆A).
    """
    best = dare(A, B, S, R)
    rho = RATE(alpha=maximum(lambda_max(A.T @ V @ A), lambda_max(A.T @ best @ A)), least=lambda_min(S))
    return lq.le(invariant_metric(_riccati_operator(A, B, S, R, V), best), rho * invariant_metric(V, best))


_SCALARS = lq.Family(
    "positive C, M and ε", C=lq.inputs.positive(1e-12, 1e12), M=lq.inputs.positive(1e-12, 1e12)
)


@lq.claim(
    _SCALARS.extend(eps=lq.inputs.below(lambda C: EPS_RANGE(C=C), least=1e-12)),
    id=THESIS.statement("prop-6.1.18/a"),
    latex=[r"\varepsilon\log(1/\varepsilon) \leq C \quad\text{if}\quad 0 < \varepsilon <", EPS_RANGE],
    effort=0.3,
)
def small_eps(C: Any, eps: Any) -> lq.Relation:
    """If 0 < ε < min(1/e, C²), then ε log(1/ε) ≤ C."""
    lq.assume(lq.lt(eps, EPS_RANGE(C=C)), "ε < min(1/e, C²)")
    return lq.le(eps * np.log(1 / eps), C)


@lq.claim(
    _SCALARS.extend(eps=lq.inputs.below(lambda C, M: SCALED_EPS_RANGE(C=C, M=M), least=1e-12)),
    id=THESIS.statement("prop-6.1.18/b"),
    latex=[r"\varepsilon\log(M/\varepsilon) \leq C \quad\text{if}\quad 0 < \varepsilon <", SCALED_EPS_RANGE],
    uses=["prop-6.1.18/a"],
    effort=0.3,
)
def small_scaled_eps(C: Any, M: Any, eps: Any) -> lq.Relation:
    """If 0 < ε < min(M/e, C²/M), then ε log(M/ε) ≤ C."""
    lq.assume(lq.lt(eps, SCALED_EPS_RANGE(C=C, M=M)), "ε < min(M/e, C²/M)")
    return lq.le(eps * np.log(M / eps), C)
