"""An enclosure of τ(L, ρ), by branch and bound over the power k."""

import heapq
from collections.abc import Callable
from functools import cached_property

from flint import acb, acb_mat, arb, arb_mat, ctx

from lqrcheck.errors import UndecidedError
from lqrcheck.linalg._balls import matrices
from lqrcheck.linalg._balls.equations import contracting_basis, dlyap
from lqrcheck.linalg._balls.matrices import identity, two_to
from lqrcheck.linalg._balls.number import compare, root
from lqrcheck.linalg._balls.spectra import FLOAT_BITS, norm
from lqrcheck.linalg._balls.stability import defective_modes, spectral_radius

_MAX_POWERS = 3000
_MAX_DOUBLINGS = 100
_SHORT = 16


def _real_reach(vector: list[acb]) -> arb:
    """Return the norm of the matrix [Re x, Im x]."""
    length = sum((abs(z) * abs(z) for z in vector), arb(0))
    return root((length + abs(sum((z * z for z in vector), acb(0)))) / 2)


class _Search:
    """The supremum of ‖Nᵏ‖ for an N with ρ(N) ≤ 1. A state is TNᵏ, in a basis T that makes N contract."""

    def __init__(self, N: arb_mat, basis: tuple[arb_mat, arb_mat], bits: int, *, stable: bool) -> None:
        self.N, self.bits, self.stable = N, bits, stable
        self.T, self.T_inv = basis
        self.squares = [self.T * N * self.T_inv]
        self.states, self.norms = {0: self.T}, {0: arb(1)}
        self.slack = 1 + two_to(8 - bits)
        self.rough: list[tuple[int, arb_mat]] = []
        self.lower, self.blur = arb(1), arb(0)

    def visit(self, k: int, state: arb_mat) -> None:
        """Record ‖Nᵏ‖ roughly, and keep the power if it may be the largest."""
        self.states[k], power = state, self.T_inv * state
        value = self.norms[k] = norm(power, FLOAT_BITS)
        if not value < self.lower:
            self.lower, self.blur = max(self.lower, value.lower()), max(self.blur, matrices.width(power))
            self.rough.append((k, power))

    def attained(self) -> arb:
        """Enclose the largest norm visited, tightly."""
        return matrices.largest(
            [arb(1), *(norm(P, self.bits) for k, P in self.rough if not self.norms[k] < self.lower)]
        )

    @cached_property
    def modes(self) -> list[tuple[arb, arb]]:
        """Pairs (|λ|, c) with ‖Nᵏ‖ ≤ Σ c|λ|ᵏ, or none if the eigenvalues cannot be separated."""
        try:
            values, left, right = acb_mat(self.N).eig(left=True, right=True)
        except ValueError:
            return []
        vectors = zip(values, left.tolist(), right.transpose().tolist(), strict=True)
        return [(min(abs(z).upper(), arb(1)), _real_reach(x) * _real_reach(y)) for z, y, x in vectors]

    def envelope(self, k: int) -> arb:
        """Bound ‖Nʲ‖ for all j ≥ k. It is sharp when one real mode or one complex pair is left."""
        if k < _SHORT or not self.modes:
            return arb.pos_inf()
        return sum((weight * modulus**k for modulus, weight in self.modes), arb(0)).upper()

    @cached_property
    def curvature(self) -> Callable[[arb_mat], arb]:
        """A bound on ‖Nʲ(N² − I)²‖ for all j ≥ k, given the state at k.

        A sequence that tends to zero has sup ‖xⱼ‖² ≤ 2 ‖x‖₂ ‖Δx‖₂, and both sums solve Lyapunov equations.
        """
        step = self.squares[1] - identity(self.N.nrows())
        try:
            H = dlyap(self.squares[0], self.T_inv.transpose() * self.T_inv) if self.stable else None
        except UndecidedError:
            H = None
        if H is None:
            return lambda state: arb.pos_inf()
        forms = [X.transpose() * H * X for X in (step * step, step * step * step)]

        def bound(state: arb_mat) -> arb:
            second, third = ((state.transpose() * form * state).trace().upper() for form in forms)
            return (2 * (second * third).sqrt()).sqrt()

        return bound

    def ceiling(self, k: int, scale: int) -> arb:
        """Bound the norms at k, k + 2, ..., k + 2^scale, by the chord and the curvature."""
        chord = self.norms[k].max(self.norms[k + 2**scale])
        bound = (chord + two_to(2 * scale - 5) * self.curvature(self.states[k])).upper()
        return bound if bound < self.lower else min(self.envelope(k), bound)

    def horizon(self) -> tuple[int, arb] | None:
        """Double k until the powers from k on are under control. Return log₂ k and a bound on them."""
        self.visit(1, self.squares[0] * self.T)
        for scale in range(1, _MAX_DOUBLINGS):
            k = 2**scale
            self.squares.append(self.squares[-1] * self.squares[-1])
            for parity in (0, 1):
                self.visit(k + parity, self.squares[scale] * self.states[parity])
            if not self.norms[k].rad() < self.lower:
                return None
            if self.norms[k] <= 1:
                return scale, arb(1)
            if not self.stable and _ties_or_below(norm(self.T_inv * self.states[k], self.bits), arb(1)):
                return scale, arb(1)
            envelope = self.envelope(k)
            level = not self.stable and k > _MAX_POWERS and envelope < self.envelope(2 * k) * self.slack
            if envelope < self.lower or level:
                return scale, envelope
        return None

    def run(self) -> arb | None:
        """Enclose the supremum, or return None if the powers cannot be bounded.

        Even and odd powers are searched apart, since each is smooth even with an eigenvalue near −1.
        """
        if (horizon := self.horizon()) is None:
            return None
        scales, tail = horizon
        self.lower = max(self.lower, self.attained().lower())
        spans = [(2**scale + parity, scale) for scale in range(2, scales) for parity in (0, 1)]
        heap = sorted((-self.ceiling(k, scale), k, scale) for k, scale in spans)
        while (
            heap and -heap[0][0] > self.lower * self.slack + 4 * self.blur and len(self.norms) < _MAX_POWERS
        ):
            _, k, scale = heapq.heappop(heap)
            middle = k + 2 ** (scale - 1)
            self.visit(middle, self.squares[scale - 1] * self.states[k])
            if scale > 2:
                for start in (k, middle):
                    heapq.heappush(heap, (-self.ceiling(start, scale - 1), start, scale - 1))
        attained = self.attained()
        return matrices.between(
            attained, matrices.largest([attained, tail, *(-entry[0] for entry in heap[:1])])
        )


