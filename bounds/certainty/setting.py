"""What Section 5.1 compares: the optimal controller of (A, B), and that of an estimate of it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

import lqrcheck as lq
from lqrcheck.errors import NoSolutionError, NumericalError
from lqrcheck.linalg import dare, dlyap, is_stable, lambda_min, maximum, norm, solve
from lqrcheck.systems import Optimum, certainty_equivalence, optimal_loop, state_covariance

NOTATION = {"eps": r"\varepsilon", "f": r"f(\varepsilon)", "r": r"\|R^{-1}\|"}
NOTATION |= {name: rf"\|{name.upper()}\|" for name in "abvl"}


def Gamma(optimum: Optimum) -> Any:
    """Γ = 1 + max{‖A‖, ‖B‖, ‖V‖, ‖K‖}."""
    return 1 + maximum(norm(optimum.A), norm(optimum.B), norm(optimum.V), norm(optimum.K))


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
        return state_covariance(self.L_hat, sigma_w) if is_stable(self.L_hat) else None

    def gap(self, sigma_w: Any) -> Any:
        """J(K̂) − J⋆ by Lemma 4.0.5, or infinity if K̂ does not stabilise the true system."""
        Sigma = self.covariance(sigma_w)
        return np.inf if Sigma is None else np.trace(Sigma @ self.excess)

    def least_f(self, eps: Any) -> Any:
        """The least f(ε) with f(ε) ≥ ε and ‖V̂ − V‖ ≤ f(ε)."""
        return maximum(eps, norm(self.value_error))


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
    return unit.map(lambda M, draw: M * (level(draw) / lq.inputs.INSIDE))


def from_one(draw: lq.Draw) -> float:
    """A level from 1 to 1e6, most often near 1."""
    return 1e6 ** (draw.unit("level") ** 4)


def _directions(draw: lq.Draw, _towards_A: Any, _towards_B: Any) -> tuple[np.ndarray, np.ndarray]:
    """Errors in A and in B, the larger of which has norm 1."""
    tilt = 4 * draw.unit("tilt") - 2
    return min(1, 2 - tilt) * _towards_A, min(1, 2 + tilt) * _towards_B


_LQR, _ANY_A = lq.families.lqr(n=(1, 4), d=(1, 4)), lq.inputs.square("n")

#: Systems with R ⪰ I and any S ≻ 0. `with_estimates` or `with_errors` says how the errors are drawn.
SYSTEMS = _LQR.extend(
    "LQR systems with n, d ≤ 4, R ⪰ I, S from 1e-14 up and margins down to 1e-8",
    A=_LQR["A"].drawn(lambda draw: draw.of("value", draw.choice("origin", (_ANY_A, _LQR["A"])))),
    B=lq.inputs.matrix("n", "d", scale=(1e-5, 1e3)),
    S=cost("n", lambda draw: draw.real("level", 1e-14, 1e3, log=True)),
    R=cost("d", from_one),
    eps=lq.Input(least_eps, ()),
    _optimum=Optimum,
    _towards_A=lq.inputs.matrix("n", "n", scale=(1, 1)),
    _towards_B=lq.inputs.matrix("n", "d", scale=(1, 1)),
    _directions=_directions,
)
LOOPS = lq.families.with_stability(SYSTEMS, optimal_loop)


def usable(size: float) -> float:
    """Pass on a size for the errors, or give the instance up, as when τ is infinite."""
    if not 0 < size < np.inf:
        raise NoSolutionError("no positive ε meets the hypotheses")
    return size


def within_tolerance(draw: lq.Draw, _optimum: Optimum, _directions: Any, _tolerance: float) -> float:
    """A size for the errors that takes f(ε) up to the family's `_tolerance`, or to a share of it."""
    # ‖V̂ − V‖ is only nearly linear in the step, and estimates are rounded, so leave some room.
    step = target = _tolerance * draw.share("share", most=0.999)
    for _ in range(4):
        f = Nominal(_optimum, *_errors(step, _directions)).least_f(step)
        step *= target / f
        if f < 2 * _tolerance:
            break
    return step


def _errors(_size: float, _directions: Any) -> list[np.ndarray]:
    return [usable(_size) * direction for direction in _directions]


def with_estimates(family: lq.Family, size: Callable[..., float] | lq.Input) -> lq.Family:
    """Add estimates `A_hat` and `B_hat` whose errors `Delta_A` and `Delta_B` have the `size` drawn."""
    return family.extend(
        A_hat=family["A_hat"].drawn(lambda draw, A, _errors: A + _errors[0]),
        B_hat=family["B_hat"].drawn(lambda draw, B, _errors: B + _errors[1]),
        Delta_A=lq.Input(lambda A, A_hat: A_hat - A, ("n", "n")),
        Delta_B=lq.Input(lambda B, B_hat: B_hat - B, ("n", "d")),
        _size=size,
        _errors=_errors,
    )


def with_errors(family: lq.Family, size: Callable[..., float] | lq.Input) -> lq.Family:
    """Add errors `Delta_A` and `Delta_B` of the `size` drawn, which may be far below the spacing of floats.

    The estimates are not drawn, since rounding would lose the errors, but a user may give them instead.
    """

    def error(draw: lq.Draw, which: int, truth: np.ndarray, given: np.ndarray | None) -> np.ndarray:
        return draw.of("errors", lq.Input(_errors))[which] if given is None else given - truth

    Delta_A = family["A_hat"].drawn(lambda draw, A, A_hat: error(draw, 0, A, A_hat))
    Delta_B = family["B_hat"].drawn(lambda draw, B, B_hat: error(draw, 1, B, B_hat))
    return family.redraw(A_hat=lambda draw: None, B_hat=lambda draw: None).extend(
        Delta_A=Delta_A.with_default(lambda A, A_hat: A_hat - A),
        Delta_B=Delta_B.with_default(lambda B, B_hat: B_hat - B),
        _size=size,
    )
