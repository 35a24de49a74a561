"""CBOW's weighted means of contexts. The score of a mean is the mean of the scores."""

from typing import NamedTuple

import numpy as np

from w2vjax.kernels import simd
from w2vjax.kernels.matrices import within_reach
from w2vjax.kernels.rows import STRIP, aligned_zeros
from w2vjax.kernels.simd import LANES, STACK, helper, load, store, where_equal

FORWARD, BACKWARD = range(2)


class Means(NamedTuple):
    """One thread's room. Diagonal d pairs the centre i with the token `i + d - reach`."""

    distances: np.ndarray  # [diagonals] their weights.
    rows: np.ndarray  # [2, 3 * centres] the documents and the inverse sums, between zeros.
    bands: np.ndarray  # [2, diagonals, centres] the matrix that takes means, and its transpose.
    scores: np.ndarray  # [targets, centres] of the means.


def new_means(distances: np.ndarray, reach: int, targets: int) -> Means:
    """`distances` has the weight of each pair of a tile's tokens."""
    size = len(distances)
    reach = min(reach, size - 1)
    diagonals = distances[0, abs(np.arange(-reach, reach + 1))]
    bands = aligned_zeros(2, len(diagonals), size)
    return Means(diagonals, aligned_zeros(2, 3 * size), bands, new_scores(targets, size))


def new_scores(targets: int, centres: int) -> np.ndarray:
    """With a row before and after, which `multiply_by_band` reads and weighs with 0."""
    return aligned_zeros(targets + 2, centres)[1:-1]


@helper
def weigh_contexts(means: Means, documents: np.ndarray, has_context: np.ndarray) -> None:
    """Fills `means.bands`, and the row `has_context` with 1 or 0 for each centre."""
    size, rows, bands = len(documents), means.rows, means.bands
    first = size - (len(means.distances) >> 1)
    for i in range(0, size, LANES):
        store(rows, (0, size + i), load(documents, (i,)))
    for i in range(0, size, LANES):
        own, sums = load(rows, (0, size + i)), simd.spread(0)
        for d, distance in enumerate(means.distances):
            weights = where_equal(
                load(rows, (0, first + i + d)), own, simd.minimum(own, 1) * distance
            )
            store(bands, (FORWARD, d, i), weights)
            sums = sums + weights
        store(rows, (1, size + i), 1 / simd.maximum(sums, 1e-9))
        store(has_context, (0, i), 1 - where_equal(sums, 0, 1))
    for i in range(0, size, LANES):
        for d in range(len(means.distances)):
            weights = load(bands, (FORWARD, d, i))
            store(bands, (FORWARD, d, i), weights * load(rows, (1, size + i)))
            store(bands, (BACKWARD, d, i), weights * load(rows, (1, first + i + d)))


@helper
def multiply_by_band(
    out: np.ndarray, scores: np.ndarray, used: int, band: np.ndarray, reach: int
) -> None:
    """Only what is `within_reach` is written."""
    for top in range(0, used, STACK):
        start, end = within_reach(top & -STRIP, out.shape[1], reach)
        for i in range(start, end, LANES):
            sums = simd.stacked(0)
            for d in range(len(band)):
                shifted = simd.load_stack(scores, (top, i + d - (len(band) >> 1)))
                sums = simd.multiply_add(load(band, (d, i)), shifted, sums)
            store(out, (top, i), sums)
