"""Section 5.2.2: what a controller that stabilises the estimate does to the true system."""

from typing import Any

import numpy as np
import sympy
from numpy import ndarray

import lqrcheck as lq
from lqrcheck.linalg import minimum, norm
from lqrcheck.systems import Transfer, closed_loop

from .. import THESIS
from .responses import around_an_estimate, controller, mismatch_of, stable
from .uncertainty import assume_errors, level

_MISMATCH = r"\|\hat{\Delta}\|_{\mathcal{H}_\infty}"
_eps, _share, _size = sympy.symbols("eps share size", positive=True)
WEIGHT = lq.Formula(_eps / sympy.sqrt(_share))
INFLATION = lq.Formula(1 / (1 - _size), {"size": _MISMATCH})


def _loops(A: ndarray, B: ndarray, A_hat: ndarray, B_hat: ndarray, *K_and_Q: ndarray) -> tuple[Transfer, ...]:
    """A controller's response Φ on the estimate, which it must stabilise, its true response, and Δ̂."""
    feedback = controller(A_hat, B_hat, *K_and_Q)
    Phi = closed_loop(A_hat, B_hat, feedback)
    lq.assume(stable(Phi), "the controller stabilises (Â, B̂)")
    return Phi, closed_loop(A, B, feedback), mismatch_of(Phi, A_hat - A, B_hat - B)


def _H(Phi: Transfer, eps_A: Any, eps_B: Any, alpha: Any) -> Any:
    """H_α of (5.2.15)."""
    rows, n = Phi.D.shape
    weights = [WEIGHT(eps=eps_A, share=alpha)] * n + [WEIGHT(eps=eps_B, share=1 - alpha)] * (rows - n)
    return Phi.times(np.diag(weights)).hinf()


#: Often near the share of ε_A in ε_A + ε_B‖K‖, which suits H_α best.
_ALPHA = lq.inputs.fraction(default=0.5).drawn(
    lambda draw, _odds: 1 / (1 + _odds ** draw.choice("matched", (1, 0)) * draw.scale("odds", 1e-4, 1e4))
)
_ANY_MISMATCH = around_an_estimate(
    lambda draw, _unit_mismatch: draw.scale("mismatch", 1e-3, 1e2) / 2 / _unit_mismatch, alpha=_ALPHA
)
_ROBUST = around_an_estimate(
    lambda draw, _response, _bound_A, _bound_B, alpha: level(draw) / _H(_response, _bound_A, _bound_B, alpha),
    alpha=_ALPHA,
)


@lq.claim(
    _ANY_MISMATCH,
    id=THESIS.statement("lem-5.2.4/a"),
    latex=r"J(A,B,\mathbf{K}) = \|\mathrm{diag}(S,R)^{1/2}\Phi(I+\hat{\Delta})^{-1}\|_{\mathcal{H}_2}^2",
    reading="σ_w = 1, as the thesis sets it after (5.2.9).",
    uses=["thm-5.2.1", "thm-5.2.2/c"],
    effort=0.08,
)
def cost_on_the_true_system(
    A: ndarray, B: ndarray, S: ndarray, R: ndarray, A_hat: ndarray, B_hat: ndarray,
    K: ndarray, A_Q: ndarray, B_Q: ndarray, C_Q: ndarray,
) -> lq.Relation:  # fmt: skip
    """The true cost of a controller, from its response on the estimate.

    Φ = [Φx; Φu] is that response, Δ̂ = (Â − A)Φx + (B̂ − B)Φu, and the controller stabilises both systems.
    """
    Phi, true, Delta = _loops(A, B, A_hat, B_hat, K, A_Q, B_Q, C_Q)
    lq.assume(stable(true), "the controller stabilises (A, B)")
    return lq.eq(true.response_cost(S, R), (Phi @ Delta.plus(np.eye(len(A))).inverse()).response_cost(S, R))


@lq.claim(
    around_an_estimate(lambda draw, _unit_mismatch: level(draw) / _unit_mismatch),
    id=THESIS.statement("lem-5.2.4/b"),
    latex=_MISMATCH + r" < 1 \Rightarrow \rho(\mathrm{closed\ loop}) < 1",
    uses=["thm-5.2.1", "cor-5.2.3"],
    effort=0.08,
)
def small_mismatch_stabilises(
    A: ndarray, B: ndarray, A_hat: ndarray, B_hat: ndarray,
    K: ndarray, A_Q: ndarray, B_Q: ndarray, C_Q: ndarray,
) -> lq.Relation:  # fmt: skip
    """If ‖Δ̂‖_H∞ < 1, the controller also stabilises the true system."""
    _, true, Delta = _loops(A, B, A_hat, B_hat, K, A_Q, B_Q, C_Q)
    lq.assume(lq.lt(Delta.hinf(), 1), "‖Δ̂‖_H∞ < 1")
    return stable(true)


