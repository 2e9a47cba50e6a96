"""Corollary 6.2.11: the matrices A∞ and B∞ behind LSTD's limit covariance."""

from typing import Any

import numpy as np
import sympy

import lqrcheck as lq
from lqrcheck.algorithms import value_matrix
from lqrcheck.linalg import inv, lambda_min, norm, sigma_min, skron, svec

from ..gaussian import lstd_moments
from .sandwich import lyapunov_inverse, noise_covariance, sandwich, state_covariance

LOOPS = lq.families.lqr(n=(1, 3), d=(1, 2), margin=1e-3, coupling=3, scale=10)

_SOURCE = "Tu (2019), Corollary 6.2.11"
_EXACT = "A∞ and B∞ are integrated exactly from their definitions in Lemma 6.2.10, by Gauss–Hermite rules."
_WITNESS = {"A": [[0.8]], "B": [[1.0]], "S": [[1.0]], "R": [[1.0]], "K": [[0.0]], "sigma_w": 1.0}
_EFFORT = 0.04

Matrix = np.ndarray


def printed_slope(L: Matrix, sigma_w: Any) -> Matrix:
    """Return P⊗ₛP - PLᵀ⊗ₛPLᵀ."""
    P = state_covariance(L, sigma_w)
    return skron(P, P) - skron(P @ L.T, P @ L.T)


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


FAMILY = LOOPS.extend(L=lq.Input(lambda A, B, K: A + B @ K, ("n", "n")), V=lq.Input(value_matrix, ("n", "n")))


@lq.claim(
    FAMILY,
    id="cor-6.2.11/a",
    source=_SOURCE,
    latex=r"\sigma_{\min}(A_\infty) \geq \lambda_{\min}(P)^2/\|\mathcal{T}\| > 0",
    reading="Round-off makes almost any matrix invertible, so the check is the positive floor on σ_min(A∞) "
    "that the proof's factorisation (P⊗ₛP)𝒯⁻¹ gives, where 𝒯 = (I - Lᵀ⊗ₛLᵀ)⁻¹. " + _EXACT,
    effort=_EFFORT,
)
def slope_is_invertible(L: Matrix, V: Matrix, sigma_w: Any) -> lq.Relation:
    """LSTD's matrix A∞ is invertible.

    For a stable L = A + BK, the matrix A∞ = E[φ(x)(φ(x) - φ(x'))ᵀ] has full rank.
    """
    least = lambda_min(state_covariance(L, sigma_w)) ** 2 / norm(lyapunov_inverse(L))
    return lq.ge(sigma_min(lstd_moments(L, V, sigma_w).A_inf), least)


@lq.claim(
    FAMILY,
    id="cor-6.2.11/b",
    source=_SOURCE,
    latex=r"A_\infty = P \otimes_s P - PL^\top \otimes_s PL^\top",
    reading=_EXACT,
    erratum=lq.Erratum(
        "wrong constant",
        "The proof finds mᵀA∞n = 2⟨·, ·⟩ and then drops the 2. For a scalar loop, A∞ is 2σ_w²P and the "
        "printed formula gives σ_w²P. Twice the printed matrix is exact.",
        "cor-6.2.11/b-corrected",
    ),
    witness=_WITNESS,
    effort=_EFFORT,
)
def slope(L: Matrix, V: Matrix, sigma_w: Any) -> lq.Relation:
    """A formula for LSTD's matrix A∞.

    For a stable L = A + BK with stationary covariance P, A∞ = P⊗ₛP - PLᵀ⊗ₛPLᵀ.
    """
    return lq.eq(lstd_moments(L, V, sigma_w).A_inf, printed_slope(L, sigma_w))


