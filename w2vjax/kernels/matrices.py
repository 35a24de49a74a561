"""Products of small matrices in 16-bit integers, which x86 multiplies twice as fast as floats.

The instruction multiplies a pair of integers by another pair and adds the results. In a left factor
the pairs are neighbours in a row, as in any int16 array. A right factor is an int32 array that
holds two rows in each of its own. A *block* of a product is worked out wholly in registers.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from w2vjax.kernels import emitting, requests, simd
from w2vjax.kernels.emitting import AVX2, INT16, INT32, REGISTER, WIDE, instruction, intrinsic
from w2vjax.kernels.quantising import emit_rows
from w2vjax.kernels.rows import STRIP
from w2vjax.kernels.simd import LANES, helper

_HALF_STRIP = STRIP // 2
_WIDEST = 4 if WIDE else 2  # Half a strip of so many registers leaves room for the operands.
_PAIR_HEIGHT = STRIP if WIDE else _HALF_STRIP  # Likewise, the rows of two registers.
_SUMS = ir.VectorType(INT32, LANES)


class Slots(NamedTuple):
    """A tile's rows of one table, and where their gradients go. Starts are flat indices."""

    starts: np.ndarray  # Of the quantised rows.
    units: np.ndarray  # Theirs.
    limits: np.ndarray  # See `sums.limit_of`.
    old_starts: np.ndarray  # Of the sums; see `sums.take_place`.
    new_starts: np.ndarray


class Left(NamedTuple):
    """A left factor, whose pair p of row i is at the flat index `i * row_stride + p * stride`."""

    pairs: np.ndarray
    row_stride: int
    stride: int


@helper
def within_reach(top: int, size: int, reach: int) -> tuple[int, int]:
    """The whole registers of a strip's `size` columns that may count.

    In the first `size` rows, entries more than `reach` from the diagonal do not.
    """
    if top >= size:
        return 0, size
    end = simd.lesser(top + STRIP + reach + LANES - 1, size)
    return simd.greater(top - reach, 0) & -LANES, end & -LANES


@helper
def score_rows(
    out: np.ndarray,
    table: np.ndarray,
    targets: Slots,
    count: int,
    right: np.ndarray,
    right_units: np.ndarray,
    reach: int,
    queue: np.ndarray,
) -> None:
    """Sets `out` to the first `count` targets times `right`, where it is `within_reach`."""
    given = out, table, targets.starts, targets.units, right, right_units, queue
    for top in range(0, count, STRIP):
        side, end = within_reach(top, out.shape[1], reach)
        while side + LANES < end:
            for row in range(top, top + STRIP, _PAIR_HEIGHT):
                _score_wide(given, (row, side, table.shape[1] >> 1))
            side += 2 * LANES
        if side < end:
            _score_narrow(given, (top, side, table.shape[1] >> 1))


@helper
def add_product(
    integers: np.ndarray,
    slots: Slots,
    shape: tuple[int, int],
    left: Left,
    right: np.ndarray,
    scale: np.float32,
    reach: int,
    queue: np.ndarray,
) -> None:
    """Adds `scale * limits * left @ right` to the slots' sums. `shape` is that of `left`."""
    for slot in range(shape[0]):
        slots.limits[np.uint64(slot)] *= scale
    given = integers, slots, left, right, queue
    columns = integers.shape[1]
    wide_columns = columns & -_WIDEST * LANES
    for top in range(0, shape[0], STRIP):
        for row in range(top, top + STRIP, _HALF_STRIP):
            ranges = _ranges(shape, row, row + _HALF_STRIP, reach)
            for side in range(0, wide_columns, _WIDEST * LANES):
                _add_wide(given, (row, side), ranges)
        if WIDE:
            ranges = _ranges(shape, top, top + STRIP, reach)
            for side in range(wide_columns, columns, LANES):
                _add_narrow(given, (top, side), ranges)


@helper
def _ranges(shape: tuple[int, int], top: int, bottom: int, reach: int) -> tuple[int, ...]:
    """The pairs to sum over for some rows: those of the square within reach, and all after it."""
    square = simd.lesser(shape[0], shape[1]) >> 1 if top < shape[1] else 0
    stop = simd.lesser(square, bottom + reach + 1 >> 1)
    return simd.lesser(simd.greater(top - reach >> 1, 0), stop), stop, square, shape[1] >> 1


