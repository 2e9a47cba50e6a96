"""One call of a claim's function, and what came of it."""

import math
import sysconfig
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ..claims.claim import Claim, Function
from ..claims.relations import Link, TieError, links_of, number
from ..claims.trace import ACTIVE, Excluded, Hypothesis, Trace
from ..errors import AsymmetryError, InputError, LqrcheckError, NoSolutionError, NumericalError
from ..families._input import Values
from .tolerances import BALL_TIE

_LIBRARIES = (
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib")),
    str(Path(__file__).parents[1]),
    "<",
)


class ClaimError(LqrcheckError):
    """The claim's own code is at fault. The message points to the line."""


@dataclass
class Outcome:
    """`ok`, or why there is no ratio.

    excluded: a hypothesis fails. outside: a standing hypothesis of the family fails.
    numerical: the arithmetic could not tell. undefined: a side has no value.
    unsafe: the claim cannot run on balls.
    """

    status: Literal["ok", "excluded", "outside", "numerical", "undefined", "unsafe"]
    trace: Trace
    problem: str = ""
    links: list[Link] | None = None
    link: Link | None = None
    ratio: float = math.nan
    violated: bool = False
    certified: bool = False
    #: With `undefined`: something certainly has no value, such as an unstable loop's cost. It is not 0/0.
    impossible: bool = False
    #: With `numerical`: a strict inequality may be an equality.
    tied: bool = False


@contextmanager
def quietly() -> Iterator[None]:
    """Extreme instances overflow and warn as a matter of course. Balls have the last word."""
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def where(claim: Claim, error: BaseException | None = None) -> str:
    """The user's line on which `error` arose, or else the claim's first line."""
    file, line = claim.location
    frames = traceback.extract_tb(error.__traceback__) if error else []
    own = [frame for frame in frames if frame.filename == file or not frame.filename.startswith(_LIBRARIES)]
    if own:
        return f"{own[-1].filename}:{own[-1].lineno}" + (f", in `{own[-1].line}`" if own[-1].line else "")
    return f"{file}:{line}"


def describe(claim: Claim, error: BaseException) -> str:
    return f"{type(error).__name__} at {where(claim, error)}: {str(error).strip().partition(chr(10))[0]}"


def guarded(claim: Claim, work: Callable[[], Any]) -> Any:
    """Do `work`, and blame the claim for any error that is not about the instance."""
    try:
        with quietly():
            return work()
    except (ClaimError, NumericalError, Excluded):
        raise
    except Exception as error:
        raise ClaimError(describe(claim, error)) from error


def _has_no_value(claim: Claim, error: Exception) -> bool:
    """Whether `error` is about this instance (a singular matrix, say) and not a slip in the code."""
    if isinstance(error, ArithmeticError | np.linalg.LinAlgError):
        return True
    inner = traceback.extract_tb(error.__traceback__)[-1].filename
    return isinstance(error, ValueError) and (inner != claim.location[0] or "math domain" in str(error))


def apply(function: Function, takes: Sequence[str], arguments: Values) -> Any:
    """Call a user's function on copies, so that one which works in place cannot alter the instance."""
    given = ((name, arguments[name]) for name in takes)
    return function(**{name: x.copy() if isinstance(x, np.ndarray) else x for name, x in given})


def relate(claim: Claim, arguments: Values, trace: Trace) -> list[Link]:
    """Call the claim's function, recording into `trace`, and return its links."""
    token = ACTIVE.set(trace)
    try:
        returned = apply(claim.function, claim.takes, arguments)
    finally:
        ACTIVE.reset(token)
    if not (links := links_of(returned)):
        raise ClaimError(
            f"The claim at {where(claim)} returned {type(returned).__name__}, not a relation. "
            "Return lq.le(measured, bound), lq.ge, lq.eq or lq.psd_le."
        )
    trace.links += links
    return links


def _compare(claim: Claim, links: list[Link], trace: Trace) -> Outcome:
    ratios, broken, undecided = [], [], None
    for link in links:
        try:
            ratios.append((ratio := link.ratio(), link))
            if math.isnan(number(ratio)):
                continue
            if ratio - 1 > BALL_TIE:
                broken.append((ratio, link))
            elif link.is_tied():
                broken.append((1.0, link))
        except AsymmetryError:
            raise
        except NumericalError as error:
            undecided = error
    if not broken and undecided:
        raise undecided
    if not broken and any(math.isnan(number(ratio)) for ratio, _ in ratios):
        return Outcome("undefined", trace, f"A side of the claim at {where(claim)} is NaN.")
    ratio, link = max(broken or ratios, key=lambda pair: number(pair[0]))
    return Outcome("ok", trace, "", links, link, number(ratio), bool(broken))


def run(claim: Claim, values: Values, supplied: Values, *, enforce: bool, balls: bool) -> Outcome:
    """One call on an instance, with the arguments that the claim's rule has `supplied`."""
    trace = Trace(enforce, claim.dropped)
    try:
        if balls or len(values) < len(claim.names) or not enforce:
            values = claim.family.complete(values, claim.names if enforce else claim.wanted, balls=balls)
        for name, holds in claim.family.standing(values):
            if not enforce:
                trace.hypotheses.append(Hypothesis(name, bool(holds)))
            elif not holds:
                return Outcome("outside", trace, name)
        return _compare(claim, relate(claim, values | supplied if supplied else values, trace), trace)
    except Excluded:
        return Outcome("excluded", trace, trace.hypotheses[-1].name)
    except NumericalError as error:
        if balls and isinstance(error, AsymmetryError):  # in balls it is not round-off
            if not enforce:
                return Outcome("undefined", trace, describe(claim, error))
            raise ClaimError(describe(claim, error)) from error
        return Outcome("numerical", trace, str(error), tied=isinstance(error, TieError))
    except ClaimError:
        raise
    except Exception as error:
        if balls and not isinstance(error, NoSolutionError | InputError | ZeroDivisionError):
            return Outcome("unsafe", trace, describe(claim, error))
        if not enforce and isinstance(error, InputError):
            return Outcome("undefined", trace, str(error))
        if not enforce or _has_no_value(claim, error):
            impossible = isinstance(error, NoSolutionError)
            return Outcome("undefined", trace, describe(claim, error), impossible=impossible)
        raise ClaimError(describe(claim, error)) from error


def in_floats(claim: Claim, values: Values, *, enforce: bool = True) -> Outcome:
    """Evaluate on an instance, whole or as stored. A violation found this way is only a candidate."""
    return run(claim, values, {}, enforce=enforce, balls=False)
