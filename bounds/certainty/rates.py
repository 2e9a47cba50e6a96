"""Proposition 5.1.4 and Theorem 5.1.6, which bound the effect of model errors up to a universal constant."""

from dataclasses import replace
from typing import Any

import numpy as np
import sympy

import lqrcheck as lq
from lqrcheck import linalg
from lqrcheck.linalg import lambda_min, norm, spectral_radius

from .._stability import INSIDE, RATE, assume_stable, with_stability
from .riccati import CONTROL, REACH, assume_controllable, control_terms, largest_eps
from .setting import (
    FEW_INPUTS,
    SYSTEMS,
    Nominal,
    Optimum,
    assume_errors,
    assume_floor,
    cost,
    least_eps,
    optimal_loop,
    usable,
    with_errors,
)

_eps, _tau, _rho, _a, _b, _v, _l, _r = sympy.symbols("eps tau rho a b v l r", positive=True)
_sigma_w, _d, _Gamma, _tau_L, _gamma = sympy.symbols("sigma_w d Gamma tau_L gamma", positive=True)

# a, b, v, l and r are the norms of A, B, V, L and R⁻¹.
STABILISABLE = lq.Formula(
    _eps * _tau**2 / (1 - _rho**2) * (1 + _a) ** 2 * (1 + _v) ** 2 * (1 + _b) * (1 + _r)
)
RADIUS = lq.Formula(
    (1 - _rho**2) ** 2
    / (_tau**4 * (1 + _a) ** 2 * (1 + _v) ** 2 * (1 + _b) ** 3 * (1 + _r) ** 2)
    * sympy.Min((1 + _l) ** -2, 1 / (1 + _v), evaluate=False)
)
GAP = lq.Formula(_sigma_w**2 * _d * _Gamma**15 * _tau_L**2 / (1 - _gamma**2) * REACH**2)


def _norms(optimum: Optimum) -> dict[str, Any]:
    named = {"a": optimum.A, "b": optimum.B, "v": optimum.V, "l": optimum.L}
    return {name: norm(M) for name, M in named.items()} | {"r": 1 / lambda_min(optimum.R)}


def _gap_terms(optimum: Optimum, ell: int, nu: Any, rho: Any, gamma: Any) -> dict[str, Any]:
    terms = {"Gamma": optimum.Gamma, "tau_L": linalg.tau(optimum.L, gamma), "d": optimum.B.shape[1]}
    return terms | {"gamma": gamma} | control_terms(optimum, ell, nu, rho)


def _ring(draw: lq.Draw, copies: int, margin: float, growth: float) -> np.ndarray:
    """Copies of a block, each leaning on the next, with spectral radius up to growth × (1 − margin)."""
    lean = draw.real("lean", 0, 0.2)
    ring = (1 - lean) * np.eye(copies) + lean * np.roll(np.eye(copies), 1, axis=0)
    block = draw["_block_A"]
    size = max(spectral_radius(block), norm(block) / 3)
    return np.kron(ring, block * (growth * (1 - margin) / size))


def _copied(block: str, like: lq.Input, factor: str | None = None) -> lq.Input:
    def make(draw: lq.Draw, copies: int) -> np.ndarray:
        return np.kron(np.eye(copies), draw[block]) * (draw[factor] if factor else 1)

    return replace(like, make=make)


def _steepest(A: Any, B: Any, S: Any, R: Any) -> tuple[np.ndarray, np.ndarray]:
    """The errors of norm 1 along the gradient of tr V. A fixed error could cancel on one rung of a ladder."""
    optimum = Optimum(A, B, S, R)
    along_A = optimum.V @ optimum.L @ linalg.dlyap(optimum.L.T, np.eye(len(A)))
    along_B = along_A @ optimum.K.T
    size = usable(least_eps(along_A, along_B))
    return along_A / size, along_B / size


def _slack_rate(draw: lq.Draw, M: np.ndarray, top: float) -> float:
    """A rate well between ρ(M) and `top`. An instance whose τ would need balls is given up."""
    rate = top - (top - spectral_radius(M)) * draw.real("share", 0.1, 0.9)
    with linalg.float_only():
        linalg.tau(M, rate)
    return rate


def _knob(low: float, high: float) -> lq.Input:
    return lq.inputs.positive(low, high)


_UNIT_BLOCK = lq.inputs.matrix("_n", "_d", scale=(1, 1))

