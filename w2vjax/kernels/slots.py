"""For a loss that is differentiated elsewhere: copies rows out, and adds their gradients back."""

import numpy as np

from w2vjax.kernels.rows import prefetch_row
from w2vjax.kernels.simd import kernel, lesser
from w2vjax.kernels.sums import Sums, prefetch_entry, prefetch_sum, take_place

_SLOTS_AHEAD = 8


@kernel
def copy_rows(out: np.ndarray, rows: np.ndarray, ids: np.ndarray) -> None:
    """`out[:] = rows[ids]`, without the columns that pad them."""
    for slot in range(len(ids)):
        prefetch_row(rows, np.int64(ids[np.uint64(lesser(slot + _SLOTS_AHEAD, len(ids) - 1))]))
        to, row = np.uint64(slot), np.uint32(ids[np.uint64(slot)])
        for column in range(out.shape[1]):
            out[to, np.uint64(column)] = rows[row, np.uint64(column)]


@kernel
def add_floats(sums: Sums, ids: np.ndarray, gradients: np.ndarray) -> None:
    """For sums without a bound. One thread at a time may call it."""
    values, thread, last = sums.values, np.uint64(0), len(ids) - 1
    for slot in range(len(ids)):
        prefetch_entry(sums, 0, ids[np.uint64(lesser(slot + 2 * _SLOTS_AHEAD, last))])
        prefetch_sum(sums, 0, ids[np.uint64(lesser(slot + _SLOTS_AHEAD, last))])
        if ids[np.uint64(slot)] < 0:
            continue
        entry, spare = np.uint32(ids[np.uint64(slot)]), sums.cursors[0, 0]
        old, new, sums.cursors[0, 0] = take_place(sums, thread, entry, spare)
        place, source = np.uint64(new), np.uint64(slot)
        for column in range(0 if old else values.shape[1]):
            values[place, np.uint64(column)] = 0
        for column in range(gradients.shape[1]):
            values[place, np.uint64(column)] += gradients[source, np.uint64(column)]
