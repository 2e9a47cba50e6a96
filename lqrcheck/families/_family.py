"""A family: named inputs, each drawn freely or derived from the others, and its standing hypotheses."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import InputError
from ..linalg._balls.recheck import choosing
from ..systems._plant import Timebase, check_timebase
from ._genes import Draw, Genome, Source
from ._input import Input, Values, as_input, by, call, coerce, constant, enclose, parameters


class Family:
    """A set of instances, which serves as a Hypothesis strategy and as a search space.

    Each keyword is an input: an `Input` from `lq.inputs`, a pair `(low, high)` for an integer, a
    function of other inputs (and of `draw`, to be free), or a constant. The search runs once for
    each size of the first integer input.
    """

    def __init__(self, description: str = "", /, **inputs: Any) -> None:
        self.description = description
        self.inputs = {name: as_input(name, spec) for name, spec in inputs.items()}
        #: What `as_plant` declared. With no timebase, A and B are matrices like any others.
        self.timebase: Timebase | None = None
        self.costs: tuple[str, ...] = ()

    def __getitem__(self, name: str) -> Input:
        if name not in self.inputs:
            offered = ", ".join(known for known in self.inputs if known[0] != "_") or "nothing"
            raise InputError(f"The family has no input {name!r}. It offers {offered}.")
        return self.inputs[name]

    def extend(self, description: str = "", /, **inputs: Any) -> "Family":
        """This family with inputs added or replaced."""
        family = copy.copy(self)
        family.description = description or self.description
        family.inputs = self.inputs | Family(**inputs).inputs
        return family

    def redraw(self, description: str = "", /, **makers: Callable[..., Any]) -> "Family":
        """This family with other ways to draw some inputs. Their members and defaults stay as they are."""
        return self.extend(description, **{name: self[name].drawn(make) for name, make in makers.items()})

    def as_plant(self, timebase: Timebase = "discrete", *, costs: str = "", gains: str = "") -> "Family":
        """Say that A and B are a plant, so that a system given for them is checked as one.

        costs: the names of the state cost and the input cost, as in "S R".
        gains: the names of the inputs that are meant to stabilise it under u = +Kx.
        """
        check_timebase(timebase)
        self.closure(["A", "B", *costs.split()])  # refuses a name that the family does not offer
        if len(costs.split()) > 2:
            raise InputError(f"costs names a state cost and an input cost, not {costs!r}.")
        family = self.extend(**{name: replace(self[name], gain=True) for name in gains.split()})
        family.timebase, family.costs = timebase, tuple(costs.split()) or self.costs
        return family

    def moving(self, **moves: str) -> "Family":
        """Say which inputs each named one alters, as in `reach="B K"`. At its default it must alter nothing.

        Once any of those is pinned, it stays at its default, and a rate drops it as a direction.
        """
        return self.extend(**{k: replace(self[k], moves=tuple(v.split())) for k, v in moves.items()})

    def pin(self, values: Mapping[str, Any]) -> "Family":
        """This family with some inputs held fixed, and the dimensions that they imply."""
        given, pinned = self.accept(values), {}
        resting = [k for k, s in self.inputs.items() if given.keys() & s.moves and s.default is not None]
        for name, value in (self.complete(given, resting) | given).items():
            old, new = self.inputs[name], constant(name, value)
            pinned[name] = replace(old, make=new.make, searched=None, default=new.default, constant=True)
        return self.extend(f"{', '.join(given)} as given, and the rest from: {self.description}", **pinned)

    def accept(self, values: Mapping[str, Any]) -> Values:
        """The values that this family knows, in the declared types, with the dimensions that they imply."""
        known = {
            name: coerce(name, values[name], spec) for name, spec in self.inputs.items() if name in values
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
                        f"{name} is {by(np.shape(known[name]))}, but it must be {by(shape)}{why}: "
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
            spec = self[name]
            found.add(name)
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

    def shaken(self, values: Values, size: float, rng: np.random.Generator) -> Values:
        """The stored instance with each float moved by about `size`, relatively. Symmetry is kept."""
        shaken = self.stored(values)
        for name, value in shaken.items():
            if not isinstance(value, int | str):
                shake = rng.uniform(-size, size, np.shape(value))
                shaken[name] = value * (1 + (shake + shake.T if shake.shape == shake.T.shape else shake))
        return shaken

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
                done[name] = enclose(value, spec) if balls else value
            elif (maker := spec.default if spec.free else spec.make) is not None:
                for other in parameters(maker):
                    get(other)
                with choosing() if spec.free else nullcontext():
                    value = None if missing else call(maker, done)
                done[name] = enclose(value, spec) if balls and spec.free and value is not None else value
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
