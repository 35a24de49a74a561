"""Arrays that spill to nameless files under TMPDIR, which go when the arrays do."""

import contextlib
import errno
import io
import math
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np
import numpy.typing as npt

from w2vjax.errors import InputError
from w2vjax.storage.outputs import reserve

PIECE_BYTES = 2**21


class Spool:
    """An array that grows in memory up to `memory_bytes`, and then in a file.

    The file is read and written, not mapped, so its size adds nothing to the resident memory.
    """

    def __init__(self, dtype: npt.DTypeLike, memory_bytes: float = 0) -> None:
        self._dtype, self._memory_bytes = np.dtype(dtype), memory_bytes
        self._file: IO[bytes] = io.BytesIO()
        self._size = 0

    def __len__(self) -> int:
        return self._size // self._dtype.itemsize

    def append(self, piece: Any) -> None:
        """Takes an array of the spool's type, or its bytes."""
        with _explaining_a_full_disk():
            size = self._size + memoryview(piece).nbytes
            if isinstance(self._file, io.BytesIO) and size > self._memory_bytes:
                held, self._file = self._file, tempfile.TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, _discard, self._file)
                self._file.write(held.getbuffer())
            self._file.seek(self._size)
            self._size += self._file.write(piece)
            self._file.flush()

    def pieces(self) -> Iterator[np.ndarray]:
        end = self._size  # Taken now, as `overwrite` resets it.
        return (self._piece_at(start, end) for start in range(0, end, PIECE_BYTES))

    def overwrite(self, pieces: Iterable[np.ndarray]) -> None:
        """Replaces the content. `pieces` may draw on `self.pieces()` if they never outgrow it."""
        self._size = 0
        for piece in pieces:
            self.append(piece)
        self._file.truncate(self._size)

    def array(self, writable: bool = False) -> np.ndarray:
        """The whole content, without a copy. The spool must not change after this."""
        if self._size and not isinstance(self._file, io.BytesIO):
            return np.asarray(np.memmap(self._file, self._dtype, "r+" if writable else "r"))
        held = self._file.getbuffer() if isinstance(self._file, io.BytesIO) else memoryview(b"")
        return np.frombuffer(held if writable else held.toreadonly(), self._dtype)

    def _piece_at(self, start: int, end: int) -> np.ndarray:
        piece = np.empty(min(PIECE_BYTES, end - start), np.uint8)
        self._file.seek(start)
        self._file.readinto(piece)  # type: ignore[attr-defined]
        return piece.view(self._dtype)


def scratch_array(shape: tuple[int, ...], dtype: npt.DTypeLike) -> np.ndarray:
    """A zeroed array in a file."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size == 0:
        return np.zeros(shape, dtype)
    with _explaining_a_full_disk(), tempfile.TemporaryFile() as file:
        reserve(file, size)  # A write to a mapped hole on a full disk would be a bus error.
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape))


def _discard(file: IO[bytes]) -> None:
    with contextlib.suppress(OSError):  # Closing tries again to write what did not fit.
        file.close()


@contextlib.contextmanager
def _explaining_a_full_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise InputError(
            f"{tempfile.gettempdir()} has no room for this job's temporary files "
            f"({error.strerror}). Set TMPDIR to a folder on a larger disk."
        ) from error
