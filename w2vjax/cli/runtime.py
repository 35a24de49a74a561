"""JAX's process-wide settings, which only a launcher may touch."""

import contextlib
import ctypes
import dataclasses
import importlib.util
import os
import platform
import re
import signal
import threading
from collections.abc import Iterator

from w2vjax.caching import xla
from w2vjax.errors import InputError
from w2vjax.settings import Settings, setting
from w2vjax.system import network

_EXIT_SECONDS = 1
# glibc's M_TRIM_THRESHOLD, M_MMAP_MAX and M_ARENA_MAX: one heap, which keeps what is freed.
_ONE_HEAP = {-1: 2**31 - 1, -4: 0, -8: 1}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Cluster(Settings):
    coordinator_address: str | None = setting(
        None, "HOST:PORT of process 0, for a job on several hosts."
    )
    num_processes: int | None = setting(
        None, "How many processes the job has. With 1, a task of srun works alone.", minimum=1
    )
    process_id: int | None = setting(None, "This process's number, from 0.", minimum=0)
    heartbeat_seconds: int = setting(
        60, "How long a process may be silent before the others give up.", minimum=1
    )


def cache_compilations() -> None:
    """Keeps XLA's programs between runs."""
    xla.request()


def reuse_freed_memory() -> None:
    """On the CPU, XLA allocates its buffers anew in each step. Fresh pages cost it a fifth."""
    if platform.libc_ver()[0] == "glibc":
        for option, value in _ONE_HEAP.items():
            ctypes.CDLL(None).mallopt(option, value)


@contextlib.contextmanager
def joined_cluster(cluster: Cluster) -> Iterator[None]:
    """Starts `jax.distributed` if the flags, Slurm or Cloud TPU tell of several hosts."""
    process_id = _join(cluster)
    try:
        yield
    except BaseException as error:
        if process_id is not None:
            _limit_the_exit(process_id, status=130 if isinstance(error, KeyboardInterrupt) else 1)
        raise


def _join(cluster: Cluster) -> int | None:
    """This process's number, or None if it works alone."""
    address, count, index = cluster.coordinator_address, cluster.num_processes, cluster.process_id
    if count is not None and index is not None and index >= count:
        raise InputError(f"--process_id must be below --num_processes ({count}), not {index}.")
    # A Slurm job's allocation may be larger than this step, which `srun` started.
    in_slurm = int(os.environ.get("SLURM_STEP_NUM_TASKS", "1")) > 1
    # Colab and GKE list a TPU's hosts. Where they are not listed, JAX asks Compute Engine.
    may_be_pod = importlib.util.find_spec("libtpu") and "," in os.environ.get(
        "TPU_WORKER_HOSTNAMES", ","
    )
    is_required = in_slurm or (address, count, index) != (None, None, None)
    if count == 1 or not (is_required or may_be_pod):
        return None
    import jax
    from jax._src.distributed import global_state

    try:
        jax.distributed.initialize(
            address,
            count,
            index,
            local_device_ids=_slurm_gpus(),
            heartbeat_timeout_seconds=cluster.heartbeat_seconds,
            coordinator_bind_address=_bind_address(address),
        )
    except ValueError as error:
        if is_required:
            raise InputError(
                f"Give all of --coordinator_address, --num_processes and --process_id: {error}"
            ) from error
        return None
    # JAX has put in a handler that only notes SIGTERM, so that nothing would stop a waiting host.
    signal.signal(signal.SIGTERM, signal.getsignal(signal.SIGTERM))
    return global_state.process_id


def _bind_address(address: str | None) -> str | None:
    """Where the coordinator listens. None is JAX's default, which is every interface."""
    host = network.host_of(address or "")
    # Debian maps a machine's own name to 127.0.1.1, which no other machine can reach.
    return None if not network.is_loopback(host) and network.maps_to_loopback(host) else address


def _slurm_gpus() -> list[int] | None:
    """This task's share of the GPUs that it sees. To JAX, an empty list means all of them.

    None leaves the choice to JAX, which under Slurm takes only the GPU numbered `SLURM_LOCALID`.
    """
    layout = os.environ.get("SLURM_STEP_TASKS_PER_NODE")  # Such as 2(x3),1.
    if not layout or os.environ.get("JAX_LOCAL_DEVICE_IDS"):
        return None
    runs = re.findall(r"(\d+)(?:\(x(\d+)\))?", layout)
    by_node = [int(tasks) for tasks, nodes in runs for _ in range(int(nodes or 1))]
    tasks = by_node[int(os.environ["SLURM_NODEID"])]
    if tasks == 1:
        return []
    visible = os.environ.get("CUDA_VISIBLE_DEVICES") or os.environ.get("ROCR_VISIBLE_DEVICES")
    if not visible:
        return None
    gpus = len(visible.split(","))
    if gpus < tasks or str(gpus) == os.environ.get("SLURM_GPUS_PER_TASK"):
        return []  # Slurm hides the other tasks' GPUs.
    share, place = gpus // tasks, int(os.environ["SLURM_LOCALID"])
    return list(range(place * share, (place + 1) * share))


def _limit_the_exit(process_id: int, status: int) -> None:
    """At exit JAX waits for every process, and aborts with a stack trace if one is dead.

    Process 0 stays the longest, because JAX also aborts any process that outlives it.
    """
    timer = threading.Timer(_EXIT_SECONDS * (2 if process_id == 0 else 1), os._exit, [status])
    timer.daemon = True
    timer.start()
