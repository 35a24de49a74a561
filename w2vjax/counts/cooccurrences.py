"""A sparse matrix of co-occurrence counts that was made once and serves many runs."""

import dataclasses
import json
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import xxhash

from w2vjax.corpus import Corpus
from w2vjax.corpus.corpus import check_vocabulary
from w2vjax.counts import native, stanford
from w2vjax.counts.cells import Block, Cells, block_of, find_fault, first_bad_value, spool
from w2vjax.counts.counting import Counting, count_cells
from w2vjax.errors import InputError
from w2vjax.storage.atomic import atomic_files
from w2vjax.storage.files import StrPath, expanded
from w2vjax.storage.outputs import claimed_folder
from w2vjax.storage.streaming import PIECE, pieces, release, row_ranges
from w2vjax.system import memory
from w2vjax.system.threads import in_order, thread_count

FORMATS = ("native", "stanford")

_SORTING_BYTES = 48  # For each cell of a SciPy matrix.
_THINNING_BYTES = 32  # For each cell of a piece.


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Cooccurrences:
    """The matrix X in compressed sparse rows. Make one with `count`, `load` or `from_scipy`.

    Attributes:
        offsets: int64[V + 1]. Row i's cells are at `offsets[i]:offsets[i + 1]`.
        columns: int32. Each cell's context word, ascending within a row. Read-only and mapped.
        values: float64. Each cell's count, above 0. Read-only and mapped.
        words: The word of each row and column.
        word_counts: int64[V]. How often each word occurs in the corpus; 0 where unknown.
        settings: How the text was read, counted and thinned, as JSON values.
    """

    offsets: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    words: list[Any]
    word_counts: np.ndarray
    settings: dict[str, Any] = dataclasses.field(default_factory=dict)

    @classmethod
    def count(
        cls,
        corpus: Corpus,
        *,
        workers: int | None = None,
        memory_limit: int | str | None = None,
        **counting: Any,
    ) -> Self:
        """Counts with the settings of `Counting`. Workers and memory never change the result."""
        settings = Counting(**counting)
        corpus.check()
        cells = count_cells(corpus, settings, thread_count(workers), memory_limit)
        history = corpus.settings | dataclasses.asdict(settings)
        return cls(*cells, list(corpus.words), corpus.counts.copy(), history)

    @classmethod
    def from_scipy(cls, matrix: Any, words: Iterable[str | int] | None = None) -> Self:
        """Copies a square sparse matrix of any format. `words` default to the row numbers."""
        import scipy.sparse

        if not scipy.sparse.issparse(matrix) or matrix.dtype.kind not in "biuf":
            raise InputError(f"Counts must be a SciPy sparse matrix of real numbers: {matrix!r}.")
        size = matrix.shape[0]
        if matrix.shape != (size, size) or size == 0:
            raise InputError(f"Counts must be square and not empty, not of shape {matrix.shape}.")
        memory.require(_SORTING_BYTES * matrix.nnz, "Copying the matrix", "Use fewer cells.")
        cells = matrix.tocoo()
        if (bad := first_bad_value(cells.data)) is not None:
            raise InputError(
                f"Counts must be finite and not negative, but cell ({cells.row[bad]}, "
                f"{cells.col[bad]}) is {cells.data[bad]}."
            )
        given = range(size) if words is None else words
        keys = [word.item() if isinstance(word, np.generic) else word for word in given]
        if len(keys) != size:
            raise InputError(f"A matrix of {size:,} rows needs as many words, not {len(keys):,}.")
        word_counts = np.zeros(size, np.int64)
        check_vocabulary(keys, word_counts)
        block = block_of(cells.row, cells.col, cells.data.astype(np.float64), matrix.shape)
        return cls(*spool([block]), keys, word_counts)

    @classmethod
    def load(cls, directory: StrPath, *, memory_limit: int | str | None = None) -> "Cooccurrences":
        """Opens a folder in the native format or in Stanford's, and checks every cell."""
        directory = expanded(directory)
        if native.MANIFEST.is_in(directory):
            return cls._load_native(directory)
        if not (records := stanford.records_path(directory)):
            raise InputError(
                f"{directory} is not a folder of counts. Give one that `w2vjax cooccur` wrote, "
                f"or one with Stanford's {stanford.VOCABULARY} and {stanford.RECORDS}."
            )
        words, word_counts = stanford.read_vocabulary(directory / stanford.VOCABULARY)
        cells = stanford.read_cells(records, len(words), memory.available(memory_limit))
        return cls(*cells, words, word_counts)

    @classmethod
    def _load_native(cls, directory: Path) -> Self:
        saved, arrays = native.read(directory)
        with native.MANIFEST.explaining_damage(directory):
            cells = arrays["offsets"].copy(), arrays["columns"], arrays["values"]
            words, settings = list(saved["words"]), dict(saved["settings"])
            counts = cls(*cells, words, arrays["word_counts"].copy(), settings)
            counts.check()
            if counts.fingerprint != saved["fingerprint"]:
                raise ValueError("its content does not match its checksum")
        return counts

    @staticmethod
    def exists(path: StrPath) -> bool:
        """Whether `path` is a folder of counts, in either format."""
        if not os.path.isdir(folder := expanded(path)):  # Path raises on long text.
            return False
        return native.MANIFEST.is_in(folder) or bool(stanford.records_path(folder))

    def save(
        self,
        directory: StrPath,
        format: Literal["native", "stanford"] = "native",
        overwrite: bool = False,
    ) -> None:
        """Writes all files or none. `overwrite` replaces earlier counts, and nothing else."""
        if format not in FORMATS:
            raise InputError(f"format must be 'native' or 'stanford', not {format!r}.")
        self.check()
        with claimed_folder(directory, overwrite) as folder:
            write_counts(self, folder, format)

    def check(self) -> None:
        """Refuses arrays that kernels, which index with them unchecked, could not use safely."""
        check_vocabulary(self.words, self.word_counts)
        if fault := find_fault(Cells(self.offsets, self.columns, self.values), len(self.words)):
            raise InputError(f"The counts cannot be used, as {fault}.")

    def to_scipy(self) -> Any:
        """A copy in memory, as a `scipy.sparse.csr_array`."""
        import scipy.sparse

        offsets = self.offsets.astype(np.int32 if self.cell_count < 2**31 else np.int64)
        shape = (len(self.words), len(self.words))
        return scipy.sparse.csr_array((self.values, self.columns, offsets), shape, copy=True)

    @property
    def token_count(self) -> int:
        return int(self.word_counts.sum())

    @property
    def cell_count(self) -> int:
        return len(self.values)

    @property
    def fingerprint(self) -> str:
        """A checksum of the words and all arrays. The native format stores it: never change it."""
        digest = xxhash.xxh3_128(json.dumps(self.words, default=int).encode())
        for name, dtype in native.ARRAYS.items():
            for piece in pieces(getattr(self, name)):
                digest.update(np.ascontiguousarray(piece, dtype).data)
        return digest.hexdigest()

    @property
    def row_sums(self) -> np.ndarray:
        """float64[V]. Dividing a row by its sum gives P(context | word)."""
        sums = np.zeros(len(self.words))
        for rows, block in self.blocks():
            filled = block.lengths > 0
            starts = self.offsets[rows][filled] - self.offsets[rows.start]
            sums[rows][filled] = np.add.reduceat(block.values, starts)
        return sums

    def cells_of(self, rows: slice) -> slice:
        """Where a range of rows lies in `columns` and `values`."""
        return slice(self.offsets[rows.start], self.offsets[rows.stop])

    def block(self, rows: slice) -> Block:
        cells = self.cells_of(rows)
        lengths = np.diff(self.offsets[rows.start : rows.stop + 1])
        return Block(lengths, self.columns[cells], self.values[cells])

    def blocks(self) -> Iterator[tuple[slice, Block]]:
        """Every range of rows with its cells, of which only the latest stays in memory."""
        for rows in row_ranges(self.offsets, PIECE):
            yield rows, self.block(rows)
            release(self.columns, self.values)

    def keep(
        self,
        mask: np.ndarray | Callable[[slice], np.ndarray],
        *,
        step: dict[str, Any] | None = None,
        workers: int | None = None,
        memory_limit: int | str | None = None,
    ) -> Self:
        """The same words with fewer cells.

        Args:
            mask: A bool for each cell, or a thread-safe function that gives those of a range of
                rows. One worker calls it in order.
            step: What was done, to be added to `settings["dropped"]`.
        """
        if not callable(mask) and np.shape(mask) != (self.cell_count,):
            raise InputError(f"The mask needs {self.cell_count:,} bools, not {np.shape(mask)}.")
        size = _THINNING_BYTES * min(self.cell_count, PIECE) + 48 * len(self.words)
        memory.require(size, "Dropping cells", "Lower max_vocab.", memory_limit)
        fits = self.columns.nbytes + self.values.nbytes < memory.available(memory_limit) // 3

        def thin(rows: slice) -> Block:
            kept = mask(rows) if callable(mask) else mask[self.cells_of(rows)]
            _, columns, values = self.block(rows)
            if np.shape(kept) != columns.shape or np.asarray(kept).dtype != bool:
                raise InputError("The mask must hold one bool for each cell.")
            chosen = np.flatnonzero(kept)
            bounds = self.offsets[rows.start : rows.stop + 1] - self.offsets[rows.start]
            block = Block(np.diff(chosen.searchsorted(bounds)), columns[chosen], values[chosen])
            if not fits:
                release(self.columns, self.values)
            return block

        # A mask may read other rows for each of its own, so short rows must not all share a range.
        costs = self.offsets + np.arange(len(self.offsets)) * (PIECE // 512)
        threads = memory.fitting_threads(thread_count(workers), memory_limit)
        cells = spool(in_order(thin, row_ranges(costs, PIECE // 2), threads))
        release(self.columns, self.values)
        record = (step or {"by": "mask"}) | {"cells": self.cell_count - len(cells.values)}
        history = self.settings | {"dropped": [*self.settings.get("dropped", []), record]}
        return type(self)(*cells, self.words, self.word_counts, history)

    def __repr__(self) -> str:
        return f"Cooccurrences({len(self.words):,} words, {self.cell_count:,} cells)"


def write_counts(counts: Cooccurrences, folder: Path, format: str) -> None:
    """Writes to a folder that the caller has claimed."""
    outdated = [*native.FILES] if native.MANIFEST.is_in(folder) else []
    if (folder / stanford.RECORDS).is_file():  # Without it, a vocab.txt is the user's own.
        outdated += stanford.FILES
    with atomic_files(folder, outdated) as new:
        if format == "stanford":
            stanford.write(new, counts.words, counts.word_counts, counts.blocks())
        else:
            fields = {name: getattr(counts, name) for name in ("fingerprint", "settings", "words")}
            native.write(new, fields, {name: getattr(counts, name) for name in native.ARRAYS})
