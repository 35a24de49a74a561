"""The step of `training.optimizer.row_adamw`, on the rows that a batch has touched."""

from typing import Any, NamedTuple

import numpy as np

from w2vjax.kernels import simd
from w2vjax.kernels.rows import add_row, dot_rows, prefetch_row, set_row
from w2vjax.kernels.simd import LANES, helper, kernel
from w2vjax.kernels.sums import HITS, Sums, prefetch_entry, prefetch_sum, take_sum
from w2vjax.kernels.task import claim

ROWS_AT_ONCE = 512
_ROWS_AHEAD = 6
_GRADIENT, _TALLY = range(2)  # The rows of a thread's `room`.


class Rows(NamedTuple):
    """A table and its `optimizer.Moments`, with columns padded to whole cache lines."""

    width: int
    values: np.ndarray
    pending: np.ndarray
    squares: np.ndarray
    steps: np.ndarray
    accumulators: np.ndarray
    fades: np.ndarray  # [steps + 1, 2] `Schedule.fades` for each gap.


class Rates(NamedTuple):
    """What one step does to every row of a table."""

    step: Any  # From 1.
    rate: Any
    decay: Any
    square_gain: Any  # On a new square.
    square_scale: Any  # From the running mean of squares to their sum over the whole run.


class Lead(NamedTuple):
    """See `rates.leading_direction`. Each block of rows has its own tally, to fix their order."""

    direction: np.ndarray  # [1, columns]
    damping: np.float32
    tallies: np.ndarray  # [blocks, columns]
    counts: np.ndarray  # [blocks]


class Members(NamedTuple):
    """A sparse matrix by rows: row i has the columns `indices[offsets[i]:offsets[i + 1]]`."""

    offsets: np.ndarray
    indices: np.ndarray


