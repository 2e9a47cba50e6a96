"""Witnesses on disk. Each is a system file: `eval` replays it, and later checks try it first."""

import hashlib
import json
import re
from pathlib import Path

from ..claims.claim import Claim
from ..engine.budgets import Settings
from ..engine.results import Result
from ..errors import LqrcheckError
from ..families._input import Values
from ..files import write_atomically
from .user_files import own_sources

#: Beside a file of claims, or for a catalogue in the working folder.
FOLDER = Path(".lqrcheck", "witnesses")


def _path(claim: Claim, folder: Path) -> Path:
    key = claim.key or claim.id
    name = re.sub(r"[^\w.-]", "_", key)[:100]
    if name != key:
        name += "-" + hashlib.sha256(key.encode()).hexdigest()[:6]
    if claim.key:
        return folder / f"{name}.json"
    file = Path(claim.location[0])
    return file.parent / folder / file.stem / f"{name}.json"


def _maker(claim: Claim) -> str | None:
    """A digest of the family, if only its code knows which values are members."""
    if not any(claim.family.inputs[name].opaque for name in claim.names):
        return None
    import cloudpickle

    makers = [spec.make for spec in claim.family.inputs.values()]
    return hashlib.sha256(cloudpickle.dumps((makers, own_sources()))).hexdigest()


def stored(claim: Claim, settings: Settings) -> list[Values]:
    """The claim's own witnesses, and the one that an earlier run saved if it is still in the family."""
    if settings.fresh:
        return []
    family = claim.family
    found = [family.stored(family.complete(family.accept(values), claim.names)) for values in claim.witnesses]
    if settings.witnesses and not claim.pinned:
        try:
            saved = json.loads(_path(claim, settings.witnesses).read_bytes())
            values = family.stored(family.complete(family.accept(saved), claim.names))
            if family.covers(values) and saved.get("family") == _maker(claim):
                found.append(values)
        except (OSError, ValueError, TypeError, LqrcheckError):
            pass  # none was saved, or the claim has since changed its inputs
    return found


def save(claim: Claim, result: Result, settings: Settings) -> None:
    """Save the witness of a refutation, and note in `result` where it is."""
    if not settings.witnesses or result.verdict != "refuted" or result.witness is None or claim.pinned:
        return
    if claim.witnesses and not settings.fresh:
        return
    path, maker = _path(claim, settings.witnesses), _maker(claim)
    fields = result.witness | ({"family": maker} if maker else {})
    rows = ",\n".join(f" {json.dumps(name)}: {json.dumps(value)}" for name, value in fields.items())
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, f"{{\n{rows}\n}}\n")
        result.witness_file = str(path)
    except OSError as error:
        result.message += f" The witness could not be saved to {path}: {error.strerror}."
