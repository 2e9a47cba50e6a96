"""The exact asymptotic risks behind Theorems 6.2.4 and 6.2.5: nominal control and REINFORCE.

The cost is J(K) = E Σ_{t≤T} ‖x_t‖², with range(A) ⊆ range(B), so that K⋆ = -B†A cancels the state.
Exploration adds N(0, σ_η²I) to the input, which makes the noise covariance W = σ_w²I + σ_η²BBᵀ.

The limits also cover the system made of `copies` independent copies of (A, B) and `idle` further states
that hold only noise. Its matrices are never formed, so its dimensions can be as large as a rate needs.
"""

from typing import Any, Literal

import numpy as np
import sympy

import lqrcheck as lq
from lqrcheck.algorithms import nominal_policy, reinforce
from lqrcheck.linalg import inv, is_stable, norm, pinv, sigma_min, singular_values, spectral_radius
from lqrcheck.systems import finite_horizon_gap, noise_covariance, summed_covariances

from .. import THESIS

Baseline = Literal["simple", "value", "advantage"]

_T, _d, _sigma_w, _sigma_eta = sympy.symbols("T d sigma_w sigma_eta", positive=True)
_inverse, _gain, _b, _b_min, _w, _c = sympy.symbols("inverse gain b b_min w c", positive=True)
_trace_W, _trace_W2, _trace_b2 = sympy.symbols("trace_W trace_W2 trace_b2", positive=True)
_NOTATION = {
    "inverse": r"\mathrm{tr}((P_1 + \dots + P_{T-1})^{-1})", "gain": r"\|K_\star\|_F^2",
    "b": "b_j", "b_min": r"b_{\min}", "w": "w_i", "c": "c_j",
    "trace_W": r"\mathrm{tr}(W)", "trace_W2": r"\mathrm{tr}(W^2)", "trace_b2": r"\|B^\top B\|_F^2",
}  # fmt: skip
RISK_LATEX = r"\lim_{N \to \infty} N\,\mathbb{E}[J(\hat{K}) - J_\star]"

NOMINAL_LIMIT = lq.Formula(_sigma_w**4 * (_T - 1) * _d * (_inverse + _gain / (_T * _sigma_eta**2)), _NOTATION)

# c = Σ_t E[η_t² Ψ_t²]/σ_η⁴ at K⋆, along an eigenvector of BᵀB with eigenvalue b.
_CENTRED = (_T - 1) * (_T * _trace_W2 / _sigma_eta**2 + 8 * _b * (_sigma_w**2 + _sigma_eta**2 * _b))
_UNCENTRED = _T * (_T - 1) * _trace_W * ((2 * _T - 1) * _trace_W / (6 * _sigma_eta**2) + 2 * _b)
NOISES: dict[Baseline, lq.Formula] = {
    "simple": lq.Formula(_CENTRED + _UNCENTRED, _NOTATION),
    "value": lq.Formula(_CENTRED, _NOTATION),
    "advantage": lq.Formula((_T - 1) * _sigma_eta**2 * (2 * _trace_b2 + 8 * _b**2), _NOTATION),
}

# What one entry of K adds to the risk, in the eigenvectors of W (eigenvalue w) and of BᵀB.
ENTRY_RISK = lq.Formula(
    _w * _b * _c / (4 * _b_min * (_T - 1) * (2 * _w * _b - _sigma_w**2 * _b_min)), _NOTATION
)


