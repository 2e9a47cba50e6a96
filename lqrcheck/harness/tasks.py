"""Units of work. A decision rule is a generator that yields tasks and is sent their values."""

from collections.abc import Callable, Generator
from typing import Any, NamedTuple, TypeVar

from .claims import Claim

T = TypeVar("T")


class Task(NamedTuple):
    """`function(claim, *arguments)`, which must depend on nothing else.

    shared: the value depends on the claim's `measure` alone, so other claims about it may reuse it.
    """

    function: Callable[..., Any]
    claim: Claim
    arguments: tuple[Any, ...] = ()
    shared: bool = False


Plan = Generator[list[Task], list[Any], T]
