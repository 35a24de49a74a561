"""Rows of floats, each a whole number of cache lines."""

import math

import numpy as np
import numpy.typing as npt

from w2vjax.kernels import simd
from w2vjax.kernels.simd import LANES, helper

LINE = 16  # The numbers in a cache line, which is whole registers on every processor.
STRIP = 8  # The rows that blocks of instructions work on at once.
_GAP = 2048


def whole_lines(width: int) -> int:
    return width + -width % LINE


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