@lq.claim(
    FAMILY,
    id="cor-6.2.11/b-corrected",
    source=_SOURCE,
    latex=r"A_\infty = 2(P \otimes_s P - PL^\top \otimes_s PL^\top)",
    reading=_EXACT,
    effort=_EFFORT,
)
def slope_corrected(L: Matrix, V: Matrix, sigma_w: Any) -> lq.Relation:
    """A formula for LSTD's matrix A∞, with its factor 2.

    For a stable L = A + BK with stationary covariance P, A∞ = 2(P⊗ₛP - PLᵀ⊗ₛPLᵀ).
    """
    return lq.eq(lstd_moments(L, V, sigma_w).A_inf, 2 * printed_slope(L, sigma_w))


@lq.claim(
    FAMILY,
    id="cor-6.2.11/c",
    source=_SOURCE,
    latex=r"B_\infty = (\sigma_w^2\langle P, H\rangle + 2\sigma_w^4\|V\|_F^2)(2P \otimes_s P + pp^\top)"
    r" + 2\sigma_w^2(ph^\top + hp^\top) + 8\sigma_w^2\,PHP \otimes_s P",
    reading=_EXACT,
    uses=["lem-6.2.16"],
    erratum=lq.Erratum(
        "wrong constant",
        "The proof's term T₁ = 4(xᵀLᵀVw)² loses its 4 when the terms are collected, so the formula is too "
        "small whenever L ≠ 0. For the scalar loop L = 0.8 with unit cost and noise, B∞ is 6708 and the "
        "formula gives 1945. Multiplying the three terms in σ_w² by 4 makes it exact.",
        "cor-6.2.11/c-corrected",
    ),
    witness=_WITNESS,
    effort=_EFFORT,
)
def noise(L: Matrix, V: Matrix, sigma_w: Any) -> lq.Relation:
    """A formula for LSTD's matrix B∞.

    With H = LᵀV²L, p = svec P and h = svec PHP, B∞ is (σ_w²⟨P, H⟩ + 2σ_w⁴‖V‖_F²)(2P⊗ₛP + ppᵀ)
    + 2σ_w²(phᵀ + hpᵀ) + 8σ_w² PHP⊗ₛP.
    """
    printed = printed_noise(state_covariance(L, sigma_w), L.T @ V @ V @ L, V, sigma_w)
    return lq.eq(lstd_moments(L, V, sigma_w).B_inf, printed)


@lq.claim(
    FAMILY,
    id="cor-6.2.11/c-corrected",
    source=_SOURCE,
    latex=r"B_\infty = (4\sigma_w^2\langle P, H\rangle + 2\sigma_w^4\|V\|_F^2)(2P \otimes_s P + pp^\top)"
    r" + 8\sigma_w^2(ph^\top + hp^\top) + 32\sigma_w^2\,PHP \otimes_s P",
    reading=_EXACT,
    uses=["lem-6.2.16"],
    effort=_EFFORT,
)
def noise_corrected(L: Matrix, V: Matrix, sigma_w: Any) -> lq.Relation:
    """A formula for LSTD's matrix B∞, with its factor 4.

    With H = LᵀV²L, p = svec P and h = svec PHP, B∞ is (4σ_w²⟨P, H⟩ + 2σ_w⁴‖V‖_F²)(2P⊗ₛP + ppᵀ)
    + 8σ_w²(phᵀ + hpᵀ) + 32σ_w² PHP⊗ₛP.
    """
    exact = noise_covariance(state_covariance(L, sigma_w), L.T @ V @ V @ L, V, sigma_w)
    return lq.eq(lstd_moments(L, V, sigma_w).B_inf, exact)


