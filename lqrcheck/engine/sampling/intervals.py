"""Confidence limits. Each `alpha` is one-sided."""

import math
from functools import lru_cache

import numpy as np
from scipy import special

#: Reported intervals are 99% ones.
REPORTED = 0.005
#: Enough resamplings to know a standard error to a tenth.
_RESAMPLINGS = 64


def z(alpha: float) -> float:
    return float(-special.ndtri(alpha))


def mean(x: np.ndarray) -> tuple[float, float]:
    """The mean and its standard error. One value is taken as exact."""
    return float(x.mean()), float(x.std(ddof=1) / math.sqrt(len(x))) if len(x) > 1 else 0.0


def rate_at_least(failures: int, trials: int, alpha: float) -> float:
    """The exact (Clopper–Pearson) lower limit on a failure rate."""
    return float(special.betaincinv(failures, trials - failures + 1, alpha)) if failures else 0.0


def rate_at_most(failures: int, trials: int, alpha: float) -> float:
    return 1 - rate_at_least(trials - failures, trials, alpha)


def quantile(x: np.ndarray, level: float, alpha: float) -> tuple[float, float, float]:
    """A quantile, and the order statistics that bracket it. A limit beyond the sample is infinite."""
    ordered, n = np.concatenate([[-np.inf], np.sort(x), [np.inf]]), len(x)
    below = special.bdtr(np.arange(n + 1), n, level)
    low, high = int(np.searchsorted(below, alpha)), int(np.searchsorted(below, 1 - alpha)) + 1
    return float(ordered[max(1, math.ceil(level * n))]), float(ordered[low]), float(ordered[min(high, n + 1)])


def summary(x: np.ndarray, delta: float | None, alpha: float) -> tuple[float, float, float]:
    """The mean of `x`, or with a `delta` its (1 - δ)-quantile, and limits on it."""
    if delta is not None and len(x) > 1:
        return quantile(x, 1 - delta, alpha)
    centre, error = mean(x)
    return centre, centre - z(alpha) * error, centre + z(alpha) * error


@lru_cache(maxsize=4)
def resamplings(trials: int) -> np.ndarray:
    """Bootstrap weights, a row for each resampling. They are the same for every rung, which pairs them."""
    return np.random.default_rng(trials).exponential(size=(_RESAMPLINGS, trials))


def weighted(table: np.ndarray, weights: np.ndarray, level: float | None) -> np.ndarray:
    """For each row of `weights`, the mean of each column of `table`, or its quantile at `level`."""
    if level is None:
        return weights @ table / weights.sum(axis=1, keepdims=True)

    def quantiles(column: np.ndarray) -> np.ndarray:
        order = np.argsort(column)
        below = weights[:, order].cumsum(axis=1)
        return np.where(
            np.isnan(column).any(), np.nan, column[order][(below < level * below[:, -1:]).sum(axis=1)]
        )

    return np.transpose([quantiles(column) for column in table.T])


def around(centre: np.ndarray, replicates: np.ndarray) -> list[np.ndarray]:
    """The reported limits on `centre`, from its bootstrap `replicates`."""
    spread = z(REPORTED) * replicates.std(axis=0)
    return [centre - spread, centre + spread]
