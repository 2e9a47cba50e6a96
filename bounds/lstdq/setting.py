"""An experiment of LSTD-Q, its limit law, and the matrices and symbols that describe it."""

from typing import Any, NamedTuple

import numpy as np

import lqrcheck as lq
from lqrcheck.algorithms import lstdq
from lqrcheck.errors import InputError, NoSolutionError, NumericalError
from lqrcheck.linalg import cholesky, inv, norm, skron, svec
from lqrcheck.systems import q_matrix, stationary_covariance, value_matrix

from ..evaluation.sandwich import lyapunov_inverse

_MAX_VARIABLES = 50

#: In a formula, a matrix's name stands for its norm.
NOTATION = {
    "A": r"\|A\|", "B": r"\|B\|", "K": r"\|K\|", "K_play": r"\|K_{\mathrm{play}}\|", "Q": r"\|Q\|_F",
    "P": r"\|P_\infty\|", "Sigma_0": r"\|\Sigma_0\|", "sigma_bar": r"\bar{\sigma}",
}  # fmt: skip


class Setting(NamedTuple):
    """An experiment of Section 6.1.2: play u = K_play x + η from x₀ ~ N(0, Σ₀), and evaluate the gain K."""

    A: np.ndarray
    B: np.ndarray
    S: np.ndarray
    R: np.ndarray
    K: np.ndarray
    K_play: np.ndarray
    sigma_w: Any
    sigma_eta: Any
    Sigma_0: Any

    @property
    def dynamics(self) -> np.ndarray:
        """[A B]."""
        return np.hstack([self.A, self.B])

    @property
    def loops(self) -> list[np.ndarray]:
        return [self.A + self.B @ gain for gain in (self.K, self.K_play)]

    @property
    def V(self) -> np.ndarray:
        return value_matrix(self.A, self.B, self.S, self.R, self.K)

    @property
    def Q(self) -> np.ndarray:
        return q_matrix(self.A, self.B, self.S, self.R, self.K)

    @property
    def P(self) -> np.ndarray:
        """P∞ of (6.1.4)."""
        noise = {"sigma_w": self.sigma_w, "sigma_eta": self.sigma_eta}
        return stationary_covariance(self.A, self.B, self.K_play, **noise)

    @property
    def root(self) -> np.ndarray:
        """A triangular C for which CCᵀ is the stationary covariance Σ of (x, u)."""
        (n, d), P = self.B.shape, self.P
        try:
            factor = cholesky(P)
        except NoSolutionError as error:
            raise NumericalError("P∞ ⪰ σ_w²I, but rounding has left it indefinite") from error
        return np.block([[factor, np.zeros((n, d))], [self.K_play @ factor, self.sigma_eta * np.eye(d)]])

    @property
    def play(self) -> dict[str, Any]:
        """The keywords that say how the data are collected."""
        return {name: getattr(self, name) for name in ("K_play", "sigma_w", "sigma_eta", "Sigma_0")}

    def squared_errors(self, sizes: np.ndarray, trials: int, rng: np.random.Generator) -> np.ndarray:
        """Run LSTD-Q, and return ‖q̂ - q‖² for each trial and each length of its trajectory."""
        estimates = lstdq(*self[:5], steps=sizes, trials=trials, rng=rng, **self.play)
        return ((estimates - self.Q) ** 2).sum(axis=(-2, -1))

    def with_echo(self, gain: Any) -> "Setting":
        """Add an input that moves nothing and costs nothing, to which K_play alone feeds `gain` times x₁."""
        row, column, first = ((0, 1), (0, 0)), ((0, 0), (0, 1)), np.eye(1, len(self.A))
        padded = {"B": np.pad(self.B, column), "R": np.pad(self.R, (0, 1)), "K": np.pad(self.K, row)}
        return self._replace(K_play=np.vstack([self.K_play, gain * first]), **padded)

    def limit_risk(self, idle_states: int = 0, idle_inputs: int = 0) -> Any:
        """tr(𝒜⁻¹𝔅(Σ, H)𝒜⁻ᵀ), the second moment of the limit law of √T(q̂ - q).

        Idle states and inputs hold only noise and cost nothing. Their matrices are never formed.

        The limit is worked out where (x, u) is white, since Σ⊗ₛΣ squares the condition number of Σ. There, in
        m dimensions, the regression's error along M has variance tr(WM²) - tr M·tr(WM)/(m + 2), where
        W = cI + 8σ_w²H and c is half the variance of the temporal-difference error. With
        Λ = [I; K][A B], (I - Λᵀ⊗ₛΛᵀ)⁻¹ takes D to D + [A B]ᵀ dlyap(A + BK, [I; K]ᵀD[I; K]) [A B].
        """
        if (variables := sum(self.B.shape)) > _MAX_VARIABLES:
            raise InputError(
                f"LSTD-Q's limit takes up to {_MAX_VARIABLES} states and inputs, not {variables}."
            )
        C, V, F, I = self.root, self.V, self.dynamics, np.eye(variables)
        H, variance = C.T @ F.T @ V @ V @ F @ C, self.sigma_w**2
        c = 2 * variance * np.trace(H) + variance**2 * np.trace(V @ V)
        W = c * I + 8 * variance * H
        back = inv(C).T
        on_policy = lift(self.K).T @ back
        future = skron(F.T, F.T) @ lyapunov_inverse(self.loops[0]) @ skron(on_policy, on_policy)
        spread = skron(back, back) + future
        first, second = (idle_states / self.sigma_w**k + idle_inputs / self.sigma_eta**k for k in (2, 4))
        idle = (first * np.trace(back @ (W + c * I) @ back.T) + c * (first**2 + second)) / 2
        traces = (spread @ svec(I)) @ (spread @ svec(W)) + c * second
        m = variables + idle_states + idle_inputs
        return (spread @ skron(W, I) * spread).sum() + idle - traces / (m + 2)


