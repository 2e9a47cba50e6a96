"""Theorem 6.1.1, the error of LSTD-Q, and the steps that join its lemmas."""

from typing import Any

import numpy as np
import sympy

import lqrcheck as lq
from lqrcheck import linalg
from lqrcheck.algorithms import lstdq_statistics
from lqrcheck.linalg import norm, sigma_min, skron, svec

from .. import THESIS
from .families import DIRECTIONS, MILD, MOVES, VARIED, initial_covariance, movable
from .inequality import CONTRACTION
from .setting import NOTATION, Setting, bellman_operator, lift, symbol_values, transition

_n, _d, _T, _tau, _rho, _w, _eta = sympy.symbols("n d T tau rho sigma_w sigma_eta", positive=True)
_A, _B, _K, _K_play, _Q, _P, _Sigma_0 = sympy.symbols("A B K K_play Q P Sigma_0", positive=True)
_proxy = sympy.Symbol("sigma_bar", positive=True)
_eval, _play, _gain = sympy.Max(1, _K), sympy.Max(1, _K_play), sympy.Max(1, _A**2 + _B**2)
_memory = _tau**2 / (_rho**2 * (1 - _rho**2))
_scale = _memory * (_n + _d) * _w * _proxy * _play**2 * _eval**4 / _eta**2

PROXY = lq.Formula(sympy.sqrt(_tau**2 * _rho**4 * _Sigma_0 + _P + _eta**2 * _B**2), NOTATION)
BURN_IN = lq.Formula(
    sympy.Max((_n + _d) ** 2, (_scale * (_n + _d)) ** 2 * sympy.Max(1, _A**4 + _B**4)), NOTATION
)
ERROR = lq.Formula(_scale * _gain * _Q / sympy.sqrt(_T), NOTATION)
TRANSIENT = lq.Formula(2 * _eval * sympy.sqrt(_gain) * _tau / _rho, NOTATION)
SEPARATION = lq.Formula(1 / (4 * _eval**2 * _gain * _memory), NOTATION)

_REACHES: Any = [[1, 2, 4, 8, 16], [1, 1 / 2, 1 / 4, 1 / 8, 1 / 16]]
_COUNTS = [10**k for k in range(1, 6)]
_LATEX = r"\|\hat{q}-q\| \leq \tilde{O}(1)", ERROR, r"\quad\text{where}\quad \bar{\sigma} =", PROXY
_USES = ["lem-6.1.2", "prop-6.1.5", "prop-6.1.7", "thm-6.1.1/step-separation", "thm-6.1.1/step-burn-in"]


def theorem_terms(setting: Setting, tau: float, rho: float) -> dict[str, Any]:
    """State the theorem's hypotheses, and return the value of each symbol in its formulas but T."""
    terms = symbol_values(setting, ["K", "K_play"], tau, rho)
    return terms | {"sigma_bar": PROXY(**terms)}


def errors(setting: Setting, sizes: np.ndarray, trials: int, rng: np.random.Generator) -> np.ndarray:
    return np.sqrt(setting.squared_errors(sizes, trials, rng))


@lq.rate(
    movable(MILD.extend(Sigma_0=initial_covariance((0.1, 10)))),
    along={"size": [64, 256, 1024, 4096, 32768], "reach": _REACHES}
    | {name: DIRECTIONS[name] for name in ("noise", "price")},
    size=2048,
    delta=0.1,
    measure=errors,
    id=THESIS.statement("thm-6.1.1"),
    latex=_LATEX,
    uses=_USES,
    reading="The size is T, and the 90% quantile of the simulated error is judged with no logarithm allowed. "
    "The least T in (6.1.6) hides a constant, so it excludes no rung; thm-6.1.1/step-burn-in checks it. "
    "thm-6.1.1/limit-law takes the directions in which that T outgrows simulation. " + MOVES,
)
def error_rate(measured: np.ndarray, setting: Setting, tau: float, rho: float, size: Any) -> Any:
    """LSTD-Q estimates the Q-function at the rate (n + d)/(σ_η²√T).

    Let A + BK and A + BK_play be (τ, ρ)-stable and σ_η ≤ σ_w, and let P∞ be the stationary covariance of x.
    Once T passes (6.1.6), the bound holds with probability 1 − δ and up to logarithms.
    """
    return lq.le(measured, ERROR(**theorem_terms(setting, tau, rho), T=size))


@lq.rate(
    movable(VARIED)
    .extend(idle_states=0, idle_inputs=0, echo=0.0)
    .moving(idle_states="n", idle_inputs="d", echo="d K_play"),
    along=DIRECTIONS | {"idle_states": _COUNTS, "idle_inputs": _COUNTS, "echo": [1, 1e2, 1e4, 1e6, 1e8]},
    effort=0.3,
    id=THESIS.companion("thm-6.1.1/limit-law"),
    latex=_LATEX,
    uses=[*_USES, "thm-6.1.1/exact"],
    reading="The measured side is not simulated. It is the root of the exact constant of thm-6.1.1/exact, "
    "which simulation confirms, so T is past any burn-in. Σ₀ = 0, where the bound is least. "
    f"{MOVES} Three more move n, d and K_play alone: idle_states and idle_inputs add variables that hold "
    "only noise, and echo is the gain of K_play to an input that moves nothing. These cost nothing, which is "
    "a limit of definite costs.",
)
def limit_law_rate(
    setting: Setting, tau: float, rho: float, idle_states: int, idle_inputs: int, echo: float
) -> Any:
    """LSTD-Q's limit law obeys the rate in every direction.

    Under the hypotheses of Theorem 6.1.1, the root mean square of the limit law of √T(q̂ − q) is at most
    a constant times √T times the right side of (6.1.7).
    """
    setting = setting if echo == 0 else setting.with_echo(echo)
    terms = theorem_terms(setting, tau, rho)
    terms |= {"n": terms["n"] + idle_states, "d": terms["d"] + idle_inputs}
    return lq.le(np.sqrt(setting.limit_risk(idle_states, idle_inputs)), ERROR(**terms, T=1))


