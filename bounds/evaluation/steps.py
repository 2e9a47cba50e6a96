"""Around Theorems 6.2.1 and 6.2.2: their proof steps, their scalar cases, and their scaling on 𝓕."""

from typing import Any

import numpy as np
import sympy

import lqrcheck as lq
from lqrcheck.linalg import dlyap, inv, norm, smat, svec

from .._scalar_cases import at, expectation
from .risks import CORRECTED_BOUND, EXCESS_LATEX, PRINTED_BOUND, closed_loop, lstd_limit, lstd_terms
from .sandwich import lyapunov_inverse, plug_in_covariance, state_covariance

_rho, _n = sympy.symbols("rho n", positive=True)
PLUG_IN_RATE = lq.Formula(_rho**2 * _n**2 / (1 - _rho**2) ** 3)
LSTD_RATE = lq.Formula(_rho**2 * _n**3 / (1 - _rho**2) ** 3)

_HARSH = lq.families.lqr(n=(1, 4), d=(1, 2), margin=1e-5, coupling=30)


def value_derivative(L: np.ndarray, V: np.ndarray, X: np.ndarray) -> np.ndarray:
    """Return the derivative of L ↦ dlyap(L, M) along X, as the proof of Theorem 6.2.1 gives it."""
    return smat(lyapunov_inverse(L) @ svec(X.T @ V @ L + L.T @ V @ X))


@lq.claim(
    lq.Family(
        "stable loops with n in (1, 4), margin ≥ 0.1",
        n=(1, 4),
        L=lq.inputs.stable("n", margin=0.1, coupling=1),
        M=lq.inputs.psd("n", scale=(1e-3, 1e3), condition=1e3, definite=True),
        X=lq.inputs.matrix("n", "n", scale=(0.5, 2)),
    ),
    id="thm-6.2.1/step-derivative",
    source="Tu (2019), proof of Theorem 6.2.1",
    latex=r"[DV(L)](X) = \mathrm{dlyap}(L, X^\top V L + L^\top V X)",
    reading="The derivative is compared with a central difference, to six digits.",
    effort=0.04,
)
def step_derivative(L: Any, M: Any, X: Any) -> lq.Relation:
    """The derivative of the value matrix with respect to the loop.

    The derivative of V(L) = dlyap(L, M) along X is dlyap(L, XᵀVL + LᵀVX).
    """
    V, gain = dlyap(L, M), norm(dlyap(L, np.eye(len(L))))
    step = 1e-5 / gain
    difference = (dlyap(L + step * X, M) - dlyap(L - step * X, M)) / (2 * step)
    return lq.le(norm(difference - value_derivative(L, V, X)), 1e-6 * gain * norm(V) * norm(X))


@lq.claim(
    _HARSH,
    id="thm-6.2.1/step-covariance",
    source="Tu (2019), proof of Theorem 6.2.1",
    latex=r"\sigma_w^2\,DV (P^{-1} \otimes I)\,DV^\top = "
    r"4\sigma_w^2\,\mathcal{T}(L^\top V^2 L \otimes_s P^{-1})\mathcal{T}^\top",
    uses=["lem-6.2.8", "thm-6.2.1/step-derivative"],
    effort=0.04,
)
def step_covariance(A: Any, B: Any, S: Any, R: Any, K: Any, sigma_w: Any) -> lq.Relation:
    """The delta method's covariance equals the proof's bound on it.

    The rows of √T(L̂ − L) tend to independent N(0, σ_w²P⁻¹) vectors. Their image under the derivative
    of V has covariance 4σ_w²𝒯(LᵀV²L ⊗ₛ P⁻¹)𝒯ᵀ. The proof shows ⪯, in its step (a), and loses nothing.
    """
    L, V = closed_loop(A, B, S, R, K)
    n, row_covariance = len(L), sigma_w**2 * inv(state_covariance(L, sigma_w))
    units = np.eye(n * n).reshape(n, n, n, n)
    rows = svec(units.mT @ V @ L + L.T @ V @ units) @ lyapunov_inverse(L).T
    return lq.eq(sum(row.T @ row_covariance @ row for row in rows), plug_in_covariance(L, V, sigma_w))


@lq.claim(
    _HARSH,
    id="thm-6.2.2/step-trace",
    source="Tu (2019), proof of Theorem 6.2.2",
    latex=r"\mathrm{tr}(\mathcal{A}^{-1}\mathcal{B}\mathcal{A}^{-\top}) \geq "
    rf"2\mathcal{{R}}_{{\mathrm{{plug}}}} + 2{EXCESS_LATEX}",
    reading="The constants are the repaired ones. The measured side is the limit of thm-6.2.2/exact.",
    uses=["thm-6.2.2/exact", "thm-6.2.1/exact"],
    effort=0.08,
)
def step_trace(A: Any, B: Any, S: Any, R: Any, K: Any, sigma_w: Any) -> lq.Relation:
    """LSTD's exact limit exceeds the repaired bound on harsh systems too.

    Expand tr(𝒜⁻¹𝔅𝒜⁻ᵀ). Two of its terms make up the repaired bound, and each of the others is an
    inner product of positive semidefinite matrices.
    """
    L, V = closed_loop(A, B, S, R, K)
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
    id="thm-6.2.1/scalar",
    source="Tu (2019), Theorem 6.2.1",
    latex=r"\mathcal{R}_{\mathrm{plug}} = \frac{4 L^2 M^2}{(1 - L^2)^3}",
    uses=["lem-6.2.8"],
)
def plug_in_scalar(L: Any, M: Any, sigma_w: Any) -> lq.Relation:
    """The plug-in limit of a scalar loop.

    For V(L) = M/(1 − L²), the delta method gives V′(L)²σ_w²/P = 4L²M²/(1 − L²)³.
    """
    pole = sympy.Dummy("pole")
    slope, P = sympy.diff(M / (1 - pole**2), pole).subs(pole, L), sigma_w**2 / (1 - L**2)
    limit, _ = symmetric_limits(np.array([L]), np.array([1]))
    return lq.eq(slope**2 * sigma_w**2 / P, M**2 * limit, 4 * L**2 * M**2 / (1 - L**2) ** 3)


