"""What a search reports."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from ...families._genes import Genome
from ...families._input import Values
from ..evaluation import Outcome


class Finding(NamedTuple):
    """An instance that met the hypotheses, as stored, with its tightest link."""

    ratio: float
    values: Values
    genes: Genome
    sides: tuple[float, float]
    link: str
    certified: bool
    violated: bool


def finding(outcome: Outcome, values: Values, genes: Genome) -> Finding:
    assert outcome.link
    sides, label = outcome.link.sides(), outcome.link.label
    return Finding(outcome.ratio, values, genes, sides, label, outcome.certified, outcome.violated)


@dataclass
class Tally:
    """What one search saw."""

    statuses: Counter[str] = field(default_factory=Counter)
    # Each status with the number of hypotheses passed before it, and the same before climbing biased it.
    stages: Counter[tuple[str, int]] = field(default_factory=Counter)
    sampled: Counter[tuple[str, int]] = field(default_factory=Counter)
    hypotheses: Counter[str] = field(default_factory=Counter)
    outside: Counter[str] = field(default_factory=Counter)  # standing hypotheses that were missed
    notes: Counter[str] = field(default_factory=Counter)
    best: Finding | None = None
    doubt: tuple[str, str, Finding] | None = None  # a candidate that balls could not settle, and why
    undefined: tuple[str, Values] | None = None
    # An instance that passed every hypothesis and has no value, as balls confirm, and why.
    impossible: tuple[str, Values] | None = None
    rechecked: Counter[str] = field(default_factory=Counter)  # how undefined instances fared in balls

    def count(self, outcome: Outcome) -> None:
        self.statuses[outcome.status] += 1
        self.stages[outcome.status, len(outcome.trace.hypotheses) - (outcome.status == "excluded")] += 1
        for hypothesis in outcome.trace.hypotheses:
            self.hypotheses[hypothesis.name] += not hypothesis.holds
        if outcome.status == "outside":
            self.outside[outcome.problem] += 1
        elif outcome.trace.notes and outcome.link:
            self.notes.update(outcome.trace.notes)
