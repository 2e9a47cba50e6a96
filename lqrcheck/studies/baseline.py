"""The regression guard. A loosened bound still passes, so verdicts are compared together with numbers."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..claims.claim import Claim
from ..claims.derivations import dependants
from ..engine.results import Result, plain
from ..engine.tasks import Plan, Task
from ..errors import InputError
from ..files import write_atomically
from ..runtime.discovery import catalogue
from .fingerprints import fingerprint, record, same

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


def key(claim: Claim) -> str:
    """The name of a claim's entry."""
    return claim.key or claim.id


def _file(claim: Claim) -> str | None:
    return None if claim.key else Path(claim.location[0]).name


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

    statements = [f"{target.rpartition(':')[2]}/" for target in targets if ".py" not in target]

    def gone(name: str, file: str | None) -> bool:
        if file:
            return file in files
        selected = not targets or f"{name.rpartition(':')[2]}/".startswith(tuple(statements))
        return selected and name not in catalogue()

    present = set(map(key, claims))
    return [name for name, entry in entries.items() if name not in present and gone(name, entry["file"])]


def compare(
    entries: dict[str, Entry], claims: Sequence[Claim], results: Sequence[Result], targets: Sequence[str]
) -> Plan[list[Change]]:
    """What differs between a run and the baseline."""
    known = [(claim, result) for claim, result in zip(claims, results, strict=True) if key(claim) in entries]
    moved = yield [Task(differences, claim, (entries[key(claim)],)) for claim, _ in known]
    changes = []
    for (claim, result), details in zip(known, moved, strict=True):
        before = entries[key(claim)]["verdict"]
        # A small budget may leave a claim underpowered, which says nothing about the claim.
        verdict = [f"the verdict moved from {before} to {result.verdict}"]
        if details := verdict * (before != result.verdict and result.reason != "underpowered") + details:
            changes.append((key(claim), "moved", details))
    changes += [(key(claim), "added", []) for claim in claims if key(claim) not in entries]
    changes += [(id, "removed", []) for id in _removed(entries, claims, targets)]
    if not changes:
        return []
    table = (catalogue() if any(claim.key for claim in claims) else {}) | {key(c): c for c in claims}
    users = dependants(list(table.values()))
    return [
        Change(name, change, details, [key(user) for user in users[table.get(name, name)]])
        for name, change, details in changes
    ]


def update(
    entries: dict[str, Entry], claims: Sequence[Claim], results: Sequence[Result], targets: Sequence[str]
) -> Plan[dict[str, Entry]]:
    """The baseline that accepts this run. Claims outside `targets` stay as they are."""
    # A claim that cannot run has no numbers to accept, and keeps the entry that it has.
    sound = [
        (claim, result) for claim, result in zip(claims, results, strict=True) if result.reason != "error"
    ]
    recorded = yield [Task(_instances, claim, (entries.get(key(claim)),)) for claim, _ in sound]
    gone = _removed(entries, claims, targets)
    updated = {id: entry for id, entry in entries.items() if id not in gone}
    for (claim, result), instances in zip(sound, recorded, strict=True):
        before = entries.get(key(claim), {}).get("verdict", claim.expected)
        verdict = before if result.reason == "underpowered" else result.verdict
        updated[key(claim)] = {"verdict": verdict, "file": _file(claim), "instances": instances}
    return updated
