"""Checking claims."""

import logging
import shlex
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from ..claims.claim import Claim
from ..claims.trace import Excluded
from ..engine.budgets import Settings, budget_named
from ..engine.evaluation import describe
from ..engine.inspection import has_formula, latex_of
from ..engine.results import Result, Results, conclude
from ..engine.tasks import Plan, Task
from ..errors import InputError, LqrcheckError, NumericalError
from ..families import lqr
from ..families._fitting import fit, input_named
from ..systems import load_system
from . import witnesses
from .discovery import address, select
from .journal import Journal
from .pool import open_pool
from .scheduler import Scheduler


def plan(claim: Claim, settings: Settings) -> Plan[Result]:
    """Decide one claim. Whatever goes wrong ends in a result, so that the others carry on."""
    try:
        result: Result = yield from claim.rule.decide(claim, settings, witnesses.stored(claim, settings))
        if not claim.display and has_formula(claim):
            [result.latex] = yield [Task(latex_of, claim)]
    except NumericalError as error:
        result = conclude(claim, "numerical", message=str(error))
    except Excluded as error:
        result = conclude(claim, "vacuous", message=str(error))
    except LqrcheckError as error:
        result = conclude(claim, "error", message=str(error))
    except Exception as error:
        result = conclude(claim, "error", message=describe(claim, error))
    words = ["lqrcheck", "check", address(claim), "--budget", settings.budget.name]
    result.command = shlex.join([*words, "--seed", str(settings.seed), *["--fresh"] * settings.fresh])
    return result


@contextmanager
def running(
    *, jobs: int | None = 1, scheduler: str | None = None, resume: Path | None = None
) -> Iterator[Scheduler]:
    """A scheduler with its pool open."""
    journal = Journal(Path(resume)) if resume else None
    with closing(open_pool(jobs, scheduler)) as pool:
        yield Scheduler(pool, journal)


def drive(plans: Iterable[Plan[Any]], **where: Any) -> Iterator[tuple[int, Any]]:
    """Yield (index, value) as each plan ends. The keywords are those of `running`."""
    with running(**where) as scheduler:
        yield from scheduler.run(plans)


def on_system(claims: list[Claim], system: Any) -> list[Claim]:
    """The claims that read any of the values of `system`, with those held fixed. None changes nothing.

    A claim that cannot take them is left out, with a warning. If no claim can, that is an error.
    """
    if system is None:
        return claims
    values = load_system(system)
    plant = any(claim.family.timebase for claim in claims)
    pinned, refused = [], []
    for claim in claims:
        read = {input_named(key, claim.family) for key in values} & set(claim.names)
        try:
            if plant and read & {"B", "R"} and not claim.family.timebase:
                raise InputError("Its matrices are not those of a plant.")
            if plant and read and values.keys() & {"A", "a"} and not read & {"A", "B"}:
                raise InputError("It reads neither A nor B.")
            if read:
                pinned.append(claim.pin(claim.fit(values)))
        except InputError as error:
            refused.append((claim, error))
    if refused and (timebase := next((c.family.timebase for c in pinned if c.family.timebase), None)):
        # A faulty file is refused, even if some claim does not read the fault.
        fit(values, lqr().as_plant(timebase))
    if not pinned:
        raise next(
            (error for claim, error in refused if bool(claim.family.timebase) == plant),
            InputError(f"No selected claim reads any of {', '.join(values)}."),
        )
    for claim, reason in refused:
        logging.getLogger("lqrcheck").warning("Skipped %s: %s", claim.id, reason)
    return pinned


def check(
    *targets: str | Path | Claim,
    budget: str = "default",
    seed: int = 0,
    jobs: int | None = 1,
    fresh: bool = False,
    system: Any = None,
    scheduler: str | None = None,
    resume: Path | None = None,
) -> list[Result]:
    """The results for claims, ids, statements or Python files. With no target, for the whole catalogue.

    system: hold these values fixed, and search over the rest. See `lq.load_system` for its forms.

    It writes no witness files: each witness is in its result.
    """
    settings = Settings(budget_named(budget), seed, fresh)
    plans = [plan(claim, settings) for claim in on_system(select(targets), system)]
    finished = dict(drive(plans, jobs=jobs, scheduler=scheduler, resume=resume))
    return Results(finished[index] for index in range(len(plans)))
