"""A tile's three matrix products: its scores, and the gradients of both their factors.

Scores are laid out `[target, centre]`.
"""

from typing import NamedTuple

import numpy as np

from w2vjax.kernels import requests, simd
from w2vjax.kernels.matrices import Left, Slots, add_product, score_rows
from w2vjax.kernels.quantising import TINY, padded_width, pair_columns, pair_rows
from w2vjax.kernels.rows import LINE, STRIP, aligned_zeros
from w2vjax.kernels.simd import LANES, STACK, helper
from w2vjax.kernels.sums import entry_of, limit_of, prefetch_entry, take_place
from w2vjax.kernels.task import Lookup

FULL_REACH = 2**30
# A row with a larger value passes back less than its whole gradient, so that no sum overflows.
MOST_VALUE = np.float32(16)
_CENTRES, _TARGETS = range(2)
_TILES_AHEAD = 3


class Products(NamedTuple):
    """One thread's buffers. Pairs hold the centres' first, and then the targets'."""

    reach: int  # Centre i has nothing to do with the tile's own token j if they are further apart.
    longest_loop: int
    queue: np.ndarray  # Of `requests`.
    slots: tuple[Slots, Slots]
    centre_columns: np.ndarray  # [columns / 2, centres] the centres' transpose, as a right factor.
    paired: np.ndarray  # [targets / 2, columns] either's rows as a right factor.
    by_target: np.ndarray  # [targets, centres] the derivatives in int16.
    derivatives: tuple[Left, Left]


