"""A queue of cache lines to ask memory for, one in each round of the products' inner loops.

The processor drops requests that come in a burst, or waits for them. A queue is an array of int64:
the place of its next line, that of its end, and then the lines' addresses.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from w2vjax.kernels import emitting
from w2vjax.kernels.emitting import instruction, intrinsic
from w2vjax.kernels.simd import helper

_NEXT, _END, _FIRST = range(3)
_LINE_BYTES = 64
_LINES_AT_ONCE = 8
_ADDRESSES = ir.VectorType(cgutils.intp_t, _LINES_AT_ONCE)


def new_queue(rows: int, row_bytes: int, longest_loop: int) -> np.ndarray:
    lines = rows * (row_bytes // _LINE_BYTES + 2)
    return np.full(_FIRST + lines + longest_loop + 2 * _LINES_AT_ONCE, _FIRST)


@helper
def request_rows(
    queue: np.ndarray, matrix: np.ndarray, rows: np.ndarray, count: int, stride: int
) -> None:
    """Row i starts at the flat index `rows[i] * stride`, which may lie outside the matrix."""
    end, lines = queue[_END], (matrix.strides[0] + _LINE_BYTES - 1) // _LINE_BYTES
    for line in range(lines - 1 & -_LINES_AT_ONCE, -1, -_LINES_AT_ONCE):  # Later ones overwrite.
        for slot in range(count):
            start = rows[np.uint64(slot)] * stride
            _write(queue, matrix, (end + slot * lines + line, start, line, _LINE_BYTES))
    queue[_END] = end + count * lines


@helper
def clear(queue: np.ndarray) -> None:
    queue[_NEXT] = queue[_END] = _FIRST


@helper
def seal(queue: np.ndarray, matrix: np.ndarray, longest_loop: int) -> None:
    """A loop runs on past the end, where it asks for the first line of `matrix` again and again."""
    for place in range(queue[_END], queue[_END] + longest_loop, _LINES_AT_ONCE):
        _write(queue, matrix, (place, 0, 0, 0))


@intrinsic
def _write(_: Any, queue: Any, matrix: Any, numbers: Any) -> Any:
    def emit(builder: Any, queue: Any, matrix: Any, numbers: Any) -> None:
        place, start, line, step = numbers
        start = builder.ptrtoint(matrix(start), start.type)
        start = builder.add(start, builder.mul(line, step))
        start, step = (emitting.spread(builder, x, _LINES_AT_ONCE) for x in (start, step))
        offsets = builder.mul(step, _ADDRESSES(list(range(_LINES_AT_ONCE))))
        emitting.store(builder, queue(place), builder.add(start, offsets))

    return instruction(types.void, (queue, matrix, numbers), emit)


def emit_serving(builder: Any, queue: Any, start: Any, stop: Any) -> Any:
    """Emits code before a loop, and returns what emits the request in its round `index`."""
    place, end = (builder.load(queue(start.type(i))) for i in (_NEXT, _END))
    shift = builder.sub(place, start)
    after = builder.add(shift, stop)
    after = builder.select(builder.icmp_signed("<", after, end), after, end)
    builder.store(after, queue(start.type(_NEXT)))

    def serve(index: Any) -> None:
        address = builder.load(queue(builder.add(shift, index)))
        emitting.prefetch(builder, builder.inttoptr(address, cgutils.voidptr_t))

    return serve
