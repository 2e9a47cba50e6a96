"""Section 6.1.3.1: the invariant metric δ∞(X, Y) = ‖log(X^−½ Y X^−½)‖ on positive definite matrices."""

from typing import Any

import sympy
from numpy import ndarray

import lqrcheck as lq
from lqrcheck.linalg import inv, invariant_metric, lambda_max, lambda_min, maximum, minimum, norm, sigma_min

from .. import THESIS

_alpha, _beta, _distance, _mu, _size = sympy.symbols("alpha beta distance mu size", positive=True)
_NOTATION = {"beta": r"\lambda_{\min}(A)", "size": r"\|A\|", "distance": r"\delta_\infty(A,B)"}
CONTRACTION = lq.Formula(_alpha / (_alpha + _beta), _NOTATION)
METRIC_FROM_NORM = lq.Formula(_distance / _mu, {"distance": r"\|A-B\|"})
NORM_FROM_METRIC = lq.Formula(_size * (sympy.exp(_distance) - 1), _NOTATION)
LINEAR_NORM_FROM_METRIC = lq.Formula(sympy.E * _size * _distance, _NOTATION)


def _definite(size: str = "n") -> lq.Input:
    return lq.inputs.psd(size, condition=1e6, definite=True)


def _beside(name: str, *, above: bool = False) -> lq.Input:
    """A positive definite matrix at any distance from the input `name`, and perhaps above it."""
    step = lq.inputs.psd("n", scale=(1, 1), condition=1e6)

    def make(draw: lq.Draw) -> ndarray:
        X, D = draw[name], draw.of("step", step)
        way = draw.choice("way", ("add", "scale") if above else ("add", "scale", "both", "apart"))
        if way == "apart":
            return draw.of("apart", _definite())
        size = draw.real("size", 1e-5, 1e3, log=True)
        if way == "scale":
            return X * (1 + size)
        # The small multiple of X keeps the order through rounding.
        moved = X / lq.inputs.INSIDE + D * (size * lambda_min(X) / (norm(D) or 1.0))
        return moved / (1 + size / 2) if way == "both" else moved

    return _definite().drawn(make)


def _family(description: str, **inputs: Any) -> lq.Family:
    return lq.Family(f"{description} positive definite matrices with n in (1, 5)", n=(1, 5), **inputs)


_PAIRS = _family(
    "pairs of", X=_definite(), Y=_beside("X"), A=lq.inputs.psd("n"), M=lq.inputs.matrix("n", "n")
)


@lq.claim(
    _PAIRS,
    id=THESIS.statement("lem-6.1.9/a", at="Lemma 6.1.9 (i)"),
    latex=r"\delta_\infty(X,Y) = \delta_\infty(X^{-1},Y^{-1}) = \delta_\infty(MXM^\top,MYM^\top)",
    effort=0.15,
)
def invariance(X: ndarray, Y: ndarray, M: ndarray) -> dict[str, lq.Relation]:
    """δ∞ is unchanged by inversion, and by congruence with an invertible M."""
    lq.assume(lq.lt(0, sigma_min(M)), "M is invertible")
    distance = invariant_metric(X, Y)
    return {
        "inversion": lq.eq(invariant_metric(inv(X), inv(Y)), distance),
        "congruence": lq.eq(invariant_metric(M @ X @ M.T, M @ Y @ M.T), distance),
    }


@lq.claim(
    _PAIRS,
    id=THESIS.statement("lem-6.1.9/b", at="Lemma 6.1.9 (ii)"),
    latex=[r"\delta_\infty(A+X,A+Y) \leq", CONTRACTION, r"\delta_\infty(X,Y)"],
    effort=0.25,
)
def translation(X: ndarray, Y: ndarray, A: ndarray) -> lq.Relation:
    """Adding a semidefinite A contracts δ∞.

    Here α = max(λ_max(X), λ_max(Y)).
    """
    factor = CONTRACTION(alpha=maximum(lambda_max(X), lambda_max(Y)), beta=lambda_min(A))
    return lq.le(invariant_metric(A + X, A + Y), factor * invariant_metric(X, Y))


