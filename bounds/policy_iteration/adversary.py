"""Approximate policy iteration against an adversary."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import lqrcheck as lq
from lqrcheck import linalg
from lqrcheck.linalg import invariant_metric, is_stable, lambda_min, maximum, midpoint, minimum, norm
from lqrcheck.systems import greedy_gain, q_matrix, value_matrix

from ..lstdq.families import with_memoryless
from .constants import SCALE

#: The tolerances can be 10⁻¹⁰⁰ of Q.
BITS = 512
ADVERSARY = (
    "EstimateQ is an adversary. It errs by 99% of the tolerance along `error`, shifted up where Q̂ ⪰ μI needs "
    "it. Once Q_t has all but stopped moving it repeats its estimate, so the iterates stay put and every N "
    "is covered. K is the initial gain."
)


class Start(NamedTuple):
    """A system and the stabilising gain K₀ that policy iteration starts from."""

    A: np.ndarray
    B: np.ndarray
    S: np.ndarray
    R: np.ndarray
    K: np.ndarray


class Problem:
    """What the statements of Section 6.1.4 compute from their system and initial gain."""

    def __init__(self, start: Start) -> None:
        self.system, self.K_0 = start[:4], start.K
        self.V_0, self.V_star = value_matrix(*start), linalg.dare(*self.system)
        sizes = {"A": norm(start.A), "B": norm(start.B), "V_0": norm(self.V_0), "V_star": norm(self.V_star)}
        sizes["cost"] = maximum(norm(start.S), norm(start.R))
        sizes["mu"] = minimum(lambda_min(start.S), lambda_min(start.R))
        sizes["spread"] = np.log(sizes["V_0"] / lambda_min(self.V_star))
        #: The values of the symbols.
        self.terms = sizes | {"L": SCALE(**sizes)}

    def iterate(self, error: np.ndarray, tolerance: Any, iterations: Any) -> list[np.ndarray]:
        """Run Algorithm 3 against the adversary. The list ends early at a gain that stays, or is unstable."""
        gains, (A, B, S, R), seen = [self.K_0], self.system, None
        unit = (error + error.T) / (2 * norm(error))
        while len(gains) <= iterations and is_stable(A + B @ gains[-1]):
            Q = q_matrix(A, B, S, R, gains[-1])
            if seen is not None and norm(Q - seen, "fro") <= tolerance / 200:
                break
            room = lambda_min(midpoint(Q)) - 1e-6 * midpoint(np.trace(Q)) - midpoint(self.terms["mu"])
            push = unit if room > tolerance else (unit + 2 * np.eye(len(Q))) / 3
            # An estimate of radius zero keeps the balls from growing with each iteration.
            seen, wanted = Q, Q + 99 * tolerance / 100 * push
            Q_hat = _centre(wanted)
            lq.assume(lq.le(norm(Q_hat - wanted, "fro"), tolerance / 200), "Q̂ is within the tolerance")
            gains.append(greedy_gain(Q_hat, len(A)))
        return gains

    def value_error(self, gains: list[np.ndarray], first: Any) -> Any:
        """The largest δ∞(V_N, V⋆) from iteration `first` on."""
        A, B, S, R = self.system
        if not is_stable(A + B @ gains[-1]):
            return np.inf
        late = [K for t, K in enumerate(gains) if t >= first] or gains[-1:]
        return maximum(*[invariant_metric(value_matrix(A, B, S, R, K), self.V_star) for K in late])

    def gain_error(self, gains: list[np.ndarray]) -> Any:
        return norm(gains[-1] - linalg.lqr_gain(*self.system))

    def transient(self, gains: list[np.ndarray], rho: Any) -> Any:
        """The least τ for which every loop is (τ, ρ)-stable."""
        loops = [self.system[0] + self.system[1] @ K for K in gains]
        return maximum(*[linalg.tau(loop, rho) if is_stable(loop / rho) else np.inf for loop in loops])

    def assume_accuracy(self, epsilon: Any, largest: lq.Formula) -> dict[str, Any]:
        """Assume that ε is allowed, and return the values of the symbols with it."""
        lq.assume(lq.lt(0, self.terms["spread"]), "‖V₀‖ > λ_min(V⋆)")
        lq.assume(lq.le(epsilon, largest(**self.terms)), "ε is small enough")
        return self.terms | {"epsilon": epsilon}


_centre = np.frompyfunc(lambda x: linalg.Ball(linalg.Ball(x).mid()), 1, 1)

_LQR = lq.families.lqr(n=(1, 3), d=(1, 2), margin=1e-2, coupling=10, scale=100)
SYSTEMS = with_memoryless(_LQR).extend(
    # The costs share a scale, since the statements are not invariant to it.
    _level=lq.inputs.scalar(1e-4, 1e6, log=True),
    S=_LQR["S"].map(lambda S, _level: _level * S),
    R=_LQR["R"].map(lambda R, _level: _level * R),
    start=Start,
    error=lq.inputs.unconstrained(lambda draw, n, d: draw.entries("entries", n + d, n + d)).with_default(
        lambda n, d: np.ones((n + d, n + d))
    ),
)


def accuracy(largest: Callable[..., Any]) -> lq.Input:
    """An ε that is often close to `largest(**problem.terms)`, and otherwise down to 10⁻¹² times that."""

    def limit(start: Start) -> Any:
        return largest(**Problem(start).terms)

    return lq.inputs.below(limit, least=1e-12, default=lambda start: minimum(limit(start) / 10, 2.0**-10))
