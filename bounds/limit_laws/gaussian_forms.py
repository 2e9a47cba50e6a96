"""Lemmas 6.2.16 and 6.2.17: products of three Gaussian quadratic forms."""

from typing import Any

import numpy as np
import sympy

import lqrcheck as lq

from .. import THESIS
from ..gaussian import gaussian_rule, quadratic_form

_WORDS = ["1", "2", "3", "12", "13", "22", "23", "122", "123"]
t1, t2, t3, t12, t13, t22, t23, t122, t123 = (sympy.Symbol(f"t{word}", real=True) for word in _WORDS)
_TRACES = {f"t{word}": rf"\mathrm{{tr}}(A_{' A_'.join(word)})" for word in _WORDS}
PRODUCT_MOMENT = lq.Formula(t1 * t2 * t3 + 2 * (t1 * t23 + t2 * t13 + t3 * t12) + 8 * t123, _TRACES)
PRODUCT_FLOOR = lq.Formula(2 * t1 * t22 + 4 * t122, _TRACES)

_FORM = lq.inputs.symmetric("n", scale=(1e-3, 1e3))
FORMS = lq.Family("symmetric matrices with n in (1, 4)", n=(1, 4), A_1=_FORM, A_2=_FORM, A_3=_FORM)


def product_moment(A_1: np.ndarray, A_2: np.ndarray, A_3: np.ndarray) -> Any:
    """Return E[gᵀA₁g · gᵀA₂g · gᵀA₃g] for g ~ N(0, I)."""
    g, weights = gaussian_rule(A_1[0, 0] ** 0 * np.eye(len(A_1)), points=4)
    return weights @ (quadratic_form(A_1, g) * quadratic_form(A_2, g) * quadratic_form(A_3, g))


@lq.claim(
    FORMS,
    id=THESIS.statement("lem-6.2.16"),
    latex=[r"\mathbb{E}\prod_{i=1}^3 g^\top A_i g =", PRODUCT_MOMENT],
    reading="The expectation is computed exactly, by Gauss–Hermite quadrature.",
    effort=0.05,
)
def three_forms(A_1: np.ndarray, A_2: np.ndarray, A_3: np.ndarray) -> lq.Relation:
    """The mean of a product of three Gaussian quadratic forms.

    Here g ~ N(0, I), and A₁, A₂ and A₃ are symmetric.
    """
    products = {"t1": A_1, "t2": A_2, "t3": A_3, "t12": A_1 @ A_2, "t13": A_1 @ A_3, "t23": A_2 @ A_3}
    traces = {name: np.trace(M) for name, M in products.items()}
    return lq.eq(product_moment(A_1, A_2, A_3), PRODUCT_MOMENT(**traces, t123=np.trace(A_1 @ A_2 @ A_3)))


@three_forms.restated(
    family=FORMS.extend(A_1=lq.inputs.psd("n", scale=(1e-3, 1e3))),
    id=THESIS.statement("lem-6.2.17"),
    latex=[r"\mathbb{E}[g^\top A_1 g\,(g^\top A_2 g)^2] \geq", PRODUCT_FLOOR],
    uses=["lem-6.2.16"],
    effort=0.3,
)
def three_forms_floor(A_1: np.ndarray, A_2: np.ndarray) -> lq.Relation:
    """A lower bound on a product of Gaussian quadratic forms.

    Here g ~ N(0, I), A₁ ⪰ 0 and A₂ is symmetric.
    """
    square = A_2 @ A_2
    floor = PRODUCT_FLOOR(t1=np.trace(A_1), t22=np.trace(square), t122=np.trace(A_1 @ square))
    return lq.ge(product_moment(A_1, A_2, A_2), floor)
