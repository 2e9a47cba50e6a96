"""The exact asymptotic constant behind Theorem 6.1.1, and its scalar case."""

from typing import Any

import numpy as np
import sympy

import lqrcheck as lq

from .. import THESIS
from ..gaussian import expectation
from .families import MILD
from .setting import Setting

_SANDWICH = r"\mathrm{tr}(\mathcal{A}^{-1}\mathcal{B}(\Sigma,H)\mathcal{A}^{-\top})"


def scaled_risks(setting: Setting, sizes: np.ndarray, trials: int, rng: np.random.Generator) -> np.ndarray:
    return sizes * setting.squared_errors(sizes, trials, rng)


@lq.limit(
    MILD,
    sizes=[4096, 16384, 65536],
    clip=True,
    measure=scaled_risks,
    id=THESIS.companion("thm-6.1.1/exact"),
    latex=r"T\,\mathrm{E}\|\hat{q}-q\|^2 \to " + _SANDWICH,
    reading="The estimator inverts a random matrix, so its error has no finite mean at any T. The constant "
    "is the second moment of the limit law, and trials are clipped far above their median.",
)
def exact_risk(measured: np.ndarray, setting: Setting) -> Any:
    """The exact limit of T‖q̂ − q‖² for LSTD-Q.

    Let Σ be the stationary covariance of (x, u) under K_play, p = svec Σ, H = [A B]ᵀV²[A B] and
    L = [I; K][A B]. The limit law of √T(q̂ − q) has second moment tr(𝒜⁻¹𝔅𝒜⁻ᵀ), where
    𝒜 = (2Σ⊗ₛΣ + ppᵀ)(I − L⊗ₛL)ᵀ and 𝔅 = E[φφᵀ(4σ_w² zᵀHz + 2σ_w⁴‖V‖_F²)] for φ = svec(zzᵀ), z ~ N(0, Σ).
    """
    return lq.eq(measured, setting.limit_risk())


_a, _b, _k, _k_play = sympy.symbols("a b k k_play", real=True)
_v, _p, _w, _eta = sympy.symbols("v p sigma_w sigma_eta", positive=True)


def _scalar_risk() -> sympy.Expr:
    """The constant for n = d = 1, in the value v of k and the stationary variance p under k_play."""

    def form(left: tuple[Any, Any], right: tuple[Any, Any]) -> sympy.Expr:
        """leftᵀΣ⁻¹right."""
        return (
            left[0] * right[0] / _p
            + (left[1] - _k_play * left[0]) * (right[1] - _k_play * right[0]) / _eta**2
        )

    F, J = (_a, _b), (1, _k)
    memory, gain = 1 / (1 - (_a + _b * _k) ** 2), _a**2 + _b**2
    signal = (_a + _b * _k_play) ** 2 * _p + _b**2 * _eta**2
    trace, carried = form((1, 0), (1, 0)) + form((0, 1), (0, 1)), memory * form(J, J)
    square = trace**2 - 2 / (_p * _eta**2)
    first = square + 2 * carried * form(F, F) + (carried * gain) ** 2
    second = (trace**2 + square) / 2 + 2 * memory * form(F, J) ** 2 + (carried * gain) ** 2
    mixed = memory * (form(F, F) + carried * gain**2)
    return (_v * _w) ** 2 * ((_w**2 + 6 * signal) * (second - first / 4) + 6 * mixed - 3 * signal * first)


SCALAR_RISK = lq.Formula(_scalar_risk())


@lq.symbolic(
    {},
    id=THESIS.companion("thm-6.1.1/scalar"),
    latex=r"\mathrm{tr}(\mathcal{A}^{-1}\mathrm{E}[\varepsilon^2\phi\phi^\top]\mathcal{A}^{-\top})"
    r" = r(a,b,k,k_{\mathrm{play}},v,p)",
)
def scalar_case() -> Any:
    """LSTD-Q's constant for one state and one input, from Gaussian moments.

    Take 𝒜 = E[φ(φ − ψ' + f)ᵀ] and the temporal-difference error ε from the estimator's definition. For
    all a, b, k, k_play, value v, state variance p and noise levels, the sandwich has a closed form r.
    """
    x, eta, w = sympy.symbols("x eta w", real=True)
    variances = {x: _p, eta: _eta**2, w: _w**2}
    u = _k_play * x + eta
    following = _a * x + _b * u + w
    # The unknowns are Q₁₁, Q₁₂ and Q₂₂. Instruments in (x, η) span the same space as φ, and are simpler.
    phi, policy = sympy.Matrix([x**2, 2 * x * u, u**2]), sympy.Matrix([1, 2 * _k, _k**2])
    instruments = sympy.Matrix([x**2, x * eta, eta**2])
    error = _v * (following**2 - expectation(following**2, {w: _w**2}))
    slope = instruments * (phi - (following**2 - _w**2) * policy).T
    bread, meat = (
        M.applyfunc(lambda entry: expectation(entry, variances))
        for M in (slope, error**2 * instruments * instruments.T)
    )
    adjugate = bread.adjugate().expand()
    spread = (sympy.diag(1, 2, 1) * adjugate * meat * adjugate.T).trace()
    return lq.eq(spread / sympy.factor(bread.det()) ** 2, SCALAR_RISK.expr)


@lq.claim(
    lq.families.lqr(n=1, d=1, margin=1e-3, scale=30).extend(Sigma_0=[[0.0]], setting=Setting),
    id=THESIS.companion("thm-6.1.1/scalar-agrees"),
    latex=_SANDWICH + r" = r(a,b,k,k_{\mathrm{play}},v,p)",
    uses=["thm-6.1.1/scalar"],
    effort=0.03,
)
def scalar_agrees(setting: Setting) -> Any:
    """LSTD-Q's matrix constant reduces to the proved scalar form."""
    lq.assume(setting.B.shape == (1, 1), "n = d = 1")
    scalars = {name.lower(): getattr(setting, name)[0, 0] for name in ("A", "B", "K", "K_play", "V", "P")}
    closed_form = SCALAR_RISK(**scalars, sigma_w=setting.sigma_w, sigma_eta=setting.sigma_eta)
    return lq.eq(setting.limit_risk(), closed_form)
