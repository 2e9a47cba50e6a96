"""Batches of trials: their layout for the compiled loops, and their linear systems."""

import math

import numpy as np

from lqrcheck.errors import InputError, NumericalError

from ._checks import Sizes

LANES = 8
"""The trials that a compiled loop runs side by side."""

BLOCK = 25
"""The transitions that are summed on their own before they join a running total."""

_MAX_ENTRIES = 2**29
_MAX_CONDITION = 1e13
_CHUNK_ENTRIES = 2**18
_CHUNK_STEPS = 2**23


def zeros(*shape: int) -> np.ndarray:
    """Allocate an array whose size the caller's arguments set, or refuse."""
    if math.prod(shape) > _MAX_ENTRIES:
        raise InputError(f"an array of shape {shape} is past the limit of 4 GiB: ask for less at a time")
    return np.zeros(shape)


def lanes(trials: int, *shape: int) -> np.ndarray:
    """Return zeros of shape (groups, *shape, LANES), with room for the trials."""
    return zeros(-(-trials // LANES), *shape, LANES)


def to_lanes(array: np.ndarray) -> np.ndarray:
    """Lay (trials, ...) out as (groups, ..., LANES), padded with zeros."""
    padded = np.concatenate([array, np.zeros((-len(array) % LANES, *array.shape[1:]))])
    return padded.reshape(-1, LANES, *array.shape[1:]).transpose(0, *range(2, array.ndim + 1), 1).copy()


def from_lanes(array: np.ndarray, trials: int) -> np.ndarray:
    """Invert `to_lanes`."""
    return array.transpose(0, -1, *range(1, array.ndim - 1)).reshape(-1, *array.shape[1:-1])[:trials]


def chunks(per_trial: np.ndarray, steps: int, entries: int) -> list[np.ndarray]:
    """Split an array of trials into whole groups of lanes, given the steps and memory of one trial.

    A chunk is small in memory, and short, because a compiled loop does not hear Ctrl-C.
    """
    size = LANES * max(1, min(_CHUNK_ENTRIES // entries, _CHUNK_STEPS // steps) // LANES)
    return [per_trial[first : first + size] for first in range(0, len(per_trial), size)]


def on_ladder(array: np.ndarray, sizes: Sizes) -> np.ndarray:
    """Drop the rung axis of (trials, rungs, ...) if the caller gave a single size."""
    return array if np.ndim(sizes) else array[:, 0]


def bounded(array: np.ndarray) -> np.ndarray:
    """Pass on the output of a simulation, unless it overflowed."""
    if not np.isfinite(array).all():
        raise NumericalError("the simulation diverged past float64: shorten it, or stabilise the loop")
    return array


def solve_sums(
    M: np.ndarray, Y: np.ndarray, samples: np.ndarray, gram: np.ndarray | None = None
) -> np.ndarray:
    """Return M⁻¹Y for a batch of sums over samples, to three digits or better, or refuse.

    Rows and columns are scaled first, so that units play no part in the refusal. `gram` is the Gram
    matrix of the regressors, if M is not.
    """
    with np.errstate(all="ignore"):
        rows = np.linalg.diagonal(M if gram is None else gram)[..., None] ** -0.5
        columns = 1 / np.abs(M * rows).max(axis=-2, keepdims=True)
        try:
            inverse = np.linalg.inv(M * rows * columns)
        except np.linalg.LinAlgError:
            inverse = np.full_like(M, np.inf)
        # Round-off in a sum grows as the root of the number of blocks.
        condition = np.abs(inverse).sum(axis=-1).max(axis=-1) * np.sqrt(1 + samples / BLOCK)
    if not (condition < _MAX_CONDITION).all():
        raise NumericalError(
            "the regressors are too close to collinear for float64: an unstable mode swamps the others, "
            "or some direction is barely excited; shorten the rollouts, stabilise the loop or add noise"
        )
    return columns.mT * (inverse @ (rows * Y))


def solve_deficient(M: np.ndarray, Y: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Return M†Y for a batch of matrices whose ranks are known, or refuse."""
    U, singular, Vt = np.linalg.svd(M)
    singular[np.arange(M.shape[-1]) >= ranks[:, None]] = np.inf
    if not (singular * _MAX_CONDITION > singular[:, :1]).all():
        raise NumericalError("the pseudo-inverse is too ill-conditioned for float64: take more samples")
    return Vt.mT @ (U.mT @ Y / singular[..., None])