@lq.symbolic(
    _SCALAR,
    id="thm-6.2.2/scalar",
    source="Tu (2019), Theorem 6.2.2",
    latex=r"B_\infty / A_\infty^2 = \frac{3 M^2 (1 + 9 L^2)}{2 (1 - L^2)^3}",
    uses=["lem-6.2.10"],
)
def lstd_scalar(L: Any, M: Any, sigma_w: Any) -> dict[str, lq.Relation]:
    """The LSTD limit of a scalar loop, and where the printed bound fails.

    Gaussian moments give B∞/A∞² = 3M²(1 + 9L²)/(2(1 − L²)³). The printed bound exceeds this by
    3M²(7L² − 1)/(2(1 − L²)³), which is positive exactly when L² > 1/7. The repaired bound is below it.
    """
    x, w = sympy.Dummy("x"), sympy.Dummy("w")
    V, P, following = M / (1 - L**2), sigma_w**2 / (1 - L**2), (L * x + w) ** 2
    law = {x: P, w: sigma_w**2}
    slope = expectation(x**2 * (x**2 - following), law)
    noise = V**2 * expectation(x**4 * (following - L**2 * x**2 - sigma_w**2) ** 2, law)
    plug_in, limit = (M**2 * risk for risk in symmetric_limits(np.array([L]), np.array([1])))
    terms = {"plug_in": plug_in, "excess": sigma_w**2 * L**2 * V**2 / (P * (1 - L**2) ** 2)}
    printed, corrected = (at(bound, **terms) for bound in (PRINTED_BOUND, CORRECTED_BOUND))
    unit = 3 * M**2 / (2 * (1 - L**2) ** 3)
    return {
        "limit": lq.eq(noise / slope**2, limit, (1 + 9 * L**2) * unit),
        "printed": lq.eq(printed - limit, (7 * L**2 - 1) * unit),
        "repaired": lq.eq(limit - corrected, (3 + 7 * L**2) * unit / 3),
    }


_PROJECTOR_LOOPS = lq.Family(
    "the family 𝓕 with τ + γ = ρ, by its spectrum: ρ on a fixed fraction of the n dimensions, else γ",
    n=lq.inputs.integer(8, 1000, log=True),
    fraction=lq.inputs.scalar(0.25, 1, default=0.25),
    share=lq.inputs.scalar(0.01, 0.99, default=0.5),
    odds=lq.inputs.positive(0.1, 100),
    rho=lambda odds: odds / (1 + odds),
)
_DIRECTIONS: dict[str, Any] = {
    "n": [10**k for k in range(1, 7)],
    "odds": [[10.0**k for k in range(2, 8)], [0.1**k for k in range(5)]],
}
_ON_F = (
    "The measured side is the exact limit, which simulation confirms. The loop has τ + γ = ρ, with τ a "
    "fixed share of ρ, and E holds at least a quarter of the dimensions. ρ moves through its odds ρ/(1 − ρ)."
)


def _limits_on_projector_loop(n: int, fraction: float, share: float, rho: float) -> tuple[Any, Any]:
    lq.assume(lq.lt(rho, 1), "ρ < 1")
    rank = np.ceil(fraction * n)
    return symmetric_limits(np.array([rho, rho * (1 - share)]), np.array([rank, n - rank]))


@lq.rate(
    _PROJECTOR_LOOPS,
    along=_DIRECTIONS,
    effort=0.4,
    id="thm-6.2.1/scaling",
    source="Tu (2019), remark after Theorem 6.2.2",
    latex=r"\mathcal{R}_{\mathrm{plug}} = O\left(\frac{\rho^2 n^2}{(1 - \rho^2)^3}\right)",
    reading=_ON_F,
    uses=["thm-6.2.1/exact"],
)
def plug_in_scaling(n: int, fraction: float, share: float, rho: float) -> lq.Relation:
    """On the family 𝓕, the plug-in risk grows at most as n².

    For A + BK = τP_E + γI with τ + γ ≤ ρ and unit cost, the plug-in limit is O(ρ²n²/(1 − ρ²)³).
    """
    return lq.le(_limits_on_projector_loop(n, fraction, share, rho)[0], PLUG_IN_RATE(rho=rho, n=n))


@lq.rate(
    _PROJECTOR_LOOPS,
    along=_DIRECTIONS,
    effort=0.4,
    id="thm-6.2.2/scaling",
    source="Tu (2019), remark after Theorem 6.2.2",
    latex=r"\mathcal{R}_{\mathrm{lstd}} = \Omega\left(\frac{\rho^2 n^3}{(1 - \rho^2)^3}\right)",
    reading=_ON_F,
    uses=["thm-6.2.2/exact"],
)
def lstd_scaling(n: int, fraction: float, share: float, rho: float) -> lq.Relation:
    """On the family 𝓕, the LSTD risk grows at least as n³.

    For A + BK = τP_E + γI with τ + γ = ρ, dim E ≍ n and unit cost, LSTD's limit is Ω(ρ²n³/(1 − ρ²)³).
    The wrong constants of Theorem 6.2.2 do not affect this.
    """
    return lq.ge(_limits_on_projector_loop(n, fraction, share, rho)[1], LSTD_RATE(rho=rho, n=n))
