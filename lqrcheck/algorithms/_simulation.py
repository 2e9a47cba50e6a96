"""Simulate x_{t+1} = Ax_t + Bu_t + w_t under u_t = Kx_t + η_t, as trajectories or as running sums."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from lqrcheck.linalg import svec

from . import _checks as check
from ._batches import bounded, chunks, from_lanes, lanes, to_lanes, zeros


class Trajectories(NamedTuple):
    """What `simulate` returns. The axes are (trial, time, coordinate)."""

    states: np.ndarray
    """x_0, ..., x_T."""
    inputs: np.ndarray
    """u_0, ..., u_{T-1}."""
    noise: np.ndarray
    """w_0, ..., w_{T-1}."""


def simulate(
    A: Any,
    B: Any,
    *,
    steps: int,
    rng: np.random.Generator,
    trials: int = 1,
    K: Any = None,
    sigma_w: float = 1.0,
    sigma_eta: float = 1.0,
    Sigma_0: Any = None,
) -> Trajectories:
    """Return whole trajectories under u_t = Kx_t + η_t, with η_t ~ N(0, σ_η²I) and w_t ~ N(0, σ_w²I).

    K defaults to zero, and x_0 is zero or drawn from N(0, Σ₀). Unlike the estimators, this keeps
    every step in memory.
    """
    from ._compiled import loops

    A, B, K = check.float_system(A=A, B=B, K=K)
    steps, trials = check.count("steps", steps), check.count("trials", trials)
    sigmas = check.scale("sigma_eta", sigma_eta, zero=True), check.scale("sigma_w", sigma_w, zero=True)
    n, d = B.shape
    out = lanes(trials, steps + 1, 2 * n + d)
    out[:, 0, :n] = to_lanes(initial_states(A, B, Sigma_0, check.generator(rng), trials))
    loops.trajectories(rng.bit_generator, np.hstack([A + B @ K, B]), *sigmas, trials, out)
    states, eta, noise = np.split(bounded(from_lanes(out, trials)), [n, n + d], axis=-1)
    return Trajectories(states.copy(), states[:, :-1] @ K.T + eta[:, :-1], noise[:, :-1].copy())


def initial_states(
    A: np.ndarray, B: np.ndarray, Sigma_0: Any, rng: np.random.Generator, trials: int
) -> np.ndarray:
    """Return each trial's x_0 ~ N(0, Σ₀), or zero if Σ₀ is None."""
    if Sigma_0 is None:
        return zeros(trials, len(A))
    variances, axes = np.linalg.eigh(check.float_system(A=A, B=B, Sigma_0=Sigma_0)[2])
    return rng.standard_normal((trials, len(A))) @ (axes * np.sqrt(variances.clip(0))).T


def stream(
    L: np.ndarray,
    B: np.ndarray,
    starts: np.ndarray,
    ladder: np.ndarray,
    rng: np.random.Generator,
    *,
    sigma_w: float,
    sigma_eta: float,
    quadratic: bool = False,
    horizon: int | None = None,
    burn_in: int = 0,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Run x' = Lx + Bη + w from each start, and yield Σ aaᵀ and Σ abᵀ for a few trials at a time.

    With z = (x, η), a = z and b = w; or, if `quadratic`, a = svec(zzᵀ) and b = (svec(x'x'ᵀ), 1). The
    axes are (trial, rung, row, column), and a rung counts recorded transitions. Each rollout leaves out
    `burn_in` transitions and records `horizon`; by default there is one rollout.
    """
    from ._compiled import loops

    n, d = B.shape
    rows, weights = n + d, np.ones(2 * n + d)
    if quadratic:
        weights = np.concatenate([svec(np.ones((n + d, n + d))), svec(np.ones((n, n))), [1.0]])
        rows = (n + d) * (n + d + 1) // 2
    shape = len(ladder), rows + 1, len(weights) + 2
    bits, F = check.generator(rng).bit_generator, np.hstack([L, B])
    top = int(ladder[-1])
    horizon = horizon or top
    for part in chunks(starts, top // horizon * (burn_in + horizon), math.prod(shape)):
        trials, out = len(part), lanes(len(part), *shape)
        loops.moments(
            bits, F, sigma_eta, sigma_w, trials, to_lanes(part), ladder, horizon, burn_in, quadratic, out
        )
        with np.errstate(over="ignore", invalid="ignore"):
            sums = from_lanes(out, trials)[..., :-1, :-2].cumsum(axis=1) * np.outer(weights[:rows], weights)
        upper = np.triu(bounded(sums)[..., :rows])
        yield upper + np.triu(upper, 1).mT, sums[..., rows:]
