"""A queue of cache lines to ask memory for, which the products' loops work off one at a time.

The processor drops requests that come in a burst, or waits for them. A queue is an array of int64:
the place of its next line, that of its last, and then the lines' addresses.
"""

from typing import Any

import numpy as np
from numba.core import cgutils

from w2vjax.kernels import simd
from w2vjax.kernels.rows import LINE
from w2vjax.kernels.simd import helper

_NEXT, _LAST, _FIRST = range(3)


def new_queue(rows: int, columns: int) -> np.ndarray:
    return np.full(_FIRST + 1 + rows * columns // LINE, _FIRST)


@helper
def clear(queue: np.ndarray) -> None:
    queue[_NEXT], queue[_LAST] = _FIRST, _FIRST - 1


@helper
def request_row(queue: np.ndarray, matrix: np.ndarray, row: int) -> None:
    start, end = np.int64(matrix.ctypes.data) + np.int64(row) * matrix.strides[0], queue[_LAST] + 1
    for line in range(matrix.shape[1] // LINE):
        queue[np.uint64(end + line)] = start + line * LINE * matrix.itemsize
    queue[_LAST] += matrix.shape[1] // LINE


class Server:
    """Emits the code that works a queue off. At its end, it repeats the last request."""

    def __init__(self, builder: Any, queue: Any) -> None:
        self._builder, self._queue = builder, queue
        self._next, last = (queue(cgutils.intp_t(place)) for place in (_NEXT, _LAST))
        self._place = cgutils.alloca_once_value(builder, builder.load(self._next))
        self._last = builder.load(last)

    def serve_one(self) -> None:
        builder, place = self._builder, self._builder.load(self._place)
        address = builder.inttoptr(builder.load(self._queue(place)), cgutils.voidptr_t)
        simd.emit_prefetch(builder, address, writing=False)
        has_more = builder.zext(builder.icmp_signed("<", place, self._last), place.type)
        builder.store(builder.add(place, has_more), self._place)

    def close(self) -> None:
        self._builder.store(self._builder.load(self._place), self._next)
