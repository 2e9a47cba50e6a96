"""Proposition 6.1.7: the two martingale terms in the error of LSTD-Q."""

from typing import Any

import numpy as np
import sympy

import lqrcheck as lq

from .. import THESIS
from .families import DIRECTIONS, MOVES, VARIED, movable, with_memoryless
from .inequality import MARTINGALE
from .setting import NOTATION, Setting, lift, symbol_values

_n, _d, _tau, _rho, _w, _eta = sympy.symbols("n d tau rho sigma_w sigma_eta", positive=True)
_B, _K, _Q, _P, _Sigma_0 = sympy.symbols("B K Q P Sigma_0", positive=True)
_state = _tau**2 * _rho**4 * _Sigma_0 + _P
_inside = _w * sympy.sqrt(_state + _eta**2 * _B**2 * (1 + _K**2))
_outside = _w * sympy.sqrt(_state + _eta**2 * _B**2) * (1 + _K**2)

VECTOR = lq.Formula((_n + _d) * _inside * _Q, NOTATION)
MATRIX = lq.Formula((_n + _d) ** 2 * _inside, NOTATION)
VECTOR_CORRECTED = lq.Formula((_n + _d) * _outside * _Q, NOTATION)
MATRIX_CORRECTED = lq.Formula((_n + _d) ** 2 * _outside, NOTATION)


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


_WITNESS = {"n": 1, "d": 1, "A": [[0.0]], "B": [[1.0]], "S": [[1.0]], "R": [[1.0]], "K": [[0.5]]}
_WITNESS |= {"K_play": [[0.0]], "sigma_w": 1.0, "sigma_eta": 1.0}
_EXPLANATION = (
    "The factor 1 + ‖K_eval‖² stands under the root, on the last term alone, while the proof has it outside. "
    "With A = 0 and BK_eval = ½, the left side grows as K_eval² when B shrinks, and the right side stays "
    "bounded. Theorem 6.1.1 uses the proof's form."
)
_USES = ["prop-6.1.5", "lem-6.1.6/b"]
#: A repair is checked in every direction, and with no logarithm allowed.
_REPAIR: dict[str, Any] = {"along": DIRECTIONS, "logs": {}, "effort": 0.3}
_REPAIR["uses"] = ["prop-6.1.5/a", "prop-6.1.5/b-corrected", "lem-6.1.6/b-corrected"]


@lq.rate(
    movable(with_memoryless(VARIED)),
    along={"reach": DIRECTIONS["reach"][1]},
    logs={"reach": 2},
    id=THESIS.statement("prop-6.1.7/a"),
    latex=[rf"\|{MARTINGALE}q\| \leq \tilde{{O}}(1)", VECTOR],
    uses=_USES,
    reading="T exceeds 10⁷, so the measured side is the exact root mean square of the limit law. The matrix "
    "term is taken in Frobenius norm, which is at least its operator norm and at most n + d times that. "
    + MOVES,
    erratum=lq.Erratum("typo", _EXPLANATION, "prop-6.1.7/a-corrected"),
    witness=_WITNESS,
)
def vector(setting: Setting, tau: float, rho: float) -> Any:
    """The martingale term along q is of order (n + d)σ_w‖Q‖_F.

    It holds under the hypotheses of Proposition 6.1.5, with probability 1 − δ and up to logarithms.
    """
    terms = symbol_values(setting, ["K_play"], tau, rho)
    return lq.le(vector_term(setting), VECTOR(**terms))


@vector.restated(
    id=THESIS.statement("prop-6.1.7/b"),
    latex=[rf"\|{MARTINGALE}\| \leq \tilde{{O}}(1)", MATRIX],
    uses=_USES,
    erratum=lq.Erratum("typo", _EXPLANATION, "prop-6.1.7/b-corrected"),
    witness=_WITNESS,
)
def matrix(setting: Setting, tau: float, rho: float) -> Any:
    """The whole martingale term is of order (n + d)²σ_w.

    It holds under the hypotheses of Proposition 6.1.5, with probability 1 − δ and up to logarithms.
    """
    terms = symbol_values(setting, ["K_play"], tau, rho)
    return lq.le(matrix_term(setting), MATRIX(**terms))


@vector.amended(replacing={VECTOR: VECTOR_CORRECTED}, **_REPAIR)
def vector_corrected() -> None:
    """The martingale term along q is of order (n + d)σ_wσ̄(1 + ‖K‖²)‖Q‖_F.

    This is the first bound of Proposition 6.1.7 with 1 + ‖K‖² outside the root, which leaves σ̄ of (6.1.5).
    """


@matrix.amended(replacing={MATRIX: MATRIX_CORRECTED}, **_REPAIR)
def matrix_corrected() -> None:
    """The whole martingale term is of order (n + d)²σ_wσ̄(1 + ‖K‖²).

    This is the second bound of Proposition 6.1.7 with 1 + ‖K‖² outside the root, which leaves σ̄ of (6.1.5).
    """
