"""Finds the rows behind ids in half a table, and applies AdaGrad to them."""

import numpy as np

from w2vjax.kernels.job import Side
from w2vjax.kernels.rows import add_row, prefetch_row, set_row
from w2vjax.kernels.simd import helper, prefetch

_ROWS_AHEAD = 32


@helper
def prefetch_slots(side: Side, half: int, group: int, start: int, end: int) -> None:
    """Asks memory for some of a group's rows or bags. The group may lie past the last."""
    ids = side.ids[min(group, len(side.ids) - 1)]
    if len(side.bag_offsets):
        for slot in range(start, end):
            prefetch(side.bag_members, (side.bag_offsets[ids[slot]],))
    else:
        for slot in range(start, end):
            prefetch_row(side.values[half], np.int64(ids[np.uint64(slot)]))


@helper
def sum_bags(out: np.ndarray, side: Side, half: int, group: int, touches: np.ndarray) -> None:
    """Fills `out` with a group's first bags, and with zeros where slots are unused."""
    values, listed = side.values[half], touches[: list_touches(touches, side, group, 1, 0, 1)]
    for slot in range(len(out)):
        set_row(out, slot, np.float32(1), values, len(values) - 1)
    for row in listed[:_ROWS_AHEAD, 0]:
        prefetch_row(values, np.int64(row))
    for i in range(len(listed)):
        prefetch_row(values, np.int64(listed[_later(listed, i), 0]))
        add_row(out, np.int64(listed[i, 1]), np.float32(1), values, np.int64(listed[i, 0]))
    for slot in range(len(out)):
        set_row(out, slot, side.bag_scales[side.ids[group, slot]], out, slot)


@helper
def list_touches(
    touches: np.ndarray, side: Side, first: int, groups: int, owner: int, owners: int
) -> int:
    """Lists the owner's rows among those that some groups touch. Returns how many."""
    offsets, ids = side.bag_offsets, side.ids[first : first + groups].reshape(-1)
    count = 0
    for slot, wanted in enumerate(ids):
        if wanted >= 0 and len(offsets):
            for row in side.bag_members[offsets[wanted] : offsets[wanted + 1]]:
                count = _list(touches, count, row, slot, owner, owners)
        elif wanted >= 0:
            count = _list(touches, count, wanted, slot, owner, owners)
    return count


@helper
def _list(touches: np.ndarray, count: int, row: int, slot: int, owner: int, owners: int) -> int:
    # Always writing and only sometimes advancing avoids an unpredictable branch.
    touches[np.uint64(count), 0], touches[np.uint64(count), 1] = row, slot
    # Sixteen neighbours share an owner, as their accumulators share a cache line.
    return count + (owners == 1 or ((row >> 4) * 0x9E3779B9 & 0xFFFFFFFF) * owners >> 32 == owner)


@helper
def adagrad(
    side: Side, half: int, touches: np.ndarray, rate: float, width: int, is_shared: bool
) -> None:
    """`is_shared` says that other threads made some of this half's gradients."""
    values, accumulators = side.values[half], side.accumulators[half]
    gradients = side.gradients[half].reshape(-1, values.shape[1])
    squares = side.squares.reshape(2, -1)
    for i in range(len(touches)):
        row, slot = touches[i, 0], touches[i, 1]
        accumulators[row] += (squares[0, slot] + squares[1, slot]) * np.float32(1 / width)
    for i in range(len(touches)):
        row, slot, later = touches[i, 0], touches[i, 1], _later(touches, i)
        if is_shared or len(side.bag_offsets):  # Else the rows are still in this core's cache.
            prefetch_row(values, np.int64(touches[later, 0]))
        if is_shared:
            prefetch_row(gradients, np.int64(touches[later, 1]))
        scale = -rate * side.rate / np.sqrt(accumulators[row])
        add_row(values, np.int64(row), scale, gradients, np.int64(slot))


@helper
def _later(touches: np.ndarray, i: int) -> np.uint64:
    return np.uint64(min(i + _ROWS_AHEAD, len(touches) - 1))
