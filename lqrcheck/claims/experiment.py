"""A measurement whose samples several claims may share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..errors import InputError


@dataclass(frozen=True, eq=False)
class Experiment:
    """A function that runs trials. Claims share its samples only if they were given this very function.

    name: seeds its random streams. By default it is the function's, so two experiments from one factory
        see the same random numbers, each through its own function.
    """

    function: Callable[..., Any]
    name: str = ""

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise InputError(f"`measure` must be a function that runs trials, not {self.function!r:.40}.")
        if not self.name:
            object.__setattr__(
                self, "name", getattr(self.function, "__qualname__", type(self.function).__name__)
            )

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)
