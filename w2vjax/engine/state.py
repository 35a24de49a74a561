"""What training changes: the tables and their AdaGrad accumulators."""

from typing import Any, NamedTuple

import numpy as np

from w2vjax.models.model import Table

# Trained values are rarely above 10. One beyond this means that the run has diverged.
MAX_VALUE = 1000


class State(NamedTuple):
    """Arrays of float32, by table. An infinite accumulator freezes its row."""

    tables: dict[str, Any]
    accumulators: dict[str, Any]


def initial_state(tables: dict[str, Table], seed: int) -> State:
    """Drawn on the host, so that every backend starts from the same values."""
    random = np.random.default_rng(seed)
    state = State({}, {})
    for name, table in tables.items():
        state.tables[name] = initial_rows(table, table.rows, random)
        state.accumulators[name] = np.full(table.rows, table.accumulator, np.float32)
    return state


def initial_rows(table: Table, count: int, random: np.random.Generator) -> np.ndarray:
    values = np.zeros((count, table.width), np.float32)
    if table.spread:
        random.random(out=values, dtype=np.float32)
        values -= 0.5
        values *= 2 * table.spread
    return values


def largest_value(state: State) -> float:
    """The greatest magnitude in any table, or NaN."""
    return float(np.abs([(table.min(), table.max()) for table in state.tables.values()]).max())
