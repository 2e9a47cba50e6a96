"""Section 5.2.3: the sub-optimality of robust synthesis, with the steps of its proof."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import sympy
from numpy import ndarray

import lqrcheck as lq
from lqrcheck.algorithms import require_synthesis_size, robust_gamma, robust_iir, robust_objective
from lqrcheck.errors import NoSolutionError, NumericalError
from lqrcheck.linalg import spectral_radius
from lqrcheck.systems import Controller, Optimum, Transfer, affine_residual, average_cost

from .. import THESIS
from .relative_error import RELATIVE_ERROR, ZETA, confirm, excess, relative_error, within, zeta_of
from .responses import equal
from .uncertainty import assume_errors, estimated, level

_zeta, _ROOT_2 = sympy.Symbol("zeta", positive=True), sympy.sqrt(2)
BOUND = lq.Formula(5 * _zeta)
THEOREM_RANGE = lq.Formula(sympy.Rational(1, 5))
LEMMA_RANGE = lq.Formula(1 / (1 + _ROOT_2))
GAMMA_0 = lq.Formula(_ROOT_2 * _zeta / (1 - _zeta))
OBJECTIVE = lq.Formula((1 + _ROOT_2) * _zeta / (1 - (1 + _ROOT_2) * _zeta))
UNSETTLED = "one that more taps would change"


def _estimates(largest: lq.Formula, n: int) -> lq.Family:
    """Estimates with ζ up to `largest`."""
    return estimated(lq.families.lqr(n=(1, n)), lambda draw, _best: level(draw) * largest() / _best.resolvent)


def _theorem_zeta(best: Optimum, A_hat: ndarray, B_hat: ndarray, eps_A: Any, eps_B: Any) -> Any:
    assume_errors(A_hat - best.A, B_hat - best.B, eps_A, eps_B)
    lq.assume(lq.le(zeta := zeta_of(best, eps_A, eps_B), THEOREM_RANGE()), "ζ ≤ 1/5")
    return zeta


def _lemma_zeta(best: Optimum, A_hat: ndarray, B_hat: ndarray, eps_A: Any, eps_B: Any) -> Any:
    assume_errors(A_hat - best.A, B_hat - best.B, eps_A, eps_B)
    lq.assume(lq.lt(zeta := zeta_of(best, eps_A, eps_B), LEMMA_RANGE()), "ζ < 1/(1 + √2)")
    return zeta


def _mismatch(best: Optimum, A_hat: ndarray, B_hat: ndarray) -> Transfer:
    """Δ = −(Δ_A + Δ_B K)(zI − A − BK)⁻¹."""
    return Transfer.resolvent(best.L).times(best.A - A_hat + (best.B - B_hat) @ best.K)


class _Point(NamedTuple):
    name: str
    objective: float
    controller: Controller


def points(best: Optimum, A_hat: ndarray, B_hat: ndarray, eps_A: Any, eps_B: Any) -> tuple[_Point, _Point]:
    """Two points of (5.2.18): a solver's, and Lemma 5.2.9's."""
    problem = A_hat, B_hat, best.S, best.R, eps_A, eps_B
    lemma = _Point("the point of Lemma 5.2.9", robust_objective(*problem, best.K), Controller.static(best.K))
    name = "the nominal gain with a correction"
    try:
        solved = robust_iir(*problem)
    except (NoSolutionError, NumericalError):
        lq.note("the semidefinite program gave no point")
        return lemma._replace(name=name, objective=np.inf), lemma
    return _Point(name, solved.objective, solved.controller), lemma


def settled(best: Optimum, point: _Point, A_hat: ndarray, B_hat: ndarray, eps_A: Any, eps_B: Any) -> _Point:
    """Double the taps until the relative error is under ζ/20 or moves by under 5%, or say that it did not."""
    problem, small = (A_hat, B_hat, best.S, best.R, eps_A, eps_B), zeta_of(best, eps_A, eps_B) / 20
    before, gap = np.inf, small / 2 + 1e-8
    with suppress(NoSolutionError, NumericalError):
        for taps in (2, 4, 8, 16):
            if taps > 2:
                point = point._replace(controller=robust_iir(*problem, taps=taps, tolerance=gap).controller)
            error, outlasts = relative_error(best, point.controller), spectral_radius(best.L) ** taps < 0.5
            if error <= small or (outlasts and abs(error - before) < error / 20):
                return point
            before = error
    lq.note("the true cost did not settle")
    return point._replace(name=UNSETTLED)


@lq.claim(
    _estimates(THEOREM_RANGE, 4).extend(settled_only=lq.inputs.integer(1, 1, default=0)),
    id=THESIS.statement("thm-5.2.8"),
    latex=[RELATIVE_ERROR, BOUND, r"\quad\text{if}\quad \zeta =", ZETA, r"\leq", THEOREM_RANGE],
    reading="The program (5.2.18) is infinite-dimensional, but the objective of any feasible point bounds "
    "the true cost of its optimum. An instance is confirmed when the better of two points has an objective "
    "within the bound: a semidefinite program's two-tap correction of the nominal gain, and the point of "
    "Lemma 5.2.9. A poor approximation can make the verdict inconclusive, but cannot refute the theorem. The "
    "tightness is that of the true closed-loop cost. Above 0.01 the taps are doubled, up to 16, until they "
    "outlast the loop and that cost moves by under 5%. "
    "With `settled_only`, as in the search, a cost that does not settle counts as 0.",
    uses=["lem-5.2.7", "lem-5.2.9", "thm-5.2.8/step-synthesis", "thm-5.2.8/step-objective"],
    effort=0.015,
    min_examples=50,
)
def robust_suboptimality(
    A: ndarray, B: ndarray, S: ndarray, R: ndarray, A_hat: ndarray, B_hat: ndarray,
    eps_A: Any, eps_B: Any, settled_only: int,
) -> dict[str, lq.Relation]:  # fmt: skip
    """Robust synthesis is sub-optimal by at most five times ζ.

    The controller comes from (5.2.18) with α = ½, for an estimate whose errors are within ε_A and ε_B.
    In ζ, K is the optimal gain and ℜ_M = (zI − M)⁻¹.
    """
    require_synthesis_size(*B.shape)
    best = Optimum(A, B, S, R)
    bound = BOUND(zeta=_theorem_zeta(best, A_hat, B_hat, eps_A, eps_B))
    solved, lemma = points(best, A_hat, B_hat, eps_A, eps_B)
    enough = within(best, solved.objective, bound)
    lq.note("the semidefinite program's point was enough" if enough else "Lemma 5.2.9's point was needed")
    better = min(solved, lemma, key=lambda point: point.objective)
    lq.note(f"the lower objective came from {better.name}")
    name, objective, controller = settled(best, better, A_hat, B_hat, eps_A, eps_B)
    unknown = settled_only and name == UNSETTLED
    return confirm(best, name, objective, Controller.static(best.K) if unknown else controller, bound)


@lq.claim(
    _estimates(THEOREM_RANGE, 2),
    id=THESIS.step("thm-5.2.8/step-synthesis"),
    latex=r"\sqrt{J(A,B,\mathbf{K})} \leq \frac{1}{1-\gamma}\sqrt{J(\hat{A},\hat{B},\mathbf{K})}",
    reading="Checked on the better of the theorem's two feasible points. Both sides are shown as errors "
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
    _theorem_zeta(best, A_hat, B_hat, eps_A, eps_B)
    point = min(points(best, A_hat, B_hat, eps_A, eps_B), key=lambda point: point.objective)
    return lq.le(relative_error(best, point.controller), excess(best, point.objective))


@lq.claim(
    _estimates(THEOREM_RANGE, 4),
    id=THESIS.step("thm-5.2.8/step-swap"),
    latex=r"\sqrt{J(\hat{A},\hat{B},K)} \leq \frac{\sqrt{J_\star}}{1-\|\Delta\|_{\mathcal{H}_\infty}}",
    reading="Both sides are shown as errors relative to √J⋆.",
    uses=["thm-5.2.8/step-inflation"],
    effort=0.1,
)
def optimal_gain_on_the_estimate(
    A: ndarray, B: ndarray, S: ndarray, R: ndarray, A_hat: ndarray, B_hat: ndarray, eps_A: Any, eps_B: Any
) -> lq.Relation:
    """The optimal gain costs little more on the estimate, where Δ = −(Δ_A + Δ_B K)(zI − A − BK)⁻¹."""
    best = Optimum(A, B, S, R)
    _theorem_zeta(best, A_hat, B_hat, eps_A, eps_B)
    size = _mismatch(best, A_hat, B_hat).hinf()
    return lq.le(excess(best, np.sqrt(average_cost(A_hat, B_hat, S, R, best.K))), size / (1 - size))


@lq.claim(
    _estimates(THEOREM_RANGE, 4),
    id=THESIS.step("thm-5.2.8/step-objective"),
    latex=[r"\frac{\sqrt{J(\hat{A},\hat{B},K)}}{(1-H_{1/2})\sqrt{J_\star}}-1 \leq", OBJECTIVE],
    uses=["lem-5.2.9", "thm-5.2.8/step-swap", "thm-5.2.8/algebra"],
    effort=0.1,
)
def objective_of_the_feasible_point(
    A: ndarray, B: ndarray, S: ndarray, R: ndarray, A_hat: ndarray, B_hat: ndarray, eps_A: Any, eps_B: Any
) -> lq.Relation:
    """The point of Lemma 5.2.9 has an objective close to √J⋆.

    This bounds the optimum of (5.2.18) with no solver, so it runs on balls.
    """
    best = Optimum(A, B, S, R)
    bound = OBJECTIVE(zeta=_theorem_zeta(best, A_hat, B_hat, eps_A, eps_B))
    return lq.le(excess(best, robust_objective(A_hat, B_hat, S, R, eps_A, eps_B, best.K)), bound)


@lq.symbolic(
    {"zeta": (0, THEOREM_RANGE.expr)},
    id=THESIS.step("thm-5.2.8/step-gamma"),
    latex=[r"\frac{1}{(1-\sqrt{2}\zeta/(1+\zeta))(1-\zeta)}-1 =", OBJECTIVE],
    erratum=lq.Erratum(
        "proof step",
        "The proof recalls γ₀ as √2ζ/(1 + ζ), with which the identity that follows fails for every ζ > 0. "
        "Lemma 5.2.9 defines γ₀ = √2ζ/(1 − ζ), and with that value the identity and the theorem hold.",
        "thm-5.2.8/algebra",
        "misprint",
    ),
)
def recalled_gamma(zeta: sympy.Expr) -> lq.Relation:
    """The proof's last identity, with γ₀ as the proof recalls it."""
    return lq.eq(1 / ((1 - _ROOT_2 * zeta / (1 + zeta)) * (1 - zeta)) - 1, OBJECTIVE.at(zeta=zeta))


