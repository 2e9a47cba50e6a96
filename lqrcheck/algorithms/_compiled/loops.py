"""The compiled loops. Each runs ``LANES`` trials side by side and leaves all checking to its caller.

Per-trial arrays arrive as (groups, ..., LANES), and ``packs`` hides the last axis. The working vector
is z = (x, η, w), and with F = [A + BK, B] a step is x ← F (x, η) + w. Lanes beyond the last trial get
no noise and are discarded.
"""

from typing import Any

import numpy as np
from numba import njit

from .._batches import BLOCK, LANES
from .lanes import helper, packs
from .normals import draw
from .projection import project

_kernel = njit(cache=True, error_model="numpy")


@helper
def _excite(bits: Any, z: Any, n: int, sigma_eta: float, sigma_w: float, live: int) -> None:
    """Draw the η and w of z."""
    draw(bits, z, n, len(z) - n, sigma_eta, live)
    draw(bits, z, len(z) - n, len(z), sigma_w, live)


@helper
def _advance(F: Any, z: Any, following: Any) -> None:
    """following ← F (x, η) + w."""
    n, m = F.shape
    for i in range(n):
        total = z[m + i]
        for j in range(m):
            total += F[i, j] * z[j]
        following[i] = total


@helper
def _copy(source: Any, target: Any, count: int) -> None:
    for i in range(count):
        target[i] = source[i]


@helper
def _form(M: Any, z: Any) -> Any:
    """The quadratic form of the symmetric M on the leading entries of z."""
    total = 0.0
    for i in range(len(M)):
        row = 0.5 * M[i, i] * z[i]
        for j in range(i):
            row += M[i, j] * z[j]
        total += row * z[i]
    return 2.0 * total


@helper
def _monomials(z: Any, size: int, features: Any, sample: int, row: int) -> int:
    """Write z_i z_j for i ≤ j < size from the given row on, and return the next free row."""
    for i in range(size):
        for j in range(i, size):
            features[row, sample] = z[i] * z[j]
            row += 1
    return row


@helper
def _accumulate(features: Any, count: int, sums: Any) -> None:
    """Add the upper triangle of the first samples' Gram matrix, in 2 × 3 tiles that fill the registers."""
    for i in range(0, len(sums) - 1, 2):
        for j in range(i, sums.shape[1] - 2, 3):
            a = b = c = d = e = f = 0.0
            for t in range(count):
                upper, lower = features[i, t], features[i + 1, t]
                a, d = a + upper * features[j, t], d + lower * features[j, t]
                b, e = b + upper * features[j + 1, t], e + lower * features[j + 1, t]
                c, f = c + upper * features[j + 2, t], f + lower * features[j + 2, t]
            sums[i, j] += a
            sums[i, j + 1] += b
            sums[i, j + 2] += c
            sums[i + 1, j] += d
            sums[i + 1, j + 1] += e
            sums[i + 1, j + 2] += f


@_kernel
def trajectories(bits: Any, F: Any, sigma_eta: float, sigma_w: float, trials: int, out: Any) -> None:
    """Fill ``out`` (groups, steps + 1, 2n + d) with z_t, starting from the x_0 that it holds."""
    z = packs(out)
    for group in range(len(z)):
        for t in range(z.shape[1] - 1):
            _excite(bits, out[group, t], len(F), sigma_eta, sigma_w, min(LANES, trials - group * LANES))
            _advance(F, z[group, t], z[group, t + 1])


@_kernel
def moments(
    bits: Any,
    F: Any,
    sigma_eta: float,
    sigma_w: float,
    trials: int,
    initial: Any,
    ladder: Any,
    horizon: int,
    burn_in: int,
    quadratic: bool,
    out: Any,
) -> None:
    """Sum products of features over transitions, into ``out`` (groups, rungs, rows + 1, columns + 2).

    The features are z, or if ``quadratic`` the monomials of (x, η), those of the next state, and 1. Each
    rollout leaves out ``burn_in`` transitions and records ``horizon``. A rung holds its own transitions
    only, and is valid on and above the diagonal. The spare row and columns take the overhang of tiles.
    """
    n, m = F.shape
    lanes = np.zeros((m + n, LANES))
    z, following = packs(lanes), packs(np.zeros((n, LANES)))
    features = packs(np.zeros((out.shape[3], BLOCK, LANES)))
    sums, starts = packs(out), packs(initial)
    for group in range(len(sums)):
        live, start = min(LANES, trials - group * LANES), starts[group]
        age = recorded = filled = 0
        for rung in range(len(ladder)):
            while recorded < ladder[rung]:
                _copy(following if age else start, z, n)
                _excite(bits, lanes, n, sigma_eta, sigma_w, live)
                _advance(F, z, following)
                age += 1
                if age <= burn_in:
                    continue
                if age == burn_in + horizon:
                    age = 0
                if quadratic:
                    row = _monomials(z, m, features, filled, np.intp(0))
                    features[_monomials(following, n, features, filled, row), filled] = 1.0
                else:
                    for i in range(m + n):
                        features[i, filled] = z[i]
                recorded += 1
                filled += 1
                if filled == BLOCK or recorded == ladder[rung]:
                    _accumulate(features, filled, sums[group, rung])
                    filled = 0


