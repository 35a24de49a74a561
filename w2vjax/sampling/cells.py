"""Shuffles the cells of a co-occurrence matrix, once, into groups that share a row."""

import math

import numpy as np

from w2vjax.caching.compiling import kernel
from w2vjax.counts import Cooccurrences
from w2vjax.counts.cells import Block, offsets_of
from w2vjax.errors import InputError
from w2vjax.sampling.batches import Batch, Batches
from w2vjax.storage.scratch import scratch_array
from w2vjax.storage.streaming import release
from w2vjax.system.threads import in_order

_GROUP_CELLS = 16
_CHUNK_GROUPS = 2**17
# A row's cells with these first contexts, which weigh most, are dealt to its groups in turn. Its
# other cells stay beside their neighbours, so that groups can be ordered to suit a cache.
_COMMON_WORDS = 256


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

        def deal(part: tuple[slice, Block]) -> None:
            (rows, block), arrays = part, self._arrays.values()
            logs = np.log(block.values).astype(np.float32)
            _deal(rows.start, block.lengths, firsts, block.columns, logs, *arrays)

        for _ in in_order(deal, counts.blocks(), workers):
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


@kernel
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
        first_rare = start
        while first_rare < end and columns[first_rare] < _COMMON_WORDS:
            first_rare += 1
        rare = first_rare
        for group in range(groups):
            place, chunk = divmod(first_groups[row] + group, len(inputs))
            inputs[chunk, place, 0] = row
            common = start + group
            for slot in range(_GROUP_CELLS):
                is_common = common < first_rare
                cell = common if is_common else rare
                common, rare = common + is_common * groups, rare + 1 - is_common
                outputs[chunk, place, slot] = columns[cell] if cell < end else -1
                log_counts[chunk, place, slot] = logs[cell] if cell < end else 0
        start = end
