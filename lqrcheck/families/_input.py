"""One named value of an instance: how it is drawn, which values are members, and how to vary both."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import InputError
from ..linalg import Ball, to_balls
from ._genes import Draw

Values = dict[str, Any]

#: An opaque input may only approximate what its author meant (an orthogonal matrix, say), to about this.
_OPAQUE_ERROR = 1e-14


def parameters(function: Callable[..., Any], offered: Iterable[str] = ()) -> tuple[str, ...]:
    """The names that `function` takes. One with a default value counts only if it is `offered`."""
    listed = inspect.signature(function).parameters.values()
    named = [p for p in listed if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    return tuple(p.name for p in named if p.default is p.empty or p.name in offered)


def signature_of(names: Iterable[str]) -> inspect.Signature:
    """For a function whose arguments' names are known only at run time."""
    return inspect.Signature(
        [inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in names]
    )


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
    symmetric: members are exactly symmetric, so a given value that is so up to round-off is made so.
    gain: it is meant to stabilise the family's plant. See `Family.as_plant`.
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
    symmetric: bool = False
    gain: bool = False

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
        return self.make(**_drawn(self.takes, draw))

    def drawn(self, make: Callable[..., Any]) -> "Input":
        """An input with the same members, shape and default, whose values come from `make`."""
        holds = self.holds or (anything if self.searched else None)
        return replace(self, make=make, holds=holds, searched=None, constant=False)

    def map(self, change: Callable[..., Any]) -> "Input":
        """This input with each drawn value passed through `change(value, <draw and inputs by name>)`."""
        if not self.free:
            raise InputError("Only a drawn input can be mapped. Derive another input from this one instead.")
        others = parameters(change)[1:]
        return self.drawn(lambda draw: change(self.build(draw), **_drawn(others, draw)))

    def with_default(self, default: Any) -> "Input":
        """This input with a value, or a function of other inputs, for when a system file has none."""
        return replace(self, default=default)

    def requiring(self, holds: Callable[..., Any], requirement: str) -> "Input":
        """This input with another standing hypothesis."""
        return replace(self, holds=holds, requirement=requirement, implied_by="")

    def unconstrained(self) -> "Input":
        """This input with no standing hypothesis, for a claim that states the hypothesis itself."""
        return self.requiring(anything, "")


def anything(value: Any) -> bool:
    return True


def _drawn(names: Iterable[str], draw: Draw) -> Values:
    return {name: draw if name == "draw" else draw[name] for name in names}


def constant(name: str, value: Any) -> Input:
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


def as_input(name: str, spec: Any) -> Input:
    if isinstance(spec, Input):
        return spec
    if isinstance(spec, tuple) and len(spec) == 2 and np.ndim(spec) == 1:
        return integer(*spec)
    return Input(spec) if callable(spec) else constant(name, spec)


def coerce(name: str, value: Any, spec: Input) -> Any:
    """A given value in the type and the number of axes that `spec` declares."""
    if isinstance(spec.default, str):
        return value
    if isinstance(value, str):
        raise InputError(f"{name} must be numeric, but it is the text {value!r}.")
    array = np.asarray(constant(name, value).default, dtype=float)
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
        raise InputError(f"{name} must be {by(spec.shape)}: give it as a list of rows.")
    return array


def by(shape: tuple[str | int, ...]) -> str:
    return " × ".join(map(str, shape))


def enclose(value: Any, spec: Input) -> Any:
    if isinstance(value, int | str | np.integer):
        return value
    return to_balls(value) * Ball(1, _OPAQUE_ERROR) if spec.opaque else to_balls(value)
