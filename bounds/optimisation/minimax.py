"""Theorem 6.2.6: a minimax lower bound for policy optimisation on the family 𝓖."""

import math
from typing import Any

import numpy as np
import sympy

import lqrcheck as lq
from lqrcheck.linalg import lambda_max, maximum, norm, sqrtm
from lqrcheck.systems import finite_horizon_gap, noise_covariance, summed_covariances

from .. import THESIS
from ..evaluation.minimax import PRIOR_INFORMATION, block_pairs

_n, _d, _T, _N, _rho, _radius = sympy.symbols("n d T N rho radius", positive=True)
_sigma_w, _sigma_eta = sympy.symbols("sigma_w sigma_eta", positive=True)
_SHARE = _sigma_w**2 / (_sigma_w**2 + _sigma_eta**2)

RATE = lq.Formula(_sigma_w**2 * _SHARE * _d * (_n - _d) / _N)
LEAST_ROLLOUTS = lq.Formula(_SHARE * (_n - _d) / _T)
# The most variance that the state has in any direction, under a gain of norm at most 1.
STATE_VARIANCE = lq.Formula((_sigma_w**2 + _rho**2 * _sigma_eta**2) / (1 - 4 * _rho**2))
DIVERGENCE = lq.Formula(8 * _rho**2 * _T * _d * STATE_VARIANCE.expr / _sigma_w**2)
# One rollout's divergence is at most ½ INFORMATION ‖U - U′‖_F².
INFORMATION = lq.Formula(_T * _rho**2 * (9 * STATE_VARIANCE.expr + _sigma_eta**2) / _sigma_w**2)
# ‖dU‖_F² ≤ STRETCH ‖dY‖_F², where Y is the lower block of U.
STRETCH = lq.Formula(1 / (1 - _radius**2), {"radius": "r"})


def frame(Y: np.ndarray) -> np.ndarray:
    """Return the orthonormal columns U near the first d axes whose lower block is Y, for ‖Y‖ < 1."""
    return np.vstack([sqrtm(np.eye(Y.shape[1]) - Y.T @ Y), Y])


def bayes_risk_floor(
    n: int, d: int, T: int, N: int, sigma_w: float, sigma_eta: float, *, rho: float, radius: float
) -> Any:
    """Return van Trees' lower bound on every algorithm's E[J(K̂) - J⋆], averaged over a prior on 𝓖(ρ, d).

    U = `frame(Y)`, and Y follows the prior of Theorem 6.2.3's repair. K⋆ = -Uᵀ holds -Yᵀ as a block, so
    quadratic growth turns the error in Y into cost. The information adds up over the rollouts,
    however their gains are chosen.
    """
    information = N * INFORMATION(T=T, rho=rho, sigma_w=sigma_w, sigma_eta=sigma_eta) * STRETCH(radius=radius)
    error = d * (n - d) / (information + PRIOR_INFORMATION(n=n, d=d, radius=radius))
    return (T - 1) * rho**2 * sigma_w**2 * error


_SETTINGS = lq.Family(
    "the family 𝓖(ρ, d) with ρ < ¼ and n = 2d + `spare`",
    d=lq.inputs.integer(1, 100, log=True),
    spare=lq.inputs.integer(0, 100),
    n=lambda d, spare: 2 * d + spare,
    T=lq.inputs.integer(2, 100, log=True),
    N=lq.inputs.integer(1, 1000, log=True),
    sigma_w=lq.inputs.positive(0.3, 3, default=1.0),
    sigma_eta=lq.inputs.positive(0.3, 3, default=1.0),
)
_GROWING = [100**k for k in range(1, 6)]
_MINIMAX = r"\inf_{\mathcal{A}} \sup_{\rho < 1/4,\ \mathcal{G}(\rho, d)} \mathbb{E}[J(\mathcal{A}) - J_\star]"
_READING = (
    "𝓖(d, ρ) in the display is read as 𝓖(ρ, d). As in the oracle model and the proof, each rollout plays "
    "one gain, which may depend on the earlier rollouts. "
)


