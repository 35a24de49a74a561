"""Shuffles the cells of a co-occurrence matrix, once, into groups that share a row."""

import math

import numpy as np

from w2vjax.caching.compiling import compiled
from w2vjax.counts import Cooccurrences
from w2vjax.counts.cells import offsets_of
from w2vjax.errors import InputError
from w2vjax.sampling.batches import Batch, Batches
from w2vjax.storage.scratch import scratch_array
from w2vjax.storage.streaming import release
from w2vjax.system.threads import in_order

_GROUP_CELLS = 16
_CHUNK_GROUPS = 2**17


class CellGroups(Batches):
    """Batches of one `"input"` word, its `"output"` contexts and their `"log_counts"`.

    The groups lie in a scratch file, dealt out to the chunks in turn. Writing and reading them are
    both sequential, so the matrix may be far larger than memory.
    """

    group_size = _GROUP_CELLS
    unit = "cells"

    def __init__(self, counts: Cooccurrences, seed: int, workers: int, memory: int) -> None:
        if counts.cell_count == 0:
            raise InputError("The counts have no cells, so there is nothing to learn from.")
        lengths = np.diff(counts.offsets)
        firsts = offsets_of(-(-lengths // _GROUP_CELLS))
        self.examples = counts.cell_count
        self.chunks = math.ceil(firsts[-1] / _CHUNK_GROUPS)
        self._groups, self._seed = firsts[-1], seed
        shape = (self.chunks, math.ceil(firsts[-1] / self.chunks))
        self._arrays = {
            "input": scratch_array((*shape, 1), np.int32),
            "output": scratch_array((*shape, _GROUP_CELLS), np.int32),
            "log_counts": scratch_array((*shape, _GROUP_CELLS), np.float32),
        }
        self._fits = sum(array.nbytes for array in self._arrays.values()) < memory // 2
        for rows, block in counts.blocks():
            logs = np.log(block.values).astype(np.float32)
            _deal(rows.start, block.lengths, firsts, block.columns, logs, *self._arrays.values())
            self._release()
        for _ in in_order(self._shuffle, range(self.chunks), workers):
            pass

    def chunk(self, epoch: int, index: int) -> Batch:
        self._release()
        size = len(range(index, self._groups, self.chunks))
        return {name: array[index, :size] for name, array in self._arrays.items()}

    def _shuffle(self, index: int) -> None:
        batch = self.chunk(0, index)
        order = np.random.default_rng([self._seed, index]).permutation(len(batch["input"]))
        for array in batch.values():
            array[:] = array.take(order, axis=0)

    def _release(self) -> None:
        if not self._fits:
            release(*self._arrays.values())


@compiled
def _deal(
    first_row: int,
    lengths: np.ndarray,
    first_groups: np.ndarray,
    columns: np.ndarray,
    logs: np.ndarray,
    inputs: np.ndarray,
    outputs: np.ndarray,
    log_counts: np.ndarray,
) -> None:
    start = 0
    for row in range(first_row, first_row + len(lengths)):
        end, groups = start + lengths[row - first_row], first_groups[row + 1] - first_groups[row]
        for group in range(groups):
            place, chunk = divmod(first_groups[row] + group, len(inputs))
            inputs[chunk, place, 0] = row
            for slot in range(_GROUP_CELLS):  # The stride mixes common and rare contexts.
                cell = start + group + slot * groups
                outputs[chunk, place, slot] = columns[cell] if cell < end else -1
                log_counts[chunk, place, slot] = logs[cell] if cell < end else 0
        start = end
