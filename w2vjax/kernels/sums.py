"""A step's gradient for each id, summed as integers so that any order gives the same bits.

Each thread has its own sum for each id that it meets, in a *place* that it takes at their first
meeting. The update adds the threads' sums. An id's unit is the least with which all its hits cannot
overflow 32 bits.
"""

from typing import Any, NamedTuple

import numpy as np

from w2vjax.kernels import simd
from w2vjax.kernels.rows import LINE, aligned_zeros, prefetch_row, whole_lines
from w2vjax.kernels.simd import LANES, helper

_PLACES_AT_ONCE = 64  # A thread takes a block of so many, and leaves its first unused.
_RANGE = np.float32(2**30)


class Sums(NamedTuple):
    """Place 0 stands for none, and stays zeros. A new place holds anything, to spare clearing."""

    bound: np.float32  # No value of one hit may be greater. It is 0 for none.
    hits: np.ndarray  # [ids + 1] in the step. The last entry, as in `places`, is for the id -1.
    places: np.ndarray  # [threads, ids + 1]
    cursors: np.ndarray  # [threads + 1, 0] each thread's next place, and then the next block.
    values: np.ndarray  # [places, columns] int32, or float32 where there is no bound.


def room_for(places: int, threads: int) -> int:
    """The rows of `Sums.values` in which so many places can be taken."""
    return _PLACES_AT_ONCE * (places // (_PLACES_AT_ONCE - 1) + threads + 1)


def new_sums(ids: int, places: int, columns: int, bound: float | None, threads: int) -> Sums:
    dtype = np.float32 if bound is None else np.int32
    return Sums(
        bound=np.float32(bound or 0),
        hits=np.zeros(0, np.int32),
        places=aligned_zeros(threads, whole_lines(ids + 1), dtype=np.int32),
        cursors=aligned_zeros(threads + 1, 2 * LINE, dtype=np.int32),
        values=aligned_zeros(room_for(places, threads), columns, dtype=dtype),
    )


def restarted(sums: Sums, hits: np.ndarray) -> Sums:
    """For a step with these hits. Every sum of the last step must have been taken."""
    sums.cursors[:, 0] = sums.places[:, len(hits) - 1] = 0
    return sums._replace(hits=hits)


@helper
def entry_of(sums: Sums, wanted: int) -> np.uint32:
    """Unsigned, the id -1 is past the last."""
    return simd.lesser(np.uint32(wanted), np.uint32(len(sums.hits) - 1))


@helper
def take_place(sums: Sums, thread: np.uint64, entry: np.uint32, spare: int) -> tuple[Any, ...]:
    """Where a thread's sum is so far, and where it must be written with the next hit added.

    `spare` is the thread's cursor, and the third result is its next value.
    """
    if spare & _PLACES_AT_ONCE - 1 == 0:
        spare = simd.fetch_and_add(sums.cursors, (len(sums.places), 0), _PLACES_AT_ONCE) + 1
    old = np.int64(sums.places[thread, entry])
    is_new = np.int64(old == 0)
    sums.places[thread, entry] = new = old + (-is_new & spare)
    return old, new, spare + is_new


@helper
def limit_of(sums: Sums, entry: np.uint32) -> np.float32:
    """The integer that stands for `sums.bound` in an id's sum."""
    return _RANGE / np.float32(sums.hits[entry])


@helper
def prefetch_entry(sums: Sums, thread: int, wanted: int) -> None:
    simd.prefetch(sums.hits, (wanted,))
    simd.prefetch(sums.places, (thread, wanted))


@helper
def prefetch_sum(sums: Sums, thread: int, wanted: int) -> None:
    prefetch_row(sums.values, np.int64(sums.places[np.uint64(thread), entry_of(sums, wanted)]))


@helper
def add_hit(sums: Sums, thread: int, wanted: int, scale: float, rows: np.ndarray, i: int) -> None:
    """Adds `scale * rows[i]`, clipped to the bound, to an id's sum."""
    own, entry = np.uint64(thread), np.uint32(wanted)
    old, new, sums.cursors[own, 0] = take_place(sums, own, entry, sums.cursors[own, 0])
    limit = limit_of(sums, entry)
    factor = np.float32(scale) * limit / sums.bound
    for column in range(0, rows.shape[1], LANES):
        value = simd.minimum(simd.maximum(simd.load(rows, (i, column)) * factor, -limit), limit)
        simd.add_rounded(sums.values, (old, new, column), value)


@helper
def take_sum(
    out: np.ndarray, i: int, scale: float, sums: Sums, wanted: tuple[int, int], found: np.ndarray
) -> None:
    """Sets `out[i]` to `scale` times the first id's sum, and gives up its places.

    The second id's are prefetched. `found` is room for a place of each thread.
    """
    entry, count = np.uint32(wanted[0]), 0
    for thread in range(len(sums.places)):
        found[np.uint64(count)] = place = sums.places[np.uint64(thread), entry]
        sums.places[np.uint64(thread), entry] = 0
        # With two threads, a sum of zeros costs less than a loop whose length is hard to predict.
        count += place > 0 or len(sums.places) <= 2
        prefetch_sum(sums, thread, wanted[1])
    unit = np.float32(scale) * (sums.bound / limit_of(sums, entry) if sums.bound else np.float32(1))
    for column in range(0, out.shape[1], LANES):
        simd.store(out, (i, column), simd.sum_of_rows(sums.values, found, (count, column)) * unit)
