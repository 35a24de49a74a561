"""Counts co-occurrences row by row, with nothing to sort or merge.

Every token has a slot, in order of word and then of position. A pass over the corpus copies the
windows of as many slots as memory holds; each word's windows are then summed in a dense row.
A cell's terms are always added in corpus order, so threads and memory cannot change its bits.
"""

import dataclasses
import functools
import itertools
import logging
import threading
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from numba.cpython.unsafe import numbers

from w2vjax.caching.compiling import compiled
from w2vjax.corpus import BREAK, Corpus
from w2vjax.counts.cells import Block, Cells, offsets_of, spool
from w2vjax.errors import InputError
from w2vjax.settings import Settings, setting
from w2vjax.storage.streaming import PIECE, pieces, row_ranges
from w2vjax.system import memory
from w2vjax.system.machine import describe_bytes
from w2vjax.system.terminal import progress_bar
from w2vjax.system.threads import in_order

# Passes are cheap beside fresh memory, so this many are made even where one would fit.
_USUAL_PASSES = 16
_MOST_PASSES = 1000

_lowest_bit: Any = numbers.trailing_zeros


@dataclasses.dataclass(frozen=True, kw_only=True)
class Counting(Settings):
    """Which pairs of words co-occur, and what each pair adds."""

    window: int = setting(
        10, "The farthest that a context word is from its centre.", minimum=1, maximum=1000
    )
    weighting: Literal["harmonic", "flat"] = setting(
        "harmonic", "What a pair at distance d adds to its count: 1/d, or 1."
    )
    symmetric: bool = setting(True, "Count the words on both sides, or only those that follow.")


