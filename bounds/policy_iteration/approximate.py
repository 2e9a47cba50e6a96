"""Proposition 6.1.15 and its corollaries: policy iteration with inexact Q-functions."""

from functools import partial
from typing import Any

import numpy as np
import sympy

import lqrcheck as lq
from lqrcheck.linalg import invariant_metric, maximum, norm

from .. import THESIS
from . import constants as s
from .adversary import ADVERSARY, BITS, SYSTEMS, Problem, Start, accuracy
from .constants import ITERATIONS, LARGEST, NOTATION, SCALE, TOLERANCE

_Q_max = s.cost + 2 * (s.A**2 + s.B**2) * s.V_0
_slack = s.mu / (s.mu + 2 * s.A**2 * s.V_0)  # 1 - γ
_tau = sympy.sqrt(2 * s.V_0 / s.mu)
_rho = (1 + sympy.sqrt(1 - 1 / _tau**2)) / 2
_factor = s.mu / 28 * (1 - _rho**2) ** 2 / _tau**5 / (sympy.Max(1, s.B) * s.cost) * (s.mu / _Q_max) ** 3
_condition = s.L / s.mu

SHARP_STEPS = lq.Formula(sympy.ceiling(sympy.log(2 * s.distance / s.epsilon) / _slack), NOTATION)
SHARP_TOLERANCE = lq.Formula(sympy.Min(s.V_0 / s.N_1, s.epsilon * s.mu * _slack) * _factor, NOTATION)
SHARP_TRANSIENT = lq.Formula(_tau, NOTATION)
SHARP_DECAY = lq.Formula(_rho, NOTATION)
SHARP_GAIN = lq.Formula(2 * _Q_max / s.mu, NOTATION)

STEPS = lq.Formula(sympy.ceiling((1 + _condition) * sympy.log(2 * s.distance / s.epsilon)), NOTATION)
HORIZON = lq.Formula((1 + _condition) * s.V_0 / (s.mu * s.epsilon), NOTATION)
PRINTED_TRANSIENT = lq.Formula(sympy.sqrt(s.L) / s.mu)
TRANSIENT = lq.Formula(sympy.sqrt(_condition))
DECAY = lq.Formula((1 + sympy.sqrt(1 - 1 / _condition)) / 2)
GAIN = lq.Formula(2 * _condition)
GAIN_ERROR = lq.Formula(5 * _condition**2 * s.epsilon, NOTATION)

_VALUE, _FROM = r"\delta_\infty(V_N,V_\star) \leq \varepsilon", r",\ N_0 ="
_USES = ["prop-6.1.8", "prop-6.1.11", "prop-4.0.1", "prop-4.0.3", "prop-4.0.4", "prop-4.0.7"]
_ONE = {"n": 1, "d": 1, "error": [[1.0, 0.0], [0.0, 1.0]], "epsilon": 0.1}


def _latex(transient: lq.Formula, decay: lq.Formula, gain: lq.Formula, tolerance: lq.Formula) -> list[Any]:
    """The LaTeX of what each statement says of the iterates, and asks of the estimates."""
    loops = r",\ \|(A+BK_t)^k\| \leq", transient, r"\left(", decay, r"\right)^k"
    return [*loops, r",\ \|K_t\| \leq", gain, r"\quad\text{if}\quad \|\hat{Q}_t-Q_t\| \leq", tolerance]


def _first(problem: Problem, steps: lq.Formula, epsilon: Any) -> Any:
    """N₀, or 0 if that is more."""
    distance = invariant_metric(problem.V_0, problem.V_star)
    return steps(**problem.terms, distance=distance, epsilon=epsilon) if 2 * distance > epsilon else 0


_SHARP = [_VALUE, *_latex(SHARP_TRANSIENT, SHARP_DECAY, SHARP_GAIN, SHARP_TOLERANCE), _FROM, SHARP_STEPS]


