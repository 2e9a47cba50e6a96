"""A family: named inputs, each drawn freely or derived from the others, and its standing hypotheses."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import InputError
from ..linalg import Ball, to_balls
from ._genes import Draw, Genome, Source

Values = dict[str, Any]


def parameters(function: Callable[..., Any], offered: Iterable[str] = ()) -> tuple[str, ...]:
    """The names that `function` takes. One with a default value counts only if it is `offered`."""
    listed = inspect.signature(function).parameters.values()
    named = [p for p in listed if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    return tuple(p.name for p in named if p.default is p.empty or p.name in offered)


def call(function: Callable[..., Any], values: Mapping[str, Any]) -> Any:
    """Call `function` with the values that it names."""
    return function(**{name: values[name] for name in parameters(function)})


@dataclass(frozen=True)
class Input:
    """One named value of an instance.

    `make` takes other inputs by name. If it also takes `draw`, the input is free: it is made in
    float64 and stored in witnesses. Otherwise it is derived, and is made again in balls for a
    recheck, which is how an equality such as A = BM survives rounding.

    shape: sizes or names of dimensions; `()` for a scalar.
    holds: the standing hypothesis, `holds(value, <other inputs by name>)`, named by `requirement`.
        Giving it says that *any* value that passes is a member, so witnesses may be rounded.
    implied_by: an input whose own hypothesis implies this one, which is then not checked.
    searched: the range that the search covers, where a user's own value may lie outside it.
    default: a value, or a function of other inputs, for when a system file has none.
    moves: the inputs of which this one makes an altered copy, as a factor on B does. See `Family.moving`.
    """

    make: Callable[..., Any]
    shape: tuple[str | int, ...] | None = None
    holds: Callable[..., Any] | None = None
    requirement: str = ""
    searched: tuple[float, float] | None = None
    integer: bool = False
    default: Any = None
    constant: bool = False
    implied_by: str = ""
    moves: tuple[str, ...] = ()

    @cached_property
    def takes(self) -> tuple[str, ...]:
        return parameters(self.make)

    @cached_property
    def checks(self) -> tuple[str, ...]:
        return parameters(self.holds)[1:] if self.holds else ()

    @cached_property
    def free(self) -> bool:
        return self.constant or "draw" in self.takes

    @property
    def opaque(self) -> bool:
        """Whether only `make` knows which values are members."""
        return self.free and not (self.holds or self.searched or self.constant)

    def build(self, draw: Draw) -> Any:
        return self.make(**{name: draw if name == "draw" else draw[name] for name in self.takes})


def _constant(name: str, value: Any) -> Input:
    if isinstance(value, list | tuple | np.ndarray):
        try:
            value = np.array(value).astype(float, casting="same_kind")
        except (TypeError, ValueError):
            raise InputError(f"{name} must be a real matrix with rows of equal length.") from None
    elif isinstance(value, np.generic):
        value = value.item()
    elif not isinstance(value, int | float | str):
        raise InputError(f"{name} must be a number, a matrix or a string, not {type(value).__name__}.")
    return Input(lambda: value, np.shape(value), integer=isinstance(value, int), default=value, constant=True)


def integer(low: int, high: int, *, log: bool = False, default: int | None = None) -> Input:
    """An integer searched over [low, high]. A pair `(low, high)` in a family is short for this."""
    if not (isinstance(low, int) and isinstance(high, int) and low <= high):
        raise InputError(f"({low}, {high}) is not a range of integers; for reals use lq.inputs.scalar.")
    if log and low < 1:
        raise InputError(f"A logarithmic range of integers must start at 1 or more, not {low}.")

    def make(draw: Draw) -> int:
        return draw.integer("value", low, high, log=log)

    return Input(make, (), searched=(low, high), integer=True, default=default)


def _as_input(name: str, spec: Any) -> Input:
    if isinstance(spec, Input):
        return spec
    if isinstance(spec, tuple) and len(spec) == 2 and np.ndim(spec) == 1:
        return integer(*spec)
    return Input(spec) if callable(spec) else _constant(name, spec)


class Family:
    """A set of instances, which serves as a Hypothesis strategy and as a search space.

    Each keyword is an input: an `Input` from `lq.inputs`, a pair `(low, high)` for an integer, a
    function of other inputs (and of `draw`, to be free), or a constant. The search runs once for
    each size of the first integer input.
    """

    def __init__(self, description: str = "", /, **inputs: Any) -> None:
        self.description = description
        self.inputs = {name: _as_input(name, spec) for name, spec in inputs.items()}

    def extend(self, description: str = "", /, **inputs: Any) -> "Family":
        """This family with inputs added or replaced."""
        return Family(description or self.description, **{**self.inputs, **inputs})

    def moving(self, **moves: str) -> "Family":
        """Say which inputs each named one alters, as in `reach="B K"`. At its default it must alter nothing.

        Once any of those is pinned, it stays at its default, and a rate drops it as a direction.
        """
        return self.extend(**{k: replace(self.inputs[k], moves=tuple(v.split())) for k, v in moves.items()})

    def pin(self, values: Mapping[str, Any]) -> "Family":
        """This family with some inputs held fixed, and the dimensions that they imply."""
        given, pinned = self.accept(values), {}
        resting = [k for k, s in self.inputs.items() if given.keys() & s.moves and s.default is not None]
        for name, value in (self.complete(given, resting) | given).items():
            old, new = self.inputs[name], _constant(name, value)
            pinned[name] = replace(old, make=new.make, searched=None, default=new.default, constant=True)
        return self.extend(f"{', '.join(given)} as given, and the rest from: {self.description}", **pinned)

    def accept(self, values: Mapping[str, Any]) -> Values:
        """The values that this family knows, in the declared types, with the dimensions that they imply."""
        known = {
            name: _coerce(name, values[name], spec) for name, spec in self.inputs.items() if name in values
        }
        origin = dict.fromkeys(known, "the given value")
        for name in sorted(known, key=lambda name: name != "A"):  # A is square, so it is never the one askew
            shape = self.inputs[name].shape or ()
            if len(shape) == 2 and known[name].ndim == 1:  # a flat list is a column, unless it must be a row
                rows, columns = (known.get(size) if isinstance(size, str) else size for size in shape)
                row = rows == 1 or (rows != len(known[name]) and columns == len(known[name]))
                known[name] = known[name][None] if row else known[name][:, None]
            for size, actual in zip(shape, np.shape(known[name]), strict=False):
                expected = known.setdefault(size, actual) if isinstance(size, str) else size
                if expected != actual:
                    why = f" with {size} = {expected} (from {origin[size]})" if isinstance(size, str) else ""
                    raise InputError(
                        f"{name} is {_by(np.shape(known[name]))}, but it must be {_by(shape)}{why}: "
                        "resize or transpose it."
                    )
                origin.setdefault(str(size), name)
        return known

    def closure(self, names: Iterable[str]) -> tuple[str, ...]:
        """`names` and all that is needed to rebuild and check them, in the family's order."""
        found: set[str] = set()
        pending = list(names)
        while pending:
            if (name := pending.pop()) in found:
                continue
            if name not in self.inputs:
                offered = ", ".join(known for known in self.inputs if known[0] != "_") or "nothing"
                raise InputError(f"The family has no input {name!r}. It offers {offered}.")
            found.add(name)
            spec = self.inputs[name]
            pending += [size for size in spec.shape or () if isinstance(size, str)]
            pending += spec.checks + (() if spec.free else spec.takes)
        return tuple(name for name in self.inputs if name in found)

    def build(
        self, names: Iterable[str], genes: Genome, source: Source, given: Values
    ) -> tuple[Values, Genome]:
        """The instance that `genes` encode, and the genes that it used. `source` supplies missing ones."""
        draw = Draw(self.inputs, genes, source, given)
        return {name: draw[name] for name in names}, draw.genes

    def stored(self, values: Values) -> Values:
        """The free part of an instance: all that a witness needs."""
        return {name: value for name, value in values.items() if self.inputs[name].free}

    def complete(self, values: Values, names: Iterable[str], *, balls: bool = False) -> Values:
        """Add to `values` the derived inputs and defaults that `names` and their hypotheses need."""
        done: Values = {}
        missing: list[str] = []

        def get(name: str) -> None:
            spec = self.inputs[name]
            if name in done:
                return
            if name in values or (spec.free and spec.default is not None and not callable(spec.default)):
                value = values.get(name, spec.default)
                done[name] = _enclose(value, spec) if balls else value
            elif (maker := spec.default if spec.free else spec.make) is not None:
                for other in parameters(maker):
                    get(other)
                done[name] = None if missing else call(maker, done)
            else:
                done[name] = None
                missing.append(name)
            for other in spec.checks:
                get(other)

        for name in names:
            get(name)
        if missing:
            verb, them = ("is", "it") if len(missing) == 1 else ("are", "them")
            raise InputError(
                f"{', '.join(missing)} {verb} missing: add {them} to the system file, "
                f"or use --set {missing[0]}=VALUE."
            )
        return done

    def standing(self, values: Values) -> Iterator[tuple[str, Any]]:
        """Each standing hypothesis on `values`: its name, and whether it holds."""
        for name, value in values.items():
            spec = self.inputs[name]
            if spec.holds and spec.requirement and spec.implied_by not in values:
                yield f"{name} {spec.requirement}", spec.holds(value, *[values[k] for k in spec.checks])

    def covers(self, values: Values) -> bool:
        """Whether `values` lie within the searched ranges and agree with the constants."""
        for name, value in values.items():
            spec = self.inputs[name]
            if spec.searched and not spec.searched[0] <= value <= spec.searched[1]:
                return False
            if spec.constant and not np.array_equal(value, spec.default):
                return False
        return True


