"""Claims, and the decorators that make them."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, NamedTuple, TypedDict, Unpack

from ..errors import InputError
from ..families import Family, fit, fixed
from ..families._family import Values, parameters

Function = Callable[..., Any]
Kind = Literal["claim", "whp", "limit", "rate", "symbolic"]


_SAMPLED = ("rng", "trials")


class Erratum(NamedTuple):
    """Why a statement is false as printed, and the id of the claim that repairs it."""

    fault: Literal["typo", "missing hypothesis", "wrong constant", "proof step"]
    explanation: str
    repair: str


class Options(TypedDict, total=False):
    """What every decorator accepts. docs/claims.md describes each."""

    id: str
    source: str
    latex: str
    reading: str
    uses: Sequence[str]
    erratum: Erratum
    witness: Values | Sequence[Values]
    effort: float
    min_examples: int


@dataclass(frozen=True, eq=False)
class Claim:
    """A statement, the family that it ranges over, and how it is to be judged."""

    function: Function
    kind: Kind
    family: Family
    id: str
    source: str = ""
    latex: str = ""
    reading: str = ""
    uses: Sequence[str] = ()
    erratum: Erratum | None = None
    witness: Values | Sequence[Values] = ()
    effort: float = 1.0
    min_examples: int | None = None
    precision: int | None = None
    delta: float | str | None = None
    sizes: Sequence[int] = ()
    margin: float = 0.05
    clip: bool = False
    along: Sequence[tuple[str, Sequence[float]]] = ()
    logs: Mapping[str, float] = field(default_factory=dict)
    measure: Function | None = None
    batch: int = 1024
    domain: Mapping[str, tuple[Any, Any]] = field(default_factory=dict)
    dropped: frozenset[str] = frozenset()
    pinned: bool = False
    # Not copied by `replace`: a changed claim is no longer the one that a worker can look up.
    catalogued: bool = field(default=False, init=False)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    def __repr__(self) -> str:
        return f"<{self.kind} {self.id}>"

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in self.__dataclass_fields__ if name in vars(self)}

    def fit(self, values: Mapping[str, Any]) -> Values:
        """The part of a user's system that the family has inputs for, checked and in its shapes."""
        given = fit(values, self.family)
        for name in sorted(given.keys() & {"A", "B"} & set(self.names)):
            # The way that such a matrix is built may be a hypothesis that the claim does not state again.
            if not ((spec := self.family.inputs[name]).free or spec.holds):
                raise InputError(
                    f"{name} cannot be given: this claim builds it from {', '.join(spec.takes)}."
                )
        return given

    def pin(self, values: Mapping[str, Any]) -> "Claim":
        """This claim with some inputs held fixed. A rate keeps only the directions that leave them alone."""
        given, specs = self.family.accept(values), self.family.inputs
        moving = {*given, *(source for name in given for source in specs[name].takes)}
        moving |= {name for name, spec in specs.items() if given.keys() & spec.moves}
        along = [(name, ladder) for name, ladder in self.along if name not in moving]
        if self.along and not along:
            raise InputError("Every direction of this rate changes the given values: use eval instead.")
        return replace(self, family=self.family.pin(given), along=along, witness=(), pinned=True)

    @property
    def statement(self) -> str:
        return inspect.getdoc(self.function) or ""

    @property
    def title(self) -> str:
        return self.statement.partition("\n")[0]

    @property
    def expected(self) -> str:
        return "refuted" if self.erratum else "proved" if self.kind == "symbolic" else "supported"

    @property
    def location(self) -> tuple[str, int]:
        code = inspect.unwrap(self.function).__code__
        return code.co_filename, code.co_firstlineno

    @property
    def witnesses(self) -> list[Values]:
        return [self.witness] if isinstance(self.witness, dict) else list(self.witness)

    @cached_property
    def takes(self) -> tuple[str, ...]:
        """The arguments of the claim's function."""
        return parameters(self.function, (*self.family.inputs, *_SAMPLED))

    @cached_property
    def trial_takes(self) -> tuple[str, ...]:
        """The arguments of the function that runs the trials."""
        return parameters(self.measure, (*self.family.inputs, *_SAMPLED)) if self.measure else self.takes

    @property
    def random(self) -> bool:
        return self.kind != "claim" and "rng" in self.trial_takes

    @cached_property
    def wanted(self) -> tuple[str, ...]:
        """The inputs that the claim reads."""
        read = (*self.takes, *self.trial_takes, *([self.delta] if isinstance(self.delta, str) else []))
        sampled = ("rng", "trials", "measured", *(("size", "sizes") if self.sizes else ()))
        supplied = {"claim": (), "symbolic": read}.get(self.kind, sampled)
        return tuple(dict.fromkeys(name for name in read if name not in supplied))

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The inputs that make up an instance: those read or moved, and all that they are rebuilt from."""
        return self.family.closure([*self.wanted, *(name for name, _ in self.along if name != "size")])

    @cached_property
    def single(self) -> bool:
        """Whether there is just one instance."""
        specs = [self.family.inputs[name] for name in self.names]
        return all(s.constant or not s.free or (s.searched and s.searched[0] == s.searched[1]) for s in specs)

    @property
    def stream(self) -> str:
        """The name of its random streams. Claims about one `measure` share it, and so their samples."""
        return self.measure.__qualname__ if self.measure else self.id


def _decorator(kind: Kind, family: Family, **settings: Any) -> Callable[[Function], Claim]:
    if not isinstance(family, Family):
        raise InputError(f"Give the decorator a family, as in @lq.{kind}(lq.families.lqr(), ...).")
    if settings.get("effort", 1) <= 0:
        raise InputError("effort must be positive.")

    def decorate(function: Function) -> Claim:
        made = Claim(function, kind, family, **{"id": function.__name__, **settings})
        made.names  # noqa: B018 (refuses an argument that the family does not offer)
        return made

    return decorate


def claim(
    family: Family, *, precision: int | None = None, **options: Unpack[Options]
) -> Callable[[Function], Claim]:
    """A deterministic statement: an inequality, an identity or a Loewner order.

    precision: search in balls of this many bits, for a statement whose scales float64 cannot hold.
    """
    return _decorator("claim", family, precision=precision, **options)


def _check_delta(delta: float | str | None) -> None:
    if isinstance(delta, int | float) and not 0 < delta < 1:
        raise InputError(f"delta must lie strictly between 0 and 1, not {delta}.")


def whp(
    family: Family,
    *,
    delta: float | str,
    measure: Function | None = None,
    batch: int = 1024,
    **options: Unpack[Options],
) -> Callable[[Function], Claim]:
    """A statement that holds with probability 1 - δ. `delta` is a number or the name of an input."""
    _check_delta(delta)
    return _decorator("whp", family, delta=delta, measure=measure, batch=batch, **options)


def limit(
    family: Family,
    *,
    sizes: Sequence[int],
    margin: float = 0.05,
    clip: bool = False,
    measure: Function | None = None,
    batch: int = 1024,
    **options: Unpack[Options],
) -> Callable[[Function], Claim]:
    """The mean of the measured side tends to a constant, or to a limit on one side of it.

    clip: for an estimator with no finite mean, cap each trial at 50 times a pilot's median.
    """
    ladder = sorted({int(size) for size in sizes})
    if len(ladder) < 2 or ladder[0] < 1 or ladder[-1] < 4 * ladder[0]:
        raise InputError(f"sizes must hold two positive sizes at least 4× apart, not {list(sizes)}.")
    if not 0 < margin < 1:
        raise InputError(f"margin must lie strictly between 0 and 1, not {margin}.")
    settings = {"sizes": ladder, "margin": margin, "clip": clip, "measure": measure, "batch": batch}
    return _decorator("limit", family, **settings, **options)


def rate(
    family: Family,
    *,
    along: Mapping[str, Sequence[float] | Sequence[Sequence[float]]],
    size: int | None = None,
    delta: float | None = None,
    logs: Mapping[str, float] | None = None,
    measure: Function | None = None,
    batch: int = 1024,
    **options: Unpack[Options],
) -> Callable[[Function], Claim]:
    """A bound up to a hidden constant, which must not grow along any of the directions.

    along: for `"size"` or an input, a geometric ladder that runs towards the limit (or several).
    size: the sample size while another direction moves. By default, the first of its ladder.
    delta: judge the (1 - δ)-quantile of the measured side instead of its mean.
    logs: for a direction, the power of the logarithm that an Õ(·) hides.
    """
    _check_delta(delta)
    directions: list[tuple[str, Any]] = []
    for name, given in along.items():
        ladders: Any = given if len(given) and hasattr(given[0], "__len__") else [given]
        directions += [(name, [getattr(x, "item", lambda x=x: x)() for x in ladder]) for ladder in ladders]
    for name, ladder in directions:
        steps = [b / a for a, b in pairwise(ladder)] if len(ladder) >= 5 and min(ladder) > 0 else [1]
        if not (min(steps) >= 1.2 or max(steps) <= 1 / 1.2):
            raise InputError(
                f"The ladder for {name} needs five or more positive rungs, each 1.2× or more apart."
            )
    if stray := set(logs or ()) - set(along):
        raise InputError(f"`logs` names {', '.join(sorted(stray))}, which is not a direction in `along`.")
    if not directions:
        raise InputError("A rate needs at least one direction in `along`.")
    sizes = [size] if size else [min(ladder) for name, ladder in directions if name == "size"][:1]
    settings = {"along": directions, "sizes": sizes, "delta": delta, "logs": logs or {}}
    return _decorator("rate", family, **settings, measure=measure, batch=batch, **options)


def symbolic(
    domain: Mapping[str, tuple[Any, Any]], **options: Unpack[Options]
) -> Callable[[Function], Claim]:
    """Scalar algebra for sympy to prove. `domain` gives each argument's open interval, in order.

    An end is a number, infinity, or a function of earlier arguments.
    """
    return _decorator("symbolic", fixed(), domain=domain, **options)
