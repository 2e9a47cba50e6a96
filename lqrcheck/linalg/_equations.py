"""Stability, and the discrete Lyapunov and Riccati equations."""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from flint import arb_mat

from lqrcheck.errors import InputError, LqrcheckError, NoSolutionError
from lqrcheck.linalg import _balls
from lqrcheck.linalg._balls.matrices import symmetric_part
from lqrcheck.linalg._escalation import FLOAT_ONLY, in_balls, require_finite
from lqrcheck.linalg._kernels.doubling import (
    GAIN,
    LYAPUNOV,
    SOLVED,
    STABILITY,
    UNSTABLE,
    UNSURE,
    VALUE,
    solve_each,
)
from lqrcheck.linalg._kernels.norms import DEFINITE, classify_cost
from lqrcheck.linalg._spectra import spectral_radius
from lqrcheck.linalg.arguments import (
    COST_PRECISION,
    FLOAT,
    as_array,
    cost_and_definiteness,
    matrices,
    matrix,
    require_shape,
)

_SQUARE = "to be square"
_NOTHING = np.zeros((1, 0, 0))
_UNUSED = _NOTHING[0]


def is_stable(L: Any) -> bool:
    """Tell whether ρ(L) < 1. An eigenvalue on the unit circle is not stable."""
    L = matrix(L, "L")
    require_shape(L, "L", (len(L), len(L)), _SQUARE)
    if L.dtype == FLOAT:
        status = solve_each(L[None], _NOTHING, _UNUSED, _UNUSED, STABILITY, _NOTHING)
        if status != UNSURE:
            return status == SOLVED
        if FLOAT_ONLY.get():
            return bool(spectral_radius(L) < 1)
    return in_balls("the stability of L", _balls.stability.is_stable, L=L)


def dlyap(L: Any, M: Any) -> np.ndarray:
    """Solve LᵀPL − P + M = 0, so that P = Σ (Lᵀ)ᵏ M Lᵏ. L must be stable.

    scipy's `solve_discrete_lyapunov` takes Lᵀ in place of L.
    """
    L, M = matrices(L=L, M=M)
    shape = (len(L), len(L))
    require_shape(L, "L", shape, _SQUARE)
    require_shape(M, "M", shape, "to match L")
    if L.dtype == FLOAT:
        P = np.empty(shape)
        status = solve_each(L[None], _NOTHING, M, _UNUSED, LYAPUNOV, P[None])
        if status == SOLVED:
            return P
        if status == UNSTABLE:
            raise NoSolutionError(_balls.equations.UNSTABLE)
    return in_balls("dlyap(L, M)", _balls.equations.dlyap, L=L, M=M)


def _has_curvature(A: np.ndarray, B: np.ndarray, S: np.ndarray, R: np.ndarray) -> bool:
    """Tell whether R + BᵀVB is clearly invertible, which a singular R leaves in doubt."""
    V = np.empty(A.shape)
    solve_each(A[None], B[None], S, R, VALUE, V[None])
    return classify_cost(R + B.T @ V @ B, np.empty(R.shape), COST_PRECISION) == DEFINITE


def _riccati_in_balls(A: arb_mat, B: arb_mat, S: arb_mat, R: arb_mat, *, gain: bool) -> arb_mat:
    return _balls.equations.riccati(A, B, symmetric_part(S), symmetric_part(R), gain=gain)


def _riccati(A: Any, B: Any, S: Any, R: Any, task: int) -> np.ndarray:
    A, B, S, R = matrices(A=A, B=B, S=S, R=R)
    n, d = len(A), B.shape[1]
    require_shape(A, "A", (n, n), _SQUARE)
    require_shape(B, "B", (n, d), "to match A")
    require_shape(S, "S", (n, n), "to match A")
    require_shape(R, "R", (d, d), "to match B")
    state_cost, _ = cost_and_definiteness(S, "S")
    input_cost, definite = cost_and_definiteness(R, "R")
    if A.dtype == FLOAT and (definite or _has_curvature(A, B, state_cost, input_cost)):
        answer = np.empty((d if task == GAIN else n, n))
        if solve_each(A[None], B[None], state_cost, input_cost, task, answer[None]) == SOLVED:
            return answer
    return in_balls("the Riccati equation", partial(_riccati_in_balls, gain=task == GAIN), A=A, B=B, S=S, R=R)


def dare(A: Any, B: Any, S: Any, R: Any) -> np.ndarray:
    """Return the stabilising solution V of V = AᵀVA − AᵀVB (R + BᵀVB)⁻¹ BᵀVA + S.

    S and R must be symmetric and PSD. Either may be singular, as long as R + BᵀVB is not.
    """
    return _riccati(A, B, S, R, VALUE)


def lqr_gain(A: Any, B: Any, S: Any, R: Any) -> np.ndarray:
    """Return the optimal gain K = −(R + BᵀVB)⁻¹ BᵀVA for u = +Kx, where V = dare(A, B, S, R)."""
    return _riccati(A, B, S, R, GAIN)


def _floats(x: Any, name: str, axes: int) -> np.ndarray:
    array = as_array(x, name) if axes == 3 else matrix(x, name)
    if array.dtype != FLOAT or array.ndim != axes or 0 in array.shape[1:]:
        raise InputError(
            f"{name} must be a float array with {axes} axes, but it is {array.dtype} {array.shape}"
        )
    return array


def _unsolved(answers: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.isnan(answers[:, 0, 0]))


def dlyap_many(Ls: Any, M: Any) -> np.ndarray:
    """Return dlyap(L, M) for each L along the first axis, in float64, with NaN where it is refused."""
    Ls, M = _floats(Ls, "Ls", 3), _floats(M, "M", 2)
    trials, n = Ls.shape[:2]
    require_shape(Ls, "Ls", (trials, n, n), "to hold square matrices")
    require_shape(M, "M", (n, n), "to match Ls")
    require_finite(M=M)
    Ps = np.empty(Ls.shape)
    if solve_each(Ls, np.empty((trials, 0, 0)), M, _UNUSED, LYAPUNOV, Ps) == UNSURE:
        for trial in _unsolved(Ps):
            with suppress(LqrcheckError):
                Ps[trial] = dlyap(Ls[trial], M)
    return Ps


def lqr_gain_many(As: Any, Bs: Any, S: Any, R: Any) -> np.ndarray:
    """Return lqr_gain(A, B, S, R) for each pair along the first axis, with NaN where it is refused."""
    As, Bs, S, R = _floats(As, "As", 3), _floats(Bs, "Bs", 3), _floats(S, "S", 2), _floats(R, "R", 2)
    trials, n, d = len(As), As.shape[1], Bs.shape[2]
    require_shape(As, "As", (trials, n, n), "to hold square matrices")
    require_shape(Bs, "Bs", (trials, n, d), "to match As")
    require_shape(S, "S", (n, n), "to match As")
    require_shape(R, "R", (d, d), "to match Bs")
    state_cost, _ = cost_and_definiteness(S, "S")
    input_cost, definite = cost_and_definiteness(R, "R")
    Ks = np.full((trials, d, n), np.nan)
    if definite:
        solve_each(As, Bs, state_cost, input_cost, GAIN, Ks)
    for trial in _unsolved(Ks):
        with suppress(LqrcheckError):
            Ks[trial] = lqr_gain(As[trial], Bs[trial], S, R)
    return Ks
