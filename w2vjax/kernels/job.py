"""The memory of a CPU step.

Tables are kept as a left and a right half, each with its own threads, so that cores exchange scores
and never rows. A slot is one id of a group, and a place is a group's number within its step.
"""

from typing import Any, NamedTuple

import numpy as np


class Shape(NamedTuple):
    places: int
    inputs: int  # Slots.
    outputs: int
    width: int  # Of a table.
    columns: int  # Of a half, with padding.


class Side(NamedTuple):
    """The input or the output table, and what a step does with it."""

    values: np.ndarray  # [2, rows + 1, columns] with zeros for the id -1.
    accumulators: np.ndarray  # [2, rows] a copy for each half.
    rate: np.float32
    bag_offsets: np.ndarray  # Empty if ids name rows.
    bag_members: np.ndarray
    bag_scales: np.ndarray
    ids: np.ndarray  # [groups, slots] negative where unused.
    gradients: np.ndarray  # [2, places, slots, columns]
    squares: np.ndarray  # [2, places, slots] each gradient's squared norm.


class Job(NamedTuple):
    """A chunk, as one thread sees it."""

    shape: Shape
    sides: tuple[Side, Side]
    step_rates: np.ndarray
    losses: np.ndarray  # [groups, 2] the summed loss, and the weight of its examples.
    board: np.ndarray
    # The rest differs from thread to thread.
    own_tickets: tuple[int, int]  # The first, and how many.
    touches: np.ndarray  # [capacity, 2] a table's row, and the step's slot that touches it.
    buffers: Any  # Of the module that multiplies.
