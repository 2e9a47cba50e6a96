"""The families that the results on LSTD-Q range over, and the directions of their rates."""

from collections.abc import Callable
from typing import Any

import numpy as np

import lqrcheck as lq
from lqrcheck.linalg import lqr_gain, norm, resolvent_norm, spectral_radius, tau

from .setting import Setting


def exploration(least: float) -> Callable[..., float]:
    """Draws a σ_η between `least` times σ_w and σ_w."""
    return lambda draw, sigma_w: sigma_w * draw.real("share", least, 1, log=True)


def _at_rest(n: int) -> np.ndarray:
    return np.zeros((n, n))


def initial_covariance(scale: tuple[float, float]) -> lq.Input:
    return lq.inputs.psd("n", scale=scale, condition=10).with_default(_at_rest)


def with_memoryless(family: lq.Family) -> lq.Family:
    """Draw A = 0 often. There a large gain makes the value matrix large, but need not make Q so."""
    return family.extend(A=family["A"].map(lambda A, draw: A * draw.choice("kept", (1, 1, 1, 0))))


def _sized(draw: lq.Draw, rows: int, columns: int, low: float, high: float) -> np.ndarray:
    M = draw.entries("entries", rows, columns)
    return M * (draw.real("norm", low, high) / norm(M))


def _calm_gain(draw: lq.Draw, A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """A gain some way from one that damps (A, B) well. The small-gain theorem keeps it stabilising."""
    size = norm(B) or 1.0
    K = lqr_gain(A, B, np.eye(len(A)), size**2 * np.eye(len(B.T)))
    return K + _sized(draw, len(K), len(A), 0.1, 0.4) / (size * resolvent_norm(A + B @ K))


_SMALL = lq.families.lqr(n=(1, 2), d=(1, 2), scale=2).extend(Sigma_0=_at_rest, setting=Setting)
MILD = _SMALL.redraw(
    "well-damped loops with n, d ≤ 2, ‖A‖ ≤ 0.8, K ≠ K_play, σ_η ≥ 0.7 σ_w and scales within 2×",
    A=lambda draw, n: _sized(draw, n, n, 0.2, 0.8),
    B=lambda draw, n, d: _sized(draw, n, d, 0.6, 1.2),
    K=_calm_gain,
    K_play=_calm_gain,
    sigma_eta=exploration(0.7),
)
_ROUGH = lq.families.lqr(n=(1, 3), d=(1, 2), margin=0.05, coupling=3, scale=3)
VARIED = _ROUGH.redraw(sigma_eta=exploration(1e-3)).extend(Sigma_0=_at_rest)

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
