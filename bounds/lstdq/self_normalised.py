"""Lemma 6.1.6: self-normalised bounds for matrix martingales."""

from typing import Any, NamedTuple

import numpy as np
import sympy

import lqrcheck as lq

_R, _d, _delta = sympy.symbols("R d delta", positive=True)

LEVEL = lq.Formula(_d * sympy.log(5) + sympy.log(1 / _delta))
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
_RARE_JUMPS = _PROCESSES.extend(
    delta=lq.inputs.scalar(0.05, 0.7),
    delta_bar=lq.inputs.scalar(0.01, 0.25),
    failure=lambda delta, delta_bar: delta + delta_bar,
    drift=lq.inputs.one_of([1.0, 0.5, 0.0]),
)
_JUMPS = (
    "Here d₁ = n and d₂ = d. The noise lies along one axis. With probability δ̄/T it jumps beyond R; "
    "otherwise it is ±R with mean `drift` times R, which the jumps cancel."
)
_LATEX = (
    r"\|\bar{V}_t^{-1/2}S_t\|^2 \leq %dR^2"
    r"\left(d_2\log 5+\log\frac{\det(\bar{V}_t)^{1/2}\det(V)^{-1/2}}{\delta}\right)"
)


@lq.whp(
    _PROCESSES.extend(gaussian=lq.inputs.one_of([1, 0])),
    delta="delta",
    batch=256,
    id="lem-6.1.6/a",
    source="Tu (2019), Lemma 6.1.6(a)",
    latex=_LATEX % 8,
    reading="Here d₁ = n and d₂ = d. Time runs to T, and the noise has Gaussian or ±R entries.",
    effort=0.5,
)
def sub_gaussian(
    regressors: Regressors,
    d: int,
    T: int,
    R: float,
    delta: float,
    gaussian: int,
    trials: int,
    rng: np.random.Generator,
) -> Any:
    """A self-normalised sum with sub-Gaussian noise stays logarithmic.

    Let x_t be adapted, w_t a conditionally R-sub-Gaussian martingale difference in d₂ dimensions,
    V̄_t = V + Σ x_s x_sᵀ and S_t = Σ x_s w_{s+1}ᵀ. With probability 1 − δ, at all times,
    ‖V̄_t^(−½)S_t‖² ≤ 8R²(d₂ log 5 + ½ log(det V̄_t/det V) + log(1/δ)).
    """
    noise = rng.standard_normal((T, trials, d))
    return regressors.compare(
        R * (noise if gaussian else np.sign(noise)), SUB_GAUSSIAN(R=R), LEVEL(d=d, delta=delta)
    )


def jumpy_noise(
    shape: tuple[int, int, int], chance: float, drift: float, rng: np.random.Generator
) -> np.ndarray:
    """Independent noise of mean zero, which leaves the unit ball with probability `chance` at most."""
    jumps, signs = rng.random((2, *shape[:2]))
    usual = np.where(2 * signs < 1 + drift, 1.0, -1.0)
    rare = np.where(2 * signs < 1, 100, -100) - drift * (1 - chance) / chance
    return np.where(jumps < chance, rare, usual)[..., None] * np.eye(shape[2])[0]


@lq.whp(
    _RARE_JUMPS,
    delta="failure",
    batch=256,
    id="lem-6.1.6/b",
    source="Tu (2019), Lemma 6.1.6(b)",
    latex=_LATEX % 32,
    uses=["lem-6.1.6/a"],
    reading=_JUMPS,
    erratum=lq.Erratum(
        "missing hypothesis",
        "Truncation need not preserve a zero mean. Let x_t = 1, and let w_t be 1 but for a rare, large "
        "negative jump that centres it: then S_T = T with probability 1 − δ̄, so the left side grows as T and "
        "the right as log T. The bound holds if w_t cut off at R still has conditional mean zero, as "
        "symmetric noise does.",
        "lem-6.1.6/b-corrected",
    ),
    witness={"n": 1, "d": 1, "T": 400, "V": [[1.0]], "start": [1.0], "turn": 0, "chase": 0.0, "R": 1.0}
    | {"delta": 0.1, "delta_bar": 0.1, "drift": 1.0},
    effort=0.5,
)
def truncated(
    regressors: Regressors,
    d: int,
    T: int,
    R: float,
    delta: float,
    delta_bar: float,
    drift: float,
    trials: int,
    rng: np.random.Generator,
) -> Any:
    """A self-normalised sum with rarely large noise stays logarithmic.

    Let w_t be any martingale difference with Σ P(‖w_s‖ > R) ≤ δ̄ over T steps. With probability
    1 − δ − δ̄, the bound of part (a) holds up to time T with 32R² in place of 8R².
    """
    noise = R * jumpy_noise((T, trials, d), delta_bar / T, drift, rng)
    return regressors.compare(noise, TRUNCATED(R=R), LEVEL(d=d, delta=delta))


@lq.whp(
    _RARE_JUMPS.extend(drift=0.0),
    delta="failure",
    batch=256,
    id="lem-6.1.6/b-corrected",
    source="Tu (2019), Lemma 6.1.6(b), corrected",
    latex=_LATEX % 32,
    uses=["lem-6.1.6/a"],
    reading=_JUMPS,
    effort=0.5,
)
def truncated_corrected(
    regressors: Regressors,
    d: int,
    T: int,
    R: float,
    delta: float,
    delta_bar: float,
    drift: float,
    trials: int,
    rng: np.random.Generator,
) -> Any:
    """Rarely large noise is harmless if cutting it off keeps it centred.

    Part (b) holds as printed if w_t·1{‖w_t‖ ≤ R} also has conditional mean zero.
    """
    lq.assume(drift == 0, "the truncated noise is centred")
    return truncated(regressors, d, T, R, delta, delta_bar, drift, trials, rng)
