"""Section 5.2.3: the sub-optimality of robust synthesis, with the steps of its proof."""

from typing import Any, NamedTuple

import numpy as np
import sympy
from numpy import ndarray

import lqrcheck as lq
from lqrcheck.algorithms import (
    Controller,
    average_cost,
    require_synthesis_size,
    robust_gamma,
    robust_iir,
    robust_objective,
)
from lqrcheck.errors import NoSolutionError, NumericalError

from .relative_error import Optimum
from .transfer import Transfer, affine_residual
from .uncertainty import assume_errors, estimated

_zeta, _ROOT_2 = sympy.Symbol("zeta", positive=True), sympy.sqrt(2)
BOUND = lq.Formula(5 * _zeta)
THEOREM_RANGE = lq.Formula(sympy.Rational(1, 5))
LEMMA_RANGE = lq.Formula(1 / (1 + _ROOT_2))
GAMMA_0 = lq.Formula(_ROOT_2 * _zeta / (1 - _zeta))
OBJECTIVE = lq.Formula((1 + _ROOT_2) * _zeta / (1 - (1 + _ROOT_2) * _zeta))

_THEOREM, _LEMMA = "Tu (2019), Theorem 5.2.8", "Tu (2019), Lemma 5.2.9"


def _estimates(largest_zeta: lq.Formula, n: int) -> lq.Family:
    return estimated(lq.families.lqr(n=(1, n)), lambda draw: largest_zeta() / draw["_resolvent"])


_FOR_THEOREM, _FOR_LEMMA = _estimates(THEOREM_RANGE, 4), _estimates(LEMMA_RANGE, 5)


def _theorem_zeta(best: Optimum, error_A: ndarray, error_B: ndarray, eps_A: Any, eps_B: Any) -> Any:
    assume_errors(error_A, error_B, eps_A, eps_B)
    zeta = best.zeta(eps_A, eps_B)
    lq.assume(lq.le(zeta, THEOREM_RANGE()), "ζ ≤ 1/5")
    return zeta


def _lemma_zeta(best: Optimum, error_A: ndarray, error_B: ndarray, eps_A: Any, eps_B: Any) -> Any:
    assume_errors(error_A, error_B, eps_A, eps_B)
    zeta = best.zeta(eps_A, eps_B)
    lq.assume(lq.lt(zeta, LEMMA_RANGE()), "ζ < 1/(1 + √2)")
    return zeta


class _Point(NamedTuple):
    name: str
    objective: float
    controller: Controller


def _points(K: ndarray, *problem: Any) -> tuple[_Point, _Point]:
    """Two points of (5.2.18) for `problem` = (Â, B̂, S, R, ε_A, ε_B): a solver's, and Lemma 5.2.9's."""
    A_hat, B_hat, S, R, eps_A, eps_B = problem
    lemma = _Point(
        "the point of Lemma 5.2.9",
        robust_objective(A_hat, B_hat, S, R, eps_A, eps_B, K),
        Controller.static(K),
    )
    name = "the nominal gain with a two-tap correction"
    try:
        solved = robust_iir(A_hat, B_hat, S, R, eps_A, eps_B)
    except (NoSolutionError, NumericalError):
        lq.note("the semidefinite program gave no point")
        return lemma._replace(name=name, objective=np.inf), lemma
    return _Point(name, solved.objective, solved.controller), lemma


