"""Inverses, determinants and matrix roots."""

import math
from typing import Any

import numpy as np
import scipy
from flint import arb, arb_mat, ctx

from lqrcheck.errors import InputError, NoSolutionError, UndecidedError
from lqrcheck.linalg import _balls
from lqrcheck.linalg._balls.matrices import symmetric_part, tightest
from lqrcheck.linalg._escalation import FLOAT_ONLY, enclose, in_balls, require_finite
from lqrcheck.linalg._kernels import arithmetic
from lqrcheck.linalg._spectra import RESOLUTION, symmetric
from lqrcheck.linalg.arguments import FLOAT, MAX_DIMENSION, matrices, matrix, square_matrix

_LAPACK_FROM = 16
_EPS = np.finfo(float).eps


def _solve(A: np.ndarray, B: np.ndarray, name: str) -> np.ndarray:
    if A.dtype == FLOAT:
        if len(A) >= _LAPACK_FROM:
            require_finite(**{name: A, "B": B})
            factors, _, X, singular = scipy.linalg.lapack.dgesv(A, B)
            size = np.abs(A).sum(axis=0).max()
            if (
                not singular
                and scipy.linalg.lapack.dgecon(factors, size)[0] > RESOLUTION
                and np.isfinite(X).all()
            ):
                return np.ascontiguousarray(X)
        X = np.empty(B.shape)
        if len(A) <= MAX_DIMENSION and arithmetic.solve(A, B, X):
            return X
    return in_balls(
        f"the inverse of {name}", lambda A, B: _balls.matrices.solve(A, B, name), **{name: A, "B": B}
    )


def solve(A: Any, B: Any) -> np.ndarray:
    """Return A⁻¹B. If B is a vector, so is the result."""
    left, right = matrices(A=A, B=B)
    if left.shape != (len(right), len(right)):
        raise InputError(
            f"A must be square with as many rows as B, but A is {left.shape} and B is {right.shape}"
        )
    X = _solve(left, right, "A")
    return X[:, 0] if right is not B and np.ndim(B) == 1 else X


def inv(M: Any) -> np.ndarray:
    """Return M⁻¹."""
    M = square_matrix(M, "M")
    I = np.zeros(M.shape)
    I.flat[:: len(M) + 1] = 1
    return _solve(M, I, "M")


def _ball_pinv(M: arb_mat) -> arb_mat:
    if M.nrows() == M.ncols():
        return _balls.matrices.solve(M, _balls.matrices.identity(M.nrows()), "M")
    if M.nrows() < M.ncols():
        return _ball_pinv(M.transpose()).transpose()
    with ctx.workprec(2 * ctx.prec + 64):
        gram = M.transpose() * M
    return _balls.matrices.solve(gram, M.transpose(), "M must have full rank, but its Gram matrix")


def pinv(M: Any) -> np.ndarray:
    """Return the Moore–Penrose pseudo-inverse.

    In float64, singular values under max(m, n) ε ‖M‖ count as zero. In balls, M must have full rank.
    """
    M = matrix(M, "M")
    if M.dtype == FLOAT:
        require_finite(M=M)
        U, values, Vt = np.linalg.svd(M, full_matrices=False)
        kept = values > max(M.shape) * _EPS * values[0]
        if (values[kept] >= RESOLUTION * values[0]).all():
            return Vt[kept].T / values[kept] @ U[:, kept].T
    return in_balls("the pseudo-inverse", _ball_pinv, M=M)


def _condition(M: np.ndarray) -> float:
    """Return the condition number of a float64 matrix, which is infinite if it is singular."""
    values = np.linalg.svd(M, compute_uv=False).tolist()
    return values[0] / values[-1] if values[-1] else math.inf


def det(M: Any) -> Any:
    """Return the determinant."""
    M = square_matrix(M, "M")
    if M.dtype == FLOAT:
        require_finite(M=M)
        with np.errstate(over="ignore"):
            value = np.linalg.det(M)
        if np.isfinite(value) and (FLOAT_ONLY.get() or _condition(M) * RESOLUTION < 1):
            return value
    return in_balls("the determinant", _balls.matrices.det, M=M)


