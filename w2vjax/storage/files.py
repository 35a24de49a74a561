"""Reading and writing files whatever their compression."""

import bz2
import contextlib
import gzip
import io
import lzma
import os
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from w2vjax.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

StrPath = str | os.PathLike[str]

_DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile)


def expanded(path: StrPath) -> Path:
    """With the home folder for `~`. `Path.expanduser` fails on a name such as `~draft`."""
    return Path(os.path.expanduser(path))


@contextlib.contextmanager
def compressing(file: BinaryIO, path: StrPath) -> Iterator[Any]:
    """Yields a stream into `file`, compressed as `open_binary` expects of the name `path`."""
    suffix = Path(path).suffix.lower()
    if suffix == ".zip":
        with (
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
            archive.open(Path(path).stem, "w", force_zip64=True) as member,
        ):
            yield member
    elif suffix == ".gz":  # Higher levels take many times as long, and gain little on numbers.
        with gzip.GzipFile("", "wb", 1, file, mtime=0) as stream:
            yield stream
    elif suffix in COMPRESSIONS:
        with COMPRESSIONS[suffix](file, "wb") as stream:
            yield stream
    else:
        yield file


def open_binary(path: StrPath) -> io.BufferedReader:
    """Opens a file for reading, decompressing it if its name ends in one of `COMPRESSIONS`."""
    path = expanded(path)
    if not path.exists():
        raise InputError(f"{path}: there is no such file.")
    if path.is_dir():
        raise InputError(f"{path} is a folder, where a file is needed.")
    if path.suffix.lower() in COMPRESSIONS:
        return io.BufferedReader(_Decompressed(path), 2**16)
    return path.open("rb")


def content_suffix(path: StrPath) -> str:
    """The lower-case suffix that names a file's content: `.csv` for `Reviews.CSV.gz`."""
    path = Path(Path(path).name.lower())
    return Path(path.stem).suffix if path.suffix in COMPRESSIONS else path.suffix


def _open_only_member(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        # macOS adds a folder of metadata to the archives that it makes.
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX/" not in n]
        if len(names) != 1:
            listing = ", ".join(names[:5]) + (", ..." if len(names) > 5 else "")
            raise InputError(
                f"{path} must hold one file, but holds {len(names)} ({listing}). "
                "Unpack it and name the file that you want."
            )
        try:
            return archive.open(names[0])
        except RuntimeError as error:  # A password, or a method that zipfile lacks.
            raise InputError(f"{path} cannot be opened ({error}). Unpack it first.") from error


COMPRESSIONS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
    ".zip": _open_only_member,
}


class _Decompressed(io.RawIOBase):
    """An archive's content, with each library's own complaint turned into one message."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._resources = contextlib.ExitStack()
        with self._explaining_damage():
            self._stream = self._resources.enter_context(COMPRESSIONS[path.suffix.lower()](path))

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with self._explaining_damage():
            return self._stream.readinto(buffer)

    def close(self) -> None:
        self._resources.close()
        super().close()

    @contextlib.contextmanager
    def _explaining_damage(self) -> Iterator[None]:
        try:
            yield
        except _DAMAGE as error:
            if getattr(error, "errno", None):  # The system's own errors are not about the content.
                raise
            raise InputError(
                f"{self._path} is cut off, damaged, or not a {self._path.suffix} file ({error}). "
                "Fetch it again, or rename it if it is not compressed in that way."
            ) from error
