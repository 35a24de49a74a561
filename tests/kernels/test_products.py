"""The CPU's integer products against NumPy's, in 64 bits."""

import numpy as np
import pytest

from w2vjax.kernels.matrices import Left, Slots, add_product, score_rows
from w2vjax.kernels.quantising import (
    new_quantised,
    padded_width,
    pair_columns,
    pair_rows,
    quantise_all,
)
from w2vjax.kernels.requests import new_queue
from w2vjax.kernels.rows import aligned_zeros
from w2vjax.kernels.simd import kernel

REACH_OF_ALL = 10_000


@kernel
def run_scoring(out, table, left, right, room, reach, queue):
    pair_columns(room, table, right.starts)
    score_rows(out, table, left, len(out), room, right.units, reach, queue)


@kernel
def run_adding(sums, slots, shape, left, table, starts, room, reach, queue):
    pair_rows(room, table, starts, len(starts))
    add_product(sums, slots, shape, left, room, np.float32(1), reach, queue)


def quantised(matrix, depth):
    copy = new_quantised(*matrix.shape, depth)
    quantise_all(copy, np.float32(matrix))
    return copy


def slots_of(rows, width):
    starts, ones = np.int64(rows) * width, np.ones(len(rows), np.float32)
    return Slots(starts, ones, ones.copy(), starts, starts)


def is_within(rows, columns, reach):
    is_near = abs(np.arange(rows)[:, None] - np.arange(columns)) <= reach
    square = min(rows, columns)
    is_near[square:], is_near[:, square:] = True, True
    return is_near


def assert_exact_scores(table, left, right, reach=REACH_OF_ALL):
    width, out = table.shape[1], np.zeros((len(left), len(right)), np.float32)
    room = aligned_zeros(padded_width(width) // 2, len(right), dtype=np.int32)
    slots = slots_of(left, width), slots_of(right, width)
    run_scoring(out, table, *slots, room, reach, new_queue(0, 0, width))
    counts = is_within(max(out.shape), len(right), reach)[: len(left)]
    expected = np.float32(np.int64(table[left]) @ table[right].T)
    np.testing.assert_array_equal(out[counts], expected[counts])


def assert_exact_sums(left, table, right, reach=REACH_OF_ALL):
    """With the left factor laid out by rows, and then by pairs. Both add to the same sums."""
    (rows, depth), width = left.shape, table.shape[1]
    sums, pairs = np.full((rows, width), 7, np.int32), left.view(np.int32)
    room = aligned_zeros(depth // 2, padded_width(width), dtype=np.int32)
    given = table, slots_of(right, width).starts, room, reach, new_queue(0, 0, depth)
    product = np.int64(np.float32(np.int64(left) @ table[right]))
    for times, factor in enumerate([Left(pairs, depth // 2, 1), Left(pairs.T.copy(), 1, rows)], 1):
        run_adding(sums, slots_of(range(rows), width), left.shape, factor, *given)
        np.testing.assert_array_equal(sums, (7 + times * product).astype(np.int32))


def test_quantising_rounds_each_row_to_twelve_bits():
    scales = np.array([[1e-6], [1], [900]])
    matrix = np.float32(np.random.default_rng(0).normal(0, scales, (3, 64)))
    _, integers, units = quantised(matrix, depth=64)
    assert (np.abs(integers * units[:, None] - matrix).max(1) <= 0.501 * units).all()
    assert (units < np.abs(matrix).max(1) / 2**12).all()


def test_zeros_stay_zeros():
    _, integers, units = quantised(np.zeros((8, 16)), depth=16)
    assert not integers.any()
    assert (units**2 > 0).all()


@pytest.mark.parametrize("columns", range(16, 145, 16))
@pytest.mark.parametrize(("rows", "depth"), [(8, 32), (32, 96), (96, 32), (64, 48)])
@pytest.mark.parametrize("reach", [0, 5, REACH_OF_ALL])
def test_products_are_exact(rows, depth, columns, reach):
    random = np.random.default_rng(0)
    table = quantised(random.normal(size=(50, columns)), depth=144).integers
    right = random.integers(50, size=depth)
    assert_exact_scores(table, random.integers(50, size=rows), right, reach)
    left = quantised(random.normal(size=(rows, depth)), depth=144).integers
    assert_exact_sums(left * is_within(rows, depth, reach), table, right, reach)


@pytest.mark.parametrize("depth", [32, 128, 5024])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_largest_products_do_not_overflow(depth, sign):
    table = quantised(np.repeat([[0.3 * sign], [7.0]], depth, axis=1), depth).integers
    assert_exact_scores(table, [0] * 16, [1] * 16)
    assert_exact_sums(table[[0] * 16], table, [1] * depth)
