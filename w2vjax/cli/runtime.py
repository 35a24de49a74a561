"""JAX's process-wide settings, which only a launcher may touch."""

import dataclasses
import importlib.util
import os

from w2vjax.caching import xla
from w2vjax.errors import InputError
from w2vjax.settings import Settings, setting


@dataclasses.dataclass(frozen=True, kw_only=True)
class Cluster(Settings):
    coordinator_address: str | None = setting(
        None, "HOST:PORT of process 0, for a job on several hosts."
    )
    num_processes: int | None = setting(None, "How many processes the job has.", minimum=1)
    process_id: int | None = setting(None, "This process's number, from 0.", minimum=0)
    heartbeat_seconds: int = setting(
        60, "How long a process may be silent before the others give up.", minimum=1
    )


def cache_compilations() -> None:
    """Keeps XLA's programs between runs."""
    xla.request()


def join_cluster(cluster: Cluster) -> None:
    """Starts `jax.distributed` if the flags, Slurm or Cloud TPU tell of several hosts."""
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
    if not is_required and not may_be_pod:
        return
    import jax

    try:
        jax.distributed.initialize(
            address,
            count,
            index,
            heartbeat_timeout_seconds=cluster.heartbeat_seconds,
            # By default the coordinator listens on every interface.
            coordinator_bind_address=address,
        )
    except ValueError as error:
        if is_required:
            raise InputError(
                f"Give all of --coordinator_address, --num_processes and --process_id: {error}"
            ) from error
