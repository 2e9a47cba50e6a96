"""Section 5.2.2: what a controller that stabilises the estimate does to the true system."""

from typing import Any

import numpy as np
import sympy
from numpy import ndarray

import lqrcheck as lq
from lqrcheck.linalg import minimum, norm, spectral_radius

from .responses import around_an_estimate, controller, radius, unit_mismatch
from .transfer import Transfer, closed_loop
from .uncertainty import assume_errors, level

_eps, _share, _size = sympy.symbols("eps share size", positive=True)
WEIGHT = lq.Formula(_eps / sympy.sqrt(_share))
INFLATION = lq.Formula(1 / (1 - _size))

_LEMMA, _PROPOSITION = "Tu (2019), Lemma 5.2.4", "Tu (2019), Proposition 5.2.5"
_MISMATCH = r"\|\hat{\Delta}\|_{\mathcal{H}_\infty}"


def _nominal(A_hat: ndarray, B_hat: ndarray, feedback: Transfer) -> Transfer:
    Phi = closed_loop(A_hat, B_hat, feedback)
    lq.assume(lq.lt(spectral_radius(Phi.A), 1), "the controller stabilises (Â, B̂)")
    return Phi


def _mismatch(Phi: Transfer, error_A: ndarray, error_B: ndarray) -> Transfer:
    """Δ̂ = Δ_A Φx + Δ_B Φu."""
    return Phi.times(np.hstack([error_A, error_B]))


def _weighted_norm(Phi: Transfer, eps_A: Any, eps_B: Any, alpha: Any) -> Any:
    """H_α of (5.2.15)."""
    rows, n = Phi.D.shape
    weights = [WEIGHT(eps=eps_A, share=alpha)] * n + [WEIGHT(eps=eps_B, share=1 - alpha)] * (rows - n)
    return Phi.times(np.diag(weights)).hinf()


def _alpha(draw: lq.Draw) -> float:
    """Any α in (0, 1), and often one near the share of ε_A in ε_A + ε_B‖K‖, which suits H_α best."""
    return 1 / (1 + draw["_odds"] ** draw.choice("matched", (1, 0)) * draw.scale("odds", 1e-4, 1e4))


_ALPHA = lq.Input(_alpha, (), lambda alpha: 0 < alpha < 1, "in (0, 1)", default=0.5)

_ANY_MISMATCH = around_an_estimate(
    lambda draw: draw.scale("mismatch", 1e-3, 1e2) / 2 / unit_mismatch(draw), alpha=_ALPHA
)
_SMALL_MISMATCH = around_an_estimate(lambda draw: level(draw) / unit_mismatch(draw))
_ROBUST = around_an_estimate(
    lambda draw: (
        level(draw) / _weighted_norm(draw["_response"], draw["_bound_A"], draw["_bound_B"], draw["alpha"])
    ),
    alpha=_ALPHA,
)


