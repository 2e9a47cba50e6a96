"""Least-squares temporal differences: LSTD, LSTD-Q, and policy iteration on top of LSTD-Q."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from lqrcheck.errors import InputError
from lqrcheck.linalg import dlyap, lambda_min, skron, smat, svec
from lqrcheck.systems._costs import block_diagonal

from . import _checks as check
from ._batches import on_ladder, solve_deficient, solve_sums, zeros
from ._checks import Sizes
from ._identification import input_change
from ._simulation import initial_states, stream

_MAX_VARIABLES = 50
_MILD_SPREAD = 100


@dataclass(frozen=True)
class QStatistics:
    """All that LSTD-Q needs from its trajectories, for any gain to be evaluated.

    Arrays have the leading axes (trial, rung), or (trial,) for a single size. The sums are kept in the
    coordinates (Uᵀx, η) for an orthogonal U, where they are far from collinear, and are read in (x, u).
    """

    _gram: np.ndarray
    _cross: np.ndarray
    _steps: np.ndarray
    _K_play: np.ndarray
    _axes: np.ndarray
    _sigma_w: float

    @property
    def gram(self) -> np.ndarray:
        """ΦᵀΦ."""
        return self._to_phi @ self._gram @ self._to_phi.T

    @property
    def total(self) -> np.ndarray:
        """Φᵀ1, the sum of the features φ_t. So ΦᵀF is its outer product with f."""
        return self._cross[..., -1] @ self._to_phi.T

    def cross(self, K: Any) -> np.ndarray:
        """Return ΦᵀΨ₊ for the gain K, which may have the statistics' leading axes."""
        return self._to_phi @ self._cross[..., :-1] @ _feature_map(self._axes, self._gain(K) @ self._axes).mT

    def estimate(self, S: Any, R: Any, K: Any) -> np.ndarray:
        """Return the Q̂ of `lstdq` for the gain K, which may have the statistics' leading axes."""
        d, n = self._K_play.shape
        _, _, S, R = check.float_system(A=np.eye(n), B=self._K_play.T, S=S, R=R)
        policy = _feature_map(np.eye(n), (self._gain(K) - self._K_play) @ self._axes)
        noise = self._sigma_w**2 * self._cross[..., -1:] * svec(np.eye(n))
        M = self._gram - (self._cross[..., :-1] - noise) @ policy.mT
        target = self._gram @ (svec(block_diagonal(S, R)) @ self._to_phi)[:, None]
        steps, Q = np.broadcast_to(self._steps, M.shape[:-2]), np.empty((*M.shape[:-2], n + d, n + d))
        full, back = steps >= M.shape[-1], self._rotation.T @ input_change(-self._K_play)
        q = solve_sums(M[full], target[full], steps[full], self._gram[full])
        Q[full] = back.T @ smat(q[..., 0]) @ back
        if not full.all():
            # With fewer samples than features the pseudo-inverse matters, and it depends on coordinates.
            T = self._to_phi
            Q[~full] = smat(solve_deficient(T @ M[~full] @ T.T, T @ target[~full], steps[~full])[..., 0])
        return Q

    @cached_property
    def _rotation(self) -> np.ndarray:
        return block_diagonal(self._axes, np.eye(len(self._K_play)))

    @cached_property
    def _to_phi(self) -> np.ndarray:
        change = input_change(self._K_play) @ self._rotation
        return skron(change, change)

    def _gain(self, K: Any) -> np.ndarray:
        K = check.batch("K", np.atleast_2d(check.floats("K", K)), self._K_play.shape)
        if K.shape[:-2] not in ((), self._gram.shape[:-2]):
            raise InputError(f"the leading axes of K must be {self._gram.shape[:-2]}, not {K.shape[:-2]}")
        return check.finite("K", K)


