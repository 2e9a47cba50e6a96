"""Proposition 3.1.1, on identification from the last step of independent rollouts, and its proof."""

import math
from typing import Any

import numpy as np
import sympy
from numpy.random import Generator

import lqrcheck as lq
from lqrcheck.algorithms import identify_from_last_samples
from lqrcheck.linalg import lambda_min
from lqrcheck.systems import controllability_matrix, gramian, noise_covariance

from .. import THESIS
from . import laws, regression

_N, _n, _d, _delta, _sigma_w, _excitation = sympy.symbols("N n d delta sigma_w excitation", positive=True)
SAMPLES = lq.Formula(8 * (_n + _d) + 16 * sympy.log(4 / _delta))
ERROR = lq.Formula(
    16 * _sigma_w * sympy.sqrt((_n + 2 * _d) * sympy.log(36 / _delta) / (_N * _excitation)),
    {"excitation": r"\lambda"},
)
GRAM = lq.Formula(sympy.sqrt(_N) / 2)
_IF_ENOUGH = (r"\quad\text{if}\quad N \geq", SAMPLES)
_MOST_SIMULATED = 50_000


def _least(n: int, d: int, delta: float) -> int:
    return math.ceil(SAMPLES(n=n, d=d, delta=delta))


SIZES = lq.Family(
    "n, d ≤ 20, and N from the least allowed to 1e4 times that",
    n=lq.inputs.integer(1, 20, log=True),
    d=lq.inputs.integer(1, 20, log=True),
    delta=laws.DELTA,
    N=laws.sample_size(_least, 1e4).with_default(_least),
)
ROLLOUTS = SIZES.extend(
    "systems with n ≤ 20, d ≤ 1e6 and ‖A‖ ≤ 2, T ≤ 6, and N from the least allowed to 1e8 times that",
    idle=lq.inputs.integer(0, 10**6, default=0).drawn(lambda draw: int(1 / draw.share("share", 1e-6)) - 1),
    N=laws.sample_size(lambda n, d, idle, delta: _least(n, d + idle, delta), 1e8).with_default(
        lambda n, d, idle, delta: _least(n, d + idle, delta)
    ),
    T=lq.inputs.integer(1, 6, default=6),
    A=lq.inputs.matrix("n", "n", scale=(1e-2, 2)),
    B=lq.inputs.matrix("n", "d", scale=(1e-3, 10)),
    sigma_w=lq.inputs.positive(0.2, 5, default=1.0),
    sigma_u=lq.inputs.positive(0.2, 5, default=1.0),
).moving(idle="B").as_plant()  # fmt: skip


def _final_covariance(A: Any, B: Any, T: int, sigma_w: Any, sigma_u: Any) -> np.ndarray:
    return gramian(A, noise_covariance(B, sigma_w, sigma_u), T)


def _assume_enough(n: int, d: int, N: int, delta: float) -> None:
    lq.assume(lq.ge(N, SAMPLES(n=n, d=d, delta=delta)), "N ≥ 8(n + d) + 16 log(4/δ)")


@lq.whp(
    ROLLOUTS,
    delta="delta",
    id=THESIS.statement("prop-3.1.1"),
    latex=[
        r"\|\hat{A} - A\|, \|\hat{B} - B\| \leq", ERROR, r"\quad\text{with}\quad \lambda = \lambda_{\min}("
        r"\sigma_u^2 G_T G_T^\top + \sigma_w^2 F_T F_T^\top),\ \sigma_u^2 \text{ respectively,}", *_IF_ENOUGH,
    ],
    reading="The text lists the inputs from t = 1, but G_T has T blocks, so u₀ is taken to be random too. "
    "prop-3.1.1/step-inputs checks the other reading. B has `idle` further columns of zeros, which count "
    f"towards d. The rollouts are simulated if it has none and N(n + d) ≤ {_MOST_SIMULATED}. Otherwise "
    "the errors are drawn from their exact joint law.",
    uses=[f"prop-3.1.1/step-{word}" for word in ("covariance", "regression", "dimension")],
    batch=256,
)  # fmt: skip
def last_samples(
    A: Any, B: Any, T: int, N: int, delta: float, sigma_w: float, sigma_u: float, trials: int, rng: Generator,
    idle: int = 0,
) -> dict[str, lq.Relation]:  # fmt: skip
    """The last steps of N rollouts identify (A, B) at the rate 1/√N.

    Run N rollouts from x₀ = 0 with inputs N(0, σ_u²I), and regress x_{T+1} on (x_T, u_T). With probability
    1 − δ, both bounds hold. The matrix in the bound for Â is the covariance of x_T.
    """
    n, d, Sigma = len(A), B.shape[1] + idle, _final_covariance(A, B, T, sigma_w, sigma_u)
    _assume_enough(n, d, N, delta)
    if idle or N * (n + d) > _MOST_SIMULATED:
        error_A, error_B = (sigma_w * e for e in laws.model_errors(rng, trials, N, Sigma, d, sigma_u))
    else:
        A_hat, B_hat = identify_from_last_samples(
            A, B, rollouts=N, horizon=T, rng=rng, trials=trials, sigma_w=sigma_w, sigma_u=sigma_u
        )
        error_A, error_B = laws.norms(A_hat - A), laws.norms(B_hat - B)
    excitations = lambda_min(Sigma), sigma_u**2
    bound_A, bound_B = (ERROR(sigma_w=sigma_w, excitation=e, n=n, d=d, N=N, delta=delta) for e in excitations)
    return {"‖Â − A‖": lq.le(error_A, bound_A), "‖B̂ − B‖": lq.le(error_B, bound_B)}


