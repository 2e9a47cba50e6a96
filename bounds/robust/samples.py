"""Corollary 5.2.10: least squares from independent rollouts, followed by robust synthesis."""

import math
from typing import Any

import numpy as np
import sympy
from numpy import ndarray
from numpy.random import Generator
from scipy.special import gammaincinv

import lqrcheck as lq
from lqrcheck.algorithms import robust_objective
from lqrcheck.linalg import norm, sigma_min
from lqrcheck.systems import Optimum

from .. import THESIS
from ..identification.laws import bartlett
from .relative_error import NOTATION, RELATIVE_ERROR, relative_error, within
from .synthesis import points, settled

_n, _d, _N, _delta, _sigma_w, _sigma_u, _gramian, _gain, _resolvent = sympy.symbols(
    "n d N delta sigma_w sigma_u gramian gain resolvent", positive=True
)
_ERROR = _sigma_w * _resolvent * (1 / sympy.sqrt(_gramian) + _gain / _sigma_u) * sympy.sqrt((_n + _d) / _N)
_SAMPLES = (_n + _d) * _sigma_w**2 * _resolvent**2 * (1 / _gramian + _gain**2 / _sigma_u**2)
# What the proof gives for C₀ and C₁: from 5ζ and ζ ≤ 1/5, with n + 2d ≤ 2(n + d) and (a + b)² ≤ 2(a² + b²).
_C_0, _C_1 = 5 * 16 * sympy.sqrt(2), (5 * 16) ** 2 * 2 * 2

RATE = lq.Formula(_ERROR * sympy.sqrt(sympy.log(1 / _delta)), NOTATION)
SAMPLES = lq.Formula(_C_1 * _SAMPLES * sympy.log(1 / _delta), NOTATION)
CORRECTED_BOUND = lq.Formula(_C_0 * _ERROR * sympy.sqrt(sympy.log(36 / _delta)), NOTATION)
CORRECTED_SAMPLES = lq.Formula(_C_1 * _SAMPLES * sympy.log(36 / _delta), NOTATION)
REGRESSION_SAMPLES = lq.Formula(8 * (_n + _d) + 16 * sympy.log(4 / _delta))


def _root_covariance(A: ndarray, B: ndarray, T: int, sigma_w: float, sigma_u: float) -> ndarray:
    """A triangular F with FFᵀ = σ_u²G_TG_Tᵀ + σ_w²F_TF_Tᵀ, the covariance of x_T."""
    fresh, root = np.hstack([sigma_u * B, sigma_w * np.eye(len(A))]), np.zeros((len(A), 0))
    for _ in range(T):
        root = np.linalg.qr(np.hstack([A @ root, fresh]).T).R.T
    return root


def estimates(
    A: ndarray, B: ndarray, T: int, N: int,
    sigma_w: float, sigma_u: float, trials: int, rng: Generator, rarity: float = 1,
) -> list[tuple[ndarray, ndarray]]:  # fmt: skip
    """Draws of the estimate (Â, B̂) of (3.1.1), from its exact law, at a cost free of N ≥ n + d.

    A rotation of the N samples leaves n + d that matter, whose regressors are the Bartlett factor of their
    Wishart matrix. The draws are conditioned on its last pivot being among the smallest share `rarity`.
    """
    n, d = B.shape
    Z = bartlett(rng, trials, n + d, N)
    Z[:, -1, -1] = np.sqrt(2 * gammaincinv((N - n - d + 1) / 2, rarity * rng.random(trials)))
    Z = np.concatenate([_root_covariance(A, B, T, sigma_w, sigma_u) @ Z[:, :n], sigma_u * Z[:, n:]], axis=1)
    errors = sigma_w * rng.standard_normal((trials, n, n + d)) @ np.linalg.inv(Z)
    return [(A + E[:, :n], B + E[:, n:]) for E in errors]


def _terms(best: Optimum, T: int, sigma_w: float, sigma_u: float) -> dict[str, Any]:
    """The symbols of the formulas, but for N and δ."""
    (n, d), gramian = best.B.shape, sigma_min(_root_covariance(best.A, best.B, T, sigma_w, sigma_u)) ** 2
    system = {"gramian": gramian, "gain": norm(best.K), "resolvent": best.resolvent}
    return system | {"n": n, "d": d, "sigma_w": sigma_w, "sigma_u": sigma_u}