@lq.rate(
    _SETTINGS,
    along={"spare": _GROWING},
    id=THESIS.statement("thm-6.2.6"),
    latex=[_MINIMAX, r"\gtrsim", RATE],
    reading=_READING + "The measured side is the exact worst risk of the algorithm that returns K̂ = 0, "
    "which bounds the minimax risk from above.",
    uses=["lem-6.2.21", "thm-6.2.5/step-growth", "thm-6.2.6/step-energy", "thm-6.2.6/step-kl"],
    erratum=lq.Erratum(
        "missing hypothesis",
        "The statement allows any T and N, but the proof's choice ρ² ≍ σ_w²(n − d)/((σ_w² + σ_η²)TN) must be "
        "under 1/16. With fewer samples, K̂ = 0 has risk under σ_w²dT/15 for every n, while the bound grows "
        "with n; and at T = 1 every gain is optimal. It holds for T ≥ 2 and TN ≳ σ_w²(n − d)/(σ_w² + σ_η²).",
        "thm-6.2.6/corrected",
    ),
    witness={"d": 10, "spare": 100, "T": 2, "N": 1, "sigma_w": 1.0, "sigma_eta": 1.0},
)
def minimax_bound(n: int, d: int, T: int, N: int, sigma_w: float, sigma_eta: float) -> lq.Relation:
    """Minimax risk of policy optimisation: a lower bound.

    Let d ≤ n/2, let d(n − d) exceed an absolute constant, and fix T and N. An algorithm plays N rollouts
    of length T with u = Kx + η, choosing gains of norm at most 1 as it goes. 𝓖(ρ, d) holds the systems
    (ρUUᵀ, ρU) where U has d orthonormal columns.
    """
    lq.assume(lq.le(2 * d, n), "d ≤ n/2")
    # Under K̂ = 0 the system is d copies of one scalar system, and the worst ρ is the largest.
    worst = d * finite_horizon_gap(0.25, 0.25, 1, 0, 0, horizon=T, sigma_w=sigma_w)
    return lq.ge(worst, RATE(n=n, d=d, N=N, sigma_w=sigma_w, sigma_eta=sigma_eta))


def _rollouts(multiple: float, n: int, d: int, T: int, sigma_w: float, sigma_eta: float) -> int:
    return math.floor(multiple * LEAST_ROLLOUTS(n=n, d=d, T=T, sigma_w=sigma_w, sigma_eta=sigma_eta)) + 1


@minimax_bound.restated(
    family=_SETTINGS.extend(
        _SETTINGS.description + ", and N a `multiple` of the least allowed",
        multiple=lq.inputs.positive(1, 1e4),
        N=_rollouts,
    ),
    along={
        **dict.fromkeys(("spare", "d", "T", "multiple"), _GROWING),
        **{noise: [_GROWING, [1 / rung for rung in _GROWING]] for noise in ("sigma_w", "sigma_eta")},
    },
    effort=0.4,
    latex=[_MINIMAX, r"\gtrsim", RATE, r"\quad\text{if}\quad T \geq 2,\ N \gtrsim", LEAST_ROLLOUTS],
    reading=_READING + "The measured side is an explicit van Trees lower bound on the risk of every "
    "algorithm, with ρ = 0.2 and a smooth prior on the U whose lower block has norm under 0.8.",
    uses=["thm-6.2.5/step-growth", "thm-6.2.6/step-chart", "thm-6.2.6/step-divergence"],
)
def minimax_corrected(n: int, d: int, T: int, N: int, sigma_w: float, sigma_eta: float) -> lq.Relation:
    """Minimax risk of policy optimisation: the bound of Theorem 6.2.6, given enough samples."""
    noise = {"sigma_w": sigma_w, "sigma_eta": sigma_eta}
    lq.assume(lq.le(2 * d, n), "d ≤ n/2")
    lq.assume(lq.le(2, T), "T ≥ 2")
    lq.assume(lq.ge(N, LEAST_ROLLOUTS(n=n, d=d, T=T, **noise)), "TN ≥ σ_w²(n − d)/(σ_w² + σ_η²)")
    floor = bayes_risk_floor(n, d, T, N, sigma_w, sigma_eta, rho=0.2, radius=0.8)
    return lq.ge(floor, RATE(n=n, d=d, N=N, **noise))


