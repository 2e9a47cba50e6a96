"""Ready-made inputs for families. A size is an integer, or the name of an integer input."""

from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

import numpy as np

from ..errors import InputError
from ..linalg import is_ball, is_stable, lambda_min, midpoint, norm
from . import _shapes
from ._genes import INSIDE, Draw
from ._input import Input, anything, integer, parameters, signature_of

__all__ = [
    "INSIDE", "Input", "below", "fraction", "integer", "matrix", "one_of", "orthonormalise", "perturbation",
    "positive", "psd", "scalar", "square", "stable", "symmetric", "unconstrained", "up_to", "vector",
]  # fmt: skip

Size = int | str
Range = tuple[float, float]


def _size(draw: Draw, size: Size) -> int:
    return draw[size] if isinstance(size, str) else size


def _is_symmetric(M: np.ndarray) -> bool:
    return bool((M == M.T).all())


def _check_range(low: float, high: float, log: bool) -> None:
    if not (np.isfinite([low, high]).all() and low <= high and (low > 0 or not log)):
        raise InputError(f"({low}, {high}) must be a finite, increasing{', positive' * log} range.")


def unconstrained(
    make: Callable[..., Any], shape: tuple[Size, ...] | None = None, *, integer: bool = False
) -> Input:
    """An input of which any value is a member, though the search tries only those that `make` gives."""
    return Input(make, () if integer else shape, anything, integer=integer)


def up_to(size: str) -> Input:
    """An integer from 1 to the integer input named `size`, as for d ≤ n."""

    def holds(value: int, bound: int) -> bool:
        return value <= bound

    holds.__signature__ = signature_of(["_value", size])  # type: ignore[attr-defined]
    return Input(lambda draw: draw.integer("value", 1, draw[size]), (), holds, f"≤ {size}", integer=True)


def fraction(*, default: Any = None) -> Input:
    """A number in (0, 1), searched up to 1e-6 from either end."""
    return Input(lambda draw: draw.fraction("value"), (), lambda x: 0 < x < 1, "in (0, 1)", default=default)


def below(limit: Callable[..., float], *, least: float = 1e-4, default: Any = None) -> Input:
    """Any positive number, searched from just under `limit(<other inputs by name>)` to `least` times that."""
    names = parameters(limit)

    def make(draw: Draw) -> float:
        return limit(**{name: draw[name] for name in names}) * draw.share("share", least)

    return positive(default=default).drawn(make)


def scalar(low: float, high: float, *, log: bool = False, default: Any = None) -> Input:
    """A real number that the statement confines to [low, high]."""
    _check_range(low, high, log)
    return Input(
        lambda draw: draw.real("value", low, high, log=log),
        (),
        lambda value: low <= midpoint(value) <= high,
        f"in [{low:.10g}, {high:.10g}]",
        default=default,
    )


def positive(low: float = 1e-6, high: float = 1e6, *, default: Any = None) -> Input:
    """Any positive number, searched over [low, high] on a logarithmic scale."""
    _check_range(low, high, True)
    return Input(
        lambda draw: draw.scale("value", low, high),
        (),
        lambda value: value > 0,
        "is positive",
        searched=(low, high),
        default=default,
    )


def one_of(options: Sequence[float]) -> Input:
    """One of a few numbers."""
    if not (len(options) and all(isinstance(option, Real) for option in options)):
        raise InputError(f"one_of takes one or more numbers, not {list(options)}.")
    whole = all(isinstance(option, int) for option in options)
    return Input(
        lambda draw: draw.choice("value", options),
        (),
        lambda value: midpoint(value) in options,
        f"in {list(options)}",
        integer=whole,
    )


def _scaled(scale: Range, unit: Callable[[Draw], np.ndarray]) -> Callable[[Draw], np.ndarray]:
    _check_range(*scale, True)
    return lambda draw: unit(draw) * draw.scale("scale", *scale)


def vector(size: Size, *, scale: Range = (1e-6, 1e6)) -> Input:
    """Any vector, with its norm searched over `scale`."""
    return Input(
        _scaled(scale, lambda draw: _shapes.direction(draw, _size(draw, size), 1)[:, 0]), (size,), anything
    )


