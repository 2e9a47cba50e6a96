"""Turn what users pass into checked arrays: C-ordered float64, or object arrays of Ball."""

from typing import Any

import numpy as np

from lqrcheck.errors import InputError
from lqrcheck.linalg._balls.number import Ball, as_arb, is_ball, midpoint
from lqrcheck.linalg._balls.recheck import RECHECK
from lqrcheck.linalg._escalation import FLOAT_ONLY, require_finite
from lqrcheck.linalg._kernels.norms import ASYMMETRIC, DEFINITE, INDEFINITE, classify_cost

MAX_DIMENSION = 500
"""The largest state or input dimension that the solvers accept."""

COST_PRECISION = 1e-8
"""The relative round-off allowed in a cost: half the digits of float64, as it may have been computed."""

FLOAT = np.dtype(float)


def _ball_array(array: np.ndarray, name: str) -> np.ndarray:
    entries = array.ravel().tolist()
    for index, entry in enumerate(entries):
        if type(entry) is not Ball:
            if (value := as_arb(entry)) is NotImplemented:
                raise InputError(f"{name} must hold real numbers, but it holds a {type(entry).__name__}")
            entries[index] = Ball(value)
    return np.fromiter(entries, object, len(entries)).reshape(array.shape)


def as_array(x: Any, name: str) -> np.ndarray:
    """Return a real array of any shape."""
    try:
        array = np.asarray(x)
    except ValueError as error:
        raise InputError(f"{name} must be a rectangular array, but its rows differ in length") from error
    if is_ball(array):
        return _ball_array(array, name)
    if array.dtype.kind == "c":
        raise InputError(f"{name} must be real, but it is complex")
    if array.dtype.kind in "biufO":
        try:
            return np.array(array, dtype=float, order="C")
        except (TypeError, ValueError, OverflowError):
            pass
    raise InputError(f"{name} must hold real numbers, but it is {x!r:.60}")


def matrix(x: Any, name: str) -> np.ndarray:
    """Return a matrix. A scalar is 1×1 and a vector is a column. During a recheck it is in balls."""
    if not (type(x) is np.ndarray and x.dtype == FLOAT and x.ndim == 2 and x.size and x.flags.carray):
        x = as_array(x, name)
        if x.ndim > 2 or x.size == 0:
            raise InputError(f"{name} must be a matrix with at least one entry, but its shape is {x.shape}")
        x = x if x.ndim == 2 else x.reshape(-1, 1)
    if (recheck := RECHECK.get()) and recheck.lifting and x.dtype == FLOAT and not FLOAT_ONLY.get():
        return _ball_array(x, name)
    return x


def square_matrix(x: Any, name: str) -> np.ndarray:
    """Return a square matrix."""
    array = matrix(x, name)
    if array.shape[0] != array.shape[1]:
        raise InputError(f"{name} must be square, but its shape is {array.shape}")
    return array


def matrices(**named: Any) -> list[np.ndarray]:
    """Return matrices of one kind: all in balls if any of them holds a ball."""
    arrays = [matrix(x, name) for name, x in named.items()]
    for array in arrays:
        if array.dtype.hasobject:
            return [_ball_array(array, name) for name, array in zip(named, arrays, strict=True)]
    return arrays


def require_shape(M: np.ndarray, name: str, shape: tuple[int, ...], reason: str) -> None:
    """Refuse a matrix of the wrong shape, or one past the limit on dimension."""
    if M.shape != shape:
        raise InputError(f"{name} must have shape {shape} {reason}, but its shape is {M.shape}")
    if shape[-1] > MAX_DIMENSION:
        raise InputError(f"{name} has dimension {shape[-1]}, past the limit of {MAX_DIMENSION}")


def cost_matrix(M: Any, name: str, *, precision: float = COST_PRECISION) -> np.ndarray:
    """Return the symmetric part of M in float64, or refuse an M that is not symmetric and PSD.

    `precision` is the round-off allowed, relative to the largest entry. Balls are judged by midpoint.
    """
    if not 0 <= precision < 1:
        raise InputError(f"precision must be at least 0 and below 1, but it is {precision}")
    return cost_and_definiteness(square_matrix(M, name), name, float(precision))[0]


def cost_and_definiteness(
    M: np.ndarray, name: str, precision: float = COST_PRECISION
) -> tuple[np.ndarray, bool]:
    """Return the `cost_matrix` of a square array, and whether it is clearly definite."""
    symmetric = np.empty(M.shape)
    kind = classify_cost(M if M.dtype == FLOAT else midpoint(M), symmetric, precision)
    if kind == ASYMMETRIC:
        require_finite(**{name: M})
        raise InputError(f"{name} is not symmetric: replace it with ({name} + {name}ᵀ)/2.")
    if kind == INDEFINITE:
        least = np.linalg.eigvalsh(symmetric)[0]
        raise InputError(
            f"{name} is not positive semidefinite: raise its eigenvalue {least:.3g} to 0 or more."
        )
    return symmetric, kind == DEFINITE
