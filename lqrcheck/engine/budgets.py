"""How much work a check may do. Budgets count evaluations, so verdicts do not depend on the machine."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError

#: What one claim may spend on a false refutation, over all of its instances and looks.
FALSE_REFUTATION = 1e-9
#: The same for false support.
FALSE_SUPPORT = 0.01


@dataclass(frozen=True)
class Budget:
    name: str
    evaluations: int  # of a deterministic claim
    share_of_examples: float  # of the number of instances that support requires
    candidates: int  # instances that a random claim is piloted on, before its kind and cost scale them
    instances: int  # instances that a random claim is judged on
    failures: int  # a whp claim gets this many trials over min(δ, 1 - δ)
    trials: int  # the most trials on one instance of a limit
    exponent: float  # sample a rate until its slope is known this well
    half_width: float  # sample a limit until its relative interval is this narrow

    @property
    def breadth(self) -> float:
        """How much wider than the default its searches are."""
        return self.candidates / BUDGETS["default"].candidates


BUDGETS = {
    budget.name: budget
    for budget in (
        Budget("quick", 1200, 0.1, 6, 2, 100, 2**12, 0.15, np.inf),
        Budget("default", 12_000, 1, 24, 4, 400, 2**17, 0.04, np.inf),
        Budget("thorough", 120_000, 1, 96, 8, 1600, 2**19, 0.02, 0.01),
    )
}


def budget_named(name: str) -> Budget:
    if name not in BUDGETS:
        raise InputError(f"There is no budget {name!r}. Choose from {', '.join(BUDGETS)}.")
    return BUDGETS[name]


@dataclass(frozen=True)
class Settings:
    """One run. `fresh` ignores stored witnesses; `witnesses` is the folder for new ones, if any."""

    budget: Budget
    seed: int = 0
    fresh: bool = False
    witnesses: Path | None = None

    def __post_init__(self) -> None:
        if self.seed < 0:
            raise InputError(f"The seed must not be negative, but it is {self.seed}.")


def generator(seed: int, *path: str | int) -> np.random.Generator:
    """The random stream at `path`. It is the same on any worker."""
    return np.random.default_rng([seed, *"\0".join(map(str, path)).encode()])
