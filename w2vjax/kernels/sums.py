"""A step's gradient for each id, summed as integers so that any order gives the same bits.

Threads add to an id's one sum under a lock. A busy id, which they would fight over, has a sum for
each thread. An id's unit is the least with which all its hits cannot overflow 32 bits.
"""

from typing import NamedTuple

import numpy as np

from w2vjax.kernels import simd
from w2vjax.kernels.atomics import lock, unlock
from w2vjax.kernels.rows import LINE, aligned_zeros
from w2vjax.kernels.simd import LANES, helper, kernel

HITS, _PLACE = range(2)
_BUSY_HITS_PER_THREAD = 8
_RANGE = 2.0**30


class Sums(NamedTuple):
    bound: np.float32  # One hit's values are clipped to this.
    threads: int
    entries: np.ndarray  # [ids + 1, 2] each id's hits in the step, and its place in `integers`.
    touched: np.ndarray  # The ids that have hits.
    stride: np.ndarray  # [1] from one thread's sum of a busy id to the next thread's.
    integers: np.ndarray  # [places, columns]
    is_filled: np.ndarray  # [places] also the locks. A place that is not filled holds anything.


def most_places(ids: int, hits: int, threads: int) -> int:
    busy = min(ids * threads, hits // _BUSY_HITS_PER_THREAD)
    return min(ids + busy, hits) + LINE * (threads + 1)


def new_sums(ids: int, columns: int, most_hits: int, bound: float, threads: int) -> Sums:
    places = most_places(ids, most_hits, threads)
    return Sums(
        bound=np.float32(bound),
        threads=threads,
        entries=aligned_zeros(ids + 1, 2, dtype=np.int32),
        touched=np.zeros(ids + 1, np.int32),
        stride=np.zeros(1, np.int64),
        integers=aligned_zeros(places, columns, dtype=np.int32),
        is_filled=aligned_zeros(places, dtype=np.int32),
    )


@kernel
def make_places(sums: Sums, ids: np.ndarray) -> int:
    """Readies the sums for a step's flat `ids`, and returns how many distinct ones there are."""
    entries, touched, count = sums.entries, sums.touched, 0
    for wanted in ids:
        if wanted >= 0:
            # Always writing and only sometimes advancing avoids an unpredictable branch.
            touched[np.uint64(count)] = wanted
            count += entries[np.uint32(wanted), HITS] == 0
            entries[np.uint32(wanted), HITS] += 1
    busy = 0
    for wanted in touched[:count]:
        busy += _is_busy(sums, entries[np.uint32(wanted), HITS])
    sums.stride[0] = busy + -busy % LINE  # Threads' locks share no cache line.
    own, shared = 0, sums.threads * sums.stride[0]
    for wanted in touched[:count]:
        is_busy = _is_busy(sums, entries[np.uint32(wanted), HITS])
        entries[np.uint32(wanted), _PLACE] = own if is_busy else shared
        own, shared = own + is_busy, shared + 1 - is_busy
    return count


@helper
def prefetch_entry(sums: Sums, wanted: int) -> None:
    simd.prefetch(sums.entries, (wanted, 0))


@helper
def prefetch_sum(sums: Sums, thread: int, wanted: int) -> None:
    place = _place(sums, thread, wanted)
    simd.prefetch_to_write(sums.is_filled, (place,))
    for column in range(0, sums.integers.shape[1], LINE):
        simd.prefetch_to_write(sums.integers, (place, column))


@helper
def add_hit(sums: Sums, thread: int, wanted: int, scale: float, rows: np.ndarray, i: int) -> None:
    """Adds `scale * rows[i]` to an id's sum."""
    place = _place(sums, thread, wanted)
    limit = np.float32(_RANGE) / np.float32(sums.entries[np.uint32(wanted), HITS])
    factor = np.float32(scale) * limit / sums.bound
    is_own = _is_busy(sums, sums.entries[np.uint32(wanted), HITS])
    was_filled = sums.is_filled[place] if is_own else lock(sums.is_filled, place)
    for column in range(0, rows.shape[1], LANES):
        value = simd.minimum(simd.maximum(simd.load(rows, (i, column)) * factor, -limit), limit)
        simd.add_rounded(sums.integers, (place, column), value, was_filled)
    unlock(sums.is_filled, place, 1)


@helper
def take_sum(out: np.ndarray, i: int, scale: float, sums: Sums, wanted: int) -> None:
    """Sets `out[i]` to `scale` times an id's sum, and empties that."""
    hits, first = sums.entries[np.uint32(wanted), HITS], _place(sums, 0, wanted)
    for thread in range(1, sums.threads if _is_busy(sums, hits) else 1):
        other = _place(sums, thread, wanted)
        if sums.is_filled[other]:
            for column in range(out.shape[1]):
                earlier = sums.integers[first, np.uint64(column)] * sums.is_filled[first]
                sums.integers[first, np.uint64(column)] = (
                    earlier + sums.integers[other, np.uint64(column)]
                )
            sums.is_filled[first], sums.is_filled[other] = 1, 0
    unit = np.float32(scale) * sums.bound * np.float32(hits) / np.float32(_RANGE)
    for column in range(0, out.shape[1], LANES):
        simd.store(out, (i, column), simd.load(sums.integers, (first, column)) * unit)
    sums.is_filled[first] = 0


@helper
def _is_busy(sums: Sums, hits: int) -> bool:
    return hits >= _BUSY_HITS_PER_THREAD * sums.threads


@helper
def _place(sums: Sums, thread: int, wanted: int) -> np.uint64:
    """For the id -1, any place."""
    row = min(np.uint32(wanted), np.uint32(len(sums.entries) - 1))
    is_busy = _is_busy(sums, sums.entries[row, HITS])
    return np.uint64(sums.entries[row, _PLACE] + is_busy * thread * sums.stride[0])
