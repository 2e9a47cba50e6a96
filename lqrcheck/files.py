"""Writing output so that a crash never leaves half a file."""

import os
import tempfile
from pathlib import Path

from .errors import InputError


def require_writable(path: Path) -> None:
    """Refuse, before any work is done, an output file that could not be written."""
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder.")
    try:
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def write_atomically(path: Path, content: str | bytes) -> None:
    data = content.encode() if isinstance(content, str) else content
    if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        path.write_bytes(data)
        return
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
