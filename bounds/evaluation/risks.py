"""Theorems 6.2.1 and 6.2.2: the asymptotic risks of plug-in policy evaluation and of LSTD."""

from typing import Any

import numpy as np
import sympy

import lqrcheck as lq
from lqrcheck.algorithms import lstd, plug_in_value
from lqrcheck.linalg import inv, is_stable, lqr_gain, norm, skron, spectral_radius
from lqrcheck.systems import state_covariance, value_matrix

from .. import THESIS
from .sandwich import lstd_covariance, lyapunov_inverse, plug_in_covariance, require_lstd_size

_plug_in, _excess = sympy.symbols("plug_in excess", positive=True)
_NOTATION = {
    "plug_in": r"\mathcal{R}_{\mathrm{plug}}",
    "excess": r"\sigma_w^2\langle P, L^\top V^2 L\rangle\,"
    r"\mathrm{tr}(\mathcal{T}(P^{-1} \otimes_s P^{-1})\mathcal{T}^\top)",
}
PRINTED_BOUND = lq.Formula(4 * _plug_in + 8 * _excess, _NOTATION)
CORRECTED_BOUND = lq.Formula(2 * _plug_in + 2 * _excess, _NOTATION)

SCALAR_WITNESS = {"A": [[0.8]], "B": [[1.0]], "S": [[1.0]], "R": [[1.0]], "K": [[0.0]], "sigma_w": 1.0}
_RADIUS = 0.75


def _contraction(draw: lq.Draw, n: int) -> np.ndarray:
    """A loop that is never symmetric, and is far enough from 0 for its first-order error to lead."""
    shape = draw.choice("sign", (1, -1)) * np.eye(n) + 0.7 * np.eye(n, k=1) + 0.3 * draw.entries("mix", n, n)
    return draw.real("norm", 0.65, _RADIUS) * shape / norm(shape)


def _fast_gain(draw: lq.Draw, A: Any, B: Any, S: Any, R: Any, _feedback: np.ndarray) -> np.ndarray:
    """The gain that A was built from. A user's own system gets its optimal gain, if that one is slow."""
    return _feedback if spectral_radius(A + B @ _feedback) <= _RADIUS else lqr_gain(A, B, S, R)


_MILD = lq.families.lqr(n=(2, 3), d=(1, 2), scale=2)
FAST_LOOPS = _MILD.redraw(A=lambda draw, B, _contraction, _feedback: _contraction - B @ _feedback).extend(
    f"loops that mix quickly: n in (2, 3), A + BK not symmetric, ‖A + BK‖ ≤ {_RADIUS}, scales within 2×",
    _contraction=_contraction,
    _feedback=lq.inputs.matrix("d", "n", scale=(0.5, 2)).map(lambda K, B: K / (norm(B) or 1.0)),
    K=_MILD["K"].drawn(_fast_gain).unconstrained(),
    sigma_w=lq.inputs.positive(1.2, 3, default=1.0),
    regularization=lambda sigma_w: sigma_w**2,
    zeta=lambda A, B, K: (1 + spectral_radius(A + B @ K)) / 2,
    psi=lambda A, B, K: 1 + norm(A + B @ K),
)


def stable_loop(A: Any, B: Any, S: Any, R: Any, K: Any) -> tuple[np.ndarray, np.ndarray]:
    """Assume that K stabilises (A, B), and return L = A + BK with its value matrix V."""
    lq.assume(is_stable(A + B @ K), "K stabilises (A, B)")
    return A + B @ K, value_matrix(A, B, S, R, K)


def plug_in_limit(L: np.ndarray, V: np.ndarray, sigma_w: Any) -> Any:
    """Return ℛ_plug = 4σ_w² tr(𝒯(H ⊗ₛ P⁻¹)𝒯ᵀ)."""
    return np.trace(plug_in_covariance(L, V, sigma_w))


def lstd_limit(L: np.ndarray, V: np.ndarray, sigma_w: Any) -> Any:
    """Return tr(𝒜⁻¹𝔅𝒜⁻ᵀ), the second moment of the limit law of √T(V̂ - V) for LSTD."""
    return np.trace(lstd_covariance(L, V, sigma_w))