def contractions(setting: Setting, sizes: np.ndarray, trials: int, rng: np.random.Generator) -> np.ndarray:
    """The quantity that Lemma 6.1.2 needs under ½. Here Ξ = Φ(Λ⊗ₛΛ)ᵀ + F."""
    A, B, K = setting.A, setting.B, setting.K
    data = lstdq_statistics(A, B, steps=sizes, trials=trials, rng=rng, **setting.play)
    step, f = transition(A, B, K), setting.sigma_w**2 * svec(lift(K) @ lift(K).T)
    noise = data.gram @ skron(step, step).T + data.total[..., None] * f - data.cross(K)
    root = np.linalg.cholesky(data.gram)
    normalised = np.linalg.matrix_norm(np.linalg.solve(root, noise), ord=2)
    return normalised / (np.linalg.matrix_norm(root, ord=-2) * sigma_min(bellman_operator(A, B, K)))


@error_rate.restated(
    along={"size": [64, 256, 1024, 4096, 16384], "exploration": [1, 0.5, 0.25, 0.1, 0.01]}
    | {"noise": DIRECTIONS["noise"]},
    size=1024,
    measure=contractions,
    id=THESIS.step("thm-6.1.1/step-burn-in"),
    latex=[CONTRACTION, r"\leq \tilde{O}(1)\sqrt{T_0/T} \quad\text{where}\quad T_0 =", BURN_IN],
    uses=["prop-6.1.5", "prop-6.1.7", "thm-6.1.1/step-separation"],
    reading=MOVES,
)
def burn_in(measured: np.ndarray, setting: Setting, tau: float, rho: float, size: Any) -> Any:
    """The burn-in (6.1.6) is long enough for Lemma 6.1.2 to apply.

    The lemma needs the left side under ½. The symbols are those of Theorem 6.1.1 and of the lemma.
    """
    return lq.le(measured, np.sqrt(BURN_IN(**theorem_terms(setting, tau, rho)) / size))


@lq.claim(
    lq.families.with_stability(
        lq.families.lqr(n=(1, 4), d=(1, 3), margin=1e-2, coupling=30, scale=100), lambda A, B, K: A + B @ K
    ),
    id=THESIS.step("thm-6.1.1/step-transient"),
    latex=[r"\|L^k\| \leq", TRANSIENT, r"\rho^k"],
    effort=0.03,
)
def lifted_transient(A: np.ndarray, B: np.ndarray, K: np.ndarray, tau: Any, rho: Any) -> Any:
    """The loop on states and inputs decays as fast as the loop on states.

    Here A + BK is (τ, ρ)-stable, L = [I; K][A B] and k ≥ 0.
    """
    lq.assume_stable(A + B @ K, tau, rho, "A + BK")
    bound = TRANSIENT(A=norm(A), B=norm(B), K=norm(K), tau=tau, rho=rho)
    return lq.le(linalg.tau(transition(A, B, K), rho), bound)


@lifted_transient.restated(
    id=THESIS.step("thm-6.1.1/step-separation"),
    latex=[r"\sigma_{\min}(I-L\otimes_s L) \geq", SEPARATION],
    uses=["thm-6.1.1/step-transient", "prop-4.0.2"],
    effort=0.1,
)
def separation(A: np.ndarray, B: np.ndarray, K: np.ndarray, tau: Any, rho: Any) -> Any:
    """The Bellman operator I − L⊗ₛL is bounded away from singular.

    Here A + BK is (τ, ρ)-stable and L = [I; K][A B].
    """
    lq.assume_stable(A + B @ K, tau, rho, "A + BK")
    bound = SEPARATION(A=norm(A), B=norm(B), K=norm(K), tau=tau, rho=rho)
    return lq.ge(sigma_min(bellman_operator(A, B, K)), bound)


@lq.symbolic(
    {"rho": (0, 1), "a": (0, sympy.oo), "b": (0, sympy.oo)},
    id=THESIS.step("thm-6.1.1/algebra"),
    latex=r"\frac{\mathrm{martingale}}{\mathrm{excitation}\cdot\mathrm{separation}} = 4\,\mathrm{rate}",
)
def assembly(rho: Any, a: Any, b: Any) -> Any:
    """The bounds on the three factors of Lemma 6.1.2 multiply to (6.1.7).

    With τ̃ the transient of L, the separation is (1 − ρ²)/τ̃². The martingale term, over the excitation
    and the separation, is 4 times the printed rate. For (6.1.6), (a² + b²)² ≤ 2(a⁴ + b⁴).
    """
    transient, gap, rate = (formula.at(rho=rho) for formula in (TRANSIENT, SEPARATION, ERROR))
    martingale = (_n + _d) * _w * _proxy * _eval**2 * _Q
    excitation = _eta**2 * sympy.sqrt(_T) / _play**2
    return {
        "separation": lq.eq((1 - rho**2) / transient**2, gap),
        "rate": lq.eq(martingale / (excitation * gap), 4 * rate),
        "burn-in": lq.le((a**2 + b**2) ** 2, 2 * (a**4 + b**4)),
    }