@lq.claim(
    SYSTEMS.extend(
        epsilon=accuracy(lambda **terms: 1e3),
        extra=lq.inputs.one_of([0, 1, 10, 1000]).requiring(lambda k: k >= 0, "≥ 0").with_default(0),
    ),
    precision=BITS,
    id=THESIS.statement("prop-6.1.15"),
    latex=_SHARP,
    uses=_USES,
    reading=ADVERSARY + " N₁ is max(N₀, 1) + `extra`.",
    erratum=lq.Erratum(
        "typo",
        "The bound on ‖K_t‖ is stated from t = 0, but the proof gives it for the greedy gains, from t = 1. "
        "With A = 0, B = 0.01, S = R = 1 and K₀ = 10, it is about 2.04. It holds for 1 ≤ t ≤ N₁.",
        "prop-6.1.15/corrected",
        "edge",
    ),
    witness=_ONE | {"A": [[0.0]], "B": [[0.01]], "S": [[1.0]], "R": [[1.0]], "K": [[10.0]], "extra": 0},
    effort=0.1,
)
def inexact_iteration(start: Start, error: np.ndarray, epsilon: Any, extra: int, since: int = 0) -> Any:
    """Policy iteration with accurate Q-functions converges, and stays stable.

    Here μ = min(λ_min(S), λ_min(R)), each Q̂_t ⪰ μI, N₀ ≤ N ≤ N₁, 0 ≤ t ≤ N₁ and k ≥ 0.
    """
    problem = Problem(start)
    first = _first(problem, SHARP_STEPS, epsilon)
    terms = problem.terms | {"epsilon": epsilon, "N_1": maximum(first, 1) + extra}
    gains = problem.iterate(error, SHARP_TOLERANCE(**terms), terms["N_1"])
    return {
        "value": lq.le(problem.value_error(gains, first), epsilon),
        "stability": lq.le(problem.transient(gains, SHARP_DECAY(**terms)), SHARP_TRANSIENT(**terms)),
        "gain": lq.le(maximum(*map(norm, gains[since:])), SHARP_GAIN(**terms)),
    }


@inexact_iteration.restated(
    latex=[*_SHARP, r"\quad (t \geq 1 \text{ for } \|K_t\|)"], uses=_USES, effort=0.025
)
def inexact_iteration_corrected(start: Start, error: np.ndarray, epsilon: Any, extra: int) -> Any:
    """Inexact policy iteration converges, with bounded gains after the first.

    This is Proposition 6.1.15 with the bound on ‖K_t‖ for 1 ≤ t ≤ N₁ only.
    """
    return inexact_iteration(start, error, epsilon, extra, since=1)


def _regular(problem: Problem, gains: list[np.ndarray], transient: lq.Formula) -> dict[str, Any]:
    return {
        "stability": lq.le(problem.transient(gains, DECAY(**problem.terms)), transient(**problem.terms)),
        "gain": lq.le(maximum(*map(norm, gains)), GAIN(**problem.terms)),
    }


