"""The state of a recheck: an evaluation in which nothing may rest on float64."""

import math
import random
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass

#: A float that was computed, or brought from outside, may be wrong by this much, relatively.
DOUBT = 1e-6
#: A float is taken as typed if it has this few decimal digits, as one computed float in 2,000 does.
_TYPED_DIGITS = 13
#: So is a sum of this few powers of two within this many bits, such as 1 + 2.0**-28.
_TYPED_POWERS, _TYPED_BITS = 4, 32


def _is_typed(value: float) -> bool:
    if float(f"{value:.{_TYPED_DIGITS}g}") == value:
        return True
    scaled = abs(math.frexp(value)[0]) * 2**_TYPED_BITS
    # The bits in which m and 3m differ are the terms of m's shortest sum of signed powers.
    return scaled.is_integer() and (int(scaled) ^ 3 * int(scaled)).bit_count() <= _TYPED_POWERS


@dataclass
class Recheck:
    """lifting: `linalg` works in balls even on floats.

    shake: if set, it seeds a change of up to `DOUBT` in each computed float that meets a ball.
    shaken: whether there was such a float.
    outside: the first function that was given a number outside its domain.
    """

    lifting: bool = True
    shake: int | None = None
    shaken: bool = False
    outside: str = ""

    def doubted(self, value: float) -> float:
        """`value`, or if it was computed a number near it. Equal floats stay equal, as symmetry needs."""
        if self.shake is None or _is_typed(value):
            return value
        self.shaken, chance = True, random.Random(hash((abs(value), self.shake)))
        return value * (1 + DOUBT * chance.choice((-1, 1)) * chance.uniform(0.5, 1))


RECHECK: ContextVar[Recheck | None] = ContextVar("recheck", default=None)


@contextmanager
def rechecking(recheck: Recheck) -> Iterator[Recheck]:
    token = RECHECK.set(recheck)
    try:
        yield recheck
    finally:
        RECHECK.reset(token)


@contextmanager
def choosing() -> Iterator[None]:
    """For code that picks part of an instance. Whatever float it picks is exact, so none is doubted."""
    with rechecking(Recheck(recheck.lifting)) if (recheck := RECHECK.get()) else nullcontext():
        yield
