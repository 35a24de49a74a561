"""Keeping the processes of a `jax.distributed` job in step. Alone, a process never loads JAX."""

import contextlib
import hashlib
import json
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from w2vjax.errors import Error, InputError, TrainingError


def count() -> int:
    jax = sys.modules.get("jax")
    return jax.process_count() if jax and jax.distributed.is_initialized() else 1


def index() -> int:
    return sys.modules["jax"].process_index() if count() > 1 else 0


def greatest(values: list[int]) -> list[int]:
    """Each value's maximum over all hosts, which must all call this."""
    if count() == 1:
        return values
    from jax.experimental import multihost_utils

    return multihost_utils.process_allgather(np.array(values, np.int32)).max(axis=0).tolist()


@contextlib.contextmanager
def explaining_failures() -> Iterator[None]:
    """Turns an exchange that broke off into one message."""
    try:
        yield
    except (RuntimeError, ValueError) as error:
        if count() == 1 or isinstance(error, Error):
            raise
        raise TrainingError(
            f"The job failed, most likely because another host has stopped ({error}). "
            "Start it again on all hosts to resume."
        ) from error


@contextlib.contextmanager
def refusing_together() -> Iterator[None]:
    """If one host refuses to go on, all do. Otherwise the rest would wait for it."""
    try:
        yield
    except InputError:
        greatest([True])
        raise
    if greatest([False])[0]:
        raise InputError("Another host cannot go on. Its message says why.")


def require_same(value: Any, what: str) -> None:
    digest = hashlib.sha256(json.dumps(value, sort_keys=True).encode()).digest()
    number = int.from_bytes(digest[:4]) >> 1
    highest, lowest_negated = greatest([number, -number])
    if highest != -lowest_negated:
        raise InputError(f"The hosts must all have the same {what}, but do not.")
