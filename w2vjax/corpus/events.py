"""Reads a table with a row for each event, such as a purchase, as a document for each group.

Rows go to shards by a hash of their group, and each shard is sorted alone. So neither the rows nor
the groups' names have to fit in memory, and the groups end up in the order of their hashes.
"""

import itertools
import logging
import operator
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import xxhash

from w2vjax.corpus.breaks import BREAK
from w2vjax.corpus.ids import deal, new_spools
from w2vjax.corpus.keys import UNKNOWN, cell_as_key
from w2vjax.corpus.numbering import Numbered, counted
from w2vjax.corpus.reading import Reading
from w2vjax.errors import InputError
from w2vjax.storage.arrays import checksum
from w2vjax.storage.scratch import Spool
from w2vjax.system import memory
from w2vjax.system.terminal import progress_bar

_EVENT = np.dtype([("group", np.uint64), ("order", np.float64, 2), ("item", np.int32)])
_SHARD_BITS = 7  # Each shard may be an open file.
_BATCH_ROWS = 2**15
_SORTING_COPIES = 2
_SAMPLED_GROUPS = 1000
_ITEM_BYTES = 150  # What the table of items takes, for each that it has, when it next doubles.
_AS_BYTES = operator.methodcaller("encode", "utf-8", "replace")


def number_events(rows: Iterable[Any], reading: Reading) -> tuple[Numbered, dict[str, Any]]:
    """`rows` have an item, a group and, with `order_by`, a number or a time.

    By the settings that come with them, `evaluate` knows the same events, or some of them, again.
    """
    table = _Table(reading)
    with progress_bar("rows", desc="Reading", delay=1, disable=None) as progress:
        for batch in itertools.batched(rows, _BATCH_ROWS, strict=False):
            table.add(*zip(*batch, strict=True))
            progress.update(len(batch))
    if table.left_out:
        message = "Rows left out for having no item, group or order: %d."
        logging.getLogger(__name__).warning(message, table.left_out)
    ids, counts = counted(table.sequences())
    if len(ids) == 2 * counts.sum() > 0:
        raise InputError(
            f"No two rows have the same {reading.group_by!r}, so no item has a context. Give "
            "--group_by a column that a basket's or a user's rows share."
        )
    counts = np.pad(counts, (0, len(table.items) - len(counts)))
    items = np.fromiter(table.items, object)
    ends = (f"{group} {size} {items[a]} {items[b]}" for group, size, a, b in table.first_groups)
    marks = {
        "event_checksum": checksum(np.sort(counts[counts > 0])),
        "event_sample": " ".join(xxhash.xxh3_64_hexdigest(_AS_BYTES(end))[:10] for end in ends),
    }
    return Numbered(ids, items, counts), marks


class _Table:
    def __init__(self, reading: Reading) -> None:
        self.items = _Items()
        self.left_out = 0
        self.first_groups: list[tuple[Any, ...]] = []  # Their hashes, sizes and outer items.
        self._shards = new_spools(2**_SHARD_BITS, np.uint8)
        self._order = None
        if reading.order_by is not None:
            from w2vjax.corpus.event_order import EventOrder  # It imports Arrow.

            self._order = EventOrder(reading.day_first)

    def add(self, items: Sequence[Any], groups: Sequence[Any], times: Sequence[Any] = ()) -> None:
        events = np.zeros(len(items), _EVENT)
        try:
            events["item"] = np.fromiter(map(self.items.__getitem__, items), np.int32, len(items))
        except TypeError:
            odd = next((cell for cell in items if not isinstance(cell, Hashable)), items[0])
            raise InputError(
                f"The table has the item {odd!r:.60}, but with --group_by each row is one event."
            ) from None
        events["group"] = _group_hashes(groups)
        is_whole = (events["item"] >= 0) & ~np.isin(events["group"], _group_hashes(UNKNOWN))
        if self._order:
            is_known, keys = self._order.keys(times)
            events["order"][is_known] = keys
            is_whole &= is_known
        self.left_out += int(np.count_nonzero(~is_whole))
        events = events[is_whole]
        purpose = f"Reading on after {len(self.items):,} distinct items"
        memory.require(_ITEM_BYTES * len(self.items), purpose, "Use fewer events.")
        deal(self._shards, events, (events["group"] >> (64 - _SHARD_BITS)).astype(np.uint8))

    def sequences(self) -> Iterator[np.ndarray]:
        """Each group's items and a `BREAK`. Events of the same time keep the table's order."""
        size = _SORTING_COPIES * max(map(len, self._shards))
        memory.require(size, "Sorting the events", "Use fewer events.")
        while self._shards:
            if len(shard := self._shards.pop(0)):
                yield self._sorted(shard)

    def _sorted(self, shard: Spool) -> np.ndarray:
        events = shard.array().view(_EVENT)
        sortings = self._order.sortings(events["order"]) if self._order else [[]]
        order, *others = (np.lexsort([*keys, events["group"]]) for keys in sortings)
        if others and not np.array_equal(order, others[0]):
            raise InputError(
                "The dates for --order_by can be read with the day or with the month first. Give "
                "--day_first if 3/4/2011 is in April, or --noday_first if it is in March."
            )
        groups = events["group"][order]
        ends = np.append(np.flatnonzero(groups[1:] != groups[:-1]) + 1, len(groups))
        items, sizes = events["item"][order], np.diff(ends, prepend=0)
        some = np.flatnonzero(sizes > 1)[: _SAMPLED_GROUPS - len(self.first_groups)]
        a, b = ends[some] - sizes[some], ends[some] - 1
        self.first_groups += zip(groups[a], sizes[some], items[a], items[b], strict=True)
        return np.insert(items, ends, BREAK)


class _Items(dict[str | int, int]):
    """Numbers each item when it is first looked up. An empty cell gives -1."""

    def __missing__(self, cell: Any) -> int:
        key = cell_as_key(cell, "text_column")
        return -1 if key is None else self.setdefault(key, len(self))


def _group_hashes(cells: Sequence[Any]) -> np.ndarray:
    """A number and its digits are the same group, as they are in any two formats."""
    if not set(map(type, cells)) <= {str, int}:
        cells = [int(x) if isinstance(x, float) and x.is_integer() else x for x in cells]
    names = map(_AS_BYTES, map(str.strip, map(str, cells)))
    return np.fromiter(map(xxhash.xxh3_64_intdigest, names), np.uint64, len(cells))
