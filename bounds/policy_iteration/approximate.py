"""Proposition 6.1.15 and its corollaries: policy iteration with inexact Q-functions."""

from dataclasses import replace
from typing import Any

import numpy as np
import sympy

import lqrcheck as lq
from lqrcheck.linalg import maximum

from . import adversary as s
from .adversary import (
    ADVERSARY,
    BITS,
    ITERATIONS,
    LARGEST,
    SYSTEMS,
    TOLERANCE,
    Problem,
    Start,
    accuracy,
    largest_norm,
)

_Q_max = s.cost + 2 * (s.A**2 + s.B**2) * s.V_0
_slack = s.mu / (s.mu + 2 * s.A**2 * s.V_0)  # 1 - γ
_tau = sympy.sqrt(2 * s.V_0 / s.mu)
_rho = (1 + sympy.sqrt(1 - 1 / _tau**2)) / 2
_condition = s.L / s.mu

SHARP_STEPS = lq.Formula(sympy.ceiling(sympy.log(2 * s.distance / s.epsilon) / _slack))
SHARP_TOLERANCE = lq.Formula(
    sympy.Min(s.V_0 / s.N_1, s.epsilon * s.mu * _slack)
    * (s.mu / 28 * (1 - _rho**2) ** 2 / _tau**5 / (sympy.Max(1, s.B) * s.cost) * (s.mu / _Q_max) ** 3)
)
SHARP_TRANSIENT = lq.Formula(_tau)
SHARP_DECAY = lq.Formula(_rho)
SHARP_GAIN = lq.Formula(2 * _Q_max / s.mu)

STEPS = lq.Formula(sympy.ceiling((1 + _condition) * sympy.log(2 * s.distance / s.epsilon)))
HORIZON = lq.Formula((1 + _condition) * s.V_0 / (s.mu * s.epsilon))
PRINTED_TRANSIENT = lq.Formula(sympy.sqrt(s.L) / s.mu)
TRANSIENT = lq.Formula(sympy.sqrt(_condition))
DECAY = lq.Formula((1 + sympy.sqrt(1 - 1 / _condition)) / 2)
GAIN = lq.Formula(2 * _condition)
GAIN_ERROR = lq.Formula(5 * _condition**2 * s.epsilon)

_ANY_ACCURACY = SYSTEMS.extend(
    epsilon=accuracy(lambda problem: 1e3),
    extra=replace(lq.inputs.one_of([0, 1, 10, 1000]), default=0, holds=lambda k: k >= 0, requirement="≥ 0"),
)
_CAPPED_ACCURACY = SYSTEMS.extend(epsilon=accuracy(lambda problem: HORIZON(**problem.terms, epsilon=1)))
_RANGE = ADVERSARY + " N₁ is max(N₀, 1) + `extra`."
_LONGEST = ADVERSARY + " N₁ is the largest that (6.1.22) allows."
_LATEX = r"\delta_\infty(V_N,V_\star) \leq \varepsilon,\ \|(A+BK_t)^k\| \leq %s\bar{\rho}^k,\ \|K_t\| \leq %s"
_USES = ["prop-6.1.8", "prop-6.1.11", "prop-4.0.1", "prop-4.0.3", "prop-4.0.4", "prop-4.0.7"]
_ONE = {"n": 1, "d": 1, "error": [[1.0, 0.0], [0.0, 1.0]], "epsilon": 0.1}


def _first(problem: Problem, steps: lq.Formula, epsilon: Any) -> Any:
    """N₀, or 0 if that is more."""
    distance = problem.distance
    return steps(**problem.terms, distance=distance, epsilon=epsilon) if 2 * distance > epsilon else 0


def _proposition(start: Start, error: np.ndarray, epsilon: Any, extra: int, bounded_from: int) -> Any:
    problem = Problem(start)
    first = _first(problem, SHARP_STEPS, epsilon)
    terms = problem.terms | {"epsilon": epsilon, "N_1": maximum(first, 1) + extra}
    gains = problem.iterate(error, SHARP_TOLERANCE(**terms), terms["N_1"])
    return {
        "value": lq.le(problem.value_error(gains, first), epsilon),
        "stability": lq.le(problem.transient(gains, SHARP_DECAY(**terms)), SHARP_TRANSIENT(**terms)),
        "gain": lq.le(largest_norm(gains[bounded_from:]), SHARP_GAIN(**terms)),
    }


