"""Theorem 6.1.14: least-squares policy iteration finds the optimal gain."""

from typing import Any

import numpy as np
import sympy

import lqrcheck as lq
from lqrcheck.algorithms import lspi
from lqrcheck.linalg import is_stable, lqr_gain, norm, spectral_radius

from .. import THESIS
from ..lstdq.families import DIRECTIONS, MILD, MOVES, movable, with_memoryless
from ..lstdq.setting import Setting
from . import constants as s
from .adversary import ADVERSARY, BITS, SYSTEMS, Problem, Start, accuracy
from .constants import ITERATIONS, LARGEST, NOTATION, TOLERANCE

_n, _d, _w, _eta, _P, _Sigma_0 = sympy.symbols("n d sigma_w sigma_eta P Sigma_0", positive=True)
_condition = s.L / s.mu
_inner = s.epsilon / (5 * _condition**2)
_noise = _w**2 * (_Sigma_0 + _P + _eta**2 * s.B**2) / (_eta**4 * (1 - 1 / _condition) ** 2)
_burn_in = s.L**2 * _condition**17 * (_n + _d) ** 4 * _noise
_accurate = s.L**4 * _condition**42 * (_n + _d) ** 3 * _noise / s.epsilon**2

ALLOWED = lq.Formula(5 * _condition**2 * LARGEST.expr, NOTATION)
CORRECTED_ITERATIONS = lq.Formula(ITERATIONS.at(epsilon=_inner), NOTATION)
ESTIMATION = lq.Formula(TOLERANCE.at(epsilon=_inner), NOTATION)
ROLLOUT = lq.Formula(sympy.Max((_n + _d) ** 2, _burn_in, _accurate), NOTATION)

_LQR = with_memoryless(lq.families.lqr(n=(1, 3), d=(1, 2), coupling=10))


def _any_dynamics(draw: lq.Draw) -> np.ndarray:
    """Any A, or one with ρ(A) = 1. There a weak input makes policy iteration slow to near K⋆."""
    if not draw.choice("marginal", (False, True)):
        return draw.of("any", _LQR["A"])
    A = draw.of("shape", lq.inputs.stable("n", coupling=10))
    return A / (spectral_radius(A) or 1)


def _any_accuracy(allowed: float, draw: lq.Draw, start: Start) -> float:
    """An ε on the scale of its limit, which grows as (L/μ)², or below 1, or near where (6.1.15) is zero."""
    if (scale := draw.choice("scale", ("limit", "small", "edge"))) != "edge":
        return allowed if scale == "limit" else min(allowed, draw.real("small", 1e-12, 1, log=True))
    terms = Problem(start).terms
    return 2 * terms["spread"] * np.exp(draw.real("steps", -3, 1) / (1 + terms["L"] / terms["mu"]))


@lq.claim(
    _LQR.extend(
        "LQR systems with n ≤ 3, d ≤ 2, S, R ⪰ I and ‖B‖ from 1e-8 to 1e6, some marginally stable",
        A=_LQR["A"].drawn(_any_dynamics),
        S=lq.inputs.psd("n", scale=(1, 1e4), condition=300, definite=True),
        R=lq.inputs.psd("d", scale=(1, 1e4), condition=300, definite=True),
        start=Start,
        error=SYSTEMS["error"],
        epsilon=accuracy(ALLOWED).map(_any_accuracy),
    ),
    precision=2 * BITS,
    id=THESIS.statement("thm-6.1.14"),
    latex=[r"\|K_N-K_\star\| \leq \varepsilon \quad\text{if}\quad \varepsilon \leq", ALLOWED, r",\ N =",
           ITERATIONS],
    uses=["thm-6.1.1", "cor-6.1.17"],
    reading="The algorithm is Algorithm 2, as in the text before the theorem, and N ≥ 1. Any T past (6.1.16) "
    "is allowed, so T is taken so long that each estimate is within (6.1.24). " + ADVERSARY,
    erratum=lq.Erratum(
        "typo",
        "The proof applies Corollary 6.1.17 at accuracy ε/(5(L/μ)²), but (6.1.15) keeps the symbol ε. This "
        "shows at the edge where its logarithm changes sign. With A = 1, B = 0.01, S = 10⁴, R = 1 and "
        "K₀ = −70, ε = 0.02375 is just past that edge and asks for one iteration, which misses K⋆ by 0.28 "
        "even with exact Q-functions. The theorem holds with ε/(5(L/μ)²) in (6.1.15).",
        "thm-6.1.14/corrected",
        "edge",
    ),
    witness={"n": 1, "d": 1, "A": [[1.0]], "B": [[0.01]], "S": [[1e4]], "R": [[1.0]], "K": [[-70.0]]}
    | {"error": [[1.0, 0.0], [0.0, 1.0]], "epsilon": 0.02375},
    effort=0.2,
)  # fmt: skip
def sample_complexity(start: Start, error: np.ndarray, epsilon: Any) -> Any:
    """LSPI finds K⋆ to within ε in order log(1/ε) iterations.

    Let ‖S‖, ‖R‖ ≥ 1, with μ, L and ℓ = log(‖V₀‖/λ_min(V⋆)) as in Corollary 6.1.17. Run N iterations on
    rollouts that pass (6.1.16). With probability 1 − δ every K_t stabilises, and the bound holds.
    """
    lq.assume(lq.ge(norm(start.S), 1), "‖S‖ ≥ 1")
    lq.assume(lq.ge(norm(start.R), 1), "‖R‖ ≥ 1")
    problem = Problem(start)
    terms = problem.assume_accuracy(epsilon, ALLOWED)
    lq.assume(lq.ge(iterations := ITERATIONS(**terms), 1), "N ≥ 1")
    gains = problem.iterate(error, ESTIMATION(**terms), iterations)
    return lq.le(problem.gain_error(gains) if is_stable(start.A + start.B @ gains[-1]) else np.inf, epsilon)


