"""Proposition 6.1.7: the two martingale terms in the error of LSTD-Q."""

from typing import Any

import numpy as np
import sympy

import lqrcheck as lq

from .setting import DIRECTIONS, MOVES, VARIED, Setting, lift, movable, symbol_values, with_memoryless

_n, _d, _tau, _rho, _w, _eta = sympy.symbols("n d tau rho sigma_w sigma_eta", positive=True)
# Each of these stands for a norm.
_B, _K, _Q, _P, _Sigma_0 = sympy.symbols("B K Q P Sigma_0", positive=True)
_state = _tau**2 * _rho**4 * _Sigma_0 + _P
_inside = _w * sympy.sqrt(_state + _eta**2 * _B**2 * (1 + _K**2))
_outside = _w * sympy.sqrt(_state + _eta**2 * _B**2) * (1 + _K**2)

VECTOR = lq.Formula((_n + _d) * _inside * _Q)
MATRIX = lq.Formula((_n + _d) ** 2 * _inside)
VECTOR_CORRECTED = lq.Formula((_n + _d) * _outside * _Q)
MATRIX_CORRECTED = lq.Formula((_n + _d) ** 2 * _outside)


def martingale_size(setting: Setting, V_squared: np.ndarray) -> float:
    """The root mean square of the limit law of (ΦᵀΦ)^(-½)Φᵀ(Ξ - Ψ₊) svec M, where V = [I; K]ᵀM[I; K].

    Its square is tr(E[φφᵀ]⁻¹𝔅(Σ, H)). For a white z in m dimensions, φᵀE[φφᵀ]⁻¹φ = ‖z‖⁴(m + 1)/(2m + 4).
    """
    m, variance, signal = sum(setting.B.shape), setting.sigma_w**2, setting.dynamics @ setting.root
    linear, quadratic = np.trace(signal.T @ V_squared @ signal), variance * np.trace(V_squared)
    return np.sqrt((m + 1) * variance * (2 * (m + 4) * linear + m * quadratic))


def vector_term(setting: Setting) -> float:
    return martingale_size(setting, setting.V @ setting.V)


def matrix_term(setting: Setting) -> float:
    """The same in Frobenius norm. Over an orthonormal basis of M, V² sums to ½(N tr N + N²), N = I + KᵀK."""
    N = lift(setting.K).T @ lift(setting.K)
    return martingale_size(setting, (np.trace(N) * N + N @ N) / 2)


_FAMILY = movable(with_memoryless(VARIED))
_SMALL_B = {"reach": DIRECTIONS["reach"][1]}
_READING = (
    "T exceeds 10⁷, so the measured side is the exact root mean square of the limit law. The matrix term is "
    "taken in Frobenius norm, which is at least its operator norm and at most n + d times that. " + MOVES
)
_WITNESS = {"n": 1, "d": 1, "A": [[0.0]], "B": [[1.0]], "S": [[1.0]], "R": [[1.0]], "K": [[0.5]]}
_WITNESS |= {"K_play": [[0.0]], "sigma_w": 1.0, "sigma_eta": 1.0}
_EXPLANATION = (
    "The factor 1 + ‖K_eval‖² stands under the root, on the last term alone, while the proof has it outside. "
    "With A = 0 and BK_eval = ½, the left side grows as K_eval² when B shrinks, and the right side stays "
    "bounded. Theorem 6.1.1 uses the proof's form."
)
_LEFT = r"\|(\Phi^\top\Phi)^{-1/2}\Phi^\top(\Xi-\Psi_+)"
_ROOT = r"\sigma_w\sqrt{\tau^2\rho^4\|\Sigma_0\|+\|P_\infty\|+\sigma_\eta^2\|B\|^2"
_INSIDE, _OUTSIDE = _ROOT + r"(1+\|K\|^2)}", _ROOT + r"}(1+\|K\|^2)"
_USES = ["prop-6.1.5", "lem-6.1.6/b"]
_REPAIRS = ["prop-6.1.5/a", "prop-6.1.5/b-corrected", "lem-6.1.6/b-corrected"]


