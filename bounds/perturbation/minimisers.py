"""Lemma 4.0.5 and Propositions 4.0.6 and 4.0.7: what moving a minimiser costs, and how far it moves."""

from typing import Any

import numpy as np
import sympy

import lqrcheck as lq
from lqrcheck.linalg import dlyap, lambda_min, minimum, norm
from lqrcheck.systems import Optimum, greedy_gain, value_matrix

from .. import THESIS

_eps, _mu, _t, _distance = sympy.symbols("eps mu t distance", positive=True)
MINIMISER = lq.Formula(_eps / _mu, {"eps": r"\varepsilon"})
GREEDY = lq.Formula((1 + _t) * _distance / _mu, {"t": r"\|T(N)\|", "distance": r"\|M - N\|"})

_LQR = lq.families.lqr(n=(1, 5), d=(1, 3))


@lq.claim(
    _LQR.extend(
        K_hat=_LQR["K"].with_default(None),
        W=lq.inputs.psd("n").with_default(lambda A, sigma_w: sigma_w**2 * np.eye(len(A))),
    ),
    id=THESIS.statement("lem-4.0.5"),
    latex=r"J(\hat{K}) - J_\star = \mathrm{tr}(\Sigma(\hat{K}) (\hat{K} - K)^\top "
    r"(R + B^\top V B) (\hat{K} - K))",
    reading="J⋆ is added to both sides, so that float64 does not lose the left side to cancellation.",
    effort=0.2,
)
def cost_difference(A: Any, B: Any, S: Any, R: Any, K_hat: Any, W: Any) -> lq.Relation:
    """The excess cost of a gain is a quadratic form in its error.

    K̂ stabilises (A, B), with stationary covariance Σ(K̂) under noise of covariance W. K and V are optimal.
    """
    optimum = Optimum(A, B, S, R)
    error = K_hat - optimum.K
    excess = np.trace(dlyap((A + B @ K_hat).T, W) @ error.T @ optimum.curvature @ error)
    return lq.eq(np.trace(W @ value_matrix(A, B, S, R, K_hat)), np.trace(W @ optimum.V) + excess)


CONVEX = lq.Family(
    "quadratics plus sums of log cosh, with n ≤ 5",
    n=(1, 5),
    H=lq.inputs.psd("n", definite=True),
    C=lq.inputs.matrix("n", "n"),
    x_1=lq.inputs.vector("n"),
    x_2=lq.inputs.vector("n"),
)


@lq.claim(
    CONVEX,
    id=THESIS.statement("prop-4.0.6"),
    latex=[r"\|x_1 - x_2\| \leq", MINIMISER],
    reading="It is checked for f₁(x) = ½eᵀHe + Σᵢ log cosh (Ce)ᵢ with e = x − x₁ and μ = λ_min(H), which "
    "includes the quadratics for which the thesis uses it. Any x₂ minimises some f₂, and ε is ‖∇f₁(x₂)‖.",
    uses=["prop-4.0.6/step-mean-value"],
    effort=0.3,
)
def minimisers(H: Any, C: Any, x_1: Any, x_2: Any) -> lq.Relation:
    """A small gradient puts a point near a strongly convex minimum.

    Let f₁ and f₂ be μ-strongly convex with minimisers x₁ and x₂, and let ‖∇f₁(x₂)‖ ≤ ε.
    """
    e = x_2 - x_1
    gradient = H @ e + C.T @ np.tanh(C @ e)
    return lq.le(norm(e), MINIMISER(eps=norm(gradient), mu=lambda_min(H)))


@lq.claim(
    lq.Family("points (a, b) of the plane", a=lq.inputs.scalar(0.1, 10), b=lq.inputs.scalar(0.1, 10)),
    id=THESIS.step("prop-4.0.6/step-mean-value"),
    latex=r"\nabla f_1(x_2) = \nabla^2 f_1(\tilde{x}) (x_2 - x_1)",
    reading="For f₁(x) = cosh x⁽¹⁾ + cosh x⁽²⁾, x₁ = 0 and x₂ = (a, b), each coordinate of the equation "
    "fixes the position of x̃ on the segment, so the two positions must agree.",
    erratum=lq.Erratum(
        "proof step",
        "The mean value theorem does not hold for vector functions: at (a, b) = (1, 5), one coordinate puts "
        "x̃ at 0.58 of the way and the other at 0.68. Averaging the Hessian over the segment instead proves "
        "the proposition as stated.",
        "prop-4.0.6",
    ),
    witness={"a": 1, "b": 5},
    effort=0.1,
)
def step_mean_value(a: Any, b: Any) -> lq.Relation:
    """The mean value theorem holds for ∇f₁, at one point x̃ between x₁ and x₂."""
    return lq.eq(*(np.arccosh(np.sinh(x) / x) / x for x in (a, b)))


_DEFINITE = lq.inputs.psd("m", definite=True)


def _other(draw: lq.Draw, N: np.ndarray) -> np.ndarray:
    """N moved on the scale of its least eigenvalue, or an unrelated matrix."""
    if draw.choice("origin", ("moved", "moved", "fresh")) == "fresh":
        return draw.of("fresh", _DEFINITE)
    return N + lambda_min(N) * draw.of("change", lq.inputs.symmetric("m", scale=(1e-6, 1e3)))


@lq.claim(
    lq.Family(
        "pairs of definite matrices with blocks of size n ≤ 4 and d ≤ 3",
        n=(1, 4),
        m=lq.Input(
            lambda draw, n: n + draw.integer("d", 1, 3), (), lambda m, n: m > n, "exceeds n", integer=True
        ),
        N=_DEFINITE,
        M=_DEFINITE.drawn(_other),
        mu=lq.Input(lambda M, N: minimum(lambda_min(M), lambda_min(N)), ()),
    ),
    id=THESIS.statement("prop-4.0.7"),
    latex=[r"\|T(M) - T(N)\| \leq", GREEDY],
    uses=["prop-4.0.6"],
    effort=0.5,
)
def greedy_gains(M: Any, N: Any, n: int, mu: Any) -> lq.Relation:
    """The greedy gain is Lipschitz in the Q-function's matrix.

    Let M, N ⪰ μI with μ > 0, and T(M) = −M₂₂⁻¹M₁₂ᵀ, where the block M₁₁ is n × n.
    """
    lq.assume(mu > 0, "μ > 0")
    lq.assume(lq.ge(lambda_min(M), mu), "M ⪰ μI")
    lq.assume(lq.ge(lambda_min(N), mu), "N ⪰ μI")
    K = greedy_gain(N, n)
    return lq.le(norm(greedy_gain(M, n) - K), GREEDY(t=norm(K), distance=norm(M - N), mu=mu))
