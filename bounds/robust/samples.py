"""Corollary 5.2.10: least squares from independent rollouts, followed by robust synthesis."""

import math
from typing import Any

import numpy as np
import sympy
from numpy import ndarray
from numpy.random import Generator

import lqrcheck as lq
from lqrcheck.algorithms import robust_iir, robust_objective
from lqrcheck.errors import NoSolutionError
from lqrcheck.linalg import norm, sigma_min
from lqrcheck.systems import Optimum

from .. import THESIS
from ..identification.laws import bartlett
from .relative_error import NOTATION, RELATIVE_ERROR, excess, relative_error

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

_PRINTED_DELTA = 0.5


def _root_covariance(A: ndarray, B: ndarray, T: int, sigma_w: float, sigma_u: float) -> ndarray:
    """A triangular F with FFᵀ = σ_u²G_TG_Tᵀ + σ_w²F_TF_Tᵀ, the covariance of x_T."""
    fresh, root = np.hstack([sigma_u * B, sigma_w * np.eye(len(A))]), np.zeros((len(A), 0))
    for _ in range(T):
        root = np.linalg.qr(np.hstack([A @ root, fresh]).T).R.T
    return root


def estimation_errors(
    A: ndarray, B: ndarray, T: int, N: int, sigma_w: float, sigma_u: float, trials: int, rng: Generator
) -> ndarray:
    """Draws of [Â − A, B̂ − B] for the estimate (3.1.1), from its exact law, at a cost free of N.

    A rotation of the N samples leaves min(N, n + d) that matter, whose regressors are the Bartlett
    factor of their Wishart matrix. Where the minimiser is not unique, this is the one of least norm.
    """
    (n, d), count = B.shape, min(N, sum(B.shape))
    Z = bartlett(rng, trials, n + d, N)
    Z = np.concatenate([_root_covariance(A, B, T, sigma_w, sigma_u) @ Z[:, :n], sigma_u * Z[:, n:]], axis=1)
    noise = sigma_w * rng.standard_normal((trials, n, count))
    if count == n + d:
        return noise @ np.linalg.inv(Z)
    truth = np.hstack([A, B])
    return (truth @ Z + noise) @ np.linalg.pinv(Z) - truth


def _terms(best: Optimum, T: int, sigma_w: float, sigma_u: float) -> dict[str, Any]:
    """The symbols of the formulas, but for N and δ."""
    (n, d), gramian = best.B.shape, sigma_min(_root_covariance(best.A, best.B, T, sigma_w, sigma_u)) ** 2
    system = {"gramian": gramian, "gain": norm(best.K), "resolvent": best.resolvent}
    return system | {"n": n, "d": d, "sigma_w": sigma_w, "sigma_u": sigma_u}


def _error_bounds(terms: dict[str, Any], N: int, delta: float) -> tuple[float, float]:
    """ε_A and ε_B of Proposition 3.1.1, which the synthesis is given."""
    common = 16 * terms["sigma_w"] * math.sqrt((terms["n"] + 2 * terms["d"]) * math.log(36 / delta) / N)
    return common / math.sqrt(terms["gramian"]), common / terms["sigma_u"]


def _true_errors(
    A: ndarray, B: ndarray, S: ndarray, R: ndarray, T: int, N: int,
    sigma_w: float, sigma_u: float, trials: int, rng: Generator,
) -> ndarray:  # fmt: skip
    """The relative error of the synthesised controller, which is infinite where there is none."""
    best, n = Optimum(A, B, S, R), len(A)
    eps_A, eps_B = _error_bounds(_terms(best, T, sigma_w, sigma_u), N, _PRINTED_DELTA)

    def outcome(error: ndarray) -> float:
        try:
            solved = robust_iir(A + error[:, :n], B + error[:, n:], S, R, eps_A, eps_B, taps=1)
        except NoSolutionError:
            return np.inf
        return relative_error(best, solved.controller)

    return np.array([outcome(E) for E in estimation_errors(A, B, T, N, sigma_w, sigma_u, trials, rng)])


