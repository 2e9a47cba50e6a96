"""Lemmas 6.2.15 and 6.2.18: projected stochastic gradient descent with steps 1/(mt)."""

from typing import Any, NamedTuple

import numpy as np
import sympy

import lqrcheck as lq
from lqrcheck.algorithms import projected_sgd
from lqrcheck.linalg import cholesky, inv, lambda_max, lambda_min, norm, skron, smat, solve, svec

from .. import THESIS

Matrix = np.ndarray
Generator = np.random.Generator

_PROBLEM = (
    "The general result is checked on F(θ) = ½θᵀHθ + bΣθ_i³/(6r) over the box Θ = [-r, 2r]^d, from the far "
    "corner, with b = bend · λ_min(H). The oracle's noise is (1 + θ_1/2r) Cξ for a standard normal ξ, so "
    "that it varies with θ, as a policy gradient's does. "
)

_m, _G_1, _G_2, _G_3, _M, _T, _delta, _power, _spread = sympy.symbols(
    "m G_1 G_2 G_3 M T delta power spread", positive=True
)
_NOTATION = {"power": r"\mathbb{E}\|g\|^2", "spread": r"\lambda_{\max}(G^{-1}(H - \frac{m}{2}I))"}
RISK_FLOOR = lq.Formula(_power / (4 * _m * _spread), _NOTATION)
DISTANCE_BOUND = lq.Formula(sympy.log(_T / _delta) * ((_G_1**2 + _G_2**2) / _m**2 + _M * (_G_2 + _G_3) / _m))


class Problem(NamedTuple):
    """An objective with minimiser 0, its box, its oracle, and the constant m that sets the steps."""

    H: Matrix
    C: Matrix
    radius: float
    bend: float
    m: float

    def iterates(self, times: Matrix, trials: int, rng: Generator) -> Matrix:
        """Return θ_t with axes (trial, time, coordinate), from θ_1 = (2r, ..., 2r)."""
        H, C, radius, bend, m = self
        cubic = bend * lambda_min(H) / (2 * radius)

        def oracle(theta: Matrix, rng: Generator) -> Matrix:
            noise = rng.standard_normal(theta.shape) @ C.T
            return theta @ H + cubic * theta**2 + (1 + theta[:, :1] / (2 * radius)) * noise

        return projected_sgd(
            oracle,
            np.full(len(H), 2 * radius),
            iterations=times - 1,
            step_size=lambda t: 1 / (m * t),
            rng=rng,
            trials=trials,
            project=lambda theta: theta.clip(-radius, 2 * radius),
        )

    def assume_convexity(self) -> None:
        """On the box, ⟨∇F(θ), θ⟩ ≥ (1 - bend/2) λ_min(H) ‖θ‖²."""
        lq.assume(lq.le(self.m, (1 - self.bend / 2) * lambda_min(self.H)), "F satisfies RSC(m, Θ)")


def limit_covariance(H: Matrix, C: Matrix, m: Any) -> Matrix:
    """Return the Ξ of (6.2.10), which solves (m/2 - H)Ξ + Ξ(m/2 - H) + CCᵀ = 0."""
    I = np.eye(len(H))
    return smat(solve(skron(2 * H - m * I, I), svec(C @ C.T)))


def _identity(H: Matrix) -> Matrix:
    return np.eye(len(H))


def _noise_factor(draw: lq.Draw, d: int) -> Matrix:
    return draw.real("level", 0.3, 1) * (np.eye(d) + 0.5 * draw.entries("entries", d, d) / d)


_HESSIAN = lq.inputs.psd("d", scale=(1, 2), condition=2, definite=True)
PROBLEMS = lq.Family(
    "cubic objectives on a box, with d ≤ 3, ∇²F(0) ⪯ 4m and scales near 1",
    d=(1, 3),
    H=_HESSIAN,
    C=lq.inputs.unconstrained(_noise_factor, ("d", "d")).with_default(_identity),
    radius=lq.inputs.positive(2, 4, default=2.0),
    bend=lq.inputs.scalar(0, 0.5, default=0.0),
    share=lq.inputs.positive(0.7, lq.inputs.INSIDE, default=0.9),
    m=lambda H, bend, share: share * (1 - bend / 2) * lambda_min(H),
    v=lq.inputs.vector("d", scale=(1, 1)).with_default(lambda H: np.ones(len(H))),
    G=_HESSIAN.with_default(_identity),
)


