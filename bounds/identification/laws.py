"""Exact laws of the Gaussian matrices behind least squares, and the inputs that chapter 3 shares."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import lqrcheck as lq
from lqrcheck.errors import InputError
from lqrcheck.linalg import MAX_DIMENSION, cholesky, inv
from lqrcheck.systems import gramian


def bartlett(rng: np.random.Generator, trials: int, rows: int, samples: int) -> np.ndarray:
    """Lower triangular factors F with FFᵀ distributed as XᵀX, for X of `samples` × `rows` standard normals.

    F has min(rows, samples) columns, so the cost does not grow with the number of samples.
    """
    if rows > MAX_DIMENSION:
        raise InputError(f"a Wishart matrix of size {rows} is past the limit of {MAX_DIMENSION}")
    rank = np.arange(min(rows, samples))
    F = np.tril(rng.standard_normal((trials, rows, len(rank))), -1)
    F[:, rank, rank] = np.sqrt(rng.chisquare(float(samples) - rank, (trials, len(rank))))
    return F


def norms(Ms: np.ndarray) -> Any:
    """The operator norm of each matrix in a batch."""
    return np.linalg.matrix_norm(Ms, ord=2)


def product_norms(rng: np.random.Generator, trials: int, N: int, m: int, n: int) -> np.ndarray:
    """‖XᵀY‖ for independent standard normal X of N × m and Y of N × n. Its law is symmetric in N, m, n."""
    least, middle, most = sorted((N, m, n))
    return norms(bartlett(rng, trials, least, middle).mT @ bartlett(rng, trials, least, most))


def least_singular_values(rng: np.random.Generator, trials: int, N: int, n: int) -> np.ndarray:
    """√λ_min(XᵀX) for a standard normal X of N × n."""
    return np.linalg.svdvals(bartlett(rng, trials, n, N))[:, -1] if N >= n else np.zeros(trials)


def regression_errors(rng: np.random.Generator, trials: int, N: int, n: int, p: int) -> np.ndarray:
    """Matrices E with the law of (XᵀX)⁻¹XᵀW up to a rotation of its rows' space, for W of N × p."""
    return np.linalg.solve(bartlett(rng, trials, n, N).mT, bartlett(rng, trials, n, p))


def model_errors(
    rng: np.random.Generator, trials: int, N: int, Sigma: np.ndarray, d: int, sigma_u: float
) -> list[np.ndarray]:
    """‖Â − A‖ and ‖B̂ − B‖ at σ_w = 1, from N independent samples of x ~ N(0, Σ) and d inputs N(0, σ_u²).

    The whitened error is matrix-t: F⁻ᵀG for a standard normal G of n × (n + d) and FFᵀ ~ Wishart(N − d).
    """
    n = len(Sigma)
    mixing = np.linalg.inv(bartlett(rng, trials, n, N - d)).mT
    parts = rng.standard_normal((trials, n, n)) @ inv(cholesky(Sigma)), bartlett(rng, trials, n, d) / sigma_u
    return [norms(mixing @ part) for part in parts]


def late_start_covariance(A: Any, B: Any, T: int, sigma_w: float, sigma_u: float) -> np.ndarray:
    """The covariance of x_T from x₀ = 0 when the random inputs start at u₁, with u₀ = 0."""
    return sigma_w**2 * gramian(A, np.eye(len(A)), T) + sigma_u**2 * gramian(A, B @ B.T, T - 1)


#: A failure probability, searched from 0.01 to 0.99 with weight at both ends.
DELTA = lq.inputs.fraction(default=0.05).drawn(lambda draw: 1 / (1 + 99 ** (1 - 2 * draw.unit("value"))))


def sample_size(least: Callable[..., Any], spread: float) -> lq.Input:
    """A number of samples: often `least(<other inputs by name>)`, and otherwise up to `spread` times that."""
    allowed = lq.Input(least)

    def make(draw: lq.Draw) -> int:
        return math.ceil(draw.of("least", allowed) / draw.share("excess", 1 / spread, most=1))

    return lq.Input(make, (), lambda N: N >= 1, "is positive", integer=True)


def extreme_of_runs(run: Callable[[int], np.ndarray], delta: float, trials: int) -> np.ndarray:
    """Return draws whose median is the (1 - δ)-quantile of `run`, up to the rounding of a count.

    The least of m runs has the median at which δ^m = ½, and the greatest that at which (1 - δ)^m = ½.
    """
    count = round(math.log(0.5) / math.log(max(delta, 1 - delta)))
    runs = run(trials * count).reshape(trials, count, -1)
    return runs.min(axis=1) if delta > 0.5 else runs.max(axis=1)


#: How a claim reads that uses `extreme_of_runs`, with its inputs and the rungs towards both ends of δ.
QUANTILE = (
    "The input `odds` is δ/(1 - δ). A trial is the least or the greatest error of so many runs that its "
    "median is the (1 - δ)-quantile of one run's error. "
)
ODDS = {"odds": lq.inputs.positive(0.25, 4, default=1.0), "delta": lambda odds: odds / (1 + odds)}
LIKELY: list[float] = [1, 4, 16, 64, 256]
BOTH_TAILS = [LIKELY, [1 / odds for odds in LIKELY]]
