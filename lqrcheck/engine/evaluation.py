"""One call of a claim's function, in float64 or in balls, and what came of it."""

import math
import sysconfig
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ..claims.claim import Claim, Function
from ..claims.relations import Link, links_of, number
from ..claims.trace import ACTIVE, Excluded, Hypothesis, Trace
from ..errors import InputError, LqrcheckError, NoSolutionError, NumericalError
from ..families._input import Values
from ..linalg import is_ball, midpoint, precision, to_balls
from .tolerances import BALL_TIE, LINALG_TIE

#: Above this dimension, balls are too slow for anything but confirming a violation.
_LARGE = 16
#: Float arithmetic on an integer up to this stays within the tie.
_COUNT = 100
_PRECISIONS = (256, 1024)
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
    ratios, undecided = [], None
    for link in links:
        try:
            ratios.append((link.ratio(), link))
        except NumericalError as error:
            undecided = error
    broken = [
        (ratio, link) for ratio, link in ratios if not math.isnan(number(ratio)) and ratio > 1 + BALL_TIE
    ]
    if not broken and undecided:
        raise undecided
    if not broken and any(math.isnan(number(ratio)) for ratio, _ in ratios):
        return Outcome("undefined", trace, f"A side of the claim at {where(claim)} is NaN.")
    ratio, link = max(broken or ratios, key=lambda pair: number(pair[0]))
    return Outcome("ok", trace, "", links, link, number(ratio), bool(broken))


def _run(claim: Claim, values: Values, enforce: bool, balls: bool) -> Outcome:
    trace = Trace(enforce, claim.dropped)
    try:
        if balls or len(values) < len(claim.names) or not enforce:
            values = claim.family.complete(values, claim.names if enforce else claim.wanted, balls=balls)
        for name, holds in claim.family.standing(values):
            if not enforce:
                trace.hypotheses.append(Hypothesis(name, bool(holds)))
            elif not holds:
                return Outcome("outside", trace, name)
        return _compare(claim, relate(claim, values, trace), trace)
    except Excluded:
        return Outcome("excluded", trace, trace.hypotheses[-1].name)
    except NumericalError as error:
        return Outcome("numerical", trace, str(error))
    except ClaimError:
        raise
    except Exception as error:
        if balls and not isinstance(error, NoSolutionError | InputError | ZeroDivisionError):
            return Outcome("unsafe", trace, describe(claim, error))
        if not enforce and isinstance(error, InputError):
            return Outcome("undefined", trace, str(error))
        if not enforce or _has_no_value(claim, error):
            return Outcome("undefined", trace, describe(claim, error))
        raise ClaimError(describe(claim, error)) from error


def in_floats(claim: Claim, values: Values, *, enforce: bool = True) -> Outcome:
    """Evaluate on an instance, whole or as stored. A violation found this way is only a candidate."""
    return _run(claim, values, enforce, balls=False)


def in_balls(claim: Claim, values: Values, *, enforce: bool = True) -> Outcome:
    """Evaluate rigorously on a stored instance, rebuilding its derived inputs and raising the precision."""
    outcome = _enclosed(claim, values, enforce)
    if not (outcome.violated and outcome.link):
        return outcome
    # A violation that is small, or has a zero side and so no scale, may come from rounded data.
    faint = outcome.ratio <= 1 + LINALG_TIE or not all(np.any(midpoint(side)) for side in outcome.link[1:3])
    if not (blurred := _blurred(claim, values, constants=faint)):
        doubtful = faint and not outcome.certified
    elif (again := _enclosed(claim, values | blurred, enforce)).link and not again.violated:
        return again
    else:
        doubtful = faint and not (again.violated and again.certified)
    if doubtful:
        return Outcome("numerical", outcome.trace, "Round-off in its constants may be the whole gap.")
    return outcome


def _blurred(claim: Claim, values: Values, *, constants: bool) -> Values:
    """As balls, the inputs that hide round-off: a large k in (1 + 1/k)**k, or a fixed value such as 0.1."""
    blurred = {}
    for name, value in values.items():
        spec = claim.family.inputs[name]
        typed = constants and spec.constant and not spec.requirement and np.asarray(value).dtype == float
        if typed or (isinstance(value, int) and abs(value) > _COUNT):
            with precision(_PRECISIONS[0]):  # as an operand of a ball, a long float gets a few ulps
                blurred[name] = to_balls(np.zeros(np.shape(value))) + value
    return blurred


def _enclosed(claim: Claim, values: Values, enforce: bool) -> Outcome:
    for bits in (claim.rule.bits, 4 * claim.rule.bits) if claim.rule.bits else _PRECISIONS:
        with precision(bits), np.errstate(all="ignore"):
            outcome = _run(claim, values, enforce, balls=True)
        if outcome.status != "numerical":
            break
    if link := outcome.link:
        outcome.certified = any(is_ball(side) for side in link[1:3]) or all(map(_is_exact, link[1:3]))
        outcome.violated &= outcome.certified or outcome.ratio > 1 + LINALG_TIE
    return outcome


def large(values: Values) -> bool:
    """Whether balls would take so long that they are kept for confirming a violation."""
    return any(np.ndim(value) == 2 and min(np.shape(value)) > _LARGE for value in values.values())


def carefully(claim: Claim, values: Values, *, enforce: bool = True) -> tuple[Outcome, Outcome | None]:
    """Evaluate in balls if possible. If they fail, return float64's outcome and their failure."""
    if large(values) and not claim.rule.bits:
        outcome = in_floats(claim, values, enforce=enforce)
        if not outcome.ratio > 1 + LINALG_TIE:
            return replace(outcome, violated=False), None
    if (rigorous := in_balls(claim, values, enforce=enforce)).status not in ("unsafe", "numerical"):
        return rigorous, None
    return replace(in_floats(claim, values, enforce=enforce), violated=False), rigorous


def _is_exact(side: Any) -> bool:
    """Whole numbers and infinities, as in a count or the cost of an unstable loop, carry no round-off."""
    return bool(np.all(np.floor(side) == side))
