"""word2vec's binary rows: a key, a space, float32 values, and from some writers a line feed.

Nothing marks a space as part of a key, yet gensim writes such keys. Ending one at its first space
shifts the bytes of its vector, which shows in values of wild sizes.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from w2vjax.vectors.lines import PIECE_BYTES
from w2vjax.vectors.reader import LONGEST_KEY, Batch, RowError, flag

# A float32 that is zero, or whose last byte puts its size between about 1e-8 and 3e4.
_ORDINARY = rb"(?:...[\x32-\x46\xb2-\xc6]|\0\0\0[\0\x80])"
_DOUBTFUL = re.compile(rb"[\0\n ]")


def read_batches(
    path: Path, file: BinaryIO, data: bytes, size: int, spaces_in_keys: bool | None
) -> Iterator[Batch]:
    """Reads the rows in `data` and in the rest of the file."""
    width = 4 * size
    while data:
        more = file.read(PIECE_BYTES)
        keys, ends = _split(data, size, spaces_in_keys is not False, bool(more))
        if spaces_in_keys is None and _first_doubtful(keys):
            # A line feed after every row shows that the values were wild, and no key has a space.
            plain = _split(data, size, False, bool(more))
            if all(data[end : end + 1] == b"\n" for end in plain[1]):
                keys, ends = plain
        rest = data[ends[-1] :] if keys else data
        if spaces_in_keys is None and (doubtful := _first_doubtful(keys)):
            key = doubtful[:40].decode(errors="replace")
            raise RowError(
                f"{path}: the key {key!r} seems to hold white space or a NUL. If it does, pass "
                f"{flag('spaces_in_keys', True)}. If not, the size is wrong, the numbers are not "
                f"float32, or they are so unusual that {flag('spaces_in_keys', False)} is needed."
            )
        if len(rest) > LONGEST_KEY + width:
            raise RowError(f"{path} has a key longer than the limit of {LONGEST_KEY:,} bytes.")
        if keys:  # Item i is the row that would start at byte i.
            rows = np.ndarray(len(data) - width + 1, f"V{width}", data, strides=1)
            yield keys, rows[ends - width].view("<f4").reshape(-1, size)
        if not more and rest.strip():
            raise RowError(f"{path} is cut off or damaged in the middle of a vector.")
        data = more and rest + more


def _split(
    data: bytes, size: int, may_hold_spaces: bool, has_more: bool
) -> tuple[list[bytes], np.ndarray]:
    """The keys of the whole rows in `data`, and where each row's values end."""
    heads = list(filter(None, _row_pattern(size, may_hold_spaces, has_more).findall(data)))
    keys = [head[:-1].lstrip(b"\n") for head in heads]
    return keys, np.cumsum(np.fromiter(map(len, heads), int) + 4 * size)


def _first_doubtful(keys: list[bytes]) -> bytes | None:
    return next(filter(_DOUBTFUL.search, keys)) if _DOUBTFUL.search(b"".join(keys)) else None


def _row_pattern(size: int, may_hold_spaces: bool, has_more: bool) -> re.Pattern[bytes]:
    """Matches a row and captures what precedes its values, or else matches all that is left."""
    key = rb"[^ ]*+"
    if may_hold_spaces:
        values = b" %b{%d}" % (_ORDINARY, min(size, 16))
        has_later_space = rb"(?= [\t-\r!-\xff]{0,999}+ )"  # Quick, and seldom true of values.
        # A key goes on, through text, if only a later space precedes ordinary values.
        key += rb"(?:%b(?!%b) [\t-\r -\xff]{0,999}?(?=%b))?+" % (has_later_space, values, values)
    # A row waits for the next piece unless there is room to see that.
    return re.compile(rb"(%b ).{%d}(?=.{%d})|.+" % (key, 4 * size, 1000 * has_more), re.DOTALL)