@lq.claim(
    _ANY_ACCURACY,
    precision=BITS,
    id="prop-6.1.15",
    source="Tu (2019), Proposition 6.1.15",
    latex=_LATEX % (r"\tau", r"2Q_{\max}/\mu"),
    uses=_USES,
    reading=_RANGE,
    erratum=lq.Erratum(
        "typo",
        "The bound on ‖K_t‖ is stated from t = 0, but the proof gives it for the greedy gains, from t = 1. "
        "With A = 0, B = 0.01, S = R = 1 and K₀ = 10, it is about 2.04. It holds for 1 ≤ t ≤ N₁.",
        "prop-6.1.15/corrected",
    ),
    witness=_ONE | {"A": [[0.0]], "B": [[0.01]], "S": [[1.0]], "R": [[1.0]], "K": [[10.0]], "extra": 0},
    effort=0.1,
)
def inexact_iteration(start: Start, error: np.ndarray, epsilon: Any, extra: int) -> Any:
    """Policy iteration with accurate Q-functions converges, and stays stable.

    Let μ = min(λ_min(S), λ_min(R)), Q_max = max(‖S‖, ‖R‖) + 2(‖A‖² + ‖B‖²)‖V₀‖, τ² = 2‖V₀‖/μ,
    ρ̄ = ½(1 + √(1 − 1/τ²)), 1 − γ = μ/(μ + 2‖A‖²‖V₀‖) and N₁ ≥ N₀ = ⌈log(2δ∞(V₀, V⋆)/ε)/(1 − γ)⌉. Let each
    Q̂_t ⪰ μI be within min(‖V₀‖/N₁, εμ(1 − γ)) · μ⁴(1 − ρ̄²)²/(28τ⁵‖B‖₊ max(‖S‖, ‖R‖) Q_max³) of Q_t. Then
    δ∞(V_N, V⋆) ≤ ε for N₀ ≤ N ≤ N₁, and for 0 ≤ t ≤ N₁, A + BK_t is (τ, ρ̄)-stable and ‖K_t‖ ≤ 2Q_max/μ.
    """
    return _proposition(start, error, epsilon, extra, 0)


@lq.claim(
    _ANY_ACCURACY,
    precision=BITS,
    id="prop-6.1.15/corrected",
    source="Tu (2019), Proposition 6.1.15, corrected",
    latex=_LATEX % (r"\tau", r"2Q_{\max}/\mu\ (t \geq 1)"),
    uses=_USES,
    reading=_RANGE,
    effort=0.025,
)
def inexact_iteration_corrected(start: Start, error: np.ndarray, epsilon: Any, extra: int) -> Any:
    """Inexact policy iteration converges, with bounded gains after the first.

    This is Proposition 6.1.15 with ‖K_t‖ ≤ 2Q_max/μ for 1 ≤ t ≤ N₁ only.
    """
    return _proposition(start, error, epsilon, extra, 1)


def _regular(problem: Problem, gains: list[np.ndarray], transient: lq.Formula) -> dict[str, Any]:
    return {
        "stability": lq.le(problem.transient(gains, DECAY(**problem.terms)), transient(**problem.terms)),
        "gain": lq.le(largest_norm(gains), GAIN(**problem.terms)),
    }


def _corollary(start: Start, error: np.ndarray, epsilon: Any, transient: lq.Formula) -> Any:
    problem = Problem(start)
    first, terms = _first(problem, STEPS, epsilon), problem.terms | {"epsilon": epsilon}
    lq.assume(lq.le(maximum(first, 1), last := HORIZON(**terms)), "some N₁ ≥ N₀ meets (6.1.22)")
    gains = problem.iterate(error, TOLERANCE(**terms), last)
    return {"value": lq.le(problem.value_error(gains, first), epsilon), **_regular(problem, gains, transient)}


@lq.claim(
    _CAPPED_ACCURACY,
    precision=BITS,
    id="cor-6.1.16",
    source="Tu (2019), Corollary 6.1.16",
    latex=_LATEX % (r"\frac{\sqrt{L}}{\mu}", r"2L/\mu"),
    uses=["prop-6.1.15"],
    reading=_LONGEST,
    erratum=lq.Erratum(
        "typo",
        "The transient is given as √L/μ, which falls below 1 for large costs: with A = 0.5, B = 1, "
        "S = R = 100 and K₀ = 0 it is 0.26. The proof and Corollary 6.1.17 have √(L/μ), which holds.",
        "cor-6.1.16/corrected",
    ),
    witness=_ONE | {"A": [[0.5]], "B": [[1.0]], "S": [[100.0]], "R": [[100.0]], "K": [[0.0]]},
    effort=0.1,
)
def simplified(start: Start, error: np.ndarray, epsilon: Any) -> Any:
    """Inexact policy iteration converges, in terms of L/μ alone.

    Let L = max(‖S‖, ‖R‖) + 2(‖A‖² + ‖B‖² + 1)‖V₀‖₊, N₁ ≥ N₀ = ⌈(1 + L/μ) log(2δ∞(V₀, V⋆)/ε)⌉ and
    ε ≤ (1 + L/μ)‖V₀‖/(μN₁). Let each Q̂_t ⪰ μI be within (ε/448)(μ/(μ + L))(μ/L)^(19/2) of Q_t. Then
    δ∞(V_N, V⋆) ≤ ε for N₀ ≤ N ≤ N₁, and for 0 ≤ t ≤ N₁, ‖K_t‖ ≤ 2L/μ and A + BK_t is (√L/μ, ρ̄)-stable
    with ρ̄ = ½(1 + √(1 − μ/L)).
    """
    return _corollary(start, error, epsilon, PRINTED_TRANSIENT)


