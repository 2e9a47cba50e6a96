"""Propositions 5.1.4 and 5.1.5 on perturbing the Riccati equation, and Theorem 5.1.6, which they lead to."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import sympy

import lqrcheck as lq
from lqrcheck import linalg
from lqrcheck.errors import NoSolutionError
from lqrcheck.linalg import lambda_min, maximum, midpoint, minimum, norm, sigma_min, spectral_radius

from ._certainty import (
    FEW_INPUTS,
    SYSTEMS,
    Nominal,
    Optimum,
    assume_errors,
    assume_floor,
    cost,
    from_one,
    optimal_loop,
    share_of_tolerance,
    with_errors,
)
from ._stability import INSIDE, RATE, assume_stable, fraction, with_stability

_eps, _tau, _rho, _a, _b, _v, _l, _r = sympy.symbols("eps tau rho a b v l r", positive=True)
_ell, _nu, _kappa, _sigma_w, _d = sympy.symbols("ell nu kappa sigma_w d", positive=True)
_Gamma, _tau_L, _gamma = sympy.symbols("Gamma tau_L gamma", positive=True)

# a, b, v, l and r are the norms of A, B, V, L and R⁻¹, and κ is the condition number of diag(S, R).
STABILISABLE = lq.Formula(
    _eps * _tau**2 / (1 - _rho**2) * (1 + _a) ** 2 * (1 + _v) ** 2 * (1 + _b) * (1 + _r)
)
RADIUS = lq.Formula(
    (1 - _rho**2) ** 2
    / (_tau**4 * (1 + _a) ** 2 * (1 + _v) ** 2 * (1 + _b) ** 3 * (1 + _r) ** 2)
    * sympy.Min((1 + _l) ** -2, 1 / (1 + _v), evaluate=False)
)
_beta = sympy.Max(1, _eps * _tau + _rho, evaluate=False)
_reach = _eps * _ell ** sympy.Rational(5, 2) * _tau**3 * _beta ** (2 * (_ell - 1)) * (1 + 1 / _nu) * _kappa
CONTROLLABLE = lq.Formula(32 * _reach * (1 + _b) ** 2 * _v)
GAP = lq.Formula(_sigma_w**2 * _d * _Gamma**15 * _tau_L**2 / (1 - _gamma**2) * _reach**2)


def _controllability(A: np.ndarray, B: np.ndarray, ell: int) -> Any:
    """The n-th singular value of [B, AB, ..., A^(ℓ−1)B]."""
    blocks = [B]
    for _ in range(ell - 1):
        blocks.append(A @ blocks[-1])
    return sigma_min(np.hstack(blocks)) if ell * B.shape[1] >= len(A) else 0.0


def _best_steps(A: np.ndarray, B: np.ndarray) -> int:
    """The least ℓ with σ_n(C_ℓ) clear of round-off, or else n."""
    A, B = midpoint(A), midpoint(B)
    return next((ell for ell in range(1, len(A)) if _controllability(A, B, ell) > 1e-8 * norm(B)), len(A))


def _any_growth(draw: lq.Draw, A: np.ndarray) -> float:
    """A rate from ρ(A) to ‖A‖. A larger one cannot lower τ(A, ρ) any further."""
    radius = spectral_radius(A)
    return (radius + (norm(A) - radius) * fraction(draw, "share")) / INSIDE or 1.0


_CONTROL = {
    "ell": lq.Input(
        lambda draw, n, d: math.ceil(n / d) + draw.choice("spare", (0, 0, 1, 2)),
        (),
        lambda ell: ell >= 1,
        "is positive",
        integer=True,
        default=_best_steps,
    ),
    "nu": lq.Input(_controllability, ()),
    "rho": lq.Input(
        _any_growth, (), lambda rho: rho > 0, "is positive", default=lambda A: norm(A) + 1 - INSIDE
    ),
}


def _norms(optimum: Optimum) -> dict[str, Any]:
    named = {"a": optimum.A, "b": optimum.B, "v": optimum.V, "l": optimum.L}
    return {name: norm(M) for name, M in named.items()} | {"r": 1 / lambda_min(optimum.R)}


def _control_terms(optimum: Optimum, ell: int, nu: Any, rho: Any) -> dict[str, Any]:
    """What CONTROLLABLE and GAP need to know of the open loop and of the costs."""
    A, B, S, R = optimum.A, optimum.B, optimum.S, optimum.R
    kappa = maximum(norm(S), norm(R)) / minimum(lambda_min(S), lambda_min(R))
    terms = {"tau": linalg.tau(A, rho), "kappa": kappa, "b": norm(B), "v": norm(optimum.V)}
    return terms | {"ell": ell, "nu": nu, "rho": rho}


def _gap_terms(optimum: Optimum, ell: int, nu: Any, rho: Any, gamma: Any) -> dict[str, Any]:
    terms = {"Gamma": optimum.Gamma, "tau_L": linalg.tau(optimum.L, gamma), "d": optimum.B.shape[1]}
    return terms | {"gamma": gamma} | _control_terms(optimum, ell, nu, rho)


def _assume_controllable(optimum: Optimum, ell: int, nu: Any, rho: Any) -> None:
    assume_floor(optimum.S, "S")
    assume_floor(optimum.R, "R")
    lq.assume(nu > 0, "ν > 0")
    lq.assume(lq.ge(_controllability(optimum.A, optimum.B, ell), nu), "(A, B) is (ℓ, ν)-controllable")
    lq.assume(lq.le(spectral_radius(optimum.A), rho), "ρ(A) ≤ ρ")


def _largest_eps(formula: lq.Formula, power: int, terms: dict[str, Any]) -> float:
    """An ε just short of where `formula` reaches 1. It grows as ε to this power, and slowly through β."""
    eps = 1e-50
    for _ in range(4):  # the iterates fall on alternate sides of the root, and the last one below it
        eps /= formula(eps=eps, **terms) ** (1 / power)
    if not eps > 0:
        raise NoSolutionError("no positive ε meets the hypothesis")
    return eps


def _direct_size(draw: lq.Draw, A: Any, B: Any, S: Any, R: Any, ell: int, nu: float, rho: float) -> float:
    terms = _control_terms(Optimum(A, B, S, R), ell, nu, rho)
    return _largest_eps(CONTROLLABLE, 1, terms) * share_of_tolerance(draw)


@lq.claim(
    with_errors(SYSTEMS, _direct_size).extend(
        "controllable systems with n, d ≤ 4 and S, R ⪰ I, and errors as large as the hypothesis allows",
        S=cost("n", from_one),
        **_CONTROL,
    ),
    id="prop-5.1.5",
    source="Tu (2019), Proposition 5.1.5",
    latex=r"\|\hat{V} - V\| \leq 32 \varepsilon \ell^{5/2} \tau(A, \rho)^3 \beta^{2(\ell - 1)} (1 + 1/\nu) "
    r"(1 + \|B\|)^2 \|V\| \frac{\max\{\|S\|, \|R\|\}}{\min\{\lambda_{\min}(S), \lambda_{\min}(R)\}}",
    reading="τ(A, ρ) can be infinite at ρ = ρ(A), despite the remark after (5.1.5). No ε is then allowed.",
)
def direct(
    A: Any, B: Any, S: Any, R: Any, Delta_A: Any, Delta_B: Any, eps: Any, ell: int, nu: Any, rho: Any
) -> lq.Relation:
    """The Riccati solution of a controllable system is locally Lipschitz.

    Let (A, B) be (ℓ, ν)-controllable, S, R ⪰ I, ρ ≥ ρ(A) and β = max{1, ετ(A, ρ) + ρ}, and let κ be the
    condition number of diag(S, R). If Â and B̂ are within ε of the truth, then
    ‖V̂ − V‖ ≤ 32 ε ℓ^(5/2) τ(A, ρ)³ β^(2ℓ−2) (1 + 1/ν) (1 + ‖B‖)² ‖V‖ κ, provided that this is at most 1.
    """
    optimum = Optimum(A, B, S, R)
    _assume_controllable(optimum, ell, nu, rho)
    assume_errors(Delta_A, Delta_B, eps)
    bound = CONTROLLABLE(eps=eps, **_control_terms(optimum, ell, nu, rho))
    lq.assume(lq.le(bound, 1), "the bound is at most 1")
    return lq.le(norm(Nominal(optimum, Delta_A, Delta_B).value_error), bound)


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


def _knob(low: float, high: float) -> lq.Input:
    return lq.inputs.positive(low, high)


#: A small random system, with a knob for each direction along which a hidden constant might grow.
RINGS = SYSTEMS.extend(
    "rings of copies of a system with n ≤ 3 and S, R ⪰ I, with errors a share of those allowed",
    copies=(1, 2),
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
    _towards_A=_copied("_block_towards_A", SYSTEMS.inputs["A"]),
    _towards_B=_copied("_block_towards_B", SYSTEMS.inputs["B"]),
    _n=(1, 3),
    _d=replace(FEW_INPUTS, make=lambda draw, _n: draw.integer("value", 1, _n)),
    _block_A=lq.inputs.stable("_n", margin=0.1, coupling=1),
    _block_B=lq.inputs.matrix("_n", "_d", scale=(1, 1)),
    _block_S=cost("_n", lambda draw: 1, 10),
    _block_R=cost("_d", lambda draw: 1, 10),
    _block_towards_A=lq.inputs.matrix("_n", "_n", scale=(1, 1)),
    _block_towards_B=lq.inputs.matrix("_n", "_d", scale=(1, 1)),
)
_UP, _DOWN = [10.0**k for k in range(1, 6)], [10.0**-k for k in range(1, 6)]
_DIRECTIONS: dict[str, Any] = {
    "share": _DOWN,
    "copies": [1, 2, 3, 4, 8],
    "margin": _DOWN,
    "growth": [2.0, 4.0, 8.0, 16.0, 32.0],
    "gain": [_DOWN, _UP],
    "state_price": _UP,
    "input_price": _UP,
}
_SLACK_RATE = replace(RATE, make=lambda draw, L: 1 - (1 - spectral_radius(L)) * draw.real("share", 0.1, 0.9))
_RATE_READING = (
    "The limit on ε hides a constant too. Errors run from the limit without it down to 1e-5 of that, which "
    "covers any stricter choice."
)


def _operator_size(
    draw: lq.Draw, A: Any, B: Any, S: Any, R: Any, tau: float, rho: float, share: float
) -> float:
    return share * RADIUS(tau=tau, rho=rho, **_norms(Optimum(A, B, S, R)))


@lq.rate(
    with_errors(with_stability(RINGS, optimal_loop), _operator_size).extend(rho=_SLACK_RATE),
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
    return share * _largest_eps(GAP, 2, terms | {"sigma_w": 1})


@lq.rate(
    with_errors(RINGS, _gap_size).extend(L=optimal_loop, gamma=_SLACK_RATE, **_CONTROL),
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
    _assume_controllable(optimum, ell, nu, rho)
    lq.assume(lq.le(spectral_radius(optimum.L), gamma), "ρ(L) ≤ γ")
    lq.assume(lq.lt(gamma, 1), "γ < 1")
    assume_errors(Delta_A, Delta_B, eps)
    bound = GAP(sigma_w=sigma_w, eps=eps, **_gap_terms(optimum, ell, nu, rho, gamma))
    lq.assume(lq.lt(bound, sigma_w**2), "the bound is below σ_w²")
    return lq.le(Nominal(optimum, Delta_A, Delta_B).gap(sigma_w), bound)
