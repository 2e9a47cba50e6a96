"""What Section 5.1 compares: the optimal controller of (A, B), and that of an estimate of it."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

import lqrcheck as lq
from lqrcheck.algorithms import certainty_equivalence, stationary_covariance
from lqrcheck.errors import NoSolutionError, NumericalError
from lqrcheck.linalg import dare, dlyap, is_stable, lambda_min, lqr_gain, maximum, norm, solve

from .._stability import INSIDE


class Optimum:
    """An LQR problem with its value matrix V, optimal gain K and closed loop L."""

    def __init__(self, A: np.ndarray, B: np.ndarray, S: np.ndarray, R: np.ndarray) -> None:
        self.A, self.B, self.S, self.R = A, B, S, R
        self.V, self.K = dare(A, B, S, R), lqr_gain(A, B, S, R)
        self.L, self.curvature = A + B @ self.K, R + B.T @ self.V @ B

    @cached_property
    def Gamma(self) -> Any:
        """Γ = 1 + max{‖A‖, ‖B‖, ‖V‖, ‖K‖}."""
        return 1 + maximum(norm(self.A), norm(self.B), norm(self.V), norm(self.K))


class Nominal:
    """The certainty equivalent controller of (A + Δ_A, B + Δ_B), and how far it is from the optimum.

    The statements allow only errors that subtracting V from V̂ would lose in float64, so the differences
    come from exact identities whose every term holds a factor Δ_A or Δ_B.
    """

    def __init__(self, optimum: Optimum, Delta_A: np.ndarray, Delta_B: np.ndarray) -> None:
        self.optimum, self.Delta_A, self.Delta_B = optimum, Delta_A, Delta_B
        self.A_hat, self.B_hat = optimum.A + Delta_A, optimum.B + Delta_B
        problem = self.A_hat, self.B_hat, optimum.S, optimum.R
        self.V_hat, self.K_hat = dare(*problem), certainty_equivalence(*problem)
        self.L_hat = optimum.A + optimum.B @ self.K_hat
        self.drift = Delta_A + Delta_B @ optimum.K

    @cached_property
    def value_error(self) -> np.ndarray:
        """X = V̂ − V, from X = MᵀXL + MᵀV̂(Δ_A + Δ_B K) + (Δ_A + Δ_B K̂)ᵀVL with M = Â + B̂K̂."""
        V, L, n = self.optimum.V, self.optimum.L, len(self.V_hat)
        M = self.A_hat + self.B_hat @ self.K_hat
        source = M.T @ self.V_hat @ self.drift + (self.Delta_A + self.Delta_B @ self.K_hat).T @ V @ L
        # X is a corner of the solution to one Lyapunov equation of twice the size.
        loops, sources = np.zeros((2, 2 * n, 2 * n), source.dtype)
        loops[:n, :n], loops[n:, n:], sources[:n, n:], sources[n:, :n] = M, L, source, source.T
        return dlyap(loops, sources)[:n, n:]

    @cached_property
    def gain_error(self) -> np.ndarray:
        """K̂ − K, from the gradient RK + B̂ᵀV̂(Â + B̂K) of the model's cost, less RK + BᵀVL = 0."""
        B, V, L = self.optimum.B, self.optimum.V, self.optimum.L
        gradient = (self.Delta_B.T @ self.V_hat + B.T @ self.value_error) @ (L + self.drift)
        curvature = self.optimum.R + self.B_hat.T @ self.V_hat @ self.B_hat
        try:
            return -solve(curvature, gradient + B.T @ V @ self.drift)
        except NoSolutionError:
            raise NumericalError("R is lost to round-off in R + B̂ᵀV̂B̂, which is definite") from None

    @property
    def excess(self) -> np.ndarray:
        """(K̂ − K)ᵀ(R + BᵀVB)(K̂ − K)."""
        return self.gain_error.T @ self.optimum.curvature @ self.gain_error

    def covariance(self, sigma_w: Any) -> np.ndarray | None:
        """Σ(K̂), if K̂ stabilises the true system."""
        if not is_stable(self.L_hat):
            return None
        return stationary_covariance(self.optimum.A, self.optimum.B, self.K_hat, sigma_w=sigma_w)

    def gap(self, sigma_w: Any) -> Any:
        """J(K̂) − J⋆ by Lemma 4.0.5, or infinity if K̂ does not stabilise the true system."""
        Sigma = self.covariance(sigma_w)
        return np.inf if Sigma is None else np.trace(Sigma @ self.excess)

    def least_f(self, eps: Any) -> Any:
        """The least f(ε) with f(ε) ≥ ε and ‖V̂ − V‖ ≤ f(ε)."""
        return maximum(eps, norm(self.value_error))


def optimal_loop(A: np.ndarray, B: np.ndarray, S: np.ndarray, R: np.ndarray) -> np.ndarray:
    """L = A + BK for the optimal K."""
    return A + B @ lqr_gain(A, B, S, R)


def least_eps(Delta_A: np.ndarray, Delta_B: np.ndarray) -> Any:
    """The least ε that bounds both errors."""
    return maximum(norm(Delta_A), norm(Delta_B))


def assume_errors(Delta_A: np.ndarray, Delta_B: np.ndarray, eps: Any) -> None:
    """State that ε bounds both errors."""
    lq.assume(lq.le(norm(Delta_A), eps), "‖Â − A‖ ≤ ε")
    lq.assume(lq.le(norm(Delta_B), eps), "‖B̂ − B‖ ≤ ε")


