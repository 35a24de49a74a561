"""Named arrays in a safetensors file, written and read without a copy.

The safetensors library checks the file. Its reader would copy every array, and its writer makes
files that only their owner can read.
"""

import json
from pathlib import Path

import numpy as np
import safetensors

from w2vjax.errors import InputError
from w2vjax.files import atomic_file

_TYPES = {
    f"{kind.upper()}{8 * size}": np.dtype(f"<{kind}{size}")
    for kind, sizes in {"f": (2, 4, 8), "i": (1, 2, 4, 8), "u": (1, 2, 4, 8)}.items()
    for size in sizes
}
_CODES = {dtype: code for code, dtype in _TYPES.items()}


def write_arrays(arrays: dict[str, np.ndarray], path: Path) -> None:
    header, end = {}, 0
    # With the widest types first, every array is aligned.
    for name, array in sorted(arrays.items(), key=lambda item: -item[1].itemsize):
        if array.dtype not in _CODES:
            raise InputError(f"{name} has type {array.dtype}; convert it to float32 to save it.")
        start, end = end, end + array.nbytes
        header[name] = {
            "dtype": _CODES[array.dtype],
            "shape": array.shape,
            "data_offsets": [start, end],
        }
    text = json.dumps(header).encode()
    text += b" " * (-(8 + len(text)) % 64)
    with atomic_file(path) as file:
        file.write(len(text).to_bytes(8, "little") + text)
        file.writelines(arrays[name].ravel().data for name in header)


def map_arrays(path: Path) -> dict[str, np.ndarray]:
    """Read-only arrays whose pages are read on first use. A damaged file is a `ValueError`."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            names = file.keys()
    except safetensors.SafetensorError as error:
        raise ValueError(error) from error
    content = np.asarray(np.memmap(path, mode="r"))
    header_end = 8 + int.from_bytes(content[:8].tobytes(), "little")
    header, data = json.loads(content[8:header_end].tobytes()), content[header_end:]
    arrays = {}
    for name in names:
        entry = header[name]
        values = data[slice(*entry["data_offsets"])].view(_TYPES[entry["dtype"]])
        arrays[name] = values.reshape(entry["shape"])
    return arrays
