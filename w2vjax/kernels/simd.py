"""A register of floats as a numba type. Loops of 16 or 32 are too short for its vectoriser.

An index is a tuple, and names the first of `LANES` neighbouring elements. Nothing checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import models, overload, register_model

from w2vjax.caching.compiling import compiled

# The triple, the processor's name and the features that numba compiles for.
_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
X86, WIDE = "+sse2" in _FEATURES, "+avx512bw" in _FEATURES
LANES = 16 if WIDE else 8
REGISTER = ir.VectorType(ir.FloatType(), LANES)
INT16, INT32 = ir.IntType(16), ir.IntType(32)
_ROUNDER = 1.5 * 2**23  # Adding this leaves the nearest integer in a float's low bits.

# Kernels allocate nothing, so they can drop reference counts, which threads would fight over.
_SHARED: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_INNER: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True}
kernel: Callable[..., Any] = compiled(**_SHARED)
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


def emit_evens_and_odds(builder: Any, *registers: Any) -> list[Any]:
    """The even lanes of one or two registers, and the odd ones."""
    lanes = list(range(len(registers) * registers[0].type.count))
    return [emit_shuffle(builder, registers[0], registers[-1], lanes[k::2]) for k in (0, 1)]


def emit_range(builder: Any, first: Any, count: int, step: int = 1) -> list[Any]:
    return [builder.add(first, first.type(i * step)) for i in range(count)]


def emit_spread(builder: Any, value: Any) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    lone = builder.insert_element(ir.VectorType(value.type, LANES)(ir.Undefined), value, INT32(0))
    return emit_shuffle(builder, lone, lone, [0] * LANES)


def _keep_loop_rolled(builder: Any) -> None:
    """LLVM unrolls no loop of unknown length that holds assembly, even none.

    These loops run about four times. Unrolled, they are slower, and far slower to compile.
    """
    builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)


def emit_load(builder: Any, address: Any, element: Any = REGISTER.element) -> Any:
    _keep_loop_rolled(builder)
    register = ir.VectorType(element, LANES)
    return builder.load(builder.bitcast(address, register.as_pointer()), align=1)


def emit_store(builder: Any, address: Any, value: Any) -> None:
    builder.store(value, builder.bitcast(address, value.type.as_pointer()), align=1)


def emit_store_floats(builder: Any, address: Any, value: Any) -> None:
    if address.type.pointee == INT16:
        rounded = builder.fadd(value, REGISTER([_ROUNDER] * LANES))
        value, _ = emit_evens_and_odds(
            builder, builder.bitcast(rounded, ir.VectorType(INT16, 2 * LANES))
        )
    emit_store(builder, address, value)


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
    """From an array of float32 or of integers."""

    def emit(builder: Any, at: Any, index: Any) -> Any:
        address = at(*index)
        loaded = emit_load(builder, address, address.type.pointee)
        return loaded if array.dtype == types.float32 else builder.sitofp(loaded, REGISTER)

    return instruction(floats, (array, index), emit)


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """To an array of float32, or rounded to one of int16, in whose range the value must be."""
    return instruction(
        types.void, (array, index, floats), lambda b, at, i, x: emit_store_floats(b, at(*i), x)
    )


@intrinsic
def add_rounded(_: Any, integers: Any, index: Any, value: Any, keep: Any) -> Any:
    """Adds a register to an array of int32 if `keep` is 1, and overwrites it there if that is 0."""

    def emit(builder: Any, at: Any, index: Any, value: Any, keep: Any) -> None:
        held = emit_load(builder, at(*index), INT32)
        rounded = emit_call(builder, f"llvm.rint.v{LANES}f32", REGISTER, value)
        kept = builder.and_(held, emit_spread(builder, builder.neg(keep)))
        emit_store(builder, at(*index), builder.add(kept, builder.fptosi(rounded, held.type)))

    return instruction(types.void, (integers, index, floats, types.int32), emit)


def emit_prefetch(builder: Any, address: Any, writing: bool) -> None:
    _keep_loop_rolled(builder)
    hints = INT32(int(writing)), INT32(3), INT32(1)  # Into the first level, as data.
    emit_call(builder, "llvm.prefetch.p0", ir.VoidType(), address, *hints)


def _prefetcher(writing: bool) -> Any:
    def emit(builder: Any, at: Any, index: Any) -> None:
        emit_prefetch(builder, builder.bitcast(at(*index), cgutils.voidptr_t), writing)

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


def _emit_maximum(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


def _reduction(combine: Callable[..., Any]) -> Any:
    def emit(builder: Any, register: Any) -> Any:
        while (half := register.type.count // 2) > 0:
            low = emit_shuffle(builder, register, register, list(range(half)))
            high = emit_shuffle(builder, register, register, list(range(half, 2 * half)))
            register = combine(builder, low, high)
        return builder.extract_element(register, INT32(0))

    @intrinsic
    def reduce(_: Any, value: Any) -> Any:
        return instruction(types.float32, (floats,), emit)

    return reduce


total, greatest = _reduction(ir.IRBuilder.fadd), _reduction(_emit_maximum)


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
    return _lanewise(_emit_maximum, first, second)


@intrinsic
def minimum(_: Any, first: Any, second: Any) -> Any:
    return _lanewise(lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y), first, second)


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
