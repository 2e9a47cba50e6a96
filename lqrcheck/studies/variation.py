"""The instance that a sweep starts from, and the direction in which it moves."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..claims.claim import Claim
from ..claims.relations import Link
from ..claims.trace import Trace
from ..engine.budgets import generator
from ..engine.evaluation import guarded, quietly, relate
from ..engine.rules.sampled import MAX_SIZE
from ..errors import InputError, LqrcheckError
from ..families._directions import Direction, setting, stability_margin
from ..families._fitting import input_named
from ..families._genes import Genome, OrdinarySource
from ..families._input import Input, Values, parameters
from ..linalg import MAX_DIMENSION, norm

_CANDIDATES = 24
FAULTS = (LqrcheckError, ArithmeticError, np.linalg.LinAlgError)


def size_name(claim: Claim) -> str | None:
    """What counts the samples of `claim`."""
    return (
        "size"
        if claim.rule.rungs
        else next((name for name in ("size", "N", "T") if name in claim.names), None)
    )


def stated(claim: Claim, values: Values) -> tuple[list[Link], bool]:
    """The comparisons of one trial, and whether the hypotheses hold. A separate `measure` is not run."""
    trace, size = Trace(enforce=False), values.get("size", min(claim.rule.rungs, default=1))
    with quietly():
        whole = claim.family.complete(values, claim.names)
        standing = all(holds for _, holds in claim.family.standing(whole))
    trial = {"rng": generator(0, "sweep"), "trials": 1, "size": size, "sizes": np.array([size])}
    links = guarded(claim, lambda: relate(claim, trial | {"measured": np.ones((1, 1))} | whole, trace))
    return links, standing and all(holds for _, holds, _, _ in trace.hypotheses)


def _at_default(spec: Input) -> Input:
    return spec.drawn(spec.default if callable(spec.default) else lambda: spec.default)


def _oddness(values: Values) -> float:
    """Low for matrices of moderate size with distinct entries."""
    arrays = [value for value in values.values() if np.ndim(value) and np.any(value)]
    return sum(abs(np.log10(norm(M))) - 2 * len(np.unique(abs(M))) / M.size for M in arrays)


class Variation:
    """One input of a claim as a variable. The others are given, at their defaults, or from fixed genes."""

    def __init__(self, claim: Claim, name: str, system: Mapping[str, Any], seed: int) -> None:
        self.claim, self.seed, self.specs = claim, seed, claim.family.inputs
        self.name = self._resolve(name)
        self.given = claim.rule.accept(claim, system)
        self.given.pop(self.name, None)
        shapes = {k: self.specs[k].shape or () for k in self.given if k in self.specs}
        if sized := [k for k, shape in shapes.items() if self.name in shape]:
            raise InputError(f"{self.name} cannot vary while {', '.join(sized)} is given: leave it out.")
        self.defaults = {k: _at_default(s) for k, s in self.specs.items() if s.free and self._follows(k)}
        self.family = claim.family.extend(**self.defaults)
        self.rest = [k for k in claim.names if self.specs[k].free and k not in (*self.given, self.name)]
        ranges = {k: self.specs[k].searched for k in self.drawn if self.specs[k].integer}
        self.held = {k: int(np.clip(2 + (k == "n"), *ends)) for k, ends in ranges.items() if ends}
        self.base, genes = self._choose()
        gains = [k for k in self.base if k in self.specs and self.specs[k].gain]
        self.gain = gains[0] if gains and self.loop == "A" and "B" in self.base else None
        move = stability_margin(self.loop, self.base, self.gain) if self.loop else setting(self.name)
        self.direction = Direction(self.family, claim.names, genes, self.held | self.given, move)

    def _follows(self, name: str) -> bool:
        """Whether `name` has a default or a formula that needs only what the instance holds."""
        spec = self.specs[name]
        rule = spec.default if spec.free else spec.make
        needed = parameters(rule) if callable(rule) else ()
        known = (*self.given, *self.claim.names)
        return rule is not None and all(other in known or self._follows(other) for other in needed)

    def _resolve(self, name: str) -> str:
        claim = self.claim
        found = (size_name(claim) if name == "size" else input_named(name, claim.family)) or name
        scalars = [k for k in claim.names if self.specs[k].free and not self.specs[k].shape and k[0] != "_"]
        offered = [*scalars, *claim.rule.variables]
        self.loop = None
        if "margin" not in offered and claim.family.timebase != "continuous":
            stable = [k for k in claim.names if self.specs[k].requirement == "is stable"]
            self.loop = next((k for k in ("A", *stable) if k in claim.names and self.specs[k].free), None)
            offered += ["margin"] * bool(self.loop)
        if found not in offered:
            raise InputError(f"{claim.id} cannot vary {name}. It can vary {', '.join(offered) or 'nothing'}.")
        self.loop = self.loop if found == "margin" else None
        return found

    def _source(self, *stream: int) -> OrdinarySource:
        return OrdinarySource(generator(self.seed, "sweep", *stream))

    def _choose(self) -> tuple[Values, Genome]:
        """Take the plainest of a few ordinary instances, preferring one that meets the hypotheses."""
        fixed, found, fault = self.held | self.given, [], None
        for index in range(_CANDIDATES):
            try:
                with quietly():
                    values, genes = self.family.build(self.claim.names, {}, self._source(index), fixed)
            except FAULTS as error:
                fault = error
                continue
            found.append((self.claim.family.stored(values) | fixed, genes))
            if not genes:  # nothing was drawn
                return found[-1]
        if not found:
            raise InputError(f"No instance of {self.claim.id} could be built from these values: {fault}")
        found.sort(key=lambda candidate: _oddness(candidate[0]))
        return next((pair for pair in found if self._meets(pair[0])), found[0])

    def _meets(self, values: Values) -> bool:
        try:
            return stated(self.claim, {k: v for k, v in values.items() if k in self.specs})[1]
        except FAULTS:
            return False

    @property
    def drawn(self) -> list[str]:
        return [k for k in self.rest if k not in self.defaults]

    def describe(self) -> list[str]:
        """Where each input comes from."""

        def shown(names: list[str]) -> str:
            fixed = self.held | {k: self.specs[k].default for k in self.rest if k not in self.drawn}
            fixed |= self.given
            return ", ".join(
                f"{k} = {fixed[k]:g}" if isinstance(fixed.get(k), int | float) else k for k in names
            )

        groups = {
            "Given": [k for k in self.given if k in (*self.claim.names, *self.claim.rule.variables)],
            "By default": [k for k in self.rest if k not in self.drawn and not self.specs[k].constant],
            f"Drawn from the family with seed {self.seed}": self.drawn,
        }
        lines = [f"{title}: {shown(names)}." for title, names in groups.items() if names]
        if self.claim.rule.rungs and "size" not in (self.name, *self.given):
            lines.append(f"The size is {self.claim.rule.rungs[-1]}.")
        if self.loop:
            loop = f"A + B{self.gain}" if self.gain else self.loop
            lines.append(f"{loop} is rescaled to spectral radius 1 − margin.")
        return lines

    def accept(self, x: float) -> float:
        """`x` in the input's type, if it is within the limits."""
        spec = self.specs.get(self.name)
        if self.loop and not 0 < x < 1:
            raise InputError(f"margin must lie strictly between 0 and 1, not {x:g}.")
        if not (spec.integer if spec else self.name == "size" and self.claim.rule.rungs):
            return float(x)
        dimension = any(self.name in (other.shape or ()) for other in self.specs.values())
        least = 1 if dimension or self.name == size_name(self.claim) else -MAX_SIZE
        if not least <= x <= (most := MAX_DIMENSION if dimension else MAX_SIZE):
            raise InputError(f"{self.name} must be from {least:g} to {most:g}, not {x:g}.")
        return round(x)

    def at(self, x: float) -> Values:
        """The instance at `x`."""
        with quietly():
            values, _ = self.direction.at(x, self._source())
        return self.claim.family.stored(values) | self.direction.held | self.direction.move(x)
