"""Rows of floats, each a whole number of cache lines."""

import math
from typing import Any

import numpy as np
import numpy.typing as npt
from numba import types
from numba.core import cgutils

from w2vjax.kernels import emitting, simd
from w2vjax.kernels.emitting import instruction, intrinsic
from w2vjax.kernels.simd import LANES, helper

LINE = 16  # The numbers in a cache line, which is whole registers on every processor.
STRIP = 8  # The rows that blocks of instructions work on at once.
_GAP = 2048
_LINE_BYTES = 64


def whole_lines(width: int) -> int:
    return width + -width % LINE


def aligned_zeros(*shape: int, dtype: npt.DTypeLike = np.float32) -> np.ndarray:
    """An array that starts on a cache line, and is too far from the next to be fetched with it."""
    memory = np.zeros(math.prod(shape) + _GAP, dtype)
    start = -memory.ctypes.data % 64 // memory.itemsize
    return memory[start : start + math.prod(shape)].reshape(shape)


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
    for offset in range(0, matrix.strides[0], _LINE_BYTES):
        _prefetch_byte(matrix, i * matrix.strides[0] + offset)


@intrinsic
def _prefetch_byte(_: Any, array: Any, offset: Any) -> Any:
    def emit(builder: Any, at: Any, offset: Any) -> None:
        first = builder.bitcast(at(offset.type(0)), cgutils.voidptr_t)
        emitting.prefetch(builder, builder.gep(first, [offset]))

    return instruction(types.void, (array, types.intp), emit)
