"""What training changes, as NumPy arrays on the host."""

from typing import Any, NamedTuple

import numpy as np

from w2vjax.models.tables import Table

# Trained values are rarely above 10. One beyond this means that the run has diverged.
MAX_VALUE = 1000


class State(NamedTuple):
    """Arrays by name.

    Attributes:
        tables: Their values.
        accumulators: `Table.accumulator`, for each row. An infinite one freezes its row.
        layers: The parameters of Flax layers in the loss.
        optimizer: The optimiser's state. What is missing starts afresh.
    """

    tables: dict[str, Any]
    accumulators: dict[str, Any]
    layers: dict[str, Any]
    optimizer: dict[str, Any]


def initial_state(tables: dict[str, Table], seed: int) -> State:
    """Drawn on the host, so that every backend starts from the same values."""
    random = np.random.default_rng(seed)
    state = State({}, {}, {}, {})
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
