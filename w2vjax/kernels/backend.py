"""Holds the tables on the host and runs a model's kernel on a pool of threads."""

from concurrent.futures import Executor

import numpy as np

from w2vjax.engine.state import State
from w2vjax.kernels.job import Job, Shape, Side
from w2vjax.kernels.rows import LINE, aligned_zeros
from w2vjax.kernels.tickets import new_board
from w2vjax.models.model import Bags, Batch, Kernel, Table, group_count

_NO_BAGS = Bags(np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0, np.float32))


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
        self._run, self._pool = kernel.run, pool
        owned = 1 + workers % 2  # Each half needs as many tickets.
        self._tickets = workers * owned

        width, names = tables["input"].width, ("input", "output")
        inputs, outputs = (sample[name].shape[1] for name in names)
        self._shape = Shape(step_groups, inputs, outputs, width, -(-width // (2 * LINE)) * LINE)
        self._sides = {name: _new_side(tables[name], sample[name], self._shape) for name in names}
        capacity = 1 + max(map(_most_touches, self._sides.values()))
        self._threads = [
            ((i * owned, owned), aligned_zeros(capacity, 2, dtype=np.uint32), buffers)
            for i, buffers in enumerate(kernel.new_buffers(self._shape, workers))
        ]

    def step_bytes(self, sample: Batch) -> int:
        """Buffers take memory only as far as a chunk fills them."""
        shape = self._shape
        owners = [*self._sides.values(), *([touches, *own] for _, touches, own in self._threads)]
        tables = {id(side.values) for side in self._sides.values()}
        arrays = {id(x): x for owner in owners for x in owner if isinstance(x, np.ndarray)}
        size = sum(array.nbytes for key, array in arrays.items() if key not in tables)
        filled = min(1, (group_count(sample) + 1) / shape.places)
        weights = 32 * shape.inputs * shape.outputs  # What a kernel may make for one group.
        return int(filled * size) + len(self._threads) * weights

    def load(self, state: State) -> None:
        for name, side in self._sides.items():
            parts = np.hsplit(state.tables[name], [self._shape.columns])
            for half, part in zip(self._halves(side), parts, strict=True):
                half[:] = part
            side.accumulators[:, : side.values.shape[1] - 1] = state.accumulators[name]

    def state(self) -> State:
        sides = self._sides.items()
        return State(
            {name: np.hstack(self._halves(side)) for name, side in sides},
            {name: side.accumulators[0, : side.values.shape[1] - 1].copy() for name, side in sides},
        )

    def stage(self, batch: Batch) -> Batch:
        return batch | {name: np.ascontiguousarray(batch[name], np.int32) for name in self._sides}

    def can_keep(self, size: int) -> bool:
        return False

    def train(self, staged: Batch, rates: np.ndarray) -> np.ndarray:
        source, target = (side._replace(ids=staged[name]) for name, side in self._sides.items())
        losses = aligned_zeros(group_count(staged), 2)
        shared = self._shape, (source, target), rates, losses, new_board(self._tickets)
        jobs = [Job(*shared, *own) for own in self._threads]
        for thread in [self._pool.submit(self._run, job, staged) for job in jobs]:
            thread.result()
        return np.array([column.sum(dtype=np.float64) for column in losses.T])

    def _halves(self, side: Side) -> list[np.ndarray]:
        """Views without the padding."""
        width, columns = self._shape.width, self._shape.columns
        return [side.values[0, :-1, :width], side.values[1, :-1, : max(width - columns, 0)]]


def _new_side(table: Table, ids: np.ndarray, shape: Shape) -> Side:
    bags = table.bags or _NO_BAGS
    return Side(
        values=aligned_zeros(2, table.rows + 1, shape.columns),
        accumulators=aligned_zeros(2, table.rows + -table.rows % LINE),
        rate=np.float32(table.rate),
        bag_offsets=bags.offsets,
        bag_members=bags.members,
        bag_scales=bags.scales,
        ids=ids[:0].copy(),
        gradients=aligned_zeros(2, shape.places, ids.shape[1], shape.columns),
        squares=aligned_zeros(2, shape.places, ids.shape[1]),
    )


def _most_touches(side: Side) -> int:
    return side.squares[0].size * np.diff(side.bag_offsets).max(initial=1)
