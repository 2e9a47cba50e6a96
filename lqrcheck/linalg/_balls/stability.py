"""Enclosures of the spectral radius, and exact tests on the modes of a system."""

import random

import numpy as np
from flint import acb_mat, arb, arb_mat, ctx, fmpz_mat, fmpz_poly

from lqrcheck.errors import UndecidedError
from lqrcheck.linalg._balls.matrices import (
    GUARD_BITS,
    between,
    diagonal_matrix,
    distinct_roots,
    integer_matrix,
    largest,
    size,
    two_to,
    width,
)
from lqrcheck.linalg._balls.number import compare

_DECISION_BITS = 192
_MAX_SQUARINGS = 48


def _components(linked: np.ndarray) -> list[list[int]]:
    """Return the strongly connected components of a directed graph."""
    reach = linked | np.eye(len(linked), dtype=bool)
    for _ in range(len(linked).bit_length()):
        reach = reach @ reach
    return [list(group) for group in {tuple(np.flatnonzero(row).tolist()) for row in reach & reach.T}]


def _root_moduli(polynomial: fmpz_poly, exponent: int) -> list[arb]:
    """Enclose the moduli of the distinct roots, times 2^exponent."""
    # The root finder starts from the unit circle, so the roots are brought near it first.
    coefficients, degree = polynomial.coeffs(), polynomial.degree()
    top = coefficients[-1].bit_length() if degree > 0 else 0
    shift = max([0] + [(c.bit_length() - top) // (degree - i) for i, c in enumerate(coefficients[:-1])])
    scaled = fmpz_poly([c << (shift * i) for i, c in enumerate(coefficients)])
    return [abs(z) * two_to(exponent + shift) for z in distinct_roots(scaled)]


def _gershgorin_radius(L: arb_mat, nearby: arb_mat) -> arb:
    """Enclose ρ(L) by Gershgorin's discs, in the approximate eigenvectors of a nearby matrix."""
    n = L.nrows()
    X = acb_mat(nearby).eig(right=True, algorithm="approx")[1]
    # The discs depend on the lengths of the columns, which come unnormalised.
    scales = [1 / max(abs(z).mid() for z in column) for column in X.transpose().tolist()]
    X = (X * acb_mat(diagonal_matrix(scales))).mid()
    T = (X.solve(acb_mat(L), nonstop=True) * X).tolist()
    centres = [T[i][i].mid() for i in range(n)]
    radii = [sum(map(abs, [*row[:i], row[i] - centres[i], *row[i + 1 :]]), arb(0)) for i, row in enumerate(T)]
    radii = [radius.upper() for radius in radii]
    if not all(radius.is_finite() for radius in radii):
        return between(arb(0), size(L))
    discs = list(zip(centres, radii, strict=True))
    touching = np.array([[not abs(z - w) > r + s for w, s in discs] for z, r in discs])
    # Each connected union of discs holds an eigenvalue.
    lower = max(min((abs(centres[i]) - radii[i]).lower() for i in group) for group in _components(touching))
    return between(max(lower, arb(0)), largest(abs(z) + r for z, r in discs).min(size(L)))


def _irreducible_radius(L: arb_mat) -> arb:
    n, blur = L.nrows(), width(L)
    if n == 1:
        return abs(L[0, 0]).nonnegative_part()
    if blur.is_zero():
        Z, exponent = integer_matrix(L)
        return largest(_root_moduli(Z.charpoly(), exponent))
    radius = _gershgorin_radius(L, L.mid())
    if radius.rad() < blur * two_to(20):
        return radius
    # A defective eigenvalue has no basis of eigenvectors, but a generic point of the ball has one.
    nudge = arb_mat(np.random.default_rng(0).uniform(-1, 1, (n, n)).tolist())
    return radius.intersection(_gershgorin_radius(L, (L + nudge * blur).mid()))


def spectral_radius(L: arb_mat) -> arb:
    """Enclose ρ(L), block by block if a permutation makes L block triangular."""
    rows = L.tolist()
    groups = _components(np.array([[not entry.is_zero() for entry in row] for row in rows]))
    with ctx.workprec(ctx.prec + GUARD_BITS[0]):
        blocks = [arb_mat([[rows[i][j] for j in group] for i in group]) for group in groups]
        return largest(map(_irreducible_radius, blocks)).nonnegative_part()


def is_stable(L: arb_mat) -> bool:
    """Decide whether ρ(L) < 1. A radius that ties with 1 is not stable."""
    with ctx.workprec(max(ctx.prec, _DECISION_BITS)):
        power = L
        for _ in range(_MAX_SQUARINGS):
            if size(power) < 1:
                return True
            trace = power.trace()
            if abs(trace) >= L.nrows():
                return False
            if not trace.rad() < 1:
                break
            power = power * power
        radius = spectral_radius(L)
        try:
            return compare(radius, arb(1)) < 0
        except UndecidedError:
            raise UndecidedError(f"stability is undecided: the spectral radius is {radius.str(20)}") from None


def fixed_modes(A: arb_mat, B: arb_mat) -> list[arb]:
    """Enclose the moduli of the uncontrollable eigenvalues of the midpoints, in exact arithmetic.

    They are the roots that the characteristic polynomials of A + BK share for generic K.
    """
    (Z, exponent), Y = integer_matrix(A), integer_matrix(B)[0]
    generator = random.Random(0)
    shared = Z.charpoly()
    for _ in range(2):
        K = fmpz_mat(Y.ncols(), Y.nrows(), [generator.getrandbits(64) for _ in Y.entries()])
        shared = shared.gcd((Z + Y * K).charpoly())
    return _root_moduli(shared, exponent)


def defective_modes(L: arb_mat) -> list[arb]:
    """Enclose the moduli of the midpoint's eigenvalues that have a Jordan block of size two or more."""
    Z, exponent = integer_matrix(L)
    minimal = Z.minpoly()
    return _root_moduli(minimal.gcd(minimal.derivative()), exponent)
