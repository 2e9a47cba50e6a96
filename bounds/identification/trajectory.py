"""Proposition 3.2.1: identification from one trajectory of a system that is at worst marginally stable."""

import math
from functools import partial
from typing import Any

import numpy as np
import sympy
from numpy.random import Generator

import lqrcheck as lq
from lqrcheck.algorithms import identify
from lqrcheck.linalg import lambda_min, logdet, spectral_radius

from .. import THESIS
from .laws import BOTH_TAILS, ODDS, QUANTILE, extreme_of_runs, late_start_covariance, norms

_m, _delta, _growth, _sigma_w, _T, _least = sympy.symbols("m delta growth sigma_w T least", positive=True)
_NOTATION = {"growth": r"\log\det(\Gamma_T \Gamma_{sb}^{-1})", "least": r"\lambda_{\min}(\Gamma_{sb})"}
COMPLEXITY = lq.Formula(sympy.log(1 / _delta) + _m + _m * sympy.log(_m / _delta) + _growth, _NOTATION)
ERROR = lq.Formula(_sigma_w * sympy.sqrt(COMPLEXITY.expr / (_T * _least)), _NOTATION)

_DELTA = 0.1


def _terms(A: Any, B: Any, T: int, k: int, sigma_w: float, sigma_u: float, delta: float) -> dict[str, Any]:
    """The formulas' arguments. Γ_t is block diagonal, and its block σ_u²I cancels in the determinant."""
    late, early = (late_start_covariance(A, B, t, sigma_w, sigma_u) for t in (T, math.ceil(k / 2)))
    least = min(lambda_min(early), sigma_u**2)
    return {"m": sum(B.shape), "delta": delta, "growth": logdet(late) - logdet(early), "least": least}


def _length(A: Any, B: Any, k: int, sigma_w: float, sigma_u: float, c_0: float, delta: float) -> int:
    """The least T that meets (3.2.1), whose right side grows with log T."""
    T = k
    for _ in range(30):
        needed = math.ceil(c_0 * k * COMPLEXITY(**_terms(A, B, T, k, sigma_w, sigma_u, delta)))
        if needed <= T:
            break
        T = needed
    return T


def _dynamics(draw: lq.Draw, n: int, margin: float) -> np.ndarray:
    """A matrix with ρ(A) ≤ 1 − margin, whose pattern stays the same as n grows."""
    mix, shift = draw.unit("mix"), np.eye(n, k=1)
    shapes = {
        "chain": mix * np.eye(n) + (1 - mix) * shift,
        "ring": mix * np.eye(n) + (1 - mix) * (shift + np.eye(n, k=1 - n)),
        "Jordan blocks": np.eye(n) + mix * shift * (np.arange(n) % 2),
    }
    return draw.choice("sign", (1, -1)) * (1 - margin) * shapes[draw.choice("shape", list(shapes))]


TRAJECTORIES = lq.Family(
    "chains, rings and 2 × 2 Jordan blocks with n, d ≤ 3, margins down to 1e-4 and k ≤ 4",
    n=(1, 3),
    d=(1, 3),
    k=lq.inputs.integer(1, 4, default=1),
    margin=lq.inputs.positive(1e-4, 0.9),
    gain=lq.inputs.positive(0.1, 3),
    sigma_w=lq.inputs.positive(0.5, 2, default=1.0),
    sigma_u=lq.inputs.positive(0.5, 2, default=1.0),
    c_0=lq.inputs.positive(1, 2, default=1.0),
    A=lq.inputs.unconstrained(_dynamics, ("n", "n")),
    B=lq.inputs.unconstrained(lambda draw, n, d, gain: gain * np.eye(n, d), ("n", "d")),
    T=lq.Input(partial(_length, delta=_DELTA), (), integer=True),
).as_plant()