def _coerce(name: str, value: Any, spec: Input) -> Any:
    if isinstance(spec.default, str):
        return value
    if isinstance(value, str):
        raise InputError(f"{name} must be numeric, but it is the text {value!r}.")
    array = np.asarray(_constant(name, value).default, dtype=float)
    if spec.shape is None:
        return array if array.ndim else value
    if not spec.shape:
        if array.size != 1 or (spec.integer and array.item() % 1):
            found = value if array.size == 1 else f"{array.size} of them"
            raise InputError(f"{name} must be one {'integer' if spec.integer else 'number'}, not {found}.")
        return int(array.item()) if spec.integer else array.item()
    if array.size == 1 or (len(spec.shape) == 1 and array.size in array.shape):
        return array.reshape((-1,) + (1,) * (len(spec.shape) - 1))
    if array.ndim not in (1, len(spec.shape)) or not array.size:
        raise InputError(f"{name} must be {_by(spec.shape)}: give it as a list of rows.")
    return array


def _by(shape: tuple[str | int, ...]) -> str:
    return " × ".join(map(str, shape))


def _enclose(value: Any, spec: Input) -> Any:
    if isinstance(value, int | str | np.integer):
        return value
    # An opaque input may only approximate what its author meant (an orthogonal matrix, say).
    return to_balls(value) * Ball(1, 1e-14) if spec.opaque else to_balls(value)