@lq.claim(
    FAMILY,
    id="cor-6.2.11/d",
    source=_SOURCE + ", (6.2.5)",
    latex=r"A_\infty^{-1}B_\infty A_\infty^{-\top} \succeq \sigma_w^2\,\mathcal{T}"
    r"(8\langle P, H\rangle P^{-1} \otimes_s P^{-1} + 16\,H \otimes_s P^{-1})\mathcal{T}^\top",
    reading=_EXACT,
    uses=["cor-6.2.11/b", "lem-6.2.17"],
    erratum=lq.Erratum(
        "wrong constant",
        "The factor 2 missing from A∞ makes the right side 4 times too large. For the scalar loop L = 0.8 "
        "with unit cost and noise, the covariance is 217.3 and the bound 329.2; a scalar loop fails exactly "
        "when L² > 1/7. The bound holds with 2 and 4 in place of 8 and 16.",
        "cor-6.2.11/d-corrected",
    ),
    witness=_WITNESS,
    effort=_EFFORT,
)
def floor(L: Matrix, V: Matrix, sigma_w: Any) -> lq.Relation:
    """A lower bound on LSTD's limit covariance.

    With H = LᵀV²L and 𝒯 = (I - Lᵀ⊗ₛLᵀ)⁻¹, A∞⁻¹B∞A∞⁻ᵀ ⪰ σ_w² 𝒯(8⟨P, H⟩ P⁻¹⊗ₛP⁻¹ + 16 H⊗ₛP⁻¹)𝒯ᵀ.
    """
    return lq.psd_le(8 * covariance_floor(L, V, sigma_w), sandwich(*lstd_moments(L, V, sigma_w)))


@lq.claim(
    FAMILY,
    id="cor-6.2.11/d-corrected",
    source=_SOURCE + ", (6.2.5)",
    latex=r"A_\infty^{-1}B_\infty A_\infty^{-\top} \succeq \sigma_w^2\,\mathcal{T}"
    r"(2\langle P, H\rangle P^{-1} \otimes_s P^{-1} + 4\,H \otimes_s P^{-1})\mathcal{T}^\top",
    reading=_EXACT,
    uses=["cor-6.2.11/b-corrected", "lem-6.2.17"],
    effort=0.15,
)
def floor_corrected(L: Matrix, V: Matrix, sigma_w: Any) -> lq.Relation:
    """A lower bound on LSTD's limit covariance, a quarter of the printed one.

    With H = LᵀV²L and 𝒯 = (I - Lᵀ⊗ₛLᵀ)⁻¹, A∞⁻¹B∞A∞⁻ᵀ ⪰ σ_w² 𝒯(2⟨P, H⟩ P⁻¹⊗ₛP⁻¹ + 4 H⊗ₛP⁻¹)𝒯ᵀ.
    """
    return lq.psd_le(2 * covariance_floor(L, V, sigma_w), sandwich(*lstd_moments(L, V, sigma_w)))


@lq.symbolic(
    {"L": (-1, 1), "V": (0, sympy.oo), "sigma_w": (0, sympy.oo)},
    id="cor-6.2.11/scalar",
    source=_SOURCE,
    latex=r"A_\infty = 2\sigma_w^2P,\quad B_\infty = 60\sigma_w^2L^2V^2P^3 + 6\sigma_w^4V^2P^2",
    reading="The definitions of Lemma 6.2.10 are expanded, and each power replaced by its Gaussian moment.",
)
def scalar(L: Any, V: Any, sigma_w: Any) -> dict[str, lq.Relation]:
    """The exact A∞ and B∞ of a scalar loop.

    With P = σ_w²/(1 - L²), A∞ = 2σ_w²P and B∞ = 60σ_w²L²V²P³ + 6σ_w⁴V²P².
    """
    x, w, gain = sympy.symbols("x w gain")
    P = sigma_w**2 / (1 - L**2)

    def mean(polynomial: Any) -> Any:
        return sum(
            c.subs(gain, L) * sympy.factorial2(i - 1) * P ** (i // 2) * sympy.factorial2(j - 1) * sigma_w**j
            for (i, j), c in sympy.Poly(polynomial, x, w).terms()
            if i % 2 == j % 2 == 0
        )

    after = (gain * x + w) ** 2
    error = after - (gain * x) ** 2 - sigma_w**2
    return {
        "A∞": lq.eq(mean(x**2 * (x**2 - after)), 2 * sigma_w**2 * P),
        "B∞": lq.eq(V**2 * mean(error**2 * x**4), 6 * (sigma_w * V * P) ** 2 * (10 * L**2 * P + sigma_w**2)),
    }
