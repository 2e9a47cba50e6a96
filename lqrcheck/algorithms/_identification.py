"""Least-squares estimates of (A, B), from recorded data or from simulated experiments."""

from typing import Any, NamedTuple

import numpy as np

from lqrcheck.errors import InputError, NumericalError

from . import _checks as check
from ._batches import on_ladder, solve_sums, zeros
from ._checks import Sizes
from ._simulation import stream

_MAX_DATA_CONDITION = 1e10


class Model(NamedTuple):
    """An estimate of the dynamics, or a batch of them."""

    A_hat: np.ndarray
    B_hat: np.ndarray


def least_squares(states: Any, inputs: Any, *, regularization: float = 0.0) -> Model:
    """Fit recorded data: minimise Σ ‖x_{t+1} - Ax_t - Bu_t‖² + λ‖[A B]‖_F², with λ = `regularization`.

    `states` is (T + 1, n) and `inputs` is (T, d), or both have a leading axis of rollouts, which are
    pooled. To fit only each rollout's last transition, pass `states[:, -2:]` and `inputs[:, -1:]`.
    """
    x = check.finite("states", check.floats("states", states))
    u = check.finite("inputs", check.floats("inputs", inputs))
    if x.ndim < 2 or not x.size:
        raise InputError(f"states must have shape (T + 1, n) or (N, T + 1, n), but its shape is {x.shape}")
    n, leading = x.shape[-1], (*x.shape[:-2], x.shape[-2] - 1)
    if u.shape[:-1] != leading:
        raise InputError(f"inputs must have one row fewer than states, {leading} by d, but it is {u.shape}")
    m = n + u.shape[-1]
    ridge = np.sqrt(check.scale("regularization", regularization, zero=True)) * np.eye(m)
    Z = np.vstack([np.concatenate([x[..., :-1, :], u], axis=-1).reshape(-1, m), ridge])
    Y = np.vstack([x[..., 1:, :].reshape(-1, n), np.zeros((m, n))])
    units = np.abs(Z).max(axis=0).clip(np.finfo(float).tiny)
    solution, _, rank, _ = np.linalg.lstsq(Z / units, Y, rcond=1 / _MAX_DATA_CONDITION)
    if rank < m:
        raise NumericalError(
            f"the states and inputs span only {rank} of {m} directions to float64's accuracy: "
            "record more samples, excite every input, shorten unstable rollouts or set regularization"
        )
    return Model(*np.split(solution.T / units, [n], axis=-1))


def identify(
    A: Any,
    B: Any,
    *,
    steps: Sizes,
    rng: np.random.Generator,
    trials: int = 1,
    K: Any = None,
    sigma_w: float = 1.0,
    sigma_u: float = 1.0,
    regularization: float = 0.0,
    burn_in: int = 0,
) -> Model:
    """Return the `least_squares` fit to one trajectory under u_t = Kx_t + N(0, σ_u²I), from x_0 = 0.

    The first `burn_in` transitions are left out, and the next `steps` are used. So `burn_in=1` sums
    over t = 1, ..., T. `regularization` adds λI to the Gram matrix.
    """
    model = _fit(
        A, B, K, check.ladder("steps", steps), None, burn_in, rng, trials, sigma_w, sigma_u, regularization
    )
    return Model(*(on_ladder(part, steps) for part in model))


def identify_from_rollouts(
    A: Any,
    B: Any,
    *,
    rollouts: Sizes,
    horizon: int,
    rng: np.random.Generator,
    trials: int = 1,
    K: Any = None,
    sigma_w: float = 1.0,
    sigma_u: float = 1.0,
    regularization: float = 0.0,
    burn_in: int = 0,
) -> Model:
    """Return the `least_squares` fit to independent rollouts, each of `horizon` transitions from x_0 = 0.

    The other options are those of `identify`, and `burn_in` applies to every rollout.
    """
    horizon = check.count("horizon", horizon, most=10**6)
    ladder = horizon * check.ladder("rollouts", rollouts)
    model = _fit(A, B, K, ladder, horizon, burn_in, rng, trials, sigma_w, sigma_u, regularization)
    return Model(*(on_ladder(part, rollouts) for part in model))