@lq.symbolic(
    {"zeta": (0, THEOREM_RANGE.expr), "root": (0, 1.5)},
    id=THESIS.step("thm-5.2.8/algebra"),
    latex=[r"\frac{1}{(1-\gamma_0)(1-\zeta)}-1 =", OBJECTIVE, r"\leq", BOUND],
    reading="Proved for any `root` below 3/2 in place of √2.",
)
def closing_algebra(zeta: sympy.Expr, root: sympy.Expr) -> list[lq.Relation]:
    """For ζ < 1/5 and the γ₀ of Lemma 5.2.9, the proof's last line holds."""
    gamma, objective, bound = (f.at(zeta=zeta).subs(_ROOT_2, root) for f in (GAMMA_0, OBJECTIVE, BOUND))
    return [lq.eq(1 / ((1 - gamma) * (1 - zeta)) - 1, objective), lq.le(objective, bound)]


@lq.claim(
    _estimates(LEMMA_RANGE, 5),
    id=THESIS.statement("lem-5.2.9"),
    latex=[r"H_{1/2}(\tilde{\Phi}_x,\tilde{\Phi}_u) \leq \gamma_0 =", GAMMA_0],
    reading="Feasibility has three conditions, and this is the H∞ constraint. The affine constraint is "
    "lem-5.2.9/step-affine and γ₀ < 1 is lem-5.2.9/algebra, so that neither sets the tightness.",
    uses=["lem-5.2.9/step-affine", "lem-5.2.9/step-mismatch", "lem-5.2.9/algebra"],
    effort=0.2,
)
def feasible_point(
    A: ndarray, B: ndarray, S: ndarray, R: ndarray, A_hat: ndarray, B_hat: ndarray, eps_A: Any, eps_B: Any
) -> lq.Relation:
    """The optimal gain's response on the estimate is feasible for (5.2.18).

    Here α = ½, ζ < 1/(1 + √2), Φ̃x = (zI − A − BK)⁻¹(I + Δ)⁻¹ = (zI − Â − B̂K)⁻¹ and Φ̃u = KΦ̃x.
    """
    best = Optimum(A, B, S, R)
    zeta = _lemma_zeta(best, A_hat, B_hat, eps_A, eps_B)
    return lq.le(robust_gamma(A_hat, B_hat, best.K, eps_A, eps_B), GAMMA_0(zeta=zeta))


