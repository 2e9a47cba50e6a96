"""Checks on a system's matrices and on the numbers that go with them. Each error names the argument."""

import math
import numbers
from typing import Any

import numpy as np

from lqrcheck.errors import InputError, NoSolutionError, NotBallSafeError
from lqrcheck.linalg import MAX_DIMENSION, is_ball, is_stable, midpoint
from lqrcheck.linalg.arguments import as_array, cost_matrix, matrices

_SHAPES = {"A": "nn", "B": "nd", "S": "nn", "R": "dd", "K": "dn", "V": "nn", "Sigma": "nn"}
_SEMIDEFINITE = ("S", "R", "V", "Sigma")
_MAX_COUNT = 10**12


def system(**named: Any) -> list[np.ndarray]:
    """Check matrices against each other, A and B first. A name's part before "_" gives its role.

    A gain of None is zero, and a flat vector is accepted as the gain of a single input.
    """
    given = {name: value for name, value in named.items() if value is not None or name[0] != "K"}
    arrays = dict(zip(given, matrices(**given), strict=True))
    A, B, *_ = arrays.values()
    size = {"n": len(A), "d": B.shape[1]}
    if max(size.values()) > MAX_DIMENSION:
        raise InputError(f"the limit is {MAX_DIMENSION} states or inputs, but B has shape {B.shape}")
    for name, array in arrays.items():
        values = finite(name, midpoint(array) if array.dtype.hasobject else array)
        role = name.partition("_")[0]
        shape = tuple(size[letter] for letter in _SHAPES[role])
        if role == "K" and np.ndim(named[name]) == 1:
            array = arrays[name] = array.T
        if array.shape != shape:
            raise InputError(f"{name} must have shape {shape}, but its shape is {array.shape}")
        if role in _SEMIDEFINITE:
            cost_matrix(values, name)
    return [arrays[name] if name in arrays else np.zeros(B.T.shape) for name in named]


def float_system(**named: Any) -> list[np.ndarray]:
    """Check matrices as `system` does, for an algorithm that runs in float64 only."""
    return [floats(name, array) for name, array in zip(named, system(**named), strict=True)]


def floats(name: str, value: Any) -> np.ndarray:
    """Return a float64 array of any shape."""
    array = as_array(value, name)
    if array.dtype.hasobject:
        raise NotBallSafeError(f"{name} holds balls, but simulations and batches run in float64 only")
    return array


def finite(name: str, array: np.ndarray) -> np.ndarray:
    if not np.isfinite(array).all():
        raise InputError(f"{name} must be finite, but it holds NaN or infinity")
    return array


def batch(name: str, value: Any, shape: tuple[int, ...]) -> np.ndarray:
    """Return float64 matrices of the given shape behind any leading axes."""
    array = floats(name, value)
    if array.shape[-2:] != shape:
        raise InputError(f"the last two axes of {name} must be {shape}, but its shape is {array.shape}")
    return array


def stable_loop(A: np.ndarray, B: np.ndarray, K: np.ndarray, name: str = "K") -> np.ndarray:
    """Return A + BK, which must be stable."""
    L = A + B @ K
    if not is_stable(L):
        raise NoSolutionError(f"{name} does not stabilise (A, B); the convention is u = +{name} x")
    return L


def count(name: str, value: Any, *, least: int = 1, most: int = _MAX_COUNT) -> int:
    """Return a whole number in range. A float such as 1e6 is accepted."""
    if not (isinstance(value, numbers.Real) and least <= float(value) <= most and value % 1 == 0):
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, but it is {value}")
    return int(value if isinstance(value, int | np.integer) else float(value))


def scale(name: str, value: Any, *, zero: bool = False, infinity: bool = False) -> float:
    """Return a positive number. The options admit the ends of the range."""
    number = float(value) if isinstance(value, numbers.Real) else math.nan
    if not (0 < number < math.inf or (zero and number == 0) or (infinity and number == math.inf)):
        raise InputError(
            f"{name} must be a {'non-negative' if zero else 'positive'} number, but it is {value}"
        )
    return number


def variance(name: str, sigma: Any) -> Any:
    """Return σ² for a standard deviation σ, which may be a ball."""
    scale(name, midpoint(sigma) if is_ball(sigma) else sigma, zero=True)
    return sigma * sigma
