"""Theorem 6.2.3: a minimax lower bound for policy evaluation on the family 𝓕.

No estimator can confirm a minimax bound, so the repair is checked against an explicit one. It is van
Trees' inequality: if θ has p entries, a prior has information j for each on average, and the data have
information at most i for each, then every estimator has Bayes risk E‖θ̂ - θ‖² ≥ p/(i + j).
"""

import math
from typing import Any

import numpy as np
import sympy

import lqrcheck as lq
from lqrcheck.linalg import dlyap, maximum, norm, sqrtm
from lqrcheck.systems import summed_covariances, value_matrix

from .. import THESIS

_n, _d, _T, _rho, _tau, _radius = sympy.symbols("n d T rho tau radius", positive=True)
_GAP, _GAMMA, _K = 1 - _rho**2, _rho - _tau, _n + 2

RATE = lq.Formula(_rho**2 * _n**2 / (_GAP**3 * _T))
PRINTED_LENGTH = lq.Formula(_n * _GAP / _rho**2)
CORRECTED_LENGTH = lq.Formula(_n / (_rho**2 * _GAP))

# The prior on (n - d) × d matrices Y has density ∝ det(I - YᵀY/radius²)^(k/2) on ‖Y‖ < radius, with
# k = n + 2. Its information for each entry follows from the first two moments of an inverse Wishart law.
PRIOR_INFORMATION = lq.Formula(
    _K * (1 + (_K * (_n + 1) + _d * (_n - _d) + 2) / ((_K + 1) * (_K - 2))) / _radius**2
)
# ‖dP_E‖_F² ≤ STRETCH ‖dY‖_F², where Y is the off-diagonal block of the projector P_E.
STRETCH = lq.Formula(2 / (1 - 4 * _radius**2), {"radius": "r"})
# V = I/(1 - γ²) + CONTRAST P_E. The factored form does not cancel as ρ → 0 or τ → 0.
CONTRAST = lq.Formula(_tau * (_rho + _GAMMA) / (_GAP * (1 - _GAMMA**2)))
PRINTED_CONTRAST = lq.Formula(2 * _tau * _GAMMA / (1 - _GAMMA**2) ** 2)
DIVERGENCE = lq.Formula(_tau**2 * _T / _GAP)


def bayes_risk_floor(n: int, T: int, rho: float, *, tau: float, radius: float) -> Any:
    """Return a lower bound on every estimator's E‖V̂ - V‖_F², averaged over a prior on 𝓕(ρ, n/4).

    The loop is τP_E + (ρ - τ)I, where P_E = `projector(Y)` and Y follows the prior. V holds a multiple
    of Y twice, off its diagonal. The state's covariance is at most σ_w²I/(1 - ρ²), which bounds the
    information in T transitions.
    """
    d = n // 4
    information = DIVERGENCE(tau=tau, T=T, rho=rho) * STRETCH(radius=radius)
    prior = PRIOR_INFORMATION(n=n, d=d, radius=radius)
    return 2 * CONTRAST(rho=rho, tau=tau) ** 2 * d * (n - d) / (information + prior)


def projector(Y: np.ndarray) -> np.ndarray:
    """Return the projector near the first d axes whose lower left block is Y, for ‖Y‖ < ½."""
    inside, outside = np.eye(Y.shape[1]), np.eye(len(Y))
    top, bottom = inside + sqrtm(inside - 4 * Y.T @ Y), outside - sqrtm(outside - 4 * Y @ Y.T)
    return np.block([[top / 2, Y.T], [Y, bottom / 2]])


_RADII = {"odds": lq.inputs.positive(1, 10), "rho": lambda odds: odds / (1 + odds)}
_TOWARDS_ONE = [10.0**k for k in range(1, 7)]
_MINIMAX = r"\inf_{\hat{V}} \sup_{\mathcal{F}} \mathbb{E}\|\hat{V} - V\|_F^2 \gtrsim"


def _assume_setting(n: int, rho: float) -> None:
    lq.assume(lq.lt(0, rho), "ρ > 0")
    lq.assume(lq.lt(rho, 1), "ρ < 1")
    lq.assume(lq.le(4, n), "n ≥ 4")


