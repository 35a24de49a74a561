"""The limits of Linux's control groups, v1 and v2, as Slurm, systemd and containers set them.

A process is bound by its own group and by every group above it. joblib and psutil miss these:
the first reads only the top group's quota, and the second nothing.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

ROOT = Path("/")

# The kernel drops these before it refuses memory. Files in a tmpfs are not among them.
_RECLAIMABLE_V2 = ("active_file", "inactive_file", "slab_reclaimable")
_RECLAIMABLE_V1 = ("total_active_file", "total_inactive_file")


def core_quotas() -> Iterator[float]:
    """How many cores' time each group with a quota allows."""
    for group in _groups("cpu"):
        match _numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period] if period:
                yield quota / period


def free_memories() -> Iterator[int]:
    """The bytes that are left under each limit."""
    for group in _groups("memory"):
        counters = re.findall(r"^(\w+) (\d+)$", _text(group / "memory.stat"), re.MULTILINE)
        stats = {name: int(count) for name, count in counters}
        # Above `memory.high` a process is not killed, but all but stopped.
        limits = _numbers(group, "memory.max", "memory.high", "memory.limit_in_bytes")
        if "hierarchical_memory_limit" in stats:  # It covers groups that a container cannot see.
            limits.append(stats["hierarchical_memory_limit"])
        charged = sum(_numbers(group, "memory.current", "memory.usage_in_bytes"))
        is_v1 = os.path.exists(group / "memory.usage_in_bytes")
        reclaimable = _RECLAIMABLE_V1 if is_v1 else _RECLAIMABLE_V2
        used = max(0, charged - sum(stats.get(name, 0) for name in reclaimable))
        yield from (limit - used for limit in limits)


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's group and of its ancestors, as far up as they are mounted."""
    paths = {}
    for line in _text(ROOT / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            paths["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    mounts = re.findall(
        r"^\S+ \S+ \S+ (\S+) (\S+) .* - (cgroup2?) \S* (\S+)$",
        _text(ROOT / "proc/self/mountinfo"),
        re.MULTILINE,
    )
    for top, place, kind, options in mounts:
        if kind not in paths or (kind == "cgroup" and controller not in options.split(",")):
            continue
        # A container may have mounted only its own group, and the process may lie outside it.
        if paths[kind].is_relative_to(_unescaped(top)) and ".." not in paths[kind].parts:
            inner = paths[kind].relative_to(_unescaped(top))
            mount = ROOT / _unescaped(place).lstrip("/")
            yield from (mount / group for group in (inner, *inner.parents))


def _unescaped(path: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), path)


def _numbers(group: Path, *names: str) -> list[int]:
    """Those in the files that exist. No limit is written as `max` or -1, which give no number."""
    return [int(word) for name in names for word in _text(group / name).split() if word.isdecimal()]


def _text(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
