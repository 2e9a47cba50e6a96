"""`lqrcheck eval`."""

from pathlib import Path

from typer import Exit

from ..errors import InputError
from . import options


def evaluate(
    target: options.Target,
    system: options.System = None,
    sets: options.Sets = None,
    trials: options.Trials = None,
    budget: options.Budget = "default",
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    json: options.Json = None,
) -> None:
    """Evaluate one claim on one instance: its hypotheses, its bound and the measured side."""
    from ..engine.results import write_results
    from ..families._fitting import input_named
    from ..files import require_writable
    from ..report.text import evaluation
    from ..runtime.discovery import select_one
    from ..studies import single

    if json and system and json.resolve() == Path(system).resolve():
        raise InputError(f"--json {json} would overwrite the system file.")
    if json:
        require_writable(json)
    claim = select_one(target)
    values = options.system_values(system, sets, [claim])
    result = single.evaluate(claim, values, trials=trials, seed=seed, budget=budget, jobs=jobs)
    if json:
        write_results(json, [result], seed)
    print(*evaluation(result), sep="\n")
    given = {input_named(key, claim.family) for key in values}
    specs = claim.family.inputs
    if assumed := [n for n in result.instance if n not in given and specs[n].free and not specs[n].constant]:
        shown = [
            n if hasattr(result.instance[n], "__len__") else f"{n} = {result.instance[n]:.6g}"
            for n in assumed
        ]
        print(f"  Not given, so taken by default: {', '.join(shown)}")
    raise Exit(int(bool(result.violated) and claim.expected != "refuted"))
