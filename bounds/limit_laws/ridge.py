"""Lemmas 6.2.13 and 6.2.14: tails and moments of the error of ridge regression."""

from functools import partial
from typing import Any

import numpy as np
import sympy
from numpy.random import Generator

import lqrcheck as lq

from .. import THESIS
from ..identification.laws import BOTH_TAILS, LIKELY, ODDS, QUANTILE, extreme_of_runs
from .setting import CLOSED_LOOPS, ROLLOUTS, Matrix, loop_errors, rollout_errors


def _in_T_and_N(rate: sympy.Expr) -> tuple[lq.Formula, lq.Formula]:
    """Return a rate for one trajectory of length T, and the same for N rollouts."""
    return lq.Formula(rate, {"size": "T"}), lq.Formula(rate, {"size": "N"})


_size, _delta, _p = sympy.symbols("size delta p", positive=True)
LOOP_TAIL, ROLLOUT_TAIL = _in_T_and_N(sympy.sqrt(sympy.log(1 / _delta) / _size))
LOOP_TAIL_CORRECTED, ROLLOUT_TAIL_CORRECTED = _in_T_and_N(sympy.sqrt(sympy.log(2 / _delta) / _size))
LOOP_MOMENT, ROLLOUT_MOMENT = _in_T_and_N(_size ** (-_p / 2))

_CONSTANTS = (
    "The constants may depend on the dimensions, so the error is measured in the Frobenius norm. They are "
    "also allowed to depend on the noise levels, which the lemma does not list; see lem-6.2.13/b."
)
_SIZES = [8, 32, 128, 512, 2048]
_EXTRAS = ODDS | {"p": lq.inputs.scalar(1, 4, default=2.0)}
LOOPS, EPISODES = CLOSED_LOOPS.extend(**_EXTRAS), ROLLOUTS.extend(**_EXTRAS, T=(1, 3))


def loop_error(
    L: Matrix, sigma_w: float, regularization: float, sizes: Matrix, trials: int, rng: Generator
) -> Any:
    """Return ‖L̂(T) - L‖_F."""
    return np.linalg.matrix_norm(loop_errors(L, sigma_w, regularization, sizes, trials, rng))


def loop_tail(
    L: Matrix, sigma_w: float, regularization: float, delta: float, sizes: Matrix, trials: int, rng: Generator
) -> Matrix:
    """Return draws whose median is the (1 - δ)-quantile of ‖L̂(T) - L‖_F."""
    return extreme_of_runs(partial(loop_error, L, sigma_w, regularization, sizes, rng=rng), delta, trials)


@lq.rate(
    LOOPS.extend("closed loops with n in (4, 5), ‖A + BK‖ ≤ 0.6 and scales near 1", n=(4, 5)),
    along={"odds": LIKELY},
    size=16,
    delta=0.5,
    measure=loop_tail,
    batch=128,
    id=THESIS.statement("lem-6.2.13/a"),
    latex=[r"\|\hat{L}(T) - L\| \leq C'", LOOP_TAIL],
    reading="As δ tends to 1, any fixed sample size meets the threshold C log(1/δ), whatever C is. "
    f"{QUANTILE}{_CONSTANTS}",
    erratum=lq.Erratum(
        "missing hypothesis",
        "As δ tends to 1 the bound shrinks like √(1 - δ), but the error has n² coordinates, so its "
        "(1 - δ)-quantile shrinks only like (1 - δ)^(1/n²), and at T = 1 not at all. The lemma holds for "
        "δ ≤ ½, or for every δ with log(2/δ) in place of log(1/δ).",
        "lem-6.2.13/a-corrected",
        "edge",
    ),
    witness={"A": 0.5 * np.eye(4), "B": np.ones((4, 1)), "K": np.zeros((1, 4)), "n": 4, "d": 1},
)
def loop_error_tail(measured: Matrix, delta: float, size: int) -> lq.Relation:
    """A tail bound for ridge regression on a stable trajectory.

    For a ridge λ > 0, any δ in (0, 1) and T ≥ C log(1/δ), the bound holds with probability 1 - δ.
    The constants do not depend on T or δ.
    """
    return lq.le(measured, LOOP_TAIL(delta=delta, size=size))


