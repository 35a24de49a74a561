"""Named arrays in a safetensors file, written and read without a copy.

The safetensors library checks the file. Its reader would copy every array, and its writer makes
files that only their owner can read.
"""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors
import xxhash

from w2vjax.errors import InputError
from w2vjax.storage.atomic import atomic_file
from w2vjax.storage.streaming import pieces

_TYPES = {
    f"{kind.upper()}{8 * size}": np.dtype(f"<{kind}{size}")
    for kind, sizes in {"f": (2, 4, 8), "i": (1, 2, 4, 8), "u": (1, 2, 4, 8)}.items()
    for size in sizes
}
_CODES = {dtype: code for code, dtype in _TYPES.items()}


def write_arrays(arrays: dict[str, np.ndarray], path: Path) -> dict[str, str]:
    """Returns each array's checksum, for the manifest."""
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
    return {name: checksum(array) for name, array in arrays.items()}


def map_arrays(path: Path) -> dict[str, np.ndarray]:
    """Read-only arrays whose pages are read on first use. A damaged file is a `ValueError`."""
    # First, as safetensors calls any file that it cannot open missing.
    content = np.asarray(np.memmap(path, mode="r"))
    try:
        with safetensors.safe_open(path, "numpy") as file:
            names = file.keys()
    except safetensors.SafetensorError as error:
        raise ValueError(error) from error
    header_end = 8 + int.from_bytes(content[:8].tobytes(), "little")
    header, data = json.loads(content[8:header_end].tobytes()), content[header_end:]
    arrays = {}
    for name in names:
        entry = header[name]
        values = data[slice(*entry["data_offsets"])].view(_TYPES[entry["dtype"]])
        arrays[name] = values.reshape(entry["shape"])
    return arrays


def verify(arrays: Mapping[str, np.ndarray], checksums: Mapping[str, str]) -> None:
    """Reads the arrays whole. One that is not as it was written is a `ValueError`."""
    for name, array in arrays.items():
        if checksum(array) != checksums[name]:
            raise ValueError(f"the array {name!r} does not match its checksum")


def checksum(*arrays: np.ndarray) -> str:
    """The 128-bit XXH3 hash of each array's type and shape, as in `<f4 [2, 3]`, and its data."""
    digest = xxhash.xxh3_128()
    for array in arrays:
        digest.update(f"{array.dtype.str} {list(array.shape)}".encode())
        for piece in pieces(array.ravel()):
            digest.update(piece.data)
    return digest.hexdigest()
