"""Seeing what a claim asks of sympy, before sympy simplifies it away.

By the time a claim returns, x/x is 1, `x == 1` was False, and 1.0*x + 1e-20*x is 1.0*x. Special arguments
would not be enough to see that, since sympy.sqrt(x) is an ordinary expression again. So for the length of
one call, sympy's own entry points are wrapped. Calls from inside sympy, and other threads, pass through.
"""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from types import FrameType
from typing import Any

import sympy
from sympy.core.cache import clear_cache
from sympy.core.function import Application
from sympy.core.relational import Relational
from sympy.core.sympify import converter

from ...claims.hypotheses import Deferring
from ...errors import InputError
from .conditions import Condition, Operation, operations
from .numbers import compared, exact, meant, shown

_ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow")
#: Functions of sympy's that only pass their caller's request on.
_GO_BETWEENS = {
    "sympy.functions.elementary.miscellaneous": ("sqrt", "cbrt", "root"),
    "sympy.matrices.matrixbase": ("__truediv__",),
    "sympy.core.decorators": ("binary_op_wrapper",),
}


@dataclass
class Record(Deferring):
    """The trace of a symbolic call. `replaced` is all that the claim substituted something for."""

    operations: list[Operation] = field(default_factory=list)
    branches: list[Condition] = field(default_factory=list)
    replaced: set[Any] = field(default_factory=set)


_RECORD: ContextVar[Record | None] = ContextVar("record", default=None)
_PATCHING = threading.RLock()


class Question:
    """An `==` or `!=` between expressions that differ. It may become a hypothesis, or decide a branch."""

    def __init__(self, record: Record, left: Any, operator: str, right: Any) -> None:
        self._record, self._statement = record, compared(left, operator, right)

    def _sympy_(self) -> Any:
        return self._statement

    def __bool__(self) -> bool:
        """Sympy's usual answer, which is right provided that the sides never meet."""
        apart = compared(self._statement.lhs, "!=", self._statement.rhs)
        self._record.branches.append(Condition("branch", apart, apart, len(self._record.deferred)))
        return bool(self._statement.rel_op == "!=")

    def __eq__(self, other: object) -> bool:
        return bool(self) == other


def _cleaned(x: Any) -> Any:
    return exact(x) if isinstance(x, sympy.Expr | float | int) and not isinstance(x, bool) else x


def _note(record: Record, function: Any, *args: Any) -> None:
    if all(isinstance(x, sympy.Expr) and not x.is_Matrix for x in args):
        record.operations.append(Operation(function, args))


def _arithmetic(name: str, reflected: bool, record: Record, original: Any, *args: Any) -> Any:
    given, args = args[0], tuple(map(_cleaned, args))
    if type(args[0]) is not type(given):  # a Float has become a Rational, which has methods of its own
        original = getattr(type(args[0]), f"__{'r' * reflected}{name}__")
    left, right = args[1::-1] if reflected else args[:2]
    if name == "pow":
        _note(record, sympy.Pow, left, right)
    elif name in ("truediv", "floordiv", "mod"):
        _note(record, sympy.Pow, right, sympy.S.NegativeOne)
    return original(*args)


def _application(record: Record, original: Any, function: Any, *args: Any, **options: Any) -> Any:
    args = tuple(map(_cleaned, args))
    _note(record, function, *(args[:2] if function is sympy.Pow else args))
    return original(function, *args, **options)


def _pieces(record: Record, original: Any, function: Any, *pieces: Any, **options: Any) -> Any:
    return original(function, *(tuple(map(exact, piece)) for piece in pieces), **options)


def _inversion(record: Record, original: Any, matrix: Any, *args: Any, **options: Any) -> Any:
    _note(record, sympy.Pow, matrix.det(), sympy.S.NegativeOne)
    return original(matrix, *args, **options)


def _substitution(record: Record, original: Any, expr: Any, *args: Any, **options: Any) -> Any:
    pairs = [args] if len(args) == 2 else args[0].items() if hasattr(args[0], "items") else args[0]
    pairs = [(old, _cleaned(new)) for old, new in pairs]
    rule = dict(pairs) if hasattr(args[0], "items") else pairs
    record.replaced.update(old for old, _ in pairs)
    expr = exact(expr)
    for function, parts in operations(expr):
        _note(record, function, *(original(part, rule, **options) for part in parts))
    return original(expr, rule, **options)


