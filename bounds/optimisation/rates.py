"""Theorems 6.2.4 and 6.2.5: how the risks of nominal control and of REINFORCE scale."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import sympy

import lqrcheck as lq
from lqrcheck.linalg import dlyap, inv, norm, pinv, singular_values

from .risks import (
    BASELINES,
    INPUTS_UP_TO_N,
    Baseline,
    assume_cancellable,
    exploration_covariance,
    nominal_limit,
    optimal_gain,
    reinforce_limit,
)

_T, _n, _d, _inverse, _gain = sympy.symbols("T n d inverse gain", positive=True)
_least, _largest, _size, _gram = sympy.symbols("least largest size gram", positive=True)

# `gain`, `size` and `gram` are the squared Frobenius norms of K⋆, B and BᵀB.
NOMINAL_RATE = lq.Formula(_d * (_inverse + _gain))
_CONDITIONING = _least**2 * (1 + _largest**2)
SIMPLE_RATE = lq.Formula(_T**2 * _d * (_n + _size) ** 3 / _CONDITIONING)
VALUE_RATE = lq.Formula(_T * _d * (_n + _size) * (_n + _gram) / _CONDITIONING)
ADVANTAGE_RATE = lq.Formula(_d * (_n + _size) * _gram / _CONDITIONING)
_RATES = {"simple": SIMPLE_RATE, "value": VALUE_RATE, "advantage": ADVANTAGE_RATE}

NOMINAL_RATE_ON_G = lq.Formula(_n * _d)
SIMPLE_RATE_ON_G = lq.Formula(_T**2 * _d * _n**3)
VALUE_RATE_ON_G = lq.Formula(_T * _d * _n**2)
ADVANTAGE_RATE_ON_G = lq.Formula(_d**2 * _n)
_RATES_ON_G: dict[Baseline, lq.Formula] = {
    "simple": SIMPLE_RATE_ON_G,
    "value": VALUE_RATE_ON_G,
    "advantage": ADVANTAGE_RATE_ON_G,
}


def _inputs(draw: lq.Draw, n: int, d: int) -> np.ndarray:
    tilt = draw.entries("tilt", n, d)
    return draw.real("size", 0.5, 2, log=True) * (np.eye(n, d) + 0.6 * tilt / norm(tilt))


def _dynamics(draw: lq.Draw, B: np.ndarray) -> np.ndarray:
    """A stable A that contracts range(B), and maps the other states into it freely."""
    (n, d), left = B.shape, pinv(B)
    inside = draw.entries("inside", d, d)
    outside = draw.entries("outside", d, n) @ (np.eye(n) - B @ left)
    return B @ (draw.real("radius", 0.05, 0.99) * inside / norm(inside) @ left + outside)


# The hidden constants may depend on the noise levels, so these stay put, apart from 1 and from each other.
_NOISE = {
    "sigma_w": lq.inputs.positive(1.1, 1.3, default=1.0),
    "sigma_eta": lq.inputs.positive(0.85, 0.95, default=1.0),
}
_PAIRS = lq.Family(
    "`copies` of a stable pair with range(A) ⊆ range(B) and n in (1, 4), beside `idle` states of pure "
    "noise; B is multiplied by `gain`, and its last column is divided by `weakness`",
    n=(1, 4),
    d=INPUTS_UP_TO_N,
    A=lq.Input(_dynamics, ("n", "n"), lambda A: True),
    B=lq.Input(_inputs, ("n", "d"), lambda B: True),
    gain=lq.inputs.positive(1, 2, default=1.0),
    weakness=lq.inputs.positive(1, 2, default=1.0),
    B_scaled=lambda B, gain, weakness: gain * B * np.append(np.ones(B.shape[1] - 1), 1 / weakness),
    copies=lq.inputs.integer(1, 3, default=1),
    idle=lq.inputs.integer(0, 3, default=0),
    **_NOISE,
).moving(gain="B", weakness="B", copies="n d", idle="n")
_TENS = [10**k for k in range(1, 6)]
_DIRECTIONS: dict[str, Any] = {
    "gain": [[10.0**k for k in range(5)], [0.1**k for k in range(5)]],
    "weakness": [10.0**k for k in range(5)],
    "copies": _TENS,
    "idle": _TENS,
}

_LONG_ROLLOUTS = _PAIRS.extend(T=lq.inputs.integer(10**5, 10**6, default=10**6))
_NOMINAL_LATEX = (
    r"\lim_{N \to \infty} N\,\mathbb{E}[J(\hat{K}) - J_\star] = "
    r"O(d(\mathrm{tr}(P_\infty^{-1}) + \|K_\star\|_F^2)) + o_T(1),\ P_\infty = \mathrm{dlyap}"
)
_NOMINAL_READING = (
    "The measured side is the limit of thm-6.2.4/exact, which simulation confirms and which does not "
    "depend on the thresholds. The horizon is at least 10⁵, so that the term o_T(1) is negligible."
)


def _nominal_bound(
    A: Any, B: Any, T: int, sigma_w: float, sigma_eta: float, copies: int, idle: int, *, loop: Any
) -> lq.Relation:
    assume_cancellable(A, B, T)
    P = dlyap(loop, exploration_covariance(B, sigma_w, sigma_eta))
    inverse, gain = copies * np.trace(inv(P)) + idle / sigma_w**2, copies * np.sum(optimal_gain(A, B) ** 2)
    rate = NOMINAL_RATE(d=copies * B.shape[1], inverse=inverse, gain=gain)
    return lq.le(nominal_limit(A, B, T, sigma_w, sigma_eta, copies=copies, idle=idle), rate)


@lq.rate(
    _LONG_ROLLOUTS,
    along=_DIRECTIONS,
    effort=0.4,
    id="thm-6.2.4",
    source="Tu (2019), Theorem 6.2.4",
    latex=_NOMINAL_LATEX + r"(A, W)",
    reading=_NOMINAL_READING + " dlyap(L, M) solves LᵀPL − P + M = 0, as elsewhere in the thesis.",
    uses=["lem-6.2.9", "lem-6.2.12", "lem-6.2.14", "lem-6.2.19", "lem-6.2.20", "thm-6.2.4/step-derivative"],
    erratum=lq.Erratum(
        "typo",
        "The stationary covariance is dlyap(Aᵀ, W), and the statement has dlyap(A, W). For "
        "A = [[0, 1], [0, 0]] and B = (b, 0)ᵀ with unit noise, the risk over the printed rate grows as b²/3. "
        "With the transpose the statement holds.",
        "thm-6.2.4/corrected",
    ),
    witness={"A": [[0.0, 1.0], [0.0, 0.0]], "B": [[1.0], [0.0]], "sigma_w": 1.0, "sigma_eta": 1.0},
)
def nominal_bound(
    A: Any, B_scaled: Any, T: int, sigma_w: float, sigma_eta: float, copies: int, idle: int
) -> lq.Relation:
    """Asymptotic risk of nominal control: an upper bound.

    Let A be stable, range(A) ⊆ range(B), and B of full column rank d. Algorithm 6 fits (A, B) to N
    open-loop rollouts of length T and returns the fit's optimal gain. The limit of N·E[J(K̂) − J⋆] is
    O(d(tr P∞⁻¹ + ‖K⋆‖_F²)) + o_T(1), where P∞ = dlyap(A, W) and W = σ_η²BBᵀ + σ_w²I. The hidden
    constant depends only on σ_w and σ_η.
    """
    return _nominal_bound(A, B_scaled, T, sigma_w, sigma_eta, copies, idle, loop=A)


@lq.rate(
    _LONG_ROLLOUTS,
    along=_DIRECTIONS,
    effort=0.4,
    id="thm-6.2.4/corrected",
    source="Tu (2019), Theorem 6.2.4",
    latex=_NOMINAL_LATEX + r"(A^\top, W)",
    reading=_NOMINAL_READING,
    uses=["thm-6.2.4/exact", "thm-6.2.4/step-horizon"],
)
def nominal_corrected(
    A: Any, B_scaled: Any, T: int, sigma_w: float, sigma_eta: float, copies: int, idle: int
) -> lq.Relation:
    """Asymptotic risk of nominal control: the bound with A transposed.

    Theorem 6.2.4 holds with P∞ = dlyap(Aᵀ, σ_η²BBᵀ + σ_w²I), the stationary covariance of the state.
    """
    return _nominal_bound(A, B_scaled, T, sigma_w, sigma_eta, copies, idle, loop=A.T)


def _reinforce_sides(
    B: Any, T: int, sigma_w: float, sigma_eta: float, copies: int, idle: int, baseline: Baseline
) -> tuple[Any, Any]:
    (n, d), singular = B.shape, singular_values(B)
    squares = {"size": copies * np.sum(singular**2), "gram": copies * np.sum(singular**4)}
    rate = _RATES[baseline](
        T=T, n=copies * n + idle, d=copies * d, least=singular[-1], largest=singular[0], **squares
    )
    return reinforce_limit(B, T, sigma_w, sigma_eta, baseline, copies=copies, idle=idle), rate


def _closest(sides: Iterable[tuple[Any, Any]]) -> lq.Relation:
    """The tightest of several lower bounds, each given as (limit, rate)."""
    return lq.ge(*min(sides, key=lambda pair: pair[0] / pair[1]))


_ROLLOUTS = _PAIRS.extend(T=lq.inputs.integer(100, 1000, default=100))
_REINFORCE_RISK = r"\lim\inf_{N \to \infty} N\,\mathbb{E}[J(\hat{K}) - J_\star]"
_REINFORCE_READING = (
    "The measured side is the exact limit, which simulation confirms and which does not depend on ζ. The "
    "horizon is at least 100 while other directions move, because of the terms o_T(·)."
)
_REINFORCE_STEPS = ["thm-6.2.5/step-convexity", "thm-6.2.5/step-trace", "thm-6.2.5/step-variance"]
_NUMERATORS = {
    "simple": ("T²d(n + ‖B‖_F²)³", r"T^2 d (n + \|B\|_F^2)^3"),
    "value": ("Td(n + ‖B‖_F²)(n + ‖BᵀB‖_F²)", r"T d (n + \|B\|_F^2)(n + \|B^\top B\|_F^2)"),
    "advantage": ("d(n + ‖B‖_F²)‖BᵀB‖_F²", r"d (n + \|B\|_F^2) \|B^\top B\|_F^2"),
}


@lq.rate(
    _ROLLOUTS,
    along=_DIRECTIONS | {"T": _TENS},
    effort=0.4,
    id="thm-6.2.5",
    source="Tu (2019), Theorem 6.2.5",
    latex=_REINFORCE_RISK + r" \gtrsim \frac{r_{\mathrm{baseline}}}{\sigma_d(B)^2 (1 + \|B\|^2)}",
    reading=_REINFORCE_READING + " Each instance is judged on the baseline that is closest to its bound.",
    uses=["lem-6.2.15", "lem-6.2.16", *_REINFORCE_STEPS],
)
def reinforce_bound(
    A: Any, B_scaled: Any, T: int, sigma_w: float, sigma_eta: float, copies: int, idle: int
) -> lq.Relation:
    """Asymptotic risk of REINFORCE: lower bounds for three baselines.

    Let A be stable, range(A) ⊆ range(B), and B of full column rank d. Run Algorithm 7 from K = 0 with
    steps 1/(2(T − 1)σ_w²σ_d(B)²i) and ζ > ‖K⋆‖. Up to a constant that depends only on σ_w and σ_η,
    N·E[J(K̂) − J⋆] is in the limit at least r/(σ_d(B)²(1 + ‖B‖²)). Here r is T²d(n + ‖B‖_F²)³ for the
    simple baseline, Td(n + ‖B‖_F²)(n + ‖BᵀB‖_F²) for the value baseline, and d(n + ‖B‖_F²)‖BᵀB‖_F² for
    the advantage baseline.
    """
    assume_cancellable(A, B_scaled, T)
    return _closest(
        _reinforce_sides(B_scaled, T, sigma_w, sigma_eta, copies, idle, baseline) for baseline in BASELINES
    )


def _reinforce_part(baseline: Baseline) -> lq.Claim:
    def part(
        A: Any, B_scaled: Any, T: int, sigma_w: float, sigma_eta: float, copies: int, idle: int
    ) -> lq.Relation:
        assume_cancellable(A, B_scaled, T)
        return lq.ge(*_reinforce_sides(B_scaled, T, sigma_w, sigma_eta, copies, idle, baseline))

    words, latex = _NUMERATORS[baseline]
    part.__doc__ = f"""Asymptotic risk of REINFORCE, {baseline} baseline: a lower bound.

    In the setting of Theorem 6.2.5, the limit of N·E[J(K̂) − J⋆] is at least a constant times
    {words}/(σ_d(B)²(1 + ‖B‖²)).
    """
    return lq.rate(
        _ROLLOUTS,
        along=_DIRECTIONS | {"T": _TENS},
        effort=0.4,
        id=f"thm-6.2.5/{baseline}",
        source="Tu (2019), Theorem 6.2.5",
        latex=rf"{_REINFORCE_RISK} \gtrsim \frac{{{latex}}}{{\sigma_d(B)^2 (1 + \|B\|^2)}}",
        reading=_REINFORCE_READING,
        uses=["lem-6.2.15", "lem-6.2.16", *_REINFORCE_STEPS],
    )(part)


REINFORCE_PARTS = [_reinforce_part(baseline) for baseline in BASELINES]

_G = lq.Family(
    "the family 𝓖, as d copies of the scalar pair (ρ, ρ) beside `idle` states of pure noise",
    d=(1, 4),
    idle=(0, 4),
    n=lambda d, idle: d + idle,
    rho=lq.inputs.scalar(0.2, 0.99),
    T=lq.inputs.integer(100, 1000, default=100),
    **_NOISE,
)
_ON_G = dict.fromkeys(("d", "idle", "T"), _TENS)


@lq.rate(
    _G,
    along=_ON_G,
    effort=0.4,
    id="thm-6.2.4/scaling",
    source="Tu (2019), remark after Theorem 6.2.5",
    latex=r"\lim_{N \to \infty} N\,\mathbb{E}[J(\hat{K}) - J_\star] = O(nd)",
    reading="The measured side is the exact limit, which simulation confirms.",
    uses=["thm-6.2.4/corrected"],
)
def nominal_scaling(n: int, d: int, rho: float, T: int, sigma_w: float, sigma_eta: float) -> lq.Relation:
    """On the family 𝓖, the risk of nominal control grows at most as nd.

    For (A, B) = (ρUUᵀ, ρU) with orthonormal columns U, the limit for Algorithm 6 is O(nd).
    """
    lq.assume(lq.le(d, n), "d ≤ n")
    pair = np.array([[rho]])
    limit = nominal_limit(pair, pair, T, sigma_w, sigma_eta, copies=d, idle=n - d)
    return lq.le(limit, NOMINAL_RATE_ON_G(n=n, d=d))


@lq.rate(
    _G,
    along=_ON_G,
    effort=0.4,
    id="thm-6.2.5/scaling",
    source="Tu (2019), remark after Theorem 6.2.5",
    latex=_REINFORCE_RISK + r" = \Omega(T^2 d n^3),\ \Omega(T d n^2),\ \Omega(d^2 n)",
    reading="The measured side is the exact limit, on the baseline that is closest to its bound. ρ is held "
    "fixed, since the advantage baseline's risk is proportional to ρ².",
    uses=["thm-6.2.5"],
)
def reinforce_scaling(n: int, d: int, rho: float, T: int, sigma_w: float, sigma_eta: float) -> lq.Relation:
    """On the family 𝓖, the risk of REINFORCE grows faster than nd.

    For (A, B) = (ρUUᵀ, ρU) with orthonormal columns U, the limit for Algorithm 7 is Ω(T²dn³) with the
    simple baseline, Ω(Tdn²) with the value baseline and Ω(d²n) with the advantage baseline.
    """
    lq.assume(lq.le(d, n), "d ≤ n")
    B = np.array([[rho]])
    return _closest(
        (reinforce_limit(B, T, sigma_w, sigma_eta, baseline, copies=d, idle=n - d), rate(T=T, n=n, d=d))
        for baseline, rate in _RATES_ON_G.items()
    )