def count_cells(corpus: Corpus, counting: Counting, threads: int, limit: int | str | None) -> Cells:
    budget = memory.available(limit)
    distances = np.arange(1.0, counting.window + 1)
    weights = 1 / distances if counting.weighting == "harmonic" else np.ones_like(distances)
    shape = (2 if counting.symmetric else 1, counting.window)
    capacity = _slots_per_pass(len(corpus.ids), 4 * shape[0] * shape[1], budget)
    # A thread holds 44 bytes a word, and a few blocks of cells; those share a quarter of memory.
    cells = min(PIECE, len(corpus.ids) * shape[0] * shape[1])
    thread_bytes = 44 * len(corpus.words) + 48 * cells
    memory.require(2 * thread_bytes, "Counting", "Lower max_vocab.", limit)
    threads = max(1, min(threads, budget // 4 // thread_bytes))
    windows = _Windows(corpus, np.empty((capacity, *shape), np.int32), threads)
    return spool(_blocks(windows, _Row(len(corpus.words), weights), threads))


def _slots_per_pass(tokens: int, slot_bytes: int, budget: int) -> int:
    fitting = budget // 4 // slot_bytes
    fewest = tokens // _MOST_PASSES + 1
    if fitting < fewest:
        raise InputError(
            f"Counting {tokens:,} tokens does not fit in {budget:,} bytes. "
            f"Raise memory_limit by {describe_bytes(4 * fewest * slot_bytes - budget)}."
        )
    return min(fitting, max(tokens // _USUAL_PASSES, 16 * PIECE // slot_bytes))


class _Windows:
    """Gathers the windows of a range of slots, each thread from its own part of the corpus."""

    def __init__(self, corpus: Corpus, buffer: np.ndarray, threads: int) -> None:
        self.ids, self.buffer, self.threads = corpus.ids, buffer, threads
        cuts = [len(self.ids) * part // threads for part in range(threads + 1)]
        self.parts = [slice(*ends) for ends in itertools.pairwise(cuts)]
        tally = functools.partial(self._tally, len(corpus.words))
        tallies = np.stack(list(in_order(tally, self.parts, threads)))
        self.word_slots = offsets_of(tallies.sum(0))
        self.part_slots = self.word_slots[:-1] + tallies.cumsum(0) - tallies

    def gather(self, words: slice, start: int, stop: int) -> np.ndarray:
        """The windows in slots `start` to `stop`, all of which belong to `words`."""
        windows = self.buffer[: stop - start]

        def gather_part(part: int) -> None:
            next_slots = self.part_slots[part, words] - start
            position = self.parts[part].start
            for piece in pieces(self.ids[self.parts[part]]):
                _gather(self.ids, position, position + len(piece), words.start, next_slots, windows)
                position += len(piece)

        list(in_order(gather_part, range(self.threads), self.threads))
        return windows

    def _tally(self, word_count: int, part: slice) -> np.ndarray:
        tally = np.zeros(word_count + 1, np.int64)
        for piece in pieces(self.ids[part]):
            tally += np.bincount(piece - BREAK, minlength=len(tally))
        return tally[1:]


class _Row(threading.local):
    """Each thread's dense row, with the columns that it has touched."""

    def __init__(self, word_count: int, weights: np.ndarray) -> None:
        self.weights = weights
        self.sums = np.zeros(word_count)
        self.touched = np.empty(word_count + 1, np.uint32)
        self.size = 0

    def add(self, windows: np.ndarray) -> None:
        self.size = _add(windows, self.weights, self.sums, self.touched, self.size)

    def finish(self, windows: np.ndarray, bounds: np.ndarray) -> Block:
        """Sums the row of each range in `bounds`, the first on top of what was added before."""
        room = (
            self.size + np.minimum(np.diff(bounds) * windows.strides[0] // 4, len(self.sums)).sum()
        )
        block = Block(np.empty(len(bounds) - 1, np.int64), np.empty(room, np.int32), np.empty(room))
        _finish(windows, bounds, self.weights, self.sums, self.touched, self.size, *block)
        self.size = 0
        cell_count = block.lengths.sum()
        return Block(block.lengths, block.columns[:cell_count], block.values[:cell_count])


def _blocks(windows: _Windows, row: _Row, threads: int) -> Iterator[Block]:
    slots, capacity = windows.word_slots, len(windows.buffer)
    block_slots = PIECE // windows.buffer[0].size
    quiet = not logging.getLogger(__name__).isEnabledFor(logging.INFO)
    with progress_bar("words", desc="Counting", total=slots[-1], disable=quiet or None) as progress:
        for words in row_ranges(slots, capacity):
            start, stop = slots[words.start], slots[words.stop]
            if stop - start > capacity:  # One word, whose windows take several passes.
                for first in range(start, stop, capacity):
                    row.add(windows.gather(words, first, min(first + capacity, stop)))
                yield row.finish(windows.buffer, np.zeros(2, np.int64))
            else:
                bounds = slots[words.start : words.stop + 1] - start
                groups = (bounds[r.start : r.stop + 1] for r in row_ranges(bounds, block_slots))
                finish = functools.partial(row.finish, windows.gather(words, start, stop))
                yield from in_order(finish, groups, threads)
            progress.update(stop - start)


@compiled
def _gather(
    ids: np.ndarray,
    start: int,
    stop: int,
    first_word: int,
    next_slots: np.ndarray,
    windows: np.ndarray,
) -> None:
    """Copies each side of each window, from the centre outwards, up to and with a `BREAK`."""
    found = np.empty(4096, np.int64)
    for first in range(start, stop, len(found)):
        count = 0
        for position in range(first, min(first + len(found), stop)):
            found[np.uint64(count)] = position  # A branch here would be unpredictable.
            word = np.uint64(ids[np.uint64(position)] - first_word)
            count += 1 if word < np.uint64(len(next_slots)) else 0
        for index in range(count):
            centre = found[index]
            slot = next_slots[ids[centre] - first_word]
            next_slots[ids[centre] - first_word] = slot + 1
            if 0 <= slot < len(windows):
                for side in range(windows.shape[1]):
                    position = centre
                    for distance in range(windows.shape[2]):
                        position += 1 - 2 * side
                        context = ids[position]  # Position -1 wraps to the corpus's last BREAK.
                        windows[slot, side, distance] = context
                        if context == BREAK:
                            break


@compiled
def _add(
    windows: np.ndarray, weights: np.ndarray, sums: np.ndarray, touched: np.ndarray, size: int
) -> int:
    for slot in range(len(windows)):
        for side in range(windows.shape[1]):
            for distance in range(len(weights)):
                if windows[slot, side, distance] == BREAK:
                    break
                column = np.uint32(windows[slot, side, distance])
                before = sums[column]
                sums[column] = before + weights[distance]
                touched[np.uint64(size)] = column
                size += before == 0
    return size


@compiled
def _finish(
    windows: np.ndarray,
    bounds: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
    touched: np.ndarray,
    size: int,
    lengths: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
) -> None:
    """Sums each row and moves it out. Two levels of bits put its columns in order."""
    fine = np.zeros(len(sums) // 64 + 1, np.int64)
    coarse = np.zeros(len(fine) // 64 + 1, np.int64)
    cell = 0
    for row in range(len(lengths)):
        lengths[row] = _add(windows[bounds[row] : bounds[row + 1]], weights, sums, touched, size)
        size = 0
        for index in range(lengths[row]):
            column = touched[index]
            fine[column >> 6] |= 1 << (column & 63)
            coarse[column >> 12] |= 1 << (column >> 6 & 63)
        for high in range(len(coarse)):
            groups, coarse[high] = coarse[high], 0
            while groups:
                group = 64 * high + _lowest_bit(groups)
                groups &= groups - 1
                bits, fine[group] = fine[group], 0
                while bits:
                    found = np.uint64(64 * group + _lowest_bit(bits))
                    bits &= bits - 1
                    columns[np.uint64(cell)], values[np.uint64(cell)] = found, sums[found]
                    sums[found] = 0
                    cell += 1
