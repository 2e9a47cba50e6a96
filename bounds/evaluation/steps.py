"""Around Theorems 6.2.1 and 6.2.2: their proof steps, their scalar cases, and their scaling on 𝓕."""

from typing import Any

import numpy as np
import sympy

import lqrcheck as lq
from lqrcheck.linalg import dlyap, inv, norm, smat, svec
from lqrcheck.systems import state_covariance

from .. import THESIS
from .lstd_moments import scalar_moments
from .risks import CORRECTED_BOUND, LSTD_LIMIT_LATEX, PRINTED_BOUND, lstd_limit, lstd_terms, stable_loop
from .sandwich import lyapunov_inverse, plug_in_covariance

_rho, _n = sympy.symbols("rho n", positive=True)
PLUG_IN_RATE = lq.Formula(_rho**2 * _n**2 / (1 - _rho**2) ** 3)
LSTD_RATE = lq.Formula(_rho**2 * _n**3 / (1 - _rho**2) ** 3)

_HARSH = lq.families.lqr(n=(1, 4), d=(1, 2), margin=1e-5, coupling=30)


@lq.claim(
    lq.Family(
        "stable loops with n in (1, 4), margin ≥ 0.1",
        n=(1, 4),
        L=lq.inputs.stable("n", margin=0.1, coupling=1),
        M=lq.inputs.psd("n", scale=(1e-3, 1e3), condition=1e3, definite=True),
        X=lq.inputs.matrix("n", "n", scale=(0.5, 2)),
    ),
    id=THESIS.step("thm-6.2.1/step-derivative"),
    latex=r"[DV(L)](X) = \mathrm{dlyap}(L, X^\top V L + L^\top V X)",
    reading="The derivative is compared with a central difference, to six digits.",
    effort=0.04,
)
def step_derivative(L: Any, M: Any, X: Any) -> lq.Relation:
    """The derivative of the value matrix V(L) = dlyap(L, M) with respect to the loop, along X."""
    V, gain = dlyap(L, M), norm(dlyap(L, np.eye(len(L))))
    step = 1e-5 / gain
    difference = (dlyap(L + step * X, M) - dlyap(L - step * X, M)) / (2 * step)
    derivative = smat(lyapunov_inverse(L) @ svec(X.T @ V @ L + L.T @ V @ X))
    return lq.le(norm(difference - derivative), 1e-6 * gain * norm(V) * norm(X))


@lq.claim(
    _HARSH,
    id=THESIS.step("thm-6.2.1/step-covariance"),
    latex=r"\sigma_w^2\,DV (P^{-1} \otimes I)\,DV^\top = "
    r"4\sigma_w^2\,\mathcal{T}(L^\top V^2 L \otimes_s P^{-1})\mathcal{T}^\top",
    uses=["lem-6.2.8", "thm-6.2.1/step-derivative"],
    effort=0.04,
)
def step_covariance(A: Any, B: Any, S: Any, R: Any, K: Any, sigma_w: Any) -> lq.Relation:
    """The delta method's covariance equals the proof's bound on it.

    The rows of √T(L̂ − L) tend to independent N(0, σ_w²P⁻¹) vectors, and the left side is the covariance
    of their image under the derivative DV. The proof shows ⪯, in its step (a), and loses nothing.
    """
    L, V = stable_loop(A, B, S, R, K)
    n, row_covariance = len(L), sigma_w**2 * inv(state_covariance(L, sigma_w))
    units = np.eye(n * n).reshape(n, n, n, n)
    rows = svec(units.mT @ V @ L + L.T @ V @ units) @ lyapunov_inverse(L).T
    return lq.eq(sum(row.T @ row_covariance @ row for row in rows), plug_in_covariance(L, V, sigma_w))


@lq.claim(
    _HARSH,
    id=THESIS.step("thm-6.2.2/step-trace"),
    latex=[LSTD_LIMIT_LATEX, r"\geq", CORRECTED_BOUND],
    reading="The constants are the repaired ones. The measured side is the limit of thm-6.2.2/exact.",
    uses=["thm-6.2.2/exact", "thm-6.2.1/exact"],
    effort=0.08,
)
def step_trace(A: Any, B: Any, S: Any, R: Any, K: Any, sigma_w: Any) -> lq.Relation:
    """LSTD's exact limit exceeds the repaired bound on harsh systems too.

    Expand tr(𝒜⁻¹𝔅𝒜⁻ᵀ). Two of its terms make up the repaired bound, and each of the others is an
    inner product of positive semidefinite matrices.
    """
    L, V = stable_loop(A, B, S, R, K)
    return lq.ge(lstd_limit(L, V, sigma_w), CORRECTED_BOUND(**lstd_terms(L, V, sigma_w)))


def symmetric_limits(poles: np.ndarray, counts: np.ndarray) -> tuple[Any, Any]:
    """Return the plug-in and LSTD limits for unit cost and a symmetric loop, from its spectrum.

    Pole i has multiplicity counts[i]. In the loop's eigenvectors 𝒯, V = P/σ_w² and H are all diagonal.
    """
    v, T = 1 / (1 - poles**2), 1 / (1 - np.outer(poles, poles))
    h, pairs = poles**2 * v**2, (np.outer(counts, counts) + np.diag(counts)) * T**2 / 2
    c = counts @ (4 * v * h + 2 * v**2)
    plug_in = 4 * (h @ pairs @ (1 / v))
    return plug_in, 2 * plug_in + c / 2 * ((1 / v) @ pairs @ (1 / v)) + counts @ (c / 4 + 4 * h * v)


