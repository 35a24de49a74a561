"""Registers of floats as numba types. Loops of 16 or 32 are too short for its vectoriser.

An index is a tuple, and names the first of `LANES` neighbouring elements. Nothing checks bounds.
A *stack* is `STACK` registers from rows that lie above each other. Working on them together hides
the wait for each result. Beside a stack, a register or a number stands for as many copies.
"""

import itertools
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from w2vjax.caching.compiling import kernel as kernel
from w2vjax.kernels import emitting
from w2vjax.kernels.emitting import FLOAT, INT16, INT32, REGISTER, instruction, intrinsic
from w2vjax.kernels.emitting import LANES as LANES
from w2vjax.kernels.inlining import helper as helper

STACK = 4
_ROUNDER = 1.5 * 2**23  # Adding this leaves the nearest integer in a float's low bits.


class _Floats(types.Type):
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(name=f"float32x{lanes}")


floats, _stack = _Floats(LANES), _Floats(STACK * LANES)


@register_model(_Floats)
class _FloatsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, ir.VectorType(FLOAT, numba_type.lanes))


def _lanewise(emit: Callable[..., Any], *operands: Any, least: _Floats = floats) -> Any:
    kinds = tuple(kind if isinstance(kind, _Floats) else types.float32 for kind in operands)
    result = _stack if _stack in kinds else least

    def on_registers(builder: Any, *values: Any) -> Any:
        return emit(builder, *(emitting.spread(builder, x, result.lanes) for x in values))

    return instruction(result, kinds, on_registers)


@intrinsic
def spread(_: Any, value: Any) -> Any:
    return _lanewise(lambda _, register: register, value)


@intrinsic
def stacked(_: Any, value: Any) -> Any:
    return _lanewise(lambda _, registers: registers, value, least=_stack)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """From an array of float32 or of integers."""

    def emit(builder: Any, at: Any, index: Any) -> Any:
        emitting.keep_loop_rolled(builder)
        address = at(*index)
        loaded = emitting.load(builder, address, address.type.pointee)
        return loaded if array.dtype == types.float32 else builder.sitofp(loaded, REGISTER)

    return instruction(floats, (array, index), emit)


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """A register or a stack, to an array of float32."""

    def emit(builder: Any, at: Any, index: Any, value: Any) -> None:
        for each, to in zip(_registers(builder, value), _below(builder, at, index), strict=False):
            emitting.store(builder, to, each)

    return instruction(types.void, (array, index, value), emit)


@intrinsic
def load_stack(_: Any, array: Any, index: Any) -> Any:
    def emit(builder: Any, at: Any, index: Any) -> Any:
        emitting.keep_loop_rolled(builder)
        rows = itertools.islice(_below(builder, at, index), STACK)
        return _joined(builder, [emitting.load(builder, x) for x in rows])

    return instruction(_stack, (array, index), emit)


@intrinsic
def spread_stack(_: Any, array: Any, start: Any) -> Any:
    """Each register is full of one of the numbers from `array[start]` on."""

    def emit(builder: Any, at: Any, start: Any) -> Any:
        numbers = [builder.load(x) for x in emitting.following(builder, at(start), STACK)]
        if array.dtype != types.float32:
            numbers = [builder.sitofp(number, FLOAT) for number in numbers]
        return _joined(builder, [emitting.spread(builder, number) for number in numbers])

    return instruction(_stack, (array, types.intp), emit)


def _below(builder: Any, at: Any, index: list[Any]) -> Any:
    """The address of `index`, and then those in the next rows."""
    yield (address := at(*index))
    while True:
        yield (address := builder.gep(address, [at.row_size()]))


def _joined(builder: Any, registers: list[Any]) -> Any:
    while len(registers) > 1:
        lanes = list(range(2 * registers[0].type.count))
        two = zip(registers[::2], registers[1::2], strict=True)
        registers = [emitting.shuffle(builder, *each, lanes) for each in two]
    return registers[0]


