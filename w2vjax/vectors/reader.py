"""What the readers of all vector files share: options, keys, and a matrix that grows as read."""

import dataclasses
import logging
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, Literal

import numpy as np

from w2vjax import memory
from w2vjax.errors import InputError
from w2vjax.settings import Settings, setting
from w2vjax.storage.scratch import Spool

PIECE_BYTES = 2**21
MAX_VECTOR_SIZE = 100_000

Batch = tuple[list[bytes], np.ndarray]  # Keys as the file spells them, and their float32 rows.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Loading(Settings):
    """How to read a vector file."""

    limit: int | None = setting(None, "Read only this many vectors, from the start.", minimum=1)
    encoding: str = setting("utf-8", "The encoding of the keys in a vector file.")
    unicode_errors: Literal["strict", "replace", "ignore", "backslashreplace"] = setting(
        "strict", "What to do with keys that are not valid in that encoding."
    )
    mmap: bool = setting(False, "Keep the vectors in a file under TMPDIR instead of in memory.")

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            is_usable = b"0 \n".decode(self.encoding, "replace") == "0 \n"
        except (LookupError, UnicodeError):
            is_usable = False
        if not is_usable:
            raise InputError(
                f"encoding must extend ASCII, as utf-8, cp1252 and gbk do; not {self.encoding!r}."
            )


def collect(path: Path, batches: Iterable[Batch], options: Loading) -> tuple[list[str], np.ndarray]:
    """The distinct keys in a file's batches, up to the limit, and their matrix."""
    keys: dict[str, None] = {}
    repeated: list[str] = []

    def distinct_rows() -> Iterator[np.ndarray]:
        for spellings, rows in batches:
            done = len(keys) + len(repeated)
            room = None if options.limit is None else options.limit - done
            kept = []
            for place, key in enumerate(_decoded(path, spellings[:room], done, options)):
                if key in keys:
                    repeated.append(key)
                else:
                    keys[key] = None
                    kept.append(place)
            yield rows if len(kept) == len(rows) else rows[kept]
            if len(keys) + len(repeated) == options.limit:
                return

    values = stack(distinct_rows(), options.mmap)
    if not keys:
        raise InputError(f"{path} holds no vectors.")
    if repeated:
        message = "%s repeats keys %d times, first %r. The first vector of each key is kept."
        logging.getLogger(__name__).warning(message, path, len(repeated), repeated[0])
    return list(keys), values.reshape(len(keys), -1)


def stack(blocks: Iterable[Any], mmap: bool) -> np.ndarray:
    """Joins float32 blocks into one flat array, so that no header decides what is allocated."""
    values = Spool(np.float32, 0 if mmap else math.inf)
    for block in blocks:
        if not mmap:  # A buffer grows by an eighth.
            memory.require(len(values) // 2, "Reading more vectors", "Use --mmap or --limit.")
        values.append(block)
    return values.array()


def line_pieces(file: BinaryIO) -> Iterator[bytes]:
    """The rest of a file, in pieces that end where a line does."""
    while piece := file.read(PIECE_BYTES):
        yield piece + file.readline()


def check_vector_size(path: Path, size: int) -> None:
    if not 1 <= size <= MAX_VECTOR_SIZE:
        raise InputError(
            f"{path} claims vectors of {size:,} numbers, and w2vjax reads 1 to "
            f"{MAX_VECTOR_SIZE:,}. It is damaged, or not a file of vectors."
        )


def _decoded(path: Path, spellings: list[bytes], done: int, options: Loading) -> list[str]:
    encoding, errors = options.encoding, options.unicode_errors
    try:
        return [spelling.decode(encoding, errors) for spelling in spellings]
    except UnicodeDecodeError as error:
        row = done + spellings.index(error.object) + 1 if error.object in spellings else done + 1
        raise InputError(
            f"{path}, vector {row:,}: the key {error.object[:40]!r} is not {encoding}. Name the "
            "file's encoding with --encoding, or pass --unicode_errors=replace for damaged keys "
            "(in Python, encoding= and unicode_errors=)."
        ) from error
