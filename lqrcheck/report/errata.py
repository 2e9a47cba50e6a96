"""The page of errata, which leads with those that matter most."""

from collections.abc import Iterable

from ..claims.claim import WEIGHTS, Claim, Erratum
from ..papers import Paper
from ..runtime.discovery import label
from .text import instance

Faulty = list[tuple[Claim, Erratum]]


def errata(claims: Iterable[Claim]) -> str:
    """The errata page, in Markdown, with a part for each paper that has any."""
    by_paper: dict[Paper | None, Faulty] = {}
    for claim in claims:
        if claim.erratum:
            by_paper.setdefault(claim.paper, []).append((claim, claim.erratum))
    return "\n".join(_part(paper, faulty, alone=len(by_paper) == 1) for paper, faulty in by_paper.items())


def _part(paper: Paper | None, faulty: Faulty, *, alone: bool) -> str:
    groups = {
        gravity.capitalize(): group
        for weight, gravity in WEIGHTS.items()
        if (group := [(claim, erratum) for claim, erratum in faulty if erratum.weight == weight])
    }
    lines = ["# Errata" if alone or not paper else f"# Errata: {paper.citation or paper.name}", ""]
    lines += [paper.preface.strip(), ""] if paper and paper.preface else []
    lines += ["| Weight | Statements | Claims |", "|---|---|---|"]
    for heading, group in groups.items():
        statements = {claim.id.partition("/")[0] for claim, _ in group}
        names = ", ".join(f"`{label(claim)}`" for claim, _ in group)
        lines.append(f"| {heading} | {len(statements)} | {names} |")
    lines += [
        "",
        "`lqrcheck check ID` evaluates a witness afresh. "
        "`lqrcheck errata` writes this page from the catalogue.",
    ]
    for heading, group in groups.items():
        lines += ["", f"## {heading}", *(line for entry in group for line in _entry(*entry))]
    if paper and paper.remarks:
        lines += ["", "## Remarks on the text", "", paper.remarks.strip()]
    return "\n".join(lines) + "\n"


def _entry(claim: Claim, erratum: Erratum) -> list[str]:
    lines = ["", f"### {label(claim)}", "", ". ".join(filter(None, (claim.source, claim.title)))]
    lines += ["", f"$${claim.latex}$$"] * bool(claim.latex)
    lines += ["", f"**{erratum.fault.capitalize()}.** {erratum.explanation} Repair: `{erratum.repair}`."]
    lines += ["", f"Reading: {claim.reading}"] * bool(claim.reading)
    for values in claim.witnesses[:1]:
        lines += ["", "```text", *instance(values, ""), "```"]
    return lines
