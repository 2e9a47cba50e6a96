"""Model-based algorithms: fit a model, then treat it as the truth."""

import math
from typing import Any

import numpy as np

from lqrcheck.errors import InputError, NumericalError
from lqrcheck.linalg import dlyap_many, lqr_gain_many

from . import _checks as check
from ._batches import on_ladder, solve_sums, zeros
from ._checks import Sizes
from ._identification import identify_from_rollouts
from ._simulation import stream


def plug_in_value(
    A: Any,
    B: Any,
    S: Any,
    R: Any,
    K: Any,
    *,
    steps: Sizes,
    rng: np.random.Generator,
    trials: int = 1,
    sigma_w: float = 1.0,
    regularization: float = 0.0,
    max_radius: float = 1.0,
    max_norm: float = math.inf,
) -> np.ndarray:
    """Return the plug-in estimate V̂ = dlyap(L̂, S + KᵀRK) for the ridge estimate L̂ of A + BK.

    V̂ is zero where ρ(L̂) reaches `max_radius` or ‖L̂‖ exceeds `max_norm`.
    """
    A, B, S, R, K = check.float_system(A=A, B=B, S=S, R=R, K=K)
    L, n = check.stable_loop(A, B, K), len(A)
    ridge, sigma_w = check.scale("regularization", regularization, zero=True), check.scale("sigma_w", sigma_w)
    if check.scale("max_radius", max_radius) > 1:
        raise InputError(f"max_radius must be at most 1, but it is {max_radius}")
    check.scale("max_norm", max_norm, infinity=True)
    ladder = check.ladder("steps", steps, least=1 if ridge else n + 1)
    starts = zeros(check.count("trials", trials), n)
    sums = stream(L, B[:, :0], starts, ladder, rng, sigma_w=sigma_w, sigma_eta=0.0)
    errors = [solve_sums(gram + ridge * np.eye(n), cross - ridge * L.T, ladder).mT for gram, cross in sums]
    L_hat = L + on_ladder(np.concatenate(errors), steps)
    kept = (_radius(L_hat) < max_radius) & _norm_within(L_hat, max_norm)
    V_hat = np.zeros_like(L_hat)
    if kept.any():
        V_hat[kept] = _solved(dlyap_many(L_hat[kept], S + K.T @ R @ K), "Lyapunov")
    return V_hat


def nominal_policy(
    A: Any,
    B: Any,
    *,
    rollouts: Sizes,
    horizon: int,
    rng: np.random.Generator,
    trials: int = 1,
    sigma_w: float = 1.0,
    sigma_eta: float = 1.0,
    regularization: float = 0.0,
    max_radius: float = 1.0,
    max_norm_A: float = math.inf,
    max_norm_B: float = math.inf,
    min_singular_B: float = 0.0,
) -> np.ndarray:
    """Return the optimal gain for S = I and R = 0 of the model fitted in open loop.

    The gain is zero where ρ(Â) exceeds `max_radius`, ‖Â‖ exceeds `max_norm_A`,
    ‖B̂‖ exceeds `max_norm_B`, or σ_d(B̂) is under `min_singular_B`.
    """
    A, B = check.float_system(A=A, B=B)
    n, d = B.shape
    if d > n:
        raise InputError(f"B must have full column rank, but its shape is {B.shape}")
    for name, limit in {"max_radius": max_radius, "max_norm_A": max_norm_A, "max_norm_B": max_norm_B}.items():
        check.scale(name, limit, infinity=True)
    check.scale("min_singular_B", min_singular_B, zero=True)
    A_hat, B_hat = identify_from_rollouts(
        A,
        B,
        rollouts=rollouts,
        horizon=horizon,
        rng=rng,
        trials=trials,
        sigma_w=sigma_w,
        sigma_u=check.scale("sigma_eta", sigma_eta),
        regularization=regularization,
    )
    singular = np.linalg.svdvals(B_hat)
    kept = (_radius(A_hat) <= max_radius) & _norm_within(A_hat, max_norm_A)
    kept &= (singular[..., 0] <= max_norm_B) & (singular[..., -1] >= min_singular_B)
    K_hat = np.zeros(B_hat.mT.shape)
    if kept.any():
        K_hat[kept] = _solved(lqr_gain_many(A_hat[kept], B_hat[kept], np.eye(n), np.zeros((d, d))), "Riccati")
    return K_hat


def _radius(matrices: np.ndarray) -> np.ndarray:
    return np.abs(np.linalg.eigvals(matrices)).max(axis=-1)


def _norm_within(matrices: np.ndarray, limit: float) -> np.ndarray:
    """Compare operator norms with a limit. The Frobenius norm settles most without an SVD."""
    within = np.asarray(np.linalg.matrix_norm(matrices) <= limit)
    within[~within] = np.linalg.svdvals(matrices[~within])[:, 0] <= limit
    return within


def _solved(solutions: np.ndarray, equation: str) -> np.ndarray:
    if np.isnan(solutions).any():
        raise NumericalError(f"the {equation} equation of a fitted model was refused: tighten the thresholds")
    return solutions
