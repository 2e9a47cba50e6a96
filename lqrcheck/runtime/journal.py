"""Finished tasks on disk, so that a campaign survives a crash."""

import hashlib
import io
import pickle
from pathlib import Path
from typing import Any

from ..engine.results import versions
from ..errors import InputError
from ..files import require_writable, write_atomically
from ..papers import installed
from .user_files import own_sources


def _code_digest() -> str:
    """Changes with the source of lqrcheck, a catalogue or the user's modules, or with a library's version."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    for package in installed().values():
        below = [path for folder in getattr(package, "__path__", ()) for path in Path(folder).rglob("*.py")]
        files += sorted(below) or [Path(str(package.__file__))]
    sources = [path.read_bytes() for path in files]
    return hashlib.sha256(b"\0".join([*sources, *own_sources(), str(versions()).encode()])).hexdigest()


class Journal:
    """One file for each task, named by a digest of all that its value depends on.

    The files are pickles of working state, for the run that wrote them. They are not a results format.
    """

    def __init__(self, folder: Path) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot keep finished work in {folder}: {error.strerror}.") from None
        require_writable(folder / "task")
        self.folder, self.code = folder, _code_digest()

    def _path(self, key: str) -> Path:
        return self.folder / (hashlib.sha256((self.code + key).encode()).hexdigest()[:40] + ".task")

    def get(self, key: str) -> tuple[Any] | None:
        try:
            return (_Reader(io.BytesIO(self._path(key).read_bytes())).load(),)
        except (OSError, EOFError, pickle.UnpicklingError):
            return None  # not done yet, or cut short by a power failure

    def put(self, key: str, value: Any) -> None:
        write_atomically(self._path(key), pickle.dumps(value))


class _Reader(pickle.Unpickler):
    """Rebuilds only the record types that tasks return, so that a stray file cannot run code."""

    def find_class(self, module: str, name: str) -> Any:
        records = ("Tally", "Finding", "Samples", "Case", "Choice", "Result")
        arrays = ("ndarray", "dtype", "_reconstruct", "scalar", "_frombuffer")
        root = module.partition(".")[0]
        if name in {"lqrcheck": records, "numpy": arrays, "collections": ("Counter",)}.get(root, ()):
            return super().find_class(module, name)
        raise pickle.UnpicklingError(f"{module}.{name} is not part of a saved task")
