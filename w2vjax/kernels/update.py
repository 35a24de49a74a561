"""The step of `training.optimizer.row_adamw`, on the rows that a batch has touched."""

from typing import Any, NamedTuple

import numpy as np

from w2vjax.kernels import simd
from w2vjax.kernels.quantising import Quantised, quantise_row
from w2vjax.kernels.rows import aligned_zeros, prefetch_row
from w2vjax.kernels.simd import LANES, helper, kernel
from w2vjax.kernels.sums import Sums, take_sum
from w2vjax.kernels.task import claim

ROWS_AT_ONCE = 512
ROWS_AHEAD = 6
GRADIENT, _TALLY = range(2)  # In `Room.rows`.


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


class Room(NamedTuple):
    """One thread's."""

    rows: np.ndarray  # [2, columns] a row's gradient, and the tally of its block.
    found: np.ndarray  # For the numbers of a block's rows, or for a place of each thread.


def new_room(columns: int, threads: int) -> Room:
    return Room(aligned_zeros(2, columns), aligned_zeros(ROWS_AT_ONCE + threads, dtype=np.int32))


@kernel
def update_touched(
    rows: Rows,
    rates: Rates,
    lead: Lead,
    sums: Sums,
    touched: np.ndarray,
    quantised: Quantised,
    claimed: np.ndarray,
    room: Room,
) -> None:
    """For a table whose ids name its rows."""
    while True:
        start, end = claim(claimed, ROWS_AT_ONCE, len(touched))
        if start == end:
            return
        updated = 0
        for i in range(start, end):
            row, later = now_and_later(touched, i, len(touched))
            take_sum(room.rows, GRADIENT, 1, sums, (row, later), room.found)
            updated += update_row(rows, rates, lead, (row, later), room.rows)
            if len(quantised.units):
                prefetch_row(quantised.integers, later)
                quantise_row(quantised, rows.values, row)
        hand_in_tally(lead, start // ROWS_AT_ONCE, room.rows, updated)


@helper
def now_and_later(numbers: np.ndarray, i: int, count: int) -> tuple[np.int64, np.int64]:
    """The i-th of so many numbers, and one that is far enough ahead to prefetch for."""
    later = simd.lesser(i + ROWS_AHEAD, count - 1)
    return np.int64(numbers[np.uint64(i)]), np.int64(numbers[np.uint64(later)])


@helper
def update_row(
    rows: Rows, rates: Rates, lead: Lead, two: tuple[int, int], room: np.ndarray
) -> bool:
    """Updates the first row and prefetches the second. Returns whether it had a gradient."""
    row, later = np.uint64(two[0]), two[1]
    lengths = alongs = simd.spread(0)
    for column in range(0, room.shape[1], LANES):
        simd.prefetch(rows.pending, (later, column))
        gradient = simd.load(room, (GRADIENT, column))
        lengths = simd.multiply_add(gradient, gradient, lengths)
        alongs = simd.multiply_add(gradient, simd.load(lead.direction, (0, column)), alongs)
    simd.prefetch(rows.squares, (later,))
    simd.prefetch(rows.steps, (later,))
    simd.prefetch(rows.accumulators, (later,))
    length, along = simd.total(lengths), simd.total(alongs)
    if length == 0:
        return False
    undamped = (lead.damping - np.float32(1)) * along
    square = (length + undamped * (along + along + undamped)) / np.float32(rows.width)

    gap = simd.lesser(np.uint64(rates.step - rows.steps[row]), np.uint64(len(rows.fades) - 1))
    rows.steps[row] = rates.step
    rows.squares[row] = rows.squares[row] * rows.fades[gap, 1] + rates.square_gain * square
    total = rows.squares[row] * rates.square_scale
    divisor = total + rows.accumulators[row]
    kept = rows.fades[gap, 0]
    shrink = np.float32(1) / (np.float32(1) + np.float32(gap) * rates.decay * total / divisor)
    scale = -rates.rate * (np.float32(1) - kept) / np.sqrt(divisor)
    for column in range(0, room.shape[1], LANES):
        simd.prefetch(rows.values, (later, column))
        index, gradient = (row, column), simd.load(room, (GRADIENT, column))
        tally = simd.multiply_add(gradient, along / length, simd.load(room, (_TALLY, column)))
        simd.store(room, (_TALLY, column), tally)
        damped = simd.multiply_add(undamped, simd.load(lead.direction, (0, column)), gradient)
        pending = simd.load(rows.pending, index) + damped
        simd.store(rows.pending, index, pending * kept)
        simd.store(rows.values, index, simd.load(rows.values, index) * shrink + pending * scale)
    return True


@helper
def hand_in_tally(lead: Lead, block: int, room: np.ndarray, count: int) -> None:
    lead.counts[block] = count
    for column in range(0, room.shape[1], LANES):
        simd.store(lead.tallies, (block, column), simd.load(room, (_TALLY, column)))
        simd.store(room, (_TALLY, column), simd.spread(0))
