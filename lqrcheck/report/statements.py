"""A claim described without being checked."""

import textwrap
from collections.abc import Sequence

from ..claims.claim import Claim
from ..claims.derivations import chain
from ..engine.inspection import hypotheses, latex_of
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
    if erratum := claim.erratum:
        lines += _field("Erratum", f"({erratum.fault}) {erratum.explanation}")
        lines += _field("Weight", erratum.gravity) + _field("Repair", erratum.repair)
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
