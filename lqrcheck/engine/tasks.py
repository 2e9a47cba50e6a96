"""Units of work. A decision rule is a generator that yields tasks and is sent their values."""

from collections.abc import Callable, Generator, Sequence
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


def together(plans: Sequence[Plan[T]]) -> Plan[list[T]]:
    """Run plans side by side, so that their tasks share the workers, and return their values in order."""
    ended: dict[int, T] = {}
    replies: dict[int, Any] = dict.fromkeys(range(len(plans)))
    while replies:
        asked = {}
        for index, reply in replies.items():
            try:
                asked[index] = plans[index].send(reply)
            except StopIteration as end:
                ended[index] = end.value
        values = iter((yield [task for tasks in asked.values() for task in tasks]) if asked else ())
        replies = {index: [next(values) for _ in tasks] for index, tasks in asked.items()}
    return [ended[index] for index in range(len(plans))]
