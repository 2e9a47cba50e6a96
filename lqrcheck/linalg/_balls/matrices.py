"""Tools on flint's ball matrices. Inside the ball algorithms, `<` on an arb means "certainly less"."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from flint import acb, arb, arb_mat, ctx, fmpz, fmpz_mat, fmpz_poly

from lqrcheck.errors import NoSolutionError, UndecidedError
from lqrcheck.linalg._balls.number import Ball, square

GUARD_BITS = (48, 256, 1024, 4096)
"""Extra bits for successive attempts at an enclosure."""


def to_array(M: arb_mat) -> np.ndarray:
    """Return an object array of Ball."""
    return np.fromiter(map(Ball, M.entries()), object).reshape(M.nrows(), M.ncols())


def two_to(exponent: int) -> arb:
    """Return an exact power of two."""
    return arb((1, exponent))


def diagonal_matrix(entries: Sequence[arb | int]) -> arb_mat:
    """Return the square matrix with this diagonal."""
    M = arb_mat(len(entries), len(entries))
    for i, entry in enumerate(entries):
        M[i, i] = entry
    return M


def identity(n: int) -> arb_mat:
    """Return the n×n identity."""
    return diagonal_matrix([1] * n)


def diagonal(M: arb_mat) -> list[arb]:
    """Return the entries on the diagonal."""
    return [M[i, i] for i in range(min(M.nrows(), M.ncols()))]


def is_diagonal(M: arb_mat) -> bool:
    """Tell whether every entry off the diagonal is exactly zero."""
    return all(M[i, j].is_zero() for i in range(M.nrows()) for j in range(M.ncols()) if i != j)


def symmetric_part(M: arb_mat) -> arb_mat:
    """Return ½(M + Mᵀ)."""
    return (M + M.transpose()) / 2


def sum_of_squares(M: arb_mat) -> arb:
    """Enclose ‖M‖_F²."""
    return sum(map(square, M.entries()), arb(0))


def size(M: arb_mat) -> arb:
    """Return an exact upper bound on ‖M‖_F, and so on ‖M‖."""
    row = arb_mat([M.entries()])
    return (row * row.transpose())[0, 0].upper().sqrt().upper()


def width(M: arb_mat) -> arb:
    """Return an exact upper bound on the distance from the midpoint to any matrix in the ball."""
    return size(M - M.mid())


def between(lower: arb, upper: arb) -> arb:
    """Return a ball that reaches from the bottom of `lower` to the top of `upper`."""
    return lower.lower().union(upper.upper())


def largest(values: Iterable[arb]) -> arb:
    """Enclose the maximum."""
    values = list(values)
    return max(x.lower() for x in values).union(max(x.upper() for x in values))


def shape_in_floats(M: arb_mat) -> np.ndarray:
    """Return a positive multiple of the midpoint, scaled so that float64 can hold it."""
    scale = size(M)
    entries = (M / scale if scale > 0 else M).entries()
    return np.array([float(entry) for entry in entries]).reshape(M.nrows(), M.ncols())


def integers(values: Sequence[arb]) -> tuple[list[fmpz], int]:
    """Write the midpoints exactly as integers times one power of two, whose exponent comes second."""
    pairs = [value.mid().man_exp() for value in values]
    exponent = min((int(power) for mantissa, power in pairs if mantissa), default=0)
    return [
        mantissa << int(power - exponent) if mantissa else mantissa for mantissa, power in pairs
    ], exponent


def integer_matrix(M: arb_mat) -> tuple[fmpz_mat, int]:
    """Write the midpoint exactly as an integer matrix times a power of two."""
    entries, exponent = integers(M.entries())
    return fmpz_mat(M.nrows(), M.ncols(), entries), exponent


def distinct_roots(polynomial: fmpz_poly) -> list[acb]:
    """Enclose each root once. A real root has an imaginary part of exactly zero."""
    with_multiplicities: Any = polynomial.complex_roots()
    return [z for z, _ in with_multiplicities]


def cholesky(M: arb_mat) -> arb_mat | None:
    """Enclose the lower Cholesky factor, or return None unless M is certainly positive definite."""
    n = M.nrows()
    factor: list[list[arb]] = []
    for i, entries in enumerate(M.tolist()):
        row: list[arb] = []
        for j, earlier in enumerate(factor):
            row.append((entries[j] - sum(map(arb.__mul__, row, earlier))) / earlier[j])
        pivot = entries[i] - sum(map(square, row))
        if not pivot > 0:
            return None
        factor.append([*row, pivot.sqrt()])
    return arb_mat([row + [0] * (n - len(row)) for row in factor])


def tightest(attempt: Callable[[int], arb_mat | None], *inputs: arb_mat) -> arb_mat | None:
    """Call `attempt(0)`, `attempt(1)`, ... at rising precision until its enclosure stops shrinking.

    An attempt fails by returning None or dividing by zero. The result is None if all of them fail.
    """
    bits = ctx.prec
    blur = max((width(M) / size(M)).upper() if size(M) > 0 else arb(0) for M in inputs)
    goal = two_to(8 - bits).max(blur * two_to(20))
    best = None
    for level, guard in enumerate(GUARD_BITS):
        with ctx.workprec(bits + guard):
            try:
                result = attempt(level)
            except ZeroDivisionError:
                result = None
            if result is None or not (spread := width(result)).is_finite():
                if best is not None:
                    break
                continue
            if spread <= goal * size(result):
                return result
            if best is not None and not spread < width(best) * two_to(-100):
                return result if spread < width(best) else best
            best = result
    return best


def solve(A: arb_mat, B: arb_mat, name: str) -> arb_mat:
    """Enclose A⁻¹B. The name of A goes into refusals."""
    exact = width(A).is_zero()

    def attempt(level: int) -> arb_mat:
        if level == 1 and exact and integer_matrix(A)[0].det() == 0:
            raise NoSolutionError(f"{name} is singular")
        # Elimination keeps exact zeros, and preconditioning keeps wide balls from swelling.
        return A.solve(B, algorithm="precond" if level % 2 else "lu")

    solution = tightest(attempt, A, B)
    if solution is None:
        raise UndecidedError(f"{name} is singular, or too close to singular for the width of its balls")
    return solution


def det(M: arb_mat) -> arb:
    """Enclose the determinant, exactly if M is exact."""
    if width(M).is_zero():
        Z, exponent = integer_matrix(M)
        return arb((Z.det(), exponent * M.nrows()))
    with ctx.workprec(ctx.prec + GUARD_BITS[1]):
        return M.det()
