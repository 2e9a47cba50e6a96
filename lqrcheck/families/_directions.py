"""Directions through a family: one instance, moved by one number."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..errors import InputError
from ..linalg import norm, spectral_radius
from ._family import Family
from ._genes import Genome, Source
from ._input import Values

#: A spectral radius under this share of the norm is round-off on a nilpotent loop.
_NILPOTENT = 1e-8

#: The inputs that a number sets.
Move = Callable[[float], Values]


@dataclass(frozen=True)
class Direction:
    """Instances that share their `genes` and their `held` values, and differ in what `move` sets.

    Each is built again from the genes, so whatever depends on a moved input moves with it.
    """

    family: Family
    names: Sequence[str]
    genes: Genome
    held: Values
    move: Move

    def at(self, x: float, source: Source) -> tuple[Values, Genome]:
        """The instance at `x` and its genes. `source` supplies those that a new size needs."""
        return self.family.build(self.names, self.genes, source, self.held | self.move(x))


def setting(name: str) -> Move:
    """Move the input `name`."""
    return lambda x: {name: x}


def stability_margin(name: str, base: Values, gain: str | None) -> Move:
    """Rescale the matrix `name` of `base` to spectral radius 1 − x, or with a `gain` its closed loop."""
    kept = {key: base[key] for key in ("B", gain)} if gain else {}
    feedback = base["B"] @ base[gain] if gain else 0
    L = base[name] + feedback

    def move(x: float) -> Values:
        if (rho := spectral_radius(L)) <= _NILPOTENT * norm(L):
            raise InputError("The loop has spectral radius 0, so no rescaling changes its margin.")
        return kept | {name: L * ((1 - x) / rho) - feedback}

    return move
