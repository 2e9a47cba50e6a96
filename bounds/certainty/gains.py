"""Propositions 5.1.2 and 5.1.3: how far the gain moves when the model and the value matrix do."""

from typing import Any

import numpy as np
import sympy

import lqrcheck as lq
from lqrcheck.linalg import lambda_min, maximum, norm, solve, spectral_radius
from lqrcheck.systems import Optimum, transient

from .. import THESIS
from . import setting
from .setting import NOTATION, Gamma, Nominal, assume_errors, assume_floor

_eps, _Gamma, _r, _f, _tau, _rho = sympy.symbols("eps Gamma r f tau rho", positive=True)
MINIMISER = lq.Formula(7 * _eps * _Gamma**3 / _r, NOTATION | {"Gamma": r"\Gamma_1", "r": r"\sigma_{\min}(R)"})
GAIN = lq.Formula(7 * _Gamma**3 * _f, NOTATION)
ROOM = lq.Formula((1 - _rho) / (2 * _tau))
HALFWAY = lq.Formula(sympy.factor((1 + _rho) / 2))
MISPRINT = lq.Formula(HALFWAY.expr, {"rho": r"\gamma"})

DECAY_LATEX: list[str | lq.Formula] = [r"\|(A + B\hat{K})^k\| \leq \tau \left(", HALFWAY, r"\right)^k"]
_IF_NEAR: list[str | lq.Formula] = [r"\quad\text{if}\quad", GAIN, "<", ROOM]


def _within_one(of: str, like: lq.Input, along: lq.Input) -> lq.Input:
    """The input `of`, moved by less than 1 in a direction that `along` draws."""

    def make(draw: lq.Draw, _reach: float) -> np.ndarray:
        direction = draw.of("direction", along)
        return draw[of] + direction * (_reach * draw.share("share") / norm(direction))

    return like.drawn(make)


def _distance(A_1: Any, A_2: Any, B_1: Any, B_2: Any, V_1: Any, V_2: Any) -> Any:
    return maximum(norm(A_1 - A_2), norm(B_1 - B_2), norm(V_1 - V_2))


_A, _B = (lq.inputs.matrix("n", columns, scale=(1e-3, 1e3)) for columns in "nd")
_V = lq.inputs.psd("n", scale=(1e-3, 1e3), definite=True, condition=1e6)

TWO_MODELS = lq.Family(
    "any two models and definite value matrices less than 1 apart, with n ≤ 4 and d ≤ 4",
    n=(1, 4),
    d=(1, 4),
    R=lq.inputs.psd("d", definite=True, condition=1e6),
    A_1=_A.map(lambda A, _scale: _scale * A),
    B_1=_B.map(lambda B, _scale: _scale * B),
    V_1=_V.map(lambda V, _scale: _scale * V),
    A_2=_within_one("A_1", _A, along=_A),
    B_2=_within_one("B_1", _B, along=_B),
    V_2=_within_one("V_1", _V, along=lq.inputs.symmetric("n")),
    eps=lq.Input(_distance, ()),
    _reach=lambda draw: draw.share("share"),
    _scale=lq.inputs.scalar(1e-6, 1e3, log=True),
)


