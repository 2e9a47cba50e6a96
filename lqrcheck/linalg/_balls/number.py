"""The ball number type, and the ways into and out of it."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np
from flint import arb, ctx, fmpq, fmpz

from lqrcheck.errors import InputError, NotBallSafeError, UndecidedError
from lqrcheck.linalg._balls.recheck import RECHECK

_EXACT_BITS = 32
_ULPS = 4
_TIE = 1e-30


def as_arb(x: Any) -> Any:
    """Return the `arb` that a real operand stands for, or NotImplemented for any other type.

    A float with a long mantissa, such as 0.1 or np.sqrt(3), is the rounding of the number that
    its author meant, so it gets a radius of a few ulps.
    """
    if isinstance(x, arb):
        return x
    if isinstance(x, float | np.floating):
        value = float(x)
        if math.isfinite(value) and (recheck := RECHECK.get()):
            value = recheck.doubted(value)
        if not math.isfinite(value) or (math.frexp(value)[0] * 2.0**_EXACT_BITS).is_integer():
            return arb(value)
        return arb(value, _ULPS * math.ulp(value))
    if isinstance(x, int | np.integer | np.bool_):
        return arb(int(x))
    if isinstance(x, Fraction):
        return arb(fmpq(x.numerator, x.denominator))
    return arb(x) if isinstance(x, fmpz | fmpq) else NotImplemented


def square(x: arb) -> arb:
    """Enclose x², tightly also when x touches zero."""
    product = arb.__mul__(x, x)
    return product.nonnegative_part() if x.contains(0) else product


def root(x: arb) -> arb:
    """Enclose √x, ignoring any negative part of a ball that touches zero."""
    return arb(0).union(arb.upper(x).sqrt()).nonnegative_part() if x.contains(0) else arb.sqrt(x)


def _power(base: arb, exponent: arb) -> arb:
    base, exponent = arb(base), arb(exponent)
    if not base.contains(0):
        return base**exponent
    if exponent.is_integer() and exponent >= 0:
        count = int(exponent.fmpz())
        if count == 0:
            return arb(1)
        if count % 2:
            return (base.lower() ** count).union(base.upper() ** count)
        return arb(0).union(base.abs_upper() ** count).nonnegative_part()
    if exponent > 0:
        return arb(0).union(base.upper() ** exponent).nonnegative_part()
    return arb.nan()


def compare(x: arb, y: arb) -> int:
    """Return the sign of x − y, with 0 for a tie, or raise UndecidedError."""
    if arb.__lt__(x, y):
        return -1
    if arb.__gt__(x, y):
        return 1
    if arb.__eq__(x, y):
        return 0
    if x.is_finite() and y.is_finite():
        width = x.rad() + y.rad()
        if width <= _TIE * x.abs_lower().max(y.abs_lower()):
            return 0
        # Half the digits, because a square root of round-off keeps only that many.
        if x.contains(0) and y.contains(0) and width <= _TIE and width <= arb(2) ** (16 - ctx.prec // 2):
            return 0
    raise UndecidedError(f"cannot compare {x.str(20)} with {y.str(20)} at {ctx.prec} bits: they overlap")


def _binary(operation: Callable[[arb, arb], arb], *, reflected: bool = False) -> Any:
    def method(self: Any, other: Any) -> Any:
        if type(other) is not Ball and (other := as_arb(other)) is NotImplemented:
            return NotImplemented
        return Ball(operation(other, self) if reflected else operation(self, other))

    return method


def _unary(operation: Callable[[arb], arb]) -> Any:
    return lambda self: Ball(operation(self))


def _comparison(*signs: int) -> Callable[[Any, Any], Any]:
    def method(self: Any, other: Any) -> Any:
        other = as_arb(other)
        return NotImplemented if other is NotImplemented else compare(self, other) in signs

    return method


def _within(operation: Callable[..., arb], name: str) -> Callable[..., arb]:
    """`operation`, noting for a recheck when finite numbers leave it with no value."""

    def noting(*operands: arb) -> arb:
        value = operation(*operands)
        if value.is_nan() and arb.__lt__(operands[0], 0) and (recheck := RECHECK.get()):
            recheck.outside = recheck.outside or f"{name} of a negative number"
        return value

    return noting


def _divide(x: arb, y: arb) -> arb:
    """As in floats, a number that is not zero is infinite over zero, and only 0/0 has no value."""
    if y.is_zero() and not x.contains(0):
        return arb.pos_inf() if arb.__gt__(x, 0) else arb.neg_inf()
    return arb.__truediv__(x, y)


def _multiply(x: arb, y: arb) -> arb:
    return square(x) if x is y else arb.__mul__(x, y)


def _floor_divide(x: arb, y: arb) -> arb:
    return arb.__truediv__(x, y).floor()


def _remainder(x: arb, y: arb) -> arb:
    return arb.__sub__(x, arb.__mul__(y, _floor_divide(x, y)))


class Ball(arb):
    """A real number known to lie within a radius of a midpoint, on which ordinary numpy code runs.

    - It never turns into a float: `float(ball)` raises NotBallSafeError.
    - A float operand with more than 32 significant bits enters with a radius of four ulps.
    - A comparison gives the certain answer. Sides that overlap and agree to 1e-30 relative, or
      that are both zero up to the noise of the working precision, are a tie and count as equal.
      Any other overlap raises UndecidedError.
    """

    __slots__ = ()

    __add__ = __radd__ = _binary(arb.__add__)
    __mul__ = __rmul__ = _binary(_multiply)
    __sub__ = _binary(arb.__sub__)
    __rsub__ = _binary(arb.__sub__, reflected=True)
    __truediv__ = _binary(_divide)
    __rtruediv__ = _binary(_divide, reflected=True)
    __floordiv__ = _binary(_floor_divide)
    __rfloordiv__ = _binary(_floor_divide, reflected=True)
    __mod__ = _binary(_remainder)
    __rmod__ = _binary(_remainder, reflected=True)
    __pow__ = _binary(_within(_power, "a power"))
    __rpow__ = _binary(_within(_power, "a power"), reflected=True)
    hypot = _binary(lambda x, y: root(square(x) + square(y)))
    arctan2 = _binary(arb.atan2)

    __lt__ = _comparison(-1)
    __le__ = _comparison(-1, 0)
    __eq__ = _comparison(0)
    __ne__ = _comparison(-1, 1)
    __ge__ = _comparison(0, 1)
    __gt__ = _comparison(1)

    __neg__ = _unary(lambda x: arb.neg(x, exact=True))
    __abs__ = fabs = _unary(lambda x: arb.__abs__(x).nonnegative_part())
    __pos__ = conjugate = _unary(arb)
    __floor__ = floor = _unary(arb.floor)
    __ceil__ = ceil = _unary(arb.ceil)
    sqrt = _unary(_within(root, "the root"))
    cbrt = _unary(lambda x: arb.sgn(x) * _power(arb.__abs__(x), arb(1) / 3))
    exp = _unary(arb.exp)
    exp2 = _unary(lambda x: _power(arb(2), x))
    expm1 = _unary(arb.expm1)
    log = _unary(_within(lambda x: arb.neg_inf() if x.is_zero() else arb.log(x), "the logarithm"))
    log1p = _unary(arb.log1p)
    log2 = _unary(lambda x: arb.log_base(x, 2))
    log10 = _unary(lambda x: arb.log_base(x, 10))
    sin = _unary(arb.sin)
    cos = _unary(arb.cos)
    tan = _unary(arb.tan)
    sinh = _unary(arb.sinh)
    cosh = _unary(arb.cosh)
    tanh = _unary(arb.tanh)
    arcsin = _unary(arb.asin)
    arccos = _unary(arb.acos)
    arctan = _unary(arb.atan)
    arcsinh = _unary(arb.asinh)
    arccosh = _unary(arb.acosh)
    arctanh = _unary(arb.atanh)
    real = T = property(lambda self: self)
    imag = property(lambda self: Ball(0))

    def item(self) -> "Ball":
        """Return the ball itself, as a numpy scalar returns its value."""
        return self

    def __bool__(self) -> bool:
        return compare(self, arb(0)) != 0

    def __float__(self) -> float:
        raise NotBallSafeError(
            "a ball was passed to something that needs a float (float(), math, scipy, cvxpy, numba, or a "
            "slot of a float array); use numpy's arithmetic and lqrcheck.linalg instead"
        )

    def __int__(self) -> int:
        nearest = (self.mid() + 0.5).mid().floor()
        if compare(self, nearest) == 0:
            return int(nearest.fmpz())
        return int((self.floor() if self > 0 else self.ceil()).mid().fmpz())

    def __format__(self, spec: str) -> str:
        return format(arb.__float__(self), spec) if spec else str(self)

    def __reduce__(self) -> tuple[Any, ...]:
        if not self.is_finite():
            return Ball, (arb.__float__(self) if self.is_exact() else math.nan,)
        return Ball, tuple(tuple(map(int, part.man_exp())) for part in (self.mid(), self.rad()))

    def __deepcopy__(self, memo: Any) -> "Ball":
        return self


def is_ball(x: Any) -> bool:
    """Tell whether `x` is a ball, or an array or list that holds one."""
    if isinstance(x, np.ndarray):
        return x.dtype.hasobject and any(isinstance(entry, arb) for entry in x.flat)
    if isinstance(x, list | tuple):
        return any(map(is_ball, x))
    return isinstance(x, arb)


def _exact(x: Any) -> Ball:
    value = arb(float(x)) if isinstance(x, float | np.floating) else as_arb(x)
    if value is NotImplemented:
        raise InputError(f"only real numbers can become balls, not {type(x).__name__}")
    return Ball(value)


_exact_entries = np.frompyfunc(_exact, 1, 1)
_midpoint_entries = np.frompyfunc(lambda x: arb.__float__(x) if isinstance(x, arb) else float(x), 1, 1)


def to_balls(x: Any) -> Any:
    """Turn float data, an array or a scalar, into balls of radius zero. Balls stay as they are."""
    with np.errstate(all="ignore"):
        return _exact_entries(x)


def midpoint(x: Any) -> Any:
    """Round balls or floats, an array or a scalar, to float64. This gives up the guarantee."""
    array = np.asarray(x)
    with np.errstate(all="ignore"):
        return np.array(_midpoint_entries(array) if array.dtype.hasobject else array, dtype=float)[()]


def precision(bits: int) -> AbstractContextManager[Any]:
    """Return a context in which ball arithmetic carries `bits` bits."""
    if bits < 2:
        raise InputError(f"the precision must be at least 2 bits, not {bits}")
    return ctx.workprec(int(bits))


def _extreme(xs: tuple[Any, ...], of_floats: np.ufunc, of_balls: Callable[[arb, arb], arb]) -> Any:
    if not xs:
        raise InputError(f"{of_floats.__name__} needs at least one number")
    if len(xs) == 1 and np.ndim(xs[0]):
        return _extreme(tuple(np.ravel(xs[0])), of_floats, of_balls)
    if not is_ball(xs):
        return reduce(of_floats, xs, np.asarray(xs[0], dtype=float)[()])
    pair = np.frompyfunc(lambda x, y: Ball(of_balls(as_arb(x), as_arb(y))), 2, 1)
    with np.errstate(all="ignore"):
        return reduce(pair, xs, xs[0])


def maximum(*xs: Any) -> Any:
    """Return the largest argument, entry by entry, or the largest entry of a single array.

    Unlike `max`, this makes no comparison, so overlapping balls are never undecided.
    """
    return _extreme(
        xs, np.maximum, lambda x, y: x if arb.__ge__(x, y) else y if arb.__ge__(y, x) else x.max(y)
    )


def minimum(*xs: Any) -> Any:
    """Return the smallest argument, entry by entry, or the smallest entry of a single array."""
    return _extreme(
        xs, np.minimum, lambda x, y: x if arb.__le__(x, y) else y if arb.__le__(y, x) else x.min(y)
    )
