"""Units of work. A decision rule is a generator that yields tasks and is sent their values."""

from collections.abc import Callable, Generator
from typing import Any, NamedTuple, TypeVar

from ..claims.claim import Claim
from ..claims.experiment import Experiment

T = TypeVar("T")


class Task(NamedTuple):
    """`function(claim, *arguments)`, which must depend on nothing else.

    experiment: all of the claim that the value depends on, so that other claims about it may reuse it.
    """

    function: Callable[..., Any]
    claim: Claim
    arguments: tuple[Any, ...] = ()
    experiment: Experiment | None = None


Plan = Generator[list[Task], list[Any], T]
