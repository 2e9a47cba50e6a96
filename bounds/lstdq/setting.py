"""What the results on LSTD-Q share: their families, the directions of their rates, and the limit law."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

import lqrcheck as lq
from lqrcheck.algorithms import lstdq, q_matrix, stationary_covariance, value_matrix
from lqrcheck.errors import InputError, NoSolutionError
from lqrcheck.families import Draw
from lqrcheck.linalg import (
    cholesky,
    inv,
    lqr_gain,
    norm,
    resolvent_norm,
    skron,
    spectral_radius,
    svec,
    tau,
)

from .._stability import assume_stable
from ..evaluation.sandwich import lyapunov_inverse, noise_covariance, sandwich

_MAX_VARIABLES = 50


class Setting(NamedTuple):
    """An experiment of Section 6.1.2: play u = K_play x + η from x₀ ~ N(0, Σ₀), and evaluate the gain K."""

    A: np.ndarray
    B: np.ndarray
    S: np.ndarray
    R: np.ndarray
    K: np.ndarray
    K_play: np.ndarray
    sigma_w: Any
    sigma_eta: Any
    Sigma_0: Any

    @property
    def dynamics(self) -> np.ndarray:
        """[A B]."""
        return np.hstack([self.A, self.B])

    @property
    def loops(self) -> list[np.ndarray]:
        return [self.A + self.B @ gain for gain in (self.K, self.K_play)]

    @property
    def V(self) -> np.ndarray:
        return value_matrix(self.A, self.B, self.S, self.R, self.K)

    @property
    def Q(self) -> np.ndarray:
        return q_matrix(self.A, self.B, self.S, self.R, self.K)

    @property
    def P(self) -> np.ndarray:
        """P∞ of (6.1.4)."""
        noise = {"sigma_w": self.sigma_w, "sigma_eta": self.sigma_eta}
        return stationary_covariance(self.A, self.B, self.K_play, **noise)

    @property
    def root(self) -> np.ndarray:
        """A triangular C for which CCᵀ is the stationary covariance Σ of (x, u)."""
        (n, d), factor = self.B.shape, cholesky(self.P)
        return np.block([[factor, np.zeros((n, d))], [self.K_play @ factor, self.sigma_eta * np.eye(d)]])

    @property
    def play(self) -> dict[str, Any]:
        """The keywords that say how the data are collected."""
        return {name: getattr(self, name) for name in ("K_play", "sigma_w", "sigma_eta", "Sigma_0")}

    def squared_errors(self, sizes: np.ndarray, trials: int, rng: np.random.Generator) -> np.ndarray:
        """Run LSTD-Q, and return ‖q̂ - q‖² for each trial and each length of its trajectory."""
        estimates = lstdq(*self[:5], steps=sizes, trials=trials, rng=rng, **self.play)
        return ((estimates - self.Q) ** 2).sum(axis=(-2, -1))

    def limit_risk(self) -> Any:
        """tr(𝒜⁻¹𝔅(Σ, H)𝒜⁻ᵀ), the second moment of the limit law of √T(q̂ - q).

        It is worked out where (x, u) is white, since Σ⊗ₛΣ squares the condition number of Σ. With
        Λ = [I; K][A B], (I - Λᵀ⊗ₛΛᵀ)⁻¹ takes D to D + [A B]ᵀ dlyap(A + BK, [I; K]ᵀD[I; K]) [A B].
        """
        if (variables := sum(self.B.shape)) > _MAX_VARIABLES:
            raise InputError(
                f"LSTD-Q's limit takes up to {_MAX_VARIABLES} states and inputs, not {variables}."
            )
        C, V, F, I = self.root, self.V, self.dynamics, np.eye(variables)
        gram = 2 * np.eye(len(svec(I))) + np.outer(svec(I), svec(I))
        white = sandwich(gram, noise_covariance(I, C.T @ F.T @ V @ V @ F @ C, V, self.sigma_w))
        back = inv(C).T
        on_policy = lift(self.K).T @ back
        future = skron(F.T, F.T) @ lyapunov_inverse(self.loops[0]) @ skron(on_policy, on_policy)
        spread = skron(back, back) + future
        return (spread @ white * spread).sum()


def lift(K: np.ndarray) -> np.ndarray:
    """Return [I; K], which takes x to (x, Kx)."""
    return np.vstack([np.eye(K.shape[1]), K])


def transition(A: np.ndarray, B: np.ndarray, K: np.ndarray) -> np.ndarray:
    """Return Λ = [I; K][A B], the thesis's L, which takes (x, u) to the mean of (x', Kx')."""
    return lift(K) @ np.hstack([A, B])


