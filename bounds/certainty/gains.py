"""Propositions 5.1.2 and 5.1.3: how far the gain moves when the model and the value matrix do."""

from dataclasses import replace
from typing import Any

import numpy as np
import sympy

import lqrcheck as lq
from lqrcheck import linalg
from lqrcheck.linalg import lambda_min, maximum, norm, solve, spectral_radius

from .._stability import RATE, assume_stable, transient, with_stability
from .setting import (
    SYSTEMS,
    Nominal,
    Optimum,
    assume_errors,
    assume_floor,
    optimal_loop,
    share_of_tolerance,
    with_errors,
    with_estimates,
    within,
)

_eps, _Gamma, _r, _f, _tau, _rho = sympy.symbols("eps Gamma r f tau rho", positive=True)
MINIMISER = lq.Formula(7 * _eps * _Gamma**3 / _r)
GAIN = lq.Formula(7 * _Gamma**3 * _f)
ROOM = lq.Formula((1 - _rho) / (2 * _tau))
HALFWAY = lq.Formula((1 + _rho) / 2)


def _within_one(of: str, like: lq.Input, unit: lq.Input) -> lq.Input:
    """The input `of`, moved along `unit` by less than 1."""

    def make(draw: lq.Draw) -> np.ndarray:
        direction = unit.make(draw)
        return draw[of] + direction * (draw["_reach"] * share_of_tolerance(draw) / norm(direction))

    return replace(like, make=make)


def _scaled(like: lq.Input) -> lq.Input:
    """The input `like`, times a scale that the three matrices of a model share."""
    return replace(like, make=lambda draw: draw["_scale"] * like.make(draw))


_A, _B = (lq.inputs.matrix("n", columns, scale=(1e-3, 1e3)) for columns in "nd")
_V = lq.inputs.psd("n", scale=(1e-3, 1e3), definite=True, condition=1e6)

TWO_MODELS = lq.Family(
    "any two models and definite value matrices less than 1 apart, with n ≤ 4 and d ≤ 4",
    n=(1, 4),
    d=(1, 4),
    R=lq.inputs.psd("d", definite=True, condition=1e6),
    A_1=_scaled(_A),
    B_1=_scaled(_B),
    V_1=_scaled(_V),
    A_2=_within_one("A_1", _A, _A),
    B_2=_within_one("B_1", _B, _B),
    V_2=_within_one("V_1", _V, lq.inputs.symmetric("n")),
    eps=lq.Input(
        lambda A_1, A_2, B_1, B_2, V_1, V_2: maximum(norm(A_1 - A_2), norm(B_1 - B_2), norm(V_1 - V_2)), ()
    ),
    _reach=share_of_tolerance,
    _scale=lambda draw: draw.real("value", 1e-6, 1e3, log=True),
)


@lq.claim(
    TWO_MODELS,
    id="prop-5.1.2",
    source="Tu (2019), Proposition 5.1.2",
    latex=r"\|K_1 - K_2\| \leq \frac{7 \varepsilon \Gamma_1^3}{\sigma_{\min}(R)}",
    uses=["prop-4.0.6"],
    effort=0.3,
)
def minimisers(R: Any, A_1: Any, B_1: Any, V_1: Any, A_2: Any, B_2: Any, V_2: Any, eps: Any) -> lq.Relation:
    """The greedy gain is Lipschitz in the model and the value matrix.

    For R, V₁, V₂ ≻ 0, let u = Kᵢx minimise uᵀRu + (Aᵢx + Bᵢu)ᵀVᵢ(Aᵢx + Bᵢu), and let
    Γ₁ = 1 + max{‖A₁‖, ‖B₁‖, ‖V₁‖, ‖K₁‖}. If the two A, the two B and the two V are each within ε < 1,
    then ‖K₁ − K₂‖ ≤ 7εΓ₁³ / σ_min(R).
    """
    lq.assume(lq.lt(eps, 1), "ε < 1")
    lq.assume(lq.le(norm(A_1 - A_2), eps), "‖A₁ − A₂‖ ≤ ε")
    lq.assume(lq.le(norm(B_1 - B_2), eps), "‖B₁ − B₂‖ ≤ ε")
    lq.assume(lq.le(norm(V_1 - V_2), eps), "‖V₁ − V₂‖ ≤ ε")
    K_1, K_2 = (-solve(R + B.T @ V @ B, B.T @ V @ A) for A, B, V in ((A_1, B_1, V_1), (A_2, B_2, V_2)))
    Gamma = 1 + maximum(norm(A_1), norm(B_1), norm(V_1), norm(K_1))
    return lq.le(norm(K_1 - K_2), MINIMISER(eps=eps, Gamma=Gamma, r=lambda_min(R)))


SOURCE = "Tu (2019), Proposition 5.1.3"


_LOOPS = with_stability(SYSTEMS, optimal_loop)


def _room(draw: lq.Draw) -> float:
    return ROOM(rho=draw["rho"], tau=draw["tau"])


