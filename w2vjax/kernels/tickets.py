"""Shares work among threads in phases, each cut into the same number of tickets.

A phase opens when the one before is finished. A thread starts at its own tickets, which keeps its
data in its own cache, and then takes any that are left. Nobody waits for a thread that is late or
busy with the sampler, only for tickets that are under way.
"""

import sys
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from w2vjax.kernels import simd
from w2vjax.kernels.simd import helper, intrinsic

_SPINS_BEFORE_HELPING, _SPINS_BEFORE_YIELDING = 100, 2000

_yield_core = types.ExternalFunction(
    "SwitchToThread" if sys.platform == "win32" else "sched_yield", types.int32()
)


def new_board(tickets: int) -> np.ndarray:
    """Row `i` counts the phases in which ticket `i` was taken; the last, all that were finished."""
    return np.zeros((tickets + 1, 16), np.int64)  # Rows share no cache line.


@intrinsic
def _read(_: Any, board: Any, row: Any) -> Any:
    def emit(builder: Any, at: Any, row: Any) -> Any:
        return builder.load_atomic(at(row, row.type(0)), "acquire", 8)

    return simd.instruction(types.int64, (board, types.int64), emit)


@intrinsic
def _increment(_: Any, board: Any, row: Any) -> Any:
    def emit(builder: Any, at: Any, row: Any) -> None:
        builder.atomic_rmw("add", at(row, row.type(0)), row.type(1), "acq_rel")

    return simd.instruction(types.void, (board, types.int64), emit)


@intrinsic
def _increment_if(_: Any, board: Any, row: Any, value: Any) -> Any:
    def emit(builder: Any, at: Any, row: Any, value: Any) -> Any:
        following = builder.add(value, value.type(1))
        outcome = builder.cmpxchg(at(row, row.type(0)), value, following, "monotonic")
        return builder.extract_value(outcome, 1)

    return simd.instruction(types.boolean, (board, types.int64, types.int64), emit)


@intrinsic
def _pause(_: Any) -> Any:
    """Leaves a core's units to its other hardware thread for a moment."""

    def emit(builder: Any) -> None:
        if simd.X86:
            simd.emit_call(builder, "llvm.x86.sse2.pause", ir.VoidType())

    return simd.instruction(types.void, (), emit)


@helper
def take_ticket(board: np.ndarray, own: tuple[int, int], phases: int) -> tuple[int, int]:
    """Waits for a ticket, and returns its phase and number. After the last, `(phases, 0)`."""
    tickets, (first, owned) = len(board) - 1, own
    while True:
        phase = _read(board, tickets) // tickets
        if phase == phases:
            return phase, 0
        spins = 0
        while _read(board, tickets) < (phase + 1) * tickets:
            # Even a look at another's ticket slows its taking, so those wait until it seems late.
            tries = owned if spins == 0 else tickets if spins == _SPINS_BEFORE_HELPING else 0
            for offset in range(tries):
                ticket = (first + offset) % tickets
                if _read(board, ticket) == phase and _increment_if(board, ticket, phase):
                    return phase, ticket
            spins += 1
            _pause()
            if spins > _SPINS_BEFORE_YIELDING:
                _yield_core()


@helper
def finish_ticket(board: np.ndarray) -> None:
    _increment(board, len(board) - 1)