def _ball_logdet(M: arb_mat) -> arb:
    value = _balls.matrices.det(M)
    if value <= 0:
        raise NoSolutionError("logdet needs a positive determinant, but that of M is not")
    if not value > 0:
        raise UndecidedError("the sign of the determinant of M is undecided")
    return value.log()


def logdet(M: Any) -> Any:
    """Return log det M. The determinant must be positive."""
    M = square_matrix(M, "M")
    if M.dtype == FLOAT:
        require_finite(M=M)
        sign, value = np.linalg.slogdet(M)
        if sign > 0 and (FLOAT_ONLY.get() or _condition(M) * RESOLUTION < min(1, abs(value))):
            return value
    return in_balls("the log-determinant", _ball_logdet, M=M)


def _ball_cholesky(M: arb_mat, name: str = "M") -> arb_mat:
    factor = tightest(lambda level: _balls.matrices.cholesky(symmetric_part(M)), M)
    if factor is not None:
        return factor
    if _balls.spectra.eigenvalues(symmetric_part(M), ctx.prec)[0] <= 0 or _balls.matrices.det(M).is_zero():
        raise NoSolutionError(f"{name} must be positive definite, but it is not")
    raise UndecidedError(f"{name} is too close to singular to be sure that it is positive definite")


def cholesky(M: Any) -> np.ndarray:
    """Return the lower triangular F with FFᵀ = M, for a symmetric positive definite M."""
    M, part = symmetric(M, "M")
    if M.dtype == FLOAT:
        factor, failed = scipy.linalg.lapack.dpotrf(part, 1)
        if not failed and (FLOAT_ONLY.get() or _condition(factor / np.sqrt(np.diag(part))[:, None]) < 1e4):
            return np.ascontiguousarray(factor)
    return in_balls("the Cholesky factor", _ball_cholesky, M=M)


def sqrtm(M: Any) -> np.ndarray:
    """Return the PSD square root of a symmetric PSD M. Eigenvalues below zero by round-off count as zero."""
    M, part = symmetric(M, "M")
    values, Q = np.linalg.eigh(part)
    blur = 0 if M.dtype == FLOAT else sum(float(ball.rad()) for ball in M.flat)
    if values[0] < -1e-10 * values[-1] - blur:
        raise NoSolutionError(f"M must be positive semidefinite, but it has the eigenvalue {values[0]:.3g}")
    if M.dtype != FLOAT:
        return enclose(lambda M: _balls.spectra.square_root(symmetric_part(M)), M=M)
    half = Q * np.maximum(values, 0) ** 0.25
    return half @ half.T


def _ball_metric(X: arb_mat, Y: arb_mat) -> arb:
    with ctx.workprec(ctx.prec + _balls.matrices.GUARD_BITS[0]):
        F, G = _ball_cholesky(X, "X"), _ball_cholesky(Y, "Y")
        stretches = (
            _balls.spectra.norm(_balls.matrices.solve(F, G, "X"), ctx.prec),
            _balls.spectra.norm(_balls.matrices.solve(G, F, "Y"), ctx.prec),
        )
        return (2 * _balls.matrices.largest(stretches).log()).nonnegative_part()


def invariant_metric(X: Any, Y: Any) -> Any:
    """Return δ∞(X, Y) = ‖log(X^(−½) Y X^(−½))‖, for symmetric positive definite X and Y."""
    X, Y = matrices(X=X, Y=Y)
    (X, first), (Y, second) = symmetric(X, "X"), symmetric(Y, "Y")
    if X.shape != Y.shape:
        raise InputError(f"Y must have the shape of X, {X.shape}, but its shape is {Y.shape}")
    if X.dtype == FLOAT:
        up, _, failed = scipy.linalg.lapack.dsygv(second, first, jobz="N")
        down, _, also_failed = scipy.linalg.lapack.dsygv(first, second, jobz="N")
        if not (failed or also_failed):
            value = abs(np.log(max(up[-1], down[-1])))
            if FLOAT_ONLY.get() or max(_condition(first), _condition(second)) * RESOLUTION < min(1, value):
                return value
    return in_balls("the invariant metric", _ball_metric, X=X, Y=Y)