def _registers(builder: Any, value: Any) -> list[Any]:
    if value.type.count == LANES:
        return [value]
    starts = range(0, value.type.count, LANES)
    return [emitting.part(builder, value, range(start, start + LANES)) for start in starts]


def _as_halves(builder: Any, value: Any) -> list[Any]:
    """Each register as twice as many int16, of which the even ones are the rounded floats."""
    rounded = builder.fadd(value, emitting.spread(builder, FLOAT(_ROUNDER), value.type.count))
    halves = ir.VectorType(INT16, 2 * LANES)
    return [builder.bitcast(register, halves) for register in _registers(builder, rounded)]


@intrinsic
def store_rounded(_: Any, array: Any, index: Any, value: Any) -> Any:
    """A register or a stack as int16, in whose range the values must be."""

    def emit(builder: Any, at: Any, index: Any, value: Any) -> None:
        for halves, to in zip(_as_halves(builder, value), _below(builder, at, index), strict=False):
            emitting.store(builder, to, emitting.part(builder, halves, range(0, 2 * LANES, 2)))

    return instruction(types.void, (array, index, value), emit)


@intrinsic
def store_pairs(_: Any, array: Any, index: Any, value: Any) -> Any:
    """As `store_rounded`, but each row of the int32 `array` takes two registers' lanes in turn."""
    order = [start + lane for lane in range(0, 2 * LANES, 2) for start in (0, 2 * LANES)]

    def emit(builder: Any, at: Any, index: Any, value: Any) -> None:
        halves = _as_halves(builder, value)
        for *two, to in zip(halves[::2], halves[1::2], _below(builder, at, index), strict=False):
            emitting.store(builder, to, emitting.shuffle(builder, two[0], two[1], order))

    return instruction(types.void, (array, index, _stack), emit)


@intrinsic
def add_rounded(_: Any, integers: Any, index: Any, value: Any) -> Any:
    """Stores a row of int32 plus the floats in another. `index` has both rows and the column."""

    def emit(builder: Any, at: Any, index: Any, value: Any) -> None:
        old, new, column = index
        emitting.add_rounded(builder, at(old, column), at(new, column), value)

    return instruction(types.void, (integers, index, floats), emit)


@intrinsic
def sum_of_rows(_: Any, matrix: Any, rows: Any, place: Any) -> Any:
    """`matrix[rows[:count], column:].sum(0)`. A sum of int32 is exact until it is made a float.

    `place` is the count and the column.
    """
    is_float = matrix.dtype == types.float32

    def emit(builder: Any, at: Any, rows: Any, place: Any) -> Any:
        element, add = (FLOAT, builder.fadd) if is_float else (INT32, builder.add)
        summed = cgutils.alloca_once_value(builder, ir.VectorType(element, LANES)(None))
        with cgutils.for_range(builder, place[0]) as loop:
            emitting.keep_loop_rolled(builder)
            row = builder.sext(builder.load(rows(loop.index)), loop.index.type)
            added = emitting.load(builder, at(row, place[1]), element)
            builder.store(add(builder.load(summed), added), summed)
        return builder.load(summed) if is_float else builder.sitofp(builder.load(summed), REGISTER)

    return instruction(floats, (matrix, rows, place), emit)


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """The index may lie outside the array."""
    return instruction(types.void, (array, index), lambda b, at, i: emitting.prefetch(b, at(*i)))


@intrinsic
def fetch_and_add(_: Any, counters: Any, index: Any, value: Any) -> Any:
    """In one step, which no other thread can come between."""

    def emit(builder: Any, at: Any, index: Any, value: Any) -> Any:
        return builder.atomic_rmw("add", at(*index), value, "monotonic")

    return instruction(types.int32, (counters, index, types.int32), emit)