def matrix(rows: Size, columns: Size, *, scale: Range = (1e-6, 1e6)) -> Input:
    """Any matrix, with its norm searched over `scale`. It may be rank deficient."""

    def unit(draw: Draw) -> np.ndarray:
        if rows == columns and draw.choice("square", (False, True)):
            M = _shapes.square(draw, _size(draw, rows), 1.0, 1e3)
            return M / norm(M)
        return _shapes.direction(draw, _size(draw, rows), _size(draw, columns))

    return Input(_scaled(scale, unit), (rows, columns), anything)


def symmetric(size: Size, *, scale: Range = (1e-6, 1e6)) -> Input:
    """A symmetric matrix, definite or not."""

    def unit(draw: Draw) -> np.ndarray:
        M = _shapes.direction(draw, _size(draw, size), _size(draw, size))
        return (M + M.T) / 2 if (M + M.T).any() else np.eye(len(M))

    return Input(_scaled(scale, unit), (size, size), _is_symmetric, "is symmetric", symmetric=True)


def psd(size: Size, *, scale: Range = (1e-6, 1e6), condition: float = 1e8, definite: bool = False) -> Input:
    """A positive semidefinite matrix, or a positive definite one whose least eigenvalue is in `scale`."""

    def make(draw: Draw) -> np.ndarray:
        n, level = _size(draw, size), draw.scale("scale", *scale)
        if definite or not draw.choice("singular", (False, False, True)):
            return level * _shapes.definite(draw, n, condition)
        # Short factors make the product exact, so that it stays semidefinite.
        F = np.rint(256 * draw.entries("factor", n, draw.integer("rank", 1, max(1, n - 1)))) / 256
        return float(np.float32(level)) * (F @ F.T)

    def holds(M: np.ndarray) -> bool:
        if not _is_symmetric(M):
            return False
        if definite:
            return bool(lambda_min(M) > 0)
        return bool(lambda_min(M) >= (0 if is_ball(M) else -1e-14 * np.trace(M)))

    return Input(
        make, (size, size), holds, f"is positive {'' if definite else 'semi'}definite", symmetric=True
    )


def stable(size: Size, *, margin: float = 1e-8, coupling: float = 1e3) -> Input:
    """A stable matrix, searched up to spectral radius 1 - `margin` and off-diagonal size `coupling`."""

    def make(draw: Draw) -> np.ndarray:
        return _shapes.square(draw, _size(draw, size), _shapes.radius(draw, margin), coupling)

    return Input(make, (size, size), lambda value: is_stable(value), "is stable")


def square(size: Size, *, margin: float = 1e-8, coupling: float = 1e3) -> Input:
    """Any dynamics matrix: stable, marginal on either side of 1, or unstable."""

    def make(draw: Draw) -> np.ndarray:
        rho = _shapes.radius(draw, margin)
        if draw.choice("unstable", (False, True)):
            rho = min(1 / rho, 10 + 1e-4 / rho)
        return _shapes.square(draw, _size(draw, size), rho, coupling)

    return Input(make, (size, size), anything)


def perturbation(of: str, *, distance: Range = (1e-12, 1e2), shape: tuple[Size, Size] | None = None) -> Input:
    """The matrix input named `of`, moved by a distance searched over `distance`."""
    _check_range(*distance, True)
    low, high = distance

    def make(draw: Draw) -> np.ndarray:
        M = draw[of]
        size = abs(M).max()
        step = high * (low / high) ** ((1 - draw.unit("distance")) ** 1.5)
        way = draw.choice("way", ("absolute", "relative", "along"))
        if way == "along":
            return M * (1 + max(step, 1e-14) * draw.choice("sign", (1, -1)))
        step = max(step * size if way == "relative" else step, 1e-14 * size)
        return M + step * _shapes.direction(draw, *M.shape)

    return Input(make, shape, anything)


def orthonormalise(G: np.ndarray) -> np.ndarray:
    """Gram–Schmidt on the columns of G, in float64 or in balls, for use in a derived input."""
    columns: list[np.ndarray] = []
    for column in G.T:
        for earlier in columns * 2:  # a second pass restores orthogonality in float64
            column = column - (earlier @ column) * earlier
        columns.append(column / norm(column))
    return np.array(columns).T
