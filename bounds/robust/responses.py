"""Families of dynamic controllers and their responses, for Sections 5.2.1 and 5.2.2.

Given one stabilising gain K, every stabilising controller has the response Φx = (zI − A − BK)⁻¹(I + BQ),
Φu = KΦx + Q for a stable, strictly proper Q. Here Q = C_Q(zI − A_Q)⁻¹B_Q has m states.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray

import lqrcheck as lq
from lqrcheck.linalg import norm, spectral_radius
from lqrcheck.systems import Controller, Transfer

from .uncertainty import uncertain

_MARGIN, _COUPLING = 1e-4, 1e2


def controller(A: ndarray, B: ndarray, K: ndarray, A_Q: ndarray, B_Q: ndarray, C_Q: ndarray) -> Controller:
    """The controller whose response on (A, B) has this Q. Its state is that of Q, less B_Q x."""
    A_K = A_Q - B_Q @ B @ C_Q
    return Controller(A_K, A_K @ B_Q - B_Q @ (A + B @ K), C_Q, K + C_Q @ B_Q)


def response(A: ndarray, B: ndarray, K: ndarray, A_Q: ndarray, B_Q: ndarray, C_Q: ndarray) -> Transfer:
    """The solution [Φx; Φu] of the affine constraint (5.2.6) that has this Q."""
    n, m = len(A), len(A_Q)
    advance = np.block([[A + B @ K, B @ C_Q], [np.zeros((m, n)), A_Q]])
    output = np.vstack([np.eye(n, n + m), np.hstack([K, C_Q])])
    return Transfer(advance, np.vstack([np.eye(n), B_Q]), output, np.zeros((len(output), n)))


def mismatch_of(Phi: Transfer, Delta_A: ndarray, Delta_B: ndarray) -> Transfer:
    """Δ̂ = Δ_A Φx + Δ_B Φu."""
    return Phi.times(np.hstack([Delta_A, Delta_B]))


def stable(G: Transfer) -> lq.Relation:
    """Stability over all of the states of G, which for a closed loop is internal stability."""
    return lq.lt(spectral_radius(G.A), 1)


def equal(G: Transfer, H: Transfer) -> lq.Relation:
    """Equality at every z: by Cayley–Hamilton, that of as many taps as both have states."""
    count = len(G.A) + len(H.A)
    return lq.eq(G.taps(count), H.taps(count))


def _per_unit_of(name: str, columns: str, high: float) -> lq.Input:
    """A matrix that is multiplied by the input `name`, so is searched in units of its inverse."""
    return lq.inputs.matrix("d", columns, scale=(1e-6, high)).map(lambda M, draw: M / (norm(draw[name]) or 1))


_SYSTEMS = lq.families.lqr(n=(1, 3), margin=_MARGIN, coupling=_COUPLING)

#: Systems (A, B), each with a stabilising dynamic controller. Where a system file has no Q, that is K.
CONTROLLED = _SYSTEMS.extend(
    f"{_SYSTEMS.description}, under dynamic controllers",
    m=lq.inputs.integer(1, 2, default=1),
    A_Q=lq.inputs.stable("m", margin=_MARGIN, coupling=_COUPLING).with_default(lambda m: np.zeros((m, m))),
    B_Q=lq.inputs.matrix("m", "n", scale=(1, 1)).with_default(lambda m, n: np.zeros((m, n))),
    C_Q=_per_unit_of("B", "m", 1e1).with_default(lambda d, m: np.zeros((d, m))),
)

_NOMINAL = CONTROLLED.extend(
    B_hat=lq.inputs.matrix("n", "d", scale=(1e-8, 1e6)),
    K=CONTROLLED["K"].unconstrained(),
    A=lq.inputs.unconstrained(lambda draw, A_hat, _size, _error_A: A_hat + _size * _error_A, ("n", "n")),
    B=lq.inputs.unconstrained(lambda draw, B_hat, _size, _error_B: B_hat + _size * _error_B, ("n", "d")),
    _nominal_loop=lq.inputs.stable("n", margin=_MARGIN, coupling=_COUPLING),
    _response=lambda A_hat, B_hat, K, A_Q, B_Q, C_Q: response(A_hat, B_hat, K, A_Q, B_Q, C_Q),
    _unit_mismatch=lambda _response, _error_A, _error_B: mismatch_of(_response, _error_A, _error_B).hinf(),
).redraw(
    K=lambda draw: draw.of("gain", _per_unit_of("B_hat", "n", 1e2)),
    C_Q=lambda draw: draw.of("output", _per_unit_of("B_hat", "m", 1e1)),
    A_hat=lambda draw, _nominal_loop, B_hat, K: _nominal_loop - B_hat @ K,
)


def around_an_estimate(size: Callable[..., float], **inputs: Any) -> lq.Family:
    """Estimates (Â, B̂) with a stabilising dynamic controller, and true systems at a distance `size`.

    It may take the controller's `_response` on the estimate, and `_unit_mismatch`, ‖Δ̂‖_H∞ at a distance of 1.
    """
    return uncertain(_NOMINAL.extend(**inputs), gain=lambda K: K, size=size)
