import os
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

from w2vjax.kernels import emitting, simd, sums
from w2vjax.kernels.exponential import exp_of_negative, log1p_of_fraction
from w2vjax.kernels.listing import Listing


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


@numba.njit
def add_hits(held, values, threads, found):
    for i in range(len(values)):
        sums.add_hit(held, threads[i], 0, 1, values, i)
    sums.take_sum(values, 0, 1, held, (0, 0), found)
    return values[0]


@pytest.mark.parametrize("hits", [1, 7, 100_000])
def test_a_sum_neither_overflows_nor_depends_on_order_or_thread(hits):
    random, held = np.random.default_rng(0), sums.new_sums(1, 3, 16, bound=10, threads=3)
    listing, found = Listing(1), np.empty(3, np.int32)
    values = np.float32(random.normal(size=(hits, 16)))
    values[:, :2] = 1e9, -1e9  # Beyond the bound.
    listing.fill(np.zeros(hits, np.int32), threads=3)
    first, second = (
        add_hits(
            sums.restarted(held, listing.hits),
            random.permutation(values),
            random.integers(3, size=hits),
            found,
        )
        for _ in range(2)
    )
    np.testing.assert_array_equal(first, second)
    np.testing.assert_allclose(
        first, values.clip(-10, 10).sum(0, float), rtol=1e-3, atol=3e-6 * hits
    )


@pytest.mark.parametrize("ids", [50, 100_000], ids=["scanned", "listed as met"])
def test_a_listing_holds_only_its_own_step(ids):
    random, listing = np.random.default_rng(0), Listing(ids)
    for size in (200, 30):
        step = random.integers(-1, 50, (size, 2), np.int32)
        listing.fill(step, threads=3)
        hits = np.bincount(step[step >= 0], minlength=ids)
        np.testing.assert_array_equal(listing.hits[:-1], hits)
        assert sorted(listing.touched) == np.flatnonzero(hits).tolist()


@pytest.mark.slow
@pytest.mark.parametrize("features", ["", "+sse2,+avx2,+fma"] if emitting.WIDE else [""])
def test_kernels_are_right_with_narrow_registers(tmp_path, features):
    """Compiles as for a processor that is not x86, and for one without AVX-512 if this has it."""
    environment = os.environ | {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": features,
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    chosen = [Path(__file__).parent, Path(__file__).parents[1] / "training" / "test_backends.py"]
    chosen += ["-k", "kernel_matches or test_products"]
    command = [sys.executable, "-m", "pytest", "-q", *chosen]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