def lift(K: np.ndarray) -> np.ndarray:
    """Return [I; K], which takes x to (x, Kx)."""
    return np.vstack([np.eye(K.shape[1]), K])


def transition(A: np.ndarray, B: np.ndarray, K: np.ndarray) -> np.ndarray:
    """Return Λ = [I; K][A B], the thesis's L, which takes (x, u) to the mean of (x', Kx')."""
    return lift(K) @ np.hstack([A, B])


def bellman_operator(A: np.ndarray, B: np.ndarray, K: np.ndarray) -> np.ndarray:
    """Return I - Λ⊗ₛΛ."""
    step = skron(*[transition(A, B, K)] * 2)
    return np.eye(len(step)) - step


def innovation(K_play: np.ndarray, sigma_w: Any, sigma_eta: Any) -> np.ndarray:
    """Return C, for which (x', u') is its conditional mean plus Cg, with g ~ N(0, I)."""
    d, n = K_play.shape
    return np.hstack([sigma_w * lift(K_play), sigma_eta * np.eye(n + d, d, -n)])


def symbol_values(setting: Setting, gains: list[str], tau: float, rho: float) -> dict[str, Any]:
    """Assume σ_η ≤ σ_w and decay under the named gains, and return the values of a rate's symbols."""
    lq.assume(lq.le(setting.sigma_eta, setting.sigma_w), "σ_η ≤ σ_w")
    for gain in gains:
        lq.assume_stable(setting.A + setting.B @ getattr(setting, gain), tau, rho, f"A + B{gain}")
    terms = {name: norm(getattr(setting, name)) for name in ("A", "B", "K", "K_play", "P", "Sigma_0")}
    terms |= {"n": len(setting.S), "d": len(setting.R), "Q": norm(setting.Q, "fro"), "tau": tau, "rho": rho}
    return terms | {"sigma_w": setting.sigma_w, "sigma_eta": setting.sigma_eta}