@intrinsic
def matches(_: Any, integers: Any, index: Any, wanted: Any) -> Any:
    """1 in the lanes where the integer array holds `wanted`, and 0 elsewhere."""

    def emit(builder: Any, at: Any, index: Any, wanted: Any) -> Any:
        emitting.keep_loop_rolled(builder)
        held = emitting.load(builder, at(*index), wanted.type)
        is_equal = builder.icmp_signed("==", held, emitting.spread(builder, wanted))
        return builder.uitofp(is_equal, REGISTER)

    return instruction(floats, (integers, index, integers.dtype), emit)


@intrinsic
def where_equal(_: Any, first: Any, second: Any, value: Any) -> Any:
    """`value` in those lanes, and 0 in the others."""

    def emit(builder: Any, first: Any, second: Any, value: Any) -> Any:
        return builder.select(builder.fcmp_ordered("==", first, second), value, value.type(None))

    return _lanewise(emit, first, second, value)


def _choice(comparison: str) -> Callable[..., Any]:
    return lambda builder, x, y: builder.select(builder.fcmp_ordered(comparison, x, y), x, y)


def _reduction(combine: Callable[..., Any]) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        while (half := value.type.count // 2) > 0:
            halves = (emitting.part(builder, value, range(i, i + half)) for i in (0, half))
            value = combine(builder, *halves)
        return builder.extract_element(value, INT32(0))

    return intrinsic(lambda _, value: instruction(types.float32, (value,), emit))


total, greatest = _reduction(ir.IRBuilder.fadd), _reduction(_choice(">"))


@intrinsic
def sum_of_stack(_: Any, value: Any) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        first, second, third, fourth = _registers(builder, value)
        return builder.fadd(builder.fadd(first, second), builder.fadd(third, fourth))

    return instruction(floats, (_stack,), emit)


@intrinsic
def any_above_zero(_: Any, value: Any) -> Any:
    def emit(builder: Any, register: Any) -> Any:
        is_above = builder.fcmp_ordered(">", register, REGISTER(None))
        lanes = builder.bitcast(is_above, ir.IntType(LANES))
        return builder.icmp_unsigned("!=", lanes, lanes.type(0))

    return instruction(types.boolean, (floats,), emit)


@intrinsic
def multiply_add(_: Any, first: Any, second: Any, addend: Any) -> Any:
    return _lanewise(lambda b, *x: emitting.call_on_floats(b, "fmuladd", *x), first, second, addend)


@intrinsic
def maximum(_: Any, first: Any, second: Any) -> Any:
    return _lanewise(_choice(">"), first, second)


@intrinsic
def minimum(_: Any, first: Any, second: Any) -> Any:
    return _lanewise(_choice("<"), first, second)


@intrinsic
def copysign(_: Any, size: Any, sign: Any) -> Any:
    return _lanewise(lambda b, *two: emitting.call_on_floats(b, "copysign", *two), size, sign)


def _number_choice(comparison: str) -> Any:
    """In place of `min` or `max`, which numba compiles anew for each type. It keeps the first's."""

    @intrinsic
    def choose(_: Any, first: Any, second: Any) -> Any:
        def emit(builder: Any, *two: Any) -> Any:
            if isinstance(first, types.Float):
                return _choice(comparison)(builder, *two)
            compare = builder.icmp_signed if first.signed else builder.icmp_unsigned
            return builder.select(compare(comparison, *two), *two)

        return instruction(first, (first, first), emit)

    return choose


lesser, greater = _number_choice("<"), _number_choice(">")


def _define_operator(python_operator: Any, emit: Callable[..., Any]) -> None:
    def signature(left: Any, right: Any) -> Any:
        is_ours = isinstance(left, _Floats) or isinstance(right, _Floats)
        return _lanewise(emit, left, right)[0] if is_ours else None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _lanewise(emit, *signature.args)[1](context, builder, signature, values)

    type_callable(python_operator)(lambda _: signature)
    for kinds in [(_Floats, _Floats), (_Floats, types.float32), (types.float32, _Floats)]:
        lower_builtin(python_operator, *kinds)(generate)


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)