def lstd_terms(L: np.ndarray, V: np.ndarray, sigma_w: Any) -> dict[str, Any]:
    """Return the two terms of Theorem 6.2.2: ℛ_plug, and σ_w²⟨P, H⟩ tr(𝒯(P⁻¹ ⊗ₛ P⁻¹)𝒯ᵀ)."""
    require_lstd_size(L)
    T, P = lyapunov_inverse(L), state_covariance(L, sigma_w)
    spread = np.trace(T @ skron(inv(P), inv(P)) @ T.T)
    excess = sigma_w**2 * np.trace(P @ L.T @ V @ V @ L) * spread
    return {"plug_in": plug_in_limit(L, V, sigma_w), "excess": excess}


def plug_in_risk(
    A: Any, B: Any, S: Any, R: Any, K: Any, sigma_w: float, regularization: float, zeta: float, psi: float,
    sizes: np.ndarray, trials: int, rng: np.random.Generator,
) -> np.ndarray:  # fmt: skip
    """Run Algorithm 4, and return T‖V̂ - V‖_F² for each trial and each length T."""
    options: dict[str, Any] = {"regularization": regularization, "max_radius": zeta, "max_norm": psi}
    V_hat = plug_in_value(A, B, S, R, K, steps=sizes, trials=trials, rng=rng, sigma_w=sigma_w, **options)
    return sizes * np.sum((V_hat - value_matrix(A, B, S, R, K)) ** 2, axis=(2, 3))


def lstd_risk(
    A: Any, B: Any, S: Any, R: Any, K: Any, sigma_w: float,
    sizes: np.ndarray, trials: int, rng: np.random.Generator,
) -> np.ndarray:  # fmt: skip
    """Run Algorithm 5, and return T‖V̂ - V‖_F² for each trial and each length T."""
    V_hat = lstd(A, B, S, R, K, steps=sizes, trials=trials, rng=rng, sigma_w=sigma_w)
    return sizes * np.sum((V_hat - value_matrix(A, B, S, R, K)) ** 2, axis=(2, 3))


_PLUG_IN_RISK = r"\lim_{T \to \infty} T\,\mathbb{E}\|\hat{V}_{\mathrm{plug}} - V\|_F^2"
_PLUG_IN_LIMIT = r"4\sigma_w^2\,\mathrm{tr}(\mathcal{T}(L^\top V^2 L \otimes_s P^{-1})\mathcal{T}^\top)"
_PLUG_IN_USES = ["lem-6.2.8", "lem-6.2.12", "thm-6.2.1/step-derivative", "thm-6.2.1/step-covariance"]
_LSTD_RISK = r"\lim\inf_{T \to \infty} T\,\mathbb{E}\|\hat{V}_{\mathrm{lstd}} - V\|_F^2"
LSTD_LIMIT_LATEX = r"\mathrm{tr}(\mathcal{A}^{-1}\mathcal{B}\mathcal{A}^{-\top})"


@lq.limit(
    FAST_LOOPS,
    sizes=[4000, 16_000],
    measure=plug_in_risk,
    id=THESIS.statement("thm-6.2.1"),
    latex=[_PLUG_IN_RISK, r"\leq", _PLUG_IN_LIMIT],
    uses=[*_PLUG_IN_USES, "lem-6.2.13"],
)
def plug_in_bound(
    measured: Any, A: Any, B: Any, S: Any, R: Any, K: Any, sigma_w: float,
    regularization: float, zeta: float, psi: float, relation: Any = lq.le,
) -> lq.Relation:  # fmt: skip
    """Asymptotic risk of plug-in policy evaluation: an upper bound.

    Let L = A + BK be stable, with value matrix V and stationary covariance P, and let
    𝒯 = (I − Lᵀ⊗ₛLᵀ)⁻¹. Algorithm 4 fits L to one trajectory of length T and solves the Lyapunov
    equation of the fit. Its thresholds are ζ in (ρ(L), 1) and ψ > ‖L‖, and its ridge is any λ > 0.
    """
    L, V = stable_loop(A, B, S, R, K)
    lq.assume(lq.lt(0, spectral_radius(L)), "ρ(L) > 0")
    lq.assume(lq.lt(spectral_radius(L), zeta), "ζ > ρ(L)")
    lq.assume(lq.lt(zeta, 1), "ζ < 1")
    lq.assume(lq.lt(norm(L), psi), "ψ > ‖L‖")
    lq.assume(lq.lt(0, regularization), "λ > 0")
    return relation(measured, plug_in_limit(L, V, sigma_w))