@lq.claim(
    TWO_MODELS,
    id=THESIS.statement("prop-5.1.2"),
    latex=[r"\|K_1 - K_2\| \leq", MINIMISER],
    uses=["prop-4.0.6"],
    effort=0.3,
)
def minimisers(R: Any, A_1: Any, B_1: Any, V_1: Any, A_2: Any, B_2: Any, V_2: Any, eps: Any) -> lq.Relation:
    """The greedy gain is Lipschitz in the model and the value matrix.

    For R, V₁, V₂ ≻ 0, let u = Kᵢx minimise uᵀRu + (Aᵢx + Bᵢu)ᵀVᵢ(Aᵢx + Bᵢu). The two A, the two B and the
    two V are each within ε < 1, and Γ₁ = 1 + max{‖A₁‖, ‖B₁‖, ‖V₁‖, ‖K₁‖}.
    """
    lq.assume(lq.lt(eps, 1), "ε < 1")
    lq.assume(lq.le(norm(A_1 - A_2), eps), "‖A₁ − A₂‖ ≤ ε")
    lq.assume(lq.le(norm(B_1 - B_2), eps), "‖B₁ − B₂‖ ≤ ε")
    lq.assume(lq.le(norm(V_1 - V_2), eps), "‖V₁ − V₂‖ ≤ ε")
    K_1, K_2 = (-solve(R + B.T @ V @ B, B.T @ V @ A) for A, B, V in ((A_1, B_1, V_1), (A_2, B_2, V_2)))
    Gamma_1 = 1 + maximum(norm(A_1), norm(B_1), norm(V_1), norm(K_1))
    return lq.le(norm(K_1 - K_2), MINIMISER(eps=eps, Gamma=Gamma_1, r=lambda_min(R)))


ANYWHERE = setting.with_estimates(setting.SYSTEMS, lq.inputs.positive(1e-9, 1e6)).extend(
    "LQR systems with n, d ≤ 4 and R ⪰ I, and estimates from 1e-9 to 1e6 away"
)
NEAR = setting.with_errors(setting.LOOPS, setting.within_tolerance).extend(
    _tolerance=lambda _optimum, tau, rho: ROOM(rho=rho, tau=tau) / GAIN(Gamma=Gamma(_optimum), f=1)
)


@lq.claim(
    ANYWHERE,
    id=THESIS.statement("prop-5.1.3/a"),
    latex=[r"\|\hat{K} - K\| \leq", GAIN],
    reading="f(ε) is max{ε, ‖V̂ − V‖}, the least value allowed, and may be large. The proof covers only "
    "f(ε) < 1, but past that the bound follows from K̂ᵀRK̂ ⪯ V̂.",
    uses=["prop-5.1.2"],
    effort=0.4,
)
def gain(A: Any, B: Any, S: Any, R: Any, Delta_A: Any, Delta_B: Any, eps: Any) -> lq.Relation:
    """The nominal gain is near the optimal one when V̂ is near V.

    Let λ_min(R) ≥ 1, let Â and B̂ be within ε of the truth, and let ‖V̂ − V‖ ≤ f(ε) with f(ε) ≥ ε. Here
    Γ = 1 + max{‖A‖, ‖B‖, ‖V‖, ‖K‖}.
    """
    assume_floor(R, "R")
    assume_errors(Delta_A, Delta_B, eps)
    nominal = Nominal(Optimum(A, B, S, R), Delta_A, Delta_B)
    lq.assume((f := nominal.least_f(eps)) < np.inf, "V and V̂ exist")
    return lq.le(norm(nominal.gain_error), GAIN(Gamma=Gamma(nominal.optimum), f=f))


def _assume_near(optimum: Optimum, Delta_A: Any, Delta_B: Any, eps: Any, tau: Any, rho: Any) -> Nominal:
    """State the hypotheses of the proposition's second part."""
    assume_floor(optimum.R, "R")
    lq.assume_stable(optimum.L, tau, rho)
    assume_errors(Delta_A, Delta_B, eps)
    nominal = Nominal(optimum, Delta_A, Delta_B)
    distance = GAIN(Gamma=Gamma(optimum), f=nominal.least_f(eps))
    lq.assume(lq.lt(distance, ROOM(rho=rho, tau=tau)), "7Γ³f(ε) < (1 − ρ)/(2τ)")
    return nominal


