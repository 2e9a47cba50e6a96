"""Run a ball algorithm: for balls, or for floats when float64 cannot vouch for its own answer."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
from flint import arb, arb_mat

from lqrcheck.errors import InputError, NumericalError, UndecidedError
from lqrcheck.linalg._balls.matrices import to_array
from lqrcheck.linalg._balls.number import Ball, midpoint, precision

FLOAT_ONLY = ContextVar("float_only", default=False)

_MAX_ESCALATED_DIMENSION = 128
_BITS = (80, 320)
_ACCURACY = 1e-7


@contextmanager
def float_only() -> Iterator[None]:
    """Keep float64 calls quick, for searches that recheck their findings in balls.

    A solver raises NumericalError at once where it would turn to balls or start a long loop.
    Eigenvalues, singular values, determinants and `is_stable` give their plain float64 answer.
    """
    token = FLOAT_ONLY.set(True)
    try:
        yield
    finally:
        FLOAT_ONLY.reset(token)


def require_finite(**named: np.ndarray) -> None:
    """Refuse NaN and infinity. In balls, they usually come from a division by a ball that holds zero."""
    for name, M in named.items():
        if not M.dtype.hasobject:
            if not np.isfinite(M).all():
                raise InputError(f"{name} must be finite, but it holds NaN or infinity")
        elif not all(map(arb.is_finite, M.flat)):
            raise UndecidedError(f"{name} holds a ball that is NaN or unbounded")


def enclose(algorithm: Callable[..., Any], **named: np.ndarray) -> Any:
    """Run a ball algorithm on matrices, and return its result as a Ball or an array of them."""
    require_finite(**named)
    result = algorithm(*(arb_mat(M.tolist()) for M in named.values()))
    if isinstance(result, arb_mat):
        return to_array(result)
    if isinstance(result, list):
        return np.fromiter(map(Ball, result), object)
    return Ball(result) if isinstance(result, arb) else result


def escalate(what: str, algorithm: Callable[..., Any], **named: np.ndarray) -> Any:
    """Run a ball algorithm on float64 matrices, taken as exact, and round its result.

    A matrix is accurate relative to its largest entry, and a vector entry by entry.
    """
    require_finite(**named)
    if FLOAT_ONLY.get():
        raise NumericalError(f"{what} is too ill-conditioned for float64, and float_only() is in force")
    if max(min(M.shape) for M in named.values()) > _MAX_ESCALATED_DIMENSION:
        raise NumericalError(
            f"{what} is too ill-conditioned for float64, and more precision is tried only "
            f"up to dimension {_MAX_ESCALATED_DIMENSION}"
        )
    cause = "its enclosure stays too wide"
    for bits in _BITS:
        try:
            with precision(bits):
                result = enclose(algorithm, **named)
        except UndecidedError as error:
            cause = str(error)
            continue
        if isinstance(result, bool):
            return result
        balls = np.asarray(result, dtype=object)
        values = midpoint(balls)
        radii = np.reshape([float(ball.rad()) for ball in balls.flat], balls.shape)
        if any(
            ball.is_finite() and np.isinf(value) for ball, value in zip(balls.flat, values.flat, strict=True)
        ):
            raise NumericalError(f"{what} overflows float64")
        scale = np.abs(values).max() if balls.ndim == 2 else np.abs(values)
        accurate = radii <= _ACCURACY * scale
        if accurate.all():
            return values
        zero = np.abs(values) <= radii
        if bits == _BITS[-1] and (accurate | (zero & (radii < _noise(named)))).all():
            return np.where(zero, 0.0, values)[()]
    raise NumericalError(f"{what} could not be computed to 1e-6 relative: {cause}")


def _noise(named: dict[str, np.ndarray]) -> float:
    """Return the size below which a result that cannot be told from zero is reported as zero."""
    return 1e-80 * max(1.0, *(np.abs(M).max() for M in named.values()))


def in_balls(what: str, algorithm: Callable[..., Any], **named: np.ndarray) -> Any:
    """Enclose the result if the matrices hold balls, and escalate if they hold floats."""
    if next(iter(named.values())).dtype.hasobject:
        return enclose(algorithm, **named)
    return escalate(what, algorithm, **named)
