"""Families of dynamic controllers and their responses, for Sections 5.2.1 and 5.2.2.

Given one stabilising gain K, every stabilising controller has the response Φx = (zI − A − BK)⁻¹(I + BQ),
Φu = KΦx + Q for a stable, strictly proper Q. Here Q = C_Q(zI − A_Q)⁻¹B_Q has m states.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy import ndarray

import lqrcheck as lq
from lqrcheck.linalg import norm, spectral_radius

from .transfer import Transfer, closed_loop
from .uncertainty import uncertain

_MARGIN, _COUPLING = 1e-4, 1e2


def _per_unit_of(name: str, rows: str, columns: str, high: float) -> lq.Input:
    """A matrix that is multiplied by the input `name`, so is searched in units of its inverse."""
    matrix = lq.inputs.matrix(rows, columns, scale=(1e-6, high))
    return replace(matrix, make=lambda draw: matrix.make(draw) / (norm(draw[name]) or 1.0))


def _dynamic(B: str) -> dict[str, lq.Input]:
    """The inputs that make up Q. Where a system file has none, Q = 0 and the controller is K."""
    poles = lq.inputs.stable("m", margin=_MARGIN, coupling=_COUPLING)
    return {
        "m": lq.inputs.integer(1, 2, default=1),
        "A_Q": replace(poles, default=lambda m: np.zeros((m, m))),
        "B_Q": replace(lq.inputs.matrix("m", "n", scale=(1, 1)), default=lambda m, n: np.zeros((m, n))),
        "C_Q": replace(_per_unit_of(B, "d", "m", 1e1), default=lambda d, m: np.zeros((d, m))),
    }


def controller(A: ndarray, B: ndarray, K: ndarray, A_Q: ndarray, B_Q: ndarray, C_Q: ndarray) -> Transfer:
    """The controller whose response on (A, B) has this Q. Its state is that of Q, less B_Q x."""
    A_K = A_Q - B_Q @ B @ C_Q
    return Transfer(A_K, A_K @ B_Q - B_Q @ (A + B @ K), C_Q, K + C_Q @ B_Q)


def response(A: ndarray, B: ndarray, K: ndarray, A_Q: ndarray, B_Q: ndarray, C_Q: ndarray) -> Transfer:
    """The solution [Φx; Φu] of the affine constraint (5.2.6) that has this Q."""
    n, m = len(A), len(A_Q)
    advance = np.block([[A + B @ K, B @ C_Q], [np.zeros((m, n)), A_Q]])
    output = np.vstack([np.eye(n, n + m), np.hstack([K, C_Q])])
    return Transfer(advance, np.vstack([np.eye(n), B_Q]), output, np.zeros((len(output), n)))


def radius(A: ndarray, B: ndarray, feedback: Transfer) -> Any:
    """The spectral radius of the closed loop, over all of its states."""
    return spectral_radius(closed_loop(A, B, feedback).A)


_SYSTEMS = lq.families.lqr(n=(1, 3), margin=_MARGIN, coupling=_COUPLING)

#: Systems (A, B), each with a stabilising dynamic controller.
CONTROLLED = _SYSTEMS.extend(f"{_SYSTEMS.description}, under dynamic controllers", **_dynamic("B"))

_NOMINAL = CONTROLLED.extend(
    B_hat=lq.inputs.matrix("n", "d", scale=(1e-8, 1e6)),
    K=replace(_per_unit_of("B_hat", "d", "n", 1e2), default=_SYSTEMS.inputs["K"].default),
    A_hat=lq.Input(lambda draw: draw["_loop"] - draw["B_hat"] @ draw["K"], ("n", "n"), lambda A_hat: True),
    **_dynamic("B_hat"),
    _response=lambda A_hat, B_hat, K, A_Q, B_Q, C_Q: response(A_hat, B_hat, K, A_Q, B_Q, C_Q),
)


def around_an_estimate(size: Callable[[lq.Draw], float], **inputs: Any) -> lq.Family:
    """Estimates (Â, B̂) with a stabilising dynamic controller, and true systems at a distance `size`."""
    return uncertain(_NOMINAL.extend(**inputs), moved={"A": "A_hat", "B": "B_hat"}, gain="K", size=size)


def unit_mismatch(draw: lq.Draw) -> float:
    """‖Δ̂‖_H∞ at a distance of 1, by which a family's `size` can divide."""
    return float(draw["_response"].times(np.hstack([draw["_error_A"], draw["_error_B"]])).hinf())
