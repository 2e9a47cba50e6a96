"""Enclosures for the Lyapunov and Riccati equations: solve by doubling, then verify by monotonicity."""

from flint import arb, arb_mat, ctx

from lqrcheck.errors import NoSolutionError, UndecidedError
from lqrcheck.linalg._balls import matrices
from lqrcheck.linalg._balls.matrices import cholesky, diagonal, identity, size, symmetric_part, two_to, width
from lqrcheck.linalg._balls.stability import fixed_modes, is_stable

UNSTABLE = "L is not stable: its spectral radius is at least 1, so the Lyapunov sum diverges"


def _congruence(X: arb_mat, M: arb_mat) -> arb_mat:
    return X.transpose() * M * X


def _lyapunov_sum(L: arb_mat, M: arb_mat, bits: int) -> arb_mat | None:
    """Approximate Σ (Lᵀ)ᵏ M Lᵏ until ‖Lᵏ‖² < 2^-bits. Return None if the powers do not decay."""
    power, total = L.mid(), M.mid()
    small, huge = two_to(-bits // 2), two_to(ctx.prec)
    for _ in range(ctx.prec // 2):
        reach = size(power)
        if reach < small:
            return total
        if not reach < huge:
            break
        total, power = (total + _congruence(power, total)).mid(), (power * power).mid()
    return None


def _gramian(L: arb_mat) -> arb_mat | None:
    H = _lyapunov_sum(L, identity(L.nrows()), 8)
    return None if H is None else symmetric_part(H).mid()


def _certificate(L: arb_mat) -> arb_mat | None:
    """Return an H ≻ 0 with H − LᵀHL ⪰ ½I throughout the ball, so that dlyap(L, I) ⪯ 2H."""
    H = _gramian(L)
    if H is None or not size(H - _congruence(L, H) - identity(L.nrows())) < 0.5 or cholesky(H) is None:
        return None
    return H


def _widened(P: arb_mat, H: arb_mat, radius: arb) -> arb_mat:
    """Enclose every matrix between P − radius H and P + radius H."""
    roots = arb_mat([[entry.sqrt() for entry in diagonal(H)]])
    return P + roots.transpose() * roots * arb(0, radius.upper())


def contracting_basis(L: arb_mat) -> tuple[arb_mat, arb_mat] | None:
    """Return T and T⁻¹ for which TLT⁻¹ is about a contraction, so that its powers do not swell balls."""
    H = _gramian(L)
    factor = None if H is None else cholesky(H)
    if factor is None:
        return None
    T = factor.transpose().mid()
    return T, T.solve(identity(L.nrows()), algorithm="lu")


def _verified_lyapunov(L: arb_mat, M: arb_mat) -> arb_mat | None:
    if (H := _certificate(L)) is None or (P := _lyapunov_sum(L, M, ctx.prec)) is None:
        return None
    return _widened(P, H, 2 * size(_congruence(L, P) - P + M))


def dlyap(L: arb_mat, M: arb_mat) -> arb_mat:
    """Enclose the solution of LᵀPL − P + M = 0."""
    if not is_stable(L):
        raise NoSolutionError(UNSTABLE)

    def attempt(level: int) -> arb_mat | None:
        if matrices.is_diagonal(L):
            poles = list(enumerate(diagonal(L)))
            return arb_mat([[M[i, j] / (1 - a * b) for j, b in poles] for i, a in poles])
        if level == 0:
            return _verified_lyapunov(L, M)
        if (basis := contracting_basis(L)) is None:
            return None
        T, T_inv = basis
        P = _verified_lyapunov(T * L * T_inv, _congruence(T_inv, M))
        return None if P is None else _congruence(T, P)

    P = matrices.tightest(attempt, L, M)
    if P is None:
        raise UndecidedError("L is too close to instability to enclose dlyap(L, M) at this precision")
    return P


def _gain(A: arb_mat, B: arb_mat, R: arb_mat, V: arb_mat) -> arb_mat:
    return -(R + _congruence(B, V)).solve(B.transpose() * V * A)


def _riccati_doubling(A: arb_mat, B: arb_mat, S: arb_mat, R: arb_mat) -> arb_mat | None:
    """Approximate V by value iteration from a multiple of I, doubling the horizon at each step."""
    A, B, S, R, I = A.mid(), B.mid(), S.mid(), R.mid(), identity(A.nrows())
    start = I * (size(S) if size(S) > 0 else 1)
    G = (B * (R + _congruence(B, start)).solve(B.transpose())).mid()
    E = (A - G * start * A).mid()
    H = (S + A.transpose() * start * E - start).mid()
    small, huge = two_to(-ctx.prec // 2), two_to(ctx.prec)
    for _ in range(ctx.prec // 2):
        reach = size(E)
        if reach < small:
            return symmetric_part(H + start).mid()
        if not reach < huge:
            break
        W = (I + G * H).solve(I, algorithm="approx")
        X, Et = W * E, E.transpose()
        E, G, H = (E * X).mid(), (G + E * W * G * Et).mid(), (H + Et * H * X).mid()
    return None


def _verified_riccati(A: arb_mat, B: arb_mat, S: arb_mat, R: arb_mat, V: arb_mat) -> arb_mat | None:
    """Enclose the stabilising solution near V.

    The cost of any stabilising gain bounds it above. Any X that one step of value iteration strictly
    raises proves that it exists, and bounds it below.
    """
    K = _gain(A.mid(), B.mid(), R.mid(), V).mid()
    L = A + B * K
    if (H := _certificate(L)) is None:
        return None
    residual = size(_congruence(L, V) - V + S + _congruence(K, R))

    def regret(X: arb_mat) -> arb:
        gradient = R * K + B.transpose() * X * L
        return size(gradient.transpose() * (R + _congruence(B, X)).solve(gradient))

    radius = (4 * (residual + regret(V)) + size(V) * two_to(-ctx.prec)).upper()
    X = V - H * radius
    if cholesky(R + _congruence(B, X)) is None or not residual + regret(X) < radius / 2:
        return None
    return _widened(V, H, radius)


def _refuse_if_unsolvable(A: arb_mat, B: arb_mat, S: arb_mat, R: arb_mat) -> None:
    """Name the reason why the equation has no stabilising solution at the midpoints, if there is one."""
    if any(not modulus < 1 for modulus in fixed_modes(A, B)):
        cause, data = "(A, B) is not stabilisable: the input cannot reach an unstable mode of A", [A, B]
    elif any(modulus.contains(1) for modulus in fixed_modes(A.transpose(), S)):
        cause, data = "no stabilising solution: S does not see a mode of A on the unit circle", [A, S]
    elif matrices.integer_matrix(arb_mat(B.tolist() + R.tolist()))[0].rank() < R.nrows():
        cause, data = "R + BᵀVB is singular for every V: some input has neither cost nor effect", [B, R]
    else:
        return
    if all(width(M).is_zero() for M in data):
        raise NoSolutionError(cause)
    raise UndecidedError(f"at the midpoint of the balls, {cause}")


def riccati(A: arb_mat, B: arb_mat, S: arb_mat, R: arb_mat, *, gain: bool) -> arb_mat:
    """Enclose the stabilising solution V of the Riccati equation, or else its gain K."""

    def value(level: int) -> arb_mat | None:
        if size(S).is_zero() and cholesky(R) is not None and is_stable(A):
            return S
        if level == 1:
            _refuse_if_unsolvable(A, B, S, R)
        if (V := _riccati_doubling(A, B, S, R)) is None:
            return None
        if level == 0:
            return _verified_riccati(A, B, S, R, V)
        if (basis := contracting_basis(A + B * _gain(A.mid(), B.mid(), R.mid(), V))) is None:
            return None
        T, T_inv = basis
        guess = symmetric_part(_congruence(T_inv, V)).mid()
        V = _verified_riccati(T * A * T_inv, T * B, _congruence(T_inv, S), R, guess)
        return None if V is None else _congruence(T, V)

    def attempt(level: int) -> arb_mat | None:
        V = value(level)
        return _gain(A, B, R, V) if gain and V is not None else V

    result = matrices.tightest(attempt, A, B, S, R)
    if result is None:
        raise UndecidedError(
            "no stabilising Riccati solution could be verified: (A, B) is too close to unstabilisable, "
            "the optimal loop too close to unstable, or R + BᵀVB too close to singular"
        )
    return result
