"""Proposition 5.1.4 and Theorem 5.1.6, which bound the effect of model errors up to a universal constant."""

from typing import Any

import numpy as np
import sympy

import lqrcheck as lq
from lqrcheck import linalg
from lqrcheck.linalg import lambda_min, norm, spectral_radius
from lqrcheck.systems import Optimum, optimal_loop, state_covariance

from .. import THESIS
from . import setting
from .riccati import CONTROL, CONTROL_NOTATION, REACH, assume_controllable, control_terms, largest_eps
from .setting import NOTATION, SYSTEMS, Gamma, Nominal, assume_errors, assume_floor, cost, with_errors

_eps, _tau, _rho, _a, _b, _v, _l, _r = sympy.symbols("eps tau rho a b v l r", positive=True)
_sigma_w, _d, _Gamma, _tau_L, _gamma = sympy.symbols("sigma_w d Gamma tau_L gamma", positive=True)
STABILISABLE = lq.Formula(
    _eps * _tau**2 / (1 - _rho**2) * (1 + _a) ** 2 * (1 + _v) ** 2 * (1 + _b) * (1 + _r), NOTATION
)
RADIUS = lq.Formula(
    (1 - _rho**2) ** 2
    / (_tau**4 * (1 + _a) ** 2 * (1 + _v) ** 2 * (1 + _b) ** 3 * (1 + _r) ** 2)
    * sympy.Min((1 + _l) ** -2, 1 / (1 + _v), evaluate=False),
    NOTATION,
)
GAP = lq.Formula(_sigma_w**2 * _d * _Gamma**15 * _tau_L**2 / (1 - _gamma**2) * REACH**2, CONTROL_NOTATION)


def _norms(optimum: Optimum) -> dict[str, Any]:
    named = {"a": optimum.A, "b": optimum.B, "v": optimum.V, "l": optimum.L}
    return {name: norm(M) for name, M in named.items()} | {"r": 1 / lambda_min(optimum.R)}


def _gap_terms(optimum: Optimum, ell: int, nu: Any, rho: Any, gamma: Any) -> dict[str, Any]:
    terms = {"Gamma": Gamma(optimum), "tau_L": linalg.tau(optimum.L, gamma), "d": optimum.B.shape[1]}
    return terms | {"gamma": gamma} | control_terms(optimum, ell, nu, rho)


def _ring(draw: lq.Draw, copies: int, margin: float, growth: float, _block_A: np.ndarray) -> np.ndarray:
    """Copies of a block, each leaning on the next, with spectral radius up to growth × (1 − margin)."""
    lean = draw.real("lean", 0, 0.2)
    ring = (1 - lean) * np.eye(copies) + lean * np.roll(np.eye(copies), 1, axis=0)
    size = max(spectral_radius(_block_A), norm(_block_A) / 3)
    return np.kron(ring, _block_A * (growth * (1 - margin) / size))


def _copied(name: str, block: lq.Input, factor: str) -> lq.Input:
    """The input `name` as copies of a `block` down the diagonal, times the input `factor`."""
    return SYSTEMS[name].drawn(
        lambda draw, copies: np.kron(np.eye(copies), draw.of("block", block)) * draw[factor]
    )


def _steepest(_optimum: Optimum) -> tuple[np.ndarray, np.ndarray]:
    """The errors of norm 1 along the gradient of tr V. A fixed error could cancel on one rung of a ladder."""
    along_A = _optimum.V @ _optimum.L @ state_covariance(_optimum.L, 1)
    along_B = along_A @ _optimum.K.T
    size = setting.usable(setting.least_eps(along_A, along_B))
    return along_A / size, along_B / size


def _slack_rate(draw: lq.Draw, M: np.ndarray, top: float) -> float:
    """A rate well between ρ(M) and `top`. An instance whose τ would need balls is given up."""
    rate = top - (top - spectral_radius(M)) * draw.real("share", 0.1, 0.9)
    with linalg.float_only():
        linalg.tau(M, rate)
    return rate


