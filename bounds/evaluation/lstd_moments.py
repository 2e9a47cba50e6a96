"""Corollary 6.2.11: the matrices A∞ and B∞ behind LSTD's limit covariance."""

from typing import Any

import numpy as np
import sympy

import lqrcheck as lq
from lqrcheck.linalg import inv, lambda_min, norm, sigma_min, skron, svec
from lqrcheck.systems import state_covariance, value_matrix

from .. import THESIS
from ..gaussian import expectation, lstd_moments
from .risks import SCALAR_WITNESS
from .sandwich import difference_covariance, lyapunov_inverse, sandwich

Matrix = np.ndarray

_LOOPS = lq.families.lqr(n=(1, 3), d=(1, 2), margin=1e-3, coupling=3, scale=10).extend(
    L=lq.Input(lambda A, B, K: A + B @ K, ("n", "n")), V=lq.Input(value_matrix, ("n", "n"))
)
_EXACT = "A∞ and B∞ are integrated exactly from their definitions in Lemma 6.2.10, by Gauss–Hermite rules."


def printed_noise(P: Matrix, H: Matrix, V: Matrix, sigma_w: Any) -> Matrix:
    """Return B∞ as the corollary prints it."""
    p, h = svec(P), svec(P @ H @ P)
    level = sigma_w**2 * np.trace(P @ H) + 2 * sigma_w**4 * np.trace(V @ V)
    cross = 2 * (np.outer(p, h) + np.outer(h, p)) + 8 * skron(P @ H @ P, P)
    return level * (2 * skron(P, P) + np.outer(p, p)) + sigma_w**2 * cross


def covariance_floor(L: Matrix, V: Matrix, sigma_w: Any) -> Matrix:
    """Return σ_w² 𝒯(⟨P, H⟩ P⁻¹⊗ₛP⁻¹ + 2 H⊗ₛP⁻¹)𝒯ᵀ. The right side of (6.2.5) is 8 times this."""
    T, P, H = lyapunov_inverse(L), state_covariance(L, sigma_w), L.T @ V @ V @ L
    P_inv = inv(P)
    return sigma_w**2 * (T @ (np.trace(P @ H) * skron(P_inv, P_inv) + 2 * skron(H, P_inv)) @ T.T)


@lq.claim(
    _LOOPS,
    id=THESIS.statement("cor-6.2.11/a"),
    latex=r"\sigma_{\min}(A_\infty) \geq \lambda_{\min}(P)^2/\|\mathcal{T}\| > 0",
    reading="Round-off makes almost any matrix invertible, so the check is the positive floor on σ_min(A∞) "
    "that the proof's factorisation (P⊗ₛP)𝒯⁻¹ gives, where 𝒯 = (I - Lᵀ⊗ₛLᵀ)⁻¹. " + _EXACT,
    effort=0.04,
)
def slope_is_invertible(L: Matrix, V: Matrix, sigma_w: Any) -> lq.Relation:
    """LSTD's matrix A∞ is invertible.

    L = A + BK is stable with stationary covariance P, φ(x) = svec(xxᵀ) and A∞ = E[φ(x)(φ(x) - φ(x'))ᵀ].
    """
    least = lambda_min(state_covariance(L, sigma_w)) ** 2 / norm(lyapunov_inverse(L))
    return lq.ge(sigma_min(lstd_moments(L, V, sigma_w).A_inf), least)


@slope_is_invertible.restated(
    id=THESIS.statement("cor-6.2.11/b"),
    latex=r"A_\infty = P \otimes_s P - PL^\top \otimes_s PL^\top",
    reading=_EXACT,
    erratum=lq.Erratum(
        "wrong constant",
        "The proof finds mᵀA∞n = 2⟨·, ·⟩ and then drops the 2. For a scalar loop, A∞ is 2σ_w²P and the "
        "printed formula gives σ_w²P. Twice the printed matrix is exact.",
        "cor-6.2.11/b-corrected",
    ),
    witness=SCALAR_WITNESS,
)
def slope(L: Matrix, V: Matrix, sigma_w: Any, factor: int = 1) -> lq.Relation:
    """A formula for LSTD's matrix A∞, where L = A + BK is stable with stationary covariance P."""
    P = state_covariance(L, sigma_w)
    return lq.eq(lstd_moments(L, V, sigma_w).A_inf, factor * (skron(P, P) - skron(P @ L.T, P @ L.T)))


@slope.restated(latex=r"A_\infty = 2(P \otimes_s P - PL^\top \otimes_s PL^\top)")
def slope_corrected(L: Matrix, V: Matrix, sigma_w: Any) -> lq.Relation:
    """A formula for LSTD's matrix A∞, with its factor 2."""
    return slope(L, V, sigma_w, factor=2)


@slope.restated(
    id=THESIS.statement("cor-6.2.11/c"),
    latex=r"B_\infty = (\sigma_w^2\langle P, H\rangle + 2\sigma_w^4\|V\|_F^2)(2P \otimes_s P + pp^\top)"
    r" + 2\sigma_w^2(ph^\top + hp^\top) + 8\sigma_w^2\,PHP \otimes_s P",
    uses=["lem-6.2.16"],
    erratum=lq.Erratum(
        "wrong constant",
        "The proof's term T₁ = 4(xᵀLᵀVw)² loses its 4 when the terms are collected, so the formula is too "
        "small whenever L ≠ 0. For the scalar loop L = 0.8 with unit cost and noise, B∞ is 6708 and the "
        "formula gives 1945. Multiplying the three terms in σ_w² by 4 makes it exact.",
        "cor-6.2.11/c-corrected",
    ),
    witness=SCALAR_WITNESS,
)
def noise(L: Matrix, V: Matrix, sigma_w: Any) -> lq.Relation:
    """A formula for LSTD's matrix B∞.

    L is stable, with value matrix V and stationary covariance P. H = LᵀV²L, p = svec P and h = svec PHP.
    """
    printed = printed_noise(state_covariance(L, sigma_w), L.T @ V @ V @ L, V, sigma_w)
    return lq.eq(lstd_moments(L, V, sigma_w).B_inf, printed)


