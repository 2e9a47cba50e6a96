"""What a claim says of itself when it is run on an ordinary instance."""

import inspect
import sys
from collections.abc import Iterator
from itertools import islice

from ..claims.claim import Claim
from ..claims.trace import Trace
from ..errors import LqrcheckError

#: A claim may branch, so its hypotheses are gathered from more than one instance.
_INSTANCES = 2
_SIGNS = {"≤": r"\leq", "<": "<", "≥": r"\geq", "=": "=", "⪯": r"\preceq"}


def _traces(claim: Claim) -> Iterator[Trace]:
    for values in claim.rule.ordinary(claim):
        try:
            yield claim.rule.observe(claim, values)[0].trace
        except (LqrcheckError, ArithmeticError, ValueError):
            continue


def hypotheses(claim: Claim) -> list[str]:
    """The names of a claim's hypotheses."""
    traces = islice(_traces(claim), _INSTANCES)
    return list(dict.fromkeys(hypothesis.name for trace in traces for hypothesis in trace.hypotheses))


def has_formula(claim: Claim) -> bool:
    """Whether the claim's function refers to a `Formula`, which can be told without running it."""
    module, function = sys.modules.get("lqrcheck.claims.formula"), inspect.unwrap(claim.function)
    if not (module and inspect.isfunction(function)):
        return False
    seen = inspect.getclosurevars(function)
    return any(
        isinstance(value, module.Formula) for value in (*seen.globals.values(), *seen.nonlocals.values())
    )


def latex_of(claim: Claim) -> str:
    """The claim's `latex`, or if it has none, each link whose bound is the value of a `Formula`."""
    if claim.display or not has_formula(claim) or not (trace := next(_traces(claim), None)):
        return claim.latex
    stated = [
        rf"\mathrm{{measured}} {_SIGNS[link.sign]} {formula.latex}"
        for link in trace.links
        for formula, value in trace.formulas
        if link.bound is value
    ]
    return r",\quad ".join(dict.fromkeys(stated))
