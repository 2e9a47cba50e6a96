"""Proposition 3.1.1, on identification from the last step of independent rollouts, and its proof."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import sympy

import lqrcheck as lq
from lqrcheck.algorithms import identify_from_last_samples
from lqrcheck.linalg import cholesky, lambda_min, solve

from .laws import (
    DELTA,
    gramian,
    least_singular_values,
    norms,
    product_norms,
    regression_errors,
    sample_size,
)
from .regression import ERROR as REGRESSION
from .regression import PRODUCT

_N, _n, _d, _delta, _sigma_w, _excitation = sympy.symbols("N n d delta sigma_w excitation", positive=True)
SAMPLES = lq.Formula(8 * (_n + _d) + 16 * sympy.log(4 / _delta))
ERROR = lq.Formula(16 * _sigma_w * sympy.sqrt((_n + 2 * _d) * sympy.log(36 / _delta) / (_N * _excitation)))
GRAM = lq.Formula(sympy.sqrt(_N) / 2)


def _samples(spread: float) -> lq.Input:
    drawn = sample_size(lambda draw: SAMPLES(n=draw["n"], d=draw["d"], delta=draw["delta"]), spread)
    return replace(drawn, default=lambda n, d, delta: math.ceil(SAMPLES(n=n, d=d, delta=delta)))


SIZES = lq.Family(
    "n, d ≤ 20, and N from the least allowed to 1e4 times that",
    n=lq.inputs.integer(1, 20, log=True),
    d=lq.inputs.integer(1, 20, log=True),
    delta=DELTA,
    N=_samples(1e4),
)
ROLLOUTS = SIZES.extend(
    "systems with n, d ≤ 20 and ‖A‖ ≤ 2, T ≤ 6, and N from the least allowed to 3 times that",
    N=_samples(3),
    T=lq.inputs.integer(1, 6, default=6),
    A=lq.inputs.matrix("n", "n", scale=(1e-2, 2)),
    B=lq.inputs.matrix("n", "d", scale=(1e-3, 10)),
    sigma_w=lq.inputs.positive(0.2, 5, default=1.0),
    sigma_u=lq.inputs.positive(0.2, 5, default=1.0),
)


def _state_covariance(A: Any, B: Any, T: int, sigma_w: Any, sigma_u: Any) -> np.ndarray:
    return gramian(A, sigma_u**2 * (B @ B.T) + sigma_w**2 * np.eye(len(A)), T)


def _assume_enough(n: int, d: int, N: int, delta: float) -> None:
    lq.assume(lq.ge(N, SAMPLES(n=n, d=d, delta=delta)), "N ≥ 8(n + d) + 16 log(4/δ)")


@lq.whp(
    ROLLOUTS,
    delta="delta",
    id="prop-3.1.1",
    source="Tu (2019), Proposition 3.1.1",
    latex=r"\|\hat{A} - A\| \leq \frac{16 \sigma_w}{\sqrt{\lambda_{\min}(\sigma_u^2 G_T G_T^\top + "
    r"\sigma_w^2 F_T F_T^\top)}} \sqrt{\frac{(n + 2d) \log(36/\delta)}{N}}, \quad \|\hat{B} - B\| \leq "
    r"\frac{16 \sigma_w}{\sigma_u} \sqrt{\frac{(n + 2d) \log(36/\delta)}{N}}",
    reading="The text lists the inputs from t = 1, but G_T has T blocks, so u₀ is taken to be random too. "
    "prop-3.1.1/step-inputs checks the other reading.",
    uses=[f"prop-3.1.1/step-{word}" for word in ("covariance", "regression", "dimension")],
    batch=256,
)
def last_samples(
    A: Any,
    B: Any,
    T: int,
    N: int,
    delta: float,
    sigma_w: float,
    sigma_u: float,
    trials: int,
    rng: np.random.Generator,
) -> dict[str, lq.Relation]:
    """The last steps of N rollouts identify (A, B) at the rate 1/√N.

    Run N ≥ 8(n + d) + 16 log(4/δ) rollouts from x₀ = 0 with inputs N(0, σ_u²I), and regress x_{T+1} on
    (x_T, u_T). Let λ be the least eigenvalue of σ_u²G_TG_Tᵀ + σ_w²F_TF_Tᵀ, the covariance of x_T, and let
    c = 16 σ_w √((n + 2d) log(36/δ) / N). With probability 1 − δ, ‖Â − A‖ ≤ c/√λ and ‖B̂ − B‖ ≤ c/σ_u.
    """
    n, d = B.shape
    _assume_enough(n, d, N, delta)
    excitations = lambda_min(_state_covariance(A, B, T, sigma_w, sigma_u)), sigma_u**2
    bound_A, bound_B = (ERROR(sigma_w=sigma_w, excitation=e, n=n, d=d, N=N, delta=delta) for e in excitations)
    A_hat, B_hat = identify_from_last_samples(
        A, B, rollouts=N, horizon=T, rng=rng, trials=trials, sigma_w=sigma_w, sigma_u=sigma_u
    )
    return {"‖Â − A‖": lq.le(norms(A_hat - A), bound_A), "‖B̂ − B‖": lq.le(norms(B_hat - B), bound_B)}


_PROOF = "Tu (2019), proof of Proposition 3.1.1"


@lq.claim(
    ROLLOUTS.extend("systems with n, d ≤ 4 and ‖A‖ ≤ 2, and T ≤ 6", n=(1, 4), d=(1, 4)),
    id="prop-3.1.1/step-covariance",
    source=_PROOF,
    latex=r"\mathrm{Cov}(x_T) = \sigma_u^2 G_T G_T^\top + \sigma_w^2 F_T F_T^\top",
    effort=0.05,
)
def step_covariance(A: Any, B: Any, T: int, sigma_w: Any, sigma_u: Any) -> lq.Relation:
    """The covariance of x_T is a sum of two controllability Gramians.

    With F_T = [A^(T−1), ..., A, I] and G_T = [A^(T−1)B, ..., AB, B], propagating the covariance from x₀ = 0
    gives σ_u²G_TG_Tᵀ + σ_w²F_TF_Tᵀ, as in (3.1.6).
    """
    powers = [np.linalg.matrix_power(A, k) for k in reversed(range(T))]
    F, G = np.hstack(powers), np.hstack([power @ B for power in powers])
    return lq.eq(_state_covariance(A, B, T, sigma_w, sigma_u), sigma_u**2 * G @ G.T + sigma_w**2 * F @ F.T)


@lq.whp(
    ROLLOUTS.extend(
        "systems with n, d ≤ 2, ‖A‖ ≤ 2 and ‖B‖ from 1 to 1e5, and T ≤ 2",
        n=(1, 2),
        d=(1, 2),
        T=lq.inputs.integer(1, 2, default=1),
        B=lq.inputs.matrix("n", "d", scale=(1, 1e5)),
    ),
    delta="delta",
    id="prop-3.1.1/step-inputs",
    source="Tu (2019), Proposition 3.1.1",
    latex=r"u_0 = 0 \Rightarrow \|\hat{A} - A\| \leq \frac{16 \sigma_w}{\sqrt{\lambda_{\min}(\sigma_u^2 G_T "
    r"G_T^\top + \sigma_w^2 F_T F_T^\top)}} \sqrt{\frac{(n + 2d) \log(36/\delta)}{N}}",
    reading="Only the listed inputs u₁, ..., u_T are applied. The error is drawn from its exact law.",
    erratum=lq.Erratum(
        "typo",
        "The inputs are listed from t = 1, but the first block of G_T is the effect of u₀. Without u₀, and "
        "with T = 1, B = 1000, N = 100, δ = 0.1 and unit noise, the median error is ten times the bound. "
        "With inputs from t = 0, as (3.1.6) assumes, the proposition holds.",
        "prop-3.1.1",
    ),
    witness={"A": 0.5, "B": 1000, "T": 1, "N": 100, "delta": 0.1, "sigma_w": 1, "sigma_u": 1},
    effort=0.3,
    batch=256,
)
def step_inputs(
    A: Any,
    B: Any,
    T: int,
    N: int,
    delta: float,
    sigma_w: float,
    sigma_u: float,
    trials: int,
    rng: np.random.Generator,
) -> lq.Relation:
    """The bound on ‖Â − A‖ holds with inputs from t = 1 only."""
    n, d = B.shape
    _assume_enough(n, d, N, delta)
    actual = sigma_w**2 * gramian(A, np.eye(n), T) + sigma_u**2 * gramian(A, B @ B.T, T - 1)
    errors = solve(cholesky(actual).T, np.eye(n, n + d)) @ regression_errors(rng, trials, N, n + d, n)
    stated = lambda_min(_state_covariance(A, B, T, sigma_w, sigma_u))
    return lq.le(
        sigma_w * norms(errors), ERROR(sigma_w=sigma_w, excitation=stated, n=n, d=d, N=N, delta=delta)
    )


def _step(word: str, share: int, **options: Any) -> Any:
    """A step that may fail with probability δ/`share`, on whitened data drawn from its exact law."""
    return lq.whp(
        SIZES.extend(risk=lambda delta: delta / share),
        delta="risk",
        id=f"prop-3.1.1/step-{word}",
        source=_PROOF,
        reading="The regressors are whitened and σ_w = 1, which loses no generality. The measured side is "
        "drawn from its exact law, by Bartlett's decomposition.",
        effort=0.3,
        batch=256,
        **options,
    )


@_step(
    "gram",
    4,
    latex=r"\sqrt{\lambda_{\min}(X^\top X)} \geq \sqrt{N}/2",
    uses=["lem-3.1.3", "prop-3.1.1/algebra"],
)
def step_gram(n: int, d: int, N: int, delta: float, trials: int, rng: np.random.Generator) -> lq.Relation:
    """With probability 1 − δ/4, the regressors have √λ_min(XᵀX) ≥ √N/2."""
    _assume_enough(n, d, N, delta)
    return lq.ge(least_singular_values(rng, trials, N, n + d), GRAM(N=N))


@_step("cross", 4, latex=r"\|X^\top W\| \leq 4 \sqrt{N (2n + d) \log(36/\delta)}", uses=["lem-3.1.2"])
def step_cross(n: int, d: int, N: int, delta: float, trials: int, rng: np.random.Generator) -> lq.Relation:
    """With probability 1 − δ/4, ‖XᵀW‖ ≤ 4 √(N (2n + d) log(36/δ))."""
    _assume_enough(n, d, N, delta)
    return lq.le(
        product_norms(rng, trials, N, n + d, n), PRODUCT(f=1, g=1, N=N, m=n + d, n=n, delta=delta / 4)
    )


def _from_regression(n: int, d: int, N: int, delta: Any) -> Any:
    """Proposition 3.1.4's bound for n + d regressors and n outputs, at δ/2."""
    return REGRESSION(sigma_w=1, q=1, n=n + d, p=n, N=N, delta=delta / 2)


