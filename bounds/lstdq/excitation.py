"""Proposition 6.1.5: the feature matrix of LSTD-Q is excited in every direction, and not too large."""

from typing import Any

import numpy as np
import sympy

import lqrcheck as lq
from lqrcheck.algorithms import lstdq_statistics
from lqrcheck.linalg import dlyap, maximum, norm, sigma_min
from lqrcheck.systems import noise_covariance, stationary_covariance

from .. import THESIS
from .families import exploration, initial_covariance
from .setting import NOTATION, innovation

_n, _d, _T, _delta, _tau, _rho, _eta = sympy.symbols("n d T delta tau rho sigma_eta", positive=True)
_K, _Sigma_0, _trace = sympy.symbols("K_play Sigma_0 trace", positive=True)
_energy = _tau**2 * _rho**2 * _n * _Sigma_0 + _trace
_net = 20736 * sympy.sqrt(3) * (1 + _K**2) ** 2 * _energy / (sympy.sqrt(_delta) * _eta**2)
_NOTATION = NOTATION | {"trace": r"\mathrm{tr}\,P_\infty"}

FLOOR = lq.Formula(_eta**2 / (2 * (1 + _K**2)), _NOTATION)
LENGTH = lq.Formula(324**2 * 8 * ((_n + _d) ** 2 * sympy.log(1 + _net) + sympy.log(2 / _delta)), _NOTATION)
EXCITATION = lq.Formula(_eta**2 * sympy.sqrt(_T) / (1296 * sympy.sqrt(8) * (1 + _K**2)), _NOTATION)
GRAM = lq.Formula(12 * _T / _delta * (1 + _K**2) ** 2 * _energy**2, _NOTATION)

_SMALL = lq.families.lqr(n=(1, 2), d=(1, 2), margin=0.05, coupling=3, scale=3)


@lq.claim(
    lq.families.lqr(n=(1, 4), d=(1, 4), scale=1e3).redraw(sigma_eta=exploration(1e-3)),
    id=THESIS.step("prop-6.1.5/step-innovation"),
    latex=[r"\sigma_{\min}^2(C) \geq", FLOOR],
    effort=0.1,
)
def innovation_floor(K_play: np.ndarray, sigma_w: Any, sigma_eta: Any) -> Any:
    """The innovation of (x, u) is at least σ_η²/(2(1 + ‖K_play‖²)).

    Here σ_η ≤ σ_w and C = [I 0; K_play I] diag(σ_wI, σ_ηI).
    """
    lq.assume(lq.le(sigma_eta, sigma_w), "σ_η ≤ σ_w")
    bound = FLOOR(sigma_eta=sigma_eta, K_play=norm(K_play))
    return lq.ge(sigma_min(innovation(K_play, sigma_w, sigma_eta)) ** 2, bound)


def _terms(
    A: np.ndarray, B: np.ndarray, K_play: np.ndarray, sigma_w: Any, sigma_eta: Any, Sigma_0: np.ndarray,
    tau: Any, rho: Any, delta: Any,
) -> dict[str, Any]:  # fmt: skip
    """The value of each symbol in the formulas of Proposition 6.1.5 but T."""
    noise = {"sigma_w": sigma_w, "sigma_eta": sigma_eta}
    trace = np.trace(stationary_covariance(A, B, K_play, **noise))
    sizes = {"n": len(A), "d": len(K_play), "K_play": norm(K_play), "Sigma_0": norm(Sigma_0), "trace": trace}
    return noise | sizes | {"tau": tau, "rho": rho, "delta": delta}


def _runs(family: lq.Family, least_delta: float, least_eta: float, starts: tuple[float, float]) -> lq.Family:
    """Add δ, (τ, ρ), Σ₀, and a length T from the least that (6.1.9) allows to three times that."""
    family = family.redraw(sigma_eta=exploration(least_eta))
    return lq.families.with_stability(family, lambda A, B, K_play: A + B @ K_play).extend(
        Sigma_0=initial_covariance(starts),
        delta=lq.inputs.fraction(default=0.1).drawn(lambda draw: draw.real("value", least_delta, 0.99)),
        terms=_terms,
        T=lq.inputs.unconstrained(
            lambda draw, terms: float(np.ceil(LENGTH(**terms) * draw.real("excess", 1, 3))), ()
        ).with_default(lambda terms: np.ceil(LENGTH(**terms))),
    )


