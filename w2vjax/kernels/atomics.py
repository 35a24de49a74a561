"""The few instructions by which threads agree: a shared counter, and a lock for each row."""

import sys
from typing import Any

import numpy as np
from numba import types

from w2vjax.kernels import simd
from w2vjax.kernels.simd import helper, intrinsic

_LOCKED = -1
_SPINS_BEFORE_YIELDING = 2000  # By then the holder has lost its core.

_yield_core = types.ExternalFunction(
    "SwitchToThread" if sys.platform == "win32" else "sched_yield", types.int32()
)


def _read_and_modify(operation: str) -> Any:
    @intrinsic
    def modify(_: Any, array: Any, index: Any, value: Any) -> Any:
        def emit(builder: Any, at: Any, index: Any, value: Any) -> Any:
            return builder.atomic_rmw(operation, at(index), value, "acquire")

        return simd.instruction(types.int32, (array, types.intp, types.int32), emit)

    return modify


fetch_and_add, _exchange = _read_and_modify("add"), _read_and_modify("xchg")


@helper
def lock(flags: np.ndarray, index: int) -> int:
    """Waits until no other thread holds `flags[index]`, and returns the value that it had."""
    spins = 0
    while True:
        value = _exchange(flags, index, _LOCKED)
        if value != _LOCKED:
            return value
        spins += 1
        if spins > _SPINS_BEFORE_YIELDING:
            _yield_core()


@intrinsic
def unlock(_: Any, flags: Any, index: Any, value: Any) -> Any:
    def emit(builder: Any, at: Any, index: Any, value: Any) -> None:
        builder.store_atomic(value, at(index), "release", 4)

    return simd.instruction(types.void, (flags, types.intp, types.int32), emit)