@lq.claim(
    _FOR_THEOREM,
    id="thm-5.2.8",
    source=_THEOREM,
    latex=r"\frac{\sqrt{J(A,B,\mathbf{K})}-\sqrt{J_\star}}{\sqrt{J_\star}}"
    r" \leq 5(\varepsilon_A+\varepsilon_B\|K\|)\|\mathfrak{R}_{A+BK}\|_{\mathcal{H}_\infty}",
    reading="The program (5.2.18) is infinite-dimensional, but the objective of any feasible point bounds "
    "the true cost of its optimum. An instance is confirmed when the better of two points has an objective "
    "within the bound: a semidefinite program's two-tap correction of the nominal gain, and the point of "
    "Lemma 5.2.9. The tightness is that of this approximation's true closed-loop cost. A poor approximation "
    "can make the verdict inconclusive, but cannot refute the theorem.",
    uses=["lem-5.2.7", "lem-5.2.9", "thm-5.2.8/step-synthesis", "thm-5.2.8/step-objective"],
    effort=0.015,
    min_examples=50,
)
def robust_suboptimality(
    A: ndarray, B: ndarray, S: ndarray, R: ndarray, A_hat: ndarray, B_hat: ndarray, eps_A: Any, eps_B: Any
) -> dict[str, lq.Relation]:
    """Robust synthesis is sub-optimal by at most five times ζ.

    Let K be the optimal gain, and ζ = (ε_A + ε_B‖K‖)‖(zI − A − BK)⁻¹‖_H∞ ≤ 1/5. If the errors of (Â, B̂)
    are within ε_A and ε_B, the controller from (5.2.18) with α = ½ has √J ≤ (1 + 5ζ)√J⋆ on (A, B).
    """
    require_synthesis_size(*B.shape)
    best = Optimum(A, B, S, R)
    bound = BOUND(zeta=_theorem_zeta(best, A_hat - A, B_hat - B, eps_A, eps_B))
    solved, lemma = _points(best.K, A_hat, B_hat, S, R, eps_A, eps_B)
    enough = best.within(solved.objective, bound)
    lq.note("the semidefinite program's point was enough" if enough else "Lemma 5.2.9's point was needed")
    better = min(solved, lemma, key=lambda point: point.objective)
    lq.note(f"the lower objective came from {better.name}")
    return best.confirm(*better, bound)


@lq.claim(
    _estimates(THEOREM_RANGE, 2),
    id="thm-5.2.8/step-synthesis",
    source=_THEOREM,
    latex=r"\sqrt{J(A,B,\mathbf{K})} \leq \frac{1}{1-\gamma}\sqrt{J(\hat{A},\hat{B},\mathbf{K})}",
    reading="Checked on the approximation that the theorem's own claim uses. Both sides are shown as errors "
    "relative to √J⋆, so that the tightness compares with the theorem's.",
    uses=["thm-5.2.8/step-inflation", "prop-5.2.5"],
    effort=0.007,
    min_examples=50,
)
def objective_bounds_true_cost(
    A: ndarray, B: ndarray, S: ndarray, R: ndarray, A_hat: ndarray, B_hat: ndarray, eps_A: Any, eps_B: Any
) -> lq.Relation:
    """The synthesised controller's true cost is at most its objective."""
    best = Optimum(A, B, S, R)
    _theorem_zeta(best, A_hat - A, B_hat - B, eps_A, eps_B)
    point = min(_points(best.K, A_hat, B_hat, S, R, eps_A, eps_B), key=lambda point: point.objective)
    return lq.le(best.relative_error(point.controller), best.excess(point.objective))


def _mismatch(best: Optimum, error_A: ndarray, error_B: ndarray) -> Transfer:
    """Δ = −(Δ_A + Δ_B K)(zI − A − BK)⁻¹."""
    return Transfer.resolvent(best.L).times(-error_A - error_B @ best.K)


@lq.claim(
    _FOR_THEOREM,
    id="thm-5.2.8/step-swap",
    source=_THEOREM,
    latex=r"\sqrt{J(\hat{A},\hat{B},K)} \leq \frac{\sqrt{J_\star}}{1-\|\Delta\|_{\mathcal{H}_\infty}}",
    reading="Both sides are shown as errors relative to √J⋆.",
    uses=["thm-5.2.8/step-inflation"],
    effort=0.1,
)
def optimal_gain_on_the_estimate(
    A: ndarray, B: ndarray, S: ndarray, R: ndarray, A_hat: ndarray, B_hat: ndarray, eps_A: Any, eps_B: Any
) -> lq.Relation:
    """The optimal gain costs little more on the estimate than on the truth.

    With Δ = −(Δ_A + Δ_B K)(zI − A − BK)⁻¹, √J(Â, B̂, K) ≤ √J⋆/(1 − ‖Δ‖_H∞).
    """
    best = Optimum(A, B, S, R)
    _theorem_zeta(best, A_hat - A, B_hat - B, eps_A, eps_B)
    size = _mismatch(best, A_hat - A, B_hat - B).hinf()
    return lq.le(best.excess(np.sqrt(average_cost(A_hat, B_hat, S, R, best.K))), size / (1 - size))


