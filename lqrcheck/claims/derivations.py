"""Which results a proof rests on."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Protocol, TypeVar

from .claim import Claim


class Placed(Protocol):
    """A claim, or the result of one."""

    @property
    def id(self) -> str: ...
    @property
    def role(self) -> str: ...
    @property
    def repairs(self) -> str: ...
    @property
    def paper_name(self) -> str: ...


P = TypeVar("P", bound=Placed)


def named(target: str, user: Placed, known: Sequence[P]) -> list[P]:
    """What `target` stands for in the `uses` of `user`. A statement with no claim of its own is its parts.

    With no prefix, it is looked for in the paper of `user` first.
    """
    prefix, _, rest = target.partition(":")
    prefixed = [other for other in known if rest and other.paper_name == prefix]
    id = rest if prefixed else target
    own = [other for other in known if other.paper_name == user.paper_name]
    for scope in [prefixed] if prefixed else [own, known]:
        parts = [c for c in scope if c.id.startswith(id + "/") and c.role == "statement" and not c.repairs]
        if found := [other for other in scope if other.id == id] or parts:
            return found
    return []


def used_by(claim: Claim, known: Sequence[Claim]) -> list[Claim]:
    """The claims that `claim.uses` names."""
    return [used for target in claim.uses for used in named(target, claim, known)]


def chain(claim: Claim, known: Sequence[Claim]) -> Iterator[tuple[int, Claim]]:
    """All that `claim` rests on, depth first, each once and with its depth."""
    seen = {claim}

    def below(user: Claim, depth: int) -> Iterator[tuple[int, Claim]]:
        fresh = [used for used in dict.fromkeys(used_by(user, known)) if used not in seen]
        seen.update(fresh)
        for used in fresh:
            yield depth, used
            yield from below(used, depth + 1)

    return below(claim, 0)


def dependants(known: Sequence[Claim]) -> dict[Claim | str, list[Claim]]:
    """For each claim, and each name in `uses` even if it is gone, the claims that lead back to it."""
    users: dict[Claim | str, list[Claim]] = defaultdict(list)
    for claim in known:
        below = [used for _, used in chain(claim, known)]
        names = {name for user in (claim, *below) for name in user.uses}
        for used in list[Claim | str]([*below, *names]):
            users[used].append(claim)
    return users
