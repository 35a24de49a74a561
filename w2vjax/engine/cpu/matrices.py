"""Products of matrices so small that a BLAS call would spend its time packing them."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils

from w2vjax.engine.cpu import simd
from w2vjax.engine.cpu.simd import LANES, helper, intrinsic

ROW_MULTIPLE = 8
COLUMN_MULTIPLE = 16  # A cache line, and whole registers on every processor.
_BLOCK_REGISTERS = 4 if simd.WIDE else 2  # Four rows of them leave room for the operands.


def aligned_zeros(*shape: int) -> np.ndarray:
    """A float32 array that starts on a cache line."""
    memory = np.zeros(math.prod(shape) + COLUMN_MULTIPLE, np.float32)
    start = -memory.ctypes.data % 64 // memory.itemsize
    return memory[start : start + math.prod(shape)].reshape(shape)


def _block_product(rows: int, registers: int) -> Any:
    """An instruction that computes one block of `left @ right` wholly in registers.

    `place` is the block's top and side. `ranges` has the start and stop of each range to sum over.
    """

    def emit(builder: Any, out: Any, left: Any, right: Any, place: Any, ranges: Any) -> None:
        top, side = place
        row_indices = [builder.add(top, top.type(i)) for i in range(rows)]
        column_indices = [builder.add(side, side.type(j * LANES)) for j in range(registers)]
        sums = [
            [cgutils.alloca_once_value(builder, simd.REGISTER(None)) for _ in column_indices]
            for _ in row_indices
        ]
        for start, stop in zip(ranges[::2], ranges[1::2], strict=True):
            with cgutils.for_range(builder, stop, start) as loop:
                factors = [simd.emit_load(builder, right(loop.index, j)) for j in column_indices]
                for i, row in zip(row_indices, sums, strict=True):
                    weight = simd.emit_spread(builder, builder.load(left(i, loop.index)))
                    for factor, cell in zip(factors, row, strict=True):
                        added = simd.emit_multiply_add(builder, weight, factor, builder.load(cell))
                        builder.store(added, cell)
        for i, row in zip(row_indices, sums, strict=True):
            for j, cell in zip(column_indices, row, strict=True):
                simd.emit_store(builder, out(i, j), builder.load(cell))

    @intrinsic
    def block(_: Any, out: Any, left: Any, right: Any, place: Any, ranges: Any) -> Any:
        return simd.instruction(types.void, (out, left, right, place, ranges), emit)

    return block


_wide_block = _block_product(4, _BLOCK_REGISTERS)
_medium_block = _block_product(ROW_MULTIPLE, _BLOCK_REGISTERS // 2)
_narrow_block = _block_product(ROW_MULTIPLE, 1)


@helper
def multiply(out: np.ndarray, left: np.ndarray, right: np.ndarray, reach: int) -> None:
    """`out[:] = left @ right`. Only `left` may be a transposed view.

    In the leading square of `left`, entries more than `reach` from the diagonal may be skipped.
    """
    rows, columns = out.shape
    square = min(rows, len(right))
    wide_columns = columns - columns % (_BLOCK_REGISTERS * LANES)
    for column in range(0, wide_columns, _BLOCK_REGISTERS * LANES):
        for row in range(0, rows, 4):
            start, stop = band(row, 4, reach, square)
            _wide_block(out, left, right, (row, column), (start, stop, square, len(right)))
    for row in range(0, rows if wide_columns < columns else 0, ROW_MULTIPLE):
        start, stop = band(row, ROW_MULTIPLE, reach, square)
        _strip(out, left, right, row, wide_columns, columns, (start, stop, square, len(right)))


@helper
def multiply_rows(
    out: np.ndarray, left: np.ndarray, right: np.ndarray, top: int, reach: int
) -> None:
    """`ROW_MULTIPLE` rows of `left @ right`. In the leading square, only those within `reach`."""
    start, stop = band(top, ROW_MULTIPLE, reach, out.shape[1])
    _strip(out, left, right, top, start - start % LANES, stop, (0, len(right)))


@helper
def _strip(
    out: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    top: int,
    side: int,
    stop: int,
    ranges: Any,
) -> None:
    """`ROW_MULTIPLE` rows of the product, from the column `side` to at least `stop`."""
    while side + (_BLOCK_REGISTERS // 2 - 1) * LANES < stop:
        _medium_block(out, left, right, (top, side), ranges)
        side += _BLOCK_REGISTERS // 2 * LANES
    if side < stop:
        _narrow_block(out, left, right, (top, side), ranges)


@helper
def band(top: int, height: int, reach: int, square: int) -> tuple[int, int]:
    """The columns of a square that are within `reach` of its diagonal. Rows below have all."""
    if top >= square:
        return 0, square
    return max(0, top - reach), min(square, top + height + reach)


@intrinsic
def _transpose_block(_: Any, out: Any, matrix: Any, place: Any) -> Any:
    half = LANES // 2
    zips = [[lane for i in range(half) for lane in (s + i, s + i + LANES)] for s in (0, half)]

    def emit(builder: Any, out: Any, matrix: Any, place: Any) -> None:
        top, side = place
        rows = [
            simd.emit_load(builder, matrix(builder.add(top, top.type(i)), side))
            for i in range(LANES)
        ]
        # Zipping the two halves together log2(LANES) times is a transposition.
        for _ in range(LANES.bit_length() - 1):
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [simd.emit_shuffle(builder, *pair, order) for pair in pairs for order in zips]
        for i, row in enumerate(rows):
            simd.emit_store(builder, out(builder.add(side, side.type(i)), top), row)

    return simd.instruction(types.void, (out, matrix, place), emit)


@helper
def transpose(out: np.ndarray, matrix: np.ndarray) -> None:
    for row in range(0, matrix.shape[0], LANES):
        for column in range(0, matrix.shape[1], LANES):
            _transpose_block(out, matrix, (row, column))


@helper
def dot_rows(first: np.ndarray, i: int, second: np.ndarray, j: int) -> float:
    """`first[i] @ second[j]`."""
    sums = simd.spread(0)
    for column in range(0, first.shape[1], LANES):
        sums = simd.multiply_add(
            simd.load(first, (i, column)), simd.load(second, (j, column)), sums
        )
    return simd.total(sums)


@helper
def set_row(out: np.ndarray, i: int, scale: float, source: np.ndarray, j: int) -> None:
    """`out[i] = scale * source[j]`."""
    for column in range(0, out.shape[1], LANES):
        simd.store(out, (i, column), simd.load(source, (j, column)) * scale)


@helper
def add_row(out: np.ndarray, i: int, scale: float, source: np.ndarray, j: int) -> None:
    """`out[i] += scale * source[j]`."""
    for column in range(0, out.shape[1], LANES):
        added = simd.multiply_add(
            scale, simd.load(source, (j, column)), simd.load(out, (i, column))
        )
        simd.store(out, (i, column), added)


@helper
def prefetch_row(matrix: np.ndarray, i: int) -> None:
    for column in range(0, matrix.shape[1], COLUMN_MULTIPLE):
        simd.prefetch(matrix, (i, column))