@lq.claim(
    _FOR_THEOREM,
    id="thm-5.2.8/step-objective",
    source=_THEOREM,
    latex=r"\frac{\sqrt{J(\hat{A},\hat{B},K)}}{(1-H_{1/2})\sqrt{J_\star}}-1"
    r" \leq \frac{(1+\sqrt{2})\zeta}{1-(1+\sqrt{2})\zeta}",
    uses=["lem-5.2.9", "thm-5.2.8/step-swap", "thm-5.2.8/algebra"],
    effort=0.1,
)
def objective_of_the_feasible_point(
    A: ndarray, B: ndarray, S: ndarray, R: ndarray, A_hat: ndarray, B_hat: ndarray, eps_A: Any, eps_B: Any
) -> lq.Relation:
    """The point of Lemma 5.2.9 has an objective close to √J⋆.

    Its relative excess is at most (1 + √2)ζ/(1 − (1 + √2)ζ). This bounds the optimum of (5.2.18) with
    no solver, so it runs on balls.
    """
    best = Optimum(A, B, S, R)
    zeta = _theorem_zeta(best, A_hat - A, B_hat - B, eps_A, eps_B)
    return lq.le(
        best.excess(robust_objective(A_hat, B_hat, S, R, eps_A, eps_B, best.K)), OBJECTIVE(zeta=zeta)
    )


_SMALL = {"zeta": (0, THEOREM_RANGE.expr)}


@lq.symbolic(
    _SMALL,
    id="thm-5.2.8/step-gamma",
    source=_THEOREM,
    latex=r"\frac{1}{(1-\sqrt{2}\zeta/(1+\zeta))(1-\zeta)} = \frac{1}{1-(1+\sqrt{2})\zeta}",
    erratum=lq.Erratum(
        "proof step",
        "The proof recalls γ₀ as √2ζ/(1 + ζ), with which the identity that follows fails for every ζ > 0. "
        "Lemma 5.2.9 defines γ₀ = √2ζ/(1 − ζ), and with that value the identity and the theorem hold.",
        "thm-5.2.8/algebra",
    ),
)
def recalled_gamma(zeta: sympy.Expr) -> lq.Relation:
    """The proof's last identity, with γ₀ as the proof recalls it."""
    return lq.eq(1 / ((1 - _ROOT_2 * zeta / (1 + zeta)) * (1 - zeta)) - 1, OBJECTIVE.expr.subs(_zeta, zeta))


@lq.symbolic(
    _SMALL | {"root": (0, 1.5)},
    id="thm-5.2.8/algebra",
    source=_THEOREM,
    latex=r"\frac{1}{(1-\gamma_0)(1-\zeta)}-1 = \frac{(1+\sqrt{2})\zeta}{1-(1+\sqrt{2})\zeta} \leq 5\zeta",
    reading="Proved for any `root` below 3/2 in place of √2.",
)
def closing_algebra(zeta: sympy.Expr, root: sympy.Expr) -> list[lq.Relation]:
    """For ζ < 1/5, 1/((1 − γ₀)(1 − ζ)) − 1 is at most 5ζ."""
    gamma, objective, bound = (f.expr.subs({_ROOT_2: root, _zeta: zeta}) for f in (GAMMA_0, OBJECTIVE, BOUND))
    return [lq.eq(1 / ((1 - gamma) * (1 - zeta)) - 1, objective), lq.le(objective, bound)]


