"""Sets of instances. Each is a Hypothesis strategy and a search space at once."""

from . import inputs
from ._family import Family, Input
from ._files import load_system
from ._fitting import fit
from ._genes import Draw
from ._systems import EXAMPLES, cancelling_pairs, fixed, lqr, projector_loops

__all__ = [
    "EXAMPLES",
    "Draw",
    "Family",
    "Input",
    "cancelling_pairs",
    "fit",
    "fixed",
    "inputs",
    "load_system",
    "lqr",
    "projector_loops",
]
