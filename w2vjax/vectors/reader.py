"""What the readers of all vector files share: options, keys, and a matrix that grows as read."""

import dataclasses
import logging
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np

from w2vjax.errors import InputError
from w2vjax.settings import Settings, setting
from w2vjax.storage.scratch import Spool
from w2vjax.system import memory

MAX_VECTOR_SIZE = 100_000
LONGEST_KEY = 2**16  # In binary files, which have no lines.

Batch = tuple[list[bytes], np.ndarray]  # Keys as the file spells them, and their float32 rows.


class RowError(InputError):
    """A row that cannot be read. If the file has a header, the message gains both counts."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Loading(Settings):
    """How to read a vector file."""

    limit: int | None = setting(None, "Read only this many vectors, from the start.", minimum=1)
    encoding: str = setting("utf-8", "The encoding of the keys in a vector file.")
    unicode_errors: Literal["strict", "replace", "ignore", "backslashreplace"] = setting(
        "strict", "What to do with keys that are not valid in that encoding."
    )
    mmap: bool = setting(False, "Keep the vectors in a file under TMPDIR instead of in memory.")
    binary: bool | None = setting(None, "Whether a word2vec file is binary, or text.")
    no_header: bool | None = setting(None, "Whether the first line is a row, or a header.")
    vector_size: int | None = setting(None, "How many numbers follow each key.", minimum=1)
    spaces_in_keys: bool | None = setting(None, "Whether a binary file's keys may hold spaces.")
    key_column: str | None = setting(None, "The column of keys in a projector's metadata.")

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
    """The distinct keys with finite vectors in a file, up to the limit, and their matrix."""
    keys: dict[str, None] = {}
    left_out: list[str] = []

    def admit(key: str, is_finite: bool) -> bool:
        if is_usable := is_finite and key not in keys:
            keys[key] = None
        else:
            left_out.append(key)
        return is_usable

    def usable_rows() -> Iterator[np.ndarray]:
        for spellings, rows in batches:
            done = len(keys) + len(left_out)
            room = None if options.limit is None else options.limit - done
            words, rows = _decoded(path, spellings[:room], done, options), rows[:room]
            new = dict.fromkeys(words)
            if len(new) == len(words) and keys.keys().isdisjoint(words) and np.isfinite(rows).all():
                keys.update(new)
                yield rows
            else:
                yield rows[list(map(admit, words, np.isfinite(rows).min(axis=1)))]
            if len(words) == room:
                return

    values = stack(usable_rows(), options.mmap)
    if left_out:
        message = "%s: left out %d vectors that repeat a key or hold NaN or infinity, first %r."
        logging.getLogger(__name__).warning(message, path, len(left_out), left_out[0])
    if not keys:
        raise InputError(f"{path} holds no vectors{' without NaN or infinity' * bool(left_out)}.")
    return list(keys), values.reshape(len(keys), -1)


def stack(blocks: Iterable[Any], mmap: bool) -> np.ndarray:
    """Joins float32 blocks into one flat array, so that no header decides what is allocated."""
    values = Spool(np.float32, 0 if mmap else math.inf)
    for number, block in enumerate(blocks):
        if not mmap and number % 8 == 0:  # Asking is slow. A buffer grows by an eighth.
            memory.require(len(values) // 2, "Reading more vectors", "Use --mmap or --limit.")
        values.append(block)
    return values.array()


def check_size(path: Path, size: int) -> None:
    if not 1 <= size <= MAX_VECTOR_SIZE:
        raise InputError(
            f"{path} claims vectors of {size:,} numbers, and w2vjax reads 1 to "
            f"{MAX_VECTOR_SIZE:,}. It is damaged, or not a file of vectors."
        )


def is_number(field: bytes) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True


def quoted(text: bytes) -> str:
    return repr(text[:40].decode(errors="replace").strip() + "..." * (len(text) > 40))


def flag(name: str, value: bool | None = None) -> str:
    """An option as a message names it, for both the command line and Python."""
    if value is None:
        return f"--{name} (in Python, {name}=)"
    return f"--{name}={str(value).lower()} (in Python, {name}={value})"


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
