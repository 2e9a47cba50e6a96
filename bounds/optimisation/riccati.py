"""Lemmas 6.2.19 and 6.2.20: the Riccati equation with no input cost, and the derivative of its solution."""

import numpy as np
import sympy

import lqrcheck as lq
from lqrcheck.linalg import cholesky, dare, dlyap, eigvalsh, inv, lambda_min, lqr_gain, norm, sigma_min, solve

from .. import THESIS

Matrix = np.ndarray

_norm_S, _norm_A = sympy.symbols("norm_S norm_A", positive=True)
VALUE_BOUND = lq.Formula(_norm_S / (1 - _norm_A**2), {"norm_S": r"\|S\|", "norm_A": r"\|A\|"})

_INTENDED = "The hypothesis V ≻ 0 is read as S ≻ 0; see lem-6.2.19/a."
_SYSTEMS = lq.families.lqr(n=(1, 4), margin=1e-4, coupling=10, scale=100)
_SEMIDEFINITE = lq.inputs.psd("n", scale=(1e-2, 1e2), condition=100)


def _full_rank(B: Matrix, draw: lq.Draw) -> Matrix:
    """Raise the small singular values of B to a share of the largest."""
    left, values, right = np.linalg.svd(B, full_matrices=False)
    return (left * np.maximum(values, values[0] * draw.real("floor", 1e-2, 1, log=True))) @ right


PAIRS = _SYSTEMS.extend(
    "stabilisable systems with d ≤ n ≤ 4, B of full column rank and margin ≥ 0.0001",
    d=lq.inputs.up_to("n"),
    B=_SYSTEMS["B"].map(_full_rank).requiring(lambda B: sigma_min(B) > 0, "has full column rank"),
    K=_SYSTEMS["K"].with_default(lambda A, B: lqr_gain(A, B, np.eye(len(A)), np.eye(B.shape[1]))),
    # It takes K, whose standing hypothesis is the certificate that (A, B) is stabilisable.
    V=lq.Input(lambda A, B, S, K: dare(A, B, S, np.zeros((len(K), len(K)))), ("n", "n")),
    X=lq.inputs.psd("n", scale=(1e-3, 1e3), condition=1e3, definite=True).with_default(lambda S: S),
)


def riccati_map(A: Matrix, B: Matrix, S: Matrix, X: Matrix) -> Matrix:
    """Return the right side of (6.2.17) at X, as S + LᵀXL with L = A - B(BᵀXB)⁻¹BᵀXA."""
    L = A - B @ solve(B.T @ X @ B, B.T @ X @ A)
    return S + L.T @ X @ L


@lq.claim(
    PAIRS.extend(S=_SEMIDEFINITE),
    id=THESIS.statement("lem-6.2.19/a"),
    latex=r"V = A^\top VA - A^\top VB(B^\top VB)^{-1}B^\top VA + S,\quad V \succ 0",
    reading="The hypothesis reads V ≻ 0, where V is the unknown, so S ≻ 0 is probably meant. Taken "
    "literally it assumes that a definite solution exists, and is not false. It is checked so here, on the "
    "stabilising solution for a semidefinite S. The intended statement is lem-6.2.19/a-corrected.",
    effort=0.05,
)
def exists(A: Matrix, B: Matrix, S: Matrix, V: Matrix) -> lq.Relation:
    """The Riccati equation with R = 0 has a positive definite solution.

    The hypotheses are that V ≻ 0, (A, B) is stabilisable and B has full column rank.
    """
    lq.assume(lq.lt(0, lambda_min(V)), "V ≻ 0")
    return lq.eq(riccati_map(A, B, S, V), V)


@exists.restated(
    family=PAIRS,
    id=THESIS.statement("lem-6.2.19/a-corrected", at="Lemma 6.2.19, corrected"),
    repairs="lem-6.2.19/a",
    reading="",
)
def exists_corrected(A: Matrix, B: Matrix, S: Matrix, V: Matrix) -> dict[str, lq.Relation]:
    """With S ≻ 0 in place of V ≻ 0, the Riccati equation with R = 0 has a positive definite solution."""
    positive = lq.eq(int((eigvalsh(V) > 0).sum()), len(V))
    return {"positive eigenvalues": positive, "equation": lq.eq(riccati_map(A, B, S, V), V)}


@lq.claim(
    PAIRS,
    id=THESIS.statement("lem-6.2.19/b"),
    latex=r"\|\mathcal{R}(X) - V\|_V + \lambda_{\min}(V^{-1}S)\,\|X - V\|_V \leq \|X - V\|_V",
    reading="Uniqueness is checked in a form that a search can break: the right side ℛ of (6.2.17) moves "
    "every X ≻ 0 strictly closer to V, in the norm ‖E‖_V = ‖V^(-1/2) E V^(-1/2)‖. " + _INTENDED,
    effort=0.05,
)
def unique(A: Matrix, B: Matrix, S: Matrix, V: Matrix, X: Matrix) -> lq.Relation:
    """The positive definite solution with R = 0 is unique.

    No X ≻ 0 other than V solves X = AᵀXA - AᵀXB(BᵀXB)⁻¹BᵀXA + S.
    """
    root = inv(cholesky(V))
    before, after = (norm(root @ (Y - V) @ root.T) for Y in (X, riccati_map(A, B, S, X)))
    return lq.le(after + lambda_min(root @ S @ root.T) * before, before)


