"""Propositions 4.0.1 to 4.0.4: (τ, ρ)-stability and the Lyapunov equation."""

from typing import Any

import numpy as np
import sympy

import lqrcheck as lq
from lqrcheck import linalg
from lqrcheck.linalg import cholesky, dlyap, inv, is_stable, lambda_max, lambda_min, norm, spectral_radius
from lqrcheck.systems import greedy_gain, q_matrix, transient, value_matrix

from .. import THESIS

_tau, _rho, _gamma, _m, _v, _s, _mu, _k = sympy.symbols("tau rho gamma m v s mu k", positive=True)
_dq, _da, _a_1, _a_2, _q_2 = sympy.symbols("dq da a_1 a_2 q_2", positive=True)
ROOM = lq.Formula((_gamma - _rho) / _tau)
LYAPUNOV = lq.Formula(_tau**2 / (1 - _rho**2) * _m, {"m": r"\|M\|"})
POWERS = lq.Formula(
    sympy.sqrt(_v / _s) * (1 - _mu) ** (_k / 2),
    {"v": r"\lambda_{\max}(V_0)", "s": r"\lambda_{\min}(S)", "mu": r"\lambda_{\min}(V_0^{-1} S)"},
)
DIFFERENCE = lq.Formula(
    _tau**2 / (1 - _rho**2) * _dq + _tau**4 / (1 - _rho**2) ** 2 * _da * (_a_1 + _a_2) * _q_2,
    {"dq": r"\|Q_1 - Q_2\|", "da": r"\|A_1 - A_2\|", "a_1": r"\|A_1\|", "a_2": r"\|A_2\|", "q_2": r"\|Q_2\|"},
)

STABLE = lq.families.with_stability(
    lq.Family("stable matrices with n ≤ 5 and margins down to 1e-8", n=(1, 5), A=lq.inputs.stable("n")),
    lambda A: A,
)
_SLOWER = lq.inputs.unconstrained(lambda draw, rho: rho + (1 - rho) * draw.fraction("share"), ())
PERTURBED = STABLE.extend(
    gamma=_SLOWER.with_default(lambda rho: (1 + rho) / 2),
    Delta=lq.inputs.matrix("n", "n", scale=(1, 1)).map(lambda direction, _size: _size * direction),
    _size=lq.inputs.below(lambda tau, rho, gamma: ROOM(tau=tau, rho=rho, gamma=gamma)),
)


def _assume_small(A: Any, Delta: Any, tau: Any, rho: Any, gamma: Any) -> None:
    lq.assume_stable(A, tau, rho, "A")
    lq.assume(lq.lt(rho, gamma), "ρ < γ")
    lq.assume(lq.lt(gamma, 1), "γ < 1")
    lq.assume(lq.le(norm(Delta), ROOM(tau=tau, rho=rho, gamma=gamma)), "‖Δ‖ ≤ (γ − ρ)/τ")


@lq.claim(
    PERTURBED,
    id=THESIS.statement("prop-4.0.1/a"),
    latex=[r"\rho(A + \Delta) \leq \gamma \quad\text{if}\quad \|\Delta\| \leq", ROOM],
    uses=["prop-4.0.1/b"],
    effort=0.3,
)
def perturbed_radius(A: Any, Delta: Any, tau: Any, rho: Any, gamma: Any) -> lq.Relation:
    """A small perturbation of a (τ, ρ)-stable matrix A has spectral radius at most γ, for ρ < γ < 1."""
    _assume_small(A, Delta, tau, rho, gamma)
    return lq.le(spectral_radius(A + Delta), gamma)


@perturbed_radius.restated(
    id=THESIS.statement("prop-4.0.1/b"),
    latex=[r"\|(A + \Delta)^k\| \leq \tau \gamma^k \quad\text{if}\quad \|\Delta\| \leq", ROOM],
    reading="The tightness is over k ≥ 1, since k = 0 says only that τ ≥ 1.",
)
def perturbed_powers(A: Any, Delta: Any, tau: Any, rho: Any, gamma: Any) -> lq.Relation:
    """A small perturbation of a (τ, ρ)-stable matrix A is (τ, γ)-stable, for ρ < γ < 1."""
    _assume_small(A, Delta, tau, rho, gamma)
    return lq.le(transient(A + Delta, gamma), tau)


