"""What this machine offers a job: cores, memory and a cache folder."""

import contextlib
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

import platformdirs
import psutil

from w2vjax.errors import InputError
from w2vjax.system import cgroups

_UNITS = {"": 1, "K": 2**10, "M": 2**20, "G": 2**30, "T": 2**40}


def usable_cores() -> int:
    """The cores that this process may use, within its control groups and its Slurm job."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    cores = cores or 1
    return max(1, min(cores, _slurm_cores() or cores, *map(round, cgroups.core_quotas())))


def memory_budget(limit: int | str | None) -> int:
    """The bytes in `limit` (such as `"4G"` or `"512MB"`), or else those left to allocate."""
    if limit is None:
        free = psutil.virtual_memory().available
        return max(0, min([free, *cgroups.free_memories(), *_left_to_this_process()]))
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([KMGT])I?)?B?", str(limit).strip().upper())
    if not match:
        raise InputError(f"memory_limit must be a size such as 4G or 512M, not {limit!r}.")
    return int(float(match[1]) * _UNITS[match[2] or ""])


def describe_bytes(count: float) -> str:
    return f"{count / 2**30:,.1f} GB" if count >= 2**30 else f"{math.ceil(count / 2**20):,} MB"


def cache_folder() -> Path:
    """The first choice for downloads and compiled code. It may not be writable."""
    with contextlib.suppress(RuntimeError):  # The user has no home.
        chosen = os.environ.get("W2VJAX_CACHE") or platformdirs.user_cache_dir("w2vjax")
        return Path(chosen).expanduser()
    return Path(os.devnull, "w2vjax")  # Nothing can be made there.


def _left_to_this_process() -> Iterator[int]:
    """Under Slurm's allocation, which some clusters enforce by polling, and `ulimit -v` or `-d`."""
    if not psutil.LINUX:
        return
    process = psutil.Process()
    held = process.memory_info()
    if megabytes := _slurm("MEM_PER_NODE") or _slurm("MEM_PER_CPU") * _slurm_cores():
        yield megabytes * 2**20 - (held.rss - held.shared)
    for resource, used in ((psutil.RLIMIT_AS, held.vms), (psutil.RLIMIT_DATA, held.data)):
        if (allowed := process.rlimit(resource)[0]) != psutil.RLIM_INFINITY:
            yield allowed - used


def _slurm_cores() -> int:
    return _slurm("CPUS_PER_TASK") or _slurm("CPUS_ON_NODE")


def _slurm(name: str) -> int:
    """0 stands for no limit, as it does in Slurm."""
    value = os.environ.get(f"SLURM_{name}", "")
    return int(value) if value.isdecimal() else 0
