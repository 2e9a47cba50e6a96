"""`lqrcheck sweep`."""

import re
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from ..errors import InputError
from . import options


def _direction(over: str) -> tuple[str, list[float]]:
    import numpy as np

    from ..studies.sweeping import MAX_POINTS

    name, _, text = over.partition("=")
    try:
        if ":" not in text:
            return name.strip(), [float(word) for word in text.split(",")]
        first, last, count = text.split(":")
        if all(0 < float(end) < np.inf for end in (first, last)) and 2 <= int(count) <= MAX_POINTS:
            return name.strip(), np.geomspace(float(first), float(last), int(count)).tolist()
    except ValueError:
        pass
    raise InputError(
        f"Cannot read --over {over}: write NAME=1,2,4, or NAME=1e2:1e5:7 for a geometric range "
        f"with positive ends and 2 to {MAX_POINTS} values."
    )


def sweep(
    target: options.Target,
    over: Annotated[
        str, Option(metavar="NAME=VALUES", help="An input, size or margin: n=2,4 or N=1e2:1e5:7.")
    ],
    system: options.System = None,
    sets: options.Sets = None,
    target_error: Annotated[float | None, Option(help="Find how many samples reach this error.")] = None,
    trials: options.Trials = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    out: Annotated[str, Option(help="The stem of the PDF, PNG and CSV, or a folder for them.")] = ".",
    json: options.Json = None,
) -> None:
    """Plot the measured side against the bound along one input."""
    from ..engine.results import write_results
    from ..files import require_writable
    from ..report.sweeps import printed, write_sweep
    from ..report.tables import prepare
    from ..runtime.discovery import select_one
    from ..studies import sweeping

    name, values = _direction(over)
    claim = select_one(target)
    given = options.system_values(system, sets, [claim])
    if json and system and json.resolve() == Path(system).resolve():
        raise InputError(f"--json {json} would overwrite the system file.")
    stem = Path(out)
    if stem.is_dir() or out.endswith("/"):
        stem /= re.sub(r"[^\w.-]", "_", f"sweep-{claim.id[:80]}-{name}")
    prepare(Path(f"{stem}.{suffix}") for suffix in ("pdf", "png", "csv"))
    if json:
        require_writable(json)
    result = sweeping.sweep(
        claim, name, values, system=given, target_error=target_error, trials=trials, seed=seed, jobs=jobs
    )
    if json:
        write_results(json, [result], seed)
    paths = write_sweep(result, stem)
    print(*printed(result), f"Wrote {', '.join(map(str, paths))}.", sep="\n")
    raise Exit(int(any(point.violated for point in result.points) and claim.expected != "refuted"))
