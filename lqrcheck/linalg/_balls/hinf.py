"""An enclosure of the H∞ norm, by level sets whose crossings are the real roots of a polynomial."""

import itertools
import math

from flint import acb, acb_mat, arb, arb_mat, ctx, fmpz_poly

from lqrcheck.errors import NumericalError, UndecidedError
from lqrcheck.linalg._balls import matrices
from lqrcheck.linalg._balls.matrices import between, identity, size, two_to, width
from lqrcheck.linalg._balls.spectra import norm

_MAX_STATES = 40
_MAX_LEVELS = 100
_TIE_BITS = 112

System = tuple[arb_mat, arb_mat, arb_mat, arb_mat]


def _on_circle(t: arb) -> acb:
    """Return exp(iθ) for t = tan²(θ/2)."""
    return acb(1 - t, 2 * t.sqrt()) / (1 + t)


def _response(system: System, z: acb) -> tuple[acb_mat, acb_mat]:
    """Return zI − A and G(z)."""
    A, B, C, D = map(acb_mat, system)
    shifted = acb_mat(identity(A.nrows())) * z - A
    return shifted, C * shifted.solve(B) + D


def _gain(system: System, z: acb, bits: int) -> arb:
    """Enclose ‖G(z)‖."""
    G = _response(system, z)[1]
    if z.imag.is_zero():
        return norm(G.real, bits)
    rows = list(zip(G.real.tolist(), G.imag.tolist(), strict=True))
    return norm(arb_mat([x + [-entry for entry in y] for x, y in rows] + [y + x for x, y in rows]), bits)


def _peak_at_this_precision(system: System, hint: float, bits: int) -> arb | None:
    """Enclose the norm of an exact system to `bits` bits, or return None if that takes more precision.

    With t = tan²(θ/2), Q(t) = (1+t)ⁿ |det(zI − A)|² det(γ²I − G*G) is a polynomial of degree n, whose
    roots t ≥ 0 are where a singular value of G crosses γ. If rounding its coefficients down leaves
    it positive, γ bounds the norm. If not, the gain between its roots gives the next level.
    """
    n = system[0].nrows()
    nodes = [arb(j * j) for j in range(n + 1)]
    vandermonde = arb_mat([[t**power for power in range(n + 1)] for t in nodes])
    samples = []
    for t in nodes:
        shifted, G = _response(system, _on_circle(t))
        adjoint = G.conjugate().transpose()
        gram = G * adjoint if G.nrows() < G.ncols() else adjoint * G
        samples.append(((1 + t) ** n * abs(shifted.det()) ** 2, gram.charpoly()))
    points = [acb(1), acb(-1)] + ([_on_circle(arb(math.tan(hint / 2) ** 2))] if 0 < hint < math.pi else [])
    best = matrices.largest(_gain(system, z, bits + 8) for z in points)
    if not best > 0:
        best = matrices.largest([best, *(_gain(system, _on_circle(t), bits + 8) for t in nodes)])
    if best.is_zero():
        return best
    for _ in range(_MAX_LEVELS):
        if not best.rad() < best * two_to(-bits):
            return None
        level = (best.upper() * (1 + two_to(-bits))).upper()
        values = arb_mat([[weight * polynomial(acb(level * level)).real] for weight, polynomial in samples])
        floor = [coefficient.lower() for coefficient in vandermonde.solve(values).entries()]
        if not (floor[0] > 0 and floor[-1] > 0):
            return None
        if all(coefficient > 0 for coefficient in floor):
            return between(best, level)
        with ctx.workprec(bits):
            roots = [
                z.real
                for z in matrices.distinct_roots(fmpz_poly(matrices.integers(floor)[0]))
                if z.imag.is_zero()
            ]
        crossings = sorted(t.mid() for t in roots if not t < 0)
        if not crossings:
            return between(best, level)
        middles = [(s * t).sqrt().mid() for s, t in itertools.pairwise(crossings)]
        best = matrices.largest([best, *(_gain(system, _on_circle(t), bits + 8) for t in middles)])
        if not best > level * (1 - two_to(-bits - 1)):
            return None
    return None


def _peak(system: System, hint: float) -> arb:
    """Enclose the norm of the midpoint system. `hint` is a guess at the angle of the peak."""
    A, B, C, D = (M.mid() for M in system)
    if A.nrows() > _MAX_STATES:
        raise NumericalError(f"this H∞ norm needs balls, which take at most {_MAX_STATES} states")
    bits = min(ctx.prec, max(_TIE_BITS, ctx.prec // 2))
    for factor in (3, 6, 12, 24, 48):
        with ctx.workprec(factor * max(bits, 64)):
            try:
                peak = _peak_at_this_precision((A, B, C, D), hint, bits)
            except ZeroDivisionError:
                continue
        if peak is not None:
            return peak
    raise UndecidedError("the peak of the frequency response could not be told apart from round-off")


def resolvent_norm(L: arb_mat, hint: float) -> arb:
    """Enclose sup ‖(zI − L)⁻¹‖ over |z| = 1 for a stable L. Its reciprocal is 1-Lipschitz in L."""
    n = L.nrows()
    if matrices.is_diagonal(L):
        peak = 1 / (1 - matrices.largest(map(abs, matrices.diagonal(L))))
    else:
        peak = 1 / (1 / _peak((L, identity(n), identity(n), arb_mat(n, n)), hint) + arb(0, width(L)))
    if not peak.is_finite():
        raise UndecidedError("the balls are too wide to bound the resolvent: they come close to instability")
    return peak


def hinf_norm(A: arb_mat, B: arb_mat, C: arb_mat, D: arb_mat, hint: float) -> arb:
    """Enclose sup ‖C(zI − A)⁻¹B + D‖ over |z| = 1 for a stable A."""
    peak, error = _peak((A, B, C, D), hint), width(D)
    if not all(width(M).is_zero() for M in (A, B, C)):
        with ctx.workprec(32):
            resolvent = resolvent_norm(A, hint).upper()
        error += resolvent * (width(C) * size(B) + size(C) * (width(B) + resolvent * width(A) * size(B)))
    return (peak + arb(0, error.upper())).nonnegative_part()