def _terms(setting: Setting, tau: float, rho: float) -> dict[str, Any]:
    return symbol_values(setting, ["K_play"], tau, rho)


@lq.rate(
    _FAMILY,
    along=_SMALL_B,
    logs={"reach": 2},
    id="prop-6.1.7/a",
    source="Tu (2019), Proposition 6.1.7",
    latex=_LEFT + r"q\| \leq \tilde{O}(1)(n+d)" + _INSIDE + r"\|Q\|_F",
    uses=_USES,
    reading=_READING,
    erratum=lq.Erratum("typo", _EXPLANATION, "prop-6.1.7/a-corrected"),
    witness=_WITNESS,
)
def vector(setting: Setting, tau: float, rho: float) -> Any:
    """The martingale term along q is of order (n + d)σ_w‖Q‖_F.

    Under the hypotheses of Proposition 6.1.5, with probability 1 − δ and up to logarithms,
    ‖(ΦᵀΦ)^(−½)Φᵀ(Ξ − Ψ₊)q‖ ≤ (n + d)σ_w √(τ²ρ⁴‖Σ₀‖ + ‖P∞‖ + σ_η²‖B‖²(1 + ‖K‖²)) ‖Q‖_F.
    """
    bound = VECTOR(**_terms(setting, tau, rho))
    return lq.le(vector_term(setting), bound)


@lq.rate(
    _FAMILY,
    along=_SMALL_B,
    logs={"reach": 2},
    id="prop-6.1.7/b",
    source="Tu (2019), Proposition 6.1.7",
    latex=_LEFT + r"\| \leq \tilde{O}(1)(n+d)^2" + _INSIDE,
    uses=_USES,
    reading=_READING,
    erratum=lq.Erratum("typo", _EXPLANATION, "prop-6.1.7/b-corrected"),
    witness=_WITNESS,
)
def matrix(setting: Setting, tau: float, rho: float) -> Any:
    """The whole martingale term is of order (n + d)²σ_w.

    Under the hypotheses of Proposition 6.1.5, with probability 1 − δ and up to logarithms,
    ‖(ΦᵀΦ)^(−½)Φᵀ(Ξ − Ψ₊)‖ ≤ (n + d)²σ_w √(τ²ρ⁴‖Σ₀‖ + ‖P∞‖ + σ_η²‖B‖²(1 + ‖K‖²)).
    """
    bound = MATRIX(**_terms(setting, tau, rho))
    return lq.le(matrix_term(setting), bound)


@lq.rate(
    _FAMILY,
    along=DIRECTIONS,
    effort=0.3,
    id="prop-6.1.7/a-corrected",
    source="Tu (2019), Proposition 6.1.7, corrected",
    latex=_LEFT + r"q\| \leq \tilde{O}(1)(n+d)" + _OUTSIDE + r"\|Q\|_F",
    uses=_REPAIRS,
    reading=_READING,
)
def vector_corrected(setting: Setting, tau: float, rho: float) -> Any:
    """The martingale term along q is of order (n + d)σ_wσ̄(1 + ‖K‖²)‖Q‖_F.

    This is the first bound of Proposition 6.1.7 with 1 + ‖K‖² outside the root, which leaves σ̄ of (6.1.5).
    """
    bound = VECTOR_CORRECTED(**_terms(setting, tau, rho))
    return lq.le(vector_term(setting), bound)


@lq.rate(
    _FAMILY,
    along=DIRECTIONS,
    effort=0.3,
    id="prop-6.1.7/b-corrected",
    source="Tu (2019), Proposition 6.1.7, corrected",
    latex=_LEFT + r"\| \leq \tilde{O}(1)(n+d)^2" + _OUTSIDE,
    uses=_REPAIRS,
    reading=_READING,
)
def matrix_corrected(setting: Setting, tau: float, rho: float) -> Any:
    """The whole martingale term is of order (n + d)²σ_wσ̄(1 + ‖K‖²).

    This is the second bound of Proposition 6.1.7 with 1 + ‖K‖² outside the root, which leaves σ̄ of (6.1.5).
    """
    bound = MATRIX_CORRECTED(**_terms(setting, tau, rho))
    return lq.le(matrix_term(setting), bound)