@sample_complexity.amended(
    replacing={ITERATIONS: CORRECTED_ITERATIONS},
    uses=["thm-6.1.1", "cor-6.1.17", "thm-6.1.14/step-rollout"],
    reading="The rollouts of (6.1.16) are far beyond simulation. They serve to put each estimate within "
    "(6.1.24), which thm-6.1.14/step-rollout checks; this claim takes it from there. " + ADVERSARY,
    effort=0.025,
)
def sample_complexity_corrected() -> None:
    """LSPI finds K⋆ to within ε, given iterations for ε/(5(L/μ)²).

    This is Theorem 6.1.14 with that accuracy in place of ε in (6.1.15).
    """


def _rollout(setting: Setting, epsilon: Any) -> tuple[Any, dict[str, Any]]:
    """The T of (6.1.16), and the values of the symbols, when K_play is the initial gain."""
    lq.assume(lq.le(setting.sigma_eta, setting.sigma_w), "σ_η ≤ σ_w")
    terms = Problem(Start(*setting[:4], setting.K_play)).terms | {"epsilon": epsilon}
    noise = {"sigma_w": setting.sigma_w, "sigma_eta": setting.sigma_eta, "Sigma_0": norm(setting.Sigma_0)}
    return ROLLOUT(**terms, **noise, n=len(setting.S), d=len(setting.R), P=norm(setting.P)), terms


@lq.rate(
    movable(MILD.extend(epsilon=lq.inputs.positive(1e-3, 1, default=0.1))),
    along={
        "epsilon": [1, 1e-2, 1e-4, 1e-6, 1e-8],
        **{name: DIRECTIONS[name] for name in ("exploration", "copies")},
        "pace": [1, 1 / 2, 1 / 4, 1 / 8, 1 / 16],
        "price": [1, 4, 16, 64, 256],
    },
    effort=0.3,
    id=THESIS.step("thm-6.1.14/step-rollout"),
    latex=[r"\|\hat{Q}_t-Q_t\|_F \leq \tilde{O}(1)", ESTIMATION, r"\quad\text{if}\quad T =", ROLLOUT],
    uses=["thm-6.1.1", "thm-6.1.1/exact"],
    reading="The measured side is the root of the exact constant of thm-6.1.1/exact over √T, for K⋆, where "
    "the iterates end up. K_play is the initial gain. " + MOVES,
)
def rollout(setting: Setting, epsilon: float) -> Any:
    """The rollout length (6.1.16) makes LSTD-Q as accurate as (6.1.24) asks.

    Here μ and L are as in Theorem 6.1.14, σ_η ≤ σ_w, and P∞ is the stationary covariance of x under K₀.
    """
    length, terms = _rollout(setting, epsilon)
    risk = setting._replace(K=lqr_gain(*setting[:4])).limit_risk()
    return lq.le(np.sqrt(risk / length), ESTIMATION(**terms))


def gain_errors(setting: Setting, sizes: np.ndarray, trials: int, rng: np.random.Generator) -> Any:
    """‖K_N − K⋆‖ after four iterations of Algorithm 2."""
    system, run = setting[:4], {"steps": sizes, "trials": trials, "rng": rng, **setting.play}
    gains = lspi(*system, setting.K_play, iterations=4, reuse_data=False, **run)
    return np.linalg.matrix_norm(gains[:, :, -1] - lqr_gain(*system), ord=2)


@lq.rate(
    MILD,
    along={"size": [16, 64, 256, 1024, 8192]},
    delta=0.1,
    measure=gain_errors,
    id=THESIS.companion("thm-6.1.14/step-simulated"),
    latex=r"\|K_N-K_\star\| \leq \tilde{O}(1)/\sqrt{T}",
    uses=["thm-6.1.14/corrected"],
    reading="The size is T. On these systems four exact iterations reach K⋆ to far below the statistical "
    "error, so four are run, from K_play.",
)
def simulated(measured: np.ndarray, setting: Setting, size: Any) -> Any:
    """Simulated LSPI's error falls as 1/√T, as (6.1.16) implies.

    The last term of (6.1.16) is T₁/ε², so the 90% quantile of ‖K_N − K⋆‖ is at most a constant times
    √(T₁/T).
    """
    return lq.le(measured, np.sqrt(_rollout(setting, 1.0)[0] / size))
