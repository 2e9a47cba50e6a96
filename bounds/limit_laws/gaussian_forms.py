"""Lemmas 6.2.16 and 6.2.17: products of three Gaussian quadratic forms."""

from typing import Any

import numpy as np
import sympy

import lqrcheck as lq

from ..gaussian import gaussian_rule, quadratic_form

t1, t2, t3, t12, t13, t22, t23, t122, t123 = sympy.symbols("t1 t2 t3 t12 t13 t22 t23 t122 t123", real=True)

#: In both formulas, t_ij stands for tr(A_i A_j), and so on.
PRODUCT_MOMENT = lq.Formula(t1 * t2 * t3 + 2 * (t1 * t23 + t2 * t13 + t3 * t12) + 8 * t123)
PRODUCT_FLOOR = lq.Formula(2 * t1 * t22 + 4 * t122)

_FORM = lq.inputs.symmetric("n", scale=(1e-3, 1e3))
FORMS = lq.Family("symmetric matrices with n in (1, 4)", n=(1, 4), A_1=_FORM, A_2=_FORM, A_3=_FORM)

_EXACT = "The expectation is computed exactly, by Gauss–Hermite quadrature."


def product_moment(A_1: np.ndarray, A_2: np.ndarray, A_3: np.ndarray) -> Any:
    """Return E[gᵀA₁g · gᵀA₂g · gᵀA₃g] for g ~ N(0, I)."""
    g, weights = gaussian_rule(A_1[0, 0] ** 0 * np.eye(len(A_1)), points=4)
    return weights @ (quadratic_form(A_1, g) * quadratic_form(A_2, g) * quadratic_form(A_3, g))


@lq.claim(
    FORMS,
    id="lem-6.2.16",
    source="Tu (2019), Lemma 6.2.16",
    latex=r"\mathbb{E}\prod_i g^\top A_i g = \prod_i \mathrm{tr} A_i"
    r" + 2\sum_{\mathrm{cyclic}} \mathrm{tr} A_1\,\mathrm{tr}(A_2A_3) + 8\,\mathrm{tr}(A_1A_2A_3)",
    reading=_EXACT,
    effort=0.05,
)
def three_forms(A_1: np.ndarray, A_2: np.ndarray, A_3: np.ndarray) -> lq.Relation:
    """The mean of a product of three Gaussian quadratic forms.

    For g ~ N(0, I) and symmetric A₁, A₂, A₃, E[gᵀA₁g · gᵀA₂g · gᵀA₃g] is tr A₁ tr A₂ tr A₃
    + 2(tr A₁ tr A₂A₃ + tr A₂ tr A₁A₃ + tr A₃ tr A₁A₂) + 8 tr A₁A₂A₃.
    """
    products = {"t1": A_1, "t2": A_2, "t3": A_3, "t12": A_1 @ A_2, "t13": A_1 @ A_3, "t23": A_2 @ A_3}
    traces = {name: np.trace(M) for name, M in products.items()}
    return lq.eq(product_moment(A_1, A_2, A_3), PRODUCT_MOMENT(**traces, t123=np.trace(A_1 @ A_2 @ A_3)))


@lq.claim(
    FORMS.extend(A_1=lq.inputs.psd("n", scale=(1e-3, 1e3))),
    id="lem-6.2.17",
    source="Tu (2019), Lemma 6.2.17",
    latex=r"\mathbb{E}[g^\top A_1 g\,(g^\top A_2 g)^2] \geq"
    r" 2\,\mathrm{tr} A_1\,\mathrm{tr}(A_2^2) + 4\,\mathrm{tr}(A_1A_2^2)",
    reading=_EXACT,
    uses=["lem-6.2.16"],
    effort=0.3,
)
def three_forms_floor(A_1: np.ndarray, A_2: np.ndarray) -> lq.Relation:
    """A lower bound on a product of Gaussian quadratic forms.

    For g ~ N(0, I), A₁ ⪰ 0 and symmetric A₂, E[gᵀA₁g (gᵀA₂g)²] ≥ 2 tr A₁ tr A₂² + 4 tr A₁A₂².
    """
    square = A_2 @ A_2
    floor = PRODUCT_FLOOR(t1=np.trace(A_1), t22=np.trace(square), t122=np.trace(A_1 @ square))
    return lq.ge(product_moment(A_1, A_2, A_2), floor)