def bellman_operator(A: np.ndarray, B: np.ndarray, K: np.ndarray) -> np.ndarray:
    """Return I - Λ⊗ₛΛ."""
    step = skron(*[transition(A, B, K)] * 2)
    return np.eye(len(step)) - step


def innovation(K_play: np.ndarray, sigma_w: Any, sigma_eta: Any) -> np.ndarray:
    """Return C, for which (x', u') is its conditional mean plus Cg, with g ~ N(0, I)."""
    d, n = K_play.shape
    return np.hstack([sigma_w * lift(K_play), sigma_eta * np.eye(n + d, d, -n)])


def symbol_values(setting: Setting, gains: list[str], tau: float, rho: float) -> dict[str, Any]:
    """Assume σ_η ≤ σ_w and decay under the named gains, and return the values of a rate's symbols."""
    lq.assume(lq.le(setting.sigma_eta, setting.sigma_w), "σ_η ≤ σ_w")
    for gain in gains:
        assume_stable(setting.A + setting.B @ getattr(setting, gain), tau, rho, f"A + B{gain}")
    terms = {name: norm(getattr(setting, name)) for name in ("A", "B", "K", "K_play", "P", "Sigma_0")}
    terms |= {"n": len(setting.S), "d": len(setting.R), "Q": norm(setting.Q, "fro"), "tau": tau, "rho": rho}
    return terms | {"sigma_w": setting.sigma_w, "sigma_eta": setting.sigma_eta}


def exploration(least: float) -> lq.Input:
    """A σ_η between `least` times σ_w and σ_w."""
    return replace(
        lq.inputs.positive(default=1.0),
        make=lambda draw, sigma_w: sigma_w * draw.real("share", least, 1, log=True),
        searched=None,
    )


def initial_covariance(scale: tuple[float, float]) -> lq.Input:
    return replace(lq.inputs.psd("n", scale=scale, condition=10), default=lambda n: np.zeros((n, n)))


def with_memoryless(family: lq.Family) -> lq.Family:
    """Draw A = 0 often. There a large gain makes the value matrix large, but need not make Q so."""
    A = family.inputs["A"]
    return family.extend(A=replace(A, make=lambda draw: A.build(draw) * draw.choice("kept", (1, 1, 1, 0))))


def _sized(draw: Draw, rows: int, columns: int, low: float, high: float) -> np.ndarray:
    M = draw.entries("entries", rows, columns)
    return M * (draw.real("norm", low, high) / norm(M))


def _nudged(draw: Draw, K: np.ndarray) -> np.ndarray:
    """A gain some way from K. The small-gain theorem keeps it stabilising."""
    A, B = draw["A"], draw["B"]
    return K + _sized(draw, len(K), len(A), 0.1, 0.4) / ((norm(B) or 1.0) * resolvent_norm(A + B @ K))