@lq.claim(
    SYSTEMS.extend(epsilon=accuracy(partial(HORIZON, epsilon=1))),
    precision=BITS,
    id=THESIS.statement("cor-6.1.16"),
    latex=[_VALUE, *_latex(PRINTED_TRANSIENT, DECAY, GAIN, TOLERANCE), _FROM, STEPS,
           r",\ N_1 \leq", HORIZON, r",\ L =", SCALE],
    uses=["prop-6.1.15"],
    reading=ADVERSARY + " N₁ is the largest that (6.1.22) allows.",
    erratum=lq.Erratum(
        "typo",
        "The transient is given as √L/μ, which falls below 1 for large costs: with A = 0.5, B = 1, "
        "S = R = 100 and K₀ = 0 it is 0.26. The proof and Corollary 6.1.17 have √(L/μ), which holds.",
        "cor-6.1.16/corrected",
    ),
    witness=_ONE | {"A": [[0.5]], "B": [[1.0]], "S": [[100.0]], "R": [[100.0]], "K": [[0.0]]},
    effort=0.1,
)  # fmt: skip
def simplified(start: Start, error: np.ndarray, epsilon: Any) -> Any:
    """Inexact policy iteration converges, in terms of L/μ alone.

    Here μ = min(λ_min(S), λ_min(R)), each Q̂_t ⪰ μI, N₀ ≤ N ≤ N₁, 0 ≤ t ≤ N₁ and k ≥ 0.
    """
    problem = Problem(start)
    first, terms = _first(problem, STEPS, epsilon), problem.terms | {"epsilon": epsilon}
    lq.assume(lq.le(maximum(first, 1), last := HORIZON(**terms)), "some N₁ ≥ N₀ meets (6.1.22)")
    gains = problem.iterate(error, TOLERANCE(**terms), last)
    value = lq.le(problem.value_error(gains, first), epsilon)
    return {"value": value, **_regular(problem, gains, PRINTED_TRANSIENT)}


@simplified.amended(replacing={PRINTED_TRANSIENT: TRANSIENT}, uses=["prop-6.1.15/corrected"], effort=0.025)
def simplified_corrected() -> None:
    """Inexact policy iteration converges, with transients under √(L/μ).

    This is Corollary 6.1.16 with √(L/μ) in place of √L/μ.
    """


@lq.claim(
    SYSTEMS.extend(epsilon=accuracy(LARGEST)),
    precision=BITS,
    id=THESIS.statement("cor-6.1.17"),
    latex=[r"\|K_N-K_\star\| \leq", GAIN_ERROR, *_latex(TRANSIENT, DECAY, GAIN, TOLERANCE),
           r",\ \varepsilon \leq", LARGEST, r",\ N =", ITERATIONS],
    uses=["cor-6.1.16/corrected", "prop-4.0.7", "prop-6.1.13", "prop-6.1.18"],
    reading=ADVERSARY,
    effort=0.025,
)  # fmt: skip
def gain_converges(start: Start, error: np.ndarray, epsilon: Any) -> Any:
    """Inexact policy iteration finds K⋆ to within 5(L/μ)²ε.

    Here μ and L are as in Corollary 6.1.16, ℓ = log(‖V₀‖/λ_min(V⋆)), each Q̂_t ⪰ μI, 0 ≤ t ≤ N and k ≥ 0.
    """
    problem = Problem(start)
    terms = problem.assume_accuracy(epsilon, LARGEST)
    gains = problem.iterate(error, TOLERANCE(**terms), ITERATIONS(**terms))
    miss = lq.le(problem.gain_error(gains), GAIN_ERROR(**terms))
    return {"error": miss, **_regular(problem, gains, TRANSIENT)}


@lq.symbolic(
    {"rho": (0, 1), "mu": (0, sympy.oo), "L": (lambda mu: mu, sympy.oo), "x": (0, lambda L: L)},
    id=THESIS.step("cor-6.1.16/algebra"),
    latex=r"1-\bar{\rho}^2 \geq (1-\rho^2)/4,\ 1-\gamma \geq \mu/(\mu+L)",
)
def simplification(rho: Any, mu: Any, L: Any, x: Any) -> Any:
    """The scalar steps from Proposition 6.1.15 to Corollary 6.1.16.

    Here ρ̄ = (1 + ρ)/2, and γ = x/(μ + x) with x ≤ L. The remaining factors give the corollary's tolerance.
    """
    factor = mu / (28 * 16) * (mu / L) ** sympy.Rational(9, 2) * mu**3 / L**5
    return {
        "margin": lq.ge(1 - ((1 + rho) / 2) ** 2, (1 - rho**2) / 4),
        "contraction": lq.ge(1 - x / (mu + x), mu / (mu + L)),
        "tolerance": lq.eq(s.epsilon * mu * mu / (mu + L) * factor, TOLERANCE.at(mu=mu, L=L)),
    }
