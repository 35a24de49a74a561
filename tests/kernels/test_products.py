"""The CPU's integer products against NumPy's, in 64 bits."""

import numba
import numpy as np
import pytest

from w2vjax.kernels.matrices import multiply_strip
from w2vjax.kernels.quantising import pair_columns, pair_rows, quantise
from w2vjax.kernels.requests import new_queue
from w2vjax.kernels.rows import STRIP

NO_REQUESTS = new_queue(0, 0)
REACH_OF_ALL = 10_000


@numba.njit
def run_quantise(out, matrix, rows):
    return quantise(out, matrix, rows)


@numba.njit
def run_product(out, left, right, right_transposed, reach):
    """Into `out[0]` by way of `pair_rows`, and into `out[1]` by way of `pair_columns`."""
    paired = np.empty((2, len(right) // 2, right.shape[1]), np.int32)
    queue = NO_REQUESTS.copy()
    pair_rows(paired[0], right)
    pair_columns(paired[1], right_transposed)
    for way in range(2):
        for top in range(0, len(left), STRIP):
            multiply_strip(out[way, top:], left, paired[way], 1.0, top, reach, queue)


def quantised(matrix, rows=None):
    rows = np.int32(np.arange(len(matrix)) if rows is None else rows)
    out = np.empty((len(rows), matrix.shape[1]), np.int16)
    return out, run_quantise(out, np.float32(matrix), rows)


def assert_exact_product(left, right, reach=REACH_OF_ALL):
    out = np.empty((2, len(left), right.shape[1]), np.float32)
    run_product(out, left, right, right.T.copy(), reach)
    np.testing.assert_array_equal(out, [np.float32(np.int64(left) @ right)] * 2)


@pytest.mark.parametrize("scale", [1e-6, 1, 900])
def test_quantising_rounds_the_chosen_rows_to_twelve_bits(scale):
    matrix = np.float32(np.random.default_rng(0).normal(0, scale, (20, 64)))
    rows = [3, 3, -1, 0, 18, 7, -1, 2]
    integers, unit = quantised(matrix, rows)
    assert np.abs(integers * unit - matrix[rows]).max() <= 0.501 * unit
    assert unit < np.abs(matrix[rows]).max() / 2**12


def test_zeros_stay_zeros():
    integers, unit = quantised(np.zeros((8, 16)))
    assert not integers.any()
    assert np.float32(unit) ** 2 > 0


@pytest.mark.parametrize("columns", range(16, 145, 16))
@pytest.mark.parametrize(("rows", "depth"), [(8, 32), (32, 96), (96, 32)])
@pytest.mark.parametrize("reach", [0, 5, REACH_OF_ALL])
def test_products_are_exact(rows, depth, columns, reach):
    random, square = np.random.default_rng(0), min(rows, depth)
    left, right = random.normal(size=(rows, depth)), random.normal(size=(depth, columns))
    left[:square, :square] *= abs(np.arange(square) - np.arange(square)[:, None]) <= reach
    assert_exact_product(quantised(left)[0], quantised(right)[0], reach)


@pytest.mark.parametrize("depth", [32, 128, 5024])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_largest_products_do_not_overflow(depth, sign):
    left, right = np.full((16, depth), 0.3 * sign), np.full((depth, 16), 7.0)
    assert_exact_product(quantised(left)[0], quantised(right)[0])