def _equality(operator: str, record: Record, original: Any, left: Any, right: Any) -> Any:
    x, y = _cleaned(left), _cleaned(right)
    if not isinstance(y, sympy.Expr) or x.is_Matrix or y.is_Matrix:
        return original(left, right)
    if x == y or not (x.free_symbols or y.free_symbols):
        return (x == y) == (operator == "==")
    return Question(record, x, operator, y)


def _truth(record: Record, original: Any, expr: Any) -> bool:
    return bool(Question(record, expr, "!=", 0)) if expr.free_symbols else True


def _ordering(record: Record, original: Any, relation: Any) -> bool:
    raise InputError(
        f"Python cannot branch on {shown(relation)}. Use sympy.Max, sympy.Min, sympy.Piecewise or lq.assume."
    )


def _from_sympy(frame: FrameType | None) -> bool:
    while frame and frame.f_code.co_name in _GO_BETWEENS.get(frame.f_globals.get("__name__", ""), ()):
        frame = frame.f_back
    return bool(frame and frame.f_globals.get("__name__", "").startswith("sympy."))


def _wrap(stack: ExitStack, owner: type, name: str, hook: Callable[..., Any]) -> None:
    original = getattr(owner, name, lambda _: True)  # only `__bool__` may be missing

    def wrapper(*args: Any, **options: Any) -> Any:
        if (record := _RECORD.get()) is None or _from_sympy(sys._getframe().f_back):
            return original(*args, **options)
        token = _RECORD.set(None)
        try:
            return hook(record, original, *args, **options)
        finally:
            _RECORD.reset(token)

    if name in vars(owner):
        stack.callback(setattr, owner, name, vars(owner)[name])
    else:
        stack.callback(delattr, owner, name)
    setattr(owner, name, staticmethod(wrapper) if name == "__new__" else wrapper)


def _hooks() -> Iterator[tuple[type, str, Callable[..., Any]]]:
    methods: dict[str, Callable[..., Any]] = {
        f"__{prefix}{name}__": partial(_arithmetic, name, bool(prefix))
        for name in _ARITHMETIC
        for prefix in ("", "r")
    }
    methods |= {"__eq__": partial(_equality, "=="), "__ne__": partial(_equality, "!=")}
    numbers = (sympy.Number, sympy.NumberSymbol, sympy.Float, sympy.Rational, sympy.Integer)
    for name, hook in methods.items():
        yield from ((owner, name, hook) for owner in numbers if name in vars(owner))
        yield sympy.Expr, name, hook
    for owner in (sympy.Symbol, sympy.Add, sympy.Mul, sympy.Pow, Application):
        yield owner, "__bool__", _truth
    yield Relational, "__bool__", _ordering
    yield sympy.Pow, "__new__", _application
    for owner in (sympy.Function, *sympy.Function.__subclasses__()):
        if "__new__" in vars(owner) and owner.__module__ == sympy.Function.__module__:
            yield owner, "__new__", _application
    yield sympy.Piecewise, "__new__", _pieces
    yield sympy.MatrixBase, "inv", _inversion
    yield sympy.Basic, "subs", _substitution
    yield sympy.Basic, "xreplace", _substitution


@contextmanager
def watching(record: Record) -> Iterator[None]:
    """Inside the block, floats become exact as they meet sympy, and `record` is filled in."""
    thread = threading.get_ident()
    with _PATCHING, ExitStack() as stack:
        # Sympy's cache would otherwise mix up the two readings of a float.
        clear_cache()
        stack.callback(clear_cache)
        stack.callback(converter.update, dict(converter))
        stack.callback(converter.pop, float)
        converter[float] = lambda x: meant(x) if threading.get_ident() == thread else sympy.Float(x)
        for owner, name, hook in _hooks():
            _wrap(stack, owner, name, hook)
        stack.callback(_RECORD.reset, _RECORD.set(record))
        yield
