"""What the results of Section 5.2 share: a system, an estimate of it, and bounds on the errors."""

from collections.abc import Callable
from typing import Any

import numpy as np

import lqrcheck as lq
from lqrcheck.linalg import lqr_gain, norm, resolvent_norm

#: Errors are added to matrices that may be far larger, so a boundary needs this much room for rounding.
INSIDE = 1 - 1e-6


def uncertain(family: lq.Family, *, moved: dict[str, str], gain: str, size: Callable[..., Any]) -> lq.Family:
    """Add to `family` a second system, and bounds `eps_A` and `eps_B` on its distance from the first.

    moved: the names of the second system's A and B, each mapped to that of the first.
    gain: the input K by which ε_B is weighed against ε_A.
    size: the value of ε_A + ε_B‖K‖, as a function of `draw`. It may read the errors at size 1, which
        are `_error_A` and `_error_B`, and their bounds, `_bound_A` and `_bound_B`.
    """

    def part(letter: str, name: str, shape: tuple[str, str]) -> dict[str, Any]:
        way = lq.inputs.matrix(*shape, scale=(1, 1))

        def error(draw: lq.Draw) -> np.ndarray:
            return draw[f"_bound_{letter}"] * draw["_fill"] * way.make(draw)

        def matrix(draw: lq.Draw) -> np.ndarray:
            return draw[moved[name]] + draw["_size"] * draw[f"_error_{letter}"]

        def eps(draw: lq.Draw) -> float:
            return norm(draw[name] - draw[moved[name]]) / draw["_fill"] * (1 + 1e-9)

        return {
            name: lq.Input(matrix, shape, lambda M: True),
            f"eps_{letter}": lq.Input(eps, (), lambda eps: True, default=_DISTANCES[letter]),
            f"_error_{letter}": error,
        }

    name_A, name_B = moved
    return family.extend(
        **part("A", name_A, ("n", "n")),
        **part("B", name_B, ("n", "d")),
        _odds=lambda draw: draw.scale("value", 1e-6, 1e6),
        _bound_A=lambda draw: 1 / (1 + draw["_odds"]),
        _bound_B=lambda draw: draw["_odds"] * draw["_bound_A"] / (norm(draw[gain]) or 1.0),
        _fill=lambda draw: 1e-3 ** (draw.unit("value") ** 6),
        _size=size,
    )


_DISTANCES = {"A": lambda A, A_hat: norm(A_hat - A), "B": lambda B, B_hat: norm(B_hat - B)}


def level(draw: lq.Draw, least: float = 1e-4) -> float:
    """A share of what a hypothesis allows, from `least` to nearly 1, and most often large."""
    return INSIDE * least ** (draw.unit("level") ** 3)


def estimated(systems: lq.Family, largest: Callable[[lq.Draw], float]) -> lq.Family:
    """Estimates of `systems` with ε_A + ε_B‖K‖ up to `largest(draw)`, where K is the optimal gain.

    That gain is `_optimal`, and the H∞ norm of its closed loop's resolvent is `_resolvent`.
    """
    known = systems.extend(
        _optimal=lambda A, B, S, R: lqr_gain(A, B, S, R),
        _resolvent=lambda A, B, _optimal: resolvent_norm(A + B @ _optimal),
    )
    moved = {"A_hat": "A", "B_hat": "B"}
    return uncertain(known, moved=moved, gain="_optimal", size=lambda draw: level(draw) * largest(draw))


def assume_errors(error_A: np.ndarray, error_B: np.ndarray, eps_A: Any, eps_B: Any) -> None:
    lq.assume(lq.le(norm(error_A), eps_A), "‖Δ_A‖ ≤ ε_A")
    lq.assume(lq.le(norm(error_B), eps_B), "‖Δ_B‖ ≤ ε_B")