@lq.rate(
    SIZES.extend("d = 1 and δ = 0.1", d=1, delta=0.1, Sigma=lq.Input(lambda n: np.eye(n), ("n", "n"))),
    along={"n": [1, 3, 8, 24, 64]},
    delta=0.1,
    id=THESIS.companion("prop-3.1.1/step-states"),
    latex=[r"\|\hat{A} - A\| \lesssim", ERROR],
    reading="The constant 16 would hide a wrong power of n up to some hundreds of states, so this follows "
    "the growth of the error, from its exact law. Cov(x_T) = I is the worst case for λ = 1.",
    batch=64,
)
def step_states(Sigma: Any, d: int, N: int, delta: float, trials: int, rng: Generator) -> lq.Relation:
    """The error grows with the number of states no faster than its bound."""
    error, _ = laws.model_errors(rng, trials, N, Sigma, d, 1)
    return lq.le(error, ERROR(sigma_w=1, excitation=1, n=len(Sigma), d=d, N=N, delta=delta))


@lq.claim(
    ROLLOUTS.extend("systems with n, d ≤ 4 and ‖A‖ ≤ 2, and T ≤ 6", n=(1, 4), d=(1, 4)),
    id=THESIS.step("prop-3.1.1/step-covariance"),
    latex=r"\mathrm{Cov}(x_T) = \sigma_u^2 G_T G_T^\top + \sigma_w^2 F_T F_T^\top",
    effort=0.05,
)
def step_covariance(A: Any, B: Any, T: int, sigma_w: Any, sigma_u: Any) -> lq.Relation:
    """The covariance of x_T is a sum of two controllability Gramians.

    This is (3.1.6), for x₀ = 0, F_T = [A^(T−1), ..., A, I] and G_T = [A^(T−1)B, ..., AB, B].
    """
    F, G = controllability_matrix(A, np.eye(len(A)), T), controllability_matrix(A, B, T)
    return lq.eq(_final_covariance(A, B, T, sigma_w, sigma_u), sigma_u**2 * G @ G.T + sigma_w**2 * F @ F.T)


@last_samples.restated(
    family=ROLLOUTS.extend(
        "systems with n, d ≤ 2, ‖A‖ ≤ 2 and ‖B‖ from 1 to 1e5, and T ≤ 2",
        n=(1, 2),
        d=(1, 2),
        idle=0,
        T=lq.inputs.integer(1, 2, default=1),
        B=lq.inputs.matrix("n", "d", scale=(1, 1e5)),
    ),
    id=THESIS.companion("prop-3.1.1/step-inputs"),
    latex=[r"u_0 = 0 \Rightarrow \|\hat{A} - A\| \leq", ERROR, *_IF_ENOUGH],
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
)
def step_inputs(
    A: Any, B: Any, T: int, N: int, delta: float, sigma_w: float, sigma_u: float, trials: int, rng: Generator
) -> lq.Relation:
    """The bound on ‖Â − A‖ holds with inputs from t = 1 only.

    The probability is still 1 − δ, and λ the least eigenvalue of σ_u²G_TG_Tᵀ + σ_w²F_TF_Tᵀ.
    """
    n, d = B.shape
    _assume_enough(n, d, N, delta)
    Sigma = laws.late_start_covariance(A, B, T, sigma_w, sigma_u)
    error, _ = laws.model_errors(rng, trials, N, Sigma, d, sigma_u)
    stated = lambda_min(_final_covariance(A, B, T, sigma_w, sigma_u))
    return lq.le(sigma_w * error, ERROR(sigma_w=sigma_w, excitation=stated, n=n, d=d, N=N, delta=delta))


