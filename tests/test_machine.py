"""Limits on cores and memory, read from made-up /proc and /sys trees."""

import os
import subprocess
import sys
import types

import psutil
import pytest

from w2vjax.system import cgroups
from w2vjax.system.machine import memory_budget, usable_cores

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="These limits are Linux's.")

GB = 2**30
V1_UNLIMITED = 9223372036854771712
V2_MOUNT = "30 24 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"


def v1_mounts(top="/"):
    return "".join(
        f"31 24 0:27 {top} /sys/fs/cgroup/{name} rw - cgroup cgroup rw,{name}\n"
        for name in ("cpuset", "cpu,cpuacct", "memory")
    )


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """One with 64 cores and 100 GB free, on which this process holds 1 GB of its own."""
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(cgroups, "ROOT", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    monkeypatch.setattr(psutil, "virtual_memory", lambda: types.SimpleNamespace(available=100 * GB))
    held = types.SimpleNamespace(rss=3 * GB, shared=2 * GB, vms=0, data=0)
    monkeypatch.setattr(psutil.Process, "memory_info", lambda _: held)
    monkeypatch.setattr(psutil.Process, "rlimit", lambda *_: (psutil.RLIM_INFINITY,) * 2)

    def limits(membership="", mounts="", files=()):
        tree = {"proc/self/cgroup": membership, "proc/self/mountinfo": mounts}
        tree |= {f"sys/fs/cgroup/{name}": text for name, text in dict(files).items()}
        for name, text in tree.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n" if text != "" else "")
        return usable_cores(), memory_budget(None) / GB

    return limits


def test_without_control_groups_the_machine_is_the_limit(machine):
    assert (usable_cores(), memory_budget(None)) == (64, 100 * GB)
    unlimited = {"cpu.max": "max 100000", "memory.max": "max", "memory.current": GB}
    assert machine("0::/", V2_MOUNT, unlimited) == (64, 100)


def test_a_container_has_its_limit_less_what_cannot_be_reclaimed(machine):
    files = {
        "cpu.max": "400000 100000",
        "memory.max": 16 * GB,
        "memory.current": 15 * GB,
        "memory.stat": f"anon {2 * GB}\nfile {12 * GB}\nshmem {3 * GB}\nactive_file {4 * GB}\n"
        f"inactive_file {5 * GB}\nslab_reclaimable {GB}",
    }
    assert machine("0::/", V2_MOUNT, files) == (4, 11)


def test_the_tightest_ancestor_counts_with_all_that_is_in_it(machine):
    files = {
        "user.slice/cpu.max": "300000 50000",
        "user.slice/memory.max": 20 * GB,
        "user.slice/memory.current": 17 * GB,
        "user.slice/a:b.scope/cpu.max": "800000 100000",
        "user.slice/a:b.scope/memory.max": 8 * GB,
        "user.slice/a:b.scope/memory.current": GB,
        "other.slice/cpu.max": "100000 100000",
        "other.slice/memory.max": GB,
    }
    assert machine("0::/user.slice/a:b.scope", V2_MOUNT, files) == (6, 3)


def test_a_group_that_is_throttled_has_one_core_and_no_memory(machine):
    files = {"cpu.max": "10000 100000", "memory.high": GB, "memory.current": 2 * GB}
    assert machine("0::/", V2_MOUNT, files) == (1, 0)


def test_a_slurm_job_under_version_1(machine):
    membership = "5:memory:/slurm/job_7/step_0\n4:cpu,cpuacct:/slurm/job_7\n3:cpuset:/x\n0::/"
    unified = V2_MOUNT.replace("/sys/fs/cgroup", "/sys/fs/cgroup/unified")
    files = {
        "cpu,cpuacct/slurm/cpu.cfs_quota_us": 1_200_000,
        "cpu,cpuacct/slurm/cpu.cfs_period_us": 100_000,
        "cpu,cpuacct/slurm/job_7/cpu.cfs_quota_us": -1,
        "cpu,cpuacct/slurm/job_7/cpu.cfs_period_us": 100_000,
        "memory/slurm/job_7/memory.limit_in_bytes": 8 * GB,
        "memory/slurm/job_7/memory.usage_in_bytes": 7 * GB,
        "memory/slurm/job_7/memory.stat": f"inactive_file {GB}\ntotal_inactive_file {3 * GB}\n"
        f"total_active_file {2 * GB}",
        "memory/slurm/job_7/step_0/memory.limit_in_bytes": V1_UNLIMITED,
    }
    assert machine(membership, v1_mounts() + unified, files) == (12, 6)


def test_a_container_that_mounts_only_its_own_version_1_group(machine):
    membership = "5:memory:/pods/my pod\n4:cpu,cpuacct:/pods/my pod"
    files = {
        "cpu,cpuacct/cpu.cfs_quota_us": 200_000,
        "cpu,cpuacct/cpu.cfs_period_us": 100_000,
        "memory/memory.limit_in_bytes": V1_UNLIMITED,
        "memory/memory.usage_in_bytes": GB,
        "memory/memory.stat": f"hierarchical_memory_limit {5 * GB}",
    }
    assert machine(membership, v1_mounts(r"/pods/my\040pod"), files) == (2, 4)


def test_a_mounted_group_that_the_process_is_not_in_is_no_limit(machine):
    assert machine("0::/../elsewhere", V2_MOUNT, {"memory.max": GB}) == (64, 100)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"CPUS_ON_NODE": "8", "MEM_PER_NODE": "4096"}, (8, 3)),
        ({"CPUS_ON_NODE": "8", "CPUS_PER_TASK": "4", "MEM_PER_CPU": "2048"}, (4, 7)),
        ({"CPUS_ON_NODE": "128", "MEM_PER_NODE": "0"}, (64, 100)),
        ({"CPUS_PER_TASK": "", "MEM_PER_NODE": "lots"}, (64, 100)),
    ],
)
def test_slurm_without_control_groups(variables, expected, machine, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert machine() == expected


@pytest.mark.parametrize("limit", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_the_budget_under_ulimit_is_what_can_be_allocated(limit):
    code = f"""
import mmap, resource
from w2vjax.system.machine import memory_budget
resource.setrlimit(resource.{limit}, (2**29, 2**29))
held = mmap.mmap(-1, 2**28, mmap.MAP_PRIVATE)
for spare in (-(2**22), 2**22):
    try:
        mmap.mmap(-1, memory_budget(None) + spare, mmap.MAP_PRIVATE).close()
        print("fits")
    except OSError:
        print("refused")
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "fits\nrefused\n"
