"""The native format: `counts.json` and four NumPy arrays. docs/cooccurrences.md specifies it."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from w2vjax.storage.manifests import Manifest
from w2vjax.storage.streaming import pieces

if TYPE_CHECKING:
    from w2vjax.counts.cooccurrences import Cooccurrences

MANIFEST = Manifest("counts.json", "w2vjax-counts", 2, "Copy the folder again, or count again.")
ARRAYS = {"offsets": "<i8", "columns": "<i4", "values": "<f8", "word_counts": "<i8"}
FILES = {MANIFEST.file_name, *(f"{name}.npy" for name in ARRAYS)}


def write(counts: "Cooccurrences", directory: Path) -> None:
    fields = {"fingerprint": counts.fingerprint, "settings": counts.settings, "words": counts.words}
    MANIFEST.write(directory, fields)
    for name, dtype in ARRAYS.items():
        array = getattr(counts, name)
        with (directory / f"{name}.npy").open("wb") as file:
            layout = {"descr": dtype, "fortran_order": False, "shape": array.shape}
            np.lib.format.write_array_header_1_0(file, layout)
            for piece in pieces(array):
                file.write(np.ascontiguousarray(piece, dtype).data)


def read(directory: Path, kind: type["Cooccurrences"]) -> "Cooccurrences":
    saved = MANIFEST.read(directory)
    offsets, columns, values, word_counts = (
        _map_array(directory / f"{name}.npy", dtype) for name, dtype in ARRAYS.items()
    )
    with MANIFEST.explaining_damage(directory):
        words, settings = list(saved["words"]), dict(saved["settings"])
        counts = kind(offsets.copy(), columns, values, words, word_counts.copy(), settings)
        counts.check()
        if counts.fingerprint != saved["fingerprint"]:
            raise ValueError("its content does not match its checksum")
    return counts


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