NEAR = with_errors(_LOOPS, within(lambda draw, optimum: _room(draw) / GAIN(Gamma=optimum.Gamma, f=1)))
ANYWHERE = with_estimates(SYSTEMS, lambda draw: draw.scale("distance", 1e-9, 1e6)).extend(
    "LQR systems with n, d ≤ 4 and R ⪰ I, and estimates from 1e-9 to 1e6 away"
)


@lq.claim(
    ANYWHERE,
    id="prop-5.1.3/a",
    source=SOURCE,
    latex=r"\|\hat{K} - K\| \leq 7 \Gamma^3 f(\varepsilon)",
    reading="f(ε) is max{ε, ‖V̂ − V‖}, the least value allowed, and may be large. The proof covers only "
    "f(ε) < 1, but past that the bound follows from K̂ᵀRK̂ ⪯ V̂.",
    uses=["prop-5.1.2"],
    effort=0.4,
)
def gain(A: Any, B: Any, S: Any, R: Any, Delta_A: Any, Delta_B: Any, eps: Any) -> lq.Relation:
    """The nominal gain is within 7Γ³f(ε) of the optimal one.

    If λ_min(R) ≥ 1, Â and B̂ are within ε of the truth, and ‖V̂ − V‖ ≤ f(ε) with f(ε) ≥ ε, then
    ‖K̂ − K‖ ≤ 7Γ³f(ε).
    """
    assume_floor(R, "R")
    assume_errors(Delta_A, Delta_B, eps)
    nominal = Nominal(Optimum(A, B, S, R), Delta_A, Delta_B)
    return lq.le(norm(nominal.gain_error), GAIN(Gamma=nominal.optimum.Gamma, f=nominal.least_f(eps)))


_STABLE_LATEX = r"\|(A + B\hat{K})^k\| \leq \tau \left(\frac{1 + \rho}{2}\right)^k"


def _near(
    A: Any, B: Any, S: Any, R: Any, Delta_A: Any, Delta_B: Any, eps: Any, tau: Any, rho: Any
) -> Nominal:
    """State the hypotheses of the proposition's second part."""
    optimum = Optimum(A, B, S, R)
    assume_floor(R, "R")
    assume_stable(optimum.L, tau, rho)
    assume_errors(Delta_A, Delta_B, eps)
    nominal = Nominal(optimum, Delta_A, Delta_B)
    distance = GAIN(Gamma=optimum.Gamma, f=nominal.least_f(eps))
    lq.assume(lq.lt(distance, ROOM(rho=rho, tau=tau)), "7Γ³f(ε) < (1 − ρ)/(2τ)")
    return nominal


@lq.claim(
    NEAR.extend(gamma=RATE),
    id="prop-5.1.3/b",
    source=SOURCE,
    latex=r"\|(A + B\hat{K})^k\| \leq \tau \left(\frac{1 + \gamma}{2}\right)^k",
    reading="The statement does not define γ. It is given its only meaning in Section 5.1, that of "
    "Theorem 5.1.6: any number with ρ(L) ≤ γ < 1.",
    uses=["prop-5.1.3/a", "prop-4.0.1/b", "prop-5.1.3/step-perturbation"],
    erratum=lq.Erratum(
        "typo",
        "The rate reads (1 + γ)/2 where the proof has (1 + ρ)/2. The loop L = [[0, 0.75], [0, 0]] is "
        "(1, 0.8)-stable and allows γ = 0.1, yet ‖L‖ exceeds 0.55. With ρ for γ the statement holds.",
        "prop-5.1.3/b-corrected",
    ),
    witness={"A": [[0, 0.75], [0, 0]], "B": [[1], [0]], "S": np.eye(2), "R": 1e6}
    | {"Delta_A": 1e-6 * np.eye(2), "Delta_B": np.zeros((2, 1)), "rho": 0.8, "gamma": 0.1},
    effort=0.05,
)
def stability(
    A: Any, B: Any, S: Any, R: Any, Delta_A: Any, Delta_B: Any, eps: Any, tau: Any, rho: Any, gamma: Any
) -> lq.Relation:
    """A good enough estimate gives a loop that decays at the rate (1 + γ)/2.

    If also the optimal loop is (τ, ρ)-stable and 7Γ³f(ε) < (1 − ρ)/(2τ), then A + BK̂ is
    (τ, (1 + γ)/2)-stable.
    """
    nominal = _near(A, B, S, R, Delta_A, Delta_B, eps, tau, rho)
    lq.assume(lq.le(spectral_radius(nominal.optimum.L), gamma), "ρ(L) ≤ γ")
    lq.assume(lq.lt(gamma, 1), "γ < 1")
    return lq.le(transient(nominal.L_hat, HALFWAY(rho=gamma)), tau)