def assume_floor(M: np.ndarray, name: str) -> None:
    """State that the cost M is at least the identity."""
    lq.assume(lq.ge(lambda_min(M), 1), f"λ_min({name}) ≥ 1")


def cost(size: str, level: Callable[[lq.Draw], float], condition: float = 1e6) -> lq.Input:
    """A positive definite cost whose least eigenvalue is just above `level(draw)`."""
    unit = lq.inputs.psd(size, scale=(1, 1), condition=condition, definite=True)
    return replace(unit, make=lambda draw: unit.make(draw) * (level(draw) / INSIDE))


def from_one(draw: lq.Draw) -> float:
    """A level from 1 to 1e6, most often near 1."""
    return 1e6 ** (draw.unit("level") ** 4)


def share_of_tolerance(draw: lq.Draw) -> float:
    """How much of a tolerance to use: all of it about half of the time, and otherwise down to 1e-4."""
    return INSIDE * 1e-4 ** max(0.0, 2 * draw.unit("share") - 1) ** 2


def _dynamics(draw: lq.Draw) -> np.ndarray:
    """Any A, or else one that some gain turns into a structured stable loop."""
    if draw.choice("structure", ("open", "open", "closed")) == "open":
        return draw["_open"]
    return draw["_loop"] - draw["B"] @ draw["_gain"]


def _directions(draw: lq.Draw) -> tuple[np.ndarray, np.ndarray]:
    """Errors in A and in B, the larger of which has norm 1."""
    tilt = 4 * draw.unit("tilt") - 2
    return min(1, 2 - tilt) * draw["_towards_A"], min(1, 2 + tilt) * draw["_towards_B"]


#: Systems with R ⪰ I and any S ≻ 0. A family built on it says how the errors are drawn.
SYSTEMS = lq.families.lqr(n=(1, 4), d=(1, 4)).extend(
    "LQR systems with n, d ≤ 4, R ⪰ I, S from 1e-14 up and margins down to 1e-8",
    A=lq.Input(_dynamics, ("n", "n"), lambda A: True),
    B=lq.inputs.matrix("n", "d", scale=(1e-5, 1e3)),
    S=cost("n", lambda draw: draw.real("level", 1e-14, 1e3, log=True)),
    R=cost("d", from_one),
    eps=lq.Input(least_eps, ()),
    _towards_A=lq.inputs.matrix("n", "n", scale=(1, 1)),
    _towards_B=lq.inputs.matrix("n", "d", scale=(1, 1)),
    _directions=_directions,
)

#: An input dimension d ≤ n. The claims state that hypothesis themselves.
FEW_INPUTS = lq.Input(lambda draw, n: draw.integer("value", 1, n), (), lambda d: True, integer=True)


def usable(size: float) -> float:
    """Pass on a size for the errors, or give the instance up, as when τ is infinite."""
    if not 0 < size < np.inf:
        raise NoSolutionError("no positive ε meets the hypotheses")
    return size


def within(tolerance: Callable[[lq.Draw, Optimum], float]) -> Callable[..., float]:
    """A size for the errors that takes f(ε) up to a `tolerance`, or to a share of it."""

    def size(draw: lq.Draw, A: Any, B: Any, S: Any, R: Any) -> float:
        optimum, (towards_A, towards_B) = Optimum(A, B, S, R), draw["_directions"]
        most = tolerance(draw, optimum)
        # ‖V̂ − V‖ is only nearly linear in the step, and estimates are rounded, so leave some room.
        step = target = 0.999 * most * share_of_tolerance(draw)
        for _ in range(4):
            f = Nominal(optimum, usable(step) * towards_A, step * towards_B).least_f(step)
            step *= target / f
            if f < 2 * most:
                break
        return step

    return size


def _error(draw: lq.Draw, of: str) -> np.ndarray:
    return usable(draw["_size"]) * draw["_directions"]["AB".index(of)]


_DIFFERENCES = {"A": lambda A, A_hat: A_hat - A, "B": lambda B, B_hat: B_hat - B}


def with_estimates(family: lq.Family, size: Callable[..., float]) -> lq.Family:
    """Add estimates `A_hat` and `B_hat` whose errors `Delta_A` and `Delta_B` have the `size` drawn."""
    for of, difference in _DIFFERENCES.items():
        like = family.inputs[f"{of}_hat"]
        estimate = replace(like, make=lambda draw, of=of: draw[of] + _error(draw, of))
        family = family.extend(**{f"{of}_hat": estimate, f"Delta_{of}": lq.Input(difference, like.shape)})
    return family.extend(_size=size)


def with_errors(family: lq.Family, size: Callable[..., float]) -> lq.Family:
    """Add errors `Delta_A` and `Delta_B` of the `size` drawn, which may be far below the spacing of floats.

    The estimates are not drawn, since rounding would lose the errors, but a user may give them instead.
    """

    def error(draw: lq.Draw, of: str) -> np.ndarray:
        given = draw[f"{of}_hat"]
        return _error(draw, of) if given is None else given - draw[of]

    for of, difference in _DIFFERENCES.items():
        like = family.inputs[f"{of}_hat"]
        delta = replace(like, make=lambda draw, of=of: error(draw, of), default=difference)
        family = family.extend(**{f"{of}_hat": replace(like, make=lambda draw: None), f"Delta_{of}": delta})
    return family.extend(_size=size)
