"""Lemmas 3.1.2 and 3.1.3 and Proposition 3.1.4: least squares with a Gaussian design."""

import math
from typing import Any

import numpy as np
import sympy
from numpy.random import Generator

import lqrcheck as lq
from lqrcheck.linalg import cholesky, inv, norm

from .. import THESIS
from .laws import DELTA, least_singular_values, norms, product_norms, regression_errors, sample_size

_N, _m, _n, _p, _delta, _f, _g, _sigma_w, _q = sympy.symbols("N m n p delta f g sigma_w q", positive=True)
_NOTATION = {"f": r"\|\Sigma_f\|", "g": r"\|\Sigma_g\|", "q": r"\|Q \Sigma^{-1/2}\|"}
PRODUCT_SAMPLES = lq.Formula(2 * sympy.log(1 / _delta))
PRODUCT = lq.Formula(4 * sympy.sqrt(_f * _g * _N * (_m + _n) * sympy.log(9 / _delta)), _NOTATION)
LEAST = lq.Formula(sympy.sqrt(_N) - sympy.sqrt(_n) - sympy.sqrt(2 * sympy.log(1 / _delta)))
ERROR_SAMPLES = lq.Formula(8 * _n + 16 * sympy.log(2 / _delta))
ERROR = lq.Formula(16 * _sigma_w * _q * sympy.sqrt((_n + _p) * sympy.log(18 / _delta) / _N), _NOTATION)

#: The cost of a trial is cubic in the least of the three sizes, so that one stays this small.
_SMALL = 24
_WIDE = lq.inputs.integer(1, 10**6, log=True)


def _enough(delta: float) -> float:
    return max(1.0, PRODUCT_SAMPLES(delta=delta))


def _any_samples(draw: lq.Draw, m: int, n: int, delta: float) -> int:
    most = _SMALL if min(m, n) > _SMALL else 10**6
    return draw.of("value", sample_size(_enough, most / _enough(delta)))


PRODUCTS = lq.Family(
    f"m, n and N up to 1e6, the least of them at most {_SMALL}",
    m=_WIDE,
    n=_WIDE,
    delta=DELTA,
    N=sample_size(_enough, 1).drawn(_any_samples),
    norm_f=lq.inputs.positive(default=1.0),
    norm_g=lq.inputs.positive(default=1.0),
)


@lq.whp(
    PRODUCTS,
    delta="delta",
    id=THESIS.statement("lem-3.1.2"),
    latex=[r"\|\sum_{k=1}^N f_k g_k^\top\| \leq", PRODUCT, r"\quad\text{if}\quad N \geq", PRODUCT_SAMPLES],
    reading="The covariances are norm_f·I and norm_g·I, the worst case for their norms. The sum's norm "
    "is drawn from its exact law, by Bartlett's decomposition.",
    erratum=lq.Erratum(
        "missing hypothesis",
        "Even one term has norm about √(mn), so N must grow with the dimensions. With m = n = 400, N = 1 "
        "and δ = 0.7 the norm is near 400 and the bound is 181. Adding N ≥ min{m, n} repairs it, and "
        "Proposition 3.1.4 meets that.",
        "lem-3.1.2/corrected",
    ),
    witness={"m": 400, "n": 400, "N": 1, "delta": 0.7},
    batch=128,
)
def product(
    m: int, n: int, N: int, delta: float, norm_f: float, norm_g: float, trials: int, rng: Generator
) -> lq.Relation:
    """A sum of outer products of independent Gaussians grows as √N.

    For independent f_k ~ N(0, Σ_f) in ℝᵐ and g_k ~ N(0, Σ_g) in ℝⁿ, the bound holds with probability 1 − δ.
    """
    lq.assume(lq.ge(N, PRODUCT_SAMPLES(delta=delta)), "N ≥ 2 log(1/δ)")
    measured = math.sqrt(norm_f * norm_g) * product_norms(rng, trials, N, m, n)
    return lq.le(measured, PRODUCT(f=norm_f, g=norm_g, N=N, m=m, n=n, delta=delta))


@product.amended(
    family=PRODUCTS.extend(
        f"m ≤ {_SMALL}, and n and N up to 1e6; the statement is symmetric in m and n",
        m=(1, _SMALL),
        N=sample_size(lambda m, n, delta: max(_enough(delta), min(m, n)), 10**6 / _SMALL),
    )
)
def product_corrected(m: int, n: int, N: int) -> None:
    """The bound on a sum of outer products, given also N ≥ min{m, n}.

    For independent f_k ~ N(0, Σ_f) in ℝᵐ and g_k ~ N(0, Σ_g) in ℝⁿ, it then holds with probability 1 − δ.
    """
    lq.assume(lq.ge(N, min(m, n)), "N ≥ min{m, n}")


@lq.whp(
    lq.Family("n ≤ 48 and N up to 1e6", n=lq.inputs.integer(1, 48, log=True), N=_WIDE, delta=DELTA),
    delta="delta",
    id=THESIS.statement("lem-3.1.3"),
    latex=[r"\sqrt{\lambda_{\min}(X^\top X)} \geq", LEAST],
    reading="XᵀX is drawn from its exact law, by Bartlett's decomposition.",
    batch=128,
)
def least_singular_value(n: int, N: int, delta: float, trials: int, rng: Generator) -> lq.Relation:
    """A tall Gaussian matrix has no small singular value.

    If X is N × n with independent standard normal entries, the bound holds with probability 1 − δ.
    """
    return lq.ge(least_singular_values(rng, trials, N, n), LEAST(N=N, n=n, delta=delta))


@lq.whp(
    lq.Family(
        f"any Σ and Q with n ≤ {_SMALL}, p up to 1e6, and N from the least allowed to 1e4 times that",
        n=lq.inputs.integer(1, _SMALL, log=True),
        p=_WIDE,
        rows=lq.inputs.integer(1, _SMALL, log=True),
        delta=DELTA,
        N=sample_size(lambda n, delta: ERROR_SAMPLES(n=n, delta=delta), 1e4),
        Sigma=lq.inputs.psd("n", definite=True),
        Q=lq.inputs.matrix("rows", "n").with_default(lambda Sigma: np.eye(len(Sigma))),
        sigma_w=lq.inputs.positive(default=1.0),
    ),
    delta="delta",
    id=THESIS.statement("prop-3.1.4"),
    latex=[r"\|QE\| \leq", ERROR, r"\quad\text{if}\quad N \geq", ERROR_SAMPLES],
    reading="‖QE‖ is drawn from its exact law, by Bartlett's decomposition. The proof uses Lemma 3.1.2 only "
    "with N ≥ 8n, where it holds.",
    uses=["lem-3.1.2", "lem-3.1.3"],
    batch=128,
)
def regression(
    Sigma: Any, Q: Any, p: int, N: int, delta: float, sigma_w: float, trials: int, rng: Generator
) -> lq.Relation:
    """Least squares with a Gaussian design errs by O(√((n + p)/N)).

    Let Z have N independent rows N(0, Σ) in ℝⁿ, let W be N × p with independent entries N(0, σ_w²), and let
    E = (ZᵀZ)†ZᵀW. For a fixed Q, the bound holds with probability 1 − δ.
    """
    n, whitened = len(Sigma), Q @ inv(cholesky(Sigma)).T
    lq.assume(lq.ge(N, ERROR_SAMPLES(n=n, delta=delta)), "N ≥ 8n + 16 log(2/δ)")
    measured = sigma_w * norms(whitened @ regression_errors(rng, trials, N, n, p))
    return lq.le(measured, ERROR(sigma_w=sigma_w, q=norm(whitened), n=n, p=p, N=N, delta=delta))
