"""Compiled code on disk, under a checksum. No failure to read or write it is an error."""

import contextlib
import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import xxhash

from w2vjax.caching.folders import is_trusted, make_trusted

_SUFFIX = ".compiled"
_CHECKSUM_BYTES = 16
_LONGEST_DISUSE_SECONDS = 90 * 24 * 3600


class Store:
    """The variants of one function's code, each under a key that names all that went into it.

    Args:
        name: The function's, fit for a file's name.
        folders: Gives the places to try, best first.
        capacity: How many variants a folder keeps. Those used longest ago go first.
    """

    def __init__(self, name: str, folders: Callable[[], Iterable[Path]], capacity: int) -> None:
        self._name, self._folders, self._capacity = name, folders, capacity

    def get(self, key: str) -> bytes | None:
        for folder in filter(is_trusted, self._folders()):
            path = self._path(folder, key)
            try:
                stored = path.read_bytes()
            except OSError:
                continue
            checksum, code = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if checksum == _checksum(key, code):
                with contextlib.suppress(OSError):
                    os.utime(path)
                return code
        return None

    def put(self, key: str, code: bytes) -> None:
        """Needs no lock: a write that is torn or meets another fails its checksum."""
        for folder in filter(make_trusted, self._folders()):
            path = self._path(folder, key)
            self._make_room(folder)
            try:
                path.unlink(missing_ok=True)
                path.touch(mode=0o644)
                path.write_bytes(_checksum(key, code) + code)
                return
            except OSError:
                with contextlib.suppress(OSError):
                    path.unlink()

    def _path(self, folder: Path, key: str) -> Path:
        return folder / f"{self._name}-{xxhash.xxh3_128_hexdigest(key.encode())}{_SUFFIX}"

    def _make_room(self, folder: Path) -> None:
        with contextlib.suppress(OSError):  # Another process may be doing the same.
            uses = [(path.stat().st_mtime, path) for path in folder.glob(f"*{_SUFFIX}")]
            variants = 0
            for used, path in sorted(uses, reverse=True):
                is_variant = path.name.rpartition("-")[0] == self._name
                variants += is_variant
                is_surplus = is_variant and variants >= self._capacity
                if is_surplus or time.time() - used > _LONGEST_DISUSE_SECONDS:
                    path.unlink()


def _checksum(key: str, code: bytes) -> bytes:
    return xxhash.xxh3_128_digest(key.encode() + code)
