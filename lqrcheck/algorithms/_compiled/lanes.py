"""A numba number that holds one float64 for each of several trials, and maps to SIMD registers.

A kernel written for one trial then runs ``LANES`` trials side by side. The loops over the state
dimension are too short for LLVM to vectorise by itself.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.extending import intrinsic, lower_builtin, lower_cast, models, register_model, type_callable

from .._batches import LANES

helper = njit(error_model="numpy", forceinline=True, _nrt=False)  # type: ignore[call-overload]
"""Compiles a function that allocates nothing, so that it can do without a reference count at each call."""

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class _Pack(types.Type):
    def __init__(self) -> None:
        super().__init__("Pack")

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if other == types.float64 else None

    def unify(self, context: Any, other: Any) -> Any:
        return self if other == types.float64 else None


_PACK = _Pack()


@register_model(_Pack)
class _PackModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


@lower_cast(types.float64, _Pack)
def _broadcast(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _define(instruction: str, *operators: Callable[..., Any]) -> None:
    """Give packs an arithmetic operator. A float operand stands for itself in every lane."""

    def typer(context: Any) -> Any:
        return lambda a, b: _PACK(_PACK, _PACK) if _PACK in (a, b) else None

    def lower(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        return getattr(builder, instruction)(*operands, flags=("contract",))

    for function in operators:
        type_callable(function)(typer)
        lower_builtin(function, _Pack, _Pack)(lower)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul, operator.imul)
_define("fdiv", operator.truediv)


def _packs(typing_context: Any, array: Any) -> Any:
    """View a C-contiguous float64 array of shape (..., LANES) as an array of packs."""
    result = types.Array(_PACK, array.ndim - 1, "C", aligned=False)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = context.make_array(array)(context, builder, arguments[0])
        view = context.make_array(result)(context, builder)
        context.populate_array(
            view,
            data=builder.bitcast(source.data, view.data.type),
            shape=cgutils.unpack_tuple(builder, source.shape)[:-1],
            strides=cgutils.unpack_tuple(builder, source.strides)[:-1],
            itemsize=8 * LANES,
            meminfo=source.meminfo,
        )
        context.nrt.incref(builder, result, view._getvalue())
        return view._getvalue()

    return result(array), lower


packs: Any = intrinsic(_packs)
