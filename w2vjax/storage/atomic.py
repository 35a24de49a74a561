"""Writing files so that a failure or a kill leaves the old ones whole."""

import contextlib
import errno
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from w2vjax.errors import InputError

# Unfinished files end in this, so that what a killed process left can be told from users' files.
PARTIAL_SUFFIX = ".w2vjax-partial"


@contextlib.contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """Yields a binary file that takes the place of `path` only if the block succeeds."""
    if path.exists() and not path.is_file():  # A pipe or device must not be replaced.
        with path.open("wb") as file:
            yield file
        return
    target = path.resolve()
    with _partial_in(target.parent) as partial:
        with partial.open("wb") as file:
            with contextlib.suppress(OSError):  # No old file, or a disk without permissions.
                shutil.copymode(target, partial)
            yield file
        _sync_file(partial)
        partial.replace(target)


@contextlib.contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yields an empty folder that becomes `path`, which is new, only if the block succeeds."""
    with _partial_in(path.parent) as partial:
        partial.mkdir()
        yield partial
        partial.rename(path)


@contextlib.contextmanager
def atomic_files(folder: Path, outdated: Iterable[str] = ()) -> Iterator[Path]:
    """Yields an empty folder whose files move into `folder` only if the block succeeds.

    They replace their namesakes and the `outdated`. Any other file stays, and so does the folder
    itself, which may be a mount point or someone's working folder.
    """
    with _partial_in(folder) as partial:
        new, old = partial / "new", partial / "old"
        new.mkdir(parents=True)
        old.mkdir()
        yield new
        names = sorted(os.listdir(new))
        for name in names:
            _sync_file(new / name)
        # All old files go first, so that the folder never holds a mixture.
        moves = [(folder / n, old / n) for n in {*names, *outdated} if (folder / n).is_file()]
        moves += [(new / name, folder / name) for name in names]
        with contextlib.ExitStack() as undo:
            for source, target in moves:
                source.rename(target)
                undo.callback(target.rename, source)
            undo.pop_all()


def remove_partials(folder: Path) -> None:
    """Removes what killed writers left. The caller holds the folder's lock."""
    for path in folder.glob(f".*{PARTIAL_SUFFIX}"):
        remove(path)


def remove(path: Path) -> None:
    """Removes a file or folder that is no longer needed. Failing to is no reason to stop."""
    with contextlib.suppress(OSError):
        if path.is_dir():
            # Renamed first, so that a kill never leaves half a folder under its name.
            shutil.rmtree(path.rename(path.with_name(_partial_name())))
        else:
            path.unlink()


def _partial_name() -> str:
    return f".{secrets.token_hex(6)}{PARTIAL_SUFFIX}"


@contextlib.contextmanager
def _partial_in(folder: Path) -> Iterator[Path]:
    """Yields a hidden name, and removes whatever still has it at the end."""
    partial = folder / _partial_name()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        partial.touch()
        partial.unlink()
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}.") from error
    try:
        yield partial
    except OSError as error:
        if error.errno and not error.filename:  # A full disk does not say which it is.
            error.filename = str(folder)
        raise
    finally:
        remove(partial)
    # Network and FUSE file systems refuse this in many ways, and the files are in place by now.
    with contextlib.suppress(OSError):
        _sync(folder)


def _sync_file(path: Path) -> None:
    try:
        _sync(path)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS):  # It cannot be done.
            raise


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
