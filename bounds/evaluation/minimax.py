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
from lqrcheck.algorithms import value_matrix
from lqrcheck.linalg import dlyap, maximum, norm, sqrtm

from .._scalar_cases import at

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
STRETCH = lq.Formula(2 / (1 - 4 * _radius**2))
# V = I/(1 - γ²) + CONTRAST P_E. The factored form does not cancel as ρ → 0 or τ → 0.
CONTRAST = lq.Formula(_tau * (_rho + _GAMMA) / (_GAP * (1 - _GAMMA**2)))
PRINTED_CONTRAST = lq.Formula(2 * _GAMMA * _tau / (1 - _GAMMA**2) ** 2)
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
_MINIMAX = r"\inf_{\hat{V}} \sup_{\mathcal{F}} \mathbb{E}\|\hat{V} - V\|_F^2 \gtrsim "
_RATE = r"\frac{\rho^2 n^2}{(1 - \rho^2)^3 T}"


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
    id="thm-6.2.3",
    source="Tu (2019), Theorem 6.2.3",
    latex=_MINIMAX + _RATE + r",\ T \gtrsim n (1 - \rho^2) / \rho^2",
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

    Let the cost be S + KᵀRK = I, let n exceed an absolute constant, and let T ≳ n(1 − ρ²)/ρ². Then any
    estimator of V from one trajectory of length T has E‖V̂ − V‖_F² ≳ ρ²n²/((1 − ρ²)³T) on some loop
    τP_E + γI with τ + γ ≤ ρ and dim E ≤ n/4.
    """
    _assume_setting(n, rho)
    lq.assume(lq.ge(T, PRINTED_LENGTH(n=n, rho=rho)), "T ≥ n(1 − ρ²)/ρ²")
    # The worst loop for V̂ = I is ρI, in the limit τ → 0: n copies of one scalar loop.
    worst = n * (value_matrix(rho, 1, 1, 1, 0).item() - 1) ** 2
    return lq.ge(worst, RATE(rho=rho, n=n, T=T))


@lq.rate(
    lq.Family(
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
    id="thm-6.2.3/corrected",
    effort=0.4,
    source="Tu (2019), Theorem 6.2.3",
    latex=_MINIMAX + _RATE + r",\ T \gtrsim \frac{n}{\rho^2 (1 - \rho^2)}",
    reading="The measured side is an explicit van Trees lower bound on the risk of every estimator, with "
    "τ = ρ(1 − ρ²)/4 and a smooth prior on the subspaces E whose projector has an off-diagonal block of "
    "norm under 0.4. ρ moves through its odds ρ/(1 − ρ).",
    uses=["thm-6.2.3/step-chart", "thm-6.2.3/step-separation", "thm-6.2.3/algebra"],
)
def minimax_corrected(n: int, T: int, rho: float) -> lq.Relation:
    """Minimax risk of policy evaluation: the bound for longer trajectories.

    Theorem 6.2.3 holds for T ≳ n/(ρ²(1 − ρ²)).
    """
    _assume_setting(n, rho)
    lq.assume(lq.ge(T, CORRECTED_LENGTH(n=n, rho=rho)), "T ≥ n/(ρ²(1 − ρ²))")
    floor = bayes_risk_floor(n, T, rho, tau=rho * (1 - rho**2) / 4, radius=0.4)
    return lq.ge(floor, RATE(rho=rho, n=n, T=T))


_F = lq.families.projector_loops(n=(2, 5), margin=1e-6)
_TWO_LOOPS = _F.extend(
    other_basis=_F.inputs["basis"],
    U_other=lambda other_basis: lq.inputs.orthonormalise(other_basis),
    T=(1, 20),
)


def _projector_change(U: np.ndarray, U_other: np.ndarray) -> np.ndarray:
    change = U_other @ U_other.T - U @ U.T
    lq.assume(lq.lt(1e-6, norm(change, "fro")), "the subspaces differ")
    return change


@lq.claim(
    _TWO_LOOPS,
    id="thm-6.2.3/step-divergence",
    source="Tu (2019), proof of Theorem 6.2.3",
    latex=r"\mathrm{KL}(\mathbb{P}_i, \mathbb{P}_j) \leq \frac{\tau^2 T \|P_{E_i} - P_{E_j}\|_F^2}"
    r"{2(1 - \rho^2)} \leq \frac{\tau^2 T n}{1 - \rho^2}",
    reading="The middle term is not in the thesis. The repair uses it to bound the Fisher information.",
    effort=0.04,
)
def step_divergence(A: Any, U: Any, U_other: Any, rho: Any, share: Any, T: int) -> lq.Relation:
    """Two loops in 𝓕 give trajectories that are close in divergence.

    For loops τP_E + γI with τ + γ = ρ that differ in E, the laws of T transitions have Kullback–Leibler
    divergence at most τ²T‖P_E − P_E′‖_F²/(2(1 − ρ²)), which is at most τ²Tn/(1 − ρ²).
    """
    change, tau = _projector_change(U, U_other), rho * share
    covariance, divergence = 0 * A, 0
    for _ in range(T):
        covariance = A @ covariance @ A.T + np.eye(len(A))
        divergence += tau**2 * np.trace(change @ covariance @ change) / 2
    unit = DIVERGENCE(tau=tau, T=T, rho=rho)
    return lq.le(divergence, unit * np.sum(change**2) / 2, unit * len(A))


@lq.claim(
    _TWO_LOOPS.extend(share=lq.inputs.scalar(0.01, 0.99), rho=lq.inputs.scalar(0.01, 0.9999)),
    id="thm-6.2.3/step-separation",
    source="Tu (2019), proof of Theorem 6.2.3",
    latex=r"\|V_i - V_j\|_F \geq \frac{2\gamma\tau}{(1 - \gamma^2)^2} \|P_{E_i} - P_{E_j}\|_F",
    effort=0.04,
)
def step_separation(A: Any, U: Any, U_other: Any, rho: Any, share: Any) -> dict[str, lq.Relation]:
    """Two loops in 𝓕 have value matrices that are far apart.

    For loops τP_E + γI with τ + γ = ρ, V′ − V = (1/(1 − ρ²) − 1/(1 − γ²))(P_E′ − P_E). That factor is at
    least 2γτ/(1 − γ²)².
    """
    change, tau, identity = _projector_change(U, U_other), rho * share, np.eye(len(A))
    difference = dlyap(A + tau * change, identity) - dlyap(A, identity)
    return {
        "exact": lq.eq(difference, CONTRAST(rho=rho, tau=tau) * change),
        "printed": lq.ge(norm(difference, "fro"), PRINTED_CONTRAST(rho=rho, tau=tau) * norm(change, "fro")),
    }


@lq.claim(
    lq.Family(
        "pairs of blocks up to 4 × 3, of norm under ½",
        rows=(1, 4),
        d=(1, 3),
        Y=lq.inputs.matrix("rows", "d", scale=(0.01, 0.49)),
        Y_other=lq.inputs.perturbation("Y", distance=(1e-4, 1), shape=("rows", "d")),
    ),
    id="thm-6.2.3/step-chart",
    source="Tu (2019), Theorem 6.2.3",
    latex=r"\|P(Y) - P(Y')\|_F^2 \leq \frac{2}{1 - 4r^2} \|Y - Y'\|_F^2",
    reading="This step belongs to the van Trees bound of the repair, and is not in the thesis.",
    effort=0.04,
)
def step_chart(Y: Any, Y_other: Any) -> lq.Relation:
    """A projector is a Lipschitz function of its off-diagonal block.

    Let P(Y) be the projector near the first d axes whose lower left block is Y. If Y and Y′ have norm at
    most r < ½, then ‖P(Y) − P(Y′)‖_F² ≤ 2‖Y − Y′‖_F²/(1 − 4r²).
    """
    radius = maximum(norm(Y), norm(Y_other))
    lq.assume(lq.lt(radius, 0.5), "r < ½")
    distance = np.sum((projector(Y) - projector(Y_other)) ** 2)
    return lq.le(distance, STRETCH(radius=radius) * np.sum((Y - Y_other) ** 2))


@lq.symbolic(
    {"rho": (0, 1), "tau": (0, lambda rho: rho * (1 - rho**2) / 4)},
    id="thm-6.2.3/algebra",
    source="Tu (2019), proof of Theorem 6.2.3",
    latex=r"\frac{2\gamma\tau}{(1 - \gamma^2)^2} \geq \frac{2\rho\tau}{3(1 - \rho^2)^2}",
)
def contrast_algebra(rho: Any, tau: Any) -> lq.Relation:
    """For a small τ, ρ may stand in for γ in the separation.

    The proof ends by replacing γ = ρ − τ with ρ. That costs at most a factor 3 if τ ≤ ρ(1 − ρ²)/4. With
    τ² ≍ n(1 − ρ²)/T, this condition is the repaired range of T.
    """
    exact, printed = (at(contrast, rho=rho, tau=tau) for contrast in (CONTRAST, PRINTED_CONTRAST))
    return lq.ge(exact, printed, 2 * rho * tau / (3 * (1 - rho**2) ** 2))