@lq.rate(
    lq.Family(
        "the family 𝓕(ρ, n/4), with n = `width`/(1 − ρ²) and T a fixed `multiple` of the least allowed",
        **_RADII,
        width=lq.inputs.integer(100, 10**4, log=True),
        multiple=lq.inputs.positive(1, 1000),
        n=lambda width, rho: 4 * math.ceil(width / (4 * (1 - rho**2))),
        T=lambda multiple, n, rho: math.floor(multiple * PRINTED_LENGTH(n=n, rho=rho)) + 1,
    ),
    along={"odds": _TOWARDS_ONE},
    id=THESIS.statement("thm-6.2.3"),
    latex=[_MINIMAX, RATE, r"\quad\text{if}\quad T \gtrsim", PRINTED_LENGTH],
    reading="The measured side is the exact worst risk of the estimator V̂ = I, which bounds the minimax "
    "risk from above. ρ tends to 1 through its odds ρ/(1 − ρ), and n grows with it so that T stays large. "
    "The `multiple` stands for the constant hidden in the range of T, and no value of it helps.",
    uses=["thm-6.2.3/step-divergence", "thm-6.2.3/step-separation"],
    erratum=lq.Erratum(
        "missing hypothesis",
        "The range of T is too wide. At the smallest T allowed, the estimator V̂ = I, which ignores the "
        "data, beats the claimed rate by a factor of order (1 − ρ²)². The proof's last line needs "
        "τ ≲ ρ(1 − ρ²), and the statement holds for T ≳ n/(ρ²(1 − ρ²)).",
        "thm-6.2.3/corrected",
    ),
    witness={"odds": 10.0, "width": 100, "multiple": 1.0},
)
def minimax_bound(n: int, T: int, rho: float) -> lq.Relation:
    """Minimax risk of policy evaluation: a lower bound.

    Let the cost be S + KᵀRK = I, and let n exceed an absolute constant. V̂ is any estimator of V from one
    trajectory of length T, and 𝓕 holds the loops τP_E + γI with τ + γ ≤ ρ and dim E ≤ n/4.
    """
    _assume_setting(n, rho)
    lq.assume(lq.ge(T, PRINTED_LENGTH(n=n, rho=rho)), "T ≥ n(1 − ρ²)/ρ²")
    # The worst loop for V̂ = I is ρI, in the limit τ → 0: n copies of one scalar loop.
    worst = n * (value_matrix(rho, 1, 1, 1, 0).item() - 1) ** 2
    return lq.ge(worst, RATE(rho=rho, n=n, T=T))


@minimax_bound.restated(
    family=lq.Family(
        "the family 𝓕(ρ, n/4), with T a `multiple` of the least allowed",
        **_RADII,
        n=lq.inputs.integer(4, 10**4, log=True),
        multiple=lq.inputs.positive(1, 1e6),
        T=lambda multiple, n, rho: math.floor(multiple * CORRECTED_LENGTH(n=n, rho=rho)) + 1,
    ),
    along={
        "odds": [_TOWARDS_ONE, [0.1**k for k in range(6)]],
        "n": [4 * 10**k for k in range(6)],
        "multiple": [100.0**k for k in range(6)],
    },
    effort=0.4,
    latex=[_MINIMAX, RATE, r"\quad\text{if}\quad T \gtrsim", CORRECTED_LENGTH],
    reading="The measured side is an explicit van Trees lower bound on the risk of every estimator, with "
    "τ = ρ(1 − ρ²)/4 and a smooth prior on the subspaces E whose projector has an off-diagonal block of "
    "norm under 0.4. ρ moves through its odds ρ/(1 − ρ).",
    uses=["thm-6.2.3/step-chart", "thm-6.2.3/step-separation", "thm-6.2.3/algebra"],
)
def minimax_corrected(n: int, T: int, rho: float) -> lq.Relation:
    """Minimax risk of policy evaluation: the bound of Theorem 6.2.3, for longer trajectories."""
    _assume_setting(n, rho)
    lq.assume(lq.ge(T, CORRECTED_LENGTH(n=n, rho=rho)), "T ≥ n/(ρ²(1 − ρ²))")
    floor = bayes_risk_floor(n, T, rho, tau=rho * (1 - rho**2) / 4, radius=0.4)
    return lq.ge(floor, RATE(rho=rho, n=n, T=T))


_F = lq.families.projector_loops(n=(2, 5), margin=1e-6)
_TWO_LOOPS = _F.extend(
    other_basis=_F["basis"], U_other=lambda other_basis: lq.inputs.orthonormalise(other_basis), T=(1, 20)
)
_CHANGE = r"\|P_{E_i} - P_{E_j}\|_F"


def _projector_change(U: np.ndarray, U_other: np.ndarray) -> np.ndarray:
    change = U_other @ U_other.T - U @ U.T
    lq.assume(lq.lt(1e-6, norm(change, "fro")), "the subspaces differ")
    return change


