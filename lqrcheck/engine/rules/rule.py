"""What every kind of claim provides. Nothing outside a rule asks which kind it has."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ...claims.claim import Claim, Decorator, Function, Options
from ...claims.experiment import Experiment
from ...claims.trace import Trace
from ...errors import InputError
from ...families import Family
from ...families._genes import OrdinarySource
from ...families._input import Values
from ..budgets import Settings, generator
from ..evaluation import quietly
from ..results import Result
from ..summary import Evaluation, Request
from ..tasks import Plan

#: The instances from which the plainest are picked, and the dimensions that they try.
_CANDIDATES = 40
_SMALL = (2, 4)


class Observation(NamedTuple):
    """One call of a claim, and how far its numbers would repeat.

    measured: whether the measured sides are free of chance.
    tolerance: how far a float among them may differ between machines, relatively.
    """

    trace: Trace
    measured: bool
    tolerance: float


@dataclass(frozen=True, kw_only=True)
class Rule(ABC):
    """One kind of claim. Its fields are the options that only its decorator takes."""

    #: The kind, as results and the decorator name it, and the verdict that a true claim gets.
    name: ClassVar[str]
    success: ClassVar[str] = "supported"
    #: Whether the bound holds only up to a constant.
    hides_constant: ClassVar[bool] = False
    #: The measured side is an error times the sample size to this power.
    size_power: ClassVar[int] = 0
    #: Whether each trial is judged by the tightest of several links.
    joint: ClassVar[bool] = False

    def decorator(self, family: Family, options: Options) -> Decorator:
        if not isinstance(family, Family):
            raise InputError(f"Give the decorator a family, as in @lq.{self.name}(lq.families.lqr(), ...).")

        def decorate(function: Function) -> Claim:
            return Claim(function, self, family, function.__name__).but(**options)

        return decorate

    # Judging a claim

    @abstractmethod
    def decide(self, claim: Claim, settings: Settings, witnesses: list[Values]) -> Plan[Result]:
        """Find the instances that look worst, trying `witnesses` first, and confirm a verdict on them."""

    @abstractmethod
    def summarise(self, claim: Claim, system: Mapping[str, Any], request: Request) -> Plan[Evaluation]:
        """The hypotheses and both sides on one instance, as a user gives it."""

    @abstractmethod
    def observe(self, claim: Claim, values: Values) -> list[Observation]:
        """Cheap calls on a stored instance. A baseline keeps the numbers on which all of them agree."""

    @property
    def terms(self) -> dict[str, float]:
        """The options whose increase would loosen a claim as surely as a larger bound does."""
        return {}

    def ordinary(self, claim: Claim) -> list[Values]:
        """Stored instances of moderate size and with no symmetry, the most telling first."""
        rng, found = generator(0, "baseline"), []
        ranges = {name: claim.family[name].searched for name in claim.names if claim.family[name].integer}
        for _ in range(1 if claim.single else _CANDIDATES):
            small = {
                name: int(np.clip(rng.integers(*_SMALL), *ends)) for name, ends in ranges.items() if ends
            }
            try:
                with quietly():
                    values, _ = claim.family.build(claim.names, {}, OrdinarySource(rng), small)
            except ArithmeticError:
                continue
            found.append(claim.family.stored(values))
        return sorted(found, key=_plainness)

    # The arguments of a claim's function

    def supplies(self, name: str) -> bool:
        """Whether this argument comes from the rule, and not from the family."""
        return False

    @property
    def variables(self) -> tuple[str, ...]:
        """The arguments from the rule that a user may set or sweep."""
        return ()

    @property
    def bits(self) -> int | None:
        """The precision of the balls in which it is always evaluated, if float64 cannot hold its scales."""
        return None

    @property
    def rungs(self) -> Sequence[int]:
        """The sample sizes at which a case is run."""
        return ()

    @property
    def experiment(self) -> Experiment | None:
        """What runs the trials, if the claim's own function does not."""
        return None

    def batch_at(self, sizes: Sequence[int]) -> int:
        """The most trials in one call at these sizes."""
        return 1

    @property
    def reads(self) -> tuple[str, ...]:
        """The inputs that the rule itself reads."""
        return ()

    @property
    def moves(self) -> tuple[str, ...]:
        """The inputs that the rule moves."""
        return ()

    def holding(self, names: set[str]) -> Self:
        """This rule, moving none of `names`."""
        return self

    def accept(self, claim: Claim, system: Mapping[str, Any]) -> Values:
        """The values in a user's system that are the claim's inputs or the rule's variables."""
        return claim.fit(system) | {name: system[name] for name in self.variables if name in system}


def _plainness(values: Values) -> float:
    """Low for an instance with many distinct entries, and with no scalar that is 0 or 1."""
    arrays = [value for value in values.values() if np.ndim(value)]
    ones = sum(value in (0, 1) for value in values.values() if not np.ndim(value))
    return ones - sum(len(np.unique(abs(array))) / array.size for array in arrays)