@plug_in_bound.restated(
    id=THESIS.companion("thm-6.2.1/exact"),
    latex=[_PLUG_IN_RISK, "=", _PLUG_IN_LIMIT],
    uses=[*_PLUG_IN_USES, "lem-6.2.13/a-corrected", "lem-6.2.13/b-corrected"],
)
def plug_in_exact(
    measured: Any, A: Any, B: Any, S: Any, R: Any, K: Any, sigma_w: float,
    regularization: float, zeta: float, psi: float,
) -> lq.Relation:  # fmt: skip
    """Asymptotic risk of plug-in policy evaluation: the bound of Theorem 6.2.1 is the exact limit."""
    return plug_in_bound(measured, A, B, S, R, K, sigma_w, regularization, zeta, psi, relation=lq.eq)


@lq.limit(
    FAST_LOOPS,
    sizes=[6000, 24_000],
    measure=lstd_risk,
    clip=True,
    id=THESIS.statement("thm-6.2.2"),
    latex=[_LSTD_RISK, r"\geq", PRINTED_BOUND],
    reading="LSTD's error has no finite mean, so the risk is read as the second moment of the limit law of "
    "√T(V̂ − V). Each trial is capped at 50 times the median of an independent pilot.",
    uses=["lem-6.2.10", "cor-6.2.11", "lem-6.2.12", "thm-6.2.1"],
    erratum=lq.Erratum(
        "wrong constant",
        "Read literally the theorem holds trivially, since LSTD's risk is infinite at every T. What fails is "
        "the bound on the limit law, which the proof derives from Corollary 6.2.11. That drops a factor 2 in "
        "A∞ and a factor 4 in part of B∞. For the scalar loop L = 0.8 with unit cost the law's second moment "
        "is 217.3 and the printed lower bound is 329.2; a scalar loop violates it exactly when L² > 1/7. It "
        "holds with 2 in place of both 4 and 8, so LSTD is still worse than the plug-in estimator.",
        "thm-6.2.2/corrected",
    ),
    witness=SCALAR_WITNESS,
)
def lstd_bound(measured: Any, A: Any, B: Any, S: Any, R: Any, K: Any, sigma_w: float) -> lq.Relation:
    """Asymptotic risk of LSTD: a lower bound.

    Let L = A + BK be stable, with value matrix V and stationary covariance P, and let
    𝒯 = (I − Lᵀ⊗ₛLᵀ)⁻¹. Algorithm 5 is given the true average cost and one trajectory of length T.
    ℛ_plug is the limit for Algorithm 4.
    """
    return lq.ge(measured, PRINTED_BOUND(**lstd_terms(*stable_loop(A, B, S, R, K), sigma_w)))


@lstd_bound.amended(
    replacing={PRINTED_BOUND: CORRECTED_BOUND},
    uses=["thm-6.2.2/exact", "thm-6.2.2/step-trace", "thm-6.2.1/exact"],
)
def lstd_corrected() -> None:
    """Asymptotic risk of LSTD: the lower bound with repaired constants.

    In the setting of Theorem 6.2.2, LSTD still has at least twice the plug-in risk ℛ_plug.
    """


@lstd_bound.restated(
    id=THESIS.companion("thm-6.2.2/exact"),
    latex=[_LSTD_RISK, "=", LSTD_LIMIT_LATEX],
    uses=["lem-6.2.10", "cor-6.2.11/b-corrected", "cor-6.2.11/c-corrected"],
)
def lstd_exact(measured: Any, A: Any, B: Any, S: Any, R: Any, K: Any, sigma_w: float) -> lq.Relation:
    """Asymptotic risk of LSTD: the exact limit.

    The setting is that of Theorem 6.2.2. Here 𝒜 = 2(P⊗ₛP)𝒯⁻¹ and
    𝔅 = c(2P⊗ₛP + ppᵀ) + 8σ_w²(phᵀ + hpᵀ) + 32σ_w²(PHP ⊗ₛ P), with H = LᵀV²L, p = svec P,
    h = svec(PHP) and c = 4σ_w²⟨P, H⟩ + 2σ_w⁴‖V‖_F².
    """
    return lq.eq(measured, lstd_limit(*stable_loop(A, B, S, R, K), sigma_w))