_SCALAR = {"L": (-1, 1), "M": (0, sympy.oo), "sigma_w": (0, sympy.oo)}


@lq.symbolic(
    _SCALAR,
    id=THESIS.companion("thm-6.2.1/scalar"),
    latex=r"\mathcal{R}_{\mathrm{plug}} = \frac{4 L^2 M^2}{(1 - L^2)^3}",
    uses=["lem-6.2.8"],
)
def plug_in_scalar(L: Any, M: Any, sigma_w: Any) -> lq.Relation:
    """The plug-in limit of a scalar loop: V′(L)²σ_w²/P by the delta method, where V(L) = M/(1 − L²)."""
    pole = sympy.Dummy("pole")
    slope, P = sympy.diff(M / (1 - pole**2), pole).subs(pole, L), sigma_w**2 / (1 - L**2)
    limit, _ = symmetric_limits(np.array([L]), np.array([1]))
    return lq.eq(slope**2 * sigma_w**2 / P, M**2 * limit, 4 * L**2 * M**2 / (1 - L**2) ** 3)


@lq.symbolic(
    _SCALAR,
    id=THESIS.companion("thm-6.2.2/scalar"),
    latex=r"B_\infty / A_\infty^2 = \frac{3 M^2 (1 + 9 L^2)}{2 (1 - L^2)^3}",
    uses=["lem-6.2.10"],
)
def lstd_scalar(L: Any, M: Any, sigma_w: Any) -> dict[str, lq.Relation]:
    """The LSTD limit of a scalar loop, and where the printed bound fails.

    The loop L has stage cost M. The printed bound exceeds the limit by 3M²(7L² − 1)/(2(1 − L²)³), which
    is positive exactly when L² > 1/7. The repaired bound is below it.
    """
    V, P = M / (1 - L**2), sigma_w**2 / (1 - L**2)
    slope, noise = scalar_moments(L, V, sigma_w)
    plug_in, limit = (M**2 * risk for risk in symmetric_limits(np.array([L]), np.array([1])))
    terms = {"plug_in": plug_in, "excess": sigma_w**2 * L**2 * V**2 / (P * (1 - L**2) ** 2)}
    unit = 3 * M**2 / (2 * (1 - L**2) ** 3)
    return {
        "limit": lq.eq(noise / slope**2, limit, (1 + 9 * L**2) * unit),
        "printed": lq.eq(PRINTED_BOUND.at(**terms) - limit, (7 * L**2 - 1) * unit),
        "repaired": lq.eq(limit - CORRECTED_BOUND.at(**terms), (3 + 7 * L**2) * unit / 3),
    }


_PROJECTOR_LOOPS = lq.Family(
    "the family 𝓕 with τ + γ = ρ, by its spectrum: ρ on a fixed fraction of the n dimensions, else γ",
    n=lq.inputs.integer(8, 1000, log=True),
    fraction=lq.inputs.scalar(0.25, 1, default=0.25),
    share=lq.inputs.scalar(0.01, 0.99, default=0.5),
    odds=lq.inputs.positive(0.1, 100),
    rho=lambda odds: odds / (1 + odds),
)


def _limits_on_projector_loop(n: int, fraction: float, share: float, rho: float) -> tuple[Any, Any]:
    lq.assume(lq.lt(rho, 1), "ρ < 1")
    rank = np.ceil(fraction * n)
    return symmetric_limits(np.array([rho, rho * (1 - share)]), np.array([rank, n - rank]))


@lq.rate(
    _PROJECTOR_LOOPS,
    along={
        "n": [10**k for k in range(1, 7)],
        "odds": [[10.0**k for k in range(2, 8)], [0.1**k for k in range(5)]],
    },
    effort=0.4,
    id=THESIS.companion("thm-6.2.1/scaling", at="remark after Theorem 6.2.2"),
    latex=[r"\mathcal{R}_{\mathrm{plug}} \lesssim", PLUG_IN_RATE],
    reading="The measured side is the exact limit, which simulation confirms. The loop has τ + γ = ρ, with "
    "τ a fixed share of ρ, and E holds at least a quarter of the dimensions. ρ moves through its odds "
    "ρ/(1 − ρ).",
    uses=["thm-6.2.1/exact"],
)
def plug_in_scaling(n: int, fraction: float, share: float, rho: float) -> lq.Relation:
    """On the family 𝓕, the plug-in risk grows at most as n².

    The cost is I and the loop is A + BK = τP_E + γI, with τ + γ ≤ ρ.
    """
    return lq.le(_limits_on_projector_loop(n, fraction, share, rho)[0], PLUG_IN_RATE(rho=rho, n=n))


@plug_in_scaling.restated(
    id=THESIS.companion("thm-6.2.2/scaling", at="remark after Theorem 6.2.2"),
    latex=[r"\mathcal{R}_{\mathrm{lstd}} \gtrsim", LSTD_RATE],
    uses=["thm-6.2.2/exact"],
)
def lstd_scaling(n: int, fraction: float, share: float, rho: float) -> lq.Relation:
    """On the family 𝓕, the LSTD risk grows at least as n³, despite the wrong constants of Theorem 6.2.2.

    The cost is I and the loop is A + BK = τP_E + γI, with τ + γ = ρ and dim E ≍ n.
    """
    return lq.ge(_limits_on_projector_loop(n, fraction, share, rho)[1], LSTD_RATE(rho=rho, n=n))