@kernel
def update_touched(
    rows: Rows,
    rates: Rates,
    lead: Lead,
    sums: Sums,
    count: int,
    claimed: np.ndarray,
    room: np.ndarray,
) -> None:
    """For a table whose ids name its rows."""
    while True:
        start, end = claim(claimed, ROWS_AT_ONCE, count)
        if start == end:
            return
        updated = 0
        for i in range(start, end):
            prefetch_entry(sums, sums.touched[min(i + 2 * _ROWS_AHEAD, count - 1)])
            later, row = sums.touched[min(i + _ROWS_AHEAD, count - 1)], sums.touched[i]
            prefetch_sum(sums, 0, later)
            _prefetch(rows, np.int64(later))
            take_sum(room, _GRADIENT, 1, sums, row)
            sums.entries[np.uint32(row), HITS] = 0
            updated += _update(rows, rates, lead, np.int64(row), room)
        _hand_in_tally(lead, start // ROWS_AT_ONCE, room, updated)


@kernel
def combine_bags(
    out: np.ndarray,
    values: np.ndarray,
    members: Members,
    scales: np.ndarray,
    bags: np.ndarray,
    claimed: np.ndarray,
) -> None:
    """Sets the rows of `out` for some `bags`."""
    while True:
        start, end = claim(claimed, ROWS_AT_ONCE, len(bags))
        if start == end:
            return
        for i in range(start, end):
            bag, later = np.int64(bags[i]), members.offsets[bags[min(i + 1, len(bags) - 1)]]
            simd.prefetch(members.indices, (members.offsets[bags[min(i + 3, len(bags) - 1)]],))
            set_row(out, bag, np.float32(1), values, len(values) - 1)
            listed = members.indices[members.offsets[bag] : members.offsets[bag + 1]]
            for j, row in enumerate(listed):
                ahead = members.indices[min(later + j, len(members.indices) - 1)]
                prefetch_row(values, np.int64(ahead))
                add_row(out, bag, scales[bag], values, np.int64(row))


@kernel
def take_bag_gradients(
    out: np.ndarray, scales: np.ndarray, sums: Sums, count: int, claimed: np.ndarray
) -> None:
    """Sets each touched bag's row of `out` to the gradient that its members get from it."""
    while True:
        start, end = claim(claimed, ROWS_AT_ONCE, count)
        if start == end:
            return
        for i in range(start, end):
            later, bag = sums.touched[min(i + _ROWS_AHEAD, count - 1)], sums.touched[i]
            prefetch_sum(sums, 0, later)
            prefetch_row(out, np.int64(later))
            take_sum(out, np.int64(bag), scales[bag], sums, bag)


@kernel
def update_members(
    rows: Rows,
    rates: Rates,
    lead: Lead,
    owners: Members,
    bag_gradients: np.ndarray,
    sums: Sums,
    claimed: np.ndarray,
    room: np.ndarray,
    found: np.ndarray,
) -> None:
    """For a table whose ids name bags. `owners` lists the bags that each row belongs to."""
    while True:
        start, end = claim(claimed, ROWS_AT_ONCE, len(rows.squares))
        if start == end:
            return
        count = updated = 0
        for row in range(start, end):
            hits = 0
            for bag in owners.indices[owners.offsets[row] : owners.offsets[row + 1]]:
                hits |= sums.entries[np.uint32(bag), HITS]
            found[np.uint64(count)] = row
            count += hits > 0
        for i in range(count):
            later = np.int64(found[min(i + _ROWS_AHEAD, count - 1)])
            _prefetch(rows, later)
            listed = owners.indices[owners.offsets[later] : owners.offsets[later + 1]]
            for bag in listed[:_ROWS_AHEAD]:
                if sums.entries[np.uint32(bag), HITS]:
                    prefetch_row(bag_gradients, np.int64(bag))
            set_row(room, _GRADIENT, np.float32(1), bag_gradients, len(bag_gradients) - 1)
            for bag in owners.indices[owners.offsets[found[i]] : owners.offsets[found[i] + 1]]:
                if sums.entries[np.uint32(bag), HITS]:
                    add_row(room, _GRADIENT, np.float32(1), bag_gradients, np.int64(bag))
            updated += _update(rows, rates, lead, np.int64(found[i]), room)
        _hand_in_tally(lead, start // ROWS_AT_ONCE, room, updated)


@helper
def _prefetch(rows: Rows, row: int) -> None:
    prefetch_row(rows.values, row)
    prefetch_row(rows.pending, row)
    simd.prefetch(rows.squares, (row,))
    simd.prefetch(rows.steps, (row,))
    simd.prefetch(rows.accumulators, (row,))


@helper
def _update(rows: Rows, rates: Rates, lead: Lead, row: int, room: np.ndarray) -> bool:
    """Whether the gradient was other than 0."""
    length = dot_rows(room, _GRADIENT, room, _GRADIENT)
    if length == 0:
        return False
    along = dot_rows(room, _GRADIENT, lead.direction, 0)
    add_row(room, _TALLY, along / length, room, _GRADIENT)
    add_row(room, _GRADIENT, (lead.damping - np.float32(1)) * along, lead.direction, 0)
    square = dot_rows(room, _GRADIENT, room, _GRADIENT) / np.float32(rows.width)

    gap = min(np.uint64(rates.step - rows.steps[row]), np.uint64(len(rows.fades) - 1))
    rows.steps[row] = rates.step
    rows.squares[row] = rows.squares[row] * rows.fades[gap, 1] + rates.square_gain * square
    total = rows.squares[row] * rates.square_scale
    divisor = total + rows.accumulators[row]
    kept = rows.fades[gap, 0]
    shrink = np.float32(1) / (np.float32(1) + np.float32(gap) * rates.decay * total / divisor)
    scale = -rates.rate * (np.float32(1) - kept) / np.sqrt(divisor)
    for column in range(0, room.shape[1], LANES):
        index = row, column
        pending = simd.load(rows.pending, index) + simd.load(room, (_GRADIENT, column))
        simd.store(rows.pending, index, pending * kept)
        simd.store(rows.values, index, simd.load(rows.values, index) * shrink + pending * scale)
    return True


@helper
def _hand_in_tally(lead: Lead, block: int, room: np.ndarray, count: int) -> None:
    lead.counts[block] = count
    for column in range(0, room.shape[1], LANES):
        simd.store(lead.tallies, (block, column), simd.load(room, (_TALLY, column)))
        simd.store(room, (_TALLY, column), simd.spread(0))
