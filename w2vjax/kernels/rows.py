"""Rows of floats, each a whole number of cache lines."""

import math
from typing import Any

import numpy as np
import numpy.typing as npt
from numba import types
from numba.core import cgutils

from w2vjax.kernels import simd
from w2vjax.kernels.simd import LANES, helper, intrinsic

LINE = 16  # The numbers in a cache line, which is whole registers on every processor.
STRIP = 8  # The rows that blocks of instructions work on at once.
_GAP = 2048


def aligned_zeros(*shape: int, dtype: npt.DTypeLike = np.float32) -> np.ndarray:
    """An array that starts on a cache line, and is too far from the next to be fetched with it."""
    memory = np.zeros(math.prod(shape) + _GAP, dtype)
    start = -memory.ctypes.data % 64 // memory.itemsize
    return memory[start : start + math.prod(shape)].reshape(shape)


@helper
def dot_rows(first: np.ndarray, i: int, second: np.ndarray, j: int) -> float:
    """`first[i] @ second[j]`."""
    sums = simd.spread(0)
    for column in range(0, first.shape[1], LANES):
        sums = simd.multiply_add(
            simd.load(first, (i, column)), simd.load(second, (j, column)), sums
        )
    return simd.total(sums)


@intrinsic
def square_rows(_: Any, out: Any, matrix: Any, place: Any) -> Any:
    """The squared norms of a strip, which share their last additions. `place`: top and width."""

    def emit(builder: Any, out: Any, matrix: Any, place: Any) -> None:
        top, width = place
        rows = simd.emit_range(builder, top, STRIP)
        cells = [cgutils.alloca_once_value(builder, simd.REGISTER(None)) for _ in rows]
        with cgutils.for_range_slice(builder, top.type(0), width, top.type(LANES)) as (column, _):
            for row, cell in zip(rows, cells, strict=True):
                x = simd.emit_load(builder, matrix(row, column))
                builder.store(simd.emit_multiply_add(builder, x, x, builder.load(cell)), cell)
        sums = [builder.load(cell) for cell in cells]
        for _ in range(LANES.bit_length() - 1):
            twos = (sums[i : i + 2] for i in range(0, len(sums), 2))
            sums = [builder.fadd(*simd.emit_evens_and_odds(builder, *two)) for two in twos]
        simd.emit_store(builder, out(top), *sums)

    return simd.instruction(types.void, (out, matrix, place), emit)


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
    for column in range(0, matrix.shape[1], LINE):
        simd.prefetch(matrix, (i, column))