_G = lq.families.cancelling_pairs(n=(2, 6))
_PLAYED = _G.extend(
    "the family 𝓖 with n in (2, 6), d ≤ n/2 and ρ < ¼, under a gain of norm at most 1",
    d=lq.inputs.unconstrained(lambda draw, n: draw.integer("value", 1, n // 2), integer=True),
    rho=lq.inputs.scalar(0.001, 0.2499),
    K=lq.inputs.matrix("d", "n", scale=(0.01, lq.inputs.INSIDE)),
    T=(1, 20),
    sigma_w=lq.inputs.positive(1e-3, 1e3, default=1.0),
    sigma_eta=lq.inputs.positive(1e-3, 1e3, default=1.0),
    other_basis=_G["basis"],
    U_other=lambda other_basis: lq.inputs.orthonormalise(other_basis),
)
_ONE_STEP = {"n": 2, "d": 1, "T": 1, "K": [[0.0, 0.0]], "sigma_w": 1.0, "basis": [[1.0], [0.0]]}


def _summed_states(A: Any, B: Any, K: Any, steps: int, sigma_w: Any, sigma_eta: Any) -> np.ndarray:
    lq.assume(lq.le(2 * B.shape[1], len(B)), "d ≤ n/2")
    lq.assume(lq.le(norm(K), 1), "‖K‖ ≤ 1")
    return summed_covariances(A + B @ K, noise_covariance(B, sigma_w, sigma_eta), steps)


def _last_state(A: Any, B: Any, K: Any, T: int, sigma_w: Any, sigma_eta: Any) -> np.ndarray:
    before, after = (_summed_states(A, B, K, steps, sigma_w, sigma_eta) for steps in (T - 1, T))
    return after - before


@lq.claim(
    _PLAYED,
    id=THESIS.step("thm-6.2.6/step-energy"),
    latex=[r"\mathrm{tr}\,\mathbb{E}[x_T x_T^\top] \leq d", STATE_VARIANCE],
    erratum=lq.Erratum(
        "proof step",
        "The step bounds ‖Lˡ‖_F² by d‖Lˡ‖², which fails at l = 0: the noise alone gives the state energy "
        "nσ_w². The bound holds without the factor d for the largest eigenvalue of the covariance. That "
        "is enough, because two loops differ by a matrix of rank at most 2d.",
        "thm-6.2.6/step-energy-corrected",
    ),
    witness=_ONE_STEP | {"rho": 0.125, "sigma_eta": 1.0},
    effort=0.04,
)
def step_energy(A: Any, B: Any, K: Any, T: int, rho: Any, sigma_w: Any, sigma_eta: Any) -> lq.Relation:
    """The energy of the state on 𝓖, under a gain of norm at most 1."""
    bound = B.shape[1] * STATE_VARIANCE(rho=rho, sigma_w=sigma_w, sigma_eta=sigma_eta)
    return lq.le(np.trace(_last_state(A, B, K, T, sigma_w, sigma_eta)), bound)


@step_energy.restated(latex=[r"\|\mathbb{E}[x_T x_T^\top]\| \leq", STATE_VARIANCE])
def step_variance(A: Any, B: Any, K: Any, T: int, rho: Any, sigma_w: Any, sigma_eta: Any) -> lq.Relation:
    """The variance of the state on 𝓖 in any one direction, under a gain of norm at most 1."""
    bound = STATE_VARIANCE(rho=rho, sigma_w=sigma_w, sigma_eta=sigma_eta)
    return lq.le(lambda_max(_last_state(A, B, K, T, sigma_w, sigma_eta)), bound)


def _divergence(A: Any, B: Any, B_other: Any, rho: Any, K: Any, T: int, sigma_w: Any, sigma_eta: Any) -> Any:
    """Return the KL divergence between the laws of one rollout (x₀, u₀, ..., x_T) on two systems of 𝓖."""
    change = A + B @ K - B_other @ (B_other.T / rho + K)
    states = _summed_states(A, B, K, T - 1, sigma_w, sigma_eta)
    shift = np.trace(change @ states @ change.T) + T * sigma_eta**2 * np.sum((B - B_other) ** 2)
    return shift / (2 * sigma_w**2)


@step_energy.restated(
    id=THESIS.step("thm-6.2.6/step-kl"),
    latex=[r"\mathrm{KL} \leq", DIVERGENCE],
    uses=["thm-6.2.6/step-energy"],
    erratum=lq.Erratum(
        "proof step",
        "The rollout includes its inputs, so the next state's mean also differs by (B − B′)η, which the "
        "bound leaves out. With T = d = σ_w = 1, ρ = 0.1, σ_η = 10 and U′ = −U, the divergence is 2 and the "
        "bound 0.167. The term is of order ρ²σ_η²Td/σ_w², which the proof's choice of ρ already allows for.",
        "thm-6.2.6/step-divergence",
    ),
    witness=_ONE_STEP | {"rho": 0.1, "sigma_eta": 10.0, "other_basis": [[-1.0], [0.0]]},
)
def step_kl(A: Any, B: Any, U_other: Any, K: Any, T: int, rho: Any, sigma_w: Any, sigma_eta: Any) -> Any:
    """The divergence between one rollout's laws on two systems in 𝓖, under a gain of norm at most 1."""
    bound = DIVERGENCE(T=T, d=len(K), rho=rho, sigma_w=sigma_w, sigma_eta=sigma_eta)
    return lq.le(_divergence(A, B, rho * U_other, rho, K, T, sigma_w, sigma_eta), bound)


@step_energy.restated(
    id=THESIS.companion("thm-6.2.6/step-divergence", at="proof of Theorem 6.2.6"),
    latex=[r"\mathrm{KL} \leq", INFORMATION, r"\frac{\|U - U'\|_F^2}{2}"],
    reading="This is the form that the repair uses. It also counts what the observed inputs reveal about B.",
    uses=["thm-6.2.6/step-energy-corrected"],
)
def step_divergence(
    A: Any, B: Any, U: Any, U_other: Any, K: Any, T: int, rho: Any, sigma_w: Any, sigma_eta: Any
) -> lq.Relation:
    """Under a gain of norm at most 1, a rollout's laws on the systems of U and U′ in 𝓖 are close."""
    lq.assume(lq.lt(1e-12, distance := np.sum((U - U_other) ** 2)), "U and U′ differ")
    information = INFORMATION(T=T, rho=rho, sigma_w=sigma_w, sigma_eta=sigma_eta)
    return lq.le(_divergence(A, B, rho * U_other, rho, K, T, sigma_w, sigma_eta), information * distance / 2)


@lq.claim(
    block_pairs("1", 0.99),
    id=THESIS.companion("thm-6.2.6/step-chart"),
    latex=[r"\|U(Y) - U(Y')\|_F^2 \leq", STRETCH, r"\|Y - Y'\|_F^2"],
    reading="This step belongs to the van Trees bound of the repair, and is not in the thesis.",
    effort=0.04,
)
def step_chart(Y: Any, Y_other: Any) -> lq.Relation:
    """Orthonormal columns are a Lipschitz function of their lower block.

    U(Y) stacks (I − YᵀY)^½ on Y, and ‖Y‖, ‖Y′‖ ≤ r < 1.
    """
    radius = maximum(norm(Y), norm(Y_other))
    lq.assume(lq.lt(radius, 1), "r < 1")
    distance = np.sum((frame(Y) - frame(Y_other)) ** 2)
    return lq.le(distance, STRETCH(radius=radius) * np.sum((Y - Y_other) ** 2))
