"""The regression guard. A loosened bound still passes, so verdicts are compared together with numbers."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError
from .catalogue import catalogue
from .claims import Claim
from .derivations import dependants
from .files import write_atomically
from .fingerprints import fingerprint, record, same
from .results import Result, plain
from .tasks import Plan, Task

FORMAT = 1
Entry = dict[str, Any]


class Change(NamedTuple):
    id: str
    change: str  # "moved", "added" or "removed"
    details: list[str]
    dependants: list[str]


def read(path: Path) -> dict[str, Entry]:
    try:
        document = json.loads(path.read_bytes())
        version, entries = document["baseline"], document["claims"]
        for entry in entries.values() if version == FORMAT else ():
            (
                entry["verdict"],
                entry["file"],
                [(dict(i["values"]), dict(i["sides"])) for i in entry["instances"]],
            )
    except FileNotFoundError:
        raise InputError(f"There is no baseline {path}. Create it with --update-baseline.") from None
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is not an lqrcheck baseline ({error!r}). Restore it, or delete it."
        ) from None
    if version != FORMAT:
        raise InputError(f"{path} has baseline format {version!r}; this lqrcheck reads format {FORMAT}.")
    return dict(entries)


def write(path: Path, entries: dict[str, Entry]) -> None:
    """Write JSON with a line for each instance and one for its sides, so that a diff shows what moved."""

    def text(value: Any) -> str:
        return json.dumps(value, ensure_ascii=False, allow_nan=False)

    def block(id: str, entry: Entry) -> str:
        rows = [
            f'  {{"values": {text(i["values"])},\n   "sides": {text(i["sides"])}}}'
            for i in entry["instances"]
        ]
        head = f'"verdict": {text(entry["verdict"])}, "file": {text(entry["file"])}'
        return f' {text(id)}: {{{head}, "instances": [\n' + ",\n".join(rows) + "]}"

    blocks = ",\n".join(block(id, entry) for id, entry in sorted(entries.items()))
    write_atomically(path, f'{{"baseline": {FORMAT}, "claims": {{\n{blocks}\n}}}}\n')


def _file(claim: Claim) -> str | None:
    return None if claim.catalogued else Path(claim.location[0]).name


def differences(claim: Claim, entry: Entry) -> list[str]:
    """How the claim's numbers on the stored instances differ from the stored ones."""
    found = []
    for number, instance in enumerate(entry["instances"], 1):
        try:
            sides = fingerprint(claim, instance["values"])
        except Exception as error:  # the claim's own code runs here, and must not stop the comparison
            found.append(f"instance {number} can no longer be evaluated: {error}")
            continue
        for name, stored in instance["sides"].items():
            if name not in sides:
                found.append(f"instance {number}: {name} is gone")
            elif stored is not None and not same(sides[name], float(stored)):
                found.append(
                    f"instance {number}: {name} moved from {float(stored):.10g} to {sides[name].value:.10g}"
                )
        new = sides.keys() - instance["sides"].keys()
        found += [f"instance {number}: {name} is new" for name in sorted(new)]
    return found


def _instances(claim: Claim, entry: Entry | None) -> list[dict[str, Any]]:
    if entry and entry["instances"] and not differences(claim, entry):
        return list(entry["instances"])  # unchanged, so the file's diff stays empty

    def short(x: float) -> float | str | None:
        return float(f"{x:.12g}") if math.isfinite(x) else None if math.isnan(x) else str(x)

    return [
        {"values": plain(values), "sides": {name: short(side.value) for name, side in sides.items()}}
        for values, sides in record(
            claim, [instance["values"] for instance in entry["instances"]] if entry else []
        )
    ]


def _removed(entries: dict[str, Entry], claims: Sequence[Claim], targets: Sequence[str]) -> list[str]:
    """Stored claims that `targets` would have selected, and that no longer exist."""
    files = {Path(target).name for target in targets if target.endswith(".py")}

    def selected(id: str, file: str | None) -> bool:
        return file in files if file else not targets or any(f"{id}/".startswith(f"{t}/") for t in targets)

    present = {claim.id for claim in claims}
    return [id for id, entry in entries.items() if id not in present and selected(id, entry["file"])]


def compare(
    entries: dict[str, Entry], claims: Sequence[Claim], results: Sequence[Result], targets: Sequence[str]
) -> Plan[list[Change]]:
    """What differs between a run and the baseline."""
    known = [(claim, result) for claim, result in zip(claims, results, strict=True) if claim.id in entries]
    moved = yield [Task(differences, claim, (entries[claim.id],)) for claim, _ in known]
    changes = []
    for (claim, result), details in zip(known, moved, strict=True):
        before = entries[claim.id]["verdict"]
        # A small budget may leave a claim underpowered, which says nothing about the claim.
        verdict = [f"the verdict moved from {before} to {result.verdict}"]
        if details := verdict * (before != result.verdict and result.reason != "underpowered") + details:
            changes.append((claim.id, "moved", details))
    changes += [(claim.id, "added", []) for claim in claims if claim.id not in entries]
    changes += [(id, "removed", []) for id in _removed(entries, claims, targets)]
    table = (catalogue() if any(claim.catalogued for claim in claims) else {}) | {c.id: c for c in claims}
    return [
        Change(id, change, details, dependants(id, table.values(), table)) for id, change, details in changes
    ]


def update(
    entries: dict[str, Entry], claims: Sequence[Claim], results: Sequence[Result], targets: Sequence[str]
) -> Plan[dict[str, Entry]]:
    """The baseline that accepts this run. Claims outside `targets` stay as they are."""
    # A claim that cannot run has no numbers to accept, and keeps the entry that it has.
    sound = [
        (claim, result) for claim, result in zip(claims, results, strict=True) if result.reason != "error"
    ]
    recorded = yield [Task(_instances, claim, (entries.get(claim.id),)) for claim, _ in sound]
    gone = _removed(entries, claims, targets)
    updated = {id: entry for id, entry in entries.items() if id not in gone}
    for (claim, result), instances in zip(sound, recorded, strict=True):
        before = entries.get(claim.id, {}).get("verdict", claim.expected)
        verdict = before if result.reason == "underpowered" else result.verdict
        updated[claim.id] = {"verdict": verdict, "file": _file(claim), "instances": instances}
    return updated
