"""A tile's three matrix products: its scores, and the gradients of both their factors.

Scores are laid out `[target, centre]`.
"""

from typing import NamedTuple

import numpy as np

from w2vjax.kernels import requests
from w2vjax.kernels.matrices import multiply_strip
from w2vjax.kernels.quantising import padded_width, pair_columns, pair_rows, quantise
from w2vjax.kernels.rows import STRIP, aligned_zeros, prefetch_row
from w2vjax.kernels.simd import helper
from w2vjax.kernels.sums import add_hit, place_of, prefetch_entry
from w2vjax.kernels.task import Lookup

FULL_REACH = 2**30


class Products(NamedTuple):
    """One thread's buffers. `matrices` says what paired rows are."""

    reach: int  # Centre i has nothing to do with the tile's own token j if they are further apart.
    every_row: np.ndarray
    queue: np.ndarray  # Of `requests`.
    quantised: np.ndarray  # [targets, columns]
    paired_centres: np.ndarray  # [centres / 2, columns]
    paired_targets: np.ndarray  # [targets / 2, columns]
    centre_columns: np.ndarray  # [columns / 2, centres] the centres' transpose, paired.
    units: np.ndarray  # Of the centres, the targets and the derivatives.
    scores: np.ndarray  # [targets, centres]
    derivatives: np.ndarray  # [targets, centres]
    paired_derivatives: np.ndarray  # [targets / 2, centres]
    gradients: np.ndarray  # [STRIP, columns] so few that they stay in the core's first cache.


def new_products(reach: int, centres: int, targets: int, columns: int) -> Products:
    padded = padded_width(columns)
    return Products(
        reach=reach,
        every_row=np.arange(targets, dtype=np.int32),
        queue=requests.new_queue(centres + 2 * targets, columns),
        quantised=aligned_zeros(targets, padded, dtype=np.int16),
        paired_centres=aligned_zeros(centres // 2, columns, dtype=np.int32),
        paired_targets=aligned_zeros(targets // 2, columns, dtype=np.int32),
        centre_columns=aligned_zeros(padded // 2, centres, dtype=np.int32),
        units=aligned_zeros(3),
        scores=aligned_zeros(targets, centres),
        derivatives=aligned_zeros(targets, centres, dtype=np.int16),
        paired_derivatives=aligned_zeros(targets // 2, centres, dtype=np.int32),
        gradients=aligned_zeros(STRIP, columns),
    )


@helper
def set_centres(products: Products, matrix: np.ndarray, rows: np.ndarray) -> None:
    quantised = products.quantised[: len(rows)]
    products.units[0] = quantise(quantised, matrix, rows)
    pair_rows(products.paired_centres, quantised)
    pair_columns(products.centre_columns, quantised)


@helper
def score(products: Products, inputs: Lookup, outputs: Lookup, tile: int, thread: int) -> int:
    """Fills the first rows of `products.scores`, and returns how many."""
    used, quantised = _used_targets(outputs.ids[tile]), products.quantised
    products.units[1] = quantise(quantised, outputs.rows, outputs.ids[tile, :used])
    pair_rows(products.paired_targets, quantised[:used])
    columns = products.centre_columns[: outputs.rows.shape[1] // 2]
    unit = products.units[0] * products.units[1]
    queue = products.queue
    requests.clear(queue)
    _request_sums(queue, outputs, tile, used, thread)
    _request_sums(queue, inputs, tile, inputs.ids.shape[1], thread)
    for wanted in outputs.ids[min(tile + 1, len(outputs.ids) - 1), :used]:
        prefetch_entry(outputs.sums, wanted)
        requests.request_row(queue, outputs.rows, max(wanted, 0))
    for top in range(0, used, STRIP):
        multiply_strip(products.scores[top:], quantised, columns, unit, top, FULL_REACH, queue)
    return used


@helper
def pass_back(
    products: Products, used: int, inputs: Lookup, outputs: Lookup, tile: int, thread: int
) -> None:
    """Adds the rows' gradients to their sums, given derivatives in place of the scores."""
    derivatives, units, reach = products.derivatives[:used], products.units, products.reach
    targets, centres, gradients = outputs.ids[tile], inputs.ids[tile], products.gradients
    units[2] = quantise(derivatives, products.scores, products.every_row[:used])
    pair_rows(products.paired_derivatives, derivatives)
    for top in range(0, used, STRIP):
        unit = units[2] * units[0]
        multiply_strip(
            gradients, derivatives, products.paired_centres, unit, top, reach, products.queue
        )
        _add_hits(outputs, targets, top, gradients, thread)
    transposed, paired_targets = products.paired_derivatives.T, products.paired_targets[: used // 2]
    for top in range(0, len(centres), STRIP):
        _prefetch_rows(inputs, tile + 1, top)
        multiply_strip(
            gradients, transposed, paired_targets, units[2] * units[1], top, reach, products.queue
        )
        _add_hits(inputs, centres, top, gradients, thread)


@helper
def _add_hits(lookup: Lookup, ids: np.ndarray, top: int, strip: np.ndarray, thread: int) -> None:
    for i in range(STRIP):
        wanted = ids[np.uint64(top + i)]
        if wanted >= 0:
            add_hit(lookup.sums, thread, wanted, 1, strip, i)


@helper
def _request_sums(queue: np.ndarray, lookup: Lookup, tile: int, slots: int, thread: int) -> None:
    for wanted in lookup.ids[tile, :slots]:
        if wanted >= 0:
            requests.request_row(queue, lookup.sums.integers, place_of(lookup.sums, thread, wanted))


@helper
def _prefetch_rows(lookup: Lookup, tile: int, top: int) -> None:
    """Asks memory for a strip of a tile's rows. The tile may lie past the last."""
    ids = lookup.ids[min(tile, len(lookup.ids) - 1)]
    for slot in range(top, top + STRIP):
        wanted = ids[np.uint64(slot)]
        prefetch_row(lookup.rows, np.int64(wanted))
        prefetch_entry(lookup.sums, wanted)


@helper
def _used_targets(ids: np.ndarray) -> int:
    """Whole strips up to a tile's last target."""
    used = len(ids)
    while used > 0 and ids[used - 1] < 0:
        used -= 1
    return used + -used % STRIP