@lq.whp(
    SIZES.extend(risk=lambda delta: delta / 4),
    delta="risk",
    id=THESIS.step("prop-3.1.1/step-gram"),
    latex=[r"\sqrt{\lambda_{\min}(X^\top X)} \geq", GRAM, *_IF_ENOUGH],
    reading="The regressors are whitened and σ_w = 1, which loses no generality. The measured side is "
    "drawn from its exact law, by Bartlett's decomposition.",
    uses=["lem-3.1.3", "prop-3.1.1/algebra"],
    effort=0.3,
    batch=256,
)
def step_gram(n: int, d: int, N: int, delta: float, trials: int, rng: Generator) -> lq.Relation:
    """With probability 1 − δ/4, the regressors have √λ_min(XᵀX) ≥ √N/2."""
    _assume_enough(n, d, N, delta)
    return lq.ge(laws.least_singular_values(rng, trials, N, n + d), GRAM(N=N))


@step_gram.restated(
    id=THESIS.step("prop-3.1.1/step-cross"),
    latex=[r"\|X^\top W\| \leq", regression.PRODUCT, r"\text{ at } m = n + d,\ \delta \mapsto \delta/4"],
    uses=["lem-3.1.2"],
)
def step_cross(n: int, d: int, N: int, delta: float, trials: int, rng: Generator) -> lq.Relation:
    """With probability 1 − δ/4, ‖XᵀW‖ ≤ 4 √(N (2n + d) log(36/δ)).

    This is Lemma 3.1.2 for the regressors X and the noise W, with Σ_f = I and Σ_g = I.
    """
    _assume_enough(n, d, N, delta)
    measured = laws.product_norms(rng, trials, N, n + d, n)
    return lq.le(measured, regression.PRODUCT(f=1, g=1, N=N, m=n + d, n=n, delta=delta / 4))


def _as_regression(n: Any, d: Any, N: Any, delta: Any) -> dict[str, Any]:
    """The terms of Proposition 3.1.4's bound for n + d whitened regressors and n outputs, at δ/2."""
    return {"sigma_w": 1, "q": 1, "n": n + d, "p": n, "N": N, "delta": delta / 2}


@step_gram.restated(
    family=SIZES.extend(risk=lambda delta: delta / 2),
    id=THESIS.step("prop-3.1.1/step-regression"),
    latex=[r"\|E\| \leq", regression.ERROR, r"\text{ at } (n, p, \delta) \mapsto (n + d, n, \delta/2)"],
    uses=["prop-3.1.4", "prop-3.1.1/step-gram", "prop-3.1.1/step-cross"],
)
def step_regression(n: int, d: int, N: int, delta: float, trials: int, rng: Generator) -> lq.Relation:
    """With probability 1 − δ/2, the error is at most 16 √((2n + d) log(36/δ)/N).

    This is Proposition 3.1.4 for n + d regressors and n outputs, with Q = Σ = I.
    """
    _assume_enough(n, d, N, delta)
    measured = laws.norms(laws.regression_errors(rng, trials, N, n + d, n))
    return lq.le(measured, regression.ERROR(**_as_regression(n, d, N, delta)))


@lq.claim(
    SIZES,
    id=THESIS.step("prop-3.1.1/step-dimension"),
    latex=[sympy.latex(regression.ERROR.at(**_as_regression(_n, _d, _N, _delta))), r"\leq", ERROR],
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
    """The bound from Proposition 3.1.4 is at most the printed one.

    Both are taken at σ_w = 1, for whitened regressors, so λ = 1.
    """
    _assume_enough(n, d, N, delta)
    derived = regression.ERROR(**_as_regression(n, d, N, delta))
    return lq.le(derived, ERROR(sigma_w=1, excitation=1, n=n, d=d, N=N, delta=delta))


@lq.symbolic(
    {"a": (0, sympy.oo), "b": (0, sympy.oo)},
    id=THESIS.step("prop-3.1.1/algebra"),
    latex=[r"4 (\sqrt{n + d} + \sqrt{2 \log(4/\delta)})^2 \leq", SAMPLES],
)
def algebra(a: Any, b: Any) -> lq.Relation:
    """The least N allowed makes Lemma 3.1.3's bound at least √N/2.

    With a = √(n + d) and b = √(2 log(4/δ)), √N − a − b ≥ √N/2 once N ≥ 4(a + b)², and the hypothesis asks
    for no less.
    """
    return lq.le(4 * (a + b) ** 2, SAMPLES.at(n=a**2 / 2, d=a**2 / 2, delta=4 * sympy.exp(-(b**2) / 2)))