@lq.claim(
    _TWO_LOOPS,
    id=THESIS.step("thm-6.2.3/step-divergence"),
    latex=[r"\mathrm{KL} \leq", DIVERGENCE, rf"\frac{{{_CHANGE}^2}}{{2}} \leq", DIVERGENCE, "n"],
    reading="The middle term is not in the thesis. The repair uses it to bound the Fisher information.",
    effort=0.04,
)
def step_divergence(A: Any, U: Any, U_other: Any, rho: Any, share: Any, T: int) -> lq.Relation:
    """Two loops in 𝓕 give trajectories that are close in divergence.

    The loops are τP_E + γI with τ + γ = ρ, for E = E_i and E_j. KL compares their laws of T transitions.
    """
    change, tau = _projector_change(U, U_other), rho * share
    divergence = tau**2 * np.trace(change @ summed_covariances(A, np.eye(len(A)), T) @ change) / 2
    unit = DIVERGENCE(tau=tau, T=T, rho=rho)
    return lq.le(divergence, unit * np.sum(change**2) / 2, unit * len(A))


@lq.claim(
    _TWO_LOOPS.extend(share=lq.inputs.scalar(0.01, 0.99), rho=lq.inputs.scalar(0.01, 0.9999)),
    id=THESIS.step("thm-6.2.3/step-separation"),
    latex=[r"\|V_i - V_j\|_F =", CONTRAST, _CHANGE, r"\geq", PRINTED_CONTRAST, _CHANGE],
    effort=0.04,
)
def step_separation(A: Any, U: Any, U_other: Any, rho: Any, share: Any) -> dict[str, lq.Relation]:
    """Two loops in 𝓕 have value matrices that are far apart.

    For loops τP_E + γI with γ = ρ − τ, V_i − V_j is (1/(1 − ρ²) − 1/(1 − γ²))(P_{E_i} − P_{E_j}).
    """
    change, tau, identity = _projector_change(U, U_other), rho * share, np.eye(len(A))
    difference = dlyap(A + tau * change, identity) - dlyap(A, identity)
    return {
        "exact": lq.eq(difference, CONTRAST(rho=rho, tau=tau) * change),
        "printed": lq.ge(norm(difference, "fro"), PRINTED_CONTRAST(rho=rho, tau=tau) * norm(change, "fro")),
    }


def block_pairs(limit: str, largest: float) -> lq.Family:
    """Return nearby matrices Y and Y′ for a chart that needs norms under `limit`, with ‖Y‖ ≤ `largest`."""
    return lq.Family(
        f"pairs of blocks up to 4 × 3, of norm under {limit}",
        rows=(1, 4),
        d=(1, 3),
        Y=lq.inputs.matrix("rows", "d", scale=(0.01, largest)),
        Y_other=lq.inputs.perturbation("Y", distance=(1e-4, 1), shape=("rows", "d")),
    )


@lq.claim(
    block_pairs("½", 0.49),
    id=THESIS.companion("thm-6.2.3/step-chart"),
    latex=[r"\|P(Y) - P(Y')\|_F^2 \leq", STRETCH, r"\|Y - Y'\|_F^2"],
    reading="This step belongs to the van Trees bound of the repair, and is not in the thesis.",
    effort=0.04,
)
def step_chart(Y: Any, Y_other: Any) -> lq.Relation:
    """A projector is a Lipschitz function of its off-diagonal block.

    P(Y) is the projector near the first d axes whose lower left block is Y, and ‖Y‖, ‖Y′‖ ≤ r < ½.
    """
    radius = maximum(norm(Y), norm(Y_other))
    lq.assume(lq.lt(radius, 0.5), "r < ½")
    distance = np.sum((projector(Y) - projector(Y_other)) ** 2)
    return lq.le(distance, STRETCH(radius=radius) * np.sum((Y - Y_other) ** 2))


@lq.symbolic(
    {"rho": (0, 1), "tau": (0, lambda rho: rho * (1 - rho**2) / 4)},
    id=THESIS.step("thm-6.2.3/algebra"),
    latex=[CONTRAST, r"\geq", PRINTED_CONTRAST, r"\geq \frac{2\rho\tau}{3(1 - \rho^2)^2}"],
)
def contrast_algebra(rho: Any, tau: Any) -> lq.Relation:
    """For a small τ, ρ may stand in for γ in the separation.

    The proof ends by replacing γ = ρ − τ with ρ. That costs at most a factor 3 if τ ≤ ρ(1 − ρ²)/4. With
    τ² ≍ n(1 − ρ²)/T, this condition is the repaired range of T.
    """
    exact, printed = (contrast.at(rho=rho, tau=tau) for contrast in (CONTRAST, PRINTED_CONTRAST))
    return lq.ge(exact, printed, 2 * rho * tau / (3 * (1 - rho**2) ** 2))
