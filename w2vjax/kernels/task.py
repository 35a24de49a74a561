"""What a loss's kernel is given, and what it must do."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from w2vjax.kernels.quantising import Quantised, new_quantised
from w2vjax.kernels.rows import LINE
from w2vjax.kernels.simd import fetch_and_add, helper, lesser
from w2vjax.kernels.sums import Sums, new_sums
from w2vjax.sampling.batches import Batch


class Lookup(NamedTuple):
    """One table in one step."""

    ids: np.ndarray  # [groups, slots] with -1 for none.
    rows: np.ndarray  # [ids + 1, columns] padded to whole cache lines. The last row is zeros.
    sums: Sums
    quantised: Quantised  # `rows` in 16 bits, if the kernel `multiplies_integers`.


class Task(NamedTuple):
    """One thread's part in a step."""

    lookups: tuple[Lookup, ...]  # In the order of the tables' names, such as "input" and "output".
    losses: np.ndarray  # [groups, 2] for the summed loss, and the weight of its examples.
    claimed: np.ndarray  # [1] how many groups the threads have claimed.
    thread: int
    step: int  # From 1.


class Kernel(NamedTuple):
    """Code that adds a loss's gradients to the sums, for as many groups as it can `claim`.

    Attributes:
        new_runner: Takes a batch of the usual shapes and a table's width. Makes the function that
            one thread calls in each step, with buffers of its own.
        bound: More than any value of one slot's gradient, in a run that does not diverge. With
            None the sums are floats, which `slots.add_floats` must add to in a fixed order.
        multiplies_integers: Whether it reads `Lookup.quantised`, in place of `Lookup.rows`.
        prepare: Makes the batch that the runners get, ahead of its step.
    """

    new_runner: Callable[[Batch, int], Callable[[Task, Batch], None]]
    bound: float | None
    multiplies_integers: bool = False
    prepare: Callable[[Batch], Batch] = dict


def example_task() -> Task:
    """It has the types of every task, and no groups."""
    rows, ids = np.zeros((1, LINE), np.float32), np.zeros((0, 1), np.int32)
    lookup = Lookup(ids, rows, new_sums(0, 0, LINE, 1, 1), new_quantised(0, LINE, LINE))
    return Task((lookup, lookup), np.zeros((0, 2), np.float32), np.zeros(1, np.int32), 0, 1)


@helper
def claim(claimed: np.ndarray, count: int, total: int) -> tuple[int, int]:
    """The next `count` of `total` items, as a start and an end. They are equal at the end."""
    start = lesser(np.int64(fetch_and_add(claimed, (0,), count)), total)
    return start, lesser(start + count, total)
