"""What this machine offers a job: cores, memory and a cache folder."""

import math
import os
import re
from pathlib import Path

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


def _control_group_limit(name: str) -> list[int]:
    """The numbers in one of Linux's cgroup v2 limit files; none if there is no limit."""
    path = Path("/sys/fs/cgroup", name)
    words = path.read_text().split() if path.exists() else []
    return [] if "max" in words else [int(word) for word in words]