def lstdq_statistics(
    A: Any,
    B: Any,
    *,
    steps: Sizes,
    rng: np.random.Generator,
    trials: int = 1,
    K_play: Any = None,
    sigma_w: float = 1.0,
    sigma_eta: float = 1.0,
    Sigma_0: Any = None,
) -> QStatistics:
    """Play u_t = K_play x_t + η_t, and return LSTD-Q's sums over t = 1, ..., T.

    K_play defaults to zero and must stabilise (A, B). x_0 is zero or drawn from N(0, Σ₀).
    """
    parts = list(_play(A, B, K_play, steps, rng, trials, sigma_w, sigma_eta, Sigma_0))
    gram, cross = np.concatenate([p._gram for p in parts]), np.concatenate([p._cross for p in parts])
    return replace(parts[0], _gram=gram, _cross=cross)


def lstdq(
    A: Any,
    B: Any,
    S: Any,
    R: Any,
    K: Any,
    *,
    steps: Sizes,
    rng: np.random.Generator,
    trials: int = 1,
    K_play: Any = None,
    sigma_w: float = 1.0,
    sigma_eta: float = 1.0,
    Sigma_0: Any = None,
) -> np.ndarray:
    """Return the LSTD-Q estimate of the Q-matrix of K: Q̂ = smat((Φᵀ(Φ - Ψ₊ + F))† Φᵀc).

    The rows of Φ are φ(x_t, u_t), with φ(x, u) = svec([x; u][x; u]ᵀ), and those of Ψ₊ are
    φ(x_{t+1}, Kx_{t+1}). Each row of F is f = svec(σ_w²[I; K][I; K]ᵀ), and c holds the stage costs.

    The data are those of `lstdq_statistics`. Since svec is an isometry, ‖q̂ - q‖ = ‖Q̂ - Q‖_F.
    """
    A, B, S, R, K = check.float_system(A=A, B=B, S=S, R=R, K=K)
    parts = _play(A, B, K_play, steps, rng, trials, sigma_w, sigma_eta, Sigma_0)
    return np.concatenate([part.estimate(S, R, K) for part in parts])


def lstd(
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
) -> np.ndarray:
    """Run LSTD under u = Kx, and return V̂ = smat((Σ φ_t(φ_t - φ_{t+1})ᵀ)⁻¹ Σ (c_t - λ)φ_t).

    Here φ_t = svec(x_t x_tᵀ), c_t is the stage cost, and λ is the true average cost. The error has no
    finite mean at any finite T.
    """
    A, B, S, R, K = check.float_system(A=A, B=B, S=S, R=R, K=K)
    L, cost, sigma_w = check.stable_loop(A, B, K), S + K.T @ R @ K, check.scale("sigma_w", sigma_w)
    ladder = check.ladder("steps", steps, least=_features(len(A)) + 1)
    average, starts = sigma_w**2 * np.trace(dlyap(L, cost)), zeros(check.count("trials", trials), len(A))
    U = _axes(L, np.eye(len(A)))
    sums = stream(U.T @ L @ U, B[:, :0], starts, ladder, rng, sigma_w=sigma_w, sigma_eta=0.0, quadratic=True)
    weights = svec(U.T @ cost @ U)[:, None]
    estimates = [
        solve_sums(gram - cross[..., :-1], gram @ weights - average * cross[..., -1:], ladder, gram)
        for gram, cross in sums
    ]
    return U @ smat(on_ladder(np.concatenate(estimates), steps)[..., 0]) @ U.T


