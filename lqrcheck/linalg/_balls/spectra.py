"""Enclosures of symmetric eigenvalues and singular values: diagonalise approximately, then verify."""

import itertools

import numpy as np
from flint import arb, arb_mat, ctx

from lqrcheck.linalg._balls import matrices
from lqrcheck.linalg._balls.matrices import diagonal, diagonal_matrix, identity, size, two_to, width
from lqrcheck.linalg._balls.number import root

FLOAT_BITS = 44
"""The accuracy that float64 eigenvectors give without refinement."""

_GUARD = 32
_MAX_SWEEPS = 40


def _rotate(x: list[arb], y: list[arb], cos: arb, sin: arb) -> tuple[list[arb], list[arb]]:
    pairs = list(zip(x, y, strict=True))
    return [cos * a - sin * b for a, b in pairs], [sin * a + cos * b for a, b in pairs]


def _jacobi(T: list[list[arb]], rows: list[list[arb]], negligible: arb) -> None:
    """Rotate T until it is diagonal, and `rows` along with it. Only midpoints matter."""
    for _ in range(_MAX_SWEEPS):
        rotated = False
        for p, q in itertools.combinations(range(len(T)), 2):
            off, first, second = T[p][q].mid(), T[p][p].mid(), T[q][q].mid()
            if not abs(off) > negligible:
                continue
            rotated = True
            ratio = ((second - first) / (2 * off)).mid()
            tan = ((1 if ratio >= 0 else -1) / (abs(ratio) + (1 + ratio * ratio).sqrt())).mid()
            cos = (1 + tan * tan).rsqrt().mid()
            sin = (tan * cos).mid()
            rows[p], rows[q] = _rotate(rows[p], rows[q], cos, sin)
            T[p], T[q] = _rotate(T[p], T[q], cos, sin)
            T[p][p], T[q][q] = first - tan * off, second + tan * off
            T[p][q] = T[q][p] = arb(0)
            for row, a, b in zip(T, T[p], T[q], strict=True):
                row[p], row[q] = a, b
        if not rotated:
            return


def _eigenvectors(M: arb_mat, bits: int) -> arb_mat:
    """Return an exact matrix whose rows are orthonormal eigenvectors of M, to about `bits` bits."""
    Q = arb_mat(np.linalg.eigh(matrices.shape_in_floats(M))[1].T.tolist())
    if bits <= FLOAT_BITS:
        return Q
    three, reached = 3 * identity(M.nrows()), FLOAT_BITS
    while reached < bits:
        Q, reached = ((three - Q * Q.transpose()) * Q / 2).mid(), 2 * reached
    rows = Q.tolist()
    _jacobi((Q * M * Q.transpose()).tolist(), rows, size(M) * two_to(-bits))
    return arb_mat(rows).mid()


def _ascending(values: list[arb]) -> list[arb]:
    """Enclose the smallest value, the second smallest and so on, even if the balls overlap."""
    lowers, uppers = sorted(x.lower() for x in values), sorted(x.upper() for x in values)
    return [lower.union(upper) for lower, upper in zip(lowers, uppers, strict=True)]


def eigenvalues(M: arb_mat, bits: int) -> list[arb]:
    """Enclose the eigenvalues of a symmetric M in ascending order, to about 2^-bits ‖M‖.

    By Weyl's inequality the eigenvalues of QMQᵀ lie near its diagonal, and by Ostrowski's theorem
    they are those of M up to a factor within ‖QQᵀ − I‖ of 1.
    """
    with ctx.workprec(bits + _GUARD):
        if matrices.is_diagonal(M):
            return _ascending(diagonal(M))
        Q = _eigenvectors(M.mid(), bits)
        T = Q * M.mid() * Q.transpose()
        centres = [entry.mid() for entry in diagonal(T)]
        error = arb(0, size(T - diagonal_matrix(centres)))
        stretch = arb(1, size(Q * Q.transpose() - identity(M.nrows())))
        blur = arb(0, width(M))
        return [(centre + error) / stretch + blur for centre in sorted(centres)]


def singular_values(M: arb_mat, bits: int) -> list[arb]:
    """Enclose the singular values in descending order. Their squares are good to about 2^-bits ‖M‖²."""
    with ctx.workprec(bits + _GUARD):
        if min(M.nrows(), M.ncols()) == 1 and M.nrows() != M.ncols():
            return [root(matrices.sum_of_squares(M))]
        if matrices.is_diagonal(M):
            return _ascending([abs(entry).nonnegative_part() for entry in diagonal(M)])[::-1]
        X = M.mid() if M.nrows() <= M.ncols() else M.mid().transpose()
        blur = arb(0, width(M))
        return [(root(x) + blur).nonnegative_part() for x in eigenvalues(X * X.transpose(), bits)[::-1]]


def norm(M: arb_mat, bits: int) -> arb:
    """Enclose the operator norm, to about `bits` bits."""
    return singular_values(M, bits)[0]


def square_root(M: arb_mat) -> arb_mat:
    """Enclose the square root of the positive part of a symmetric M.

    For X ⪰ 0, ‖√M − X‖ is at most √‖M − X²‖, and at most ‖M − X²‖ / λ_min(X).
    """
    n, bits = M.nrows(), 2 * ctx.prec
    if matrices.is_diagonal(M):
        return diagonal_matrix([root(entry.max(arb(0))) for entry in diagonal(M)])
    with ctx.workprec(bits + _GUARD):
        Q = _eigenvectors(M.mid(), bits)
        values = [entry.mid() for entry in diagonal(Q * M.mid() * Q.transpose())]
        roots = [value.sqrt().mid() if value > 0 else arb(0) for value in values]
        X = Q.transpose() * diagonal_matrix(roots) * Q
        # Adding back the negative part keeps it out of the residual; the positive part is 1-Lipschitz.
        negative = Q.transpose() * diagonal_matrix([min(value, arb(0)) for value in values]) * Q
        skew = size(Q * Q.transpose() - identity(n))
        residual = (size(M - X * X - negative) + 8 * skew * size(M)).upper()
        error = residual.sqrt()
        if min(roots) > 0:
            error = error.min(residual / (min(roots) * (1 - skew)))
        return X + arb_mat(n, n, [arb(0, error.upper())] * n**2)