@lq.claim(
    _PAIRS.extend(m=(1, 5), A=_definite("m"), B=lq.inputs.psd("n"), M=lq.inputs.matrix("m", "n")),
    id=THESIS.statement("lem-6.1.10"),
    latex=[r"\delta_\infty(f(X),f(Y)) \leq", CONTRACTION, r"\delta_\infty(X,Y)"],
    reading="M may be singular, and it may be rectangular.",
    uses=["lem-6.1.9"],
    effort=0.25,
)
def riccati_map_contracts(X: ndarray, Y: ndarray, A: ndarray, B: ndarray, M: ndarray) -> lq.Relation:
    """The map f(X) = A + M(B + X⁻¹)⁻¹Mᵀ contracts δ∞.

    Here A is positive definite, B is semidefinite, and α = max(λ_max(MXMᵀ), λ_max(MYMᵀ)).
    """
    images = [A + M @ inv(B + inv(Z)) @ M.T for Z in (X, Y)]
    alpha = maximum(lambda_max(M @ X @ M.T), lambda_max(M @ Y @ M.T))
    factor = CONTRACTION(alpha=alpha, beta=lambda_min(A))
    return lq.le(invariant_metric(*images), factor * invariant_metric(X, Y))


@lq.claim(
    _family("pairs of", A=_definite(), B=_beside("A")).extend(
        mu=lq.Input(lambda A, B: minimum(lambda_min(A), lambda_min(B)), ())
    ),
    id=THESIS.statement("prop-6.1.11"),
    latex=[r"\delta_\infty(A,B) \leq", METRIC_FROM_NORM],
    reading="μ is positive. The search takes the largest μ allowed, for which the bound is least.",
    effort=0.2,
)
def metric_from_norm(A: ndarray, B: ndarray, mu: Any) -> lq.Relation:
    """If A ⪰ μI and B ⪰ μI, then δ∞(A, B) ≤ ‖A − B‖/μ."""
    lq.assume(lq.lt(0, mu), "μ > 0")
    lq.assume(lq.le(mu, minimum(lambda_min(A), lambda_min(B))), "A ⪰ μI and B ⪰ μI")
    return lq.le(invariant_metric(A, B), METRIC_FROM_NORM(distance=norm(A - B), mu=mu))


@lq.claim(
    _family("chains of three", B=_definite(), A_1=_beside("B", above=True), A_2=_beside("A_1", above=True)),
    id=THESIS.statement("prop-6.1.12"),
    latex=r"\delta_\infty(A_1,B) \leq \delta_\infty(A_2,B)",
    effort=0.15,
)
def monotonicity(B: ndarray, A_1: ndarray, A_2: ndarray) -> lq.Relation:
    """If B ⪯ A₁ ⪯ A₂, then δ∞(A₁, B) ≤ δ∞(A₂, B)."""
    lq.assume(lq.psd_le(B, A_1, A_2), "B ⪯ A₁ ⪯ A₂")
    return lq.le(invariant_metric(A_1, B), invariant_metric(A_2, B))


@lq.claim(
    _family("ordered pairs of", A=_definite(), B=_beside("A", above=True)),
    id=THESIS.statement("prop-6.1.13/a"),
    latex=[r"\|A-B\| \leq", NORM_FROM_METRIC],
    effort=0.15,
)
def norm_from_metric(A: ndarray, B: ndarray) -> lq.Relation:
    """If A ⪯ B, then ‖A − B‖ ≤ ‖A‖(exp(δ∞(A, B)) − 1)."""
    lq.assume(lq.psd_le(A, B), "A ⪯ B")
    return lq.le(norm(A - B), NORM_FROM_METRIC(size=norm(A), distance=invariant_metric(A, B)))


@norm_from_metric.restated(
    id=THESIS.statement("prop-6.1.13/b"),
    latex=[r"\|A-B\| \leq", LINEAR_NORM_FROM_METRIC],
    reading="The hypothesis A ⪯ B of the first part stays in force.",
    uses=["prop-6.1.13/a"],
)
def linear_norm_from_metric(A: ndarray, B: ndarray) -> lq.Relation:
    """If A ⪯ B and δ∞(A, B) ≤ 1, then ‖A − B‖ ≤ e‖A‖δ∞(A, B)."""
    lq.assume(lq.psd_le(A, B), "A ⪯ B")
    distance = invariant_metric(A, B)
    lq.assume(lq.le(distance, 1), "δ∞(A, B) ≤ 1")
    return lq.le(norm(A - B), LINEAR_NORM_FROM_METRIC(size=norm(A), distance=distance))
