"""The families of linear systems."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import InputError
from ..linalg import MAX_DIMENSION, is_stable, lqr_gain, norm
from ..systems._plant import stabilisable
from . import inputs
from ._family import Family
from ._genes import Draw
from ._input import Input
from ._shapes import radius

Dimension = int | tuple[int, int]


def fixed(**values: Any) -> Family:
    """The family of one instance."""
    return Family("one instance", **{k: list(v) if isinstance(v, tuple) else v for k, v in values.items()})


def _dimension(name: str, size: Dimension) -> Input:
    low, high = (size, size) if isinstance(size, int) else size
    if not 1 <= low <= high <= MAX_DIMENSION:
        raise InputError(
            f"{name} must be a size or a range (low, high) within 1 to {MAX_DIMENSION}, not {size}."
        )
    return inputs.integer(low, high)


def _dynamics(draw: Draw) -> np.ndarray:
    """Put the structure in the closed loop, or in A itself."""
    if draw.choice("structure", ("closed", "closed", "open")) == "closed":
        return draw["_loop"] - draw["B"].dot(draw["_gain"])
    return draw["_open"]


def _stabilising(draw: Draw, A: np.ndarray, B: np.ndarray, margin: float) -> np.ndarray:
    """The gain behind A if it keeps the margin; else an optimal gain for some cost, moved as far as does."""
    A, B = A / (1 - margin), B / (1 - margin)
    if draw.choice("origin", ("built", "built", "built", "moved")) == "built":
        K = draw["_gain"]
        if "_gain" in draw.made["A"].inputs or is_stable(A + B @ K):
            return K
    n, d = B.shape
    size = norm(B) or 1.0
    if draw.choice("from", ("zero", "optimal")) == "zero" and is_stable(A):
        K = np.zeros((d, n))
    else:
        K = lqr_gain(A, B, np.eye(n), draw.scale("price", 1e-4, 1e6) * size**2 * np.eye(d))
    step = draw.entries("step", d, n) * (draw.real("reach", 1e-4, 3, log=True) / size)
    for _ in range(8):
        if is_stable(A + B @ (K + step)):
            return K + step
        step /= 8
    return K


def lqr(
    n: Dimension = (1, 6),
    d: Dimension = (1, 3),
    *,
    margin: float = 1e-8,
    coupling: float = 1e3,
    scale: float | None = None,
) -> Family:
    """Stabilisable systems with definite costs, stabilising gains and perturbed copies.

    Offers `n, d, A, B, S, R, K, K_play, A_hat, B_hat, K_hat, sigma_w, sigma_eta, sigma_u`.

    margin: the closest that a spectral radius comes to 1.
    coupling: the largest non-normal part.
    scale: keep sizes, noise levels and condition numbers within this factor of 1, for a claim that
        must simulate. By default costs range over 1e-14 to 1e8, and B over 1e-8 to 1e6.
    """

    def span(low: float, high: float) -> tuple[float, float]:
        return (1 / scale, scale) if scale else (low, high)

    def cost(size: str) -> Input:
        return inputs.psd(size, scale=span(1e-14, 1e8), condition=scale or 1e8, definite=True)

    reach = inputs.matrix("n", "d", scale=span(1e-8, 1e6))
    push = inputs.matrix("d", "n", scale=span(1e-8, 1e2))
    gain = Input(
        lambda draw, A, B: _stabilising(draw, A, B, margin),
        ("d", "n"),
        lambda K, A, B: is_stable(A + B @ K),
        "stabilises (A, B)",
    )
    noise = inputs.positive(*span(1e-4, 1e4), default=1.0)
    limits = f", margin ≥ {margin:g}" + (f", scales within {scale:g}×" if scale else "")
    return Family(
        f"LQR systems with n in {n}, d in {d}{limits}",
        n=_dimension("n", n),
        d=_dimension("d", d),
        A=inputs.unconstrained(_dynamics, ("n", "n")),
        B=replace(
            reach, holds=lambda B, A: stabilisable(A, B), requirement="can stabilise A", implied_by="K"
        ),
        S=cost("n"),
        R=cost("d"),
        K=gain.with_default(lqr_gain),
        K_play=gain.with_default(lambda K: K),
        A_hat=inputs.perturbation("A", shape=("n", "n")),
        B_hat=inputs.perturbation("B", shape=("n", "d")),
        K_hat=inputs.perturbation("K", shape=("d", "n")),
        sigma_w=noise,
        sigma_eta=noise,
        sigma_u=noise,
        _loop=inputs.stable("n", margin=margin, coupling=coupling),
        _open=inputs.square("n", margin=margin, coupling=coupling),
        _gain=lambda draw, B: push.make(draw) / (norm(B) or 1.0),
    ).as_plant(costs="S R", gains="K K_play")


def projector_loops(n: Dimension = (2, 6), *, margin: float = 1e-8) -> Family:
    """Loops that differ only in a subspace E: A + BK = τP_E + γI with τ + γ ≤ ρ, and S + KᵀRK = I.

    Here K = 0 and B = S = R = I, so A is the closed loop. E has dimension `rank`; τ is `rho * share`
    and γ is `rho * (1 - share)`.
    """

    def identity(n: int) -> np.ndarray:
        return np.eye(n)

    def loop(U: np.ndarray, rho: float, share: float) -> np.ndarray:
        return rho * share * (U @ U.T) + rho * (1 - share) * np.eye(len(U))

    subspaces = _subspaces(f"loops τP_E + γI with n in {n}, margin ≥ {margin:g}", n, "rank", margin)
    return subspaces.extend(
        share=inputs.scalar(1e-6, 1 - 1e-6),
        A=Input(loop, ("n", "n")),
        B=identity,
        S=identity,
        R=identity,
        K=lambda n: np.zeros((n, n)),
    ).as_plant(costs="S R", gains="K")


def cancelling_pairs(n: Dimension = (1, 6), *, margin: float = 1e-8) -> Family:
    """Pairs whose optimal gain cancels the state: (A, B) = (ρUUᵀ, ρU), where U has d orthonormal columns."""
    subspaces = _subspaces(f"pairs (ρUUᵀ, ρU) with n in {n}, margin ≥ {margin:g}", n, "d", margin)
    return subspaces.extend(
        A=Input(lambda U, rho: rho * (U @ U.T), ("n", "n")), B=Input(lambda U, rho: rho * U, ("n", "d"))
    ).as_plant()


def _subspaces(description: str, n: Dimension, rank: str, margin: float) -> Family:
    """An orthonormal n × rank matrix U, rebuilt in balls from a free `basis`, and a radius `rho`."""

    def basis(draw: Draw, n: int) -> np.ndarray:
        return np.eye(n, draw[rank]) + 0.9 * draw.entries("entries", n, draw[rank]) / np.sqrt(n * draw[rank])

    noise = inputs.positive(0.5, 2, default=1.0)
    return Family(
        description,
        n=_dimension("n", n),
        **{rank: inputs.up_to("n")},
        basis=inputs.unconstrained(basis, ("n", rank)),
        U=Input(lambda basis: inputs.orthonormalise(basis), ("n", rank)),
        rho=inputs.fraction().drawn(lambda draw: radius(draw, margin)),
        sigma_w=noise,
        sigma_eta=noise,
    )
