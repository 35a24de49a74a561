"""Turns floats into the factors that `matrices` multiplies. Heights are whole strips."""

from typing import Any

import numpy as np
from numba import types

from w2vjax.kernels import simd
from w2vjax.kernels.rows import LINE, STRIP
from w2vjax.kernels.simd import INT16, INT32, LANES, emit_range, helper, intrinsic


def padded_width(columns: int) -> int:
    """The columns that `pair_columns` needs, for a matrix with whole cache lines of floats."""
    return columns + columns % (2 * LINE)


@helper
def quantise(out: np.ndarray, matrix: np.ndarray, rows: np.ndarray) -> float:
    """Fills the int16 `out` with `matrix[rows]` in multiples of a unit, which it returns.

    The unit is the least with which no product of two such matrices can overflow 32 bits.
    """
    largest = simd.spread(1e-12)
    for top in range(0, len(rows), 4):
        four = _four(rows, top, len(matrix))
        for column in range(0, matrix.shape[1], LANES):
            of_four = simd.spread(0)
            for row in four:
                of_four = simd.maximum(simd.copysign(simd.load(matrix, (row, column)), 1), of_four)
            largest = simd.maximum(of_four, largest)
    levels = np.sqrt(2**31 / max(len(rows), matrix.shape[1])) - 1
    unit = simd.greatest(largest) / levels
    for top in range(0, len(rows), 4):
        four = _four(rows, top, len(matrix))
        for column in range(0, matrix.shape[1], LANES):
            for i, row in enumerate(four):
                simd.store(out, (top + i, column), simd.load(matrix, (row, column)) * (1 / unit))
    return unit


@helper
def _four(rows: np.ndarray, top: int, height: int) -> tuple[Any, ...]:
    def at(i: int) -> Any:  # Unsigned, the row -1 is past the last.
        return min(np.uint32(rows[np.uint64(top + i)]), np.uint32(height - 1))

    return at(0), at(1), at(2), at(3)


@helper
def pair_rows(out: np.ndarray, matrix: np.ndarray) -> None:
    """Makes an int16 matrix a right factor. `out.T` is then its transpose as a left factor."""
    for top in range(0, len(matrix), STRIP):
        for column in range(0, out.shape[1], LANES):
            _pair_block(out, matrix, (top, column))


@helper
def pair_columns(out: np.ndarray, matrix: np.ndarray) -> None:
    """Makes the transpose of an int16 matrix a right factor, in whole squares of `LANES` pairs."""
    for row in range(0, len(matrix), LANES):
        for pair in range(0, len(out), LANES):
            _transpose_block(out, matrix, (row, pair))


@intrinsic
def _pair_block(_: Any, out: Any, matrix: Any, place: Any) -> Any:
    order = [start + i for i in range(LANES) for start in (0, LANES)]

    def emit(builder: Any, out: Any, matrix: Any, place: Any) -> None:
        top, side = place
        indices = emit_range(builder, top, STRIP)
        rows = [simd.emit_load(builder, matrix(i, side), INT16) for i in indices]
        pairs = emit_range(builder, builder.lshr(top, top.type(1)), len(rows) // 2)
        for i, upper, lower in zip(pairs, rows[::2], rows[1::2], strict=True):
            simd.emit_store(builder, out(i, side), simd.emit_shuffle(builder, upper, lower, order))

    return simd.instruction(types.void, (out, matrix, place), emit)


@intrinsic
def _transpose_block(_: Any, out: Any, matrix: Any, place: Any) -> Any:
    half = LANES // 2
    zips = [[lane for i in range(half) for lane in (s + i, s + i + LANES)] for s in (0, half)]

    def emit(builder: Any, out: Any, matrix: Any, place: Any) -> None:
        top, pair = place
        side = builder.add(pair, pair)
        indices = emit_range(builder, top, LANES)
        rows = [simd.emit_load(builder, matrix(i, side), INT32) for i in indices]
        # Zipping the two halves together log2(LANES) times is a transposition.
        for _ in range(LANES.bit_length() - 1):
            halves = zip(rows[:half], rows[half:], strict=True)
            rows = [simd.emit_shuffle(builder, *two, order) for two in halves for order in zips]
        for i, row in zip(emit_range(builder, pair, LANES), rows, strict=True):
            simd.emit_store(builder, out(i, top), row)

    return simd.instruction(types.void, (out, matrix, place), emit)
