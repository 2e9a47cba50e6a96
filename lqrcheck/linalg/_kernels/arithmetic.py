"""Compiled matrix arithmetic in float64 or double-double, and the ladder that checks its accuracy.

A matrix is a stack of planes: one plane for float64, or a high and a low plane for double-double.
Every operation takes a `noise`, the relative size of a deliberate error in each of its terms. A shadow
run, whose noise is about 1e5 times the round-off, shows how much the whole computation amplifies
errors. An answer is accepted only if its shadow agrees with it.
"""

from typing import Any

import numpy as np
from numba import njit
from numba.extending import intrinsic

kernel = njit(cache=True, error_model="numpy")
# Functions that only kernels call compile faster without their Python wrappers.
_UNWRAPPED: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
inner = njit(cache=True, error_model="numpy", **_UNWRAPPED)

# The rungs: a float64 shadow, float64, double-double, and a double-double shadow.
PLANES = (1, 1, 2, 2)
NOISE = (2.0**-36, 0.0, 0.0, 2.0**-88)
# How closely rung i must agree with its partner. This typically leaves errors under 1e-11.
AGREEMENT = (0.0, 1e-7, 1e-2, 1e-6)

# numba would compile a callee again for each Python integer literal that it is passed.
FIRST, SINGLE, DOUBLE = np.intp(0), np.intp(1), np.intp(2)