def new_products(reach: int, centres: int, targets: int, columns: int) -> Products:
    def slots(count: int) -> Slots:
        starts, old, new = aligned_zeros(3, count, dtype=np.int64)
        units, limits = aligned_zeros(2, count)
        return Slots(starts, units, limits, old, new)

    longest_loop = max(columns, centres, targets) // 2
    by_centre, by_target = aligned_zeros(2, targets // 2, centres, dtype=np.int32)
    return Products(
        reach=reach,
        longest_loop=longest_loop,
        queue=requests.new_queue(2 * (centres + targets), 4 * columns, longest_loop),
        slots=(slots(centres), slots(targets)),
        centre_columns=aligned_zeros(padded_width(columns) // 2, centres, dtype=np.int32),
        paired=aligned_zeros(max(centres, targets) // 2, padded_width(columns), dtype=np.int32),
        by_target=by_target.view(np.int16).reshape(targets, centres),
        derivatives=(Left(by_centre, 1, centres), Left(by_target, centres // 2, 1)),
    )


@helper
def score(
    scores: np.ndarray, products: Products, lookups: tuple[Lookup, ...], tile: int, thread: int
) -> int:
    """Fills the first rows of `scores`, and returns how many."""
    (centres, targets), queue = products.slots, products.queue
    counts = len(centres.starts), _used_targets(lookups[_TARGETS].ids, tile)
    soon = simd.lesser(tile + 1, len(lookups[_CENTRES].ids) - 1)
    requests.clear(queue)
    for side in range(_TARGETS, -1, -1):  # The order in which `pass_back` needs the sums.
        lookup, slots = lookups[side], products.slots[side]
        _fill_slots(slots, counts[side], lookup, tile, soon, thread)
        requests.request_rows(queue, lookup.sums.values, slots.new_starts, counts[side], 1)
    for side in range(2):
        table, ids = lookups[side].quantised.integers, lookups[side].ids[soon]
        requests.request_rows(queue, table, ids, counts[side], table.shape[1])
        for slot in range(0, counts[side], LINE):
            simd.prefetch(lookups[side].ids, (tile + _TILES_AHEAD, slot))
    requests.seal(queue, products.paired, products.longest_loop)
    columns, table = products.centre_columns, lookups[_TARGETS].quantised.integers
    pair_columns(columns, lookups[_CENTRES].quantised.integers, centres.starts)
    used = counts[_TARGETS]
    score_rows(scores, table, targets, used, columns, centres.units, products.reach, queue)
    return used


@helper
def pass_back(
    derivatives: np.ndarray, used: int, products: Products, lookups: tuple[Lookup, ...]
) -> None:
    """Adds the rows' gradients to their sums, given the loss's derivatives in the scores."""
    counts = derivatives.shape[1], used
    units = _quantise(products, derivatives, used, lookups[_CENTRES].quantised.levels)
    for side in range(_TARGETS, -1, -1):
        sums, other = lookups[side].sums, 1 - side
        table, starts = lookups[other].quantised.integers, products.slots[other].starts
        pair_rows(products.paired, table, starts, counts[other])
        add_product(
            sums.values,
            products.slots[side],
            (counts[side], counts[other]),
            products.derivatives[side],
            products.paired,
            units[side] / sums.bound,
            products.reach,
            products.queue,
        )


@helper
def _fill_slots(
    slots: Slots, count: int, lookup: Lookup, tile: int, soon: int, thread: int
) -> None:
    sums, units, own = lookup.sums, lookup.quantised.units, np.uint64(thread)
    ids, spare, width = lookup.ids[tile], sums.cursors[own, 0], sums.values.shape[1]
    for signed in range(count):
        slot = np.uint64(signed)
        entry = entry_of(sums, ids[slot])
        old, new, spare = take_place(sums, own, entry, spare)
        slots.old_starts[slot], slots.new_starts[slot] = old * width, new * width
    sums.cursors[own, 0] = spare
    for signed in range(count):
        slot = np.uint64(signed)
        entry, later = entry_of(sums, ids[slot]), lookup.ids[np.uint64(soon), slot]
        slots.starts[slot] = entry * np.uint64(width)
        slots.units[slot], slots.limits[slot] = units[entry], limit_of(sums, entry)
        prefetch_entry(sums, thread, later)
        simd.prefetch(units, (later,))


@helper
def _quantise(
    products: Products, derivatives: np.ndarray, used: int, levels: np.float32
) -> tuple[np.float32, np.float32]:
    """Fills both left factors, each times the units of the rows that it will multiply.

    Returns their own units.
    """
    (centres, targets), size = products.slots, derivatives.shape[1]
    for slots in products.slots:
        for i in range(len(slots.units)):
            slots.units[np.uint64(i)] = simd.lesser(slots.units[np.uint64(i)], MOST_VALUE / levels)
    for_centres = for_targets = simd.stacked(TINY * TINY)
    for j in range(0, used, STACK):
        largest = simd.stacked(0)
        for i in range(0, size, LANES):
            value = simd.copysign(simd.load_stack(derivatives, (j, i)), 1)
            largest = simd.maximum(value, largest)
            for_targets = simd.maximum(value * simd.load(centres.units, (i,)), for_targets)
        for_centres = simd.maximum(largest * simd.spread_stack(targets.units, j), for_centres)
    units = simd.greatest(for_centres) / levels, simd.greatest(for_targets) / levels
    inverses = np.float32(1) / units[_CENTRES], np.float32(1) / units[_TARGETS]
    for j in range(0, used, STACK):
        by_row = simd.spread_stack(targets.units, j) * inverses[_CENTRES]
        for i in range(0, size, LANES):
            value = simd.load_stack(derivatives, (j, i))
            by_column = simd.load(centres.units, (i,)) * inverses[_TARGETS]
            simd.store_rounded(products.by_target, (j, i), value * by_column)
            simd.store_pairs(products.derivatives[_CENTRES].pairs, (j >> 1, i), value * by_row)
    return units


@helper
def _used_targets(ids: np.ndarray, tile: int) -> int:
    """Whole strips up to a tile's last target. Only a tile's own tokens have padding before it."""
    used = ids.shape[1]
    while used > 0 and ids[np.uint64(tile), np.uint64(used - STRIP)] < 0:
        used -= STRIP
    return used