def _error_bounds(terms: dict[str, Any], N: int, delta: float) -> tuple[float, float]:
    """ε_A and ε_B of Proposition 3.1.1, which the synthesis is given."""
    common = 16 * terms["sigma_w"] * math.sqrt((terms["n"] + 2 * terms["d"]) * math.log(36 / delta) / N)
    return common / math.sqrt(terms["gramian"]), common / terms["sigma_u"]


def _rare_errors(
    A: ndarray, B: ndarray, S: ndarray, R: ndarray, T: int, N: int, delta: float,
    sigma_w: float, sigma_u: float, trials: int, rng: Generator,
) -> ndarray:  # fmt: skip
    """The synthesised controller's relative error on an event of probability 2δ, or 0 if there is none."""
    best, drawn = Optimum(A, B, S, R), estimates(A, B, T, N, sigma_w, sigma_u, trials, rng, rarity=2 * delta)
    eps = _error_bounds(_terms(best, T, sigma_w, sigma_u), N, delta)
    return np.array([relative_error(best, points(best, *estimate, *eps)[0].controller) for estimate in drawn])


@lq.rate(
    lq.families.lqr(n=1, d=1, scale=2).extend(
        "stable scalar systems with little noise, identified from n + d rollouts",
        A=lq.inputs.unconstrained(lambda draw: np.array([[draw.real("value", 0.3, 0.7)]]), ("n", "n")),
        T=(1, 3),
        N=lambda n, d: n + d,
        sigma_w=lq.inputs.positive(1e-16, 1e-8, default=1.0),
        share=lq.inputs.positive(1e-4, 1, default=0.05),
        delta=lambda share, sigma_w: min(share * sigma_w, 0.5),
    ),
    along={"sigma_w": [1e-8, 1e-10, 1e-12, 1e-14, 1e-16]},
    delta=0.5,
    measure=_rare_errors,
    id=THESIS.statement("cor-5.2.10"),
    latex=[RELATIVE_ERROR, "C_0", RATE, r"\quad\text{if}\quad N \geq", SAMPLES],
    reading="δ is `share` times σ_w, and at most ½. The estimate is drawn from its exact law, given an event "
    "of probability 2δ on which the regressors are nearly collinear, so the median error is at most the "
    "(1 − δ)-quantile. The synthesis is given the ε_A and ε_B of Proposition 3.1.1, and two taps solve it "
    "as they tend to 0. C₁ is the proof's 25600, and any other value is met once σ_w is small enough.",
    uses=["prop-3.1.1", "thm-5.2.8"],
    erratum=lq.Erratum(
        "missing hypothesis",
        "The statement leaves out the condition N ≥ 8(n + d) + 16 log(4/δ), which its proof uses. As σ_w/σ_u "
        "falls it allows N = n + d, where the estimate (3.1.1) exists but has heavy tails. With A = ½, "
        "B = S = R = T = σ_u = 1, N = 2 and σ_w = 1e-3, it allows δ = 1e-7, yet the controller is unstable "
        "with probability above 1e-4. The repair adds that condition. For log(1/δ), which vanishes as δ → 1, "
        "it has the log(36/δ) of Proposition 3.1.1, which the proof quotes as log(32/δ).",
        "cor-5.2.10/corrected",
        "edge",
    ),
    witness={"A": 0.5, "B": 1, "S": 1, "R": 1, "T": 1, "sigma_w": 1e-3, "sigma_u": 1.0, "share": 1e-4},
    effort=0.5,
)
def end_to_end(
    measured: ndarray, A: ndarray, B: ndarray, S: ndarray, R: ndarray,
    T: int, N: int, delta: float, sigma_w: float, sigma_u: float,
) -> lq.Relation:  # fmt: skip
    """Robust synthesis from N rollouts is sub-optimal by O(1/√N), with probability 1 − δ.

    λ_G is the least eigenvalue of the covariance of x_T, K is the optimal gain, and ℜ_M = (zI − M)⁻¹, whose
    norm the hypothesis calls h. C₀ is universal, as is the C₁ that the thesis has in place of 25600.
    """
    terms = _terms(Optimum(A, B, S, R), T, sigma_w, sigma_u) | {"delta": delta}
    lq.assume(lq.ge(N, SAMPLES(**terms)), "N ≥ C₁(n + d)σ_w²h²(1/λ_G + ‖K‖²/σ_u²) log(1/δ)")
    return lq.le(measured, RATE(N=N, **terms))


