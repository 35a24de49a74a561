"""Writing files so that a failure loses nothing, and reading them whatever their compression."""

import bz2
import contextlib
import gzip
import io
import lzma
import os
import secrets
import shutil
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

# Unfinished files end in this, so that what a killed process left can be told from users' files.
PARTIAL_SUFFIX = ".w2vjax-partial"

_DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile)


@contextlib.contextmanager
def atomic_file(path: StrPath) -> Iterator[BinaryIO]:
    """Yields a binary file that takes the place of `path` only if the block succeeds."""
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    if Path(path).exists() and not Path(path).is_file():  # A pipe or device must not be replaced.
        with Path(path).open("wb") as file:
            yield file
        return
    target = Path(path).resolve()
    with _partial_sibling(target, Path.touch) as partial:
        with partial.open("wb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
        _sync(partial)
        partial.replace(target)


@contextlib.contextmanager
def atomic_directory(path: StrPath) -> Iterator[Path]:
    """Yields an empty folder that takes the place of `path` only if the block succeeds.

    Whatever `path` held is then deleted, so the caller must first check that it may be.
    """
    target = Path(path).resolve()
    if target.exists() and not target.is_dir():
        raise InputError(f"{path} is a file. Give the name of a folder to write.")
    with _partial_sibling(target, Path.mkdir) as partial:
        yield partial
        for entry in [*partial.rglob("*"), partial]:
            _sync(entry)
        old = partial.with_suffix(".old")
        if target.exists():
            target.rename(old)
        try:
            partial.rename(target)
        finally:
            if old.exists() and not target.exists():
                old.rename(target)
    shutil.rmtree(old, ignore_errors=True)


def check_unused(path: StrPath, overwrite: bool) -> None:
    """Refuses to replace a file unasked."""
    if Path(path).is_file() and not overwrite:
        raise InputError(
            f"{path} exists. Choose another name, or pass --overwrite (in Python, overwrite=True)."
        )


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
    path = Path(path)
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


@contextlib.contextmanager
def _partial_sibling(target: Path, create: Callable[[Path], None]) -> Iterator[Path]:
    """Creates a hidden file or folder beside `target`, and removes it unless it was renamed."""
    partial = target.with_name(f".{secrets.token_hex(6)}{PARTIAL_SUFFIX}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        create(partial)
    except OSError as error:
        raise InputError(f"{target} cannot be written: {error.strerror}.") from error
    try:
        yield partial
        _sync(target.parent)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
        partial.unlink(missing_ok=True)


def _sync(path: Path) -> None:
    if os.name == "nt" and path.is_dir():  # Windows cannot open a folder.
        return
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