def lspi(
    A: Any,
    B: Any,
    S: Any,
    R: Any,
    K_0: Any,
    *,
    iterations: int,
    steps: Sizes,
    rng: np.random.Generator,
    trials: int = 1,
    reuse_data: bool = True,
    K_play: Any = None,
    sigma_w: float = 1.0,
    sigma_eta: float = 1.0,
    Sigma_0: Any = None,
    mu: float | None = None,
) -> np.ndarray:
    """Run least-squares policy iteration, K_{t+1} = G(Proj_μ(LSTDQ(data, K_t))), and return K_0, ..., K_N.

    The axes are (trial, rung, iterate, d, n). With `reuse_data` one trajectory of `steps` serves every
    iteration; without, each has its own. K_play defaults to K_0, and the
    eigenvalue floor μ to min(λ_min(S), λ_min(R)). An iterate need not stabilise (A, B).
    """
    A, B, S, R, K_0 = check.float_system(A=A, B=B, S=S, R=R, K_0=K_0)
    check.stable_loop(A, B, K_0, "K_0")
    mu = check.scale("mu", min(lambda_min(S), lambda_min(R)) if mu is None else mu)
    iterations, trials, n = check.count("iterations", iterations), check.count("trials", trials), len(A)
    gains = zeros(trials, *[len(check.ladder("steps", steps))] * np.ndim(steps), iterations + 1, *K_0.shape)
    gains[..., 0, :, :] = K_0
    rounds = [range(iterations)] if reuse_data else [range(t, t + 1) for t in range(iterations)]
    for served in rounds:
        pending = gains
        for data in _play(
            A, B, K_0 if K_play is None else K_play, steps, rng, trials, sigma_w, sigma_eta, Sigma_0
        ):
            K, pending = np.split(pending, [len(data._gram)])
            for t in served:
                eigenvalues, axes = np.linalg.eigh(data.estimate(S, R, K[..., t, :, :]))
                Q = axes * eigenvalues.clip(mu)[..., None, :] @ axes.mT
                K[..., t + 1, :, :] = -np.linalg.solve(Q[..., n:, n:], Q[..., n:, :n])
    return gains


def _play(
    A: Any,
    B: Any,
    K_play: Any,
    steps: Sizes,
    rng: np.random.Generator,
    trials: int,
    sigma_w: float,
    sigma_eta: float,
    Sigma_0: Any,
) -> Iterator[QStatistics]:
    """Yield the statistics of a few trials at a time."""
    A, B, K_play = check.float_system(A=A, B=B, K_play=K_play)
    _features(sum(B.shape))
    L, ladder = check.stable_loop(A, B, K_play, "K_play"), check.ladder("steps", steps)
    sigma_w, sigma_eta = check.scale("sigma_w", sigma_w), check.scale("sigma_eta", sigma_eta)
    starts = initial_states(A, B, Sigma_0, check.generator(rng), check.count("trials", trials))
    U = _axes(L, np.eye(len(A)) + (sigma_eta / sigma_w) ** 2 * B @ B.T)
    rotated = U.T @ L @ U, U.T @ B, starts @ U
    for gram, cross in stream(
        *rotated, ladder, rng, sigma_w=sigma_w, sigma_eta=sigma_eta, quadratic=True, burn_in=1
    ):
        yield QStatistics(on_ladder(gram, steps), on_ladder(cross, steps), ladder, K_play, U, sigma_w)


def _axes(L: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Return the orthogonal basis in which to simulate. The process noise has the same law in any.

    Quadratic features square the spread of the state's variances. Along the principal axes of its
    covariance, a wide spread is only a matter of units.
    """
    variances, axes = np.linalg.eigh(dlyap(L.T, noise))
    return axes if variances[-1] > _MILD_SPREAD * variances[0] else np.eye(len(L))


def _features(variables: int) -> int:
    """Return the number of quadratic features. A step costs its square."""
    if variables > _MAX_VARIABLES:
        raise InputError(
            f"temporal differences take up to {_MAX_VARIABLES} states and inputs, not {variables}"
        )
    return variables * (variables + 1) // 2


def _feature_map(X: np.ndarray, U: np.ndarray) -> np.ndarray:
    """Return [X; U] ⊗ₛ [X; U], which takes svec(vvᵀ) to φ(Xv, Uv). U may have leading axes."""
    M = np.concatenate([np.broadcast_to(X, (*U.shape[:-2], *X.shape)), U], axis=-2)[..., None, :, :]
    return svec(M @ smat(np.eye(_features(len(X)))) @ M.mT).mT
