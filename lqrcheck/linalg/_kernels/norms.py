"""Compiled norms: of a matrix, of its powers, and of a frequency response."""

import math

import numpy as np

from lqrcheck.linalg._kernels.arithmetic import (
    DOUBLE,
    SINGLE,
    accumulate,
    add_product,
    eliminate,
    fma,
    inner,
    kernel,
    lift,
    magnitude,
    product,
    zeros,
)

ASYMMETRIC, INDEFINITE, SEMIDEFINITE, DEFINITE = range(4)

_SMALLEST_FLOAT = 5e-324


@kernel
def symmetrise(M: np.ndarray, out: np.ndarray) -> tuple[float, float]:
    """Write ½(M + Mᵀ) to `out`. Return the largest entries of M − Mᵀ and of M."""
    skew = 0.0
    for i in range(len(M)):
        for j in range(len(M)):
            out[i, j] = 0.5 * M[i, j] + 0.5 * M[j, i]
            skew = max(skew, abs(M[i, j] - M[j, i]))
    return skew, magnitude(M)


@kernel
def classify_cost(M: np.ndarray, out: np.ndarray, precision: float) -> int:
    """Tell how far M is symmetric and positive up to a relative `precision`, and write ½(M + Mᵀ) to `out`."""
    skew, size = symmetrise(M, out)
    if not skew <= precision * size < np.inf:
        return ASYMMETRIC
    # Entries that are each uncertain by skew/2 can move an eigenvalue by n times that.
    slack = max(precision * size, 0.5 * len(M) * skew, _SMALLEST_FLOAT)
    for kind in (DEFINITE, SEMIDEFINITE):
        W, positive = lift(out, SINGLE), True
        for k in range(len(M)):
            pivot = W[0, k, k] + (-1e-12 * abs(out[k, k]) if kind == DEFINITE else slack)
            positive &= pivot > 0
            for i in range(k + 1, len(M)):
                ratio = W[0, i, k] / pivot
                for j in range(k + 1, i + 1):
                    W[0, i, j] -= ratio * W[0, j, k]
        if positive:
            return kind
    return INDEFINITE


@kernel
def operator_norm(M: np.ndarray) -> float:
    """Return ‖M‖: reduce MᵀM to a tridiagonal matrix, and bisect for its largest eigenvalue."""
    size = magnitude(M)
    if size == 0 or size == np.inf:
        return size
    rows, n = M.shape
    work = zeros(SINGLE, n + 3, n)[0]
    G, v, w, links = work[:n], work[n], work[n + 1], work[n + 2]
    for k in range(rows):
        for i in range(n):
            v[i] = M[k, i] / size
        for i in range(n):
            factor = v[i]
            for j in range(n):
                G[i, j] += factor * v[j]
    for k in range(1, n):
        for i in range(k, n):
            v[i] = G[k - 1, i]
            links[k] += v[i] * v[i]
        if k == n - 1 or links[k] < 1e-60:
            continue
        length = math.copysign(math.sqrt(links[k]), v[k])
        v[k] += length
        weight, overlap = 1 / (length * v[k]), 0.0
        for i in range(k, n):
            total = 0.0
            for j in range(k, n):
                total += G[i, j] * v[j]
            w[i] = weight * total
            overlap += w[i] * v[i]
        for i in range(k, n):
            w[i] -= 0.5 * weight * overlap * v[i]
        for i in range(k, n):
            for j in range(k, n):
                G[i, j] -= v[i] * w[j] + w[i] * v[j]
    low = link = 0.0
    for i in range(n):
        low, link = max(low, G[i, i]), max(link, links[i])
    high = low + 2 * math.sqrt(link)
    while high - low > 3e-16 * high:
        middle, pivot = 0.5 * (low + high), 1.0
        for i in range(n):
            pivot = middle - G[i, i] - links[i] / pivot
            if pivot <= 0:
                break
        low, high = (low, middle) if pivot > 0 else (middle, high)
    return size * math.sqrt(0.5 * (low + high))


@inner
def _only_shrinks(P: np.ndarray, following: np.ndarray, peak: float) -> bool:
    """Tell whether the next power is λP with |λ| < 1, so nearly that all later ones stay below P."""
    n, row, column = P.shape[1], 0, 0
    for i in range(n):
        for j in range(n):
            if abs(P[0, i, j]) > abs(P[0, row, column]):
                row, column = i, j
    p, q = P[0, row, column], following[0, row, column]
    allowed = 1e-9 * abs(p) * (abs(p) - abs(q)) / (n * peak)
    for i in range(n):
        for j in range(n):
            high, low = add_product(0.0, 0.0, p, P[1, row, column], following[0, i, j], following[1, i, j])
            high, low = add_product(high, low, -q, -following[1, row, column], P[0, i, j], P[1, i, j])
            if not abs(high) + 1e-31 * p * p < 1e-4 * allowed:
                return False
    return True


