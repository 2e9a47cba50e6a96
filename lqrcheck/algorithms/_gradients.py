"""Stochastic gradient methods: projected SGD, REINFORCE, policy gradient and derivative-free search."""

import math
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from lqrcheck.errors import InputError
from lqrcheck.systems._costs import block_diagonal

from . import _checks as check
from ._batches import bounded, chunks, from_lanes, lanes, on_ladder, to_lanes, zeros
from ._checks import Sizes

_MAX_HORIZON = 10**5


def projected_sgd(
    oracle: Callable[[np.ndarray, np.random.Generator], Any],
    initial: Any,
    *,
    iterations: Sizes,
    step_size: float | Callable[[int], float],
    rng: np.random.Generator,
    trials: int = 1,
    project: Callable[[np.ndarray], np.ndarray] | None = None,
) -> np.ndarray:
    """Iterate θ_{t+1} = project(θ_t - α_t oracle(θ_t, rng)) from θ_1 = `initial`.

    `oracle` and `project` act on all trials at once, along the leading axis. `step_size` is a constant
    or the function t ↦ α_t. A rung of N is the iterate after N updates, θ_{N+1}.
    """
    start, rng = check.finite("initial", check.floats("initial", initial)), check.generator(rng)
    ladder, trials = check.ladder("iterations", iterations, least=0), check.count("trials", trials)
    if not callable(step_size):
        check.scale("step_size", step_size)
    iterates = zeros(trials, len(ladder), *start.shape)
    theta, done = iterates[:, 0] + start, 0
    for rung, stop in enumerate(ladder.tolist()):
        for t in range(done + 1, stop + 1):
            gradient = np.asarray(oracle(theta, rng))
            if gradient.shape != theta.shape:
                raise InputError(f"oracle must return shape {theta.shape}, but it returned {gradient.shape}")
            theta = bounded(theta - (step_size(t) if callable(step_size) else step_size) * gradient)
            theta = theta if project is None else project(theta)
        iterates[:, rung], done = theta, stop
    return on_ladder(bounded(iterates), iterations)


def reinforce(
    A: Any,
    B: Any,
    *,
    rollouts: Sizes,
    horizon: int,
    baseline: Literal["simple", "value", "advantage"],
    max_norm: float,
    rng: np.random.Generator,
    trials: int = 1,
    sigma_w: float = 1.0,
    sigma_eta: float = 1.0,
    K_1: Any = None,
    step_size: float | None = None,
) -> np.ndarray:
    """Run REINFORCE on the cost E Σ_{t≤T} ‖x_t‖², and return K_N, the gain after N - 1 updates.

    K_{i+1} = Proj(K_i - (step_size / i) σ_η⁻² Σ_t η_t x_tᵀ Ψ_t), projected on ‖K‖ ≤ `max_norm` in
    operator norm. Ψ_t is the cost to go, that less the value function, or the advantage; the last two
    are those of the noisy policy u = Kx + η. The defaults are K_1 = 0 and
    step_size = 1 / (2(T - 1) σ_w² σ_d(B)²).
    """
    from ._compiled import loops

    A, B, K_1 = check.float_system(A=A, B=B, K_1=K_1)
    ladder, trials = check.ladder("rollouts", rollouts), check.count("trials", trials)
    horizon = check.count("horizon", horizon, least=2, most=_MAX_HORIZON)
    sigma_w, sigma_eta = check.scale("sigma_w", sigma_w), check.scale("sigma_eta", sigma_eta)
    if step_size is None:
        if np.linalg.matrix_rank(B) < B.shape[1]:
            raise InputError("B must have full column rank for the default step size: give step_size")
        step_size = 1 / (2 * (horizon - 1) * sigma_w**2 * np.linalg.svdvals(B)[-1] ** 2)
    kind = check.choice("baseline", baseline, ("simple", "value", "advantage"))
    rule = kind, check.scale("step_size", step_size), check.scale("max_norm", max_norm, infinity=True)
    bits, gains = check.generator(rng).bit_generator, zeros(trials, len(ladder), *K_1.shape)
    for part in chunks(gains, int(ladder[-1]) * horizon, gains[0].size):
        first, out = lanes(len(part), *K_1.shape) + K_1[..., None], to_lanes(part)
        loops.reinforce(
            bits, A, B.T.copy(), sigma_eta, sigma_w, len(part), first, ladder, horizon, *rule, out
        )
        part[:] = bounded(from_lanes(out, len(part)))
    return on_ladder(gains, rollouts)


