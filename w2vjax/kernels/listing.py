"""Lists the distinct ids of a step, and counts their hits. That can be done ahead of the step."""

import numpy as np

from w2vjax.kernels.simd import kernel

_SCANS_FOR_A_MISS = 32  # So many entries are read in order in the time of one at random.


class Listing:
    """It is used again for a later step, so that a small step costs little among many ids."""

    def __init__(self, ids: int) -> None:
        self.hits, self._room = np.zeros((2, ids + 1), np.int32)
        self.touched = self._room[:0]
        self.places = 0  # The most that the threads can take; see `sums`.

    def fill(self, ids: np.ndarray, threads: int) -> None:
        self.hits[self.touched] = 0
        # With ids in their own order, the update reads memory in streams.
        in_order = ids.size * _SCANS_FOR_A_MISS > len(self.hits)
        count = _count(ids.reshape(-1).view(np.uint32), self.hits, self._room, in_order)
        self.touched = self._room[:count]
        self.places = int(np.minimum(self.hits[self.touched], threads).sum()) + threads


@kernel
def _count(ids: np.ndarray, hits: np.ndarray, touched: np.ndarray, in_order: bool) -> int:
    count, last = 0, np.uint32(len(hits) - 1)
    hits[last] = 1
    for wanted in ids:
        if wanted < last:
            if not in_order and hits[wanted] == 0:
                touched[np.uint64(count)] = wanted
                count += 1
            hits[wanted] += 1
    for entry in range(last if in_order else 0):
        # Always writing and only sometimes advancing avoids an unpredictable branch.
        touched[np.uint64(count)] = entry
        count += hits[np.uint64(entry)] > 0
    return count