@lq.claim(
    STABLE.extend(M=lq.inputs.symmetric("n")),
    id=THESIS.statement("prop-4.0.2"),
    latex=[r"\|\mathrm{dlyap}(A, M)\| \leq", LYAPUNOV],
    effort=0.3,
)
def lyapunov_norm(A: Any, M: Any, tau: Any, rho: Any) -> dict[str, lq.Relation]:
    """The Lyapunov solution is at most τ²/(1 − ρ²) times its source.

    A is (τ, ρ)-stable and M is symmetric. The norm is the operator norm, or the Frobenius norm.
    """
    lq.assume_stable(A, tau, rho, "A")
    P = dlyap(A, M)
    kinds: dict[str, int | str] = {"operator norm": 2, "Frobenius norm": "fro"}
    return {
        label: lq.le(norm(P, kind), LYAPUNOV(tau=tau, rho=rho, m=norm(M, kind)))
        for label, kind in kinds.items()
    }


def _improved(A: Any, B: Any, S: Any, R: Any, K_0: Any, step: Any) -> np.ndarray:
    """A gain between K₀ and its mirror image in the greedy gain. All of those have V ⪯ V₀."""
    return K_0 + step * (greedy_gain(q_matrix(A, B, S, R, K_0), len(A)) - K_0)


_LQR = lq.families.lqr(n=(1, 5), d=(1, 3))
_POWER = lq.inputs.integer(1, 256, log=True, default=1).map(lambda k: k - 1)


@lq.claim(
    _LQR.extend(
        K_0=_LQR["K"].with_default(None),
        step=lq.inputs.scalar(0, 2, default=1.0),
        K=lq.Input(_improved, ("d", "n")),
        k=_POWER.requiring(lambda k: k >= 0, "is not negative"),
    ),
    id=THESIS.statement("prop-4.0.3"),
    latex=[r"\|(A + BK)^k\| \leq", POWERS],
    effort=0.3,
)
def powers_from_value(A: Any, B: Any, S: Any, R: Any, K: Any, K_0: Any, k: int) -> lq.Relation:
    """A bound on a gain's value matrix bounds the powers of its loop.

    Let K and K₀ stabilise (A, B), with value matrices V ⪯ V₀, and let k ≥ 0.
    """
    L = A + B @ K
    lq.assume(is_stable(L), "K stabilises (A, B)")
    V_0 = value_matrix(A, B, S, R, K_0)
    lq.assume(lq.psd_le(value_matrix(A, B, S, R, K), V_0), "V ⪯ V₀")
    root = inv(cholesky(V_0))
    mu = linalg.minimum(1, lambda_min(root @ S @ root.T))  # V₀ ⪰ S, so only round-off could pass 1
    return lq.le(norm(np.linalg.matrix_power(L, k)), POWERS(v=lambda_max(V_0), s=lambda_min(S), mu=mu, k=k))


def _second(of: str, fresh: lq.Input) -> lq.Input:
    """A point on the segment from the input `of` to a fresh draw."""

    def blend(end: np.ndarray, draw: lq.Draw) -> np.ndarray:
        weight = max(0.0, 1.2 * draw.fraction("weight") - 0.2)
        return (1 - weight) * draw[of] + weight * end

    return fresh.map(blend)


def _both(A_1: np.ndarray, A_2: np.ndarray) -> np.ndarray:
    """diag(A₁, A₂), which is (τ, ρ)-stable exactly when both are."""
    return np.block([[A_1, 0 * A_1], [0 * A_2, A_2]])


PAIRS = lq.Family(
    "pairs of Lyapunov equations with n ≤ 4, from equal to unrelated",
    n=(1, 4),
    A_1=lq.inputs.stable("n"),
    A_2=_second("A_1", lq.inputs.stable("n")),
    Q_1=lq.inputs.psd("n"),
    Q_2=_second("Q_1", lq.inputs.psd("n")),
)


@lq.claim(
    lq.families.with_stability(PAIRS, _both),
    id=THESIS.statement("prop-4.0.4"),
    latex=[r"\|P_1 - P_2\| \leq", DIFFERENCE],
    uses=["prop-4.0.2"],
    effort=0.3,
)
def lyapunov_difference(A_1: Any, A_2: Any, Q_1: Any, Q_2: Any, tau: Any, rho: Any) -> lq.Relation:
    """The Lyapunov solution is Lipschitz in both of its arguments.

    Let A₁ and A₂ be (τ, ρ)-stable, Q₁, Q₂ ⪰ 0 and Pᵢ = dlyap(Aᵢ, Qᵢ).
    """
    lq.assume_stable(A_1, tau, rho, "A₁")
    lq.assume_stable(A_2, tau, rho, "A₂")
    sizes = {"dq": Q_1 - Q_2, "da": A_1 - A_2, "a_1": A_1, "a_2": A_2, "q_2": Q_2}
    bound = DIFFERENCE(tau=tau, rho=rho, **{name: norm(M) for name, M in sizes.items()})
    return lq.le(norm(dlyap(A_1, Q_1) - dlyap(A_2, Q_2)), bound)
