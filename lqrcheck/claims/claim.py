"""A claim: a statement, the family that it ranges over, and the rule that judges it."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial, wraps
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from ..errors import InputError
from ..families import Family
from ..families._fitting import fit
from ..families._input import Values, parameters, signature_of
from ..papers import Paper, Reference, Role
from .trace import replaced

if TYPE_CHECKING:
    from ..engine.rules.rule import Rule
    from .formula import Formula

Function = Callable[..., Any]
Decorator = Callable[[Function], "Claim"]


Weight = Literal["substance", "proof step", "edge", "misprint"]

#: What each weight of an erratum means, from the gravest.
WEIGHTS: dict[Weight, str] = {
    "substance": "wrong in substance",
    "proof step": "proof step only",
    "edge": "edge of the range",
    "misprint": "probable misprint or transcription",
}


@dataclass(frozen=True)
class Erratum:
    """Why a statement is false as printed, the id of the claim that repairs it, and how much it matters.

    weight: by default a typo is a misprint, a proof step is just that, and the rest are of substance.
    """

    fault: Literal["typo", "missing hypothesis", "wrong constant", "proof step"]
    explanation: str
    repair: str
    weight: Weight | None = None

    def __post_init__(self) -> None:
        usual = {"typo": "misprint", "proof step": "proof step"}.get(self.fault, "substance")
        object.__setattr__(self, "weight", self.weight or usual)
        if self.weight not in WEIGHTS:
            raise InputError(f"An erratum's weight is one of {', '.join(WEIGHTS)}, not {self.weight!r}.")

    @property
    def gravity(self) -> str:
        return WEIGHTS[self.weight or "substance"]


class Options(TypedDict, total=False):
    """What every decorator accepts. docs/claims.md describes each."""

    id: str | Reference
    source: str
    latex: "str | Sequence[str | Formula]"
    reading: str
    uses: Sequence[str]
    erratum: Erratum
    repairs: str
    witness: Values | Sequence[Values]
    effort: float
    min_examples: int


@dataclass(frozen=True, eq=False)
class Claim:
    """A decorator makes one. It can be called like its function."""

    function: Function
    rule: "Rule"
    family: Family
    id: str
    # Where it stands.
    paper: Paper | None = None
    role: Role = "statement"
    repairs: str = ""
    source: str = ""
    uses: Sequence[str] = ()
    # What is said of it.
    display: Sequence["str | Formula"] = ()
    reading: str = ""
    erratum: Erratum | None = None
    # How it is run.
    witness: Values | Sequence[Values] = ()
    effort: float = 1.0
    min_examples: int | None = None
    dropped: frozenset[str] = frozenset()
    pinned: bool = False
    #: Its key in the installed catalogue. A changed copy has none, since a worker could not look it up.
    key: str = field(default="", init=False)

    def __post_init__(self) -> None:
        if self.effort <= 0:
            raise InputError("effort must be positive.")
        self.names  # noqa: B018 (refuses an argument that the family does not offer)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    def __repr__(self) -> str:
        return f"<{self.kind} {self.id}>"

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in self.__dataclass_fields__ if name in vars(self)}

    def but(self, **changes: Any) -> "Claim":
        """A copy with another `function` or `family`, or with other options of its decorator."""
        if isinstance(reference := changes.get("id"), Reference):
            changes = reference._asdict() | changes | {"id": reference.id}
        if (latex := changes.pop("latex", None)) is not None:
            changes["display"] = tuple(latex) if isinstance(latex, list | tuple) else (latex,)
        of_rule = {f.name: changes.pop(f.name) for f in fields(self.rule) if f.name in changes}
        if unknown := changes.keys() - {f.name for f in fields(self) if f.init}:
            raise InputError(f"lq.{self.kind} has no option {min(unknown)!r}.")
        return replace(self, **{"rule": replace(self.rule, **of_rule), **changes})

    def restated(self, **changes: Any) -> Decorator:
        """Decorate a function that takes this claim's place. Give only the options that differ.

        With no `id`, it is the repair that this claim's erratum names. `uses`, the erratum and the
        witness are not inherited.
        """
        if "id" in changes:
            place: dict[str, Any] = {"repairs": ""}
        elif self.erratum:
            source = self.source and f"{self.source}, corrected"
            place = {"id": self.erratum.repair, "repairs": self.id, "source": source}
        else:
            raise InputError(f"{self.id} has no erratum that names a repair, so give the new claim an `id`.")
        cleared = {"uses": (), "erratum": None, "witness": ()}
        return lambda function: self.but(function=function, **cleared | place | changes)

    def amended(self, replacing: Mapping["Formula", "Formula"] = {}, **changes: Any) -> Decorator:
        """Like `restated`, for a function that only adds hypotheses, if any: this claim's then follows it.

        replacing: for a formula of this claim, the one that stands in its place, in the LaTeX too.
        """
        latex = [part if isinstance(part, str) else replacing.get(part, part) for part in self.display]
        restate, family = self.restated(**{"latex": latex, **changes}), changes.get("family", self.family)

        def decorate(function: Function) -> Claim:
            def both(hypotheses: Callable[[], Any], printed: Callable[[], Any]) -> Any:
                if hypotheses() is not None:
                    raise InputError(
                        "An amendment returns nothing. For a conclusion of its own, use `restated`."
                    )
                with replaced(replacing):
                    return printed()

            return restate(_joined(function, self.function, family, both))

        return decorate

    def continued(self, **changes: Any) -> Decorator:
        """Like `restated`, for a function that draws another conclusion from this claim's hypotheses."""
        restate, family = self.restated(**changes), changes.get("family", self.family)

        def both(conclusion: Callable[[], Any], first: Callable[[], Any]) -> Any:
            first()
            return conclusion()

        return lambda function: restate(_joined(function, self.function, family, both))

    def fit(self, values: Mapping[str, Any]) -> Values:
        """The part of a user's system that the family has inputs for, checked and in its shapes."""
        given = fit(values, self.family)
        for name in sorted(given.keys() & {"A", "B"} & set(self.names)):
            # The way that such a matrix is built may be a hypothesis that the claim does not state again.
            if not ((spec := self.family[name]).free or spec.holds):
                raise InputError(
                    f"{name} cannot be given: this claim builds it from {', '.join(spec.takes)}."
                )
        return given

    def pin(self, values: Mapping[str, Any]) -> "Claim":
        """This claim with some inputs held fixed. Its rule then moves none that would alter them."""
        given, specs = self.family.accept(values), self.family.inputs
        altering = {*given, *(source for name in given for source in specs[name].takes)}
        altering |= {name for name, spec in specs.items() if given.keys() & spec.moves}
        rule = self.rule.holding(altering)
        return replace(self, rule=rule, family=self.family.pin(given), witness=(), pinned=True)

    @property
    def kind(self) -> str:
        return self.rule.name

    @property
    def paper_name(self) -> str:
        return self.paper.name if self.paper else ""

    @property
    def statement(self) -> str:
        return inspect.getdoc(self.function) or ""

    @property
    def title(self) -> str:
        return self.statement.partition("\n")[0]

    @property
    def latex(self) -> str:
        return " ".join(part if isinstance(part, str) else part.latex for part in self.display)

    @property
    def expected(self) -> str:
        return "refuted" if self.erratum else self.rule.success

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
        experiment = self.rule.experiment
        return parameters(experiment.function, (*self.family.inputs, *_SAMPLED)) if experiment else self.takes

    @property
    def random(self) -> bool:
        return "rng" in self.trial_takes and self.rule.supplies("rng")

    @cached_property
    def wanted(self) -> tuple[str, ...]:
        """The inputs that the claim reads."""
        read = (*self.takes, *self.trial_takes, *self.rule.reads)
        return tuple(dict.fromkeys(name for name in read if not self.rule.supplies(name)))

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The inputs that make up an instance: those read or moved, and all that they are rebuilt from."""
        return self.family.closure([*self.wanted, *self.rule.moves])

    @cached_property
    def single(self) -> bool:
        """Whether there is just one instance."""
        specs = [self.family[name] for name in self.names]
        return all(s.constant or not s.free or (s.searched and s.searched[0] == s.searched[1]) for s in specs)

    @property
    def stream(self) -> str:
        """The name of its random streams, which claims about one experiment have in common."""
        return self.rule.experiment.name if self.rule.experiment else self.id


#: Arguments that a function is given even if it has a default for them.
_SAMPLED = ("rng", "trials")


def _joined(new: Function, old: Function, family: Family, run: Callable[..., Any]) -> Function:
    """A function that stands for `new` and takes the arguments of both. `run` is given a call of each."""
    takes = [parameters(function, (*family.inputs, *_SAMPLED)) for function in (new, old)]
    names = dict.fromkeys([*takes[1], *takes[0]])

    @wraps(new)
    def joined(*args: Any, **kwargs: Any) -> Any:
        given = dict(zip(names, args, strict=False), **kwargs)
        pairs = zip((new, old), takes, strict=True)
        return run(*(partial(function, **{name: given[name] for name in own}) for function, own in pairs))

    joined.__signature__ = signature_of(names)  # type: ignore[attr-defined]
    return joined