@lq.claim(
    _ANY_MISMATCH,
    id="lem-5.2.4/a",
    source=_LEMMA,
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

    Let Φ = [Φx; Φu] be that response, and Δ̂ = (Â − A)Φx + (B̂ − B)Φu. If the controller stabilises
    both systems, then √J(A, B) is the H₂ norm of diag(S, R)^½ Φ(I + Δ̂)⁻¹.
    """
    feedback = controller(A_hat, B_hat, K, A_Q, B_Q, C_Q)
    Phi, true = _nominal(A_hat, B_hat, feedback), closed_loop(A, B, feedback)
    lq.assume(lq.lt(spectral_radius(true.A), 1), "the controller stabilises (A, B)")
    inverse = _mismatch(Phi, A_hat - A, B_hat - B).plus(np.eye(len(A))).inverse()
    return lq.eq(true.cost(S, R), (Phi @ inverse).cost(S, R))


@lq.claim(
    _SMALL_MISMATCH,
    id="lem-5.2.4/b",
    source=_LEMMA,
    latex=_MISMATCH + r" < 1 \Rightarrow \rho(\mathrm{closed\ loop}) < 1",
    uses=["thm-5.2.1", "cor-5.2.3"],
    effort=0.08,
)
def small_mismatch_stabilises(
    A: ndarray,
    B: ndarray,
    A_hat: ndarray,
    B_hat: ndarray,
    K: ndarray,
    A_Q: ndarray,
    B_Q: ndarray,
    C_Q: ndarray,
) -> lq.Relation:
    """If ‖Δ̂‖_H∞ < 1, the controller also stabilises the true system."""
    feedback = controller(A_hat, B_hat, K, A_Q, B_Q, C_Q)
    mismatch = _mismatch(_nominal(A_hat, B_hat, feedback), A_hat - A, B_hat - B)
    lq.assume(lq.lt(mismatch.hinf(), 1), "‖Δ̂‖_H∞ < 1")
    return lq.lt(radius(A, B, feedback), 1)


@lq.claim(
    _SMALL_MISMATCH,
    id="thm-5.2.8/step-inflation",
    source="Tu (2019), (5.2.14)",
    latex=r"\sqrt{J(A,B,\mathbf{K})} \leq \frac{\sqrt{J(\hat{A},\hat{B},\mathbf{K})}}{1-" + _MISMATCH + "}",
    reading="Both sides are shown as errors relative to √J(Â, B̂).",
    uses=["lem-5.2.4"],
    effort=0.08,
)
def cost_inflation(
    A: ndarray, B: ndarray, S: ndarray, R: ndarray, A_hat: ndarray, B_hat: ndarray,
    K: ndarray, A_Q: ndarray, B_Q: ndarray, C_Q: ndarray,
) -> lq.Relation:  # fmt: skip
    """The true √J is at most the nominal one over 1 − ‖Δ̂‖_H∞."""
    feedback = controller(A_hat, B_hat, K, A_Q, B_Q, C_Q)
    Phi = _nominal(A_hat, B_hat, feedback)
    size = _mismatch(Phi, A_hat - A, B_hat - B).hinf()
    lq.assume(lq.lt(size, 1), "‖Δ̂‖_H∞ < 1")
    growth = np.sqrt(closed_loop(A, B, feedback).cost(S, R) / Phi.cost(S, R))
    return lq.le(growth - 1, INFLATION(size=size) - 1)


@lq.claim(
    _ANY_MISMATCH,
    id="prop-5.2.5",
    source=_PROPOSITION,
    latex=_MISMATCH + r" \leq H_\alpha(\Phi_x,\Phi_u)",
    uses=["prop-5.2.5/step-blocks", "prop-5.2.5/step-scaling-corrected"],
    effort=0.2,
)
def mismatch_bound(
    A: ndarray, B: ndarray, A_hat: ndarray, B_hat: ndarray, eps_A: Any, eps_B: Any, alpha: Any,
    K: ndarray, A_Q: ndarray, B_Q: ndarray, C_Q: ndarray,
) -> lq.Relation:  # fmt: skip
    """A bound on ‖Δ̂‖_H∞ that needs only the sizes of the errors.

    For any α in (0, 1), ‖Δ_A Φx + Δ_B Φu‖_H∞ ≤ H_α = ‖[ε_A/√α Φx; ε_B/√(1 − α) Φu]‖_H∞.
    """
    assume_errors(A_hat - A, B_hat - B, eps_A, eps_B)
    Phi = _nominal(A_hat, B_hat, controller(A_hat, B_hat, K, A_Q, B_Q, C_Q))
    return lq.le(_mismatch(Phi, A_hat - A, B_hat - B).hinf(), _weighted_norm(Phi, eps_A, eps_B, alpha))


def _bound_on(name: str) -> lq.Input:
    return lq.Input(
        lambda draw: norm(draw[name]) / level(draw), (), lambda eps: eps > 0, requirement="is positive"
    )


_BLOCKS = lq.Family(
    "pairs of matrices with n in (1, 4), d in (1, 4)",
    n=(1, 4),
    d=(1, 4),
    Delta_A=lq.inputs.matrix("n", "n"),
    Delta_B=lq.inputs.matrix("n", "d"),
    eps_A=_bound_on("Delta_A"),
    eps_B=_bound_on("Delta_B"),
    alpha=lq.inputs.scalar(1e-9, 1 - 1e-9, default=0.5),
)


@lq.claim(
    _BLOCKS,
    id="prop-5.2.5/step-blocks",
    source="Tu (2019), (5.2.16)",
    latex=r"\|[M_1\ M_2]\| \leq (\|M_1\|^2+\|M_2\|^2)^{1/2}",
    effort=0.08,
)
def block_norm(Delta_A: ndarray, Delta_B: ndarray) -> lq.Relation:
    """Squared norms are subadditive over blocks set side by side."""
    return lq.le(norm(np.hstack([Delta_A, Delta_B])), np.sqrt(norm(Delta_A) ** 2 + norm(Delta_B) ** 2))


@lq.claim(
    _BLOCKS,
    id="prop-5.2.5/step-scaling",
    source=_PROPOSITION,
    latex=r"\|[\sqrt{\alpha}\Delta_A\ \ \frac{\sqrt{1-\alpha}}{\varepsilon_B}\Delta_B]\| \leq 1",
    erratum=lq.Erratum(
        "proof step",
        "The proof's first block reads √α Δ_A, where √α Δ_A/ε_A is meant. As printed, the block matrix has "
        "norm above 1 for Δ_A = ε_A = 2, Δ_B = ε_B = 1 and α = ½. With the divisor, the proof stands.",
        "prop-5.2.5/step-scaling-corrected",
    ),
    witness={"n": 1, "d": 1, "Delta_A": 2 * np.eye(1), "Delta_B": np.eye(1)}
    | {"eps_A": 2.0, "eps_B": 1.0, "alpha": 0.5},
    effort=0.08,
)
def printed_scaling(Delta_A: ndarray, Delta_B: ndarray, eps_A: Any, eps_B: Any, alpha: Any) -> lq.Relation:
    """The matrix [√α Δ_A, √(1 − α) Δ_B/ε_B] has norm at most 1."""
    assume_errors(Delta_A, Delta_B, eps_A, eps_B)
    return lq.le(norm(np.hstack([Delta_A * np.sqrt(alpha), Delta_B / WEIGHT(eps=eps_B, share=1 - alpha)])), 1)


@lq.claim(
    _BLOCKS,
    id="prop-5.2.5/step-scaling-corrected",
    source=_PROPOSITION,
    latex=r"\|[\frac{\sqrt{\alpha}}{\varepsilon_A}\Delta_A\ \ "
    r"\frac{\sqrt{1-\alpha}}{\varepsilon_B}\Delta_B]\| \leq 1",
    uses=["prop-5.2.5/step-blocks"],
    effort=0.08,
)
def scaling(Delta_A: ndarray, Delta_B: ndarray, eps_A: Any, eps_B: Any, alpha: Any) -> lq.Relation:
    """The matrix [√α Δ_A/ε_A, √(1 − α) Δ_B/ε_B] has norm at most 1."""
    assume_errors(Delta_A, Delta_B, eps_A, eps_B)
    blocks = [Delta_A / WEIGHT(eps=eps_A, share=alpha), Delta_B / WEIGHT(eps=eps_B, share=1 - alpha)]
    return lq.le(norm(np.hstack(blocks)), 1)


@lq.claim(
    _ROBUST,
    id="cor-5.2.6",
    source="Tu (2019), Corollary 5.2.6",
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
    feedback = controller(A_hat, B_hat, K, A_Q, B_Q, C_Q)
    lq.assume(lq.lt(_weighted_norm(_nominal(A_hat, B_hat, feedback), eps_A, eps_B, alpha), 1), "H_α < 1")
    return lq.lt(radius(A, B, feedback), 1)


def _table(entries: Any) -> lq.Input:
    return lq.Input(
        lambda draw, k: entries(draw, abs(draw.entries("entries", k))), ("k",), lambda values: True
    )


@lq.claim(
    lq.Family(
        "functions f and g on a set of k points, with k in (1, 8)",
        k=(1, 8),
        f=_table(lambda draw, values: values * draw.scale("scale", 1e-6, 1e6)),
        g=_table(lambda draw, values: values * (1 - 1e-9 ** draw.unit("margin") / 2)),
    ),
    id="lem-5.2.7",
    source="Tu (2019), Lemma 5.2.7",
    latex=r"\min_{x}\frac{f(x)}{1-g(x)} = \min_{\gamma}\frac{1}{1-\gamma}\min_{x}\{f(x) : g(x) \leq \gamma\}",
    reading="C is finite, so that the minima exist. The printed range of γ is [0, 1], and the value at γ = 1 "
    "is read as infinite; the text goes on to use [0, 1). The inner minimum changes only at the values of "
    "g, so γ runs over those and a grid.",
    effort=0.08,
)
def outer_search(f: ndarray, g: ndarray) -> lq.Relation:
    """Minimising f/(1 − g) splits into a search over γ and a program.

    If f ≥ 0 and 0 ≤ g < 1 on C, then min f/(1 − g) is the least value over γ of min{f : g ≤ γ}/(1 − γ).
    """
    lq.assume(all(value >= 0 for value in f), "f ≥ 0")
    lq.assume(all(0 <= value < 1 for value in g), "0 ≤ g < 1")
    feasible = [(gamma, f[g <= gamma]) for gamma in [*g, *np.arange(8) / 8]]
    nested = minimum(*(minimum(inner) * INFLATION(size=gamma) for gamma, inner in feasible if inner.size))
    return lq.eq(minimum(f / (1 - g)), nested)
