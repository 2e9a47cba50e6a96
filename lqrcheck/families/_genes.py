"""Genes: the named random choices behind an instance, which the search can then vary one at a time."""

import math
import random
from collections.abc import Sequence
from operator import is_
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

T = TypeVar("T")

#: The factor that puts a quantity just inside a boundary. It is exact in balls.
INSIDE = 1 - 2.0**-30


class Choice(NamedTuple):
    picked: int
    options: int


#: A number in [0, 1], an array with entries in [-1, 1], or a choice.
Gene = float | np.ndarray | Choice
Genome = dict[str, Gene]


class Source(Protocol):
    """Where new genes come from."""

    def unit(self) -> float: ...
    def index(self, count: int) -> int: ...
    def entries(self, shape: tuple[int, ...]) -> np.ndarray: ...


class RandomSource:
    """Genes from NumPy, with extra weight on the corners where bounds tend to be sharp."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        # One number at a time, Python's generator is ten times cheaper than NumPy's.
        self.random = random.Random(int(rng.integers(2**63))).random

    def unit(self) -> float:
        u = 1.06 * self.random() - 0.03
        return 0.0 if u < 0 else 1.0 if u > 1 else u

    def index(self, count: int) -> int:
        return int(self.random() * count)

    def entries(self, shape: tuple[int, ...]) -> np.ndarray:
        style = self.random()
        if style < 0.08:
            return np.ones(shape)
        dense = self.rng.uniform(-1, 1, shape)
        if style < 0.7:
            return dense
        return np.sign(dense) if style < 0.8 else np.rint(0.8 * dense) if style < 0.9 else dense**5


class OrdinarySource(RandomSource):
    """Moderate scales and dense entries: extremes are ill-conditioned, and symmetry hides mistakes."""

    def unit(self) -> float:
        return float(self.rng.uniform(0.15, 0.7))

    def entries(self, shape: tuple[int, ...]) -> np.ndarray:
        return self.rng.uniform(-1, 1, shape)


class Made(NamedTuple):
    """An input's value, with the genes and the other inputs that it came from."""

    value: Any
    genes: Genome
    inputs: dict[str, Any]


class Draw:
    """What a free input draws from. Each value has a name, so that it survives changes to the others.

    `draw["A"]` is the value of another input, made on first use. An input is taken over from
    `earlier` if nothing that it came from has changed, which is most of them after a mutation.
    """

    def __init__(
        self,
        inputs: dict[str, Any],
        genes: Genome,
        source: Source,
        given: dict[str, Any],
        earlier: dict[str, Made] | None = None,
    ) -> None:
        self._inputs, self._inherited, self._source, self._earlier = inputs, genes, source, earlier or {}
        self._scope, self._own, self._read = "", dict[str, Gene](), dict[str, Any]()
        self.genes: Genome = {}
        self.made = {name: Made(value, {}, {}) for name, value in given.items()}

    def __getitem__(self, name: str) -> Any:
        if name not in self.made:
            outer = self._scope, self._own, self._read
            self._scope, self._own, self._read = name + ".", {}, {}
            try:
                made = self._earlier.get(name)
                if not (made and self._unchanged(made)):
                    made = Made(self._inputs[name].build(self), self._own, self._read)
            finally:
                self._scope, self._own, self._read = outer
            self.made[name] = made
            self.genes.update(made.genes)
        self._read[name] = value = self.made[name].value
        return value

    def _unchanged(self, made: Made) -> bool:
        same_genes = all(map(is_, map(self._inherited.get, made.genes), made.genes.values()))
        return same_genes and all(map(is_, map(self.__getitem__, made.inputs), made.inputs.values()))

    def _gene(self, name: str) -> tuple[str, Gene | None]:
        key = self._scope + name
        return key, self._own[key] if key in self._own else self._inherited.get(key)

    def of(self, name: str, input: Any) -> Any:
        """A value of an `Input` that is not in the family, as a part of the one being made."""
        outer = self._scope
        self._scope += name + "."
        try:
            return input.build(self)
        finally:
            self._scope = outer

    def unit(self, name: str) -> float:
        """A number in [0, 1]."""
        key, gene = self._gene(name)
        self._own[key] = gene = gene if isinstance(gene, float) else self._source.unit()
        return gene

    def real(self, name: str, low: float, high: float, *, log: bool = False) -> float:
        """A number in [low, high], uniform on a linear or a logarithmic scale."""
        u = self.unit(name)
        return min(high, low * (high / low) ** u if log else low + (high - low) * u)

    def scale(self, name: str, low: float, high: float) -> float:
        """A magnitude in [low, high]: near 1 about half of the time, and at any extreme otherwise."""
        if not low < 1 < high:
            return self.real(name, low, high, log=True)
        t = 2 * self.unit(name) - 1
        return (high if t > 0 else low) ** (0.1 * abs(t) + 0.9 * abs(t) ** 3)

    def fraction(self, name: str) -> float:
        """A number in (0, 1): mostly ordinary, and otherwise up to 1e-6 from either end."""
        t = 2 * self.unit(name) - 1
        return 1 / (1 + 10 ** -(t + 5 * t**5))

    def share(self, name: str, least: float = 1e-4, *, most: float = INSIDE) -> float:
        """A share of what a hypothesis allows: `most` half of the time, or else down to `least`."""
        return most * least ** max(0.0, 2 * self.unit(name) - 1) ** 2

    def integer(self, name: str, low: int, high: int, *, log: bool = False) -> int:
        """An integer in [low, high]."""
        return min(high, math.floor(self.real(name, low, high + 1, log=log)))

    def choice(self, name: str, options: Sequence[T]) -> T:
        """One of `options`. Put the simplest first."""
        key, gene = self._gene(name)
        if not (isinstance(gene, Choice) and gene.options == len(options)):
            gene = Choice(self._source.index(len(options)), len(options))
        self._own[key] = gene
        return options[gene.picked]

    def entries(self, name: str, *shape: int) -> np.ndarray:
        """An array with entries in [-1, 1], not all zero."""
        key, gene = self._gene(name)
        if not (isinstance(gene, np.ndarray) and gene.shape == shape):
            gene = self._source.entries(shape)
        self._own[key] = gene
        return gene.copy() if np.vdot(gene, gene) > 1e-24 else np.ones(shape)
