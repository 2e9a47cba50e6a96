"""Finding claims: the catalogue of the installed papers, and what a target selects."""

import difflib
import importlib
import pkgutil
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from ..claims.claim import Claim
from ..errors import InputError
from ..papers import ambiguity, installed
from .user_files import by_id, claims_in, load_file, require_own_modules


def _reading_order(claim: Claim) -> tuple[Any, ...]:
    statement, _, part = claim.id.partition("/")
    return [int(number) for number in re.findall(r"\d+", statement)], statement, part


def _claims_of(package: ModuleType) -> list[Claim]:
    below = pkgutil.walk_packages(getattr(package, "__path__", ()), package.__name__ + ".")
    modules = [package, *(importlib.import_module(found.name) for found in below)]
    return claims_in(value for module in modules for value in vars(module).values())


@cache
def catalogue() -> dict[str, Claim]:
    """Every installed claim by its key, paper by paper, in the order of the statements' numbers.

    The key names it in baselines and witness files. It is the id, with the paper's prefix only if an
    earlier paper has that id, so that installing a paper renames nothing that is stored.
    """
    table: dict[str, Claim] = {}
    for paper, package in installed().items():
        own = [claim for claim in _claims_of(package) if claim not in table.values()]
        for id, claim in by_id(sorted(own, key=_reading_order)).items():
            key = f"{paper.name}:{id}" if id in table else id
            table[key] = claim
            object.__setattr__(claim, "paper", paper)
            object.__setattr__(claim, "key", key)
    return table


def _under(target: str, claims: Iterable[Claim]) -> list[Claim]:
    return [claim for claim in claims if f"{claim.id}/".startswith(f"{target}/")]


def matching(target: str, claims: list[Claim]) -> list[Claim]:
    """Among `claims`, those of the id or statement `target`, which may have its paper's prefix."""
    prefix, _, id = target.partition(":")
    of_paper = [claim for claim in claims if claim.paper_name == prefix] if id else []
    if found := _under(id, of_paper) or _under(target, claims):
        return found
    close = difflib.get_close_matches(target, list(dict.fromkeys(claim.id for claim in claims)), 3)
    hint = f"Did you mean {' or '.join(close)}?" if close else "`lqrcheck list` shows them."
    raise InputError(f"There is no claim {target!r}. {hint}")


def _installed(target: str, browsing: bool) -> list[Claim]:
    found = matching(target, list(catalogue().values()))
    papers = list(dict.fromkeys(claim.paper for claim in found if claim.paper))
    if len(papers) > 1 and not browsing:
        raise ambiguity(target, papers)
    return found


def select(targets: Iterable[str | Path | Claim] = (), *, browsing: bool = False) -> list[Claim]:
    """The claims that ids, statements, `FILE.py` or `FILE.py::name` stand for. None means the catalogue.

    browsing: let an id that two papers share stand for both, where it is otherwise refused.
    """
    chosen: list[Claim] = []
    loaded: dict[Path, list[Claim]] = {}
    for target in targets:
        if isinstance(target, Claim):
            chosen.append(target)
            continue
        file, _, name = str(target).partition("::")
        if not file.endswith(".py"):
            chosen += _installed(file, browsing)
        else:
            path = Path(file).resolve()
            claims = loaded[path] = loaded.get(path) or list(load_file(path).values())
            chosen += matching(name, claims) if name else claims
    require_own_modules(list(loaded))
    return list(dict.fromkeys(chosen)) or list(catalogue().values())


def named_exactly(target: str | Path | Claim, found: list[Claim]) -> list[Claim]:
    """Among the claims that `target` selects, those that it names itself, or else all of them."""
    name = str(target).rpartition("::")[2]
    return [claim for claim in found if name in (claim.id, f"{claim.paper_name}:{claim.id}")] or found


def select_one(target: str | Path | Claim) -> Claim:
    """The one claim that `target` names. A statement stands for its bare id."""
    found = select([target])
    [claim, *others] = named_exactly(target, found)
    if others:
        raise InputError(f"{target} holds several claims. Name one of {', '.join(map(address, found))}.")
    return claim


def _is_installed(claim: Claim) -> bool:
    """Whether it is in the catalogue, or is a pinned or changed copy of a claim that is."""
    module = f"{claim.function.__module__}."
    return any(module.startswith(f"{package.__name__}.") for package in installed().values())


def label(claim: Claim) -> str:
    """The claim's id, with its paper's prefix where that is needed."""
    if len(installed()) < 2 or not _is_installed(claim):
        return claim.id
    papers = {other.paper_name for other in _under(claim.id, catalogue().values())}
    return f"{claim.paper_name}:{claim.id}" if len(papers) > 1 else claim.id


def address(claim: Claim) -> str:
    """The target that selects `claim` on the command line."""
    if _is_installed(claim):
        return label(claim)
    file = Path(claim.location[0])
    return f"{file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file}::{claim.id}"
