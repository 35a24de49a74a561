"""The native format: `counts.json` and four NumPy arrays. docs/cooccurrences.md specifies it."""

from pathlib import Path
from typing import Any

import numpy as np

from w2vjax.storage.manifests import Manifest
from w2vjax.storage.streaming import pieces

MANIFEST = Manifest("counts.json", "w2vjax-counts", 2, "Copy the folder again, or count again.")
ARRAYS = {"offsets": "<i8", "columns": "<i4", "values": "<f8", "word_counts": "<i8"}
FILES = {MANIFEST.file_name, *(f"{name}.npy" for name in ARRAYS)}


def write(directory: Path, fields: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    MANIFEST.write(directory, fields)
    for name, dtype in ARRAYS.items():
        array = arrays[name]
        with (directory / f"{name}.npy").open("wb") as file:
            layout = {"descr": dtype, "fortran_order": False, "shape": array.shape}
            np.lib.format.write_array_header_1_0(file, layout)
            for piece in pieces(array):
                file.write(np.ascontiguousarray(piece, dtype).data)


def read(directory: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The manifest's fields and the mapped arrays. Their content is not yet checked."""
    fields = MANIFEST.read(directory)
    return fields, {name: _map_array(directory / f"{name}.npy", ARRAYS[name]) for name in ARRAYS}


def _map_array(path: Path, dtype: str) -> np.ndarray:
    with MANIFEST.explaining_damage(path):
        try:
            array = np.lib.format.open_memmap(path, "r")
        except (OSError, MemoryError):
            raise
        except Exception as error:  # NumPy parses a header as Python, which fails in many ways.
            raise ValueError(f"it is cut off or not an array ({error})") from error
        if array.dtype != dtype or array.ndim != 1:
            raise ValueError(f"it is not a flat array of {np.dtype(dtype)}")
    return np.asarray(array)
