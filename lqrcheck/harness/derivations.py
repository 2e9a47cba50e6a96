"""Which results a proof rests on."""

import re
from collections.abc import Iterable, Iterator, Mapping

from .claims import Claim

#: Suffixes of claims that accompany a statement without being a part of it.
_COMPANION = re.compile(r"/(step|algebra|scalar|exact|.*corrected)")


def used_by(claim: Claim, table: Mapping[str, Claim]) -> list[Claim]:
    """The claims that `claim.uses` names. A statement with no claim of its own stands for its parts."""
    found: list[Claim] = []
    for id in claim.uses:
        parts = [
            c for c in table.values() if c.id.startswith(id + "/") and not _COMPANION.match(c.id, len(id))
        ]
        found += [table[id]] if id in table else parts
    return found


def chain(claim: Claim, table: Mapping[str, Claim]) -> Iterator[tuple[int, Claim]]:
    """All that `claim` rests on, depth first, each once and with its depth."""
    seen = {claim.id}

    def below(user: Claim, depth: int) -> Iterator[tuple[int, Claim]]:
        fresh = [used for used in used_by(user, table) if used.id not in seen]
        seen.update(used.id for used in fresh)
        for used in fresh:
            yield depth, used
            yield from below(used, depth + 1)

    return below(claim, 0)


def dependants(id: str, claims: Iterable[Claim], table: Mapping[str, Claim]) -> list[str]:
    """The ids among `claims` whose proofs lead back to `id`, which may no longer be in `table`."""

    def rests(claim: Claim) -> bool:
        return id in claim.uses or any(id == used.id or id in used.uses for _, used in chain(claim, table))

    return [claim.id for claim in claims if rests(claim)]