@lq.rate(
    lq.families.lqr(n=1, d=1, scale=2).extend(
        "stable scalar systems with little noise, identified from one rollout",
        A=lq.inputs.unconstrained(lambda draw: np.array([[draw.real("value", 0.3, 0.7)]]), ("n", "n")),
        T=(1, 3),
        N=(1, 1),
        sigma_w=lq.inputs.positive(1e-16, 1e-8, default=1.0),
    ),
    along={"sigma_w": [1e-8, 1e-10, 1e-12, 1e-14, 1e-16]},
    delta=_PRINTED_DELTA,
    measure=_true_errors,
    id=THESIS.statement("cor-5.2.10"),
    latex=[RELATIVE_ERROR, "C_0", RATE, r"\quad\text{if}\quad N \geq", SAMPLES],
    reading="Checked at δ = ½. The synthesis is given the ε_A and ε_B of Proposition 3.1.1, and least "
    "squares gives its least-norm solution, drawn from its exact law. C₁ is the proof's 25600, and any other "
    "value is met once σ_w is small enough. There ε is so small that the solver's point is within its "
    "tolerance of the infinite-dimensional optimum.",
    uses=["prop-3.1.1", "thm-5.2.8"],
    erratum=lq.Erratum(
        "missing hypothesis",
        "The statement leaves out the condition N ≥ 8(n + d) + 16 log(4/δ), which its proof uses. As σ_w/σ_u "
        "falls it allows N = 1, too few to determine (A, B): for A = ½ and B = S = R = 1 the relative error "
        "stays put while the bound tends to 0. The repair adds that condition, and keeps the proof's "
        "log(36/δ) for log(1/δ), which vanishes as δ → 1.",
        "cor-5.2.10/corrected",
        "edge",
    ),
    witness={"A": 0.5, "B": 1, "S": 1, "R": 1, "T": 1, "N": 1, "sigma_w": 1e-8, "sigma_u": 1.0},
)
def end_to_end(
    measured: ndarray, A: ndarray, B: ndarray, S: ndarray, R: ndarray,
    T: int, N: int, sigma_w: float, sigma_u: float,
) -> lq.Relation:  # fmt: skip
    """Robust synthesis from N rollouts is sub-optimal by O(1/√N), with probability 1 − δ.

    λ_G is the least eigenvalue of the covariance of x_T, K is the optimal gain, and ℜ_M = (zI − M)⁻¹, whose
    norm the hypothesis calls h. C₀ is universal, as is the C₁ that the thesis has in place of 25600.
    """
    terms = _terms(Optimum(A, B, S, R), T, sigma_w, sigma_u) | {"delta": _PRINTED_DELTA}
    lq.assume(lq.ge(N, SAMPLES(**terms)), "N ≥ C₁(n + d)σ_w²h²(1/λ_G + ‖K‖²/σ_u²) log(1/δ)")
    return lq.le(measured, RATE(N=N, **terms))


def _certified_errors(
    A: ndarray, B: ndarray, S: ndarray, R: ndarray, T: int, N: int, delta: float,
    sigma_w: float, sigma_u: float, trials: int, rng: Generator,
) -> ndarray:  # fmt: skip
    """An upper bound on the optimum's relative error, which is infinite where an error exceeds its ε."""
    best, n = Optimum(A, B, S, R), len(A)
    eps_A, eps_B = _error_bounds(_terms(best, T, sigma_w, sigma_u), N, delta)

    def bound(error_A: ndarray, error_B: ndarray) -> float:
        if norm(error_A) > eps_A or norm(error_B) > eps_B:
            return np.inf
        return excess(best, robust_objective(A + error_A, B + error_B, S, R, eps_A, eps_B, best.K))

    errors = estimation_errors(A, B, T, N, sigma_w, sigma_u, trials, rng)
    return np.array([bound(E[:, :n], E[:, n:]) for E in errors])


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
    "is beyond simulation. The measured side bounds the optimum of (5.2.18) from above: it is the objective "
    "at the point of Lemma 5.2.9, and a trial in which an error exceeds its ε counts as a failure.",
    uses=["prop-3.1.1", "thm-5.2.8"],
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
