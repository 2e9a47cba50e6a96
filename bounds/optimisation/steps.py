"""The proof steps of Theorems 6.2.4 and 6.2.5, and the scalar cases of their exact constants."""

from itertools import accumulate
from typing import Any

import numpy as np
import sympy

import lqrcheck as lq
from lqrcheck.linalg import dlyap, inv, lambda_min, lqr_gain, norm, pinv, sigma_min, singular_values
from lqrcheck.systems import noise_covariance

from .. import THESIS
from ..gaussian import expectation
from .risks import (
    ENTRY_RISK,
    MILD_PAIRS,
    NOISES,
    NOMINAL_LIMIT,
    RISK_LATEX,
    Baseline,
    assume_cancellable,
    excess_cost,
    nominal_limit,
    optimal_gain,
    reinforce_limit,
)

_T, _d, _sigma_w, _sigma_eta = sympy.symbols("T d sigma_w sigma_eta", positive=True)
_inverse, _gain, _least, _largest, _floor = sympy.symbols("inverse gain least largest floor", positive=True)
_variance, _beta, _trace_W2, _gram = sympy.symbols("variance beta trace_W2 gram", positive=True)
_NOTATION = {
    "inverse": r"\mathrm{tr}(P_\infty^{-1})", "gain": r"\|K_\star\|_F", "gram": r"\|B^\top B\|_F",
    "least": r"\sigma_d(B)", "largest": r"\|B\|", "variance": r"\mathbb{E}\|g(K_\star)\|_F^2",
    "floor": r"\lambda_{\min}(W)", "beta": r"\mathrm{tr}(W)", "trace_W2": r"\mathrm{tr}(W^2)",
}  # fmt: skip

STATIONARY_LIMIT = lq.Formula(_sigma_w**4 * _d * (_inverse + _gain**2 / _sigma_eta**2), _NOTATION)
CURVATURE = lq.Formula((_T - 1) * _floor * _least**2, _NOTATION)
TRACE_BOUND = lq.Formula(
    _variance / (8 * _least**2 * (_T - 1) * (_sigma_w**2 + _sigma_eta**2 * _largest**2)), _NOTATION
)
SIMPLE_LEADING = lq.Formula((_T - 1) * (_T - 2) * (_T - 3) / 3 * _d * _beta**3 / _sigma_eta**2, _NOTATION)
VALUE_LEADING = lq.Formula((_T - 1) * (_T - 2) * _d * _beta * _trace_W2 / _sigma_eta**2, _NOTATION)
ADVANTAGE_VARIANCE = lq.Formula((_T - 1) * _beta * _sigma_eta**2 * (2 * _d + 8) * _gram**2, _NOTATION)

_HARSH = lq.Family(
    "pairs A = BM with n in (1, 5) and any B of full column rank, over wide scales",
    n=(1, 5),
    d=lq.inputs.up_to("n"),
    T=(2, 12),
    B=lq.inputs.matrix("n", "d", scale=(1e-3, 1e3)),
    M=lq.inputs.matrix("d", "n", scale=(1e-3, 1e3)),
    A=lq.Input(lambda B, M: B @ M, ("n", "n")),
    K=lq.inputs.matrix("d", "n", scale=(1e-3, 1e3)),
    sigma_w=lq.inputs.positive(1e-3, 1e3, default=1.0),
    sigma_eta=lq.inputs.positive(1e-3, 1e3, default=1.0),
).as_plant()


def _assume_full_rank(B: np.ndarray) -> None:
    lq.assume(lq.lt(1e-6 * norm(B), sigma_min(B)), "B has full column rank, to six digits")


