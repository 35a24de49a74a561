"""Where a cache may go, and whether what lies there can be trusted."""

import contextlib
import os
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path

from w2vjax.system.machine import cache_folder

SHARED_MEMORY = Path("/dev/shm")  # All that a read-only container can write.


def spare_folders(name: str) -> Iterator[Path]:
    """This user's temporary folders for `name`, for when the usual one cannot be written."""
    user = os.geteuid() if os.name == "posix" else "user"
    with contextlib.suppress(FileNotFoundError):  # No temporary folder can be written.
        yield Path(tempfile.gettempdir(), f"w2vjax-{user}-{name}")
    if os.path.isdir(SHARED_MEMORY):
        yield SHARED_MEMORY / f"w2vjax-{user}-{name}"


def user_folders(name: str) -> Iterator[Path]:
    """The folders for `name`, best first."""
    yield cache_folder() / name
    yield from spare_folders(name)


def is_trusted(folder: Path) -> bool:
    """Whether the folder exists, and no stranger can have put files in it. Caches hold code."""
    try:
        status = folder.stat()
        if os.name != "posix":
            return True
        ours = (os.geteuid(), 0)
        if status.st_uid not in ours or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
            return False
        # In a folder that all can write, a name is safe only if just its owner can replace it.
        for path in (folder.absolute(), folder.resolve()):
            for step in (path, *path.parents):
                mode = step.parent.stat().st_mode
                if mode & stat.S_IWOTH and not (
                    mode & stat.S_ISVTX and step.lstat().st_uid in ours
                ):
                    return False
    except OSError:
        return False
    return True


def make_trusted(folder: Path) -> bool:
    """Makes the folder if need be, and says whether it is trusted and takes new files."""
    try:
        # Others may read, so that a cache that root filled in an image serves every user.
        folder.mkdir(mode=0o755, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return is_trusted(folder)