@small_mismatch_stabilises.restated(
    id=THESIS.step("thm-5.2.8/step-inflation", at="(5.2.14)"),
    latex=[r"\sqrt{J(A,B,\mathbf{K})} \leq", INFLATION, r"\sqrt{J(\hat{A},\hat{B},\mathbf{K})}"],
    reading="Both sides are shown as errors relative to √J(Â, B̂).",
    uses=["lem-5.2.4"],
)
def cost_inflation(
    A: ndarray, B: ndarray, S: ndarray, R: ndarray, A_hat: ndarray, B_hat: ndarray,
    K: ndarray, A_Q: ndarray, B_Q: ndarray, C_Q: ndarray,
) -> lq.Relation:  # fmt: skip
    """A mismatch with ‖Δ̂‖_H∞ < 1 inflates the nominal cost by a bounded factor."""
    Phi, true, Delta = _loops(A, B, A_hat, B_hat, K, A_Q, B_Q, C_Q)
    lq.assume(lq.lt(size := Delta.hinf(), 1), "‖Δ̂‖_H∞ < 1")
    return lq.le(np.sqrt(true.response_cost(S, R) / Phi.response_cost(S, R)) - 1, INFLATION(size=size) - 1)


@lq.claim(
    _ANY_MISMATCH,
    id=THESIS.statement("prop-5.2.5"),
    latex=_MISMATCH + r" \leq H_\alpha(\Phi_x,\Phi_u)",
    uses=["prop-5.2.5/step-blocks", "prop-5.2.5/step-scaling-corrected"],
    effort=0.2,
)
def mismatch_bound(
    A: ndarray, B: ndarray, A_hat: ndarray, B_hat: ndarray, eps_A: Any, eps_B: Any, alpha: Any,
    K: ndarray, A_Q: ndarray, B_Q: ndarray, C_Q: ndarray,
) -> lq.Relation:  # fmt: skip
    """A bound on ‖Δ̂‖_H∞ that needs only the sizes of the errors.

    Here Δ̂ = Δ_A Φx + Δ_B Φu, and H_α = ‖[ε_A/√α Φx; ε_B/√(1 − α) Φu]‖_H∞ for any α in (0, 1).
    """
    assume_errors(A_hat - A, B_hat - B, eps_A, eps_B)
    Phi, _, Delta = _loops(A, B, A_hat, B_hat, K, A_Q, B_Q, C_Q)
    return lq.le(Delta.hinf(), _H(Phi, eps_A, eps_B, alpha))


_BLOCKS = lq.Family(
    "pairs of matrices with n in (1, 4), d in (1, 4)",
    n=(1, 4),
    d=(1, 4),
    Delta_A=lq.inputs.matrix("n", "n"),
    Delta_B=lq.inputs.matrix("n", "d"),
    eps_A=lq.inputs.positive().drawn(lambda draw, Delta_A: norm(Delta_A) / draw.share("level")),
    eps_B=lq.inputs.positive().drawn(lambda draw, Delta_B: norm(Delta_B) / draw.share("level")),
    alpha=lq.inputs.scalar(1e-9, 1 - 1e-9, default=0.5),
)


@lq.claim(
    _BLOCKS,
    id=THESIS.step("prop-5.2.5/step-blocks", at="(5.2.16)"),
    latex=r"\|[M_1\ M_2]\| \leq (\|M_1\|^2+\|M_2\|^2)^{1/2}",
    effort=0.08,
)
def block_norm(Delta_A: ndarray, Delta_B: ndarray) -> lq.Relation:
    """Squared norms are subadditive over blocks set side by side."""
    return lq.le(norm(np.hstack([Delta_A, Delta_B])), np.sqrt(norm(Delta_A) ** 2 + norm(Delta_B) ** 2))


