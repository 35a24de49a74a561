"""Working through arrays that are larger than memory, a piece at a time."""

import mmap
from collections.abc import Iterator
from typing import Any

import numpy as np

# The items of an array that are handled at once.
PIECE = 2**20

_CAN_RELEASE = hasattr(mmap, "MADV_DONTNEED")


def row_ranges(offsets: np.ndarray, size: int) -> Iterator[slice]:
    """Cuts rows into ranges of at most `size` items. A longer row is a range by itself."""
    first = 0
    while first < len(offsets) - 1:
        fitting = int(np.searchsorted(offsets, offsets[first] + size, "right")) - 1
        last = max(fitting, first + 1)
        yield slice(first, last)
        first = last


def pieces(array: np.ndarray) -> Iterator[np.ndarray]:
    """The array's consecutive pieces, each released once it has been used."""
    for start in range(0, len(array), PIECE):
        yield array[start : start + PIECE]
        release(array)


def release(*arrays: np.ndarray) -> None:
    """Stops the pages of mapped arrays from counting as this process's memory. No data is lost."""
    for array in arrays:
        owner: Any = array
        while isinstance(owner.base, np.ndarray):
            owner = owner.base
        # Changes to a copy-on-write map live only in its pages.
        if isinstance(owner, np.memmap) and owner.mode not in ("c", None) and _CAN_RELEASE:
            owner.base.madvise(mmap.MADV_DONTNEED)
