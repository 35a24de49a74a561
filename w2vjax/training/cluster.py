"""Keeping the processes of a `jax.distributed` job in step. Alone, a process never loads JAX.

They wait for each other on connections of their own. A collective would queue behind the devices'
work, and the first one gives up after 30 s. JAX's key-value store takes three round trips for an
exchange, and does not tell when a process has left.
"""

import contextlib
import hashlib
import itertools
import json
import secrets
import sys
from collections.abc import Iterator
from typing import Any

from w2vjax.errors import Error, InputError, TrainingError
from w2vjax.system import network

_POLL_MILLISECONDS = 2000  # Ctrl-C acts only between two waits for a key.

_links: network.Links | None = None
_meetings = itertools.count()


def count() -> int:
    jax = sys.modules.get("jax")
    return _job().num_processes if jax and jax.distributed.is_initialized() else 1


def index() -> int:
    return sys.modules["jax"].process_index() if count() > 1 else 0


def greatest(values: list[int]) -> list[int]:
    """Each value's maximum over all hosts, which must all call this."""
    rows = _all_gather([int(value) for value in values])
    return [max(column) for column in zip(*rows, strict=True)]


def wait_for_all() -> None:
    """Returns when every host has called this, however long that takes, or fails if one stops."""
    greatest([])


@contextlib.contextmanager
def explaining_failures() -> Iterator[None]:
    """The hosts begin and end this block together. If one fails in it, the others get one message.

    So none is left waiting in JAX's own barriers at start and exit, which allow only minutes.
    """
    if count() == 1:
        yield
        return
    try:
        _meet()
        yield
        wait_for_all()
    except (RuntimeError, ValueError) as error:
        if isinstance(error, Error):
            raise
        raise TrainingError(
            f"The job failed, most likely because another host has stopped ({error}). "
            "Start it again on all hosts to resume."
        ) from error
    finally:
        _part()


@contextlib.contextmanager
def refusing_together() -> Iterator[None]:
    """If one host refuses to go on, all do. Otherwise the rest would wait for it."""
    try:
        yield
    except InputError:
        with contextlib.suppress(TrainingError):  # This host's own reason is the more useful.
            greatest([True])
        raise
    if greatest([False])[0]:
        raise InputError("Another host cannot go on. Its message says why.")


def require_same(value: Any, what: str) -> None:
    digest = hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
    if len(set(_all_gather(digest))) > 1:
        raise InputError(
            f"The hosts must all have the same {what}, but do not. If they are meant to be "
            "independent jobs, as under one srun, give each --num_processes=1."
        )


def _job() -> Any:
    """JAX has no public way to its coordinator, nor to the job's size before devices start."""
    from jax._src.distributed import global_state

    return global_state


def _all_gather(value: Any) -> list[Any]:
    return _meet().all_gather(value) if count() > 1 else [value]


def _meet() -> network.Links:
    global _links
    if _links is None:
        _links = _connect(f"w2vjax/meeting/{next(_meetings)}")
        _choose_gloo_address(_links)
    return _links


def _part() -> None:
    global _links
    if _links is not None:
        _links.close()
    _links = None


def _connect(key: str) -> network.Links:
    """Process 0 leaves its port under `key` in JAX's key-value store, until all have come."""
    job = _job()
    host = network.host_of(job.coordinator_address)
    if job.process_id != 0:
        port, password = json.loads(_await_key(key))
        return network.Links.connect(host, port, password, job.process_id)
    with network.listen(host) as server:
        password = secrets.token_hex(16)
        job.client.key_value_set(key, json.dumps([server.getsockname()[1], password]))
        links = network.Links.accept(server, password, job.num_processes)
    job.client.key_value_delete(key)
    return links


def _await_key(key: str) -> str:
    while True:
        try:
            return _job().client.blocking_key_value_get(key, _POLL_MILLISECONDS)
        except RuntimeError as error:
            if "DEADLINE_EXCEEDED" not in str(error):
                raise


def _choose_gloo_address(links: network.Links) -> None:
    """Gloo joins the hosts' CPUs. By default it listens at the host's name, even if loopback."""
    import jax
    from jax._src import xla_bridge
    from jax._src.lib import _jax

    # On process 0's machine, only the other machines know an address that they can reach.
    of_process_0 = [route[1] for route in links.all_gather(links.route) if route]
    candidates = [links.route[0], *of_process_0] if links.route else of_process_0
    address = min(candidates, key=network.is_loopback)

    def cpu_client() -> Any:
        return xla_bridge.make_cpu_client(_jax.make_gloo_tcp_collectives(_job().client, address))

    uses_gloo = jax.config.values["jax_cpu_collectives_implementation"] == "gloo"
    if uses_gloo and not xla_bridge.backends_are_initialized():
        xla_bridge.register_backend_factory("cpu", cpu_client, fail_quietly=False)
