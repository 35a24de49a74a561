"""Scores and gradients of groups with one input. Rows end in a bias, which adds to their scores."""

from typing import NamedTuple

import numpy as np

from w2vjax.kernels import simd
from w2vjax.kernels.job import Shape, Side
from w2vjax.kernels.rows import aligned_zeros, dot_rows, prefetch_row, set_row
from w2vjax.kernels.simd import LANES, helper
from w2vjax.kernels.tables import prefetch_slots, sum_bags

_GROUPS_AHEAD = 3


class Buffers(NamedTuple):
    is_bias: np.ndarray  # [2, columns]
    mail: np.ndarray  # [2, places, outputs] half scores, then the derivatives for each half.
    scores: np.ndarray  # [1, outputs] one thread's own.


def new_buffers(shape: Shape, threads: int) -> list[Buffers]:
    is_bias = aligned_zeros(2, shape.columns)
    is_bias.flat[shape.width - 1] = 1
    mail = aligned_zeros(2, shape.places, shape.outputs)
    return [Buffers(is_bias, mail, aligned_zeros(1, shape.outputs)) for _ in range(threads)]


@helper
def score(
    sides: tuple[Side, Side],
    buffers: Buffers,
    touches: np.ndarray,
    half: int,
    group: int,
    place: int,
) -> None:
    """Leaves the rows where their gradients will be, with a 1 in place of the input's bias."""
    for side in sides:
        rows = side.gradients[half, place]
        if len(side.bag_offsets):
            for bag in side.ids[min(group + _GROUPS_AHEAD, len(side.ids) - 1)]:  # They are small.
                stem = side.bag_members[side.bag_offsets[max(bag, 0)]]
                prefetch_row(side.values[half], np.int64(stem))
            sum_bags(rows, side, half, group, touches)
        else:
            for slot, row in enumerate(side.ids[group]):
                prefetch_slots(side, half, group + _GROUPS_AHEAD, slot, slot + 1)
                set_row(rows, slot, np.float32(1), side.values[half], np.int64(max(row, 0)))
    word, contexts = sides[0].gradients[half, place], sides[1].gradients[half, place]
    bias = dot_rows(word, 0, buffers.is_bias, half)
    for i in range(0, word.shape[1], LANES):
        is_bias = simd.load(buffers.is_bias, (half, i))
        simd.store(word, (0, i), simd.load(word, (0, i)) * (1 - is_bias) + is_bias)
    for j in range(len(contexts)):
        buffers.mail[half, place, j] = dot_rows(word, 0, contexts, j) + bias


@helper
def add_halves(sides: tuple[Side, Side], buffers: Buffers, group: int, place: int) -> int:
    for i in range(0, buffers.scores.shape[1], LANES):
        both = simd.load(buffers.mail, (0, place, i)) + simd.load(buffers.mail, (1, place, i))
        simd.store(buffers.scores, (0, i), both)
    return 1


@helper
def share(buffers: Buffers, place: int, derivatives: np.ndarray) -> None:
    for half in range(2):
        set_row(buffers.mail[half], place, np.float32(1), derivatives, 0)


@helper
def form_gradients(
    sides: tuple[Side, Side], buffers: Buffers, half: int, group: int, place: int
) -> None:
    """Each output's gradient is a multiple of the one input, so one pass does it all."""
    word, contexts = sides[0].gradients[half, place], sides[1].gradients[half, place]
    derivatives, later = buffers.mail[half, place], (half, place + _GROUPS_AHEAD, 0)
    simd.prefetch_to_write(buffers.mail, later)  # Both were last in the other half's core.
    simd.prefetch_to_write(sides[1].squares, later)
    for row in sides[1].ids[group]:
        simd.prefetch(sides[1].accumulators, (half, row))
    length, summed = dot_rows(word, 0, word, 0), np.float32(0)
    for j, derivative in enumerate(derivatives):
        sides[1].squares[half, place, j] = derivative * derivative * length
        summed += derivative
    for i in range(0, word.shape[1], LANES):
        direction, gradient = simd.load(word, (0, i)), simd.spread(0)
        for j, derivative in enumerate(derivatives):
            gradient = simd.multiply_add(derivative, simd.load(contexts, (j, i)), gradient)
            simd.store(contexts, (j, i), direction * derivative)
        is_bias = simd.load(buffers.is_bias, (half, i))
        simd.store(word, (0, i), gradient * (1 - is_bias) + is_bias * summed)
    sides[0].squares[half, place, 0] = dot_rows(word, 0, word, 0)
