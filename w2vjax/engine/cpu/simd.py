"""A register of floats as a numba type. Loops of 16 or 32 are too short for its vectoriser.

An index is a tuple, and names the first of `LANES` neighbouring elements. Nothing checks bounds.
"""

import operator
import os
from collections.abc import Callable
from typing import Any

import llvmlite.binding
import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, overload, register_model

_FEATURES = {} if "NUMBA_CPU_NAME" in os.environ else llvmlite.binding.get_host_cpu_features()
WIDE = _FEATURES.get("avx512f", False)
LANES = 16 if WIDE else 8
REGISTER = ir.VectorType(ir.FloatType(), LANES)
INT32 = ir.IntType(32)

# Kernels allocate nothing, so they can drop reference counts, which threads would fight over.
_SHARED: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
_INNER: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
kernel: Callable[..., Any] = numba.njit(nogil=True, cache=True, **_SHARED)
helper: Callable[..., Any] = numba.njit(**_SHARED, **_INNER)
# An intrinsic's definition has a first parameter that its callers do not pass.
intrinsic: Callable[..., Any] = numba.extending.intrinsic


class _Floats(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"float32x{LANES}")


floats = _Floats()


@register_model(_Floats)
class _FloatsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, REGISTER)


def instruction(result: Any, arguments: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    """What an `@intrinsic` returns, given `emit(builder, *operands)`.

    An array operand arrives as a function from index values to the element's address.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def operand(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.Array):
                array = context.make_array(kind)(context, builder, value)
                return lambda *index: cgutils.get_item_pointer(context, builder, kind, array, index)
            if isinstance(kind, types.UniTuple | types.Tuple):
                members = zip(cgutils.unpack_tuple(builder, value), kind.types, strict=True)
                return [context.cast(builder, *member, types.intp) for member in members]
            return value

        emitted = emit(builder, *map(operand, signature.args, values))
        return context.get_dummy_value() if result is types.void else emitted

    return result(*arguments), generate


def emit_call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    prototype = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, prototype, name), operands)


def emit_shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(INT32, len(order))(order))


def emit_spread(builder: Any, value: Any) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    lone = builder.insert_element(ir.VectorType(value.type, LANES)(ir.Undefined), value, INT32(0))
    return emit_shuffle(builder, lone, lone, [0] * LANES)


def emit_load(builder: Any, address: Any, element: Any = REGISTER.element) -> Any:
    register = ir.VectorType(element, LANES)
    return builder.load(builder.bitcast(address, register.as_pointer()), align=1)


def emit_store(builder: Any, address: Any, value: Any) -> None:
    builder.store(value, builder.bitcast(address, REGISTER.as_pointer()), align=1)


def emit_multiply_add(builder: Any, *operands: Any) -> Any:
    return emit_call(builder, f"llvm.fmuladd.v{LANES}f32", REGISTER, *operands)


def _lanewise(emit: Callable[..., Any], *operands: Any) -> Any:
    """An instruction on registers, where a number stands for a register full of it."""
    kinds = tuple(floats if operand == floats else types.float32 for operand in operands)
    return instruction(floats, kinds, lambda b, *xs: emit(b, *(emit_spread(b, x) for x in xs)))


@intrinsic
def spread(_: Any, value: Any) -> Any:
    return _lanewise(lambda _, register: register, value)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    return instruction(floats, (array, index), lambda b, at, i: emit_load(b, at(*i)))


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    return instruction(
        types.void, (array, index, floats), lambda b, at, i, x: emit_store(b, at(*i), x)
    )


def _prefetcher(writing: bool) -> Any:
    def emit(builder: Any, at: Any, index: Any) -> None:
        address = builder.bitcast(at(*index), cgutils.voidptr_t)
        hints = INT32(int(writing)), INT32(2), INT32(1)  # Into the second level, as data.
        emit_call(builder, "llvm.prefetch.p0", ir.VoidType(), address, *hints)

    @intrinsic
    def prefetch(_: Any, array: Any, index: Any) -> Any:
        return instruction(types.void, (array, index), emit)

    return prefetch


prefetch, prefetch_to_write = _prefetcher(False), _prefetcher(True)


@intrinsic
def matches(_: Any, integers: Any, index: Any, wanted: Any) -> Any:
    """1 in the lanes where the integer array holds `wanted`, and 0 elsewhere."""

    def emit(builder: Any, at: Any, index: Any, wanted: Any) -> Any:
        held = emit_load(builder, at(*index), wanted.type)
        return builder.uitofp(
            builder.icmp_signed("==", held, emit_spread(builder, wanted)), REGISTER
        )

    return instruction(floats, (integers, index, integers.dtype), emit)


@intrinsic
def total(_: Any, value: Any) -> Any:
    def emit(builder: Any, register: Any) -> Any:
        while (half := register.type.count // 2) > 0:
            low = emit_shuffle(builder, register, register, list(range(half)))
            high = emit_shuffle(builder, register, register, list(range(half, 2 * half)))
            register = builder.fadd(low, high)
        return builder.extract_element(register, INT32(0))

    return instruction(types.float32, (floats,), emit)


@intrinsic
def any_above_zero(_: Any, value: Any) -> Any:
    def emit(builder: Any, register: Any) -> Any:
        lanes = builder.bitcast(
            builder.fcmp_ordered(">", register, REGISTER(None)), ir.IntType(LANES)
        )
        return builder.icmp_unsigned("!=", lanes, lanes.type(0))

    return instruction(types.boolean, (floats,), emit)


@intrinsic
def multiply_add(_: Any, first: Any, second: Any, addend: Any) -> Any:
    return _lanewise(emit_multiply_add, first, second, addend)


@intrinsic
def maximum(_: Any, first: Any, second: Any) -> Any:
    return _lanewise(lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y), first, second)


@intrinsic
def copysign(_: Any, size: Any, sign: Any) -> Any:
    name = f"llvm.copysign.v{LANES}f32"
    return _lanewise(lambda b, x, y: emit_call(b, name, REGISTER, x, y), size, sign)


def _define_operator(python_operator: Any, emit: Callable[..., Any]) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        return _lanewise(emit, left, right)

    @overload(python_operator)
    def resolve(left, right):  # type: ignore[no-untyped-def]  # Must equal the lambda's signature.
        return (lambda left, right: apply(left, right)) if floats in (left, right) else None


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)