def optimal_gain(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """Return K⋆ = -B†A."""
    return -pinv(B) @ A


def assume_cancellable(A: np.ndarray, B: np.ndarray, T: int) -> None:
    """State the hypotheses that Theorems 6.2.4 and 6.2.5 share. Range inclusion is to nine digits."""
    lq.assume(is_stable(A), "A is stable")
    lq.assume(lq.lt(0, sigma_min(B) * int(B.shape[1] <= len(B))), "B has full column rank")
    lq.assume(lq.le(norm(A + B @ optimal_gain(A, B), "fro"), 1e-9 * norm(A, "fro")), "range(A) ⊆ range(B)")
    lq.assume(lq.le(2, T), "T ≥ 2")


def nominal_limit(
    A: np.ndarray, B: np.ndarray, T: int, sigma_w: Any, sigma_eta: Any, *, copies: int = 1, idle: int = 0
) -> Any:
    """Return the limit of N·E[J(K̂) - J⋆] for Algorithm 6."""
    states = summed_covariances(A, noise_covariance(B, sigma_w, sigma_eta), T - 1)
    inverse = copies * np.trace(inv(states)) + idle / ((T - 1) * sigma_w**2)
    gain, d = copies * np.sum(optimal_gain(A, B) ** 2), copies * B.shape[1]
    return NOMINAL_LIMIT(inverse=inverse, gain=gain, T=T, d=d, sigma_w=sigma_w, sigma_eta=sigma_eta)


def reinforce_limit(
    B: np.ndarray, T: int, sigma_w: Any, sigma_eta: Any, baseline: Baseline, *, copies: int = 1, idle: int = 0
) -> Any:
    """Return the limit of N·E[J(K̂) - J⋆] for Algorithm 7 with the step sizes of Theorem 6.2.5."""
    (n, d), b = B.shape, singular_values(B) ** 2
    w = sigma_w**2 + sigma_eta**2 * np.append(b, 0)
    counts = np.array([copies] * d + [copies * (n - d) + idle])
    traces = {"trace_W": counts @ w, "trace_W2": counts @ w**2, "trace_b2": copies * (b @ b)}
    c = NOISES[baseline](b=b, T=T, sigma_w=sigma_w, sigma_eta=sigma_eta, **traces)
    return copies * np.sum(counts @ ENTRY_RISK(w=w[:, None], b=b, c=c, b_min=b[-1], T=T, sigma_w=sigma_w))


def _inputs(draw: lq.Draw, n: int, d: int) -> np.ndarray:
    tilt = draw.entries("tilt", n, d)
    return draw.real("size", 0.9, 1.2) * (np.eye(n, d) + 0.2 * tilt / norm(tilt))


def _mixing(draw: lq.Draw, n: int, d: int) -> np.ndarray:
    M = draw.entries("entries", d, n) + 3 * np.eye(d, n, k=1)
    return draw.real("norm", 0.2, 0.4) * M / norm(M)


def _shear(draw: lq.Draw, B: np.ndarray, n: int, d: int) -> np.ndarray:
    """An M for which BM is triangular in a basis that starts with the columns of B."""
    diagonal = draw.real("radius", 0.4, 0.6) * np.eye(d, n) * (-1) ** np.arange(n)
    basis = np.hstack([B, np.eye(n)[:, d:]])
    return (diagonal + draw.real("coupling", 0.3, 1.5) * np.eye(d, n, k=1)) @ inv(basis)


MILD_PAIRS = lq.Family(
    "pairs A = BM that converge quickly: n in (2, 3), T in (2, 4), ‖M‖ ≤ 0.4, cond(B) ≤ 1.5",
    n=(2, 3),
    d=(1, 2),
    T=(2, 4),
    B=lq.inputs.unconstrained(_inputs, ("n", "d")),
    M=lq.inputs.unconstrained(_mixing, ("d", "n")),
    A=lq.inputs.unconstrained(lambda B, M: B @ M, ("n", "n")),
    sigma_w=lq.inputs.positive(0.65, 0.75, default=1.0),
    sigma_eta=lq.inputs.positive(0.5, 0.6, default=1.0),
).as_plant()
# Aᵀ differs from A in the limit only where T ≥ 3 and W is far from a multiple of I.
_NOMINAL_PAIRS = MILD_PAIRS.extend(
    "pairs A = BM with n in (2, 3), T in (4, 5), ρ(A) ≤ 0.6, non-normal parts up to 1.5 and σ_η ≥ 2σ_w",
    d=MILD_PAIRS["d"].drawn(lambda draw: draw.choice("value", (2, 2, 2, 1))),
    T=(4, 5),
    M=lq.inputs.unconstrained(_shear, ("d", "n")),
    sigma_eta=lq.inputs.positive(1.5, 2.5, default=1.0),
    regularization=lambda sigma_w, sigma_eta: min(sigma_w, sigma_eta) ** 2,
    varrho=lambda A: (19 + spectral_radius(A)) / 20,
    zeta=lambda A: 1 + norm(A),
    psi=lambda B: 2 * norm(B),
    gamma=lambda B: sigma_min(B) / 2,
)


def excess_cost(A: Any, B: Any, K: Any, T: int, sigma_w: Any) -> Any:
    """Return J(K) - J⋆, for one gain or a batch of them."""
    n, d = B.shape
    return finite_horizon_gap(A, B, np.eye(n), np.zeros((d, d)), K, horizon=T, sigma_w=sigma_w)


def nominal_risk(
    A: Any, B: Any, T: int, sigma_w: float, sigma_eta: float,
    regularization: float, varrho: float, zeta: float, psi: float, gamma: float,
    sizes: np.ndarray, trials: int, rng: np.random.Generator,
) -> np.ndarray:  # fmt: skip
    """Run Algorithm 6, and return N(J(K̂) - J⋆) for each trial and each number N of rollouts."""
    gains = nominal_policy(
        A, B, rollouts=sizes, horizon=T, trials=trials, rng=rng, sigma_w=sigma_w, sigma_eta=sigma_eta,
        regularization=regularization, max_radius=varrho, max_norm_A=zeta, max_norm_B=psi,
        min_singular_B=gamma,
    )  # fmt: skip
    return sizes * excess_cost(A, B, gains, T, sigma_w)


@lq.limit(
    _NOMINAL_PAIRS,
    sizes=[200, 800],
    effort=0.55,
    measure=nominal_risk,
    id=THESIS.companion("thm-6.2.4/exact"),
    latex=[RISK_LATEX, "=", NOMINAL_LIMIT],
    uses=[
        "lem-6.2.9/exact", "lem-6.2.12", "lem-6.2.14/a-corrected", "lem-6.2.14/b-corrected",
        "thm-6.2.4/step-derivative",
    ],
)  # fmt: skip
def nominal_exact(
    measured: Any, A: Any, B: Any, T: int, sigma_w: float, sigma_eta: float,
    regularization: float, varrho: float, zeta: float, psi: float, gamma: float,
) -> lq.Relation:  # fmt: skip
    """Asymptotic risk of nominal control: the exact limit.

    The setting is that of Theorem 6.2.4, at any T ≥ 2. P_0 = 0 and P_{t+1} = AP_tAᵀ + σ_w²I + σ_η²BBᵀ.
    """
    assume_cancellable(A, B, T)
    lq.assume(lq.lt(spectral_radius(A), varrho), "ϱ > ρ(A)")
    lq.assume(lq.lt(varrho, 1), "ϱ < 1")
    lq.assume(lq.lt(norm(A), zeta), "ζ > ‖A‖")
    lq.assume(lq.lt(norm(B), psi), "ψ > ‖B‖")
    lq.assume(lq.lt(0, gamma), "γ > 0")
    lq.assume(lq.lt(gamma, sigma_min(B)), "γ < σ_d(B)")
    lq.assume(lq.le(0, regularization), "λ ≥ 0")
    return lq.eq(measured, nominal_limit(A, B, T, sigma_w, sigma_eta))


def _reinforce_exact(baseline: Baseline, *, sizes: list[int], room: float) -> lq.Claim:
    """State the limit for one baseline. By default the projection's radius is ζ = ‖K⋆‖ + `room`/‖B‖.

    Every ζ > ‖K⋆‖ has the same limit. A tight one approaches it slowly from below, and a loose one
    slowly from above, since the first steps go far astray. Noisier gradients need more room.
    """

    def risk(
        A: Any, B: Any, T: int, sigma_w: float, sigma_eta: float, zeta: float,
        sizes: np.ndarray, trials: int, rng: np.random.Generator,
    ) -> np.ndarray:  # fmt: skip
        gains = reinforce(
            A, B, rollouts=sizes, horizon=T, baseline=baseline, max_norm=zeta,
            trials=trials, rng=rng, sigma_w=sigma_w, sigma_eta=sigma_eta,
        )  # fmt: skip
        return sizes * excess_cost(A, B, gains, T, sigma_w)

    def exact(
        measured: Any, A: Any, B: Any, T: int, sigma_w: float, sigma_eta: float, zeta: float
    ) -> lq.Relation:
        assume_cancellable(A, B, T)
        lq.assume(lq.lt(norm(optimal_gain(A, B)), zeta), "ζ > ‖K⋆‖")
        return lq.eq(measured, reinforce_limit(B, T, sigma_w, sigma_eta, baseline))

    exact.__doc__ = f"""Asymptotic risk of REINFORCE, {baseline} baseline: the exact limit.

    The setting is that of Theorem 6.2.5, at any horizon T ≥ 2. The w_i are the eigenvalues of
    W = σ_w²I + σ_η²BBᵀ, and the b_j are those of BᵀB.
    """
    return lq.limit(
        MILD_PAIRS.extend(zeta=lambda A, B: norm(optimal_gain(A, B)) + room / norm(B)),
        sizes=sizes,
        measure=lq.Experiment(risk, f"reinforce_risk_{baseline}"),
        id=THESIS.companion(f"thm-6.2.5/exact-{baseline}"),
        latex=[RISK_LATEX, r"= \sum_{i,j}", ENTRY_RISK, r",\quad c_j =", NOISES[baseline]],
        reading="The value and advantage functions are those of the policy with its exploration noise, as "
        "in the proof, and the projection is in operator norm.",
        uses=["lem-6.2.15", "lem-6.2.16", "thm-6.2.5/step-convexity"],
    )(exact)


REINFORCE_EXACT = [
    _reinforce_exact("simple", sizes=[5000, 20_000], room=0.35),
    _reinforce_exact("value", sizes=[3000, 12_000], room=0.25),
    _reinforce_exact("advantage", sizes=[2500, 10_000], room=0.12),
]
