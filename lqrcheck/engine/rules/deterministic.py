"""`lq.claim`: a statement with no chance in it, searched in float64 and confirmed in balls."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from ...claims.claim import Claim, Decorator, Options
from ...errors import LqrcheckError
from ...families import Family
from ...families._genes import RandomSource
from ...families._input import Values
from ..budgets import Settings, generator
from ..confirmation import carefully
from ..evaluation import ClaimError, quietly
from ..results import Result, as_system, conclude
from ..search.findings import Finding, Tally, finding
from ..search.hunt import search
from ..search.shrinking import shrink
from ..summary import Evaluation, Request, instance_for
from ..tasks import Plan, Task
from ..tolerances import FLOAT_TIE, LINALG_TIE, SAME_FROM_SOLVER, SAME_IN_FLOATS
from .rule import Observation, Rule

MIN_EXAMPLES = 200
_MOST_SEARCHES = 8
#: A claim may be 0/0 on this share of instances, which are then degenerate ones, such as A = 0.
_UNDEFINED_SHARE = 0.02
#: Among violations with a ratio this large, the smallest instance is the witness.
_CLEAR_RATIO = 1.01
#: The fewest and the most evaluations that simplify a witness.
_SHRINKING = (50, 3000)
_NO_SIDES = {"measured": None, "bound": None, "link": ""}


def claim(family: Family, *, precision: int | None = None, **options: Unpack[Options]) -> Decorator:
    """A deterministic statement: an inequality, an identity or a Loewner order.

    precision: search in balls of this many bits, for a statement whose scales float64 cannot hold.
    """
    return Deterministic(precision=precision).decorator(family, options)


@dataclass(frozen=True, kw_only=True)
class Deterministic(Rule):
    name = "claim"
    precision: int | None = None

    @property
    def bits(self) -> int | None:
        return self.precision

    def decide(self, claim: Claim, settings: Settings, witnesses: list[Values]) -> Plan[Result]:
        return _decide(claim, settings, witnesses)

    def summarise(self, claim: Claim, system: Mapping[str, Any], request: Request) -> Plan[Evaluation]:
        yield from ()
        given = claim.fit(system)
        result = Evaluation(claim.id, self.name, instance=instance_for(claim, given))
        with result.excusing(claim), quietly():
            _evaluate(claim, {name: x for name, x in result.instance.items() if name in given}, result)
        return result

    def observe(self, claim: Claim, values: Values) -> list[Observation]:
        with quietly():
            outcome, _ = carefully(claim, claim.family.accept(values), enforce=False)
        if not outcome.link:
            raise LqrcheckError(outcome.problem)
        return [Observation(outcome.trace, True, SAME_IN_FLOATS if outcome.certified else SAME_FROM_SOLVER)]


def _evaluate(claim: Claim, values: Values, result: Evaluation) -> None:
    outcome, failure = carefully(claim, values, enforce=False)
    if failure:  # the line at fault is of use only to the claim's author
        result.message = "In float64 only." + f" {failure.problem}" * (not claim.key)
    result.note(outcome.trace)
    if not (outcome.link and outcome.links):
        raise ClaimError(outcome.problem)
    result.sign, (result.measured, result.bound) = outcome.link.sign, outcome.link.sides()
    result.tightness, result.certified = outcome.ratio, outcome.certified
    unconfirmed = bool(failure and failure.status == "unsafe" and outcome.ratio > 1 + LINALG_TIE)
    result.violated = (outcome.violated or unconfirmed) and all(result.assumptions.values())
    if failure and outcome.ratio > 1 + LINALG_TIE:
        result.message = f"Warning: float64 shows a violation that balls could not confirm. {failure.problem}"
    for link in outcome.links:
        measured, bound = link.sides()
        result.links.append({"label": link.label, "sign": link.sign, "measured": measured, "bound": bound})


def dimension(claim: Claim) -> tuple[str, list[int]] | None:
    """The first integer input that varies, and the sizes at which to search it."""
    for name in claim.names:
        spec = claim.family.inputs[name]
        if spec.integer and spec.searched and spec.searched[0] < spec.searched[1]:
            low, high = map(int, spec.searched)
            if high - low < _MOST_SEARCHES:
                return name, list(range(low, high + 1))
            offsets = np.geomspace(1, high - low + 1, _MOST_SEARCHES).round().astype(int)
            return name, sorted({low - 1 + max(int(offset), i) for i, offset in enumerate(offsets, 1)})
    return None


def replay(claim: Claim, values: Values) -> Tally:
    """Evaluate one given instance, in balls if the claim can."""
    tally = Tally()
    with quietly():
        outcome, failure = carefully(claim, values)
    if failure and (outcome.ratio > 1 + FLOAT_TIE or failure.tied):
        tally.doubt = (failure.status, failure.problem, finding(outcome, values, {}))
    tally.count(outcome)
    tally.sampled = tally.stages
    if outcome.link:
        tally.best = finding(outcome, values, {})
    elif outcome.status == "undefined":
        tally.undefined = (outcome.problem, values)
    return tally


def _total(tallies: list[Tally], counter: str) -> Counter[Any]:
    total: Counter[Any] = Counter()
    for tally in tallies:
        total.update(getattr(tally, counter))
    return total


def _share(sampled: Counter[tuple[str, int]], status: str) -> float:
    """The largest share that ended in `status`, among the instances that had passed as many hypotheses."""

    def reached(stage: int) -> int:
        return sum(count for (other, at), count in sampled.items() if at >= stage and other != "outside")

    return max((count / reached(at) for (other, at), count in sampled.items() if other == status), default=0)


def _shown(found: Finding) -> dict[str, Any]:
    return {
        "measured": found.sides[0],
        "bound": found.sides[1],
        "link": found.link,
        "certified": found.certified,
    }


def _decide(claim: Claim, settings: Settings, replays: list[Values]) -> Plan[Result]:
    evaluations = math.ceil(settings.budget.evaluations * claim.effort)
    if claim.single:
        values, _ = claim.family.build(claim.names, {}, RandomSource(generator(0)), {})
        replays = [claim.family.stored(values)]
    tallies: list[Tally] = yield [Task(replay, claim, (values,)) for values in replays]
    refuted = any(tally.best and tally.best.violated for tally in tallies)
    name, sizes = dimension(claim) or ("", [])
    if not (claim.single or refuted):
        # A ratio of 1 at n = 1 would hide everything above it, so each size has its own search.
        shares = [min(i + 1.5, 4) if len(sizes) > 1 and sizes[0] == 1 else 1 for i in range(len(sizes))]
        parts = [({name: size}, share / sum(shares)) for size, share in zip(sizes, shares, strict=True)]
        tallies += yield [
            Task(search, claim, (given, math.ceil(evaluations * share), settings.seed))
            for given, share in parts or [({}, 0.25 if len(claim.names) < 4 else 1)]
        ]
    findings = sorted((t.best for t in tallies if t.best), key=lambda found: (found.violated, found.ratio))
    evidence: dict[str, Any] = {
        "examples": _total(tallies, "statuses")["ok"],
        "hypotheses": _total(tallies, "hypotheses"),
        "notes": _total(tallies, "notes"),
    }
    if findings:
        evidence |= _shown(findings[-1])
        evidence |= {
            "tightness": findings[-1].ratio,
            "worst": as_system(claim, findings[-1].values),
        }
    if name:
        # An unconfirmed ratio belongs here too, or the table would say that nothing came above 1.
        candidates = [*findings, *(tally.doubt[2] for tally in tallies if tally.doubt)]
        candidates.sort(key=lambda found: (found.violated, found.ratio))
        ratios = {found.values[name]: found.ratio for found in candidates}
        evidence["by_dimension"] = {f"{name}={size}": ratios[size] for size in sorted(ratios)}
    if violations := [found for found in findings if found.violated]:
        clear = [found for found in violations if found.ratio >= min(_CLEAR_RATIO, violations[-1].ratio)]
        witness = min(clear, key=lambda found: sum(map(np.size, found.values.values())))
        if not refuted:
            [witness] = yield [Task(shrink, claim, (witness, int(np.clip(evaluations, *_SHRINKING))))]
        worst = max(witness, violations[-1], key=lambda found: found.ratio)
        evidence |= _shown(witness) | {"witness": as_system(claim, witness.values)}
        evidence |= {"tightness": worst.ratio, "worst": as_system(claim, worst.values)}
        style = ".6g" if witness.ratio > 1.0001 else ".14g"
        message = f"The witness has ratio {witness.ratio:{style}}; the worst found has {worst.ratio:{style}}."
        return conclude(claim, "refuted", message=message, **evidence)
    verdict, extra = _without_violation(claim, settings, tallies)
    return conclude(claim, verdict, **evidence | extra)


def _without_violation(claim: Claim, settings: Settings, tallies: list[Tally]) -> tuple[str, dict[str, Any]]:
    if doubts := [tally.doubt for tally in tallies if tally.doubt]:
        status, problem, found = max(doubts, key=lambda doubt: doubt[2].ratio)
        reason = "unconfirmed" if status == "unsafe" else "numerical"
        remedy = "Replace this call, using NumPy or lqrcheck.linalg: " * (reason == "unconfirmed")
        message = f"Balls could not check a float64 ratio of {found.ratio:.6g}. {remedy}{problem}"
        if reason == "numerical" and 0 in found.sides:
            message = message.rstrip(".") + ". Zero has no scale: write x = y or x ≤ y in place of x - y."
        shown = _shown(found) | {"witness": as_system(claim, found.values)}
        return reason, shown | {"message": message, "tightness": found.ratio}
    if impossible := [tally.impossible for tally in tallies if tally.impossible]:
        problem, values = min(impossible, key=lambda found: sum(map(np.size, found[1].values())))
        message = (
            f"An instance meets every hypothesis, yet the claim has no value on it; is a hypothesis missing? "
            f"{problem}"
        )
        return "error", {
            "message": message,
            "worst": values,
            "witness": values,
            "certified": False,
        } | _NO_SIDES
    statuses, sampled, rechecked = (_total(tallies, name) for name in ("statuses", "sampled", "rechecked"))
    # Round-off makes NaN too, so count only the share that balls confirm.
    confirmed = rechecked["undefined"] / rechecked.total() if rechecked else 0
    undefined, numerical = _share(sampled, "undefined"), _share(sampled, "numerical")
    if undefined * confirmed > _UNDEFINED_SHARE or undefined > 0.5:
        problem, values = next(tally.undefined for tally in tallies if tally.undefined)
        message = (
            f"The claim has no value on {undefined:.0%} of instances; is a hypothesis missing? {problem}"
        )
        return "error", {"message": message, "worst": values, "certified": False} | _NO_SIDES
    needed = 1 if claim.single else (claim.min_examples or MIN_EXAMPLES) * settings.budget.share_of_examples
    if numerical > 0.5:
        return "numerical", {"message": f"Float64 failed on {numerical:.0%} of instances."}
    if statuses["ok"] < needed:
        message = (
            f"Only {statuses['ok']} of {statuses.total()} instances met the hypotheses; {needed:g} must."
        )
        for name, count in (_total(tallies, "hypotheses") + _total(tallies, "outside")).most_common(1):
            message += f" {name!r} excluded {count}."
        rare = statuses["ok"] < statuses.total() / 10 or claim.single
        return "vacuous" if rare else "underpowered", {"message": message}
    return "supported", {"message": _passed_over(tallies)}


def _passed_over(tallies: list[Tally]) -> str:
    statuses = _total(tallies, "statuses")
    causes = [f"{statuses['numerical']} that float64 could not resolve"] * bool(statuses["numerical"])
    if statuses["undefined"]:
        problem = next(tally.undefined[0] for tally in tallies if tally.undefined)
        causes.append(
            f"{statuses['undefined']} that were 0/0, overflowed or had no value before the last hypothesis, "
            f"as in: {problem.rstrip('.')}"
        )
    return f"Of {statuses.total()} instances it passed over {', and '.join(causes)}." if causes else ""