def _calm_gain(draw: Draw, A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """A gain near one that damps (A, B) well."""
    return _nudged(draw, lqr_gain(A, B, np.eye(len(A)), (norm(B) or 1.0) ** 2 * np.eye(len(B.T))))


_SMALL = lq.families.lqr(n=(1, 2), d=(1, 2), scale=2)

MILD = _SMALL.extend(
    "well-damped loops with n, d ≤ 2, ‖A‖ ≤ 0.8, K ≠ K_play, σ_η ≥ 0.7 σ_w and scales within 2×",
    A=replace(_SMALL.inputs["A"], make=lambda draw, n: _sized(draw, n, n, 0.2, 0.8)),
    B=replace(_SMALL.inputs["B"], make=lambda draw, n, d: _sized(draw, n, d, 0.6, 1.2)),
    K=replace(_SMALL.inputs["K"], make=_calm_gain),
    K_play=replace(_SMALL.inputs["K_play"], make=_calm_gain),
    sigma_eta=exploration(0.7),
)

_ROUGH = lq.families.lqr(n=(1, 3), d=(1, 2), margin=0.05, coupling=3, scale=3)


def _moderate_gain(draw: Draw) -> np.ndarray:
    """A gain neither all but zero nor huge, since either would put off the point at which a ladder levels.

    The ladders themselves then take the gains from 1e-4 to 1e8 times this.
    """
    K = _nudged(draw, _ROUGH.inputs["K"].build(draw))
    if norm(K) > 10:
        raise NoSolutionError("the gain is too large to start a ladder from")
    return K


VARIED = _ROUGH.extend(
    f"{_ROUGH.description}, and gains of norm at most 10 where a ladder starts",
    K=replace(_ROUGH.inputs["K"], make=_moderate_gain),
    K_play=replace(_ROUGH.inputs["K_play"], make=_moderate_gain),
    sigma_eta=exploration(0.1),
    Sigma_0=lambda n: np.zeros((n, n)),
)

#: Ladders for the inputs that `movable` adds.
DIRECTIONS: dict[str, Any] = {
    "copies": [1, 2, 3, 4, 5],
    "pace": [1, 0.2, 0.04, 0.008, 0.001],
    "reach": [[1, 1e1, 1e2, 1e3, 1e4], [1, 1e-2, 1e-4, 1e-6, 1e-8]],
    "exploration": [1, 1e-1, 1e-2, 1e-3, 1e-4],
    "noise": [[1, 1e1, 1e2, 1e4, 1e6], [1, 1e-1, 1e-2, 1e-4, 1e-6]],
    "price": [[1, 1e2, 1e4, 1e6, 1e8], [1, 1e-2, 1e-4, 1e-6, 1e-8]],
}

MOVES = (
    "The directions move an instance: copies runs that many side by side, pace replaces (A, B) by "
    "(I + pace·(A − I), pace·B) and so shrinks the stability margin, reach multiplies B and divides the "
    "gains, exploration multiplies σ_η, noise multiplies σ_w, σ_η and x₀, and price multiplies R."
)


def _moved(
    _given: Setting, copies: int, pace: float, reach: float, exploration: float, noise: float, price: float
) -> Setting:
    A, B, S, R, K, K_play, sigma_w, sigma_eta, Sigma_0 = _given
    slowed = (1 - pace) * np.eye(len(A)) + pace * A
    blocks = slowed, pace * reach * B, S, price * R, K / reach, K_play / reach, noise**2 * Sigma_0
    A, B, S, R, K, K_play, Sigma_0 = (np.kron(np.eye(copies), M) for M in blocks)
    return Setting(A, B, S, R, K, K_play, noise * sigma_w, noise * exploration * sigma_eta, Sigma_0)


def movable(family: lq.Family) -> lq.Family:
    """Add the inputs of `DIRECTIONS`, all 1 at first, the `setting` that they lead to, and its (τ, ρ).

    Moving a fixed instance, instead of drawing one for each rung, makes every ladder smooth.
    """
    return family.extend(
        **dict.fromkeys(DIRECTIONS, 1.0) | {"copies": 1},
        _given=Setting,
        setting=_moved,
        rho=lambda setting: (1 + max(map(spectral_radius, setting.loops))) / 2,
        tau=lambda setting, rho: max(tau(L, rho) for L in setting.loops),
    ).moving(
        copies="n d",
        pace="A B",
        reach="B K K_play",
        exploration="sigma_eta",
        noise="sigma_w sigma_eta Sigma_0",
        price="R",
    )
