"""Sixteen float32 numbers as one value in a kernel, so that a sum stays in a vector register.

Numba leaves a loop of 16 unvectorised, which makes propagation several times slower. LLVM lowers these operations
to whatever vector width the processor has.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDEX = ir.IntType(32)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_LANES = _LanesType("lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [builder.mul(row, row.type(LANES))]), _VECTOR.as_pointer())


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, arguments, fastmath=("nnan",))


def _load(typing: Any, array: Any, row: Any) -> Any:
    """A row of a contiguous float32 array that is 16 wide."""
    return _LANES(array, row), lambda c, builder, s, a: builder.load(_address(c, builder, s, a), align=4)


def _store(typing: Any, array: Any, row: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, row, value), emit


def _spread(typing: Any, number: Any) -> Any:
    """The number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], _INDEX(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, LANES)(None))

    return _LANES(types.float32), emit


def _magnitude(typing: Any, value: Any) -> Any:
    return _LANES(value), lambda c, builder, s, arguments: _call(builder, "fabs", _VECTOR, *arguments)


def _largest(typing: Any, value: Any) -> Any:
    return types.float32(value), lambda c, builder, s, a: _call(builder, "vector.reduce.fmax", ir.FloatType(), *a)


def _prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Ask for the cache line of that element of a contiguous array, counted flat, ahead of its use."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INDEX, _INDEX, _INDEX])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INDEX(0), _INDEX(3), _INDEX(1)])  # to read, to keep, as data

    return types.void(array, types.intp), emit


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    type_callable(operation)(lambda context: lambda left, right: _LANES if left == right == _LANES else None)
    lower_builtin(operation, _LANES, _LANES)(lambda c, builder, s, a: getattr(builder, instruction)(*a))


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
load, store, spread, magnitude, largest = map(intrinsic, (_load, _store, _spread, _magnitude, _largest))
prefetch = intrinsic(_prefetch)
