"""Scores and gradients of groups with many inputs. Scores are laid out `[output, input]`."""

from typing import NamedTuple

import numpy as np

from w2vjax.kernels import simd
from w2vjax.kernels.job import Shape, Side
from w2vjax.kernels.matrices import multiply_strip
from w2vjax.kernels.quantising import padded_width, pair_columns, pair_rows, quantise
from w2vjax.kernels.rows import STRIP, aligned_zeros, square_rows
from w2vjax.kernels.simd import LANES, helper
from w2vjax.kernels.tables import prefetch_slots, sum_bags

_SHRINK = 2**16  # From a sum of 32 bits to a half score of 16.


class Buffers(NamedTuple):
    reach: int
    every_row: np.ndarray
    factors: np.ndarray  # [2, places, slots / 2, columns] paired rows: inputs, then outputs.
    factor_units: np.ndarray  # [2, places, 2]
    # [2, places, outputs, inputs] half scores, and then a copy of the derivatives for each half.
    # Cache lines are slow to pass between cores, so the answer goes back in the same ones.
    mail: np.ndarray
    derivative_units: np.ndarray  # [places]
    # The rest is one thread's own.
    bag_sums: np.ndarray
    quantised: np.ndarray
    input_columns: np.ndarray
    scores: np.ndarray
    paired_derivatives: np.ndarray


def new_buffers(reach: int, shape: Shape, threads: int) -> list[Buffers]:
    """Input i has nothing to do with output j < `shape.inputs` if they are over `reach` apart."""
    places, inputs, outputs, _, columns = shape
    padded = padded_width(columns)
    shared = (
        reach,
        np.arange(outputs, dtype=np.int32),
        aligned_zeros(2, places, (inputs + outputs) // 2, columns, dtype=np.int32),
        aligned_zeros(2, places, 2),
        aligned_zeros(2, places, outputs, inputs, dtype=np.int16),
        aligned_zeros(places),
    )
    return [
        Buffers(
            *shared,
            bag_sums=aligned_zeros(outputs, columns),
            quantised=aligned_zeros(outputs, padded, dtype=np.int16),
            input_columns=aligned_zeros(padded // 2, inputs, dtype=np.int32),
            scores=aligned_zeros(outputs, inputs),
            paired_derivatives=aligned_zeros(outputs // 2, inputs, dtype=np.int32),
        )
        for _ in range(threads)
    ]


@helper
def score(
    sides: tuple[Side, Side],
    buffers: Buffers,
    touches: np.ndarray,
    half: int,
    group: int,
    place: int,
) -> None:
    inputs, used = buffers.scores.shape[1], _used_outputs(sides[1].ids, group)
    quantised, factors = buffers.quantised, buffers.factors[half, place]
    for i, side in enumerate(sides):
        slots = used if i else inputs
        matrix, rows = side.values[half], side.ids[group]
        if len(side.bag_offsets):
            matrix, rows = buffers.bag_sums[:slots], buffers.every_row
            sum_bags(matrix, side, half, group, touches)
        buffers.factor_units[half, place, i] = quantise(quantised, matrix, rows[:slots])
        pair_rows(factors[i * inputs // 2 :], quantised[:slots])
        if i == 0:
            pair_columns(buffers.input_columns, quantised[:inputs])
    scores, columns = buffers.mail[half, place], buffers.input_columns[: factors.shape[1] // 2]
    for top in range(0, used, STRIP):
        # Spread among the products, as the processor drops requests that come in a burst.
        prefetch_slots(sides[0], half, group + 1, top // 2, min((top + STRIP) // 2, inputs))
        prefetch_slots(sides[1], half, group + 1, top, top + STRIP)
        multiply_strip(scores, quantised, columns, 1 / _SHRINK, top, factors.shape[1])


@helper
def add_halves(sides: tuple[Side, Side], buffers: Buffers, group: int, place: int) -> int:
    """Fills the first rows of `buffers.scores`, and returns how many."""
    used, units = _used_outputs(sides[1].ids, group), buffers.factor_units
    left, left_unit = buffers.mail[0, place], _SHRINK * units[0, place, 0] * units[0, place, 1]
    right, right_unit = buffers.mail[1, place], _SHRINK * units[1, place, 0] * units[1, place, 1]
    for top in range(0, used, STRIP):
        for column in range(0, left.shape[1], LANES):
            for i in range(STRIP):
                index = top + i, column
                both = simd.load(left, index) * left_unit + simd.load(right, index) * right_unit
                simd.store(buffers.scores, index, both)
    return used


@helper
def share(buffers: Buffers, place: int, derivatives: np.ndarray) -> None:
    original, copy = buffers.mail[0, place], buffers.mail[1, place]
    rows = buffers.every_row[: len(derivatives)]
    buffers.derivative_units[place] = quantise(original, derivatives, rows)
    for i in range(0, derivatives.size, LANES):  # The index runs on through the rows.
        simd.store(copy, (0, i), simd.load(original, (0, i)))


@helper
def form_gradients(
    sides: tuple[Side, Side], buffers: Buffers, half: int, group: int, place: int
) -> None:
    inputs, used = buffers.scores.shape[1], _used_outputs(sides[1].ids, group)
    derivatives, factors = buffers.mail[half, place, :used], buffers.factors[half, place]
    input_rows, output_rows = factors[: inputs // 2], factors[inputs // 2 : (inputs + used) // 2]
    pair_rows(buffers.paired_derivatives, derivatives)
    transposed = buffers.paired_derivatives.T
    for i, side in enumerate(sides):
        gradients, squares = (
            side.gradients[half, place, : used if i else inputs],
            side.squares[half, place],
        )
        unit = buffers.derivative_units[place] * buffers.factor_units[half, place, 1 - i]
        for top in range(0, len(gradients), STRIP):
            simd.prefetch_to_write(squares, (top,))  # The other half's core has read them.
            for slot in range(STRIP):
                simd.prefetch(side.accumulators, (half, side.ids[group, np.uint64(top + slot)]))
            if i == 0:
                multiply_strip(gradients, transposed, output_rows, unit, top, buffers.reach)
            else:
                multiply_strip(gradients, derivatives, input_rows, unit, top, buffers.reach)
        for top in range(0, len(gradients), STRIP):
            square_rows(squares, gradients, (top, gradients.shape[1]))


@helper
def _used_outputs(ids: np.ndarray, group: int) -> int:
    """Whole strips up to a group's last output."""
    used = ids.shape[1]
    while used > 0 and ids[group, used - 1] < 0:
        used -= 1
    return used + -used % STRIP