@lq.claim(
    MILD_PAIRS.extend(
        A=lq.Input(lambda B, M: B @ M, ("n", "n")),  # no other A is a member
        Delta_A=lq.inputs.matrix("n", "n", scale=(0.5, 2)),
        Delta_B=lq.inputs.matrix("n", "d", scale=(0.5, 2)),
    ),
    id=THESIS.step("thm-6.2.4/step-derivative"),
    latex=r"[Dh(A, B)](\Delta) = -B^\dagger \Delta_A + B^\dagger \Delta_B B^\dagger A",
    reading="The derivative is compared with a central difference, to six digits.",
    uses=["lem-6.2.19/a-corrected", "lem-6.2.20"],
    effort=0.04,
)
def step_derivative(A: Any, B: Any, Delta_A: Any, Delta_B: Any) -> lq.Relation:
    """The derivative of the optimal gain with respect to the model.

    h(A, B) is the optimal gain for S = I and R = 0, range(A) ⊆ range(B), and Δ = (Δ_A, Δ_B) is arbitrary.
    """
    (n, d), step = B.shape, 1e-5
    ahead, behind = (
        lqr_gain(A + t * Delta_A, B + t * Delta_B, np.eye(n), np.zeros((d, d))) for t in (step, -step)
    )
    derivative = -pinv(B) @ (Delta_A + Delta_B @ optimal_gain(A, B))
    return lq.le(norm((ahead - behind) / (2 * step) - derivative), 1e-6 * (norm(Delta_A) + norm(Delta_B)))


@lq.limit(
    MILD_PAIRS,
    sizes=[100, 1000, 10_000],
    margin=0.005,
    id=THESIS.step("thm-6.2.4/step-horizon"),
    latex=[r"\lim_{T \to \infty}", RISK_LATEX, "=", STATIONARY_LIMIT],
    reading="The size is the horizon T, and the measured side is the limit of thm-6.2.4/exact.",
    uses=["thm-6.2.4/exact"],
)
def step_horizon(A: Any, B: Any, sigma_w: float, sigma_eta: float, size: int) -> lq.Relation:
    """The risk of nominal control at a long horizon.

    K̂ comes from Algorithm 6, and P∞ is the stationary covariance of the state under random inputs.
    """
    assume_cancellable(A, B, size)
    inverse = np.trace(inv(dlyap(A.T, noise_covariance(B, sigma_w, sigma_eta))))
    terms = {"inverse": inverse, "gain": norm(optimal_gain(A, B), "fro"), "d": B.shape[1]}
    limit = STATIONARY_LIMIT(sigma_w=sigma_w, sigma_eta=sigma_eta, **terms)
    return lq.eq(nominal_limit(A, B, size, sigma_w, sigma_eta), limit)


@lq.claim(
    _HARSH,
    id=THESIS.step("thm-6.2.5/step-growth", at="equation (6.2.16)"),
    latex=[r"J(K) - J_\star \geq", CURVATURE, r"\|K - K_\star\|_F^2,\quad W = \sigma_w^2 I"],
    effort=0.04,
)
def step_growth(A: Any, B: Any, K: Any, T: int, sigma_w: Any) -> lq.Relation:
    """If range(A) ⊆ range(B), the cost grows at least quadratically away from the optimal gain."""
    _assume_full_rank(B)
    curvature = CURVATURE(T=T, floor=sigma_w**2, least=sigma_min(B))
    return lq.ge(excess_cost(A, B, K, T, sigma_w), curvature * norm(K - optimal_gain(A, B), "fro") ** 2)


def cost_gradient(L: np.ndarray, B: np.ndarray, W: np.ndarray, T: int) -> np.ndarray:
    """Return ∇J_W(K) = 2Σ_t BᵀV_{t+1}LP_t, from the covariances P_t and the costs to go V_t of the loop L."""
    identity = np.eye(len(L))
    covariances = accumulate(range(T - 2), lambda P, _: L @ P @ L.T + W, initial=W)
    values = list(accumulate(range(T - 2), lambda V, _: L.T @ V @ L + identity, initial=identity))
    return 2 * B.T @ sum(V @ L @ P for V, P in zip(reversed(values), covariances, strict=True))


