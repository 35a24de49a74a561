import os
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

from w2vjax.engine.xla.exact import from_digits, grid_for, on_grid, to_digits
from w2vjax.kernels import simd
from w2vjax.kernels.exponential import exp_of_negative, log1p_of_fraction


@numba.njit
def exp_and_softplus(x, out):
    for i in range(0, len(x), simd.LANES):
        power = exp_of_negative(simd.load(x, (i,)))
        simd.store(out, (0, i), power)
        simd.store(out, (1, i), log1p_of_fraction(power))


def test_polynomials_are_accurate():
    x, out = np.linspace(-40, 0, 4096, dtype=np.float32), np.empty((2, 4096), np.float32)
    exp_and_softplus(x, out)
    np.testing.assert_allclose(out, [np.exp(x), np.log1p(np.exp(x))], atol=2e-5)


def test_digits_add_squares_of_any_size_without_overflow():
    squares = np.float32([1e-4, 0.37, 999.9, 2e5])
    np.testing.assert_allclose(from_digits(to_digits(squares)), squares, rtol=1e-6, atol=2**-22)
    many = from_digits(to_digits(squares) * np.uint32(4_000_000))
    np.testing.assert_allclose(many, squares * 4e6, rtol=3e-3)


@pytest.mark.parametrize("largest", [0.01, 7.9, 8.1, 900])
def test_sums_on_the_grid_are_exact_in_any_order(largest):
    random, grid = np.random.default_rng(0), grid_for(np.float32(largest))
    terms = np.float32([largest, *random.uniform(-1, 1, 1000) * largest / 20])
    rounded = np.asarray(on_grid(terms, grid))
    assert np.abs(rounded - terms).max() <= max(32, 8 * largest) * 2**-25
    for _ in range(5):
        assert random.permutation(rounded).cumsum()[-1] == rounded.sum(dtype=np.float64)


@pytest.mark.slow
@pytest.mark.parametrize("features", ["", "+sse2,+avx2,+fma"] if simd.X86 else [""])
def test_kernels_are_right_with_narrow_registers(tmp_path, features):
    """Compiles as for a processor that is not x86, and for one without AVX-512."""
    environment = os.environ | {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": features,
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    chosen = [Path(__file__).parent, "-k", "kernel_matches or test_products"]
    command = [sys.executable, "-m", "pytest", "-q", *chosen]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