@_step(
    "regression",
    2,
    latex=r"\|E\| \leq 16 \sqrt{(2n + d) \log(36/\delta) / N}",
    uses=["prop-3.1.4", "prop-3.1.1/step-gram", "prop-3.1.1/step-cross"],
)
def step_regression(
    n: int, d: int, N: int, delta: float, trials: int, rng: np.random.Generator
) -> lq.Relation:
    """With probability 1 − δ/2, the error is at most 16 √((2n + d) log(36/δ)/N)."""
    _assume_enough(n, d, N, delta)
    return lq.le(norms(regression_errors(rng, trials, N, n + d, n)), _from_regression(n, d, N, delta))


@lq.claim(
    SIZES,
    id="prop-3.1.1/step-dimension",
    source=_PROOF,
    latex=r"16 \sqrt{(2n + d) \log(36/\delta) / N} \leq 16 \sqrt{(n + 2d) \log(36/\delta) / N}",
    uses=["prop-3.1.4"],
    erratum=lq.Erratum(
        "proof step",
        "With n + d regressors and n outputs, Proposition 3.1.4 gives 2n + d where n + 2d is printed, and "
        "that is larger whenever n > d, as at n = 2, d = 1. The bounds differ by less than √2, which the "
        "slack in the constant 16 absorbs.",
        "prop-3.1.1",
    ),
    witness={"n": 2, "d": 1, "N": 100, "delta": 0.5},
    effort=0.05,
)
def step_dimension(n: int, d: int, N: int, delta: Any) -> lq.Relation:
    """The bound from Proposition 3.1.4 is at most the printed one."""
    _assume_enough(n, d, N, delta)
    return lq.le(_from_regression(n, d, N, delta), ERROR(sigma_w=1, excitation=1, n=n, d=d, N=N, delta=delta))


@lq.symbolic(
    {"a": (0, sympy.oo), "b": (0, sympy.oo)},
    id="prop-3.1.1/algebra",
    source=_PROOF,
    latex=r"4 (\sqrt{n + d} + \sqrt{2 \log(4/\delta)})^2 \leq 8 (n + d) + 16 \log(4/\delta)",
)
def algebra(a: Any, b: Any) -> lq.Relation:
    """The least N allowed makes Lemma 3.1.3's bound at least √N/2.

    With a = √(n + d) and b = √(2 log(4/δ)), √N − a − b ≥ √N/2 once N ≥ 4(a + b)², and the hypothesis asks
    for no less.
    """
    least = SAMPLES.expr.subs({_n: a**2 / 2, _d: a**2 / 2, _delta: 4 * sympy.exp(-(b**2) / 2)})
    return lq.le(4 * (a + b) ** 2, least)
