"""Symmetric matrices as vectors: svec, smat and the symmetric Kronecker product."""

import math
from functools import cache
from typing import Any

import numpy as np

from lqrcheck.errors import InputError
from lqrcheck.linalg._balls.number import Ball
from lqrcheck.linalg.arguments import as_array, matrices

_MAX_SKRON_DIMENSION = 128


@cache
def _triangle(n: int) -> tuple[np.ndarray, ...]:
    return np.triu_indices(n)


def _weights(n: int, like: np.ndarray) -> np.ndarray:
    rows, columns = _triangle(n)
    return np.where(rows == columns, 1, Ball(2).sqrt() if like.dtype.hasobject else math.sqrt(2))


def svec(M: Any) -> np.ndarray:
    """List the upper triangle of ½(M + Mᵀ) row by row, with √2 on the entries off the diagonal.

    So ⟨svec X, svec Y⟩ = tr(XY) for symmetric X and Y. Leading axes are a batch.
    """
    M = np.atleast_2d(as_array(M, "M"))
    n = M.shape[-1]
    if M.shape[-2] != n:
        raise InputError(f"M must be square, but its shape is {M.shape}")
    rows, columns = _triangle(n)
    return (M[..., rows, columns] + M[..., columns, rows]) / 2 * _weights(n, M)


def smat(v: Any) -> np.ndarray:
    """Invert `svec`. Leading axes are a batch."""
    v = np.atleast_1d(as_array(v, "v"))
    n = math.isqrt(2 * v.shape[-1])
    if n * (n + 1) // 2 != v.shape[-1]:
        raise InputError(f"v must have n(n+1)/2 entries for some n, but it has {v.shape[-1]}")
    rows, columns = _triangle(n)
    M = np.empty((*v.shape[:-1], n, n), dtype=v.dtype)
    M[..., rows, columns] = M[..., columns, rows] = v / _weights(n, v)
    return M


def skron(X: Any, Y: Any) -> np.ndarray:
    """Return X ⊗ₛ Y, for which (X ⊗ₛ Y) svec M = ½ svec(XMYᵀ + YMXᵀ). X and Y share any shape."""
    X, Y = matrices(X=X, Y=Y)
    if X.shape != Y.shape:
        raise InputError(f"Y must have the shape of X, {X.shape}, but its shape is {Y.shape}")
    if max(X.shape) > _MAX_SKRON_DIMENSION:
        raise InputError(f"skron takes dimensions up to {_MAX_SKRON_DIMENSION}, but X has shape {X.shape}")
    i, j = _triangle(X.shape[0])
    k, l = _triangle(X.shape[1])
    Xi, Xj, Yi, Yj = X[i], X[j], Y[i], Y[j]
    total = Xi[:, k] * Yj[:, l] + Xi[:, l] * Yj[:, k] + Yi[:, k] * Xj[:, l] + Yi[:, l] * Xj[:, k]
    return total * (_weights(X.shape[0], X) / 4)[:, None] * _weights(X.shape[1], X)