def scaled_variance(
    H: Matrix, C: Matrix, radius: float, bend: float, m: float, v: Matrix,
    sizes: Matrix, trials: int, rng: Generator,
) -> Matrix:  # fmt: skip
    """Return mT ⟨v, θ_T - θ'_T⟩²/2 for two independent runs. Its mean is mT Var⟨v, θ_T⟩."""
    first, second = np.split(Problem(H, C, radius, bend, m).iterates(sizes, 2 * trials, rng) @ v, 2)
    return m * sizes * (first - second) ** 2 / 2


@lq.limit(
    PROBLEMS,
    sizes=[60, 240, 960],
    measure=scaled_variance,
    batch=4096,
    id=THESIS.statement("lem-6.2.15/a", at="Lemma 6.2.15, (6.2.9)"),
    latex=r"\lim_{T \to \infty} mT\,\mathrm{Var}(\theta_T) = \Xi",
    reading=_PROBLEM + "The two matrices are compared in a drawn direction v.",
    uses=["lem-6.2.18"],
)
def variance(
    measured: Matrix, H: Matrix, C: Matrix, radius: float, bend: float, m: float, v: Matrix
) -> lq.Relation:
    """The limit variance of projected SGD.

    Under RSC(m, Θ) and with steps 1/(mt), Ξ solves (m/2 - ∇²F)Ξ + Ξ(m/2 - ∇²F) + E[ggᵀ] = 0,
    where ∇²F and g are taken at the minimiser θ⋆.
    """
    Problem(H, C, radius, bend, m).assume_convexity()
    return lq.eq(measured, v @ limit_covariance(H, C, m) @ v)


def scaled_excess(
    H: Matrix, C: Matrix, radius: float, bend: float, m: float, G: Matrix,
    sizes: Matrix, trials: int, rng: Generator,
) -> Matrix:  # fmt: skip
    """Return T G(θ_T), for G(θ) = ½θᵀGθ - θ_1³/6."""
    theta = Problem(H, C, radius, bend, m).iterates(sizes, trials, rng)
    return sizes * (((theta @ G) * theta).sum(axis=-1) / 2 - theta[..., 0] ** 3 / 6)


@lq.limit(
    PROBLEMS,
    sizes=[200, 800, 3200],
    measure=scaled_excess,
    batch=4096,
    id=THESIS.statement("lem-6.2.15/b", at="Lemma 6.2.15, (6.2.11)"),
    latex=r"\liminf_{T \to \infty} T\,\mathbb{E}[G(\theta_T) - G(\theta_\star)] \geq"
    r" \frac{1}{2m}\mathrm{tr}(\nabla^2 G(\theta_\star)\,\Xi)",
    reading=_PROBLEM + "The second function is G(θ) = ½θᵀGθ - θ_1³/6.",
    uses=["lem-6.2.15/a"],
)
def excess(
    measured: Matrix, H: Matrix, C: Matrix, radius: float, bend: float, m: float, G: Matrix
) -> lq.Relation:
    """A lower bound on the limiting risk of projected SGD.

    G is smooth, with ∇G(θ⋆) = 0 and ∇²G(θ⋆) ≻ 0, and Ξ is the limit variance of (6.2.9).
    """
    Problem(H, C, radius, bend, m).assume_convexity()
    return lq.ge(measured, np.trace(G @ limit_covariance(H, C, m)) / (2 * m))


_ANY_HESSIAN = lq.inputs.psd("d", definite=True, condition=1e6)