def _ties_or_below(x: arb, y: arb) -> bool:
    try:
        return compare(x, y) <= 0
    except UndecidedError:
        return False


def tau(L: arb_mat, rho: arb, *, rounding: float = 0.0) -> arb:
    """Enclose sup ‖Lᵏ‖ ρ⁻ᵏ over k ≥ 0.

    A ρ that ties with ρ(L), or falls short of it by at most `rounding` relative, counts as equal to it.
    """
    bits = ctx.prec
    if _ties_or_below(norm(L, bits), rho):
        return arb(1)
    with ctx.workprec(2 * bits):
        radius = spectral_radius(L)
        if rho < radius < rho * (1 + rounding):
            rho = radius
        order = compare(radius, rho)
    if order > 0 or (
        order == 0 and matrices.width(L).is_zero() and any(map(rho.overlaps, defective_modes(L)))
    ):
        return arb.pos_inf()
    for guard in matrices.GUARD_BITS[1:]:
        with ctx.workprec(bits + guard):
            N = L / rho
            basis = contracting_basis(N if order else N * (1 - two_to(-20)))
            result = None if basis is None else _Search(N, basis, bits, stable=order < 0).run()
        if result is not None:
            return result
    raise UndecidedError("the powers of L/rho could not be bounded: rho is too close to the spectral radius")
