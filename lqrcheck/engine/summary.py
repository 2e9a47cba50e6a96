"""What `eval` reports of one claim on one instance."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..claims.claim import Claim
from ..claims.trace import Trace
from ..errors import InputError, LqrcheckError
from ..families._input import Values
from ..notebook import html_table
from .budgets import Budget
from .evaluation import quietly


class Request(NamedTuple):
    """How to run a random claim. With no number of `trials`, it is sampled until it is precise."""

    trials: int | None
    seed: int
    budget: Budget


@dataclass
class Evaluation:
    """For a random claim, `measured` is the mean, or the (1 - δ)-quantile, and `interval` its 99% limits."""

    id: str
    kind: str
    sign: str = ""
    measured: float = math.nan
    bound: float = math.nan
    tightness: float = math.nan
    interval: list[float] | None = None
    violated: bool | None = None
    certified: bool = False
    assumptions: dict[str, bool] = field(default_factory=dict)
    margins: dict[str, dict[str, Any]] = field(default_factory=dict)
    links: list[dict[str, Any]] = field(default_factory=list)
    size: int | None = None
    trials: int = 0
    message: str = ""
    instance: dict[str, Any] = field(default_factory=dict)

    def _repr_html_(self) -> str:
        rows: list[Any] = [(name, "holds" if holds else "FAILS") for name, holds in self.assumptions.items()]
        rows += [(name, getattr(self, name)) for name in ("measured", "bound", "tightness")]
        rows += zip(("99% low", "99% high"), self.interval or (), strict=False)
        return html_table((self.id, "VIOLATED" if self.violated else ""), rows, self.message)

    def note(self, trace: Trace) -> None:
        for name, holds, link, ratio in trace.hypotheses:
            self.assumptions[name] = holds and self.assumptions.get(name, True)
            if link:
                left, right = link.sides()
                self.margins[name] = {"left": left, "sign": link.sign, "right": right, "ratio": ratio}

    @contextmanager
    def excusing(self, claim: Claim) -> Iterator[None]:
        """Where a hypothesis fails, sides that have no value are a finding and not an error."""
        try:
            yield
        except LqrcheckError as error:
            refusal = error.__cause__ if isinstance(error.__cause__, InputError) else None
            if all(self.assumptions.values()):
                raise refusal or error from None
            self.message = f"The sides have no value here. {refusal or ('' if claim.key else error)}".strip()


def instance_for(claim: Claim, given: Values) -> Values:
    """`given`, with the defaults and derived inputs that the claim reads."""
    try:
        with quietly():
            return claim.family.complete(given, claim.wanted)
    except InputError:
        if given or claim.family.timebase:
            raise
        wanted = ", ".join(claim.wanted)
        raise InputError(f"The inputs of {claim.id} are missing: use --set to give {wanted}.") from None
    except ArithmeticError as error:
        for name, holds in claim.family.standing(claim.family.complete(given, given)):
            if not holds:
                raise InputError(f"The hypothesis '{name}' fails, so {claim.id} has no value here.") from None
        raise InputError(
            f"The inputs of {claim.id} that were not given have no value here: {error}"
        ) from None