@kernel
def largest_power(L: np.ndarray, rho: float, doublings: int, noise: float) -> float:
    """Return sup ‖(L/ρ)ᵏ‖, or NaN if about 2^doublings powers do not settle it. Work in double-double."""
    n, N = len(L), lift(L, DOUBLE)
    for i in range(n):
        for j in range(n):
            N[0, i, j] = L[i, j] / rho
            N[1, i, j] = fma(-N[0, i, j], rho, L[i, j]) / rho
    peak = operator_norm(N[0])
    if peak <= 1 + 4e-15:
        return 1.0
    # Look ahead by squaring, so that a hopeless loop is never started.
    P, hopeful = N, False
    for _ in range(doublings):
        P = product(P, P, noise)
        if magnitude(P[0]) <= 1 + 4e-15 and operator_norm(P[0]) <= 1 + 4e-15:
            hopeful = True
            break
    if not (hopeful or doublings < 8 or _only_shrinks(P, product(P, N, noise), peak)):
        return np.nan
    P = N
    for k in range(1 << doublings):
        following = product(P, N, noise)
        if k & 7 == 7 and _only_shrinks(P, following, peak):
            return peak
        P, total = following, 0.0
        for i in range(n):
            for j in range(n):
                total += P[0, i, j] * P[0, i, j]
        if not total < np.inf:
            break
        if total > peak * peak or total <= n + 1:
            size = operator_norm(P[0])
            if size <= 1 + 4e-15:
                return peak
            peak = max(peak, size)
    return np.nan


@inner
def _repeated(M: np.ndarray, copies: int, planes: int, sign: float) -> np.ndarray:
    """Return sign × M, repeated along the diagonal."""
    rows, columns = M.shape
    X = zeros(planes, copies * rows, copies * columns)
    for copy in range(copies):
        for i in range(rows):
            for j in range(columns):
                X[0, copy * rows + i, copy * columns + j] = sign * M[i, j]
    return X


@inner
def _gain(
    A: np.ndarray, B: np.ndarray, C: np.ndarray, D: np.ndarray, angle: float, planes: int, noise: float
) -> float:
    """Return ‖C(zI − A)⁻¹B + D‖ at z = exp(i angle), through the real form of complex matrices."""
    n, copies = len(A), 1 if angle == 0 or angle == np.pi else 2
    cos, sin = math.cos(angle), (copies - 1) * math.sin(angle)
    # z is put back on the unit circle, because its distance from a pole may be tiny.
    high, low = add_product(-1.0, 0.0, cos, 0.0, cos, 0.0)
    shrink = -0.5 * add_product(high, low, sin, 0.0, sin, 0.0)[0]
    M = _repeated(A, copies, planes, -1.0)
    for i in range(copies * n):
        M[0, i, i], low = add_product(M[0, i, i], 0.0, cos, cos * (shrink + noise), 1.0, 0.0)
        if planes == 2:
            M[1, i, i] = low
    for i in range((copies - 1) * n):
        for plane in range(planes):
            M[plane, n + i, i] = sin * (shrink if plane else 1.0)
            M[plane, i, n + i] = -M[plane, n + i, i]
    X, G = _repeated(B, copies, planes, 1.0), _repeated(D, copies, planes, 1.0)
    eliminate(M, X, noise)
    accumulate(G, 1.0, _repeated(C, copies, planes, 1.0), X, noise)
    return operator_norm(G[0])


@kernel
def climb(
    A: np.ndarray,
    B: np.ndarray,
    C: np.ndarray,
    D: np.ndarray,
    starts: np.ndarray,
    floor: float,
    planes: int,
    noise: float,
) -> tuple[float, float, float]:
    """Climb the frequency response from the best of `starts`, whose rows are an angle and a width.

    Return the peak, its angle and its shadow, or zeros if no start lies above `floor`.
    """
    peak, angle, step = floor, 0.0, 0.0
    for i in range(len(starts)):
        value = _gain(A, B, C, D, starts[i, 0], planes, 0.0)
        if value > peak:
            peak, angle, step = value, starts[i, 0], 0.5 * starts[i, 1]
    if peak == floor:
        return 0.0, 0.0, 0.0
    for _ in range(100):
        left = _gain(A, B, C, D, angle - step, planes, 0.0)
        right = left if angle == 0 or angle == np.pi else _gain(A, B, C, D, angle + step, planes, 0.0)
        if max(left, right) > peak * (1 + 1e-14):
            peak, angle = (left, angle - step) if left > right else (right, angle + step)
            step = min(1.5 * step, 0.5)
            continue
        # Near a sharp peak, 1/gain² is a parabola.
        before, after = (peak / left) * (peak / left) - 1, (peak / right) * (peak / right) - 1
        move = 0.5 * step * (before - after) / (before + after)
        if 0 < abs(move) < step:
            value = _gain(A, B, C, D, angle + move, planes, 0.0)
            if value > peak:
                peak, angle = value, angle + move
        if not before + after > 1e-6:
            break
        step = max(0.5 * abs(move), step / 32) if abs(move) < step else step / 2
    return peak, angle, _gain(A, B, C, D, angle, planes, noise)
