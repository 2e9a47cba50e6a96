"""Theorems 6.2.4 and 6.2.5: how the risks of nominal control and of REINFORCE scale."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import sympy

import lqrcheck as lq
from lqrcheck.linalg import dlyap, inv, norm, pinv, singular_values
from lqrcheck.systems import noise_covariance

from .. import THESIS
from .risks import RISK_LATEX, Baseline, assume_cancellable, nominal_limit, optimal_gain, reinforce_limit

_T, _n, _d, _inverse, _gain = sympy.symbols("T n d inverse gain", positive=True)
_least, _largest, _size, _gram = sympy.symbols("least largest size gram", positive=True)
_NOTATION = {
    "inverse": r"\mathrm{tr}(P_\infty^{-1})", "gain": r"\|K_\star\|_F^2",
    "least": r"\sigma_d(B)", "largest": r"\|B\|", "size": r"\|B\|_F^2", "gram": r"\|B^\top B\|_F^2",
}  # fmt: skip

NOMINAL_RATE = lq.Formula(_d * (_inverse + _gain), _NOTATION)
_CONDITIONING = _least**2 * (1 + _largest**2)
RATES: dict[Baseline, lq.Formula] = {
    "simple": lq.Formula(_T**2 * _d * (_n + _size) ** 3 / _CONDITIONING, _NOTATION),
    "value": lq.Formula(_T * _d * (_n + _size) * (_n + _gram) / _CONDITIONING, _NOTATION),
    "advantage": lq.Formula(_d * (_n + _size) * _gram / _CONDITIONING, _NOTATION),
}

NOMINAL_RATE_ON_G = lq.Formula(_n * _d)
RATES_ON_G: dict[Baseline, lq.Formula] = {
    "simple": lq.Formula(_T**2 * _d * _n**3),
    "value": lq.Formula(_T * _d * _n**2),
    "advantage": lq.Formula(_d**2 * _n),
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


def _scaled(B: np.ndarray, gain: float, strength: float, weakness: float) -> np.ndarray:
    others = np.ones(B.shape[1] - 1)
    return gain * B * np.append(strength, others) / np.append(others, weakness)


# The hidden constants may depend on the noise levels, so these stay put, apart from 1 and from each other.
_NOISE = {
    "sigma_w": lq.inputs.positive(1.1, 1.3, default=1.0),
    "sigma_eta": lq.inputs.positive(0.85, 0.95, default=1.0),
}
_PAIRS = lq.Family(
    "`copies` of a stable pair with range(A) ⊆ range(B) and n in (1, 4), beside `idle` states of pure "
    "noise; B is multiplied by `gain`, its first column by `strength`, and its last by 1/`weakness`",
    n=(1, 4),
    d=lq.inputs.up_to("n"),
    A=lq.inputs.unconstrained(_dynamics, ("n", "n")),
    B=lq.inputs.unconstrained(_inputs, ("n", "d")),
    gain=lq.inputs.positive(1, 2, default=1.0),
    strength=lq.inputs.positive(1, 2, default=1.0),
    weakness=lq.inputs.positive(1, 2, default=1.0),
    B_scaled=_scaled,
    copies=lq.inputs.integer(1, 3, default=1),
    idle=lq.inputs.integer(0, 3, default=0),
    **_NOISE,
).as_plant().moving(gain="B", strength="B", weakness="B", copies="n d", idle="n")  # fmt: skip
_TENS = [10**k for k in range(1, 6)]
_DIRECTIONS: dict[str, Any] = {
    "gain": [[10.0**k for k in range(5)], [0.1**k for k in range(5)]],
    "weakness": [10.0**k for k in range(5)],
    "copies": _TENS,
    "idle": _TENS,
}
_NOMINAL_LATEX: list[Any] = [RISK_LATEX, r"\lesssim", NOMINAL_RATE, r"+ o_T(1),\quad P_\infty ="]
_NOMINAL_READING = (
    "The measured side is the limit of thm-6.2.4/exact, which simulation confirms and which does not "
    "depend on the thresholds. The horizon is at least 10⁵, so that the term o_T(1) is negligible."
)


@lq.rate(
    _PAIRS.extend(T=lq.inputs.integer(10**5, 10**6, default=10**6)),
    along=_DIRECTIONS,
    effort=0.4,
    id=THESIS.statement("thm-6.2.4"),
    latex=[*_NOMINAL_LATEX, r"\mathrm{dlyap}(A, W)"],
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
    A: Any, B_scaled: Any, T: int, sigma_w: float, sigma_eta: float, copies: int, idle: int,
    transposed: bool = False,
) -> lq.Relation:  # fmt: skip
    """Asymptotic risk of nominal control: an upper bound.

    Let A be stable, range(A) ⊆ range(B), and B of full column rank d. Algorithm 6 fits (A, B) to N
    open-loop rollouts of length T and returns the fit's optimal gain. W = σ_η²BBᵀ + σ_w²I, and the hidden
    constant depends only on σ_w and σ_η.
    """
    assume_cancellable(A, B_scaled, T)
    P = dlyap(A.T if transposed else A, noise_covariance(B_scaled, sigma_w, sigma_eta))
    inverse = copies * np.trace(inv(P)) + idle / sigma_w**2
    gain = copies * np.sum(optimal_gain(A, B_scaled) ** 2)
    rate = NOMINAL_RATE(d=copies * B_scaled.shape[1], inverse=inverse, gain=gain)
    return lq.le(nominal_limit(A, B_scaled, T, sigma_w, sigma_eta, copies=copies, idle=idle), rate)


@nominal_bound.restated(
    latex=[*_NOMINAL_LATEX, r"\mathrm{dlyap}(A^\top, W)"],
    reading=_NOMINAL_READING,
    uses=["thm-6.2.4/exact", "thm-6.2.4/step-horizon"],
)
def nominal_corrected(
    A: Any, B_scaled: Any, T: int, sigma_w: float, sigma_eta: float, copies: int, idle: int
) -> lq.Relation:
    """Asymptotic risk of nominal control: the bound with A transposed.

    Theorem 6.2.4 holds if P∞ is the stationary covariance of the state, under W = σ_η²BBᵀ + σ_w²I.
    """
    return nominal_bound(A, B_scaled, T, sigma_w, sigma_eta, copies, idle, transposed=True)


def _reinforce_sides(
    B: Any, T: int, sigma_w: float, sigma_eta: float, copies: int, idle: int, baseline: Baseline
) -> tuple[Any, Any]:
    (n, d), singular = B.shape, singular_values(B)
    squares = {"size": copies * np.sum(singular**2), "gram": copies * np.sum(singular**4)}
    rate = RATES[baseline](
        T=T, n=copies * n + idle, d=copies * d, least=singular[-1], largest=singular[0], **squares
    )
    return reinforce_limit(B, T, sigma_w, sigma_eta, baseline, copies=copies, idle=idle), rate


def _closest(sides: Iterable[tuple[Any, Any]]) -> lq.Relation:
    """The tightest of several lower bounds, each given as (limit, rate)."""
    return lq.ge(*min(sides, key=lambda pair: pair[0] / pair[1]))


def _lower_bounds(rates: dict[Baseline, lq.Formula]) -> list[str | lq.Formula]:
    """The LaTeX of REINFORCE's lower bound for each of these baselines."""
    risk = r"\lim\inf_{N \to \infty} N\,\mathbb{E}[J(\hat{K}) - J_\star] \gtrsim"
    return [risk, *(part for name, rate in rates.items() for part in (rate, rf"\ \text{{({name})}}\quad"))]


