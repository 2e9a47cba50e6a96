"""What must hold for an expression to have a real value."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import sympy

from .numbers import compared

#: Real wherever their arguments are.
_TOTAL = (
    *(sympy.exp, sympy.sin, sympy.cos, sympy.atan, sympy.sinh, sympy.cosh, sympy.tanh, sympy.asinh),
    *(sympy.erf, sympy.erfc, sympy.Abs, sympy.sign, sympy.floor, sympy.ceiling, sympy.Max, sympy.Min),
    *(sympy.Add, sympy.Mul, sympy.re, sympy.im, sympy.conjugate),
)
#: For each other function of one argument, a set on which it is real.
_PARTIAL = {
    sympy.log: lambda x: compared(x, ">", 0),
    sympy.tan: lambda x: compared(sympy.cos(x), "!=", 0),
    sympy.asin: lambda x: compared(x**2, "<=", 1),
    sympy.acos: lambda x: compared(x**2, "<=", 1),
    sympy.atanh: lambda x: compared(x**2, "<", 1),
    sympy.acosh: lambda x: compared(x, ">=", 1),
    sympy.gamma: lambda x: compared(x, ">", 0),
    sympy.factorial: lambda x: compared(x, ">", -1),
}


class Operation(NamedTuple):
    """A function and its arguments, kept apart so that sympy cannot simplify them."""

    function: Any
    args: tuple[Any, ...]


class Condition(NamedTuple):
    """A `statement` that a proof needs at every point, because of `subject`.

    For a branch, `after` counts the hypotheses stated before it. Later ones may depend on the side taken.
    """

    kind: Literal["denominator", "value", "branch"]
    statement: Any
    subject: Any
    after: int | None = None


def operations(expr: Any) -> Iterator[Operation]:
    """The operations in `expr` that may have no real value, the innermost first."""
    for node in dict.fromkeys(sympy.postorder_traversal(expr)):
        if isinstance(node, sympy.Expr) and node.args and not isinstance(node, _TOTAL):
            yield Operation(node.func, node.args)


def _of_power(base: Any, power: Any) -> Iterator[Condition]:
    subject = sympy.Pow(base, power, evaluate=False)
    if base.is_positive:
        return
    if not power.is_integer:
        yield Condition("value", compared(base, ">=", 0), subject)
    if power.is_negative:
        yield Condition("denominator", compared(base, "!=", 0), subject)
    elif not power.is_nonnegative:
        yield Condition("value", compared(base, "!=", 0) | compared(power, ">=", 0), subject)


def of_operation(operation: Operation) -> Iterator[Condition]:
    function, args = operation
    if function is sympy.Pow:
        yield from _of_power(*args)
    elif function is sympy.Piecewise:
        covered = sympy.to_nnf(sympy.Or(*(test for _, test in args)), simplify=False)
        yield Condition("value", covered, function(*args))
    elif function in _PARTIAL:
        yield from (Condition("value", _PARTIAL[function](x), function(x, evaluate=False)) for x in args)
        if len(args) == 2:  # a logarithm's base
            yield from _of_power(args[1] - 1, sympy.S.NegativeOne)
    elif function not in _TOTAL and not (value := function(*args)).is_real:
        yield Condition("value", sympy.false, value)


def of_atoms(expr: Any) -> Iterator[Condition]:
    """A condition that nothing meets, for each constant or symbol in `expr` that is not real and finite."""
    for atom in expr.atoms():
        if atom is sympy.nan or (isinstance(atom, sympy.Expr) and atom.is_real is False):
            yield Condition("value", sympy.false, atom)
