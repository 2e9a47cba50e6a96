"""The one result type that every report is drawn from, and its JSON file."""

import json
import math
import platform
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from ..claims.claim import Claim
from ..errors import InputError
from ..families._input import Values
from ..files import write_atomically
from ..notebook import html_table

SCHEMA = 1


@dataclass
class Result:
    """A verdict with its evidence, as plain data. docs/commands.md describes each field."""

    id: str
    kind: str
    verdict: str
    expected: str
    reason: str | None = None
    message: str = ""
    examples: int = 0
    trials: int = 0
    tightness: float | None = None
    interval: list[float] | None = None
    certified: bool = False
    measured: float | None = None
    bound: float | None = None
    link: str = ""
    witness: dict[str, Any] | None = None
    witness_file: str | None = None
    worst: dict[str, Any] | None = None
    hypotheses: dict[str, int] = field(default_factory=dict)
    notes: dict[str, int] = field(default_factory=dict)
    by_dimension: dict[str, float] = field(default_factory=dict)
    curves: list[dict[str, Any]] = field(default_factory=list)
    statement: str = ""
    latex: str = ""
    reading: str = ""
    source: str = ""
    family: str = ""
    uses: list[str] = field(default_factory=list)
    erratum: dict[str, str] | None = None
    command: str = ""
    paper: str = ""
    role: str = "statement"
    repairs: str = ""
    misses: float | None = None

    @property
    def paper_name(self) -> str:
        return self.paper

    @property
    def ok(self) -> bool:
        """Whether the verdict is the expected one."""
        return self.verdict == self.expected

    def _repr_html_(self) -> str:
        return Results([self])._repr_html_()


class Results(list[Result]):
    """A list of results that a notebook shows as a table."""

    def _repr_html_(self) -> str:
        names = ("id", "verdict", "reason", "expected", "tightness", "examples", "message")
        return html_table(names, ([getattr(result, name) for name in names] for result in self))


def conclude(claim: Claim, verdict: str, **evidence: Any) -> Result:
    """The result for `claim`. A verdict that is not one of the three firm ones is the reason for none."""
    firm = verdict in ("proved", "supported", "refuted")
    # A statement that is false in general may well hold on one given system.
    expected = verdict if claim.pinned and verdict == "supported" else claim.expected
    return Result(
        claim.id,
        claim.kind,
        verdict if firm else "inconclusive",
        expected,
        None if firm else verdict,
        statement=claim.statement,
        latex=claim.latex,
        reading=claim.reading,
        source=claim.source,
        family=claim.family.description,
        uses=list(claim.uses),
        erratum=asdict(claim.erratum) if claim.erratum else None,
        paper=claim.paper_name,
        role=claim.role,
        repairs=claim.repairs,
        **plain(evidence),
    )


def visible(values: Values) -> Values:
    """The inputs that a result shows: not scaffolding, nor a derived object that is no data."""

    def is_data(value: Any) -> bool:
        if isinstance(value, list | tuple | dict):
            return all(map(is_data, value.values() if isinstance(value, dict) else value))
        return value is None or isinstance(value, np.ndarray | np.generic | int | float | str)

    return {name: value for name, value in values.items() if name[0] != "_" and is_data(value)}


def as_system(claim: Claim, values: Values) -> dict[str, Any]:
    """A stored instance as a system file. Derived inputs are shown apart, since a replay rebuilds them."""
    whole = visible(claim.family.complete(values, claim.names))
    derived = {name: value for name, value in whole.items() if name not in values}
    return dict(plain(values | ({"derived": derived} if derived else {})))


def plain(value: Any) -> Any:
    """`value` as strict JSON data: arrays become lists, and NaN and infinities become None."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def versions() -> dict[str, str]:
    libraries = ("lqrcheck", "numpy", "scipy", "numba", "python-flint", "hypothesis", "sympy", "cvxpy")
    return {"python": platform.python_version()} | {name: version(name) for name in libraries}


def write_results(path: Path, results: list[Any], seed: int, **header: Any) -> None:
    """Write results, of `check` or of another command, as strict JSON."""
    document = {"schema": SCHEMA, "seed": seed, **header, "versions": versions()}
    document["results"] = [asdict(result) for result in results]
    write_atomically(path, json.dumps(plain(document), indent=1, allow_nan=False) + "\n")


def read_results(path: Path) -> tuple[dict[str, Any], list[Result]]:
    """The header and the results of a file that `check --json` wrote."""
    try:
        document = json.loads(path.read_bytes())
        if document["schema"] != SCHEMA:
            raise InputError(f"{path} has schema {document['schema']}; this lqrcheck reads schema {SCHEMA}.")
        return document, [Result(**result) for result in document.pop("results")]
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is not a results file from `lqrcheck check --json`: {error}") from None
