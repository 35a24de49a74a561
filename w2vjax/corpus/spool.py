"""A long run of ids that is written and read in pieces, and the loops that go over a piece."""

import io
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np
import numpy.typing as npt

from w2vjax.compiling import compiled
from w2vjax.corpus.corpus import BREAK

MEMORY_BYTES = 2**27
PIECE_BYTES = 2**21


class Spool:
    """An array that grows in memory, then in a nameless file under TMPDIR.

    The file is read and written, not mapped, so its size adds nothing to the resident memory.
    `share` is the part of `MEMORY_BYTES` that the array may take before it moves there.
    """

    def __init__(self, dtype: npt.DTypeLike = np.int32, share: float = 1) -> None:
        self._dtype = np.dtype(dtype)
        self._memory_limit = MEMORY_BYTES * share
        self._file: IO[bytes] = io.BytesIO()
        self._size = 0

    def __len__(self) -> int:
        return self._size // self._dtype.itemsize

    def append(self, piece: np.ndarray) -> None:
        try:
            if isinstance(self._file, io.BytesIO) and self._size > self._memory_limit:
                memory, self._file = self._file, tempfile.TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, self._file.close)
                self._file.write(memory.getbuffer())
            self._file.seek(self._size)
            self._size += self._file.write(piece.data)
            self._file.flush()
        except OSError as error:
            advice = "Set TMPDIR to a folder with room for the encoded corpus."
            raise OSError(error.errno, f"{error.strerror}. {advice}") from error

    def pieces(self) -> Iterator[np.ndarray]:
        end = self._size  # Taken now, as `overwrite` resets it.
        return (self._piece_at(start, end) for start in range(0, end, PIECE_BYTES))

    def overwrite(self, pieces: Iterable[np.ndarray]) -> None:
        """Replaces the content. `pieces` may draw on `self.pieces()` if they never outgrow it."""
        self._size = 0
        for piece in pieces:
            self.append(piece)
        self._file.truncate(self._size)

    def array(self) -> np.ndarray:
        """The whole content, without a copy. The spool must not change after this."""
        if isinstance(self._file, io.BytesIO):
            return np.frombuffer(self._file.getbuffer(), self._dtype)
        return np.asarray(np.memmap(self._file, self._dtype, "r+"))

    def _piece_at(self, start: int, end: int) -> np.ndarray:
        piece = np.empty(min(PIECE_BYTES, end - start), np.uint8)
        self._file.seek(start)
        self._file.readinto(piece)  # type: ignore[attr-defined]
        return piece.view(self._dtype)


@compiled
def tally(ids: np.ndarray, counts: np.ndarray) -> None:
    for word in ids:
        if word != BREAK:
            counts[word] += 1


@compiled
def renumber(ids: np.ndarray, new_ids: np.ndarray, after_break: bool) -> np.ndarray:
    """Maps ids in place. Words whose new id is negative go, and so do empty documents."""
    count = 0
    for word in ids:
        new = BREAK if word == BREAK else new_ids[word]
        ids[count] = new
        if new >= 0 or (word == BREAK and not after_break):
            count += 1
            after_break = word == BREAK
    return ids[:count]
