"""Finds the rows behind ids in half a table, and applies AdaGrad to them."""

import numpy as np

from w2vjax.engine.cpu.job import Side
from w2vjax.engine.cpu.rows import add_row, prefetch_row, set_row
from w2vjax.engine.cpu.simd import helper, prefetch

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
    values, rows, slots = side.values[half], touches[0], touches[1]
    count = list_touches(touches, side, group, 1, 0, 1)
    for slot in range(len(out)):
        set_row(out, slot, np.float32(1), values, len(values) - 1)
    for i in range(min(_ROWS_AHEAD, count)):
        prefetch_row(values, np.int64(rows[i]))
    for i in range(count):
        prefetch_row(values, np.int64(rows[min(i + _ROWS_AHEAD, count - 1)]))
        add_row(out, np.int64(slots[i]), np.float32(1), values, np.int64(rows[i]))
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
    touches[0, np.uint64(count)], touches[1, np.uint64(count)] = row, slot
    # Sixteen neighbours share an owner, as their accumulators share a cache line.
    return count + (owners == 1 or ((row >> 4) * 0x9E3779B9 & 0xFFFFFFFF) * owners >> 32 == owner)


@helper
def adagrad(
    side: Side, half: int, touches: np.ndarray, count: int, rate: float, width: int
) -> None:
    values, accumulators = side.values[half], side.accumulators[half]
    gradients = side.gradients[half].reshape(-1, values.shape[1])
    rows, slots, squares = touches[0], touches[1], side.squares.reshape(2, -1)
    for i in range(count):
        square = squares[0, slots[i]] + squares[1, slots[i]]
        accumulators[rows[i]] += square * np.float32(1 / width)
    for i in range(count):
        if len(side.bag_offsets):  # Only with bags does a step far outgrow the cache.
            prefetch_row(values, np.int64(rows[min(i + _ROWS_AHEAD, count - 1)]))
        scale = -rate * side.rate / np.sqrt(accumulators[rows[i]])
        add_row(values, np.int64(rows[i]), scale, gradients, np.int64(slots[i]))