@_kernel
def paired_costs(bits: Any, L: Any, C: Any, sigma_w: float, trials: int, horizon: int, out: Any) -> None:
    """Add Σ_{t=1}^T x_tᵀ C x_t to ``out`` (groups, 2), for two loops L that share their process noise."""
    n = L.shape[2]
    lanes = np.zeros((2 * n, LANES))
    z, states = packs(lanes), packs(np.zeros((2, n, LANES)))
    loops, weights, costs = packs(L), packs(C), packs(out)
    for group in range(len(costs)):
        for t in range(horizon):
            draw(bits, lanes, n, 2 * n, sigma_w, min(LANES, trials - group * LANES))
            for side in range(2):
                for i in range(n):
                    z[i] = states[side, i] if t else 0.0
                _advance(loops[group, side], z, states[side])
                costs[group, side] += _form(weights[group, side], states[side])


@_kernel
def scores(
    bits: Any,
    F: Any,
    C: Any,
    V: Any,
    level: Any,
    sigma_eta: float,
    sigma_w: float,
    trials: int,
    horizon: int,
    out: Any,
    total: Any,
) -> None:
    """Add Σ_{t=1}^T (Σ_{s≥t} c_s - x_tᵀ V x_t - level) η_t x_tᵀ to ``out``, and Σ_t c_t to ``total``.

    The stage cost c_t is the quadratic form of C on (x_t, η_t).
    """
    d, n = out.shape[1:3]
    lanes = np.zeros((2 * n + d, LANES))
    z, following = packs(lanes), packs(np.zeros((n, LANES)))
    eligibility = packs(np.zeros((d, n, LANES)))
    gradients, costs, levels = packs(out), packs(total), packs(level)
    for group in range(len(costs)):
        loop, weight, value = packs(F)[group], packs(C)[group], packs(V)[group]
        for t in range(horizon + 1):
            for i in range(n):
                z[i] = following[i] if t else 0.0
            _excite(bits, lanes, n, sigma_eta, sigma_w, min(LANES, trials - group * LANES))
            _advance(loop, z, following)
            cost = _form(weight, z) if t else 0.0
            baseline = _form(value, z) + levels[group]
            costs[group] += cost
            for i in range(d):
                for j in range(n):
                    score = z[n + i] * z[j]
                    eligibility[i, j] = eligibility[i, j] + score if t else 0.0
                    gradients[group, i, j] += cost * eligibility[i, j] - baseline * score


@helper
def _product(X: Any, Y: Any, shift: Any, out: Any) -> None:
    """out ← shift + XᵀY, on the leading block that has the shape of the square ``shift``."""
    for i in range(len(shift)):
        for j in range(len(shift)):
            total = shift[i, j]
            for k in range(len(X)):
                total += X[k, i] * Y[k, j]
            out[i, j] = total


@_kernel
def reinforce(
    bits: Any,
    A: Any,
    B_T: Any,
    sigma_eta: float,
    sigma_w: float,
    trials: int,
    initial: Any,
    ladder: Any,
    horizon: int,
    baseline: int,
    step_size: float,
    limit: float,
    out: Any,
) -> None:
    """Run REINFORCE into ``out`` (groups, rungs, d, n). Baselines 0, 1, 2: simple, value, advantage."""
    d, n = B_T.shape
    episode, pivots, work = (
        np.zeros((horizon + 1, 2 * n + d, LANES)),
        np.zeros((d, d, LANES)),
        np.zeros((d, n + d)),
    )
    z, F = packs(episode), packs(np.zeros((n, n + d, LANES)))
    V, VL = packs(np.zeros((n, n, LANES))), packs(np.zeros((n, n, LANES)))
    on_policy, played = packs(np.zeros((n, LANES))), packs(np.zeros((n, LANES)))
    identity, zero, BBt = np.zeros((n, n)), np.zeros((n, n)), np.zeros((n, n))
    for i in range(n):
        identity[i, i] = 1.0
        for k in range(d):
            F[i, n + k] = B_T[k, i]
            for j in range(n):
                BBt[i, j] += B_T[k, i] * B_T[k, j]
    for group in range(len(out)):
        live, gains, rung = min(LANES, trials - group * LANES), initial[group], 0
        K = packs(gains)
        for iteration in range(1, ladder[-1] + 1):
            if iteration == ladder[rung]:
                for i in range(d):
                    _copy(K[i], packs(out)[group, rung, i], n)
                rung += 1
            _product(B_T, K, A, F)
            for t in range(horizon):
                _excite(bits, episode[t], n, sigma_eta, sigma_w, live)
                _advance(F, z[t], z[t + 1])
            cost_to_go = noise_to_go = 0.0
            for t in range(horizon - 1, 0, -1):
                for i in range(n):
                    cost_to_go += z[t + 1, i] * z[t + 1, i]
                weight = cost_to_go
                if baseline:
                    # V becomes the matrix of the value function at t + 1.
                    if t < horizon - 1:
                        _product(V, F, zero, VL)
                        _product(F, VL, identity, V)
                    exploration = 0.0
                    for i in range(n):
                        mean = 0.0
                        for j in range(n):
                            if t == horizon - 1:
                                V[i, j] = identity[i, j]
                            mean += F[i, j] * z[t, j]
                            exploration += sigma_eta**2 * BBt[i, j] * V[i, j]
                        on_policy[i], played[i] = mean, z[t + 1, i] - z[t, n + d + i]
                        noise_to_go += sigma_w**2 * V[i, i]
                    noise_to_go += exploration
                    weight = cost_to_go - noise_to_go if baseline == 1 else _form(V, played) - exploration
                    weight -= _form(V, on_policy)
                weight *= step_size / (iteration * sigma_eta**2)
                for i in range(d):
                    for j in range(n):
                        K[i, j] -= weight * z[t, n + i] * z[t, j]
            project(gains, limit, live, pivots, work)