_REINFORCE_READING = (
    "The measured side is the exact limit, which simulation confirms and which does not depend on ζ. The "
    "horizon is at least 100 while other directions move, because of the terms o_T(·)."
)
_REINFORCE_STEPS = ["thm-6.2.5/step-convexity", "thm-6.2.5/step-trace", "thm-6.2.5/step-variance"]


@lq.rate(
    _PAIRS.extend(T=lq.inputs.integer(100, 1000, default=100)),
    along=_DIRECTIONS | {"strength": _DIRECTIONS["weakness"], "T": _TENS},
    effort=0.4,
    id=THESIS.statement("thm-6.2.5"),
    latex=_lower_bounds(RATES),
    reading=_REINFORCE_READING + " Each instance is judged on the baseline that is closest to its bound.",
    uses=["lem-6.2.15", "lem-6.2.16", *_REINFORCE_STEPS],
)
def reinforce_bound(
    A: Any, B_scaled: Any, T: int, sigma_w: float, sigma_eta: float, copies: int, idle: int
) -> lq.Relation:
    """Asymptotic risk of REINFORCE: lower bounds for three baselines.

    Let A be stable, range(A) ⊆ range(B), and B of full column rank d. Run Algorithm 7 from K = 0 with
    steps 1/(2(T − 1)σ_w²σ_d(B)²i) and ζ > ‖K⋆‖. The hidden constant depends only on σ_w and σ_η.
    """
    assume_cancellable(A, B_scaled, T)
    return _closest(_reinforce_sides(B_scaled, T, sigma_w, sigma_eta, copies, idle, name) for name in RATES)


