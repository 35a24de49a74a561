"""A step's gradient for each id, summed as integers so that any order gives the same bits.

Threads add to an id's one sum under a lock. A *busy* id, which they would fight over, has a sum for
each thread. An id's unit is the least with which all its hits cannot overflow 32 bits.
"""

from typing import NamedTuple

import numpy as np

from w2vjax.kernels import simd
from w2vjax.kernels.atomics import lock, unlock
from w2vjax.kernels.rows import LINE, aligned_zeros
from w2vjax.kernels.simd import LANES, helper, kernel

HITS, _PLACE, _IS_FILLED = range(3)
_BUSY_HITS_PER_THREAD = 8
_SCANS_FOR_A_MISS = 32  # So many entries are read in order in the time of one at random.
_IDS_AHEAD = 16
_RANGE = 2.0**30


class Sums(NamedTuple):
    """A place that is not filled holds anything, which spares clearing it."""

    bound: np.float32  # One hit's values are clipped to this.
    threads: int
    # [ids + 1, 4] an id's hits in the step, its place in `integers`, and whether that is filled,
    # which is also its lock. Together they cost one cache miss.
    entries: np.ndarray
    touched: np.ndarray  # The ids that have hits.
    stride: np.ndarray  # [1] from one thread's sum of a busy id to the next thread's.
    integers: np.ndarray  # [places, columns] those of busy ids come first.
    is_filled: np.ndarray  # [places] for busy ids.


def most_places(ids: int, hits: int, threads: int) -> int:
    busy = min(ids * threads, hits // _BUSY_HITS_PER_THREAD)
    return min(ids + busy, hits) + LINE * (threads + 1)


def new_sums(ids: int, columns: int, most_hits: int, bound: float, threads: int) -> Sums:
    places = most_places(ids, most_hits, threads)
    return Sums(
        bound=np.float32(bound),
        threads=threads,
        entries=aligned_zeros(ids + 1, 4, dtype=np.int32),
        touched=np.zeros(ids + 1, np.int32),
        stride=np.zeros(1, np.int64),
        integers=aligned_zeros(places, columns, dtype=np.int32),
        is_filled=aligned_zeros(places, dtype=np.int32),
    )


@kernel
def make_places(sums: Sums, ids: np.ndarray) -> int:
    """Readies the sums for a step's flat `ids`, and returns how many distinct ones there are."""
    entries, touched, count = sums.entries, sums.touched, 0
    # With ids in their own order, the update reads memory in streams.
    in_order = len(ids) * _SCANS_FOR_A_MISS > len(entries)
    for i, wanted in enumerate(ids):
        prefetch_entry(sums, ids[np.uint64(min(i + _IDS_AHEAD, len(ids) - 1))])
        if wanted >= 0:
            if not in_order and entries[np.uint32(wanted), HITS] == 0:
                touched[np.uint64(count)] = wanted
                count += 1
            entries[np.uint32(wanted), HITS] += 1
    for wanted in range(len(entries) - 1 if in_order else 0):
        # Always writing and only sometimes advancing avoids an unpredictable branch.
        touched[np.uint64(count)] = wanted
        count += entries[np.uint32(wanted), HITS] > 0
    busy = 0
    for wanted in touched[:count]:
        busy += _is_busy(sums, wanted)
    sums.stride[0] = busy + -busy % LINE  # Threads' flags share no cache line.
    own, shared = 0, sums.threads * sums.stride[0]
    for wanted in touched[:count]:
        is_busy = _is_busy(sums, wanted)
        entries[np.uint32(wanted), _PLACE] = own if is_busy else shared
        own, shared = own + is_busy, shared + 1 - is_busy
    return count


@helper
def prefetch_entry(sums: Sums, wanted: int) -> None:
    simd.prefetch(sums.entries, (wanted, 0))


@helper
def prefetch_sum(sums: Sums, thread: int, wanted: int) -> None:
    place = place_of(sums, thread, min(np.uint32(wanted), np.uint32(len(sums.entries) - 1)))
    for column in range(0, sums.integers.shape[1], LINE):
        simd.prefetch_to_write(sums.integers, (place, column))


@helper
def add_hit(sums: Sums, thread: int, wanted: int, scale: float, rows: np.ndarray, i: int) -> None:
    """Adds `scale * rows[i]` to an id's sum."""
    place, entry = place_of(sums, thread, wanted), sums.entries[np.uint32(wanted)]
    limit = np.float32(_RANGE) / np.float32(entry[HITS])
    factor, is_busy = np.float32(scale) * limit / sums.bound, _is_busy(sums, wanted)
    was_filled = sums.is_filled[place] if is_busy else lock(entry, _IS_FILLED)
    for column in range(0, rows.shape[1], LANES):
        value = simd.minimum(simd.maximum(simd.load(rows, (i, column)) * factor, -limit), limit)
        simd.add_rounded(sums.integers, (place, column), value, was_filled)
    if is_busy:
        sums.is_filled[place] = 1
    else:
        unlock(entry, _IS_FILLED, 1)


@helper
def take_sum(out: np.ndarray, i: int, scale: float, sums: Sums, wanted: int) -> None:
    """Sets `out[i]` to `scale` times an id's sum, and empties that. Its hits stay."""
    first, entry = place_of(sums, 0, wanted), sums.entries[np.uint32(wanted)]
    if _is_busy(sums, wanted):
        _gather_threads(sums, wanted)
    unit = np.float32(scale) * sums.bound * np.float32(entry[HITS]) / np.float32(_RANGE)
    for column in range(0, out.shape[1], LANES):
        simd.store(out, (i, column), simd.load(sums.integers, (first, column)) * unit)
    entry[_IS_FILLED] = 0


@helper
def _gather_threads(sums: Sums, wanted: int) -> None:
    """Into the first thread's sum."""
    first = place_of(sums, 0, wanted)
    total, was_filled = sums.integers[first], sums.is_filled[first]
    sums.is_filled[first] = 0
    for thread in range(1, sums.threads):
        place = place_of(sums, thread, wanted)
        if sums.is_filled[place]:
            own = sums.integers[place]
            for column in range(len(total)):
                total[column] = total[column] * was_filled + own[column]
            was_filled, sums.is_filled[place] = np.int32(1), 0


@helper
def _is_busy(sums: Sums, wanted: int) -> bool:
    return sums.entries[np.uint32(wanted), HITS] >= _BUSY_HITS_PER_THREAD * sums.threads


@helper
def place_of(sums: Sums, thread: int, wanted: int) -> np.uint64:
    own = _is_busy(sums, wanted) * thread * sums.stride[0]
    return np.uint64(sums.entries[np.uint32(wanted), _PLACE] + own)
