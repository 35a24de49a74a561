"""Arrays in nameless files under TMPDIR."""

import os
import tempfile
from typing import IO

import numpy as np
import numpy.typing as npt


def scratch_array(shape: tuple[int, ...], dtype: npt.DTypeLike) -> np.ndarray:
    """A zeroed array in a nameless file under TMPDIR, which goes when the array does."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    if size == 0:
        return np.zeros(shape, dtype)
    with tempfile.TemporaryFile() as file:
        # A write to a mapped hole on a full disk is a bus error; reserving makes it an OSError.
        reserve(file, size)
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape))


def reserve(file: IO[bytes], size: int) -> None:
    """Claims room on the disk, or raises `OSError`, on systems that can."""
    if hasattr(os, "posix_fallocate"):
        os.posix_fallocate(file.fileno(), 0, size)
