"""Projection of each lane's gain on a ball of the operator norm, for the compiled REINFORCE loop."""

import math
from typing import Any

from numba import njit

from .lanes import helper, packs


@helper
def _clip_singular_values(K: Any, lane: int, limit: float, work: Any) -> None:
    """Project one lane of K. Jacobi rotations turn ``work`` = [K, I] into [UᵀK, Uᵀ] with orthogonal rows."""
    d, n = K.shape[:2]
    for i in range(d):
        for j in range(n + d):
            work[i, j] = K[i, j, lane] if j < n else 1.0 * (j - n == i)
    for _ in range(30):
        rotated = False
        for p in range(d):
            for q in range(p):
                a = b = c = 0.0
                for j in range(n):
                    a, b, c = a + work[p, j] ** 2, b + work[q, j] ** 2, c + work[p, j] * work[q, j]
                if abs(c) > 1e-15 * (a + b + limit * limit):
                    rotated, ratio = True, (b - a) / (2 * c)
                    tangent = math.copysign(1.0, ratio) / (abs(ratio) + math.sqrt(1 + ratio * ratio))
                    cosine = 1 / math.sqrt(1 + tangent * tangent)
                    for j in range(n + d):
                        u, v = work[p, j], work[q, j]
                        work[p, j], work[q, j] = cosine * (u - tangent * v), cosine * (v + tangent * u)
        if not rotated:
            break
    for p in range(d):
        size = 0.0
        for j in range(n):
            size += work[p, j] ** 2
        shrink = min(1.0, limit / math.sqrt(size)) if size < math.inf else math.nan
        for i in range(d):
            for j in range(n):
                K[i, j, lane] = (K[i, j, lane] if p else 0.0) + work[p, n + i] * shrink * work[p, j]


@njit(error_model="numpy")
def project(gains: Any, limit: float, live: int, pivots: Any, work: Any) -> None:
    """Project on ‖K‖ ≤ limit. The lanes already inside are those where limit² I - KKᵀ has positive pivots."""
    K, G = packs(gains), packs(pivots)
    for i in range(len(K)):
        for j in range(i + 1):
            total = limit * limit if i == j else 0.0
            for k in range(K.shape[1]):
                total -= K[i, k] * K[j, k]
            for k in range(j):
                total -= G[i, k] * G[j, k] / G[k, k]
            G[i, j] = total
    for lane in range(live):
        for i in range(len(K)):
            if not pivots[i, i, lane] > 0:
                _clip_singular_values(gains, lane, limit, work)
                break