def policy_gradient(
    A: Any,
    B: Any,
    S: Any,
    R: Any,
    K_0: Any,
    *,
    iterations: Sizes,
    horizon: int,
    baseline: Literal["simple", "value"],
    step_size: float,
    rng: np.random.Generator,
    trials: int = 1,
    sigma_w: float = 1.0,
    sigma_eta: float = 1.0,
    max_norm: float = math.inf,
) -> np.ndarray:
    """Run the average-cost policy gradient, with one rollout for each iteration.

    The gradient is (Tσ_η²)⁻¹ Σ_{t=1}^T (Σ_{s=t}^T c_s - b_t) η_t x_tᵀ. The simple baseline b_t is the
    previous rollout's average cost. The value baseline is x_tᵀV(K)x_t, or zero while K does not
    stabilise. Each step is projected on ‖K‖_F ≤ `max_norm`.
    """
    from ._compiled import loops

    A, B, S, R, K_0 = check.float_system(A=A, B=B, S=S, R=R, K_0=K_0)
    horizon, trials = check.count("horizon", horizon), check.count("trials", trials)
    sigmas = check.scale("sigma_eta", sigma_eta), check.scale("sigma_w", sigma_w, zero=True)
    use_value = check.choice("baseline", baseline, ("simple", "value"))
    level, n = lanes(trials), len(A)
    # The dynamics and the stage cost on (x, η), for each trial. Only C's lower triangle is read.
    F, C = (zeros(trials, *M.shape) + M for M in (np.hstack([A, B]), block_diagonal(S, R)))

    def oracle(K: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        L, cost = A + B @ K, S + K.mT @ R @ K
        V = _value_baselines(L, cost) if use_value else np.zeros_like(L)
        F[..., :n], C[:, :n, :n], C[:, n:, :n] = L, cost, R @ K
        out, total = lanes(trials, *K_0.shape), lanes(trials)
        packed = to_lanes(F), to_lanes(C), to_lanes(V)
        loops.scores(rng.bit_generator, *packed, level, *sigmas, trials, horizon, out, total)
        level[:] = 0 if use_value else total / horizon
        return from_lanes(out, trials) / (horizon * sigma_eta**2)

    return _descend(oracle, K_0, iterations, step_size, rng, trials, max_norm)


def derivative_free(
    A: Any,
    B: Any,
    S: Any,
    R: Any,
    K_0: Any,
    *,
    iterations: Sizes,
    horizon: int,
    step_size: float,
    sigma_eta: float,
    rng: np.random.Generator,
    trials: int = 1,
    sigma_w: float = 1.0,
    max_norm: float = math.inf,
) -> np.ndarray:
    """Run the two-point derivative-free method, with 2 × `horizon` steps for each iteration.

    The gradient is (Ĵ(K + σ_η ξ) - Ĵ(K - σ_η ξ)) ξ / (2σ_η) for a standard normal ξ, where Ĵ is one
    rollout's average cost over t = 1, ..., T. The two rollouts share their process noise. Each step is
    projected on ‖K‖_F ≤ `max_norm`.
    """
    from ._compiled import loops

    A, B, S, R, K_0 = check.float_system(A=A, B=B, S=S, R=R, K_0=K_0)
    horizon, trials = check.count("horizon", horizon), check.count("trials", trials)
    sigma_eta, sigma_w = check.scale("sigma_eta", sigma_eta), check.scale("sigma_w", sigma_w)
    offsets = np.reshape([sigma_eta, -sigma_eta], (2, 1, 1))

    def oracle(K: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        xi, out = rng.standard_normal(K.shape), lanes(trials, 2)
        pair = K[:, None] + offsets * xi[:, None]
        L, C = to_lanes(A + B @ pair), to_lanes(S + pair.mT @ R @ pair)
        loops.paired_costs(rng.bit_generator, L, C, sigma_w, trials, horizon, out)
        plus, minus = bounded(from_lanes(out, trials)).T
        return ((plus - minus) / (2 * sigma_eta * horizon))[:, None, None] * xi

    return _descend(oracle, K_0, iterations, step_size, rng, trials, max_norm)


def _value_baselines(L: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """Sum Σ_k (Lᵏ)ᵀ cost Lᵏ for each trial by doubling, with zero where it diverges.

    Unlike `dlyap_many`, this takes a cost for each trial and checks no accuracy. An error in a baseline
    does not bias the gradient.
    """
    V = cost
    with np.errstate(over="ignore", invalid="ignore"):
        for _ in range(30):
            V, L = V + L.mT @ V @ L, L @ L
            sizes = np.einsum("tij,tij->t", L, L)
            settled = sizes < 1e-12
            if (settled | ~np.isfinite(sizes)).all():
                break
    return np.where(settled[:, None, None], V, 0.0)


def _descend(
    oracle: Callable[[np.ndarray, np.random.Generator], np.ndarray],
    K_0: np.ndarray,
    iterations: Sizes,
    step_size: float,
    rng: np.random.Generator,
    trials: int,
    max_norm: float,
) -> np.ndarray:
    """Run SGD on gains, within a Frobenius ball."""
    limit = check.scale("max_norm", max_norm, infinity=True)

    def project(K: np.ndarray) -> np.ndarray:
        # hypot does not overflow on the step that follows an unstable rollout.
        sizes = np.hypot.reduce(K.reshape(trials, -1), axis=1, initial=0.0)
        return K / np.maximum(1, sizes / limit)[:, None, None]

    return projected_sgd(
        oracle, K_0, iterations=iterations, step_size=step_size, rng=rng, trials=trials, project=project
    )
