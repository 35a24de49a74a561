"""Takes steps with the CPU kernels, on a pool of threads."""

import functools
import math
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

import numpy as np

from w2vjax.kernels import update
from w2vjax.kernels.rows import aligned_zeros, whole_lines
from w2vjax.kernels.sums import HITS, make_places, most_places, new_sums
from w2vjax.kernels.task import Kernel, Lookup, Task
from w2vjax.models.state import State
from w2vjax.models.tables import Table
from w2vjax.sampling.batches import Batch, group_count
from w2vjax.training import rates
from w2vjax.training.rates import Schedule

_LEAST_SLOTS_PER_THREAD = 2048  # With fewer, waking a thread takes longer than its work.
_MOMENTS = ("pending", "squares", "steps")
_PAIR_BYTES = 32  # What a kernel may hold for each pair of a group's inputs and outputs.
_SLOT_COPIES = 3  # And how many rows for each of its slots.


class KernelBackend:
    batches_ahead = 0

    def __init__(
        self,
        kernel: Kernel,
        tables: dict[str, Table],
        schedule: Schedule,
        first_batch: Batch,
        pool: Executor,
        workers: int,
    ) -> None:
        self._shapes = {name: first_batch[name].shape for name in tables}
        slots = sum(map(math.prod, self._shapes.values()))
        threads = max(1, min(workers, slots // _LEAST_SLOTS_PER_THREAD))
        self.description = f"the CPU with {threads} thread{'s' * (threads > 1)}"
        self._schedule, self._team, width = schedule, _Team(pool, threads), tables["input"].width
        self._runners = [kernel.new_runner(first_batch, width) for _ in range(threads)]
        fades = np.stack(schedule.fades(np.arange(schedule.steps + 1), np), 1, dtype=np.float32)
        fades[fades < 1e-20] = 0  # Denormal numbers are slow.
        self._tables = {
            name: _HeldTable(name, table, kernel.bound, fades, self._team)
            for name, table in tables.items()
        }

    def working_bytes(self) -> int:
        inputs, outputs = (self._shapes[name][1] for name in ("input", "output"))
        row_bytes = 4 * whole_lines(self._tables["input"].table.width)
        own = _PAIR_BYTES * inputs * outputs + _SLOT_COPIES * (inputs + outputs) * row_bytes
        held = (table.bytes(math.prod(self._shapes[x])) for x, table in self._tables.items())
        return self._team.threads * own + sum(held)

    def load(self, state: State, steps_done: int) -> None:
        self._steps_done = steps_done
        for table in self._tables.values():
            table.load(state)

    def values(self) -> dict[str, np.ndarray]:
        return {name: values.copy() for name, values in self.state().tables.items()}

    def state(self) -> State:
        state = State({}, {}, {}, {})
        for table in self._tables.values():
            table.show(state)
        return state

    def finish(self) -> State:
        tables, accumulators = self.state()[:2]
        self._tables.clear()
        for name in tables:
            tables[name] = np.ascontiguousarray(tables[name])
        return State(tables, accumulators, {}, {})

    def stage(self, batch: Batch) -> Batch:
        return batch | {name: np.ascontiguousarray(batch[name], np.int32) for name in self._tables}

    def step(self, batch: Batch) -> np.ndarray:
        self._steps_done += 1
        tables = self._tables
        self._team.run(
            [functools.partial(x.make_places, batch[name]) for name, x in tables.items()]
        )
        lookups = tuple(tables[name].lookup(batch[name]) for name in ("input", "output"))
        losses = np.empty((group_count(batch), 2), np.float32)

        def differentiate(thread: int, claimed: np.ndarray) -> None:
            self._runners[thread](Task(lookups, losses, claimed, thread), batch)

        self._team.share(differentiate)
        for held in tables.values():
            held.update(
                self._schedule.rates(held.table.rate, held.table.decay, self._steps_done, np)
            )
        return np.array([column.sum(dtype=np.float64) for column in losses.T])


class _Team:
    def __init__(self, pool: Executor, threads: int) -> None:
        self._pool, self.threads = pool, threads

    def run(self, tasks: list[Callable[[], None]]) -> None:
        if self.threads == 1:
            for task in tasks:
                task()
        else:
            for future in [self._pool.submit(task) for task in tasks]:
                future.result()

    def share(self, work: Callable[[int, np.ndarray], None]) -> None:
        """Calls `work` on each thread, with the thread's number and a counter that all share."""
        claimed = np.zeros(1, np.int32)
        self.run([functools.partial(work, thread, claimed) for thread in range(self.threads)])


class _HeldTable:
    def __init__(
        self, name: str, table: Table, bound: float, fades: np.ndarray, team: _Team
    ) -> None:
        self._name, self.table, self._bound, self._team = name, table, bound, team
        self._columns = columns = whole_lines(table.width)
        self._rows = update.Rows(
            width=table.width,
            values=aligned_zeros(table.rows + 1, columns),
            pending=aligned_zeros(table.rows, columns),
            squares=np.zeros(table.rows, np.float32),
            steps=np.zeros(table.rows, np.int32),
            accumulators=np.zeros(table.rows, np.float32),
            fades=fades,
        )
        self._lead = rates.first_lead(table.width)
        self._rooms = [aligned_zeros(2, columns) for _ in range(team.threads)]
        self._most_hits = -1
        if bags := table.bags:
            owners = bags.matrix(table.rows).tocsc()
            self._members = update.Members(bags.offsets.astype(np.int64), bags.members)
            self._owners = update.Members(
                owners.indptr.astype(np.int64), owners.indices.astype(np.int32)
            )
            self._by_bag = aligned_zeros(table.ids + 1, columns)  # Vectors, and then gradients.

    def bytes(self, hits: int) -> int:
        """Of the values, their momentum, a step's sums, and any bags."""
        table, sums = self.table, most_places(self.table.ids, hits, self._team.threads)
        return 4 * self._columns * (2 * table.rows + sums + (table.ids if table.bags else 0))

    def load(self, state: State) -> None:
        views = self._views()
        views["values"][:] = state.tables[self._name]
        views["accumulators"][:] = state.accumulators[self._name]
        for key, view in self._optimizer_state().items():
            if key in state.optimizer:
                view[:] = state.optimizer[key]

    def show(self, state: State) -> None:
        views = self._views()
        state.tables[self._name] = views["values"]
        state.accumulators[self._name] = views["accumulators"]
        state.optimizer.update(self._optimizer_state())

    def _views(self) -> dict[str, Any]:
        """Without padding."""
        rows, width = self._rows, self.table.width
        unpadded = rows._replace(values=rows.values[:-1, :width], pending=rows.pending[:, :width])
        return unpadded._asdict()

    def _optimizer_state(self) -> dict[str, np.ndarray]:
        """Under the names of `RowAdamWState`'s leaves, so that XLA can resume from it."""
        moments = {f"tables.{self._name}.{name}": self._views()[name] for name in _MOMENTS}
        return moments | {f"leads.{self._name}": self._lead}

    def make_places(self, ids: np.ndarray) -> None:
        if ids.size > self._most_hits:
            self._most_hits = 2 * ids.size  # Places take memory only as far as they are used.
            sizes = self.table.ids, self._columns, self._most_hits
            self._sums = new_sums(*sizes, self._bound, self._team.threads)
        self._touched = self._sums.touched[: make_places(self._sums, ids.reshape(-1))]

    def lookup(self, ids: np.ndarray) -> Lookup:
        if not (bags := self.table.bags):
            return Lookup(ids, self._rows.values, self._sums)
        given = self._by_bag, self._rows.values, self._members, bags.scales, self._touched
        self._team.share(lambda _, claimed: update.combine_bags(*given, claimed))
        return Lookup(ids, self._by_bag, self._sums)

    def update(self, now: update.Rates) -> None:
        bags, width = self.table.bags, self.table.width
        sums, touched = self._sums, len(self._touched)
        blocks = math.ceil((self.table.rows if bags else touched) / update.ROWS_AT_ONCE)
        direction, damping = rates.leading_direction(self._lead, self.table.whitening, np)
        lead = update.Lead(
            direction=np.zeros((1, self._columns), np.float32),
            damping=np.float32(damping),
            tallies=np.empty((blocks, self._columns), np.float32),
            counts=np.empty(blocks, np.int64),
        )
        lead.direction[0, :width] = direction
        given, rooms, share = (self._rows, now, lead), self._rooms, self._team.share
        if bags:
            taken = self._by_bag, bags.scales, sums, touched
            share(lambda _, claimed: update.take_bag_gradients(*taken, claimed))
            by_bag = self._owners, self._by_bag, sums
            found = np.empty((len(rooms), update.ROWS_AT_ONCE), np.int32)
            share(
                lambda i, claimed: update.update_members(
                    *given, *by_bag, claimed, rooms[i], found[i]
                )
            )
            sums.entries[self._touched, HITS] = 0
        else:
            share(
                lambda i, claimed: update.update_touched(*given, sums, touched, claimed, rooms[i])
            )
        tally = lead.tallies[:, :width].sum(axis=0), lead.counts.sum()
        self._lead[:] = rates.next_lead(self._lead, *tally, np)