@loop_error_tail.amended(
    replacing={LOOP_TAIL: LOOP_TAIL_CORRECTED},
    family=LOOPS,
    along={"size": _SIZES, "odds": BOTH_TAILS},
    size=64,
    reading=QUANTILE + _CONSTANTS,
)
def loop_error_tail_corrected() -> None:
    """A tail bound for ridge regression on a trajectory, with log(2/δ).

    For a ridge λ > 0, any δ in (0, 1) and T ≥ C log(2/δ), the bound holds with probability 1 - δ.
    """


def final_loop_error(
    L: Matrix, sigma_w: float, regularization: float, T: int, trials: int, rng: Generator
) -> Any:
    """Return ‖L̂(T) - L‖_F at one T."""
    return loop_error(L, sigma_w, regularization, np.array([T]), trials, rng)[:, 0]


@lq.rate(
    LOOPS.extend(
        "closed loops with n ≤ 3, ‖A + BK‖ ≤ 0.6, λ near 1 and σ_w² = 1/T",
        T=lq.inputs.integer(8, 2048, log=True),
        sigma_w=lambda T: T**-0.5,
        regularization=lq.inputs.positive(0.5, 2, default=1.0),
    ),
    along={"T": _SIZES},
    measure=final_loop_error,
    id=THESIS.statement("lem-6.2.13/b"),
    latex=[r"\mathbb{E}\|\hat{L}(T) - L\|^p \leq C'", LOOP_MOMENT],
    reading="As printed, the constants depend only on L, λ, n and p, so σ_w may shrink as T grows. The error "
    "is measured in the Frobenius norm.",
    erratum=lq.Erratum(
        "typo",
        "The list of what the constants depend on leaves out σ_w. With L = ½, λ = 1 and σ_w² = 1/T, the "
        "ridge term stays as large as the data, and the error tends to 3/14 rather than 0. The bound holds "
        "for each fixed σ_w, which is how the thesis uses it.",
        "lem-6.2.13/b-corrected",
    ),
    witness={"A": [[0.5]], "B": [[1.0]], "K": [[0.0]], "T": 8, "regularization": 1.0, "p": 2.0},
)
def loop_error_moment(measured: Matrix, p: float, T: int) -> lq.Relation:
    """Moments of the error of ridge regression on a stable trajectory.

    The bound holds for a ridge λ > 0, p ≥ 1 and T ≥ C, where C and C' depend only on L, λ, n and p.
    """
    return lq.le(measured**p, LOOP_MOMENT(p=p, size=T))


@loop_error_moment.restated(family=LOOPS, along={"size": _SIZES}, measure=loop_error, reading=_CONSTANTS)
def loop_error_moment_corrected(measured: Matrix, p: float, size: int) -> lq.Relation:
    """Moments of the error of ridge regression, for a fixed noise level.

    The bound holds for a ridge λ > 0, p ≥ 1 and T ≥ C, where C and C' may also depend on σ_w.
    """
    return loop_error_moment(measured, p, size)


def rollout_error(
    A: Matrix, B: Matrix, T: int, sigma_w: float, sigma_eta: float, regularization: float,
    sizes: Matrix, trials: int, rng: Generator,
) -> Any:  # fmt: skip
    """Return ‖Θ̂(N) - Θ‖_F."""
    errors = rollout_errors(A, B, T, sigma_w, sigma_eta, regularization, sizes, trials, rng)
    return np.linalg.matrix_norm(errors)


def rollout_tail(
    A: Matrix, B: Matrix, T: int, sigma_w: float, sigma_eta: float, regularization: float, delta: float,
    sizes: Matrix, trials: int, rng: Generator,
) -> Matrix:  # fmt: skip
    """Return draws whose median is the (1 - δ)-quantile of ‖Θ̂(N) - Θ‖_F."""
    run = partial(rollout_error, A, B, T, sigma_w, sigma_eta, regularization, sizes, rng=rng)
    return extreme_of_runs(run, delta, trials)


