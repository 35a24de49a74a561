"""Writes LLVM's code for registers. `simd` and `matrices` make numba's instructions of it."""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target

# The triple, the processor's name and the features that numba compiles for.
_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
AVX2, WIDE = "+avx2" in _FEATURES, "+avx512bw" in _FEATURES
LANES = 16 if WIDE else 8
INT16, INT32, FLOAT = ir.IntType(16), ir.IntType(32), ir.FloatType()
REGISTER = ir.VectorType(FLOAT, LANES)

# An intrinsic's definition has a first parameter that its callers do not pass.
intrinsic: Callable[..., Any] = numba.extending.intrinsic


def instruction(result: Any, arguments: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    """What an `@intrinsic` returns, given `emit(builder, *operands)`.

    An array operand arrives as a function from index values to the element's address, a tuple as a
    list, and any integer in a tuple as an index value.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def operand(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.Array):
                return _Addresser(builder, value, kind, context.data_model_manager[kind])
            if isinstance(kind, types.BaseTuple):
                kinds: Any = kind
                return list(map(member, kinds, cgutils.unpack_tuple(builder, value)))
            return value

        def member(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.Integer):
                return context.cast(builder, value, kind, types.intp)
            return operand(kind, value)

        emitted = emit(builder, *map(operand, signature.args, values))
        return context.get_dummy_value() if result is types.void else emitted

    return result(*arguments), generate


class _Addresser:
    """It emits far less than numba's indexing, to shorten compiling. A lone index is flat."""

    def __init__(self, builder: Any, array: Any, kind: Any, model: Any) -> None:
        if kind.layout != "C":
            raise TypeError("A kernel's arrays must be contiguous.")
        self._builder, self._array, self._model, self._axes = builder, array, model, kind.ndim

    def __call__(self, offset: Any, *later: Any) -> Any:
        builder = self._builder
        for axis, index in enumerate(later, 1):
            offset = builder.add(builder.mul(offset, self._size(axis)), index)
        return builder.gep(self._model.get(builder, self._array, "data"), [offset])

    def row_size(self) -> Any:
        return self._size(self._axes - 1)

    def _size(self, axis: int) -> Any:
        shape = self._model.get_field_position("shape")
        return self._builder.extract_value(self._array, [shape, axis])


def call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    prototype = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, prototype, name), operands)


def call_on_floats(builder: Any, name: str, *operands: Any) -> Any:
    kind = operands[0].type
    return call(builder, f"llvm.{name}.v{kind.count}f32", kind, *operands)


def shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(INT32, len(order))(order))


def part(builder: Any, value: Any, lanes: range) -> Any:
    return shuffle(builder, value, value, list(lanes))


def evens_and_odds(builder: Any, value: Any) -> list[Any]:
    return [part(builder, value, range(first, value.type.count, 2)) for first in (0, 1)]


def zipped(builder: Any, first: Any, second: Any) -> list[Any]:
    """The lanes of two registers in turn, in two registers."""
    lanes = first.type.count
    halves = range(lanes // 2), range(lanes // 2, lanes)
    orders = ([lane + shift for lane in half for shift in (0, lanes)] for half in halves)
    return [shuffle(builder, first, second, order) for order in orders]


def counting(builder: Any, first: Any, count: int) -> list[Any]:
    return [builder.add(first, first.type(i)) for i in range(count)]


def following(builder: Any, address: Any, count: int, step: int = 1) -> list[Any]:
    """The addresses of so many elements from `address` on, `step` apart."""
    return [builder.gep(address, [cgutils.intp_t(i * step)]) for i in range(count)]


def spread(builder: Any, value: Any, lanes: int = LANES) -> Any:
    """A number in every lane, or a register as often as it fits."""
    if not isinstance(value.type, ir.VectorType):
        lone = builder.insert_element(ir.VectorType(value.type, 1)(ir.Undefined), value, INT32(0))
        return builder.shuffle_vector(lone, lone, ir.VectorType(INT32, lanes)(None))
    if value.type.count == lanes:
        return value
    return shuffle(builder, value, value, [lane % value.type.count for lane in range(lanes)])


def keep_loop_rolled(builder: Any) -> None:
    """LLVM unrolls no loop of unknown length that holds assembly, even none.

    These loops run about four times. Unrolled, they are slower, and far slower to compile.
    """
    builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)


def load(builder: Any, address: Any, element: Any = FLOAT, lanes: int = LANES) -> Any:
    register = ir.VectorType(element, lanes)
    return builder.load(builder.bitcast(address, register.as_pointer()), align=1)


def store(builder: Any, address: Any, value: Any) -> None:
    builder.store(value, builder.bitcast(address, value.type.as_pointer()), align=1)


def add_rounded(builder: Any, old: Any, new: Any, value: Any) -> None:
    """Stores at `new` the int32 at `old` plus a register of floats."""
    held, rounded = load(builder, old, INT32), call_on_floats(builder, "rint", value)
    store(builder, new, builder.add(held, builder.fptosi(rounded, held.type)))


def prefetch(builder: Any, address: Any) -> None:
    keep_loop_rolled(builder)
    hints = INT32(0), INT32(3), INT32(1)  # To read, into the first level, as data.
    address = builder.bitcast(address, cgutils.voidptr_t)
    call(builder, "llvm.prefetch.p0", ir.VoidType(), address, *hints)