@lq.claim(
    _FOR_LEMMA,
    id="lem-5.2.9",
    source=_LEMMA,
    latex=r"H_{1/2}(\tilde{\Phi}_x,\tilde{\Phi}_u) \leq \frac{\sqrt{2}\zeta}{1-\zeta}",
    reading="Feasibility has three conditions, and this is the H∞ constraint. The affine constraint is "
    "lem-5.2.9/step-affine and γ₀ < 1 is lem-5.2.9/algebra, so that neither sets the tightness.",
    uses=["lem-5.2.9/step-affine", "lem-5.2.9/step-mismatch", "lem-5.2.9/algebra"],
    effort=0.2,
)
def feasible_point(
    A: ndarray, B: ndarray, S: ndarray, R: ndarray, A_hat: ndarray, B_hat: ndarray, eps_A: Any, eps_B: Any
) -> lq.Relation:
    """The optimal gain's response on the estimate is feasible for (5.2.18).

    If ζ < 1/(1 + √2), then Φx = (zI − A − BK)⁻¹(I + Δ)⁻¹ = (zI − Â − B̂K)⁻¹ and Φu = KΦx are feasible
    with α = ½ and γ₀ = √2ζ/(1 − ζ).
    """
    best = Optimum(A, B, S, R)
    zeta = _lemma_zeta(best, A_hat - A, B_hat - B, eps_A, eps_B)
    return lq.le(robust_gamma(A_hat, B_hat, best.K, eps_A, eps_B), GAMMA_0(zeta=zeta))


@lq.claim(
    _FOR_LEMMA,
    id="lem-5.2.9/step-affine",
    source=_LEMMA,
    latex=r"(zI-\hat{A})\tilde{\Phi}_x - \hat{B}\tilde{\Phi}_u = I",
    effort=0.05,
)
def feasible_point_is_a_response(
    A: ndarray, B: ndarray, S: ndarray, R: ndarray, A_hat: ndarray, B_hat: ndarray, eps_A: Any, eps_B: Any
) -> lq.Relation:
    """[I; K](zI − A − BK)⁻¹(I + Δ)⁻¹ meets the affine constraint of (Â, B̂)."""
    best, I = Optimum(A, B, S, R), np.eye(len(A))
    _lemma_zeta(best, A_hat - A, B_hat - B, eps_A, eps_B)
    correction = _mismatch(best, A_hat - A, B_hat - B).plus(I).inverse()
    Phi = Transfer.resolvent(best.L).times(np.vstack([I, best.K])) @ correction
    return affine_residual(A_hat, B_hat, Phi).equals(Transfer.constant(I))


@lq.claim(
    _FOR_LEMMA,
    id="lem-5.2.9/step-mismatch",
    source=_LEMMA,
    latex=r"\|\Delta\|_{\mathcal{H}_\infty} \leq \zeta",
    effort=0.05,
)
def mismatch_is_small(
    A: ndarray, B: ndarray, S: ndarray, R: ndarray, A_hat: ndarray, B_hat: ndarray, eps_A: Any, eps_B: Any
) -> lq.Relation:
    """The H∞ norm of Δ = −(Δ_A + Δ_B K)(zI − A − BK)⁻¹ is at most ζ."""
    best = Optimum(A, B, S, R)
    zeta = _lemma_zeta(best, A_hat - A, B_hat - B, eps_A, eps_B)
    return lq.le(_mismatch(best, A_hat - A, B_hat - B).hinf(), zeta)


@lq.symbolic(
    {"zeta": (0, LEMMA_RANGE.expr)},
    id="lem-5.2.9/algebra",
    source=_LEMMA,
    latex=r"\frac{\sqrt{2}\zeta}{1-\zeta} < 1",
)
def gamma_is_below_one(zeta: sympy.Expr) -> lq.Relation:
    """For ζ < 1/(1 + √2), γ₀ = √2ζ/(1 − ζ) is below 1."""
    return lq.lt(GAMMA_0.expr.subs(_zeta, zeta), 1)
