"""The guard of every output: it can be written, holds nothing that would be lost, and has room."""

import contextlib
import errno
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from w2vjax.errors import InputError
from w2vjax.storage.atomic import remove_partials
from w2vjax.storage.files import StrPath, expanded

OVERWRITE = "pass --overwrite (in Python, overwrite=True)"

_LOCK = ".w2vjax-lock"
_CLUTTER = r"\..*|lost\+found|Thumbs\.db|desktop\.ini"  # What systems put into any folder.
_URL = re.compile(r"[a-z][a-z0-9]+://")


def output_path(path: StrPath) -> Path:
    """Where to write, whatever the working folder is by then."""
    if _URL.match(os.fspath(path)):
        raise InputError(f"{path} is a URL. Write to a local or mounted folder.")
    if not os.fspath(path) or "\0" in os.fspath(path):
        raise InputError(f"{path!r} is not a path to write to.")
    return expanded(path).absolute()


def check_file(path: Path, overwrite: bool) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    if path.is_file() and not overwrite:
        raise InputError(f"{path} exists. Choose another name, or {OVERWRITE}.")


@contextlib.contextmanager
def claimed_folder(path: StrPath, overwrite: bool, harmless: str = "") -> Iterator[Path]:
    """Yields a folder that no other job writes to meanwhile, and removes it if it stays empty.

    Without `overwrite` it must hold nothing, apart from names that match `harmless`.
    """
    folder = output_path(path)
    with contextlib.ExitStack() as undo:
        try:
            for level in reversed([folder, *folder.parents]):
                if not level.exists():
                    level.mkdir(exist_ok=True)
                    undo.callback(_remove_if_empty, level)
                elif not level.is_dir():
                    raise InputError(f"{level} is a file, where a folder is needed.")
            undo.enter_context(_locked(folder))
            names = sorted(os.listdir(folder))
        except OSError as error:
            raise InputError(f"{folder} cannot be written: {error.strerror}.") from error
        held = [name for name in names if not re.fullmatch(f"{_CLUTTER}|{harmless}", name)]
        if held and not overwrite:
            raise InputError(
                f"{folder} already holds {held[-1]}{' and more' * (len(held) > 1)}. "
                f"Choose another folder, or {OVERWRITE}."
            )
        remove_partials(folder)
        yield folder


def reserve(file: IO[bytes], size: int) -> None:
    """Claims room on the disk until the file goes, or raises `OSError`.

    Where the system cannot claim room, it is enough that the room is free.
    """
    if sys.platform == "linux":
        try:
            return os.posix_fallocate(file.fileno(), 0, size)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
    disk = shutil.disk_usage(file.name)
    if disk.total and disk.free < size:  # Some network file systems know no size.
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def held_room(folder: Path, size: int) -> IO[bytes]:
    """A nameless file of this size. Closing it frees the room for what is to be written."""
    file = tempfile.TemporaryFile(dir=folder, prefix=".")  # noqa: SIM115
    try:
        reserve(file, size)
    except OSError:
        file.close()
        raise
    return file


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The system frees the lock of a process that dies, so a lock file that is left is harmless."""
    path = folder / _LOCK
    with path.open("ab") as file:
        if not _take_lock(file, path):
            raise InputError(
                f"Another job is writing to {folder}. Wait for it to end, or choose another folder."
            )
        try:
            yield
        finally:
            with contextlib.suppress(OSError):
                path.unlink()  # A forked child that lives on then holds a lock on nothing.


def _take_lock(file: IO[bytes], path: Path) -> bool:
    try:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # A job that ended just now has removed the file that was opened.
        return os.path.samestat(os.fstat(file.fileno()), path.stat())
    except (BlockingIOError, FileNotFoundError):
        return False
    except (ImportError, OSError):  # Some file systems have no locks, and must still be usable.
        return True


def _remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()
