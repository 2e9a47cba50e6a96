"""Claims described without being checked: one statement, and the page of errata."""

import textwrap
from collections.abc import Iterable, Mapping

from ..harness.claims import Claim
from ..harness.derivations import chain
from ..harness.fingerprints import hypotheses
from .text import instance


def _field(name: str, text: str) -> list[str]:
    return textwrap.wrap(text, 100, initial_indent=f"{name + ':':12}", subsequent_indent=" " * 12)


def describe(claim: Claim, table: Mapping[str, Claim]) -> list[str]:
    """The statement, its hypotheses and source, any erratum, and the results that its proof rests on."""
    lines = [f"{claim.id}  ({claim.kind}, expected {claim.expected})", "", claim.statement, ""]
    lines += (
        _field("Source", claim.source) + _field("Formula", claim.latex) + _field("Reading", claim.reading)
    )
    lines += _field("Hypotheses", "; ".join(hypotheses(claim)) or "none")
    if claim.kind != "symbolic":
        lines += _field("Family", claim.family.description)
        lines += _field("Inputs", ", ".join(claim.wanted))
    if claim.erratum:
        fault, explanation, repair = claim.erratum
        lines += _field("Erratum", f"({fault}) {explanation}") + _field("Repair", repair)
        lines += [
            line for values in claim.witnesses[:1] for line in ("Witness:", *instance(values, " " * 12))
        ]
    if rests := list(chain(claim, table)):
        lines.append("Its proof uses:")
        lines += [f"  {'  ' * depth}{used.id}{'  [REFUTED]' * bool(used.erratum)}" for depth, used in rests]
    if faulty := [used.id for _, used in rests if used.erratum]:
        lines += _field("Warning", f"This rests on {', '.join(faulty)}, refuted as printed.")
    return lines


_PREFACE = """\
# Errata

These statements of Stephen Tu, *Sample Complexity Bounds for the Linear Quadratic Regulator* (UC Berkeley,
2019), fail when they are coded as printed. Most are slips with a short repair, and each repair is a claim
that the catalogue supports. The catalogue was written from a machine transcription of the thesis, so a fault
here may be the transcription's: compare with the published text before you cite one.

`lqrcheck check ID` evaluates a witness afresh. `lqrcheck errata` writes this page from the catalogue.
"""


def errata(claims: Iterable[Claim]) -> str:
    """The errata page, in Markdown."""
    faulty = [(claim, claim.erratum) for claim in claims if claim.erratum]
    lines = [_PREFACE, "| Claim | Class | Repair |", "|---|---|---|"]
    lines += [f"| `{claim.id}` | {erratum.fault} | `{erratum.repair}` |" for claim, erratum in faulty]
    for claim, erratum in faulty:
        lines += ["", f"## {claim.id}", "", f"{claim.source}. {claim.title}"]
        lines += ["", f"$${claim.latex}$$"] * bool(claim.latex)
        lines += ["", f"**{erratum.fault.capitalize()}.** {erratum.explanation} Repair: `{erratum.repair}`."]
        lines += ["", f"Reading: {claim.reading}"] * bool(claim.reading)
        for values in claim.witnesses[:1]:
            lines += ["", "```text", *instance(values, ""), "```"]
    return "\n".join(lines) + "\n"
