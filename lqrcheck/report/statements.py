"""Claims described without being checked: one statement, and the page of errata."""

import textwrap
from collections.abc import Iterable, Sequence

from ..claims.claim import Claim
from ..claims.derivations import chain
from ..engine.inspection import hypotheses, latex_of
from ..papers import Paper
from ..runtime.discovery import label
from .kinds import look
from .text import instance


def _field(name: str, text: str) -> list[str]:
    return textwrap.wrap(text, 100, initial_indent=f"{name + ':':12}", subsequent_indent=" " * 12)


def describe(claim: Claim, known: Sequence[Claim]) -> list[str]:
    """The statement, its hypotheses and source, any erratum, and the results that its proof rests on."""
    lines = [f"{label(claim)}  ({claim.kind}, expected {claim.expected})", "", claim.statement, ""]
    lines += (
        _field("Source", claim.source) + _field("Formula", latex_of(claim)) + _field("Reading", claim.reading)
    )
    searched = look(claim.kind).searched
    ranges = [] if searched else [f"{name} in its range" for name in claim.rule.variables]
    lines += _field("Hypotheses", "; ".join([*hypotheses(claim), *ranges]) or "none")
    if searched:
        lines += _field("Family", claim.family.description)
        lines += _field("Inputs", ", ".join(claim.wanted))
    if claim.erratum:
        fault, explanation, repair = claim.erratum
        lines += _field("Erratum", f"({fault}) {explanation}") + _field("Repair", repair)
        lines += [
            line for values in claim.witnesses[:1] for line in ("Witness:", *instance(values, " " * 12))
        ]
    if rests := list(chain(claim, known)):
        lines.append("Its proof uses:")
        lines += [
            f"  {'  ' * depth}{label(used)}{'  [REFUTED]' * bool(used.erratum)}" for depth, used in rests
        ]
    if faulty := [label(used) for _, used in rests if used.erratum]:
        lines += _field("Warning", f"This rests on {', '.join(faulty)}, refuted as printed.")
    return lines


def errata(claims: Iterable[Claim]) -> str:
    """The errata page, in Markdown, with a part for each paper that has any."""
    by_paper: dict[Paper | None, list[Claim]] = {}
    for claim in claims:
        if claim.erratum:
            by_paper.setdefault(claim.paper, []).append(claim)
    return "\n".join(
        _errata_of(paper, faulty, alone=len(by_paper) == 1) for paper, faulty in by_paper.items()
    )


def _errata_of(paper: Paper | None, claims: list[Claim], *, alone: bool) -> str:
    faulty = [(claim, claim.erratum) for claim in claims if claim.erratum]
    lines = ["# Errata" if alone or not paper else f"# Errata: {paper.citation or paper.name}", ""]
    lines += [paper.preface.strip(), ""] if paper and paper.preface else []
    lines += [
        "`lqrcheck check ID` evaluates a witness afresh. "
        "`lqrcheck errata` writes this page from the catalogue."
    ]
    lines += ["", "| Claim | Class | Repair |", "|---|---|---|"]
    lines += [f"| `{label(claim)}` | {erratum.fault} | `{erratum.repair}` |" for claim, erratum in faulty]
    for claim, erratum in faulty:
        lines += ["", f"## {label(claim)}", "", ". ".join(filter(None, (claim.source, claim.title)))]
        lines += ["", f"$${claim.latex}$$"] * bool(claim.latex)
        lines += ["", f"**{erratum.fault.capitalize()}.** {erratum.explanation} Repair: `{erratum.repair}`."]
        lines += ["", f"Reading: {claim.reading}"] * bool(claim.reading)
        for values in claim.witnesses[:1]:
            lines += ["", "```text", *instance(values, ""), "```"]
    return "\n".join(lines) + "\n"