_BLAS_FROM = 12
_JITTER = np.array([(-1) ** (i * i // 3) * (0.5 + (i * i * 0.6180339887498949) % 1) for i in range(64)])


def _fma(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    """Return ab + c with a single rounding."""
    return a(a, b, c), lambda context, builder, signature, arguments: builder.fma(*arguments)


fma: Any = intrinsic(_fma)


@inner
def add_product(
    high: float, low: float, a: float, a_low: float, b: float, b_low: float
) -> tuple[float, float]:
    """Return (high + low) + (a + a_low)(b + b_low) in double-double."""
    term = a * b
    total = high + term
    back = total - high
    error = (high - (total - back)) + (term - back) + (low + fma(a, b_low, fma(a_low, b, fma(a, b, -term))))
    high = total + error
    return high, error - (high - total)


@inner
def zeros(planes: Any, rows: int, columns: int) -> np.ndarray:
    """Return a zero matrix."""
    return np.zeros((planes, rows, columns))


@inner
def lift(M: np.ndarray, planes: Any) -> np.ndarray:
    """Return a plain float64 matrix as a stack of planes."""
    X = zeros(planes, M.shape[0], M.shape[1])
    for i in range(M.shape[0]):
        for j in range(M.shape[1]):
            X[0, i, j] = M[i, j]
    return X


@inner
def scaled_identity(planes: Any, n: int, scale: float) -> np.ndarray:
    """Return scale × I."""
    X = zeros(planes, n, n)
    for i in range(n):
        X[0, i, i] = scale
    return X


@inner
def transpose(M: np.ndarray) -> np.ndarray:
    """Return a copy of Mᵀ."""
    X = zeros(M.shape[0], M.shape[2], M.shape[1])
    for plane in range(M.shape[0]):
        for i in range(M.shape[1]):
            for j in range(M.shape[2]):
                X[plane, j, i] = M[plane, i, j]
    return X


@kernel
def magnitude(M: np.ndarray) -> float:
    """Return the largest absolute entry of a plain matrix, or infinity if it holds a NaN."""
    largest = 0.0
    for i in range(M.shape[0]):
        for j in range(M.shape[1]):
            if not abs(M[i, j]) <= largest:
                largest = abs(M[i, j]) if M[i, j] == M[i, j] else np.inf
    return largest


@inner
def agree(X: np.ndarray, Y: np.ndarray, tolerance: float) -> bool:
    """Tell whether X and Y are finite and close, relative to the largest entry."""
    allowed = tolerance * magnitude(X[0])
    close = allowed < np.inf
    for i in range(X.shape[1]):
        for j in range(X.shape[2]):
            close &= abs(X[0, i, j] - Y[0, i, j]) <= allowed
    return close


@inner
def accumulate(C: np.ndarray, sign: float, A: np.ndarray, B: np.ndarray, noise: float) -> None:
    """Add ±AB to C. Like round-off, the noise on an entry scales with its terms, not with their sum."""
    planes, rows, depth = A.shape
    columns = B.shape[2]
    if planes == 2:
        for i in range(rows):
            for k in range(depth):
                a, a_low = sign * A[0, i, k], sign * A[1, i, k]
                for j in range(columns):
                    shaken = a_low + a * noise * _JITTER[(11 * i + 29 * k + j) & 63]
                    C[0, i, j], C[1, i, j] = add_product(
                        C[0, i, j], C[1, i, j], a, shaken, B[0, k, j], B[1, k, j]
                    )
    elif rows < _BLAS_FROM:
        for i in range(rows):
            for j in range(columns):
                total = bulk = 0.0
                for k in range(depth):
                    total += A[0, i, k] * B[0, k, j]
                    bulk += abs(A[0, i, k] * B[0, k, j])
                C[0, i, j] += sign * total + noise * _JITTER[(11 * i + j) & 63] * bulk
    else:
        work = zeros(DOUBLE, rows, columns)
        np.dot(A[0], B[0], work[0])
        if noise:
            np.dot(_absolute(A)[0], _absolute(B)[0], work[1])
        for i in range(rows):
            for j in range(columns):
                C[0, i, j] += sign * work[0, i, j] + noise * _JITTER[(11 * i + j) & 63] * work[1, i, j]


@inner
def _absolute(M: np.ndarray) -> np.ndarray:
    X = zeros(SINGLE, M.shape[1], M.shape[2])
    for i in range(M.shape[1]):
        for j in range(M.shape[2]):
            X[0, i, j] = abs(M[0, i, j])
    return X


@inner
def product(A: np.ndarray, B: np.ndarray, noise: float) -> np.ndarray:
    """Return AB."""
    C = zeros(A.shape[0], A.shape[1], B.shape[2])
    accumulate(C, 1.0, A, B, noise)
    return C


@inner
def eliminate(M: np.ndarray, X: np.ndarray, noise: float) -> None:
    """Overwrite X with M⁻¹X by Gauss–Jordan elimination, which destroys M."""
    planes, n, columns = X.shape
    for k in range(n):
        best = k
        for i in range(k + 1, n):
            if abs(M[0, i, k]) > abs(M[0, best, k]):
                best = i
        if best != k:
            for plane in range(planes):
                for j in range(k, n):
                    M[plane, k, j], M[plane, best, j] = M[plane, best, j], M[plane, k, j]
                for j in range(columns):
                    X[plane, k, j], X[plane, best, j] = X[plane, best, j], X[plane, k, j]
        r = 1.0 / M[0, k, k]
        r_low = r * (fma(-r, M[0, k, k], 1.0) - r * M[planes - 1, k, k])
        for step in range(n):
            # The pivot row comes first, and is scaled; a multiple of it then clears each other row.
            i = k if step == 0 else step - (step <= k)
            f = r if step == 0 else -M[0, i, k]
            if planes == 1:
                _update_row(M, i, k, k + 1, f, noise)
                _update_row(X, i, k, FIRST, f, -noise)
            else:
                f_low = r_low if step == 0 else -M[1, i, k]
                _update_wide_row(M, i, k, k + 1, f, f_low, noise)
                _update_wide_row(X, i, k, FIRST, f, f_low, -noise)


@inner
def _update_row(X: np.ndarray, i: int, k: int, start: Any, f: float, noise: float) -> None:
    keep = 0.0 if i == k else 1.0
    for j in range(start, X.shape[2]):
        X[0, i, j] = keep * X[0, i, j] + (f + f * noise * _JITTER[(11 * i + 29 * k + j) & 63]) * X[0, k, j]


@inner
def _update_wide_row(X: np.ndarray, i: int, k: int, start: Any, f: float, f_low: float, noise: float) -> None:
    keep = 0.0 if i == k else 1.0
    for j in range(start, X.shape[2]):
        shaken = f_low + f * noise * _JITTER[(11 * i + 29 * k + j) & 63]
        X[0, i, j], X[1, i, j] = add_product(
            keep * X[0, i, j], keep * X[1, i, j], f, shaken, X[0, k, j], X[1, k, j]
        )


@kernel
def solve(A: np.ndarray, B: np.ndarray, out: np.ndarray) -> bool:
    """Write A⁻¹B to `out`, and tell whether it passed the accuracy check."""
    shadow = lift(B, SINGLE)
    eliminate(lift(A, SINGLE), shadow, NOISE[0])
    kept = shadow
    for rung in range(1, 4):
        X = lift(B, PLANES[rung])
        eliminate(lift(A, PLANES[rung]), X, NOISE[rung])
        if rung == 3:
            shadow = X
        else:
            kept = X
        if agree(kept, shadow, AGREEMENT[rung]):
            for i in range(B.shape[0]):
                for j in range(B.shape[1]):
                    out[i, j] = kept[0, i, j]
            return magnitude(A) < np.inf
    return False