@step_growth.restated(
    id=THESIS.step("thm-6.2.5/step-convexity", at="Section 6.2.7.1"),
    latex=[r"\langle \nabla J_W(K), K - K_\star \rangle \geq 2", CURVATURE, r"\|K - K_\star\|_F^2"],
)
def step_convexity(A: Any, B: Any, K: Any, T: int, sigma_w: Any, sigma_eta: Any) -> lq.Relation:
    """The cost under exploration has restricted strong convexity.

    J_W is the cost under the noise covariance W = σ_w²I + σ_η²BBᵀ, range(A) ⊆ range(B), and K is any gain.
    """
    _assume_full_rank(B)
    W, error = noise_covariance(B, sigma_w, sigma_eta), K - optimal_gain(A, B)
    curvature = CURVATURE(T=T, floor=lambda_min(W), least=sigma_min(B))
    return lq.ge(np.sum(cost_gradient(A + B @ K, B, W, T) * error), 2 * curvature * np.sum(error**2))


def _gradient_variances(B: Any, T: int, sigma_w: Any, sigma_eta: Any) -> dict[Baseline, Any]:
    """E‖g(K⋆)‖_F² = tr W Σ_j c_j for each baseline."""
    W, b = noise_covariance(B, sigma_w, sigma_eta), singular_values(B) ** 2
    traces = {"trace_W": np.trace(W), "trace_W2": np.trace(W @ W), "trace_b2": b @ b}
    return {
        baseline: np.trace(W) * noise(b=b, T=T, sigma_w=sigma_w, sigma_eta=sigma_eta, **traces).sum()
        for baseline, noise in NOISES.items()
    }


@lq.claim(
    _HARSH.extend(T=lq.inputs.integer(2, 10**4, log=True)),
    id=THESIS.step("thm-6.2.5/step-trace", at="equation (6.2.18)"),
    latex=[RISK_LATEX, r"\geq", TRACE_BOUND],
    reading="The measured side is the exact limit, which simulation confirms.",
    uses=["lem-6.2.15", "thm-6.2.5/step-convexity"],
    effort=0.04,
)
def step_trace(B: Any, T: int, sigma_w: Any, sigma_eta: Any) -> dict[str, lq.Relation]:
    """For each baseline, the risk of REINFORCE is bounded below by the variance of its gradient g."""
    _assume_full_rank(B)
    variances = _gradient_variances(B, T, sigma_w, sigma_eta)
    terms = {"T": T, "least": sigma_min(B), "largest": norm(B), "sigma_w": sigma_w, "sigma_eta": sigma_eta}
    return {
        name: lq.ge(reinforce_limit(B, T, sigma_w, sigma_eta, name), TRACE_BOUND(variance=variance, **terms))
        for name, variance in variances.items()
    }


@step_trace.restated(
    id=THESIS.step("thm-6.2.5/step-variance"),
    latex=[
        r"v_{\mathrm{simple}} \geq", SIMPLE_LEADING, r",\quad v_{\mathrm{value}} \geq", VALUE_LEADING,
        r",\quad v_{\mathrm{advantage}} =", ADVANTAGE_VARIANCE,
    ],
    reading="The measured side is the exact variance that the /exact limits are built from.",
    uses=["lem-6.2.16"],
)  # fmt: skip
def step_variance(B: Any, T: int, sigma_w: Any, sigma_eta: Any) -> dict[str, lq.Relation]:
    """The variance of the policy gradient at the optimal gain.

    v is E‖g(K⋆)‖_F² for a baseline, and W = σ_w²I + σ_η²BBᵀ. The bounds are the terms that the proof keeps.
    """
    _assume_full_rank(B)
    W = noise_covariance(B, sigma_w, sigma_eta)
    variances = _gradient_variances(B, T, sigma_w, sigma_eta)
    terms = {"T": T, "d": B.shape[1], "beta": np.trace(W), "sigma_eta": sigma_eta}
    return {
        "simple": lq.ge(variances["simple"], SIMPLE_LEADING(**terms)),
        "value": lq.ge(variances["value"], VALUE_LEADING(trace_W2=np.trace(W @ W), **terms)),
        "advantage": lq.eq(variances["advantage"], ADVANTAGE_VARIANCE(gram=norm(B.T @ B, "fro"), **terms)),
    }


