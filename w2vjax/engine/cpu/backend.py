"""Holds the tables on the host and runs a model's kernel on a pool of threads."""

from concurrent.futures import Executor
from typing import Any

import numpy as np

from w2vjax.engine.cpu.matrices import COLUMN_MULTIPLE, aligned_zeros
from w2vjax.engine.cpu.step import Desk, Job
from w2vjax.engine.cpu.tickets import new_board
from w2vjax.engine.model import Bags, Batch, Kernel, Table
from w2vjax.engine.state import State


class KernelBackend:
    asynchronous = False

    def __init__(
        self,
        kernel: Kernel,
        tables: dict[str, Table],
        sample: Batch,
        step_groups: int,
        pool: Executor,
        workers: int,
    ) -> None:
        workers = min(workers, 2 * step_groups)  # Any more would find nothing to do.
        self.description = f"the CPU with {workers} thread{'s' * (workers > 1)}"
        self._kernel, self._pool = kernel, pool
        source, target = tables["input"], tables["output"]
        inputs, outputs = sample["input"].shape[1], sample["output"].shape[1]
        slots, rows = inputs + outputs, source.rows + target.rows
        self._rows = {"input": slice(source.rows), "output": slice(source.rows, rows)}

        # A bias faces a constant 1 in the other table, so that the product includes it.
        size = source.width - kernel.biased
        self._columns = {
            "input": np.arange(source.width),
            "output": np.append(np.arange(size), np.arange(size, target.width) + 1),
        }
        columns = -(-(size + 2 * kernel.biased) // (2 * COLUMN_MULTIPLE)) * COLUMN_MULTIPLE
        constants = aligned_zeros(2, slots, columns)
        if kernel.biased:
            _set_columns(constants[:, :inputs], np.array([size + 1]), np.ones((1, 1)))
            _set_columns(constants[:, inputs:], np.array([size]), np.ones((1, 1)))

        parts = 1 if workers <= 2 else workers
        bags, bag_slots = _stacked_bags(source, target, inputs, outputs)
        capacity = -(-step_groups // parts) * (slots + bag_slots * bags.sizes.max(initial=0))
        self._first_output = len(source.bags.scales) if target.bags and source.bags else source.rows
        self._shared: dict[str, Any] = {
            "matrix": aligned_zeros(2, rows, columns),
            "accumulators": aligned_zeros(2, rows + -rows % COLUMN_MULTIPLE),
            "constants": constants,
            "bag_slots": bag_slots,
            "bag_offsets": bags.offsets,
            "bag_members": bags.members,
            "bag_scales": bags.scales,
            "slot_rates": np.repeat(np.array([source.rate, target.rate], "f4"), [inputs, outputs]),
            "inverse_width": np.float32(1 / source.width),
            "reach": min(kernel.reach, slots),
            "rows": aligned_zeros(2, step_groups * slots, columns),
            "scores": (scores := aligned_zeros(2, step_groups, outputs, inputs)),
            "flat_scores": scores.reshape(2, step_groups, -1),
            "squares": aligned_zeros(2, step_groups * slots),
            "updates": np.empty((2, parts, capacity, 3), np.uint32),
            "update_ends": np.zeros((2, parts, parts + 32), np.int64),  # With room between rows.
        }
        self._desks = [
            _new_desk(2 * parts * worker // workers, inputs, outputs, columns)
            for worker in range(workers)
        ]

    def load(self, state: State) -> None:
        for name, rows in self._rows.items():
            _set_columns(self._shared["matrix"][:, rows], self._columns[name], state.tables[name])
            self._shared["accumulators"][:, rows] = state.accumulators[name]

    def state(self) -> State:
        matrix, accumulators = self._shared["matrix"], self._shared["accumulators"]
        spans = self._rows.items()
        return State(
            {name: _get_columns(matrix[:, rows], self._columns[name]) for name, rows in spans},
            {name: accumulators[0, rows].copy() for name, rows in spans},
        )

    def stage(self, batch: Batch) -> Batch:
        ids = np.concatenate([batch["input"], batch["output"]], axis=1, dtype=np.int32)
        outputs = ids[:, batch["input"].shape[1] :]
        np.add(outputs, self._first_output, out=outputs, where=outputs >= 0)
        return {**batch, "ids": ids}

    def can_keep(self, size: int) -> bool:
        return False

    def train(self, staged: Batch, rates: np.ndarray) -> np.ndarray:
        job = Job(
            **self._shared,
            ids=staged["ids"],
            step_rates=rates,
            losses=np.zeros((len(staged["ids"]), 2), np.float32),
            board=new_board(2 * self._shared["updates"].shape[1]),
        )
        for thread in [self._pool.submit(self._kernel.run, job, d, staged) for d in self._desks]:
            thread.result()
        return np.array([column.sum(dtype=np.float64) for column in job.losses.T])


def _stacked_bags(source: Table, target: Table, inputs: int, outputs: int) -> tuple[Bags, int]:
    """The bags of both tables as one list, and how many of a group's first slots name bags."""
    if target.bags is None:
        return (source.bags, inputs) if source.bags else (Bags.of([]), 0)
    first = source.bags or Bags.of([[row] for row in range(source.rows)])
    both = Bags(
        np.append(first.offsets, target.bags.offsets[1:] + len(first.members)),
        np.append(first.members, target.bags.members + source.rows),
        np.append(first.scales, target.bags.scales),
    )
    return both, inputs + outputs


def _new_desk(own_ticket: int, inputs: int, outputs: int, columns: int) -> Desk:
    scores = aligned_zeros(outputs, inputs)
    return Desk(
        own_ticket=own_ticket,
        cursor=aligned_zeros(16).view(np.int64),
        scores=scores,
        flat_scores=scores.reshape(1, -1),
        loss=aligned_zeros(16),
        input_columns=aligned_zeros(columns, inputs),
        gradients=aligned_zeros(inputs + outputs, columns),
    )


def _runs(columns: np.ndarray, half_width: int) -> list[tuple[slice, int, slice]]:
    """Stretches of neighbouring columns: their place in a table, their half and place there."""
    breaks = np.flatnonzero((np.diff(columns) != 1) | (columns[1:] == half_width)) + 1
    runs = []
    for start, end in zip([0, *breaks], [*breaks, len(columns)], strict=True):
        half, first = divmod(columns[start], half_width)
        runs.append((slice(start, end), half, slice(first, first + end - start)))
    return runs


def _set_columns(halves: np.ndarray, columns: np.ndarray, table: np.ndarray) -> None:
    for place, half, there in _runs(columns, halves.shape[2]):
        halves[half, :, there] = table[:, place]


def _get_columns(halves: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return np.hstack([halves[half, :, there] for _, half, there in _runs(columns, halves.shape[2])])