@noise.restated(
    latex=r"B_\infty = (4\sigma_w^2\langle P, H\rangle + 2\sigma_w^4\|V\|_F^2)(2P \otimes_s P + pp^\top)"
    r" + 8\sigma_w^2(ph^\top + hp^\top) + 32\sigma_w^2\,PHP \otimes_s P",
    uses=["lem-6.2.16"],
)
def noise_corrected(L: Matrix, V: Matrix, sigma_w: Any) -> lq.Relation:
    """A formula for LSTD's matrix B∞, with its factor 4. H = LᵀV²L, p = svec P and h = svec PHP."""
    exact = difference_covariance(state_covariance(L, sigma_w), L.T @ V @ V @ L, V, sigma_w)
    return lq.eq(lstd_moments(L, V, sigma_w).B_inf, exact)


@slope.restated(
    id=THESIS.statement("cor-6.2.11/d", at="Corollary 6.2.11, (6.2.5)"),
    latex=r"A_\infty^{-1}B_\infty A_\infty^{-\top} \succeq \sigma_w^2\,\mathcal{T}"
    r"(8\langle P, H\rangle P^{-1} \otimes_s P^{-1} + 16\,H \otimes_s P^{-1})\mathcal{T}^\top",
    uses=["cor-6.2.11/b", "lem-6.2.17"],
    erratum=lq.Erratum(
        "wrong constant",
        "The factor 2 missing from A∞ makes the right side 4 times too large. For the scalar loop L = 0.8 "
        "with unit cost and noise, the covariance is 217.3 and the bound 329.2; a scalar loop fails exactly "
        "when L² > 1/7. The bound holds with 2 and 4 in place of 8 and 16.",
        "cor-6.2.11/d-corrected",
    ),
    witness=SCALAR_WITNESS,
)
def floor(L: Matrix, V: Matrix, sigma_w: Any) -> lq.Relation:
    """A lower bound on LSTD's limit covariance.

    L is stable, with value matrix V and stationary covariance P. H = LᵀV²L and 𝒯 = (I - Lᵀ⊗ₛLᵀ)⁻¹.
    """
    return lq.psd_le(8 * covariance_floor(L, V, sigma_w), sandwich(*lstd_moments(L, V, sigma_w)))


@floor.restated(
    latex=r"A_\infty^{-1}B_\infty A_\infty^{-\top} \succeq \sigma_w^2\,\mathcal{T}"
    r"(2\langle P, H\rangle P^{-1} \otimes_s P^{-1} + 4\,H \otimes_s P^{-1})\mathcal{T}^\top",
    uses=["cor-6.2.11/b-corrected", "lem-6.2.17"],
    effort=0.15,
)
def floor_corrected(L: Matrix, V: Matrix, sigma_w: Any) -> lq.Relation:
    """A lower bound on LSTD's limit covariance, a quarter of the printed one.

    As in (6.2.5), H = LᵀV²L and 𝒯 = (I - Lᵀ⊗ₛLᵀ)⁻¹.
    """
    return lq.psd_le(2 * covariance_floor(L, V, sigma_w), sandwich(*lstd_moments(L, V, sigma_w)))


def scalar_moments(L: Any, V: Any, sigma_w: Any) -> tuple[Any, Any]:
    """Return A∞ and B∞ of a scalar loop in sympy, from their definitions."""
    x, w = sympy.Dummy("x"), sympy.Dummy("w")
    law, following = {x: sigma_w**2 / (1 - L**2), w: sigma_w**2}, (L * x + w) ** 2
    error = following - (L * x) ** 2 - sigma_w**2
    return expectation(x**2 * (x**2 - following), law), V**2 * expectation(x**4 * error**2, law)


@lq.symbolic(
    {"L": (-1, 1), "V": (0, sympy.oo), "sigma_w": (0, sympy.oo)},
    id=THESIS.companion("cor-6.2.11/scalar"),
    latex=r"A_\infty = 2\sigma_w^2P,\quad B_\infty = 60\sigma_w^2L^2V^2P^3 + 6\sigma_w^4V^2P^2",
    reading="The definitions of Lemma 6.2.10 are expanded, and each power replaced by its Gaussian moment.",
)
def scalar(L: Any, V: Any, sigma_w: Any) -> dict[str, lq.Relation]:
    """The exact A∞ and B∞ of a scalar loop L, whose stationary variance is P = σ_w²/(1 - L²)."""
    (A_inf, B_inf), P = scalar_moments(L, V, sigma_w), sigma_w**2 / (1 - L**2)
    return {
        "A∞": lq.eq(A_inf, 2 * sigma_w**2 * P),
        "B∞": lq.eq(B_inf, 6 * (sigma_w * V * P) ** 2 * (10 * L**2 * P + sigma_w**2)),
    }