@lq.claim(
    lq.Family(
        "positive definite Hessians with d ≤ 4",
        d=(1, 4),
        H=_ANY_HESSIAN,
        G=_ANY_HESSIAN,
        C=lq.inputs.matrix("d", "d"),
        share=lq.inputs.positive(1e-6, lq.inputs.INSIDE, default=0.9),
        m=lambda H, share: share * lambda_min(H),
    ),
    id=THESIS.step("lem-6.2.15/step-trace", at="(6.2.12)"),
    latex=[r"\frac{1}{2m}\mathrm{tr}(G\,\Xi) \geq", RISK_FLOOR],
    effort=0.1,
)
def trace_floor(H: Matrix, G: Matrix, C: Matrix, m: Any) -> lq.Relation:
    """SGD's limiting risk is at least a multiple of the gradient's variance.

    H = ∇²F(θ⋆), G = ∇²G(θ⋆), E[ggᵀ] = CCᵀ, and Ξ is the limit variance of (6.2.9).
    """
    lq.assume(lq.le(m, lambda_min(H)), "m ≤ λ_min(H), as RSC implies")
    root = inv(cholesky(G))
    spread = lambda_max(root @ (H - m * np.eye(len(H)) / 2) @ root.T)
    floor = RISK_FLOOR(power=np.trace(C @ C.T), m=m, spread=spread)
    return lq.ge(np.trace(G @ limit_covariance(H, C, m)) / (2 * m), floor)


def worst_distance(
    H: Matrix, C: Matrix, radius: float, bend: float, m: float, sizes: Matrix, trials: int, rng: Generator
) -> Matrix:
    """Return the largest t‖θ_t‖² over t ≤ T."""
    times = np.arange(1, sizes[-1] + 1)
    theta = Problem(H, C, radius, bend, m).iterates(times, trials, rng)
    return np.maximum.accumulate(times * (theta**2).sum(axis=-1), axis=1)[:, sizes - 1]


_DELTA = 0.1
_UP: list[float] = [1, 4, 16, 64, 256]
_DOWN = [1 / x for x in _UP]


@lq.rate(
    PROBLEMS.extend(
        "cubic objectives on a box, with a diagonal Hessian and correlated noise",
        curvature=lq.inputs.positive(0.5, 2, default=1.0),
        condition=lq.inputs.positive(1, 4, default=1.0),
        noise=lq.inputs.positive(0.3, 30, default=1.0),
        H=lq.Input(
            lambda d, curvature, condition: curvature * np.diag(np.geomspace(1, condition, d)), ("d", "d")
        ),
        C=lq.Input(lambda d, noise: noise * (np.eye(d) + np.eye(d, k=-1) / 2), ("d", "d")),
    ),
    along={
        "size": [4, 16, 64, 256, 1024],
        "d": [1, 2, 4, 8, 16],
        "noise": [[16 * x for x in _UP], [x / 16 for x in _DOWN]],
        "radius": [[16 * x for x in _UP], [x / 16 for x in _DOWN]],
        "condition": _UP,
        "share": [0.9 * x for x in _DOWN],
    },
    size=32,
    delta=_DELTA,
    measure=worst_distance,
    id=THESIS.statement("lem-6.2.18"),
    latex=[r"t\,\|\theta_t - \theta_\star\|^2 \lesssim", DISTANCE_BOUND],
    reading=_PROBLEM + "The polylog is read as log(T/δ), with δ = 0.1. G₁, G₂ and G₃ are closed-form bounds, "
    "within absolute factors of the least valid ones, for polylog(1/δ) = 1 + √log(1/δ) in (6.2.7).",
)
def distance(
    measured: Matrix, H: Matrix, C: Matrix, radius: float, bend: float, m: float, size: int
) -> lq.Relation:
    """A high-probability bound on every iterate of projected SGD.

    For T ≥ 4 and δ < 1/e, it holds for all t ≤ T with probability 1 - δ, with a polylog for the log.
    M and G₃ bound ‖θ‖ and ‖∇F‖ on Θ, and G₁ and G₂ bound the oracle's moments and tails.
    """
    Problem(H, C, radius, bend, m).assume_convexity()
    lq.assume(lq.ge(size, 4), "T ≥ 4")
    M = 2 * radius * np.sqrt(len(H))
    G_3 = (norm(H) + bend * lambda_min(H)) * M
    G = G_3 + 2 * np.sqrt(2 * np.trace(C @ C.T))
    return lq.le(measured, DISTANCE_BOUND(T=size, delta=_DELTA, G_1=G, G_2=G, G_3=G_3, M=M, m=m))