@lq.claim(
    NEAR.extend(gamma=NEAR["rho"]),
    id=THESIS.statement("prop-5.1.3/b"),
    latex=[*(MISPRINT if part is HALFWAY else part for part in DECAY_LATEX), *_IF_NEAR],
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

    In the setting of part (a), the optimal loop L is (τ, ρ)-stable, and k is any power.
    """
    nominal = _assume_near(Optimum(A, B, S, R), Delta_A, Delta_B, eps, tau, rho)
    lq.assume(lq.le(spectral_radius(nominal.optimum.L), gamma), "ρ(L) ≤ γ")
    lq.assume(lq.lt(gamma, 1), "γ < 1")
    return lq.le(transient(nominal.L_hat, MISPRINT(rho=gamma)), tau)


@stability.restated(
    family=NEAR,
    latex=[*DECAY_LATEX, *_IF_NEAR],
    reading="The tightness is over k ≥ 1, since k = 0 says only that τ ≥ 1.",
    uses=["prop-5.1.3/step-perturbation-corrected"],
    effort=0.3,
)
def stability_corrected(
    A: Any, B: Any, S: Any, R: Any, Delta_A: Any, Delta_B: Any, eps: Any, tau: Any, rho: Any
) -> lq.Relation:
    """A good enough estimate keeps half of the stability margin.

    In the setting of part (a), the optimal loop L is (τ, ρ)-stable, and k is any power.
    """
    nominal = _assume_near(Optimum(A, B, S, R), Delta_A, Delta_B, eps, tau, rho)
    return lq.le(transient(nominal.L_hat, HALFWAY(rho=rho)), tau)


def _nearby_gain(draw: lq.Draw, _optimum: Optimum, tau: float, rho: float, _towards_B: Any) -> np.ndarray:
    return _optimum.K + ROOM(rho=rho, tau=tau) * draw.share("share") * _towards_B.T


@lq.claim(
    setting.LOOPS.redraw(K_hat=_nearby_gain),
    id=THESIS.step("prop-5.1.3/step-perturbation"),
    latex=[*DECAY_LATEX, r"\quad\text{if}\quad \|\hat{K} - K\| \leq", ROOM],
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
    """A gain near K keeps half of the margin of a (τ, ρ)-stable optimal loop, at every power k."""
    optimum = Optimum(A, B, S, R)
    lq.assume_stable(optimum.L, tau, rho)
    lq.assume(lq.le(norm(K_hat - optimum.K), ROOM(rho=rho, tau=tau)), "‖K̂ − K‖ ≤ (1 − ρ)/(2τ)")
    return lq.le(transient(A + B @ K_hat, HALFWAY(rho=rho)), tau)


def loop_shift(nominal: Nominal) -> tuple[np.ndarray, np.ndarray]:
    """E and F with B(K̂ − K) = EL + F."""
    B, weighted = nominal.optimum.B, nominal.B_hat.T @ nominal.V_hat
    G = -solve(nominal.optimum.R + weighted @ nominal.B_hat, B.T).T
    return G @ (nominal.Delta_B.T @ nominal.V_hat + B.T @ nominal.value_error), G @ weighted @ nominal.drift


@step_perturbation.restated(
    family=NEAR,
    latex=[r"B(\hat{K} - K) = EL + F, \quad \|E\| + \|F\| \leq", GAIN, *_IF_NEAR],
    reading="This step is not in the thesis. Each factor EL in a power of L + EL + F lends its L to the "
    "power of L beside it, so the expansion that proves Proposition 4.0.1 works with ‖E‖ + ‖F‖ for ‖Δ‖.",
    effort=0.08,
)
def step_perturbation_corrected(
    A: Any, B: Any, S: Any, R: Any, Delta_A: Any, Delta_B: Any, eps: Any, tau: Any, rho: Any
) -> lq.Relation:
    """The loop moves by EL + F, with small E and F, under the hypotheses of part (b).

    With G = −B(R + B̂ᵀV̂B̂)⁻¹, take E = G(B̂ᵀV̂ − BᵀV) and F = GB̂ᵀV̂(Δ_A + Δ_B K). Since R ⪰ I and f(ε) < 1,
    ‖E‖ ≤ 2Γ²f(ε) and ‖F‖ ≤ Γ^(5/2) f(ε)/2.
    """
    nominal = _assume_near(Optimum(A, B, S, R), Delta_A, Delta_B, eps, tau, rho)
    E, F = loop_shift(nominal)
    return lq.le(norm(E) + norm(F), GAIN(Gamma=Gamma(nominal.optimum), f=nominal.least_f(eps)))
