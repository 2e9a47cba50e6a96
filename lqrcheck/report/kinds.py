"""How the results of each kind of claim are shown. A report has only their data, and not their rules."""

from typing import NamedTuple


class Look(NamedTuple):
    #: Whether the verdict rests on instances, so that it has a family, a count and a tightness.
    searched: bool = True
    #: Whether the tightness is a hidden constant, with a curve and two exponents for each direction.
    constant: bool = False
    #: What the bound is called in a figure.
    bound: str = "bound"


_LOOKS = {
    "limit": Look(bound="stated constant"),
    "rate": Look(constant=True, bound="rate, without its constant"),
    "symbolic": Look(searched=False),
}


def look(kind: str) -> Look:
    return _LOOKS.get(kind, Look())
