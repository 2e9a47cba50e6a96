"""Approximate policy iteration against an adversary, and the constants of Section 6.1.4."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import sympy

import lqrcheck as lq
from lqrcheck.algorithms import greedy_gain, q_matrix, value_matrix
from lqrcheck.linalg import (
    Ball,
    dare,
    invariant_metric,
    is_stable,
    lambda_min,
    lqr_gain,
    maximum,
    midpoint,
    minimum,
    norm,
    tau,
)

from ..lstdq.setting import with_memoryless

epsilon, mu, L, N_1, distance, spread = sympy.symbols("epsilon mu L N_1 distance spread", positive=True)
#: Each of these stands for a norm, and `cost` for the larger of ‖S‖ and ‖R‖.
A, B, V_0, V_star, cost = sympy.symbols("A B V_0 V_star cost", positive=True)

SCALE = lq.Formula(cost + 2 * (A**2 + B**2 + 1) * sympy.Max(1, V_0))
#: The largest ε of Corollary 6.1.17, where `spread` is log(‖V₀‖/λ_min(V⋆)).
LARGEST = lq.Formula(sympy.Min(1, 2 * spread / sympy.E, V_star**2 / (8 * mu**2 * spread)))
ITERATIONS = lq.Formula(sympy.ceiling((1 + L / mu) * sympy.log(2 * spread / epsilon)) + 1)
TOLERANCE = lq.Formula(epsilon / 448 * mu / (mu + L) * (mu / L) ** sympy.Rational(19, 2))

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
        self.V_0, self.V_star = value_matrix(*start), dare(*self.system)
        sizes = {"A": norm(start.A), "B": norm(start.B), "V_0": norm(self.V_0), "V_star": norm(self.V_star)}
        sizes["cost"] = maximum(norm(start.S), norm(start.R))
        sizes["mu"] = minimum(lambda_min(start.S), lambda_min(start.R))
        sizes["spread"] = np.log(sizes["V_0"] / lambda_min(self.V_star))
        #: The values of the symbols.
        self.terms = sizes | {"L": SCALE(**sizes)}

    @property
    def distance(self) -> Any:
        """δ∞(V₀, V⋆)."""
        return invariant_metric(self.V_0, self.V_star)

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
        return norm(gains[-1] - lqr_gain(*self.system))

    def transient(self, gains: list[np.ndarray], rho: Any) -> Any:
        """The least τ for which every loop is (τ, ρ)-stable."""
        loops = [self.system[0] + self.system[1] @ K for K in gains]
        return maximum(*[tau(loop, rho) if is_stable(loop / rho) else np.inf for loop in loops])

    def assume_accuracy(self, epsilon: Any, largest: lq.Formula) -> dict[str, Any]:
        """Assume that ε is allowed, and return the values of the symbols with it."""
        lq.assume(lq.lt(0, self.terms["spread"]), "‖V₀‖ > λ_min(V⋆)")
        lq.assume(lq.le(epsilon, largest(**self.terms)), "ε is small enough")
        return self.terms | {"epsilon": epsilon}


def largest_norm(gains: list[np.ndarray]) -> Any:
    return maximum(*map(norm, gains))


_centre = np.frompyfunc(lambda x: Ball(Ball(x).mid()), 1, 1)

_LQR = lq.families.lqr(n=(1, 3), d=(1, 2), margin=1e-2, coupling=10, scale=100)


def _at_level(name: str) -> lq.Input:
    """A cost that shares its scale with the other, since the statements are not invariant to that scale."""
    return replace(_LQR.inputs[name], make=lambda draw: draw["_level"] * _LQR.inputs[name].build(draw))


SYSTEMS = with_memoryless(_LQR).extend(
    _level=lq.inputs.scalar(1e-4, 1e6, log=True),
    S=_at_level("S"),
    R=_at_level("R"),
    start=Start,
    error=lq.Input(
        lambda draw, n, d: draw.entries("entries", n + d, n + d),
        holds=lambda error: True,
        default=lambda n, d: np.ones((n + d, n + d)),
    ),
)


def accuracy(largest: Any) -> lq.Input:
    """An ε that is often close to `largest(problem)`, and otherwise down to 10⁻¹² times that."""

    def make(draw: lq.families.Draw, start: Start) -> float:
        return largest(Problem(start)) * (1 - 1e-6) * 1e-12 ** (draw.unit("share") ** 3)

    return lq.Input(
        make,
        (),
        lambda value: value > 0,
        "is positive",
        default=lambda start: minimum(largest(Problem(start)) / 10, 2.0**-10),
    )