@block_norm.restated(
    id=THESIS.step("prop-5.2.5/step-scaling"),
    latex=r"\|[\sqrt{\alpha}\Delta_A\ \ \frac{\sqrt{1-\alpha}}{\varepsilon_B}\Delta_B]\| \leq 1",
    erratum=lq.Erratum(
        "proof step",
        "The proof's first block reads √α Δ_A, where √α Δ_A/ε_A is meant. As printed, the block matrix has "
        "norm above 1 for Δ_A = ε_A = 2, Δ_B = ε_B = 1 and α = ½. With the divisor, the proof stands.",
        "prop-5.2.5/step-scaling-corrected",
        "misprint",
    ),
    witness={"Delta_A": 2, "Delta_B": 1, "eps_A": 2.0, "eps_B": 1.0, "alpha": 0.5},
)
def printed_scaling(Delta_A: ndarray, Delta_B: ndarray, eps_A: Any, eps_B: Any, alpha: Any) -> lq.Relation:
    """Errors within ε_A and ε_B, scaled as the proof prints them, have norm at most 1."""
    assume_errors(Delta_A, Delta_B, eps_A, eps_B)
    return lq.le(norm(np.hstack([Delta_A * np.sqrt(alpha), Delta_B / WEIGHT(eps=eps_B, share=1 - alpha)])), 1)


@printed_scaling.restated(
    latex=r"\|[\frac{\sqrt{\alpha}}{\varepsilon_A}\Delta_A\ \ "
    r"\frac{\sqrt{1-\alpha}}{\varepsilon_B}\Delta_B]\| \leq 1",
    uses=["prop-5.2.5/step-blocks"],
)
def scaling(Delta_A: ndarray, Delta_B: ndarray, eps_A: Any, eps_B: Any, alpha: Any) -> lq.Relation:
    """Errors within ε_A and ε_B, each divided by its weight in H_α, have norm at most 1."""
    assume_errors(Delta_A, Delta_B, eps_A, eps_B)
    blocks = [Delta_A / WEIGHT(eps=eps_A, share=alpha), Delta_B / WEIGHT(eps=eps_B, share=1 - alpha)]
    return lq.le(norm(np.hstack(blocks)), 1)


@lq.claim(
    _ROBUST,
    id=THESIS.statement("cor-5.2.6"),
    latex=r"H_\alpha(\Phi_x,\Phi_u) < 1 \Rightarrow \rho(\mathrm{closed\ loop}) < 1",
    uses=["lem-5.2.4/b", "prop-5.2.5"],
    effort=0.08,
)
def robust_stability(
    A: ndarray, B: ndarray, A_hat: ndarray, B_hat: ndarray, eps_A: Any, eps_B: Any, alpha: Any,
    K: ndarray, A_Q: ndarray, B_Q: ndarray, C_Q: ndarray,
) -> lq.Relation:  # fmt: skip
    """If H_α < 1, the controller stabilises every system within the errors."""
    assume_errors(A_hat - A, B_hat - B, eps_A, eps_B)
    Phi, true, _ = _loops(A, B, A_hat, B_hat, K, A_Q, B_Q, C_Q)
    lq.assume(lq.lt(_H(Phi, eps_A, eps_B, alpha), 1), "H_α < 1")
    return stable(true)


_TABLE = lq.inputs.unconstrained(lambda draw, k: abs(draw.entries("entries", k)), ("k",))


@lq.claim(
    lq.Family(
        "functions f and g on a set of k points, with k in (1, 8)",
        k=(1, 8),
        f=_TABLE.map(lambda values, draw: values * draw.scale("scale", 1e-6, 1e6)),
        g=_TABLE.map(lambda values, draw: values * (1 - 1e-9 ** draw.unit("margin") / 2)),
    ),
    id=THESIS.statement("lem-5.2.7"),
    latex=r"\min_{x}\frac{f(x)}{1-g(x)} = \min_{\gamma}\frac{1}{1-\gamma}\min_{x}\{f(x) : g(x) \leq \gamma\}",
    reading="C is finite, so that the minima exist. The printed range of γ is [0, 1], and the value at γ = 1 "
    "is read as infinite; the text goes on to use [0, 1). The inner minimum changes only at the values of "
    "g, so γ runs over those and a grid.",
    effort=0.08,
)
def outer_search(f: ndarray, g: ndarray) -> lq.Relation:
    """If f ≥ 0 and 0 ≤ g < 1 on C, minimising f/(1 − g) there splits into a search over γ and a program."""
    lq.assume(all(value >= 0 for value in f), "f ≥ 0")
    lq.assume(all(0 <= value < 1 for value in g), "0 ≤ g < 1")
    feasible = [(gamma, f[g <= gamma]) for gamma in [*g, *np.arange(8) / 8]]
    nested = minimum(*(minimum(inner) * INFLATION(size=gamma) for gamma, inner in feasible if inner.size))
    return lq.eq(minimum(f / (1 - g)), nested)
