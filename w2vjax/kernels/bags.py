"""Tables whose ids name bags of rows: the bags' vectors, and the update of their members."""

from typing import NamedTuple

import numpy as np

from w2vjax.kernels import simd
from w2vjax.kernels.quantising import Quantised, quantise_row
from w2vjax.kernels.rows import add_row, prefetch_row, set_row
from w2vjax.kernels.simd import kernel, lesser
from w2vjax.kernels.sums import Sums, take_sum
from w2vjax.kernels.task import claim
from w2vjax.kernels.update import (
    GRADIENT,
    ROWS_AHEAD,
    ROWS_AT_ONCE,
    Lead,
    Rates,
    Room,
    Rows,
    hand_in_tally,
    now_and_later,
    update_row,
)


class Members(NamedTuple):
    """A sparse matrix by rows: row i has the columns `indices[offsets[i]:offsets[i + 1]]`."""

    offsets: np.ndarray
    indices: np.ndarray


@kernel
def combine(
    out: np.ndarray,
    quantised: Quantised,
    values: np.ndarray,
    members: Members,
    scales: np.ndarray,
    bags: np.ndarray,
    claimed: np.ndarray,
) -> None:
    """Sets the rows of `out` and `quantised` for some `bags`."""
    while True:
        start, end = claim(claimed, ROWS_AT_ONCE, len(bags))
        if start == end:
            return
        for i in range(start, end):
            bag, later = np.int64(bags[i]), members.offsets[bags[lesser(i + 1, len(bags) - 1)]]
            simd.prefetch(members.indices, (members.offsets[bags[lesser(i + 3, len(bags) - 1)]],))
            set_row(out, bag, np.float32(1), values, len(values) - 1)
            listed = members.indices[members.offsets[bag] : members.offsets[bag + 1]]
            for j, row in enumerate(listed):
                ahead = members.indices[lesser(later + j, len(members.indices) - 1)]
                prefetch_row(values, np.int64(ahead))
                add_row(out, bag, scales[bag], values, np.int64(row))
            if len(quantised.units):
                quantise_row(quantised, out, bag)


@kernel
def take_gradients(
    out: np.ndarray,
    scales: np.ndarray,
    sums: Sums,
    touched: np.ndarray,
    claimed: np.ndarray,
    room: Room,
) -> None:
    """Sets each touched bag's row of `out` to the gradient that its members get from it."""
    while True:
        start, end = claim(claimed, ROWS_AT_ONCE, len(touched))
        if start == end:
            return
        for i in range(start, end):
            bag, later = now_and_later(touched, i, len(touched))
            prefetch_row(out, later)
            take_sum(out, bag, scales[bag], sums, (bag, later), room.found)


@kernel
def update_members(
    rows: Rows,
    rates: Rates,
    lead: Lead,
    owners: Members,
    bag_gradients: np.ndarray,
    hits: np.ndarray,
    claimed: np.ndarray,
    room: Room,
) -> None:
    """For a table whose ids name bags. `owners` lists the bags that each row belongs to."""
    gradient, found = room
    while True:
        start, end = claim(claimed, ROWS_AT_ONCE, len(rows.squares))
        if start == end:
            return
        count = updated = 0
        for row in range(start, end):
            found_hits = 0
            for bag in owners.indices[owners.offsets[row] : owners.offsets[row + 1]]:
                found_hits |= hits[np.uint32(bag)]
            found[np.uint64(count)] = row
            count += found_hits > 0
        for i in range(count):
            row, later = now_and_later(found, i, count)
            listed = owners.indices[owners.offsets[later] : owners.offsets[later + 1]]
            for bag in listed[:ROWS_AHEAD]:
                if hits[np.uint32(bag)]:
                    prefetch_row(bag_gradients, np.int64(bag))
            set_row(gradient, GRADIENT, np.float32(1), bag_gradients, len(bag_gradients) - 1)
            for bag in owners.indices[owners.offsets[row] : owners.offsets[row + 1]]:
                if hits[np.uint32(bag)]:
                    add_row(gradient, GRADIENT, np.float32(1), bag_gradients, np.int64(bag))
            updated += update_row(rows, rates, lead, (row, later), gradient)
        hand_in_tally(lead, start // ROWS_AT_ONCE, gradient, updated)