@lq.claim(
    _CAPPED_ACCURACY,
    precision=BITS,
    id="cor-6.1.16/corrected",
    source="Tu (2019), Corollary 6.1.16, corrected",
    latex=_LATEX % (r"\sqrt{L/\mu}\,", r"2L/\mu"),
    uses=["prop-6.1.15/corrected"],
    reading=_LONGEST,
    effort=0.025,
)
def simplified_corrected(start: Start, error: np.ndarray, epsilon: Any) -> Any:
    """Inexact policy iteration converges, with transients under √(L/μ).

    This is Corollary 6.1.16 with √(L/μ) in place of √L/μ.
    """
    return _corollary(start, error, epsilon, TRANSIENT)


@lq.claim(
    SYSTEMS.extend(epsilon=accuracy(lambda problem: LARGEST(**problem.terms))),
    precision=BITS,
    id="cor-6.1.17",
    source="Tu (2019), Corollary 6.1.17",
    latex=r"\|K_N-K_\star\| \leq 5(L/\mu)^2\varepsilon",
    uses=["cor-6.1.16/corrected", "prop-4.0.7", "prop-6.1.13", "prop-6.1.18"],
    reading=ADVERSARY,
    effort=0.025,
)
def gain_converges(start: Start, error: np.ndarray, epsilon: Any) -> Any:
    """Inexact policy iteration finds K⋆ to within 5(L/μ)²ε.

    With ℓ = log(‖V₀‖/λ_min(V⋆)), let ε ≤ min(1, 2ℓ/e, ‖V⋆‖²/(8μ²ℓ)) and N = ⌈(1 + L/μ) log(2ℓ/ε)⌉ + 1, and
    let the estimates be as in Corollary 6.1.16. Then ‖K_N − K⋆‖ ≤ 5(L/μ)²ε, and for 0 ≤ t ≤ N,
    ‖K_t‖ ≤ 2L/μ and A + BK_t is (√(L/μ), ½(1 + √(1 − μ/L)))-stable.
    """
    problem = Problem(start)
    terms = problem.assume_accuracy(epsilon, LARGEST)
    gains = problem.iterate(error, TOLERANCE(**terms), ITERATIONS(**terms))
    return {
        "error": lq.le(problem.gain_error(gains), GAIN_ERROR(**terms)),
        **_regular(problem, gains, TRANSIENT),
    }


@lq.symbolic(
    {"rho": (0, 1), "mu": (0, sympy.oo), "L": (lambda mu: mu, sympy.oo), "x": (0, lambda L: L)},
    id="cor-6.1.16/algebra",
    source="Tu (2019), Corollary 6.1.16, proof",
    latex=r"1-\bar{\rho}^2 \geq (1-\rho^2)/4,\ 1-\gamma \geq \mu/(\mu+L)",
)
def simplification(rho: Any, mu: Any, L: Any, x: Any) -> Any:
    """The scalar steps from Proposition 6.1.15 to Corollary 6.1.16.

    With ρ̄ = (1 + ρ)/2, 1 − ρ̄² ≥ (1 − ρ²)/4. With γ = x/(μ + x) for x ≤ L, 1 − γ ≥ μ/(μ + L). The
    remaining factors multiply to the corollary's tolerance.
    """
    product = (
        s.epsilon * mu * mu / (mu + L) * mu / (28 * 16) * (mu / L) ** sympy.Rational(9, 2) * mu**3 / L**5
    )
    return {
        "margin": lq.ge(1 - ((1 + rho) / 2) ** 2, (1 - rho**2) / 4),
        "contraction": lq.ge(1 - x / (mu + x), mu / (mu + L)),
        "tolerance": lq.eq(product, TOLERANCE.expr.subs({s.mu: mu, s.L: L})),
    }
