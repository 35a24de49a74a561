"""Turns floats into the factors that `matrices` multiplies. Heights are whole strips."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils

from w2vjax.kernels import emitting, simd
from w2vjax.kernels.emitting import INT16, INT32, instruction, intrinsic
from w2vjax.kernels.rows import LINE, STRIP, aligned_zeros
from w2vjax.kernels.simd import LANES, helper, kernel

TINY = np.float32(1e-12)


class Quantised(NamedTuple):
    """A copy of a table in 16 bits: its row i is about `integers[i] * units[i]`."""

    levels: np.float32  # The greatest integer.
    integers: np.ndarray
    units: np.ndarray


def new_quantised(rows: int, columns: int, depth: int) -> Quantised:
    """No sum of `depth` products of two such integers overflows 32 bits."""
    levels = np.float32(math.isqrt(2**31 // depth) - 1)
    return Quantised(levels, aligned_zeros(rows, columns, dtype=np.int16), aligned_zeros(rows))


def padded_width(columns: int) -> int:
    """The columns that pairing reads, of a matrix with whole cache lines of floats."""
    return columns + columns % (2 * LINE)


@kernel
def quantise_all(out: Quantised, matrix: np.ndarray) -> None:
    for row in range(len(out.units)):
        quantise_row(out, matrix, row)


@helper
def quantise_row(out: Quantised, matrix: np.ndarray, row: int) -> None:
    largest = simd.spread(0)
    for column in range(0, matrix.shape[1], LANES):
        largest = simd.maximum(simd.copysign(simd.load(matrix, (row, column)), 1), largest)
    unit = simd.greater(simd.greatest(largest), TINY) / out.levels
    out.units[np.uint64(row)], inverse = unit, np.float32(1) / unit
    for column in range(0, matrix.shape[1], LANES):
        simd.store_rounded(out.integers, (row, column), simd.load(matrix, (row, column)) * inverse)


@helper
def pair_rows(out: np.ndarray, matrix: np.ndarray, starts: np.ndarray, count: int) -> None:
    """Makes the `count` rows that begin at the flat indices `starts` a right factor."""
    for top in range(0, count, STRIP):
        _pair_strip(out, matrix, starts, (top, out.shape[1] // (2 * LANES)))


@helper
def pair_columns(out: np.ndarray, matrix: np.ndarray, starts: np.ndarray) -> None:
    """Makes the transpose of such rows a right factor, in whole squares of `LANES` pairs."""
    for top in range(0, len(starts), LANES):
        for pair in range(0, len(out), LANES):
            _transpose_square(out, matrix, starts, (top, pair))


def emit_rows(builder: Any, matrix: Any, starts: Any, top: Any, count: int, side: Any) -> list[Any]:
    """The addresses of the column `side` in the rows that begin at `starts[top : top + count]`."""
    first = matrix(side)
    offsets = map(builder.load, emitting.following(builder, starts(top), count))
    return [builder.gep(first, [offset]) for offset in offsets]


@intrinsic
def _pair_strip(_: Any, out: Any, matrix: Any, starts: Any, place: Any) -> Any:
    def emit(builder: Any, out: Any, matrix: Any, starts: Any, place: Any) -> None:
        (top, pieces), index = place, cgutils.intp_t
        rows = emit_rows(builder, matrix, starts, top, STRIP, index(0))
        pairs = emitting.counting(builder, builder.lshr(top, index(1)), STRIP // 2)
        with cgutils.for_range(builder, pieces) as loop:
            emitting.keep_loop_rolled(builder)
            side = builder.mul(loop.index, index(2 * LANES))
            held = [emitting.load(builder, builder.gep(x, [side]), INT16, 2 * LANES) for x in rows]
            for pair, upper, lower in zip(pairs, held[::2], held[1::2], strict=True):
                addresses = emitting.following(builder, out(pair, side), 2, LANES)
                for to, value in zip(
                    addresses, emitting.zipped(builder, upper, lower), strict=True
                ):
                    emitting.store(builder, to, value)

    return instruction(types.void, (out, matrix, starts, place), emit)


@intrinsic
def _transpose_square(_: Any, out: Any, matrix: Any, starts: Any, place: Any) -> Any:
    def emit(builder: Any, out: Any, matrix: Any, starts: Any, place: Any) -> None:
        emitting.keep_loop_rolled(builder)
        top, pair = place
        rows = emit_rows(builder, matrix, starts, top, LANES, builder.add(pair, pair))
        held = [emitting.load(builder, row, INT32) for row in rows]
        # Zipping the two halves together log2(LANES) times is a transposition.
        for _ in range(LANES.bit_length() - 1):
            halves = zip(held[: LANES // 2], held[LANES // 2 :], strict=True)
            held = [each for two in halves for each in emitting.zipped(builder, *two)]
        for i, row in zip(emitting.counting(builder, pair, LANES), held, strict=True):
            emitting.store(builder, out(i, top), row)

    return instruction(types.void, (out, matrix, starts, place), emit)
