"""Chooses where a model trains, and refuses at once what cannot fit there."""

import math
from typing import Any, NamedTuple

from w2vjax.errors import InputError
from w2vjax.models.model import Table
from w2vjax.system import machine, memory
from w2vjax.training import cluster
from w2vjax.training.options import Training

_HOST_COPIES = 2.5  # The tables in training, their copy for saving, and the finished vectors.
_KEY_BYTES = 150  # To look a key up, and to save it.
_COMPILING_BYTES = 100 * 2**20
_DEVICE_COPIES = 1.25  # The rest is for a step's rows and the chunks that wait.
_SMALLER = "Lower vector_size or max_vocab, or raise min_count"


class Placement(NamedTuple):
    devices: list[Any]  # JAX's devices; none for the CPU kernel.
    split: bool
    host_bytes: int

    @property
    def accelerated(self) -> bool:
        return bool(self.devices) and self.devices[0].platform != "cpu"


def table_bytes(tables: dict[str, Table]) -> int:
    return sum(4 * table.rows * (table.width + 1) for table in tables.values())


def place(devices: list[Any], tables: dict[str, Table], training: Training) -> Placement:
    size = table_bytes(tables)
    keys = max(table.ids for table in tables.values())
    needed = math.ceil(_HOST_COPIES * size) + _KEY_BYTES * keys + _COMPILING_BYTES
    memory.require(needed, "Training these tables", f"{_SMALLER}.")
    if not devices:
        return Placement([], False, needed)

    local = next(device for device in devices if device.process_index == cluster.index())
    capacity = (local.memory_stats() or {}).get("bytes_limit", math.inf)
    least = max(1, math.ceil(_DEVICE_COPIES * size / capacity))
    # More devices than the tables need are slower: see docs/scaling.md.
    count = len(devices) if cluster.count() > 1 else training.devices or min(least, len(devices))
    if least > count:
        raise InputError(
            f"The tables need {machine.describe_bytes(_DEVICE_COPIES * size)} on the devices, which "
            f"have {machine.describe_bytes(count * capacity)}. {_SMALLER}, or use {least} devices."
        )
    return Placement(devices[:count], training.split_tables or least > 1, needed)
