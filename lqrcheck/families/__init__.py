"""Sets of instances. Each is a Hypothesis strategy and a search space at once."""

from . import inputs
from ._family import Family, Input
from ._genes import Draw
from ._systems import EXAMPLES, cancelling_pairs, fixed, lqr, projector_loops

__all__ = [
    "EXAMPLES",
    "Draw",
    "Family",
    "Input",
    "cancelling_pairs",
    "fixed",
    "inputs",
    "lqr",
    "projector_loops",
]