def _assume_run(L: np.ndarray, terms: dict[str, Any], T: Any) -> None:
    lq.assume(lq.le(terms["sigma_eta"], terms["sigma_w"]), "σ_η ≤ σ_w")
    lq.assume_stable(L, terms["tau"], terms["rho"], "A + BK_play")
    lq.assume(lq.ge(T, LENGTH(**terms)), "T passes (6.1.9)")


def early_excitations(
    A: np.ndarray, B: np.ndarray, K_play: np.ndarray, sigma_w: float, sigma_eta: float, Sigma_0: np.ndarray,
    T: float, trials: int, rng: np.random.Generator,
) -> np.ndarray:  # fmt: skip
    """σ_min of the first rows of Φ."""
    play: dict[str, Any] = {"K_play": K_play, "sigma_w": sigma_w, "sigma_eta": sigma_eta, "Sigma_0": Sigma_0}
    gram = lstdq_statistics(A, B, steps=int(T / 1e5) + 1, trials=trials, rng=rng, **play).gram
    return np.sqrt(np.linalg.eigvalsh(gram)[:, 0].clip(0))


@lq.whp(
    _runs(_SMALL, least_delta=0.05, least_eta=0.1, starts=(1e-2, 10)),
    delta="delta",
    measure=early_excitations,
    id=THESIS.statement("prop-6.1.5/a"),
    latex=[r"\sigma_{\min}(\Phi) \geq", EXCITATION, r"\quad\text{if}\quad T \geq", LENGTH],
    uses=["prop-6.1.3", "prop-6.1.5/b", "prop-6.1.5/step-innovation"],
    reading="T exceeds 10⁷, so only the first T/10⁵ rows of Φ are simulated. More rows can only raise σ_min, "
    "so support carries over to the whole of Φ, and the tightness is overstated about 300-fold.",
    effort=0.5,
)
def excitation(measured: np.ndarray, L: np.ndarray, terms: dict[str, Any], T: float) -> Any:
    """The feature matrix Φ has σ_min of order σ_η²√T.

    It holds with probability 1 − δ if σ_η ≤ σ_w and A + BK_play is (τ, ρ)-stable. P∞ is as in (6.1.4).
    """
    _assume_run(L, terms, T)
    return lq.ge(measured, EXCITATION(**terms, T=T))


def gram_exceeds(K_play: np.ndarray, sigma_eta: Any, T: Any, delta: Any) -> Any:
    """A level that ‖ΦᵀΦ‖ exceeds with probability above δ.

    Along y ∝ svec([-K_play I]ᵀ[-K_play I]), ⟨φ_t, y⟩ is |η_t|²/‖I + K_play K_playᵀ‖_F. The sum of the
    independent |η_t|⁴ is above its mean less k standard deviations with probability k²/(1 + k²) or more.
    """
    d, overlap = len(K_play), K_play.T @ K_play
    mean, variance, k_squared = T * d * (d + 2), 8 * T * d * (d + 2) * (d + 3), 2 * delta / (1 - delta)
    level = mean - np.sqrt(k_squared * variance)
    return sigma_eta**4 * level / (d + np.trace(2 * overlap + overlap @ overlap))


_MANY_INPUTS = lq.families.lqr(n=(1, 3), d=(1, 40), margin=1e-2, coupling=10, scale=100)
_WIDE = _runs(_MANY_INPUTS, least_delta=1e-6, least_eta=1e-2, starts=(1e-6, 1e3))


