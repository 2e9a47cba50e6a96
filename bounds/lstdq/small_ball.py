"""Propositions 6.1.3 and 6.1.4: each feature of LSTD-Q has a fair chance of being large in any direction."""

import itertools
from typing import Any

import numpy as np
import sympy

import lqrcheck as lq
from lqrcheck.linalg import norm, sigma_min, smat, svec

from .. import THESIS
from ..gaussian import quadratic_form
from .setting import innovation

VARIANCE = lq.Formula(2 * sympy.Symbol("form", positive=True) ** 2, {"form": r"\|C^\top YC\|_F"})


def _direction(draw: lq.Draw, K_play: np.ndarray, sigma_w: Any, sigma_eta: Any) -> np.ndarray:
    """Any direction, or the one that the innovation excites least."""
    if draw.choice("weakest", (False, True)):
        weakest = np.linalg.svd(innovation(K_play, sigma_w, sigma_eta))[0][:, -1]
        return svec(np.outer(weakest, weakest))
    d, n = K_play.shape
    return draw.entries("entries", (n + d) * (n + d + 1) // 2)


@lq.whp(
    lq.families.lqr(n=(1, 4), d=(1, 3), scale=100).extend(
        x=lq.inputs.vector("n", scale=(1e-6, 1e2)), u=lq.inputs.vector("d", scale=(1e-6, 1e2)), y=_direction
    ),
    delta=323 / 324,
    id=THESIS.statement("prop-6.1.3"),
    latex=r"\mathrm{P}(|\langle\phi_{t+1},y\rangle| \geq \sigma_{\min}^2(C) \mid \mathcal{F}_t) \geq 1/324",
    uses=["prop-6.1.4/corrected"],
    reading="The text takes y from the unit sphere in n + d dimensions, where it could not be paired with φ. "
    "As in the proof, y is a unit vector with (n + d)(n + d + 1)/2 entries. Conditioning on the past fixes "
    "the state x and the input u, which are searched.",
)
def small_ball(
    A: np.ndarray, B: np.ndarray, K_play: np.ndarray, sigma_w: float, sigma_eta: float,
    x: np.ndarray, u: np.ndarray, y: np.ndarray, trials: int, rng: np.random.Generator,
) -> Any:  # fmt: skip
    """The next feature is large in any direction with probability 1/324.

    Here C = [I 0; K_play I] diag(σ_wI, σ_ηI), y is a unit vector, and 𝓕_t is the past.
    """
    states = A @ x + B @ u + sigma_w * rng.standard_normal((trials, len(x)))
    z = np.hstack([states, states @ K_play.T + sigma_eta * rng.standard_normal((trials, len(u)))])
    projection = quadratic_form(smat(y / norm(y)), z)
    return lq.ge(abs(projection), sigma_min(innovation(K_play, sigma_w, sigma_eta)) ** 2)


def quadratic_moment(mu: np.ndarray, C: np.ndarray, Y: np.ndarray, power: int) -> Any:
    """E[((μ + Cg)ᵀY(μ + Cg))^power] for power ≤ 2, by a law on -2..2 that has N(0, 1)'s moments to 5."""
    nodes = np.array(list(itertools.product(range(-2, 3), repeat=C.shape[1])))
    weights = np.array([1, 2, 6, 2, 1])[nodes + 2].prod(axis=1)
    return weights @ quadratic_form(Y, mu + nodes @ C.T) ** power / int(weights.sum())


@lq.claim(
    lq.Family(
        "quadratic forms in up to 3 variables",
        n=(1, 3),
        d=(1, 3),
        mu=lq.inputs.vector("n"),
        C=lq.inputs.matrix("n", "d", scale=(1e-3, 1e3)),
        Y=lq.inputs.symmetric("n", scale=(1e-3, 1e3)),
    ),
    id=THESIS.statement("prop-6.1.4"),
    latex=[r"\mathrm{E}[(\mu+Cg)^\top Y(\mu+Cg)] \geq", VARIANCE],
    reading="Y is symmetric, as where the result is used. The mean is by a quadrature that is exact for it.",
    erratum=lq.Erratum(
        "typo",
        "A square is missing on the left: with μ = 0 and C = Y = 1 the mean is 1 and the bound is 2. The "
        "proof bounds the second moment, and that is what Proposition 6.1.3 uses.",
        "prop-6.1.4/corrected",
    ),
    witness={"n": 1, "d": 1, "mu": [0.0], "C": [[1.0]], "Y": [[1.0]]},
    effort=0.1,
)
def quadratic_mean(mu: np.ndarray, C: np.ndarray, Y: np.ndarray) -> Any:
    """A Gaussian quadratic form has mean at least 2‖CᵀYC‖_F².

    Here g ~ N(0, I), and μ, C and Y are fixed.
    """
    return lq.ge(quadratic_moment(mu, C, Y, 1), VARIANCE(form=norm(C.T @ Y @ C, "fro")))


@quadratic_mean.restated(latex=[r"\mathrm{E}[((\mu+Cg)^\top Y(\mu+Cg))^2] \geq", VARIANCE], effort=0.15)
def quadratic_second_moment(mu: np.ndarray, C: np.ndarray, Y: np.ndarray) -> Any:
    """A Gaussian quadratic form has second moment at least 2‖CᵀYC‖_F².

    Here g ~ N(0, I), μ and C are fixed, and Y is symmetric.
    """
    return lq.ge(quadratic_moment(mu, C, Y, 2), VARIANCE(form=norm(C.T @ Y @ C, "fro")))
