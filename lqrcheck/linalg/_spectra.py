"""Norms, eigenvalues and singular values."""

import math
from typing import Any

import numpy as np
import scipy
from flint import arb, arb_mat, ctx

from lqrcheck.errors import AsymmetryError, InputError, NumericalError
from lqrcheck.linalg import _balls
from lqrcheck.linalg._balls.matrices import sum_of_squares, symmetric_part
from lqrcheck.linalg._balls.number import midpoint, root
from lqrcheck.linalg._balls.recheck import RECHECK
from lqrcheck.linalg._escalation import FLOAT_ONLY, enclose, in_balls, require_finite
from lqrcheck.linalg._kernels.arithmetic import magnitude
from lqrcheck.linalg._kernels.norms import operator_norm, symmetrise
from lqrcheck.linalg.arguments import FLOAT, matrix, square_matrix

RESOLUTION = 1e-8
"""An eigenvalue or singular value this small beside the largest is near its float64 error of 1e-7."""

_LAPACK_FROM = 24


#: Asymmetry is refused above this share of the largest entry: in floats, in balls whose computed floats
#: are being shaken, and in other balls, where it must also exceed their radii.
_SKEW_IN_FLOATS, _SKEW_WHEN_SHAKEN, _SKEW_IN_BALLS = 1e-2, 1e-4, 2.0**-40
#: What cancellation leaves is smaller than this, and has at most this many significant bits.
_LARGEST_RESIDUE, _RESIDUE_BITS = 1e-3, 20


def symmetric(M: Any, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return M and its symmetric part in float64, refusing an M that is plainly not symmetric."""
    M = square_matrix(M, name)
    part = np.empty(M.shape)
    skew, size = symmetrise(M if M.dtype == FLOAT else midpoint(M), part)
    if size == math.inf:
        require_finite(**{name: M})
    if skew > _SKEW_IN_BALLS * size and not FLOAT_ONLY.get() and _is_askew(M, skew, size):
        raise AsymmetryError(
            f"{name} must be symmetric, but it differs from its transpose by {skew:.3g}; "
            f"if that is round-off, pass ({name} + {name}.T) / 2"
        )
    return M, part


def _is_askew(M: np.ndarray, skew: float, size: float) -> bool:
    """Whether the asymmetry is M's own. After cancellation, as in AᵀVA − V, round-off can be all there is."""
    if M.dtype == FLOAT:
        residue = skew <= _LARGEST_RESIDUE and not (np.ldexp(np.frexp(M)[0], _RESIDUE_BITS) % 1).any()
        return skew > _SKEW_IN_FLOATS * size and not residue
    recheck = RECHECK.get()
    allowed = size * (_SKEW_WHEN_SHAKEN if recheck and recheck.shake is not None else _SKEW_IN_BALLS)
    return any(entry.abs_lower() > allowed for entry in (M - M.T).flat)


def norm(M: Any, kind: int | str = 2) -> Any:
    """Return the operator norm, or with kind="fro" the Frobenius norm.

    Both are the Euclidean norm of a vector and the absolute value of a scalar.
    """
    M = matrix(M, "M")
    if kind != 2 and kind != "fro":
        raise InputError(f'kind must be 2 or "fro", not {kind!r}')
    if M.dtype != FLOAT:
        return enclose(
            lambda M: _balls.spectra.norm(M, ctx.prec) if kind == 2 else root(sum_of_squares(M)),
            M=M,
        )
    if kind == "fro":
        value = operator_norm(M.reshape(-1, 1))
    elif M.shape[1] < _LAPACK_FROM:
        value = operator_norm(M)
    else:
        value = float(np.linalg.norm(M, 2)) if magnitude(M) < math.inf else math.inf
    if value == math.inf:
        require_finite(M=M)
        raise NumericalError("the norm of M overflows float64")
    return np.float64(value)


def poles(L: np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the real and imaginary parts of the eigenvalues, as float64 finds them."""
    if magnitude(L) == math.inf:
        require_finite(**{name: L})
    real, imaginary, _, _, failed = scipy.linalg.lapack.dgeev(L, 0, 0)
    if failed:
        raise NumericalError(f"the eigenvalues of {name} did not converge")
    return real, imaginary


def spectral_radius(L: Any) -> Any:
    """Return ρ(L), the largest modulus of an eigenvalue."""
    L = square_matrix(L, "L")
    if L.dtype == FLOAT and FLOAT_ONLY.get():
        return np.float64(max(np.hypot(*poles(L, "L")).tolist()))
    if L.dtype == FLOAT and (size := magnitude(L)) < 1e150:
        real, imaginary, _, vectors, failed = scipy.linalg.lapack.dgeev(L, 0, 1)
        _, _, left, singular = scipy.linalg.lapack.dgesv(vectors, np.eye(len(L)))
        moduli = np.hypot(real, imaginary)
        radius = moduli.max()
        if not (failed or singular) and np.abs(left).max() < 1e100:
            errors = 1e-15 * len(L) * size * np.abs(left).sum(axis=1)
            if (moduli + errors).max() <= radius * (1 + 1e-7):
                return radius
    return in_balls("the spectral radius", _balls.stability.spectral_radius, L=L)


def _eigenvalues(M: Any, which: int | slice) -> Any:
    M, part = symmetric(M, "M")
    if M.dtype == FLOAT:
        values, _, failed = scipy.linalg.lapack.dsyev(part, 0)
        wanted = values[which]
        smallest = abs(wanted) if isinstance(which, int) else np.abs(wanted).min()
        if not failed and (FLOAT_ONLY.get() or smallest >= RESOLUTION * max(-values[0], values[-1])):
            return wanted
    return in_balls(
        "an eigenvalue",
        lambda M: _balls.spectra.eigenvalues(symmetric_part(M), ctx.prec)[which],
        M=M,
    )


def eigvalsh(M: Any) -> np.ndarray:
    """Return the eigenvalues of a symmetric M, in ascending order. They are those of ½(M + Mᵀ)."""
    return _eigenvalues(M, slice(None))


def lambda_min(M: Any) -> Any:
    """Return the smallest eigenvalue of a symmetric M, which is the minimum of xᵀMx over ‖x‖ = 1."""
    return _eigenvalues(M, 0)


def lambda_max(M: Any) -> Any:
    """Return the largest eigenvalue of a symmetric M, which is the maximum of xᵀMx over ‖x‖ = 1."""
    return _eigenvalues(M, -1)


def _singular_values(M: Any, which: int | slice) -> Any:
    def algorithm(M: arb_mat) -> arb | list[arb]:
        return _balls.spectra.singular_values(M, 2 * ctx.prec)[which]

    M = matrix(M, "M")
    if M.dtype == FLOAT and magnitude(M) < math.inf:
        _, values, _, failed = scipy.linalg.lapack.dgesdd(M, 0, 0)
        if not failed and (FLOAT_ONLY.get() or values[-1] >= RESOLUTION * values[0]):
            return values[which]
    return in_balls("a singular value", algorithm, M=M)


def singular_values(M: Any) -> np.ndarray:
    """Return the min(m, n) singular values of an m×n matrix, in descending order."""
    return _singular_values(M, slice(None))


def sigma_min(M: Any) -> Any:
    """Return the min(m, n)-th singular value of an m×n matrix."""
    return _singular_values(M, -1)