def identify_from_last_samples(
    A: Any,
    B: Any,
    *,
    rollouts: Sizes,
    horizon: int,
    rng: np.random.Generator,
    trials: int = 1,
    sigma_w: float = 1.0,
    sigma_u: float = 1.0,
    regularization: float = 0.0,
) -> Model:
    """Return the `least_squares` fit to only (x_T, u_T, x_{T+1}) of each rollout, for T = `horizon`.

    All of u_0, ..., u_T are drawn from N(0, σ_u²I), so x_T has covariance σ_u²G_TG_Tᵀ + σ_w²F_TF_Tᵀ,
    where F_T = [A^(T-1), ..., A, I] and G_T = [A^(T-1)B, ..., AB, B].
    """
    ladder, burn_in = check.ladder("rollouts", rollouts), check.count("horizon", horizon)
    model = _fit(A, B, None, ladder, 1, burn_in, rng, trials, sigma_w, sigma_u, regularization)
    return Model(*(on_ladder(part, rollouts) for part in model))


def bootstrap_errors(
    A_hat: Any,
    B_hat: Any,
    *,
    rollouts: int,
    horizon: int,
    rng: np.random.Generator,
    resamples: int = 2000,
    delta: float = 0.05,
    sigma_w: float = 1.0,
    sigma_u: float = 1.0,
) -> tuple[float, float]:
    """Return (ε_A, ε_B), parametric bootstrap bounds on ‖Â - A‖ and ‖B̂ - B‖.

    The experiment of `identify_from_rollouts` is repeated with (Â, B̂) as the truth, and each bound is
    the 1 - δ quantile of its errors.
    """
    truth = check.float_system(A_hat=A_hat, B_hat=B_hat)
    if not check.scale("delta", delta) < 1:
        raise InputError(f"delta must be below 1, but it is {delta}")
    estimates = identify_from_rollouts(
        *truth,
        rollouts=check.count("rollouts", rollouts),
        horizon=horizon,
        rng=rng,
        trials=check.count("resamples", resamples),
        sigma_w=sigma_w,
        sigma_u=sigma_u,
    )
    eps_A, eps_B = (
        float(np.quantile(np.linalg.matrix_norm(estimate - true, ord=2), 1 - delta))
        for estimate, true in zip(estimates, truth, strict=True)
    )
    return eps_A, eps_B


def _fit(
    A: Any,
    B: Any,
    K: Any,
    ladder: np.ndarray,
    horizon: int | None,
    burn_in: int,
    rng: np.random.Generator,
    trials: int,
    sigma_w: float,
    sigma_u: float,
    regularization: float,
) -> list[np.ndarray]:
    """Return [Â, B̂] with axes (trial, rung, row, column).

    The estimate is formed as the truth plus its error (Σ w_t z_tᵀ)(Σ z_t z_tᵀ)⁻¹, so the signal's
    round-off cannot swamp the noise. The regressors z are (x, η), which stay well conditioned under a
    large K.
    """
    A, B, K = check.float_system(A=A, B=B, K=K)
    n, d = B.shape
    ridge = check.scale("regularization", regularization, zero=True)
    sigma_w, sigma_u = (
        check.scale("sigma_w", sigma_w, zero=True),
        check.scale("sigma_u", sigma_u, zero=ridge > 0),
    )
    burn_in, starts = check.count("burn_in", burn_in, least=0), zeros(check.count("trials", trials), n)
    if not ridge and ladder[0] < n + d:
        raise InputError(
            f"{ladder[0]} samples cannot determine {n + d} columns: take more, or set regularization"
        )
    truth, to_eta = np.hstack([A, B]), input_change(-K)
    sums = stream(
        A + B @ K,
        B,
        starts,
        ladder,
        rng,
        sigma_w=sigma_w,
        sigma_eta=sigma_u,
        horizon=horizon,
        burn_in=burn_in,
    )
    errors = [
        solve_sums(gram + ridge * to_eta @ to_eta.T, cross - ridge * to_eta @ truth.T, ladder).mT @ to_eta
        for gram, cross in sums
    ]
    return np.split(truth + np.concatenate(errors), [n], axis=-1)


def input_change(K: np.ndarray) -> np.ndarray:
    """Return the matrix that takes (x, v) to (x, Kx + v)."""
    d, n = K.shape
    return np.block([[np.eye(n), np.zeros((n, d))], [K, np.eye(d)]])
