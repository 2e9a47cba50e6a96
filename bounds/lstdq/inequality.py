"""Lemma 6.1.2, the basic inequality for LSTD-Q."""

from typing import Any

import numpy as np
import sympy

import lqrcheck as lq
from lqrcheck.linalg import cholesky, lambda_min, norm, sigma_min, solve, svec
from lqrcheck.systems import q_matrix

from .. import THESIS
from ..gaussian import quadratic_form
from .setting import bellman_operator, lift

_noise, _excitation, _separation = sympy.symbols("noise excitation separation", positive=True)
MARTINGALE = r"(\Phi^\top\Phi)^{-1/2}\Phi^\top(\Xi-\Psi_+)"
_SCALES = {"excitation": r"\sigma_{\min}(\Phi)", "separation": r"\sigma_{\min}(I-L\otimes_s L)"}

CONTRACTION = lq.Formula(_noise / (_excitation * _separation), _SCALES | {"noise": rf"\|{MARTINGALE}\|"})
ERROR = lq.Formula(2 * CONTRACTION.expr, _SCALES | {"noise": rf"\|{MARTINGALE}q\|"})


def features(z: np.ndarray) -> np.ndarray:
    """Return svec(zzᵀ) for each row z."""
    return svec(z[:, :, None] * z[:, None, :])


def _visits(draw: lq.Draw, n: int, d: int) -> np.ndarray:
    """Pairs (x, u), near a design whose features have full rank, and up to three more."""
    I = np.eye(n + d)
    design = np.array([I[i] + (i < j) * I[j] for i in range(n + d) for j in range(i, n + d)])
    rows = np.vstack([design, np.zeros((draw.integer("spare", 0, 3), n + d))])
    return rows + draw.real("spread", 0.01, 3, log=True) * draw.entries("entries", *rows.shape)


def _noise_level(draw: lq.Draw, A: np.ndarray, B: np.ndarray, K: np.ndarray, visits: np.ndarray) -> float:
    """A σ_w from far inside the lemma's condition to somewhat beyond it."""
    room = sigma_min(features(visits)) * sigma_min(bellman_operator(A, B, K)) / norm(lift(K)) ** 2
    signal = norm(visits @ np.hstack([A, B]).T)
    return room / (signal + np.sqrt(room)) * draw.scale("share", 1e-4, 3)


@lq.claim(
    lq.families.lqr(n=(1, 3), d=(1, 2), margin=1e-3, coupling=10, scale=10).extend(
        visits=lq.inputs.unconstrained(_visits),
        shocks=lq.inputs.unconstrained(lambda draw, visits, n: draw.entries("entries", len(visits), n)),
        sigma_w=lq.inputs.unconstrained(_noise_level, ()).with_default(1.0),
    ),
    id=THESIS.statement("lem-6.1.2"),
    latex=[r"\|\hat{q}-q\| \leq", ERROR, r"\quad\text{if}\quad", CONTRACTION, r"\leq \frac{1}{2}"],
    reading="The lemma holds sample by sample, so the data are searched: each row of `visits` is a pair "
    "(x, u), and σ_w times the same row of `shocks` is the noise that follows it.",
    effort=0.1,
)
def basic_inequality(
    A: np.ndarray, B: np.ndarray, S: np.ndarray, R: np.ndarray, K: np.ndarray, sigma_w: Any,
    visits: np.ndarray, shocks: np.ndarray,
) -> Any:  # fmt: skip
    """LSTD-Q's error is at most twice a self-normalised martingale term.

    Here Φ has full column rank, Ξ is the conditional mean of Ψ₊, and L = [I; K][A B]. The fraction that
    must stay under ½ is written ‖N‖/s.
    """
    x, u = np.split(visits, [len(A)], axis=1)
    J, means, Phi = lift(K), x @ A.T + u @ B.T, features(visits)
    f, Psi, gram = sigma_w**2 * svec(J @ J.T), features((means + sigma_w * shocks) @ J.T), Phi.T @ Phi
    lq.assume(lq.lt(0, lambda_min(gram)), "Φ has full column rank")
    N = solve(cholesky(gram), Phi.T @ (features(means @ J.T) + f - Psi))
    scales = {"excitation": sigma_min(Phi), "separation": sigma_min(bellman_operator(A, B, K))}
    lq.assume(lq.le(CONTRACTION(noise=norm(N), **scales), 0.5), "‖N‖ ≤ s/2")
    costs = quadratic_form(S, x) + quadratic_form(R, u)
    q, q_hat = svec(q_matrix(A, B, S, R, K)), solve(Phi.T @ (Phi - Psi + f), Phi.T @ costs)
    return lq.le(norm(q_hat - q), ERROR(noise=norm(N @ q), **scales))
