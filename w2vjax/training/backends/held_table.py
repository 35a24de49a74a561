"""One table as the CPU kernels keep it, with its optimiser's state and a step's sums."""

import collections
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from w2vjax.kernels import bags as bag_kernels
from w2vjax.kernels import update
from w2vjax.kernels.listing import Listing
from w2vjax.kernels.quantising import new_quantised, quantise_all
from w2vjax.kernels.rows import aligned_zeros, whole_lines
from w2vjax.kernels.sums import new_sums, restarted, room_for
from w2vjax.kernels.task import Kernel, Lookup
from w2vjax.models.state import State
from w2vjax.models.tables import Table
from w2vjax.training import rates
from w2vjax.training.rates import Schedule

# Every thread calls it, with its own number and a counter that all share for `task.claim`.
Work = Callable[[int, np.ndarray], None]

_MOMENTS = ("pending", "squares", "steps")


class HeldTable:
    """`depth` is the most products that the kernel adds up; see `new_quantised`."""

    def __init__(
        self, name: str, table: Table, schedule: Schedule, kernel: Kernel, depth: int, threads: int
    ) -> None:
        self._name, self.table, self._schedule = name, table, schedule
        self._columns = columns = whole_lines(table.width)
        fades = np.stack(schedule.fades(np.arange(schedule.steps + 1), np), 1, dtype=np.float32)
        fades[fades < 1e-20] = 0  # Denormal numbers are slow.
        self._rows = update.Rows(
            width=int(table.width),  # numba is slow to find the type of a subclass.
            values=aligned_zeros(table.rows + 1, columns),
            pending=aligned_zeros(table.rows, columns),
            squares=np.zeros(table.rows, np.float32),
            steps=np.zeros(table.rows, np.int32),
            accumulators=np.zeros(table.rows, np.float32),
            fades=fades,
        )
        self._lead = rates.first_lead(table.width)
        self._rooms = [update.new_room(columns, threads) for _ in range(threads)]
        copied_rows = (table.ids + 1) * kernel.multiplies_integers
        self._quantised = new_quantised(copied_rows, columns, depth)
        self._bound, self._adders = kernel.bound, 1 if kernel.bound is None else threads
        self._sums = new_sums(table.ids, 0, columns, self._bound, self._adders)
        self._spare_listings: collections.deque[Listing] = collections.deque()
        self._by_id = self._rows.values
        if bags := table.bags:
            owners = bags.matrix(table.rows).tocsc()
            self._members = bag_kernels.Members(bags.offsets.astype(np.int64), bags.members)
            self._owners = bag_kernels.Members(
                owners.indptr.astype(np.int64), owners.indices.astype(np.int32)
            )
            self._by_id = aligned_zeros(table.ids + 1, columns)  # Vectors, and then gradients.

    def bytes(self, places: int) -> int:
        """Of the values, their momentum and 16-bit copy, so many sums, and any bags."""
        table, sums = self.table, room_for(places, self._adders)
        rows = 2 * table.rows + sums + (table.ids if table.bags else 0)
        return 4 * self._columns * rows + self._quantised.integers.nbytes + self._sums.places.nbytes

    def load(self, state: State) -> None:
        views = self._views()
        views["values"][:] = state.tables[self._name]
        views["accumulators"][:] = state.accumulators[self._name]
        for key, view in self._optimizer_state().items():
            if key in state.optimizer:
                view[:] = state.optimizer[key]
        if len(self._quantised.units) and not self.table.bags:
            quantise_all(self._quantised, self._rows.values)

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

    def listed(self, ids: np.ndarray) -> Listing:
        """Any thread may call this, also during an earlier step."""
        try:
            listing = self._spare_listings.pop()
        except IndexError:
            listing = Listing(self.table.ids)
        listing.fill(ids, self._adders)
        return listing

    def begin_step(self, listing: Listing) -> list[Work]:
        self._listing, threads = listing, self._adders
        if room_for(listing.places, threads) > len(self._sums.values):
            room = 2 * listing.places  # Places take memory only as far as they are used.
            self._sums = new_sums(self.table.ids, room, self._columns, self._bound, threads)
        self._sums = restarted(self._sums, listing.hits)
        if not (bags := self.table.bags):
            return []
        given = self._by_id, self._quantised, self._rows.values, self._members, bags.scales
        return [lambda _, claimed: bag_kernels.combine(*given, listing.touched, claimed)]

    def lookup(self, ids: np.ndarray) -> Lookup:
        return Lookup(ids, self._by_id, self._sums, self._quantised)

    def update(self, step: int) -> list[Work]:
        table, sums, touched, rooms = self.table, self._sums, self._listing.touched, self._rooms
        blocks = math.ceil((table.rows if table.bags else len(touched)) / update.ROWS_AT_ONCE)
        direction, damping = rates.leading_direction(self._lead, table.whitening, np)
        self._tallied = lead = update.Lead(
            direction=aligned_zeros(1, self._columns),
            damping=np.float32(damping),
            tallies=np.empty((blocks, self._columns), np.float32),
            counts=np.empty(blocks, np.int64),
        )
        lead.direction[0, : table.width] = direction
        given = self._rows, self._schedule.rates(table.rate, table.decay, step, np), lead
        if not table.bags:
            by_row = *given, sums, touched, self._quantised
            return [lambda i, claimed: update.update_touched(*by_row, claimed, rooms[i])]
        taken = self._by_id, table.bags.scales, sums, touched
        by_bag = *given, self._owners, self._by_id, sums.hits
        return [
            lambda i, claimed: bag_kernels.take_gradients(*taken, claimed, rooms[i]),
            lambda i, claimed: bag_kernels.update_members(*by_bag, claimed, rooms[i]),
        ]

    def end_step(self) -> None:
        tally = self._tallied.tallies[:, : self.table.width].sum(axis=0), self._tallied.counts.sum()
        self._lead[:] = rates.next_lead(self._lead, *tally, np)
        self._spare_listings.append(self._listing)