def _certified_errors(
    A: ndarray, B: ndarray, S: ndarray, R: ndarray, T: int, N: int, delta: float,
    sigma_w: float, sigma_u: float, trials: int, rng: Generator,
) -> ndarray:  # fmt: skip
    """The relative error of one certified trial's controller, for them all, and ∞ for any other trial."""
    best, drawn = Optimum(A, B, S, R), estimates(A, B, T, N, sigma_w, sigma_u, trials, rng)
    terms = _terms(best, T, sigma_w, sigma_u)
    (eps_A, eps_B), bound = _error_bounds(terms, N, delta), CORRECTED_BOUND(N=N, delta=delta, **terms)

    def certified(A_hat: ndarray, B_hat: ndarray) -> bool:
        close = norm(A_hat - A) <= eps_A and norm(B_hat - B) <= eps_B
        return close and within(best, robust_objective(A_hat, B_hat, S, R, eps_A, eps_B, best.K), bound)

    safe = np.array([certified(*estimate) for estimate in drawn])
    data = *drawn[safe.argmax()], eps_A, eps_B
    better = min(points(best, *data), key=lambda point: point.objective)
    return np.where(safe, relative_error(best, settled(best, better, *data).controller), np.inf)


def _fewest(_best: Optimum, T: int, delta: float, sigma_w: float, sigma_u: float) -> int:
    terms = _terms(_best, T, sigma_w, sigma_u) | {"delta": delta}
    return math.ceil(max(CORRECTED_SAMPLES(**terms), REGRESSION_SAMPLES(**terms)) / lq.inputs.INSIDE)


def _rollouts(draw: lq.Draw, _least: int) -> int:
    return _least * draw.choice("multiple", (1, 1, 1, 10, 1000))


@lq.whp(
    lq.families.lqr(n=(1, 4), d=(1, 8), margin=1e-3, coupling=10, scale=1e2).extend(
        T=(1, 6),
        delta=lq.inputs.scalar(0.02, 0.999, default=0.05),
        N=lq.Input(_rollouts, (), lambda N: N >= 1, "≥ 1", integer=True, default=_fewest),
        _best=Optimum,
        _least=_fewest,
    ),
    delta="delta",
    measure=_certified_errors,
    id=THESIS.statement("cor-5.2.10/corrected", at="Corollary 5.2.10, corrected"),
    repairs="cor-5.2.10",
    latex=[RELATIVE_ERROR, CORRECTED_BOUND, r"\quad\text{if}\quad N \geq", CORRECTED_SAMPLES],
    reading="The constants are those that the proof gives. The estimate is drawn from its exact law, since N "
    "is beyond simulation. A trial counts as a failure unless it is certified: its errors are within ε_A and "
    "ε_B, and the objective at the point of Lemma 5.2.9, which bounds the optimum of (5.2.18), is within the "
    "bound. The tightness is that of the true closed-loop cost. For that, the first certified trial of each "
    "batch is synthesised as in thm-5.2.8, and stands for the others.",
    uses=["prop-3.1.1", "thm-5.2.8"],
    effort=0.25,
)
def end_to_end_with_enough_rollouts(
    measured: ndarray, A: ndarray, B: ndarray, S: ndarray, R: ndarray,
    T: int, N: int, delta: float, sigma_w: float, sigma_u: float,
) -> lq.Relation:  # fmt: skip
    """The end-to-end bound holds once N also suffices for least squares.

    That takes N ≥ 8(n + d) + 16 log(4/δ). The symbols and the probability 1 − δ are those of cor-5.2.10.
    """
    terms = _terms(Optimum(A, B, S, R), T, sigma_w, sigma_u) | {"delta": delta}
    lq.assume(lq.ge(float(N), REGRESSION_SAMPLES(**terms)), "N ≥ 8(n + d) + 16 log(4/δ)")
    lq.assume(lq.ge(float(N), CORRECTED_SAMPLES(**terms)), "N ≥ C₁(n + d)σ_w²h²(1/λ_G + ‖K‖²/σ_u²) log(36/δ)")
    return lq.le(measured, CORRECTED_BOUND(N=N, **terms))