@lq.claim(
    _WIDE,
    id=THESIS.statement("prop-6.1.5/b"),
    latex=[r"\|\Phi^\top\Phi\| \leq", GRAM, r"\quad\text{if}\quad T \geq", LENGTH],
    reading="T exceeds 10⁷, so the measured side is a level that ‖ΦᵀΦ‖ exceeds with probability above δ, "
    "by Cantelli's inequality and the exact moments of the exploration noise.",
    erratum=lq.Erratum(
        "missing hypothesis",
        "The proof uses σ_η²d ≤ σ_w²n, which σ_η ≤ σ_w gives only when d ≤ n. With one state, 30 inputs, "
        "A = B = 0 and unit noise, ‖ΦᵀΦ‖ is about 33T, while the bound at δ = ½ is 24T. The bound holds "
        "once σ_η²d ≤ σ_w²n is assumed.",
        "prop-6.1.5/b-corrected",
        "edge",
    ),
    witness={"n": 1, "d": 30, "A": [[0.0]], "B": [[0.0] * 30], "K_play": [[0.0]] * 30, "Sigma_0": [[0.0]]}
    | {"sigma_w": 1.0, "sigma_eta": 1.0, "delta": 0.5, "rho": 0.5, "T": 1e10},
    effort=0.5,
)
def gram_size(K_play: np.ndarray, L: np.ndarray, terms: dict[str, Any], T: Any) -> Any:
    """The Gram matrix ΦᵀΦ has norm of order T/δ.

    It holds with probability 1 − δ if σ_η ≤ σ_w and A + BK_play is (τ, ρ)-stable. P∞ is as in (6.1.4).
    """
    _assume_run(L, terms, T)
    return lq.le(gram_exceeds(K_play, terms["sigma_eta"], T, terms["delta"]), GRAM(**terms, T=T))


def feature_energy(X: np.ndarray, K_play: np.ndarray, sigma_eta: Any) -> Any:
    """E‖φ‖² = E‖z‖⁴ = (tr Σ)² + 2‖Σ‖_F², where z = (x, K_play x + η) ~ N(0, Σ) and x ~ N(0, X)."""
    d, state = len(K_play), X + X @ K_play.T @ K_play
    trace = np.trace(state) + d * sigma_eta**2
    square = np.trace(state @ state) + 2 * sigma_eta**2 * np.trace(state - X) + d * sigma_eta**4
    return trace**2 + 2 * square


@gram_size.restated(
    family=_WIDE.extend(
        sigma_eta=_WIDE["sigma_eta"].map(lambda eta, n, d: eta * min(1, lq.inputs.INSIDE * np.sqrt(n / d)))
    ),
    reading="The measured side is a level that ‖ΦᵀΦ‖ stays under with probability 1 − δ, by Markov's "
    "inequality: T/δ times the exact E‖φ_t‖², at the worst of the first 12 steps and the steady state.",
    effort=0.1,
)
def gram_size_corrected(
    B: np.ndarray, K_play: np.ndarray, Sigma_0: np.ndarray, L: np.ndarray, terms: dict[str, Any], T: Any
) -> Any:
    """The Gram matrix ΦᵀΦ has norm of order T/δ if σ_η²d ≤ σ_w²n.

    With that added to the hypotheses of Proposition 6.1.5, its bound on ‖ΦᵀΦ‖ holds as printed.
    """
    (n, d), sigma_w, sigma_eta = B.shape, terms["sigma_w"], terms["sigma_eta"]
    lq.assume(lq.le(sigma_eta**2 * d, sigma_w**2 * n), "σ_η²d ≤ σ_w²n")
    _assume_run(L, terms, T)
    noise, covariances = noise_covariance(B, sigma_w, sigma_eta), [Sigma_0]
    for _ in range(12):
        covariances.append(L @ covariances[-1] @ L.T + noise)
    energy = maximum(*[feature_energy(X, K_play, sigma_eta) for X in (*covariances[1:], dlyap(L.T, noise))])
    return lq.le(T * energy / terms["delta"], GRAM(**terms, T=T))