@unique.restated(id=THESIS.statement("lem-6.2.19/c"), latex=r"V \succeq S", reading=_INTENDED)
def above_cost(S: Matrix, V: Matrix) -> lq.Relation:
    """The positive definite Riccati solution with R = 0 is at least the state cost."""
    return lq.psd_le(S, V)


def _contracted(A: Matrix, draw: lq.Draw) -> Matrix:
    return A * (1 - draw.real("margin", 1e-4, 1, log=True))


@lq.claim(
    PAIRS.extend(
        "contractions with d ≤ n ≤ 4 and B of full column rank",
        A=lq.inputs.matrix("n", "n", scale=(1, 1)).map(_contracted),
        K=lambda B: 0 * B.T,
    ),
    id=THESIS.statement("lem-6.2.19/d"),
    latex=[r"\|V\| \leq", VALUE_BOUND, r"\quad\text{if}\quad \|A\| < 1"],
    reading=_INTENDED,
    effort=0.1,
)
def below_open_loop(A: Matrix, S: Matrix, V: Matrix) -> lq.Relation:
    """The positive definite Riccati solution with R = 0 is bounded for a contraction."""
    lq.assume(lq.lt(norm(A), 1), "‖A‖ < 1")
    return lq.le(norm(V), VALUE_BOUND(norm_S=norm(S), norm_A=norm(A)))


_INPUT_COST = lq.inputs.psd("d", scale=(1e-2, 1e2), condition=100)
_STEP = 2.0**-80


def _input_count(draw: lq.Draw, n: int, _singular: str) -> int:
    return draw.integer("value", 1, 3 if _singular == "S" else n)


def _state_cost(draw: lq.Draw, _singular: str) -> Matrix:
    return draw.of("cost", _SEMIDEFINITE if _singular == "S" else _SYSTEMS["S"])


def _input_cost(draw: lq.Draw, _singular: str) -> Matrix:
    if _singular == "S":
        return draw.of("cost", _SYSTEMS["R"])
    return draw.of("cost", _INPUT_COST) * draw.choice("present", (1, 0))


@lq.claim(
    PAIRS.extend(
        "stabilisable systems with n ≤ 3 and d ≤ 3, where S or R may be singular",
        n=(1, 3),
        d=lq.inputs.unconstrained(_input_count, integer=True),
        B=PAIRS["B"].unconstrained(),
        S=_SEMIDEFINITE.drawn(_state_cost),
        R=_INPUT_COST.drawn(_input_cost),
        V=lq.Input(lambda A, B, S, R, K: dare(A, B, S, R), ("n", "n")),
        Delta_A=lq.inputs.matrix("n", "n", scale=(0.1, 1)).with_default(lambda A: np.ones(A.shape)),
        Delta_B=lq.inputs.matrix("n", "d", scale=(0.1, 1)).with_default(lambda B: np.ones(B.shape)),
        _singular=lambda draw: draw.choice("value", ("S", "R")),
    ),
    precision=384,
    id=THESIS.statement("lem-6.2.20"),
    latex=r"DV(\Delta_A, \Delta_B) = \mathrm{dlyap}(L, L^\top V(\Delta_A + \Delta_BK)"
    r" + (\Delta_A + \Delta_BK)^\top VL)",
    reading="The measured side is a central difference with step 2⁻⁸⁰, in balls. V is added to both sides, "
    "because the derivative is zero in the thesis's own application.",
    effort=0.08,
)
def derivative(
    A: Matrix, B: Matrix, S: Matrix, R: Matrix, V: Matrix, Delta_A: Matrix, Delta_B: Matrix
) -> lq.Relation:
    """The derivative of the Riccati solution in (A, B).

    The costs S, R ⪰ 0 have a unique solution V ≻ 0, with optimal gain K and loop L = A + BK.
    """
    lq.assume(lq.lt(0, lambda_min(V)), "V ≻ 0")
    ahead, behind = (dare(A + h * Delta_A, B + h * Delta_B, S, R) for h in (_STEP, -_STEP))
    K = -solve(B.T @ V @ B + R, B.T @ V @ A)
    half = (A + B @ K).T @ V @ (Delta_A + Delta_B @ K)
    return lq.eq(V + (ahead - behind) / (2 * _STEP), V + dlyap(A + B @ K, half + half.T))
