"""What training changes: the tables and their AdaGrad accumulators."""

from typing import Any, NamedTuple

import numpy as np

from w2vjax.engine.model import Table

# Trained values are rarely above 10. One beyond this means that the run has diverged.
MAX_VALUE = 256
# The XLA step holds tables as int32 multiples of this number's inverse: up to twice MAX_VALUE.
FIXED_SCALE = 2**30 / MAX_VALUE


class State(NamedTuple):
    """Tables are float32, or int32 in fixed point. An infinite accumulator freezes its row."""

    tables: dict[str, Any]
    accumulators: dict[str, Any]


def initial_state(tables: dict[str, Table], seed: int) -> State:
    """Drawn on the host, so that every backend starts from the same values."""
    random = np.random.default_rng(seed)
    state = State({}, {})
    for name, table in tables.items():
        state.tables[name] = values = np.zeros((table.rows, table.width), np.float32)
        state.accumulators[name] = np.full(table.rows, table.accumulator, np.float32)
        if table.spread:
            random.random(out=values, dtype=np.float32)
            values -= 0.5
            values *= 2 * table.spread
    return state


def as_floats(table: np.ndarray) -> np.ndarray:
    if table.dtype == np.float32:
        return table
    return np.multiply(table, 1 / FIXED_SCALE, dtype=np.float32)


def as_fixed(table: np.ndarray) -> np.ndarray:
    return table if table.dtype == np.int32 else np.rint(table * FIXED_SCALE).astype(np.int32)


def largest_value(state: State) -> float:
    """The greatest magnitude in any table, or NaN."""
    ends = [as_floats(np.array([x.min(), x.max()])) for x in state.tables.values()]
    return float(np.abs(ends).max())
