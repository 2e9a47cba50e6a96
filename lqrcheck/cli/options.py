"""Arguments that several commands share."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..errors import InputError

Target = Annotated[str, Argument(help="A claim id, or FILE.py::NAME.")]
Targets = Annotated[
    list[str] | None,
    Argument(help="Claim ids, statements, FILE.py or FILE.py::NAME. None means the whole catalogue."),
]
Budget = Annotated[str, Option(help="quick, default or thorough.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same results.")]
Jobs = Annotated[int | None, Option(min=1, help="Processes to use.  [default: one for each core]")]
Json = Annotated[Path | None, Option("--json", help="Also write the results to this file.")]
System = Annotated[str | None, Option(help="A JSON, .npz or .mat file, or the name of a paper's example.")]
Sets = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="A number, or a matrix in JSON.")
]
Trials = Annotated[int | None, Option(help="Trials of a random claim.  [default: until precise]")]


def _value(assignment: str) -> tuple[str, Any]:
    name, _, text = (part.strip() for part in assignment.partition("="))
    for read in (json.loads, float):
        try:
            return name, read(text)
        except ValueError:
            continue
    raise InputError(f"Cannot read --set {assignment}: write NAME=0.5 or NAME=[[1,0],[0,1]].")


def system_values(system: str | None, sets: list[str] | None, claims: list[Any]) -> dict[str, Any]:
    """The system's values, overridden by `--set`. A name that no claim has is refused, as a likely typo."""
    from ..families._fitting import input_named
    from ..systems import load_system

    values = load_system(system)
    for name, value in map(_value, sets or []):
        meant = [(claim.family, input_named(name, claim.family)) for claim in claims]
        special = any(name in claim.rule.variables for claim in claims)
        if not (special or any(input for _, input in meant)):
            offered = sorted(
                {n for claim in claims for n in (*claim.names, *claim.rule.variables) if n[0] != "_"}
            )
            raise InputError(
                f"--set {name}: no selected claim has this input. There are {', '.join(offered)}."
            )
        values = {k: v for k, v in values.items() if not any(i and input_named(k, f) == i for f, i in meant)}
        values[name] = value
    return values
