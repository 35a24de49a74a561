"""Rows of numbers to and from text, through Arrow, which is fast and lets other threads run.

Arrays are built from buffers because `pyarrow.array` imports pandas where it is installed.
"""

import itertools

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def parse_rows(lines: list[bytes], width: int) -> np.ndarray | None:
    """A float32 row for each stripped line, or None unless each is `width` numbers."""
    tokens = pc.ascii_split_whitespace(_strings(lines))
    if (np.diff(np.from_dlpack(tokens.offsets)) != width).any():
        return None
    try:
        values = tokens.values.view(pa.large_binary()).cast(pa.float64())
    except (pa.ArrowInvalid, UnicodeDecodeError):
        return None
    # Rounding through float64 gives the very values that gensim reads.
    return np.from_dlpack(values.cast(pa.float32())).reshape(-1, width)


def format_rows(matrix: np.ndarray, separator: bytes) -> list[bytes]:
    """A line for each row, with the fewest digits that give back the same float32."""
    values = _from_numpy(matrix.ravel()).cast(pa.large_string())
    rows = pa.LargeListArray.from_arrays(
        _from_numpy(np.arange(len(matrix) + 1) * matrix.shape[1]), values
    )
    return pc.binary_join(rows, _strings([separator])[0]).view(pa.large_binary()).to_pylist()


def _strings(items: list[bytes]) -> pa.Array:
    offsets = np.fromiter(itertools.accumulate(map(len, items), initial=0), np.int64)
    buffers = pa.py_buffer(offsets), pa.py_buffer(b"".join(items))
    return pa.LargeStringArray.from_buffers(len(items), *buffers)


def _from_numpy(values: np.ndarray) -> pa.Array:
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(values)])