def errors(A: Any, B: Any, T: int, sigma_w: float, sigma_u: float, trials: int, rng: Generator) -> np.ndarray:
    """max{‖Â − A‖, ‖B̂ − B‖} for the estimate (3.0.3) from the steps t = 1, ..., T."""
    A_hat, B_hat = identify(
        A, B, steps=T, rng=rng, trials=trials, sigma_w=sigma_w, sigma_u=sigma_u, burn_in=1
    )
    return np.maximum(norms(A_hat - A), norms(B_hat - B))


_UP, _DOWN = [2.0, 4.0, 8.0, 64.0, 1024.0], [0.5, 0.1, 1e-2, 1e-4, 1e-6]


@lq.rate(
    TRAJECTORIES,
    along={
        "c_0": [1.0, 2.0, 4.0, 16.0, 256.0],
        "k": [1, 2, 4, 32, 512],
        "n": [1, 2, 4, 12, 48],
        "d": [1, 2, 3, 4, 24],
        "margin": _DOWN,
        "gain": [_DOWN, _UP],
        "sigma_u": [_DOWN, _UP],
    },
    delta=_DELTA,
    measure=errors,
    id=THESIS.statement("prop-3.2.1"),
    latex=[
        r"\max\{\|\hat{A} - A\|, \|\hat{B} - B\|\} \leq c_1", ERROR,
        r"\quad\text{if}\quad T/k \geq c_0 C,\ C =", COMPLEXITY,
    ],
    reading="T is the least that (3.2.1) allows for a given c₀. That constant is unknown, so it is one of "
    f"the directions, from 1 up. The error is judged at δ = {_DELTA}, and prop-3.2.1/tails varies δ.",
)  # fmt: skip
def one_trajectory(
    measured: Any, A: Any, B: Any, T: int, k: int, sigma_w: float, sigma_u: float, c_0: float,
    delta: float = _DELTA,
) -> lq.Relation:  # fmt: skip
    """One trajectory of a stable system identifies (A, B) at the rate 1/√T.

    Let ρ(A) ≤ 1, k ≥ 1 and m = n + d. Let Γ_t be the covariance of (x, u) given the past t steps before, and
    Γ_sb = Γ_⌈k/2⌉. The bound holds with probability 1 − δ. The thesis writes m log(m/δ) + log det(Γ_T Γ_sb⁻¹)
    as log det(Γ̄ Γ_sb⁻¹), with Γ̄ = m Γ_T / δ.
    """
    lq.assume(lq.le(spectral_radius(A), 1), "ρ(A) ≤ 1")
    terms = _terms(A, B, T, k, sigma_w, sigma_u, delta)
    lq.assume(lq.ge(T / k, c_0 * COMPLEXITY(**terms)), "T/k ≥ c₀C")
    return lq.le(measured, ERROR(sigma_w=sigma_w, T=T, **terms))


def tail(
    A: Any, B: Any, T: int, sigma_w: float, sigma_u: float, delta: float, trials: int, rng: Generator
) -> np.ndarray:
    """Draws whose median is the (1 − δ)-quantile of the error."""
    return extreme_of_runs(lambda runs: errors(A, B, T, sigma_w, sigma_u, runs, rng), delta, trials).ravel()


@one_trajectory.amended(
    family=TRAJECTORIES.extend(
        "chains, rings and Jordan blocks with n ≤ 2, d = k = 1 and margins down to 1e-4",
        n=(1, 2),
        d=(1, 1),
        k=lq.inputs.integer(1, 1, default=1),
        T=lq.Input(_length, (), integer=True),
        **ODDS,
    ),
    along={"odds": BOTH_TAILS},
    delta=0.5,
    measure=tail,
    batch=128,
    id=THESIS.statement("prop-3.2.1/tails"),
    reading=QUANTILE + "T is the least that (3.2.1) allows.",
)
def any_confidence() -> None:
    """The single-trajectory rate holds as δ tends to 0 and to 1.

    The constant c₁ of Proposition 3.2.1 does not depend on δ. The symbols are those of prop-3.2.1.
    """