#: A small random system, with a knob for each direction along which a hidden constant might grow.
RINGS = SYSTEMS.extend(
    "rings of copies of a system with n ≤ 3 and S, R ⪰ I, with the errors that raise tr V fastest",
    copies=lq.inputs.integer(1, 2, default=1),
    margin=_knob(0.05, 0.9),
    growth=lq.Input(lambda draw: draw.choice("value", (1.0, 1.0, 3.0)), (), lambda growth: True),
    gain=_knob(0.1, 10),
    state_price=_knob(1, 10),
    input_price=_knob(1, 10),
    share=_knob(0.1, INSIDE),
    n=lq.Input(lambda draw, copies: copies * draw["_n"], (), lambda n: True, integer=True),
    d=lq.Input(lambda draw, copies: copies * draw["_d"], (), lambda d: True, integer=True),
    A=replace(SYSTEMS.inputs["A"], make=_ring),
    B=_copied("_block_B", SYSTEMS.inputs["B"], "gain"),
    S=_copied("_block_S", SYSTEMS.inputs["S"], "state_price"),
    R=_copied("_block_R", SYSTEMS.inputs["R"], "input_price"),
    _directions=_steepest,
    _n=replace(lq.inputs.integer(1, 3), default=lambda n: n),
    _d=replace(FEW_INPUTS, make=lambda draw, _n: draw.integer("value", 1, _n), default=lambda d: d),
    _block_A=lq.inputs.stable("_n", margin=0.1, coupling=1),
    _block_B=lambda draw: np.rint(8 * _UNIT_BLOCK.make(draw)) / 8,
    _block_S=cost("_n", lambda draw: 1, 10),
    _block_R=cost("_d", lambda draw: 1, 10),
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
_DECAY = replace(RATE, make=lambda draw, L: _slack_rate(draw, L, 1))
_GROWTH = replace(CONTROL["rho"], make=lambda draw, A: _slack_rate(draw, A, 1.1 * norm(A)))
_RATE_READING = (
    "The limit on ε hides a constant too. Errors run from the limit without it down to 1e-8 of that, which "
    "covers any stricter choice."
)


def _operator_size(
    draw: lq.Draw, A: Any, B: Any, S: Any, R: Any, tau: float, rho: float, share: float
) -> float:
    return share * RADIUS(tau=tau, rho=rho, **_norms(Optimum(A, B, S, R)))


@lq.rate(
    with_errors(with_stability(RINGS, optimal_loop), _operator_size).extend(rho=_DECAY),
    along=_DIRECTIONS,
    id="prop-5.1.4",
    source="Tu (2019), Proposition 5.1.4",
    latex=r"\|\hat{V} - V\| \leq O(1)\, \varepsilon \frac{\tau^2}{1 - \rho^2} "
    r"\|A\|_+^2 \|V\|_+^2 \|B\|_+ \|R^{-1}\|_+",
    reading=_RATE_READING,
)
def operator(
    A: Any, B: Any, S: Any, R: Any, Delta_A: Any, Delta_B: Any, eps: Any, tau: Any, rho: Any
) -> lq.Relation:
    """The Riccati solution of a stabilisable system is locally Lipschitz.

    Let S, R ⪰ I, let the optimal loop L be (τ, ρ)-stable, and write ‖·‖₊ for 1 + ‖·‖. If Â and B̂ are within
    ε ≲ (1 − ρ²)² τ⁻⁴ ‖A‖₊⁻² ‖V‖₊⁻² ‖B‖₊⁻³ ‖R⁻¹‖₊⁻² min{‖L‖₊⁻², ‖V‖₊⁻¹} of the truth, then
    ‖V̂ − V‖ ≲ ε τ² ‖A‖₊² ‖V‖₊² ‖B‖₊ ‖R⁻¹‖₊ / (1 − ρ²).
    """
    optimum = Optimum(A, B, S, R)
    terms = _norms(optimum) | {"tau": tau, "rho": rho}
    assume_floor(S, "S")
    assume_floor(R, "R")
    assume_stable(optimum.L, tau, rho)
    assume_errors(Delta_A, Delta_B, eps)
    lq.assume(lq.le(eps, RADIUS(**terms)), "ε is small enough")
    return lq.le(norm(Nominal(optimum, Delta_A, Delta_B).value_error), STABILISABLE(eps=eps, **terms))


def _gap_size(draw: lq.Draw, A: Any, B: Any, S: Any, R: Any, share: float) -> float:
    terms = _gap_terms(Optimum(A, B, S, R), draw["ell"], draw["nu"], draw["rho"], draw["gamma"])
    return share * largest_eps(GAP, 2, terms | {"sigma_w": 1})


@lq.rate(
    with_errors(RINGS, _gap_size).extend(L=optimal_loop, gamma=_DECAY, **CONTROL | {"rho": _GROWTH}),
    along=_DIRECTIONS | {"sigma_w": _UP},
    id="thm-5.1.6",
    source="Tu (2019), Theorem 5.1.6",
    latex=r"J(\hat{K}) - J_\star \leq O(1)\, \sigma_w^2 d\, \ell^5 \Gamma^{15} \tau(A, \rho)^6 "
    r"\beta^{4(\ell - 1)} \frac{\tau(L, \gamma)^2}{1 - \gamma^2} \frac{\max\{\|S\|^2, \|R\|^2\}}"
    r"{\min\{\lambda_{\min}(S)^2, \lambda_{\min}(R)^2\}} (1 + 1/\nu)^2 \varepsilon^2",
    reading=_RATE_READING + " It assumes λ_min(S) ≥ 1, so it rests on the repaired Theorem 5.1.1.",
    uses=["thm-5.1.1/corrected", "prop-5.1.5"],
)
def gap(
    A: Any,
    B: Any,
    S: Any,
    R: Any,
    Delta_A: Any,
    Delta_B: Any,
    eps: Any,
    ell: int,
    nu: Any,
    rho: Any,
    gamma: Any,
    sigma_w: Any,
) -> lq.Relation:
    """Certainty equivalence loses O(ε²) on a controllable system.

    In the setting of Proposition 5.1.5, with d ≤ n and ρ(L) ≤ γ < 1,
    J(K̂) − J⋆ ≲ σ_w² d ℓ⁵ Γ¹⁵ τ(A, ρ)⁶ β^(4ℓ−4) τ(L, γ)² κ² (1 + 1/ν)² ε² / (1 − γ²), provided that this
    is below σ_w².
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