def _scoring_block(height: int, registers: int) -> Any:
    def emit(builder: Any, given: Any, place: Any) -> None:
        (out, table, starts, units, right, right_units, queue), (top, side, pairs) = given, place
        rows = emit_rows(builder, table, starts, top, height, top.type(0))
        rows = [builder.bitcast(row, INT32.as_pointer()) for row in rows]
        left, ranges = (rows, top.type(1)), [top.type(0), pairs]
        block = _emit_block(builder, left, (right, side, registers), ranges, queue)
        scales = emitting.following(builder, right_units(side), registers, LANES)
        scales = [emitting.load(builder, address) for address in scales]
        for i, sums in zip(emitting.counting(builder, top, height), block, strict=True):
            unit = emitting.spread(builder, builder.load(units(i)))
            addresses = emitting.following(builder, out(i, side), registers, LANES)
            for to, scale, value in zip(addresses, scales, sums, strict=True):
                emitting.store(builder, to, builder.fmul(builder.fmul(value, scale), unit))

    return intrinsic(lambda _, given, place: instruction(types.void, (given, place), emit))


def _adding_block(height: int, registers: int) -> Any:
    def emit(builder: Any, given: Any, place: Any, ranges: Any) -> None:
        integers, (_, _, limits, *starts), (pairs, row_stride, stride), right, queue = given
        top, side = place
        rows = emitting.counting(builder, top, height)
        left = [pairs(builder.mul(i, row_stride)) for i in rows], stride
        block = _emit_block(builder, left, (right, side, registers), ranges, queue)
        for i, sums in zip(rows, block, strict=True):
            factor = emitting.spread(builder, builder.load(limits(i)))
            both = (emit_rows(builder, integers, each, i, 1, side)[0] for each in starts)
            old, new = (emitting.following(builder, row, registers, LANES) for row in both)
            for source, to, value in zip(old, new, sums, strict=True):
                emitting.add_rounded(builder, source, to, builder.fmul(value, factor))

    @intrinsic
    def block(_: Any, given: Any, place: Any, ranges: Any) -> Any:
        return instruction(types.void, (given, place, ranges), emit)

    return block


_score_wide, _score_narrow = _scoring_block(_PAIR_HEIGHT, 2), _scoring_block(STRIP, 1)
_add_wide, _add_narrow = _adding_block(_HALF_STRIP, _WIDEST), _adding_block(STRIP, 1)


def _emit_block(builder: Any, left: Any, right: Any, ranges: list[Any], queue: Any) -> list[Any]:
    """Its registers as floats, by row. Meanwhile it works off some of the `queue`.

    `left` is its rows' addresses and the stride between pairs. `right` is the factor, the block's
    side and its registers. `ranges` has the start and stop of each range of pairs to sum over.
    """
    (rows, stride), (factor_at, side, registers) = left, right
    zero = _SUMS(None)
    sums = [[cgutils.alloca_once_value(builder, zero) for _ in range(registers)] for _ in rows]
    for start, stop in zip(ranges[::2], ranges[1::2], strict=True):
        serve = requests.emit_serving(builder, queue, start, stop)
        with cgutils.for_range(builder, stop, start) as loop:
            serve(loop.index)
            addresses = emitting.following(builder, factor_at(loop.index, side), registers, LANES)
            factors = [emitting.load(builder, address, INT32) for address in addresses]
            offset = builder.mul(loop.index, stride)
            for row, of_row in zip(rows, sums, strict=True):
                pair = emitting.spread(builder, builder.load(builder.gep(row, [offset])))
                for held, factor in zip(of_row, factors, strict=True):
                    products = _emit_pair_products(builder, pair, factor)
                    builder.store(builder.add(builder.load(held), products), held)
    return [[builder.sitofp(builder.load(held), REGISTER) for held in row] for row in sums]


def _emit_pair_products(builder: Any, *factors: Any) -> Any:
    integers = [builder.bitcast(factor, ir.VectorType(INT16, 2 * LANES)) for factor in factors]
    if AVX2:
        name = "llvm.x86.avx512.pmaddw.d.512" if WIDE else "llvm.x86.avx2.pmadd.wd"
        return emitting.call(builder, name, _SUMS, *integers)

    def product(*operands: Any) -> Any:
        return builder.mul(*(builder.sext(operand, _SUMS) for operand in operands))

    parts = (emitting.evens_and_odds(builder, operand) for operand in integers)
    return builder.add(*map(product, *parts))
