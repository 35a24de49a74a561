"""What the readers of all vector files share: options, keys, and a matrix that grows as read."""

import dataclasses
import functools
import itertools
import logging
import math
import re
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
CONTROL = re.compile(rb"[\0-\x08\x0e-\x1f]")

Batch = tuple[list[bytes], np.ndarray]  # Keys as the file spells them, and their rows.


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
    vector_size: int | None = setting(
        None, "How many numbers end each row. What comes before them is the key.", minimum=1
    )
    spaces_in_keys: bool | None = setting(None, "Whether keys go on past their first space.")
    binary_type: Literal["float16", "float32", "float64"] = setting(
        "float32", "The type of the numbers in a binary word2vec file."
    )
    commas: Literal["decimal", "separator"] | None = setting(
        None, "What the commas among a text file's numbers are."
    )
    key_column: str | None = setting(
        None, "The column of a projector's metadata that has the keys."
    )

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
    left_out: dict[str, tuple[int, str]] = {}  # By cause: how many, and the first key.

    def usable_rows() -> Iterator[np.ndarray]:
        done = 0
        for spellings, rows in batches:
            room = None if options.limit is None else options.limit - done
            words, rows = _decoded(path, spellings[:room], done, options), rows[:room]
            if rows.dtype != np.float32:
                with np.errstate(over="ignore"):
                    rows = rows.astype(np.float32)
            known = len(keys)
            keys.update(zip(words, itertools.repeat(None)))
            if len(keys) - known < len(words) or not np.isfinite(rows).all():
                while len(keys) > known:  # Take them back, and admit them one by one.
                    keys.popitem()
                are_finite = np.isfinite(rows).min(axis=1).tolist()
                rows = rows[list(map(admit, words, are_finite))]
            yield rows
            done += len(words)
            if done == options.limit:
                return

    def admit(key: str, is_finite: bool) -> bool:
        if is_finite and key not in keys:
            keys[key] = None
            return True
        cause = "repeat an earlier key" if is_finite else "hold NaN or an infinite value"
        count, first = left_out.get(cause, (0, key))
        left_out[cause] = count + 1, first
        return False

    values = stack(usable_rows(), options.mmap)
    for cause, (count, first) in left_out.items():
        message = "%s: left out the vectors that %s: %d in all, first %r."
        logging.getLogger(__name__).warning(message, path, cause, count, first)
    if not keys:
        raise InputError(f"{path} holds no vectors{' without NaN or infinity' * bool(left_out)}.")
    return list(keys), values.reshape(len(keys), -1)


def stack(blocks: Iterable[Any], mmap: bool) -> np.ndarray:
    """Joins float32 blocks into one flat array, so that no header decides what is allocated."""
    values = Spool(np.float32, 0 if mmap else math.inf)
    for block in blocks:
        if not mmap:  # A buffer grows by an eighth.
            memory.require(len(values) // 2, "Reading more vectors", "Use --mmap or --limit.")
        values.append(block)
    return values.array()


def read_blocks(file: BinaryIO) -> Iterator[bytes]:
    return iter(functools.partial(file.read, PIECE_BYTES), b"")


def check_vector_size(path: Path, size: int) -> None:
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


def is_utf8(text: bytes) -> bool:
    return text.decode(errors="ignore").encode() == text


def quoted(text: bytes) -> str:
    return repr(text[:40].decode(errors="replace").strip() + "..." * (len(text) > 40))


def flag(name: str, value: object = ...) -> str:
    """An option as a message names it, for both the command line and Python."""
    if value is ...:
        return f"--{name} (in Python, {name}=)"
    typed = str(value).lower() if isinstance(value, bool) else value
    return f"--{name}={typed} (in Python, {name}={value!r})"


def _decoded(path: Path, spellings: list[bytes], done: int, options: Loading) -> list[str]:
    encoding, errors = options.encoding, options.unicode_errors
    try:
        return [spelling.decode(encoding, errors) for spelling in spellings]
    except UnicodeDecodeError as error:
        row = done + spellings.index(error.object) + 1 if error.object in spellings else done + 1
        raise InputError(
            f"{path}, vector {row:,}: the key {error.object[:40]!r} is not {encoding}. Name the "
            "file's encoding with --encoding, or pass --unicode_errors=replace for damaged keys "
            "(in Python, encoding= and unicode_errors=). In a binary file the cause may also "
            f"be numbers that are not {options.binary_type}: pass {flag('binary_type')}."
        ) from error
