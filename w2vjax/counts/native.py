"""The native format: `counts.json` and four NumPy arrays. docs/cooccurrences.md specifies it."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from w2vjax.counts.cells import Cells, find_fault
from w2vjax.counts.streaming import pieces
from w2vjax.errors import InputError

if TYPE_CHECKING:
    from w2vjax.counts.cooccurrences import Cooccurrences

HEADER = "counts.json"
ARRAYS = {"offsets": "<i8", "columns": "<i4", "values": "<f8", "word_counts": "<i8"}
FILES = {HEADER, *(f"{name}.npy" for name in ARRAYS)}

_FORMAT = "w2vjax-counts"
_VERSION = 1
_FIELDS = {"version": int, "fingerprint": str, "settings": dict, "words": list}


def write(counts: "Cooccurrences", directory: Path) -> None:
    header = {
        "format": _FORMAT,
        "version": _VERSION,
        "fingerprint": counts.fingerprint,
        "settings": counts.settings,
        "words": counts.words,
    }
    (directory / HEADER).write_text(json.dumps(header) + "\n", "ascii")
    for name, dtype in ARRAYS.items():
        array = getattr(counts, name)
        with (directory / f"{name}.npy").open("wb") as file:
            layout = {"descr": dtype, "fortran_order": False, "shape": array.shape}
            np.lib.format.write_array_header_1_0(file, layout)
            for piece in pieces(array):
                file.write(np.ascontiguousarray(piece, dtype).data)


def read(directory: Path, kind: type["Cooccurrences"]) -> "Cooccurrences":
    header = _read_header(directory / HEADER)
    words = header["words"]
    offsets, columns, values, word_counts = (
        _map_array(directory / f"{name}.npy", dtype) for name, dtype in ARRAYS.items()
    )
    cells = Cells(offsets.copy(), columns, values)
    if fault := find_fault(cells, len(words)):
        raise _damaged(directory, fault)
    counts = kind(*cells, words, word_counts.copy(), header["settings"])
    if counts.fingerprint != header["fingerprint"]:
        raise _damaged(directory, "its content does not match its checksum")
    return counts


def _read_header(path: Path) -> dict[str, Any]:
    try:
        header = json.loads(path.read_bytes())
    except ValueError as error:
        raise _damaged(path, f"it is not JSON ({error})") from error
    if not isinstance(header, dict) or header.get("format") != _FORMAT:
        raise InputError(f"{path} was not written by w2vjax. Make counts with `w2vjax cooccur`.")
    if isinstance(header.get("version"), int) and header["version"] > _VERSION:
        raise InputError(
            f"{path} has format version {header['version']}, and this release reads up to "
            f"{_VERSION}. Upgrade w2vjax."
        )
    for name, kind in _FIELDS.items():
        if not isinstance(header.get(name), kind):
            raise _damaged(path, f"it lacks {name!r}")
    return header


def _map_array(path: Path, dtype: str) -> np.ndarray:
    try:
        array = np.lib.format.open_memmap(path, "r")
    except FileNotFoundError as error:
        raise _damaged(path.parent, f"{path.name} is missing") from error
    except Exception as error:  # NumPy parses a header as Python, which fails in many ways.
        if isinstance(error, OSError):
            raise
        raise _damaged(path, f"it is cut off or not an array ({error})") from error
    if array.dtype != dtype or array.ndim != 1:
        raise _damaged(path, f"it is not a flat array of {np.dtype(dtype)}")
    return np.asarray(array)


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(f"{path} is damaged: {cause}. Copy it again, or count again.")