@lq.claim(
    _estimates(LEMMA_RANGE, 5),
    id=THESIS.step("lem-5.2.9/step-affine"),
    latex=r"(zI-\hat{A})\tilde{\Phi}_x - \hat{B}\tilde{\Phi}_u = I",
    effort=0.05,
)
def feasible_point_is_a_response(
    A: ndarray, B: ndarray, S: ndarray, R: ndarray, A_hat: ndarray, B_hat: ndarray, eps_A: Any, eps_B: Any
) -> lq.Relation:
    """[I; K](zI − A − BK)⁻¹(I + Δ)⁻¹ meets the affine constraint of (Â, B̂)."""
    best, I = Optimum(A, B, S, R), np.eye(len(A))
    _lemma_zeta(best, A_hat, B_hat, eps_A, eps_B)
    correction = _mismatch(best, A_hat, B_hat).plus(I).inverse()
    Phi = Transfer.resolvent(best.L).times(np.vstack([I, best.K])) @ correction
    return equal(affine_residual(A_hat, B_hat, Phi), Transfer.constant(I))


@feasible_point_is_a_response.restated(
    id=THESIS.step("lem-5.2.9/step-mismatch"), latex=[r"\|\Delta\|_{\mathcal{H}_\infty} \leq \zeta =", ZETA]
)
def mismatch_is_small(
    A: ndarray, B: ndarray, S: ndarray, R: ndarray, A_hat: ndarray, B_hat: ndarray, eps_A: Any, eps_B: Any
) -> lq.Relation:
    """The H∞ norm of Δ = −(Δ_A + Δ_B K)(zI − A − BK)⁻¹ is at most ζ."""
    best = Optimum(A, B, S, R)
    zeta = _lemma_zeta(best, A_hat, B_hat, eps_A, eps_B)
    return lq.le(_mismatch(best, A_hat, B_hat).hinf(), zeta)


@lq.symbolic({"zeta": (0, LEMMA_RANGE.expr)}, id=THESIS.step("lem-5.2.9/algebra"), latex=[GAMMA_0, "< 1"])
def gamma_is_below_one(zeta: sympy.Expr) -> lq.Relation:
    """For ζ < 1/(1 + √2), γ₀ is below 1."""
    return lq.lt(GAMMA_0.at(zeta=zeta), 1)