_SCALAR = {"B": (0, sympy.oo), "T": (1, sympy.oo), "sigma_w": (0, sympy.oo), "sigma_eta": (0, sympy.oo)}


@lq.symbolic(
    _SCALAR | {"A": (-1, 1), "energy": (0, sympy.oo)},
    id=THESIS.companion("thm-6.2.4/scalar"),
    latex=[RISK_LATEX, r"= \sigma_w^4 (T-1) (\frac{1}{\sum_t P_t} + \frac{A^2}{B^2 T \sigma_\eta^2})"],
)
def nominal_scalar(A: Any, B: Any, T: Any, sigma_w: Any, sigma_eta: Any, energy: Any) -> lq.Relation:
    """The limit for nominal control of a scalar system.

    Let `energy` be the sum of the state's variances over one rollout. Least squares gives Â and B̂
    independent errors of variance σ_w²/energy and σ_w²/(Tσ_η²). The delta method for K̂ = −Â/B̂ and the
    curvature (T − 1)σ_w²B² of the cost then give the formula of thm-6.2.4/exact.
    """
    a, b = sympy.Dummy("a"), sympy.Dummy("b")
    slope_A, slope_B = (sympy.diff(-a / b, x).subs({a: A, b: B}) for x in (a, b))
    variance = sigma_w**2 * (slope_A**2 / energy + slope_B**2 / (T * sigma_eta**2))
    terms = {"T": T, "d": 1, "sigma_w": sigma_w, "sigma_eta": sigma_eta}
    limit = NOMINAL_LIMIT.at(inverse=1 / energy, gain=(A / B) ** 2, **terms)
    return lq.eq((T - 1) * sigma_w**2 * B**2 * variance, limit)


@lq.symbolic(
    _SCALAR,
    id=THESIS.companion("thm-6.2.5/scalar"),
    latex=RISK_LATEX + r" = \frac{\mathbb{E}[g(K_\star)^2]}{4(T-1)B^2(\sigma_w^2 + 2\sigma_\eta^2 B^2)}",
    uses=["lem-6.2.15"],
)
def reinforce_scalar(B: Any, T: Any, sigma_w: Any, sigma_eta: Any) -> dict[str, lq.Relation]:
    """The limits for REINFORCE on a scalar system.

    Gaussian moments give the variance of the gradient at K⋆ for each baseline, and the Lyapunov equation
    (6.2.10) turns it into the risk. The results are the three /exact formulas.
    """
    eta, w, rest, k, last = (sympy.Dummy(name) for name in ("eta", "w", "rest", "k", "last"))
    W = sigma_w**2 + sigma_eta**2 * B**2
    # With k stages to go, `rest` is the centred cost of the later k - 1. Only its variance matters.
    law = {eta: sigma_eta**2, w: sigma_w**2, rest: 2 * (k - 1) * W**2}
    to_go = (B * eta + w) ** 2 + (k - 1) * W + rest
    returns = {"simple": to_go, "value": to_go - k * W, "advantage": B**2 * (eta**2 - sigma_eta**2)}
    m, hessian = 2 * (T - 1) * sigma_w**2 * B**2, 2 * (T - 1) * W * B**2
    terms = {"T": T, "b": B**2, "sigma_w": sigma_w, "sigma_eta": sigma_eta}
    relations: dict[str, lq.Relation] = {}
    for baseline, noise in NOISES.items():
        stage = sympy.Poly(W * expectation(eta**2 * returns[baseline] ** 2, law) / sigma_eta**4, k)
        variance = sum(c * sympy.summation(k**p, (k, 1, last)).subs(last, T - 1) for (p,), c in stage.terms())
        c = noise.at(trace_W=W, trace_W2=W**2, trace_b2=B**4, **terms)
        # N·Var(K̂) tends to variance/(m(2·hessian - m)), and the cost J has second derivative m.
        risk = variance / (2 * (2 * hessian - m))
        relations[baseline] = lq.eq(risk, ENTRY_RISK.at(w=W, c=c, b_min=B**2, **terms))
    return relations
