"""Sets of instances. Each is a Hypothesis strategy and a search space at once."""

from ..papers import EXAMPLES
from . import inputs
from ._family import Family
from ._genes import Draw
from ._input import Input
from ._stability import with_stability
from ._systems import cancelling_pairs, fixed, lqr, projector_loops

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
    "with_stability",
]
