"""Reading a researcher's own system. Nothing is unpickled or evaluated."""

import json
import zipfile
from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..papers import EXAMPLES
from ._plant import Plant, Timebase

MAX_FILE_BYTES = 32 * 2**20
_SAMPLE_TIMES = ("dt", "Ts", "ts")


def _pairs(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    names = [name for name, _ in pairs]
    if len(set(names)) < len(names):
        raise InputError(f"{max(names, key=names.count)} is given twice: keep one.")
    return dict(pairs)


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes(), object_pairs_hook=_pairs)


def _npz(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        _check_size(path, sum(member.file_size for member in archive.infolist()))
    values: dict[str, Any] = {}
    with np.load(path, allow_pickle=False) as arrays:
        for name in arrays:
            try:
                values[name] = arrays[name][()]
            except ValueError:  # pickled objects: an error only if a claim wants this key
                values[name] = None
    return values


def _mat(path: Path) -> Any:
    from scipy import io, sparse

    try:
        _check_size(path, sum(8 * int(np.prod(shape)) for _, shape, _ in io.whosmat(path)))
        saved = {name: value for name, value in io.loadmat(path).items() if not name.startswith("__")}
    except NotImplementedError:
        raise InputError(f"{path} is a v7.3 MAT-file: save it again with save(FILE, '-v7').") from None
    if not saved.keys() & {"A", "a"}:  # then look inside the structs
        if any(isinstance(value, io.matlab.MatlabOpaque) for value in saved.values()):
            raise InputError(f"{path} holds a MATLAB object: use [A, B] = ssdata(sys), and save A and B.")
        structs = [saved.pop(name) for name, value in list(saved.items()) if value.dtype.names]
        fields = [(name, s[name].item()) for s in structs if s.size == 1 for name in s.dtype.names]
        saved = _pairs([*saved.items(), *fields])
    dense = {name: value.toarray() if sparse.issparse(value) else value for name, value in saved.items()}
    # MATLAB stores a number as a 1 × 1 matrix.
    return {name: value.flat[0] if np.shape(value) == (1, 1) else value for name, value in dense.items()}


_READERS = {".npz": _npz, ".mat": _mat}


def _check_size(path: Path, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{path} holds over {MAX_FILE_BYTES >> 20} MB, the limit: save only the system's matrices."
        )


def _read(path: Path) -> dict[str, Any]:
    try:
        _check_size(path, path.stat().st_size)
        values = _READERS.get(path.suffix.lower(), _json)(path)
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"There is no file {path}; the example systems are {', '.join(EXAMPLES)}.") from None
    except Exception as error:  # each reader has its own ways to report a damaged file
        raise InputError(f"Cannot read {path} as JSON, .npz or a -v7 .mat file: {error}") from None
    if not isinstance(values, dict):
        raise InputError(f'{path} must hold named values, such as {{"A": [[0.5]], "B": [[1]]}}.')
    return values


def load_system(source: Any = None, /, **more: Any) -> dict[str, Any]:
    """The named values of a system, with `more` added.

    `source` is a mapping, a JSON, `.npz` or `.mat` file, a `Plant`, a state-space object from
    python-control or SciPy, or the name of an installed paper's example.
    """
    if isinstance(source, str | Path):
        values = dict(EXAMPLES.get(str(source)) or _read(Path(source)))
    elif source is None or isinstance(source, Mapping):
        values = dict(source or {})
    elif isinstance(source, Plant):
        values = {"A": source.A, "B": source.B, "dt": int(source.timebase == "discrete")}
        values |= {} if source.C is None else {"C": source.C}
    elif all(hasattr(source, name) for name in ("A", "B", "dt")):
        values = {"A": source.A, "B": source.B, "dt": source.dt or 0}
    else:
        raise InputError(
            f"A {type(source).__name__} is not a system: give a state-space model, a dict or a file."
        )
    return values | more


def stated_timebases(values: Mapping[str, Any]) -> dict[str, Timebase]:
    """Each key of a system that holds a sample time, with the timebase that it states. 0 is continuous."""
    times = {name: np.array(values[name], dtype=object).ravel() for name in _SAMPLE_TIMES if name in values}
    return {
        name: "continuous" if time[0] == 0 else "discrete"
        for name, time in times.items()
        if len(time) == 1 and isinstance(time[0], Real)
    }
