"""What this machine offers a job: cores, memory and scratch space on disk."""

import math
import os
import re
import tempfile
from pathlib import Path
from typing import IO

import numpy as np
import numpy.typing as npt
import platformdirs
import psutil

from w2vjax.errors import InputError

_UNITS = {"": 1, "K": 2**10, "M": 2**20, "G": 2**30, "T": 2**40}


def usable_cores() -> int:
    """The cores that this process may use, within a container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if quota := _control_group_limit("cpu.max"):
        return max(1, min(cores or 1, round(quota[0] / quota[1])))
    return cores or 1


def memory_budget(limit: int | str | None) -> int:
    """The bytes in `limit` (such as `"4G"` or `"512MB"`), or else the memory that is free."""
    if limit is None:
        return min([psutil.virtual_memory().available, *_control_group_limit("memory.max")])
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([KMGT])I?)?B?", str(limit).strip().upper())
    if not match:
        raise InputError(f"memory_limit must be a size such as 4G or 512M, not {limit!r}.")
    return int(float(match[1]) * _UNITS[match[2] or ""])


def describe_bytes(count: float) -> str:
    return f"{count / 2**30:,.1f} GB" if count >= 2**30 else f"{math.ceil(count / 2**20):,} MB"


def cache_folder() -> Path:
    """Where downloads and compiled programs are kept."""
    return Path(
        os.environ.get("W2VJAX_CACHE") or platformdirs.user_cache_dir("w2vjax")
    ).expanduser()


def scratch_array(shape: tuple[int, ...], dtype: npt.DTypeLike) -> np.ndarray:
    """A zeroed array in a nameless file under TMPDIR, which goes when the array does."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    if size == 0:
        return np.zeros(shape, dtype)
    with tempfile.TemporaryFile() as file:
        # A write to a mapped hole on a full disk is a bus error; reserving makes it an OSError.
        reserve(file, size)
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape))


def reserve(file: IO[bytes], size: int) -> None:
    """Claims room on the disk, or raises `OSError`, on systems that can."""
    if hasattr(os, "posix_fallocate"):
        os.posix_fallocate(file.fileno(), 0, size)


def _control_group_limit(name: str) -> list[int]:
    """The numbers in one of Linux's cgroup v2 limit files; none if there is no limit."""
    path = Path("/sys/fs/cgroup", name)
    words = path.read_text().split() if path.exists() else []
    return [] if "max" in words else [int(word) for word in words]
