"""Finding claims: in installed catalogues, and in a user's own files."""

import difflib
import importlib
import pkgutil
import re
import runpy
import site
import sys
import sysconfig
import traceback
from collections.abc import Iterable
from functools import cache
from importlib.metadata import entry_points
from itertools import permutations
from pathlib import Path
from types import ModuleType
from typing import Any

from ..errors import InputError
from .claims import Claim


@cache
def packages() -> list[str]:
    """The packages that register under the entry point `lqrcheck.catalogues`, imported."""
    return [point.load().__name__ for point in entry_points(group="lqrcheck.catalogues")]


def own_sources() -> list[bytes]:
    """The source of each loaded module that is the user's own. A pickle holds only such a function's name."""
    folders = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    files = {
        str(vars(module).get("__file__"))
        for name, module in list(sys.modules.items())
        if isinstance(module, ModuleType) and name.partition(".")[0] != "lqrcheck"
    }
    own = [
        Path(file) for file in sorted(files) if file.endswith(".py") and not file.startswith(tuple(folders))
    ]
    return [path.read_bytes() for path in own if path.is_file()]


def claims_in(namespace: Iterable[Any]) -> list[Claim]:
    """The claims among a module's values, or in lists among them."""
    found = [item for value in namespace for item in (value if type(value) in (list, tuple) else [value])]
    return list(dict.fromkeys(item for item in found if isinstance(item, Claim)))


def _by_id(claims: Iterable[Claim]) -> dict[str, Claim]:
    table: dict[str, Claim] = {}
    for claim in claims:
        if table.setdefault(claim.id, claim) is not claim:
            first, second = (":".join(map(str, twin.location)) for twin in (table[claim.id], claim))
            raise InputError(f"Two claims have the id {claim.id!r}, at {first} and {second}. Rename one.")
    return table


def _reading_order(claim: Claim) -> tuple[Any, ...]:
    statement, _, part = claim.id.partition("/")
    return [int(number) for number in re.findall(r"\d+", statement)], statement, part


@cache
def catalogue() -> dict[str, Claim]:
    """Every installed claim by id, in the order of the statements' numbers."""
    modules = [
        importlib.import_module(found.name)
        for package in packages()
        for found in pkgutil.walk_packages(sys.modules[package].__path__, package + ".")
    ]
    claims = sorted(
        claims_in(value for module in modules for value in vars(module).values()), key=_reading_order
    )
    for claim in claims:
        object.__setattr__(claim, "catalogued", True)
    return _by_id(claims)


def load_file(path: Path) -> dict[str, Claim]:
    """Run a Python file, as `python FILE` would but without its `__main__` block, and return its claims."""
    import cloudpickle

    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    path, before = path.resolve(), set(sys.modules)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        namespace = runpy.run_path(str(path), run_name=f"<claims {path.stem}>")
    except (Exception, SystemExit) as error:
        lines = [
            f":{frame.lineno}"
            for frame in traceback.extract_tb(error.__traceback__)
            if frame.filename == str(path)
        ]
        raise InputError(
            f"Cannot load {path}{''.join(lines[-1:])}: {type(error).__name__}: {error}"
        ) from error
    # Workers may not have the user's own modules, so these travel with the claims.
    for name in set(sys.modules) - before:
        root = path.parent / name.partition(".")[0]
        file = Path(getattr(sys.modules[name], "__file__", None) or "/")
        if (file == root.with_suffix(".py") or root in file.parents) and root.name != "lqrcheck":
            cloudpickle.register_pickle_by_value(sys.modules[name])
    if not (claims := claims_in(namespace.values())):
        raise InputError(f"{path} holds no claims. Decorate a function with @lq.claim, whp, limit or rate.")
    return _by_id(claims)


def _require_own_modules(files: list[Path]) -> None:
    """Python imports a name once, so a file could otherwise run on a module from beside another."""
    for folder, other in permutations(dict.fromkeys(file.parent for file in files), 2):
        for name, module in list(sys.modules.items()):
            ours, theirs = folder / f"{name}.py", other / f"{name}.py"
            if (
                isinstance(module, ModuleType)
                and vars(module).get("__file__") == str(ours)
                and theirs.is_file()
            ):
                raise InputError(f"{ours} would stand in for {theirs}. Check the two folders one at a time.")


def _matching(target: str, table: dict[str, Claim]) -> list[Claim]:
    if found := [claim for id, claim in table.items() if id == target or id.startswith(target + "/")]:
        return found
    close = difflib.get_close_matches(target, table, 3)
    hint = f"Did you mean {' or '.join(close)}?" if close else "`lqrcheck list` shows them."
    raise InputError(f"There is no claim {target!r}. {hint}")


def select(targets: Iterable[str | Path | Claim] = ()) -> list[Claim]:
    """The claims that ids, statements, `FILE.py` or `FILE.py::name` stand for. None means the catalogue."""
    chosen: list[Claim] = []
    loaded: dict[Path, dict[str, Claim]] = {}
    for target in targets:
        if isinstance(target, Claim):
            chosen.append(target)
            continue
        file, _, name = str(target).partition("::")
        if not file.endswith(".py"):
            chosen += _matching(file, catalogue())
        else:
            path = Path(file).resolve()
            table = loaded[path] = loaded.get(path) or load_file(path)
            chosen += _matching(name, table) if name else table.values()
    _require_own_modules(list(loaded))
    return list(dict.fromkeys(chosen)) or list(catalogue().values())


def select_one(target: str | Path | Claim) -> Claim:
    """The one claim that `target` names. A statement stands for its bare id."""
    found = select([target])
    exact = [claim for claim in found if claim.id == str(target).rpartition("::")[2]]
    if len(exact or found) > 1:
        raise InputError(f"{target} holds several claims. Name one of {', '.join(map(address, found))}.")
    return (exact or found)[0]


def address(claim: Claim) -> str:
    """The target that selects `claim` on the command line."""
    if claim.function.__module__.startswith(tuple(packages())):
        return claim.id
    file = Path(claim.location[0])
    return f"{file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file}::{claim.id}"
