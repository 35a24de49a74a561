"""The arrays of a sparse matrix: building them from blocks of rows, and checking them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from w2vjax.errors import InputError
from w2vjax.storage.scratch import Spool
from w2vjax.storage.streaming import PIECE, release, row_ranges


class Block(NamedTuple):
    """Consecutive rows: how many cells each has, and those cells."""

    lengths: np.ndarray
    columns: np.ndarray
    values: np.ndarray


class Cells(NamedTuple):
    offsets: np.ndarray
    columns: np.ndarray
    values: np.ndarray


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    return np.cumulative_sum(lengths, dtype=np.int64, include_initial=True)


def spool(blocks: Iterable[Block]) -> Cells:
    """Joins blocks in nameless files under TMPDIR, and maps those. Their size need not be known."""
    lengths, columns, values = [], Spool(np.int32), Spool(np.float64)
    for block in blocks:
        lengths.append(block.lengths)
        columns.append(np.ascontiguousarray(block.columns, np.int32))
        values.append(np.ascontiguousarray(block.values, np.float64))
    return Cells(offsets_of(np.concatenate(lengths)), columns.array(), values.array())


def block_of(rows: np.ndarray, columns: np.ndarray, values: np.ndarray, shape: Any) -> Block:
    """Sorts cells that come in any order, sums duplicates and drops zeros."""
    import scipy.sparse

    matrix = scipy.sparse.csr_array((values, (rows, columns)), shape, np.float64)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if not np.isfinite(matrix.data).all():
        raise InputError("The duplicates of a cell add up to infinity. Scale the counts down.")
    return Block(np.diff(matrix.indptr), matrix.indices, matrix.data)


def first_bad_value(values: np.ndarray) -> int | None:
    """The index of the first value that is negative, infinite or NaN."""
    good = (values >= 0) & (values < np.inf)
    return None if good.all() else int(good.argmin())


def find_fault(cells: Cells, word_count: int) -> str | None:
    """Says what makes the arrays unsafe for kernels, which index with them unchecked."""
    offsets, columns, values = cells
    kinds = [(getattr(array, "dtype", None), np.ndim(array)) for array in cells]
    if kinds != [(np.int64, 1), (np.int32, 1), (np.float64, 1)]:
        return "offsets, columns and values must be flat arrays of int64, int32 and float64"
    if len(offsets) != word_count + 1 or len(columns) != len(values):
        return "the sizes of the arrays disagree"
    if offsets[0] != 0 or offsets[-1] != len(columns) or (offsets[1:] < offsets[:-1]).any():
        return f"the row offsets do not rise from 0 to {len(columns):,}"
    for rows in row_ranges(offsets, PIECE):
        start, stop = offsets[rows.start], offsets[rows.stop]
        if start == stop:
            continue
        place = f"in rows {rows.start:,} to {rows.stop - 1:,}"
        piece = columns[start:stop]
        if piece.min() < 0 or piece.max() >= word_count:
            return f"a column {place} is outside the {word_count:,} words"
        falls = np.flatnonzero(piece[1:] <= piece[:-1]) + start + 1
        if not np.isin(falls, offsets[rows]).all():
            return f"the columns {place} are out of order"
        if not (values[start:stop].min() > 0 and values[start:stop].max() < np.inf):
            return f"a count {place} is not a positive, finite number"
        release(columns, values)
    return None