#: A small random system, with a knob for each direction along which a hidden constant might grow.
RINGS = SYSTEMS.extend(
    "rings of copies of a system with n ≤ 3 and S, R ⪰ I, with the errors that raise tr V fastest",
    copies=lq.inputs.integer(1, 2, default=1),
    # With no margin at all, weak or costly inputs leave even the optimal loop barely stable.
    margin=lq.inputs.scalar(0, 0.9).map(lambda margin, draw: margin * draw.choice("kept", (1, 1, 0))),
    growth=lq.inputs.unconstrained(lambda draw: draw.choice("value", (1.0, 1.0, 3.0)), ()),
    gain=lq.inputs.positive(0.1, 10),
    state_price=lq.inputs.positive(1, 10),
    input_price=lq.inputs.positive(1, 10),
    share=lq.inputs.positive(0.1, lq.inputs.INSIDE),
    n=lq.inputs.unconstrained(lambda draw, copies, _n: copies * _n, integer=True),
    d=lq.inputs.unconstrained(lambda draw, copies, _d: copies * _d, integer=True),
    A=SYSTEMS["A"].drawn(_ring),
    B=_copied("B", lq.inputs.matrix("_n", "_d", scale=(1, 1)).map(lambda M: np.rint(8 * M) / 8), "gain"),
    S=_copied("S", cost("_n", lambda draw: 1, 10), "state_price"),
    R=_copied("R", cost("_d", lambda draw: 1, 10), "input_price"),
    _directions=_steepest,
    _n=lq.inputs.integer(1, 3).with_default(lambda n: n),
    _d=lq.inputs.up_to("_n").unconstrained().with_default(lambda d: d),
    _block_A=lq.inputs.stable("_n", margin=0.1, coupling=1),
).moving(copies="n d", _n="n", _d="d", gain="B", state_price="S", input_price="R")
_UP, _DOWN = [1e1, 1e2, 1e3, 1e4, 1e8], [1e-1, 1e-2, 1e-3, 1e-4, 1e-8]
_DIRECTIONS: dict[str, Any] = {
    "share": _DOWN,
    "copies": [1, 2, 4, 8, 16],
    "margin": _DOWN,
    "growth": [2.0, 4.0, 8.0, 16.0, 128.0],
    "gain": [_DOWN, _UP],
    "state_price": [*_UP[:-1], 1e12],
    "input_price": _UP,
}
_DECAY = setting.LOOPS["rho"].drawn(lambda draw, L: _slack_rate(draw, L, 1))
_GROWTH = CONTROL["rho"].drawn(lambda draw, A: _slack_rate(draw, A, 1.1 * norm(A)))


def _operator_size(_optimum: Optimum, tau: float, rho: float, share: float) -> float:
    return share * RADIUS(tau=tau, rho=rho, **_norms(_optimum))


@lq.rate(
    with_errors(lq.families.with_stability(RINGS, optimal_loop), _operator_size).extend(rho=_DECAY),
    along=_DIRECTIONS,
    id=THESIS.statement("prop-5.1.4"),
    latex=[r"\|\hat{V} - V\| \lesssim", STABILISABLE, r"\quad\text{if}\quad \varepsilon \lesssim", RADIUS],
    reading="The limit on ε hides a constant too. Errors run from the limit without it down to 1e-8 of that, "
    "which covers any stricter choice.",
    effort=0.5,
)
def operator(
    A: Any, B: Any, S: Any, R: Any, Delta_A: Any, Delta_B: Any, eps: Any, tau: Any, rho: Any
) -> lq.Relation:
    """The Riccati solution of a stabilisable system is locally Lipschitz.

    Let S, R ⪰ I, let the optimal loop L be (τ, ρ)-stable, and let Â and B̂ be within ε of the truth.
    """
    optimum = Optimum(A, B, S, R)
    terms = _norms(optimum) | {"tau": tau, "rho": rho}
    assume_floor(S, "S")
    assume_floor(R, "R")
    lq.assume_stable(optimum.L, tau, rho)
    assume_errors(Delta_A, Delta_B, eps)
    lq.assume(lq.le(eps, RADIUS(**terms)), "ε is small enough")
    return lq.le(norm(Nominal(optimum, Delta_A, Delta_B).value_error), STABILISABLE(eps=eps, **terms))


def _gap_size(_optimum: Optimum, ell: int, nu: float, rho: float, gamma: float, share: float) -> float:
    return share * largest_eps(GAP, 2, _gap_terms(_optimum, ell, nu, rho, gamma) | {"sigma_w": 1})


@lq.rate(
    with_errors(RINGS, _gap_size).extend(L=optimal_loop, gamma=_DECAY, **CONTROL | {"rho": _GROWTH}),
    along=_DIRECTIONS | {"sigma_w": _UP},
    id=THESIS.statement("thm-5.1.6"),
    latex=[r"J(\hat{K}) - J_\star \lesssim", GAP],
    reading=operator.reading + " It assumes λ_min(S) ≥ 1, so it rests on the repaired Theorem 5.1.1.",
    uses=["thm-5.1.1/corrected", "prop-5.1.5"],
    effort=0.5,
)
def gap(A: Any, B: Any, S: Any, R: Any, Delta_A: Any, Delta_B: Any, eps: Any, ell: int, nu: Any, rho: Any,
        gamma: Any, sigma_w: Any) -> lq.Relation:  # fmt: skip
    """Certainty equivalence loses O(ε²) on a controllable system.

    In the setting of Proposition 5.1.5, let d ≤ n, let the optimal loop L have ρ(L) ≤ γ < 1, and let
    Γ = 1 + max{‖A‖, ‖B‖, ‖V‖, ‖K‖}. The bound holds provided that it is below σ_w².
    """
    optimum = Optimum(A, B, S, R)
    lq.assume(lq.le(B.shape[1], len(A)), "d ≤ n")
    assume_controllable(optimum, ell, nu, rho)
    lq.assume(lq.le(spectral_radius(optimum.L), gamma), "ρ(L) ≤ γ")
    lq.assume(lq.lt(gamma, 1), "γ < 1")
    lq.assume(eps > 0, "ε > 0")
    assume_errors(Delta_A, Delta_B, eps)
    bound = GAP(sigma_w=sigma_w, eps=eps, **_gap_terms(optimum, ell, nu, rho, gamma))
    lq.assume(lq.lt(bound, sigma_w**2), "the bound is below σ_w²")
    return lq.le(Nominal(optimum, Delta_A, Delta_B).gap(sigma_w), bound)
