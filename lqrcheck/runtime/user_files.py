"""Loading claims from a user's own Python files."""

import runpy
import site
import sys
import sysconfig
import traceback
from collections.abc import Iterable
from itertools import permutations
from pathlib import Path
from types import ModuleType
from typing import Any

from ..claims.claim import Claim
from ..errors import InputError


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


def by_id(claims: Iterable[Claim]) -> dict[str, Claim]:
    table: dict[str, Claim] = {}
    for claim in claims:
        if table.setdefault(claim.id, claim) is not claim:
            first, second = (":".join(map(str, twin.location)) for twin in (table[claim.id], claim))
            raise InputError(f"Two claims have the id {claim.id!r}, at {first} and {second}. Rename one.")
    return table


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
    return by_id(claims)


def require_own_modules(files: list[Path]) -> None:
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
