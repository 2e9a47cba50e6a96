"""The argument checks of the algorithms: those of any system, and those of a simulation's options."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lqrcheck.errors import InputError
from lqrcheck.systems._checks import batch, count, finite, float_system, floats, scale, stable_loop, system

__all__ = [
    "Sizes",
    "batch",
    "choice",
    "count",
    "finite",
    "float_system",
    "floats",
    "generator",
    "ladder",
    "scale",
    "stable_loop",
    "system",
]

Sizes = int | Sequence[int] | np.ndarray
"""One sample size, or an increasing ladder of them."""


def ladder(name: str, sizes: Sizes, *, least: int = 1) -> np.ndarray:
    """Return the rungs of a ladder. A single size is a ladder of one rung."""
    given = np.asarray(sizes, dtype=object)
    rungs = np.array([count(name, size, least=least) for size in given.flat], dtype=np.int64)
    if given.ndim > 1 or not len(rungs) or (np.diff(rungs) <= 0).any():
        raise InputError(f"{name} must be one size or a strictly increasing list, but it is {sizes}")
    return rungs


def choice(name: str, value: str, options: tuple[str, ...]) -> int:
    """Return the position of an option."""
    if value not in options:
        raise InputError(f"{name} must be one of {', '.join(options)}, but it is {value!r}")
    return options.index(value)


def generator(rng: Any) -> np.random.Generator:
    if not isinstance(rng, np.random.Generator):
        raise InputError(f"rng must be a numpy Generator, such as np.random.default_rng(0), not {rng!r:.40}")
    return rng
