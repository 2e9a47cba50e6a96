"""Lemma 6.1.6: self-normalised bounds for matrix martingales."""

from typing import Any, NamedTuple

import numpy as np
import sympy

import lqrcheck as lq

from .. import THESIS

_R, _d, _delta = sympy.symbols("R d delta", positive=True)

LEVEL = lq.Formula(_d * sympy.log(5) + sympy.log(1 / _delta), {"d": "d_2"})
SUB_GAUSSIAN = lq.Formula(8 * _R**2)
TRUNCATED = lq.Formula(32 * _R**2)


class Regressors(NamedTuple):
    """An adapted process: `start`, rotated at each step if `turn` is 1, and pushed along S by `chase`."""

    V: np.ndarray
    start: np.ndarray
    turn: int
    chase: float

    def compare(self, noise: np.ndarray, scale: float, level: float) -> Any:
        """Both sides at each trial's worst time. The axes of `noise` are (time, trial, coordinate)."""
        (steps, trials, d), V = noise.shape, self.V
        x, S = np.empty((steps, trials, len(V))), np.zeros((steps + 1, trials, len(V), d))
        for t in range(steps):
            x[t] = np.roll(self.start, self.turn * t) + self.chase * np.sign(S[t, :, :, 0])
            S[t + 1] = S[t] + x[t, :, :, None] * noise[t, :, None, :]
        V_bar = V + np.cumsum(x[..., :, None] * x[..., None, :], axis=0)
        measured = np.linalg.eigvalsh(S[1:].mT @ np.linalg.solve(V_bar, S[1:]))[..., -1]
        bound = scale * (level + (np.linalg.slogdet(V_bar)[1] - np.linalg.slogdet(V)[1]) / 2)
        worst = np.argmax(measured / bound, axis=0), np.arange(trials)
        return lq.le(measured[worst], bound[worst])


_PROCESSES = lq.Family(
    "regressors that stay, turn or chase the sum, with d₁, d₂ ≤ 3 and up to 400 steps",
    n=(1, 3),
    d=(1, 3),
    T=lq.inputs.one_of([3, 30, 100, 400]),
    V=lq.inputs.psd("n", scale=(1e-2, 1e2), condition=100, definite=True),
    start=lq.inputs.vector("n", scale=(0.1, 10)),
    turn=lq.inputs.one_of([0, 1]),
    chase=lq.inputs.one_of([0.0, 0.5, 2.0]),
    regressors=Regressors,
    R=lq.inputs.positive(1e-3, 1e3),
    delta=lq.inputs.scalar(0.05, 0.98),
)
_LEFT = r"\|\bar{V}_t^{-1/2}S_t\|^2 \leq"
_FACTOR = r"\left(", LEVEL, r"+\frac{1}{2}\log\frac{\det\bar{V}_t}{\det V}\right)"


@lq.whp(
    _PROCESSES.extend(gaussian=lq.inputs.one_of([1, 0])),
    delta="delta",
    batch=256,
    id=THESIS.statement("lem-6.1.6/a", at="Lemma 6.1.6(a)"),
    latex=[_LEFT, SUB_GAUSSIAN, *_FACTOR],
    reading="Here d₁ = n and d₂ = d. Time runs to T, and the noise has Gaussian or ±R entries.",
    effort=0.5,
)
def sub_gaussian(
    regressors: Regressors, d: int, T: int, R: float, delta: float, gaussian: int,
    trials: int, rng: np.random.Generator,
) -> Any:  # fmt: skip
    """A self-normalised sum with sub-Gaussian noise stays logarithmic.

    Let x_t be adapted, w_t a conditionally R-sub-Gaussian martingale difference in d₂ dimensions,
    V̄_t = V + Σ x_s x_sᵀ and S_t = Σ x_s w_{s+1}ᵀ. With probability 1 − δ, the bound holds at all times.
    """
    normal = rng.standard_normal((T, trials, d))
    noise = R * (normal if gaussian else np.sign(normal))
    return regressors.compare(noise, SUB_GAUSSIAN(R=R), LEVEL(d=d, delta=delta))


def jumpy_noise(
    shape: tuple[int, int, int], chance: float, drift: float, rng: np.random.Generator
) -> np.ndarray:
    """Independent noise of mean zero, which leaves the unit ball with probability `chance` at most."""
    jumps, signs = rng.random((2, *shape[:2]))
    usual = np.where(2 * signs < 1 + drift, 1.0, -1.0)
    rare = np.where(2 * signs < 1, 100, -100) - drift * (1 - chance) / chance
    return np.where(jumps < chance, rare, usual)[..., None] * np.eye(shape[2])[0]


_RARE_JUMPS = _PROCESSES.extend(
    delta=lq.inputs.scalar(0.05, 0.7),
    delta_bar=lq.inputs.scalar(0.01, 0.25),
    failure=lambda delta, delta_bar: delta + delta_bar,
    drift=lq.inputs.one_of([1.0, 0.5, 0.0]),
)


@sub_gaussian.restated(
    family=_RARE_JUMPS,
    delta="failure",
    id=THESIS.statement("lem-6.1.6/b", at="Lemma 6.1.6(b)"),
    latex=[_LEFT, TRUNCATED, *_FACTOR],
    uses=["lem-6.1.6/a"],
    reading="Here d₁ = n and d₂ = d. The noise lies along one axis. With probability δ̄/T it jumps beyond R; "
    "otherwise it is ±R with mean `drift` times R, which the jumps cancel.",
    erratum=lq.Erratum(
        "missing hypothesis",
        "Truncation need not preserve a zero mean. Let x_t = 1, and let w_t be 1 but for a rare, large "
        "negative jump that centres it: then S_T = T with probability 1 − δ̄, so the left side grows as T and "
        "the right as log T. The bound holds if w_t cut off at R still has conditional mean zero, as "
        "symmetric noise does. The noise of Proposition 6.1.7 holds σ_w²I − wwᵀ, which is skewed, so this "
        "repair leaves a gap in the proof of Theorem 6.1.1. The checks support that theorem's rate.",
        "lem-6.1.6/b-corrected",
    ),
    witness={"n": 1, "d": 1, "T": 400, "V": [[1.0]], "start": [1.0], "turn": 0, "chase": 0.0, "R": 1.0}
    | {"delta": 0.1, "delta_bar": 0.1, "drift": 1.0},
)
def truncated(
    regressors: Regressors, d: int, T: int, R: float, delta: float, delta_bar: float, drift: float,
    trials: int, rng: np.random.Generator,
) -> Any:  # fmt: skip
    """A self-normalised sum with rarely large noise stays logarithmic.

    In the setting of part (a), let w_t be any martingale difference with Σ P(‖w_s‖ > R) ≤ δ̄ over T steps.
    With probability 1 − δ − δ̄, the bound holds up to time T.
    """
    noise = R * jumpy_noise((T, trials, d), delta_bar / T, drift, rng)
    return regressors.compare(noise, TRUNCATED(R=R), LEVEL(d=d, delta=delta))


@truncated.amended(family=_RARE_JUMPS.extend(drift=0.0), uses=["lem-6.1.6/a"])
def truncated_corrected(drift: float) -> None:
    """Rarely large noise is harmless if cutting it off keeps it centred.

    Part (b) holds as printed if w_t·1{‖w_t‖ ≤ R} also has conditional mean zero.
    """
    lq.assume(drift == 0, "the truncated noise is centred")