@loop_error_tail.restated(
    family=EPISODES.extend(
        "rollouts of length T ≤ 3 with n in (4, 5), ‖A‖ ≤ 0.6 and scales near 1", n=(4, 5)
    ),
    size=12,
    measure=rollout_tail,
    id=THESIS.statement("lem-6.2.14/a"),
    latex=[r"\|\hat{\Theta}(N) - \Theta\| \leq C'", ROLLOUT_TAIL],
    uses=["prop-3.1.1"],
    erratum=lq.Erratum(
        "missing hypothesis",
        "As δ tends to 1 the bound shrinks like √(1 - δ), but the error has n(n + d) coordinates, so its "
        "(1 - δ)-quantile shrinks far more slowly. With T = 1 the bound fails for every δ, since x_0 = 0 "
        "says nothing about A. It holds for T ≥ 2 with log(2/δ) in place of log(1/δ).",
        "lem-6.2.14/a-corrected",
        "edge",
    ),
    witness={"A": 0.5 * np.eye(4), "B": np.ones((4, 1)), "T": 2, "n": 4, "d": 1},
)
def rollout_error_tail(measured: Matrix, delta: float, size: int) -> lq.Relation:
    """A tail bound for ridge regression on many rollouts.

    For a ridge λ > 0, any δ in (0, 1) and N ≥ C log(1/δ), the bound holds with probability 1 - δ.
    The constants do not depend on N or δ.
    """
    return lq.le(measured, ROLLOUT_TAIL(delta=delta, size=size))


@rollout_error_tail.amended(
    replacing={ROLLOUT_TAIL: ROLLOUT_TAIL_CORRECTED},
    family=EPISODES,
    along={"size": _SIZES, "odds": BOTH_TAILS},
    size=32,
    reading=QUANTILE + _CONSTANTS,
    uses=["prop-3.1.1"],
)
def rollout_error_tail_corrected(T: int) -> None:
    """A tail bound for ridge regression on rollouts, with T ≥ 2 and log(2/δ).

    For a ridge λ > 0, any δ in (0, 1) and N ≥ C log(2/δ), the bound holds with probability 1 - δ.
    """
    lq.assume(lq.ge(T, 2), "T ≥ 2")


@lq.rate(
    EPISODES,
    along={"size": _SIZES},
    measure=rollout_error,
    id=THESIS.statement("lem-6.2.14/b"),
    latex=[r"\mathbb{E}\|\hat{\Theta}(N) - \Theta\|^p \leq C'", ROLLOUT_MOMENT],
    reading="Rollouts start from x_0 = 0, as in Lemma 6.2.9. " + _CONSTANTS,
    erratum=lq.Erratum(
        "missing hypothesis",
        "With T = 1 the only state that is regressed on is x_0 = 0, so Â = 0 and the error is at least ‖A‖ "
        "for every N. The bound holds for T ≥ 2.",
        "lem-6.2.14/b-corrected",
        "edge",
    ),
    witness={"A": [[0.5]], "B": [[1.0]], "T": 1, "p": 2.0},
)
def rollout_error_moment(measured: Matrix, p: float, size: int) -> lq.Relation:
    """Moments of the error of ridge regression on many rollouts.

    The bound holds for a ridge λ > 0, p ≥ 1 and N large enough, where C' does not depend on N.
    """
    return lq.le(measured**p, ROLLOUT_MOMENT(p=p, size=size))


@rollout_error_moment.amended(reading=_CONSTANTS, uses=["lem-6.2.14/a-corrected"])
def rollout_error_moment_corrected(T: int) -> None:
    """Moments of the error of ridge regression on many rollouts, with T ≥ 2.

    The bound holds for a ridge λ > 0, p ≥ 1 and N large enough.
    """
    lq.assume(lq.ge(T, 2), "T ≥ 2")