@lq.claim(
    NEAR,
    id="prop-5.1.3/b-corrected",
    source=SOURCE,
    latex=_STABLE_LATEX,
    reading="The tightness is over k ≥ 1, since k = 0 says only that τ ≥ 1.",
    uses=["prop-5.1.3/step-perturbation-corrected"],
    effort=0.3,
)
def stability_corrected(
    A: Any, B: Any, S: Any, R: Any, Delta_A: Any, Delta_B: Any, eps: Any, tau: Any, rho: Any
) -> lq.Relation:
    """A good enough estimate keeps half of the stability margin.

    If also the optimal loop is (τ, ρ)-stable and 7Γ³f(ε) < (1 − ρ)/(2τ), then A + BK̂ is
    (τ, (1 + ρ)/2)-stable.
    """
    nominal = _near(A, B, S, R, Delta_A, Delta_B, eps, tau, rho)
    return lq.le(transient(nominal.L_hat, HALFWAY(rho=rho)), tau)


def _nearby_gain(draw: lq.Draw, A: Any, B: Any, S: Any, R: Any) -> np.ndarray:
    return linalg.lqr_gain(A, B, S, R) + _room(draw) * share_of_tolerance(draw) * draw["_towards_B"].T


@lq.claim(
    _LOOPS.extend(K_hat=lq.Input(_nearby_gain, ("d", "n"), lambda K_hat: True)),
    id="prop-5.1.3/step-perturbation",
    source="Tu (2019), proof of Proposition 5.1.3",
    latex=_STABLE_LATEX,
    uses=["prop-4.0.1/b"],
    erratum=lq.Erratum(
        "proof step",
        "The loop moves by B(K̂ − K), so Proposition 4.0.1 needs a further factor ‖B‖. With A = 0, B = 10 and "
        "ρ = 0.5, the gain K̂ = 0.2 is near enough to K = 0, yet A + BK̂ = 2. The conclusion survives, "
        "because 7Γ³f(ε) has room for that factor once B(K̂ − K) is bounded directly.",
        "prop-5.1.3/step-perturbation-corrected",
    ),
    witness={"A": 0, "B": 10, "S": 1, "R": 1, "K_hat": 0.2, "rho": 0.5},
    effort=0.1,
)
def step_perturbation(A: Any, B: Any, S: Any, R: Any, K_hat: Any, tau: Any, rho: Any) -> lq.Relation:
    """A gain within (1 − ρ)/(2τ) of K keeps half of the stability margin.

    If the optimal loop is (τ, ρ)-stable and ‖K̂ − K‖ ≤ (1 − ρ)/(2τ), then A + BK̂ is (τ, (1 + ρ)/2)-stable.
    """
    optimum = Optimum(A, B, S, R)
    assume_stable(optimum.L, tau, rho)
    lq.assume(lq.le(norm(K_hat - optimum.K), ROOM(rho=rho, tau=tau)), "‖K̂ − K‖ ≤ (1 − ρ)/(2τ)")
    return lq.le(transient(A + B @ K_hat, HALFWAY(rho=rho)), tau)


def loop_shift(nominal: Nominal) -> tuple[np.ndarray, np.ndarray]:
    """E and F with B(K̂ − K) = EL + F."""
    B, weighted = nominal.optimum.B, nominal.B_hat.T @ nominal.V_hat
    G = -solve(nominal.optimum.R + weighted @ nominal.B_hat, B.T).T
    return G @ (nominal.Delta_B.T @ nominal.V_hat + B.T @ nominal.value_error), G @ weighted @ nominal.drift


@lq.claim(
    NEAR,
    id="prop-5.1.3/step-perturbation-corrected",
    source="Tu (2019), proof of Proposition 5.1.3",
    latex=r"B(\hat{K} - K) = EL + F, \quad \|E\| + \|F\| \leq 7 \Gamma^3 f(\varepsilon)",
    reading="This step is not in the thesis. Each factor EL in a power of L + EL + F lends its L to the "
    "power of L beside it, so the expansion that proves Proposition 4.0.1 works with ‖E‖ + ‖F‖ for ‖Δ‖.",
    effort=0.08,
)
def step_perturbation_corrected(
    A: Any, B: Any, S: Any, R: Any, Delta_A: Any, Delta_B: Any, eps: Any, tau: Any, rho: Any
) -> lq.Relation:
    """The loop moves by EL + F, with ‖E‖ + ‖F‖ ≤ 7Γ³f(ε).

    With G = −B(R + B̂ᵀV̂B̂)⁻¹, take E = G(B̂ᵀV̂ − BᵀV) and F = GB̂ᵀV̂(Δ_A + Δ_B K). Since R ⪰ I and f(ε) < 1,
    ‖E‖ ≤ 2Γ²f(ε) and ‖F‖ ≤ Γ^(5/2) f(ε)/2.
    """
    nominal = _near(A, B, S, R, Delta_A, Delta_B, eps, tau, rho)
    E, F = loop_shift(nominal)
    return lq.le(norm(E) + norm(F), GAIN(Gamma=nominal.optimum.Gamma, f=nominal.least_f(eps)))
