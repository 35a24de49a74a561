"""word2vec's binary rows: a key, a space, the values' bytes, and from some writers a newline.

Nothing marks a space as part of a key, yet gensim writes such keys. Ending one at its first space
shifts the bytes of its vector, which shows in values of wild sizes.
"""

import itertools
import re
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from w2vjax.errors import InputError
from w2vjax.vectors.lines import LONGEST_KEY
from w2vjax.vectors.reader import CONTROL, Batch, Loading, RowError, flag, is_utf8, quoted

_SPACE = ord(" ")
_LOOKAHEAD = 2048  # A row waits for the next block unless this much follows it.
_MORE_OF_A_KEY = re.compile(rb"[\t\n\r -\xff]{0,1000} ")
_NEXT_KEY = re.compile(rb"\n*+(\Z|[ -\x7f\xc0-\xff][!-\xff]*+ )")
_VALUES_JUDGED = 16


def read_batches(
    path: Path, blocks: Iterable[bytes], size: int, options: Loading
) -> Iterator[Batch]:
    dtype = np.dtype(options.binary_type)
    width = 1 + size * dtype.itemsize
    judged = struct.Struct(f"<{min(size, _VALUES_JUDGED)}{dtype.char}")
    may_go_on = _MORE_OF_A_KEY.match

    def oddities(space: int) -> int:
        """The signs that the key at `start` does not end at this space."""
        values = judged.unpack_from(data, space + 1)
        wild = sum(1 for value in values if value and not 1e-6 < abs(value) < 1e4)
        return wild + (space == start) + (not _NEXT_KEY.match(data, space + width))

    def end_of_key(first: int, last: int) -> int:
        if options.spaces_in_keys is False or not oddities(first):
            return first
        spaces = range(first, min(last, len(data) - width + 1))
        best = min((space for space in spaces if data[space] == _SPACE), key=oddities)
        # A few values may look ordinary by chance, and so do those after the next row's space.
        needs_proof = size < 8 or best >= first + width
        if oddities(best) > min(size, _VALUES_JUDGED) // 8 or (
            needs_proof and not is_utf8(data[first:best])
        ):
            return first
        if options.spaces_in_keys or best == first:
            return best
        key = data[start:best].lstrip(b"\n").decode(errors="replace")
        raise InputError(
            f"{path}: the key {key!r} seems to hold a space, which in word2vec's binary format "
            f"ends a key. Pass {flag('spaces_in_keys', True)} to read such keys whole, or "
            f"{flag('spaces_in_keys', False)} if there are none."
        )

    data, start = b"", 0
    for block in itertools.chain(blocks, [b""]):
        data, start = data[start:] + block, 0
        stop = max(0, len(data) - width + 1 - _LOOKAHEAD * bool(block))
        keys, spaces = [], []
        while (space := data.find(_SPACE, start, stop)) >= 0:
            if more := may_go_on(data, space + 1):
                space = end_of_key(space, more.end())
            keys.append(data[start:space])
            spaces.append(space)
            start = space + width
        if max([stop - start, *map(len, keys)]) > LONGEST_KEY:
            raise RowError(f"{path} has a key longer than the limit of {LONGEST_KEY:,} bytes.")
        if keys:
            # Item i is the row that would follow a space at byte i.
            rows = np.ndarray(len(data) - width + 1, f"V{width - 1}", data, offset=1, strides=1)
            yield _checked(path, keys, size), rows[spaces].view(dtype).reshape(-1, size)
    if data[start:].strip():
        raise RowError(f"{path} is cut off or damaged in the middle of a vector.")


def _checked(path: Path, keys: list[bytes], size: int) -> list[bytes]:
    """The keys without the newline that ends the row before, unless one holds stray values."""
    words = [key.lstrip(b"\n") for key in keys]
    if not all(words):
        rows_end_lines = all(key.startswith(b"\n") for key in keys[1:])
        words = [word or key[rows_end_lines:] for word, key in zip(words, keys, strict=True)]
    # A key may have control characters or be in another encoding, but hardly both.
    for word in filter(CONTROL.search, words) if CONTROL.search(b"".join(words)) else ():
        if b"\0" in word or not is_utf8(word):
            raise RowError(
                f"{path} stops making sense at {quoted(word)} as keys with {size:,} binary "
                "numbers each: the header's size is wrong, or the numbers are of another type."
            )
    return words
