"""Chooses how many devices a run uses, and refuses at once what cannot fit."""

import math
from typing import Any

from w2vjax.errors import InputError
from w2vjax.models.tables import Table, table_bytes
from w2vjax.options import Training
from w2vjax.sampling.batches import Batch
from w2vjax.system import machine, memory
from w2vjax.training import cluster

_HOST_COPIES = 3  # The tables in training, their momentum, and a copy for saving.
_KEY_BYTES = 150  # To look a key up, and to save it.
_COMPILING_BYTES = 100 * 2**20
_DEVICE_COPIES = 4  # The tables, the optimiser's state and a step's gradients.
# A device takes about 0.2 ms for these. With fewer, launching and exchanging cost what it saves.
_LEAST_LOOKUPS_PER_DEVICE = 2**17
_SMALLER = "Lower vector_size or max_vocab, or raise min_count"


def require_host_memory(tables: dict[str, Table]) -> None:
    keys = max(table.ids for table in tables.values())
    needed = _HOST_COPIES * table_bytes(tables) + _KEY_BYTES * keys + _COMPILING_BYTES
    memory.require(needed, "Training these tables", f"{_SMALLER}.")


def choose(
    devices: list[Any], tables: dict[str, Table], batch: Batch, training: Training
) -> tuple[list[Any], bool]:
    """The devices to use for such batches, and whether the tables must be split among them."""
    local = next(device for device in devices if device.process_index == cluster.index())
    capacity = (local.memory_stats() or {}).get("bytes_limit", math.inf)
    needed = _DEVICE_COPIES * table_bytes(tables)
    least = max(1, math.ceil(needed / capacity))
    lookups = sum(batch[name].size for name in tables)
    # The CPU's devices share its cores, which one of them can use through threads.
    useful = 1 if local.platform == "cpu" else lookups // _LEAST_LOOKUPS_PER_DEVICE
    count = training.devices or min(max(least, useful), len(devices))
    if cluster.count() > 1:
        count = len(devices)
    if least > count:
        raise InputError(
            f"Training needs {machine.describe_bytes(needed)} on the devices, which have "
            f"{machine.describe_bytes(count * capacity)}. {_SMALLER}, or use {least} devices."
        )
    return devices[:count], training.split_tables or least > 1
