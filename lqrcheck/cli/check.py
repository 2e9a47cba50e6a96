"""`lqrcheck check`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from ..errors import InputError, LqrcheckError
from . import options


def check(
    targets: options.Targets = None,
    budget: options.Budget = "default",
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    json: options.Json = None,
    fresh: Annotated[bool, Option("--fresh", help="Ignore stored witnesses.")] = False,
    system: options.System = None,
    sets: options.Sets = None,
    baseline: Annotated[Path | None, Option(help="Compare verdicts and sides with this file.")] = None,
    update_baseline: Annotated[bool, Option("--update-baseline", help="Accept the changes.")] = False,
    scheduler: Annotated[str | None, Option(help="Run on the Dask cluster at this address.")] = None,
    resume: Annotated[Path | None, Option(help="Keep finished work in this folder, and reuse it.")] = None,
) -> None:
    """Try to break claims, and give each a verdict."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

    from ..engine.budgets import Settings, budget_named
    from ..engine.results import write_results
    from ..files import require_writable
    from ..report.terminal import print_results
    from ..runtime import witnesses
    from ..runtime.discovery import select
    from ..runtime.runner import on_system, plan, running
    from ..studies import baseline as guard

    settings = Settings(budget_named(budget), seed, fresh, witnesses.FOLDER)
    if update_baseline and not baseline:
        raise InputError("--update-baseline needs --baseline FILE.")
    if baseline and (system or sets):
        raise InputError(
            "A baseline guards claims over their whole families, so leave out --system and --set."
        )
    if json and any(
        json.resolve() == Path(read).resolve() for read in (baseline, system, *(targets or ())) if read
    ):
        raise InputError(f"--json {json} would overwrite an input of this command.")
    for path in filter(None, (json, baseline if update_baseline else None)):
        require_writable(path)
    entries = guard.read(baseline) if baseline and (baseline.exists() or not update_baseline) else {}
    claims = select(targets or ())
    if baseline and len(set(map(guard.key, claims))) < len(claims):
        raise InputError("Two selected claims share an id, so one baseline cannot hold both. Rename one.")
    pins = [
        *(["--system", system] if system else []),
        *(word for item in sets or () for word in ("--set", item)),
    ]
    if pins:
        claims = on_system(claims, options.system_values(system, sets, claims))

    finished: dict[int, Any] = {}
    changes: list[guard.Change] = []
    status = 0
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn())
    progress = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    try:
        with running(jobs=jobs, scheduler=scheduler, resume=resume) as runner, progress:
            bar = progress.add_task("checking", total=len(claims))
            for index, result in runner.run([plan(claim, settings) for claim in claims]):
                result.command += " " + shlex.join(pins) if pins else ""
                witnesses.save(claims[index], result, settings)
                finished[index] = result
                progress.advance(bar)
            if baseline:
                run = (entries, claims, [finished[index] for index in sorted(finished)], targets or ())
                [(_, changes)] = runner.run([guard.compare(*run)])
                if update_baseline:
                    [(_, updated)] = runner.run([guard.update(*run)])
                    guard.write(baseline, updated)
    except KeyboardInterrupt:
        print(f"Interrupted: {len(finished)} of {len(claims)} claims had finished.", file=sys.stderr)
        status = 130
    except (LqrcheckError, OSError) as error:
        if not finished:
            raise
        print(f"lqrcheck: {error}", file=sys.stderr)
        status = 2
    results = [finished[index] for index in sorted(finished)]
    if json:
        compared = {"baseline": [change._asdict() for change in changes]} if baseline else {}
        write_results(json, results, seed, budget=budget, complete=not status, **compared)
    print_results(results)
    if baseline and not status:
        _print_changes(changes, baseline, update_baseline)
    failed = not all(result.ok for result in results) or (changes and not update_baseline)
    raise Exit(status or int(bool(failed)))


def _print_changes(changes: list[Any], baseline: Path, accepted: bool) -> None:
    for id, change, details, dependants in changes:
        print(f"{change}: {id}", *(f"  {line}" for line in details[:6]), sep="\n")
        if dependants and change != "added":
            print(f"  used by: {', '.join(dependants)}")
    if accepted:
        print(f"Updated {baseline}.")
    else:
        print(
            f"{len(changes)} claims differ from {baseline}."
            + " Accept with --update-baseline." * bool(changes)
        )
