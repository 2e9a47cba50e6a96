"""Dynamic programming on a known system. All run on float64 and on balls, and return every iterate."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lqrcheck.errors import InputError
from lqrcheck.linalg.arguments import matrix
from lqrcheck.systems._costs import greedy_gain, q_matrix, riccati_step

from . import _checks as check


def value_iteration(A: Any, B: Any, S: Any, R: Any, V_0: Any, *, iterations: int) -> np.ndarray:
    """Return V_0, ..., V_N, where V_{t+1} = S + AᵀV_tA - AᵀV_tB (R + BᵀV_tB)⁻¹ BᵀV_tA."""
    A, B, S, R, V_0 = check.system(A=A, B=B, S=S, R=R, V_0=V_0)
    values = [V_0]
    for _ in range(check.count("iterations", iterations, least=0)):
        values.append(riccati_step(A, B, S, R, values[-1])[1])
    return np.stack(values)


def policy_iteration(A: Any, B: Any, S: Any, R: Any, K_0: Any, *, iterations: int) -> np.ndarray:
    """Return K_0, ..., K_N of exact policy iteration, K_{t+1} = G(Q(K_t)), from a stabilising K_0.

    G is `greedy_gain` and Q is `q_matrix`. `value_matrix` gives the V_t of each.
    """
    A, B, S, R, K_0 = check.system(A=A, B=B, S=S, R=R, K_0=K_0)
    check.stable_loop(A, B, K_0, "K_0")
    return approximate_policy_iteration(lambda K: q_matrix(A, B, S, R, K), K_0, iterations=iterations)


def approximate_policy_iteration(
    estimate_q: Callable[[np.ndarray], Any], K_0: Any, *, iterations: int
) -> np.ndarray:
    """Return K_0, ..., K_N, where K_{t+1} = G(estimate_q(K_t)) and G is `greedy_gain`.

    `estimate_q` is called once for each iteration, in order, and collects any data that it needs.
    """
    gains = [matrix(K_0, "K_0").T if np.ndim(K_0) == 1 else matrix(K_0, "K_0")]
    d, n = gains[0].shape
    for _ in range(check.count("iterations", iterations, least=0)):
        Q = matrix(estimate_q(gains[-1]), "the result of estimate_q")
        if Q.shape != (n + d, n + d):
            raise InputError(f"estimate_q must return shape {(n + d, n + d)}, but it returned {Q.shape}")
        gains.append(greedy_gain(Q, n))
    return np.stack(gains)