def _reinforce_part(baseline: Baseline) -> lq.Claim:
    def part(
        A: Any, B_scaled: Any, T: int, sigma_w: float, sigma_eta: float, copies: int, idle: int
    ) -> lq.Relation:
        assume_cancellable(A, B_scaled, T)
        return lq.ge(*_reinforce_sides(B_scaled, T, sigma_w, sigma_eta, copies, idle, baseline))

    part.__doc__ = f"Asymptotic risk of REINFORCE, {baseline} baseline: the lower bound of Theorem 6.2.5."
    return reinforce_bound.restated(
        id=THESIS.statement(f"thm-6.2.5/{baseline}"),
        latex=_lower_bounds({baseline: RATES[baseline]}),
        reading=_REINFORCE_READING,
        uses=reinforce_bound.uses,
    )(part)


REINFORCE_PARTS = [_reinforce_part(baseline) for baseline in RATES]

_G = lq.Family(
    "the family 𝓖, as d copies of the scalar pair (ρ, ρ) beside `idle` states of pure noise",
    d=(1, 4),
    idle=(0, 4),
    n=lambda d, idle: d + idle,
    rho=lq.inputs.scalar(0.2, 0.99),
    T=lq.inputs.integer(100, 1000, default=100),
    **_NOISE,
)


@lq.rate(
    _G,
    along=dict.fromkeys(("d", "idle", "T"), _TENS),
    effort=0.4,
    id=THESIS.companion("thm-6.2.4/scaling", at="remark after Theorem 6.2.5"),
    latex=[RISK_LATEX, r"\lesssim", NOMINAL_RATE_ON_G],
    reading="The measured side is the exact limit, which simulation confirms.",
    uses=["thm-6.2.4/corrected"],
)
def nominal_scaling(n: int, d: int, rho: float, T: int, sigma_w: float, sigma_eta: float) -> lq.Relation:
    """On the family 𝓖 of pairs (ρUUᵀ, ρU) with UᵀU = I, the risk of nominal control grows at most as nd."""
    lq.assume(lq.le(d, n), "d ≤ n")
    pair = np.array([[rho]])
    limit = nominal_limit(pair, pair, T, sigma_w, sigma_eta, copies=d, idle=n - d)
    return lq.le(limit, NOMINAL_RATE_ON_G(n=n, d=d))


@nominal_scaling.restated(
    id=THESIS.companion("thm-6.2.5/scaling", at="remark after Theorem 6.2.5"),
    latex=_lower_bounds(RATES_ON_G),
    reading="The measured side is the exact limit, on the baseline that is closest to its bound. ρ is held "
    "fixed, since the advantage baseline's risk is proportional to ρ².",
    uses=["thm-6.2.5"],
)
def reinforce_scaling(n: int, d: int, rho: float, T: int, sigma_w: float, sigma_eta: float) -> lq.Relation:
    """On the family 𝓖 of pairs (ρUUᵀ, ρU) with UᵀU = I, the risk of REINFORCE grows faster than nd."""
    lq.assume(lq.le(d, n), "d ≤ n")
    B = np.array([[rho]])
    return _closest(
        (reinforce_limit(B, T, sigma_w, sigma_eta, baseline, copies=d, idle=n - d), rate(T=T, n=n, d=d))
        for baseline, rate in RATES_ON_G.items()
    )
