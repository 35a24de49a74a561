"""The gradient of `Word2Vec.objective`. Weights are laid out `[target, centre]`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from w2vjax.kernels.exponential import exp_of_negative, log1p_of_fraction
from w2vjax.kernels.matrices import multiply_strip
from w2vjax.kernels.quantising import padded_width, pair_columns, pair_rows, quantise
from w2vjax.kernels.rows import STRIP, add_row, aligned_zeros, set_row, whole_lines
from w2vjax.kernels.simd import (
    LANES,
    any_above_zero,
    copysign,
    helper,
    kernel,
    load,
    matches,
    maximum,
    spread,
    store,
    total,
)
from w2vjax.kernels.task import Kernel, Task, claim
from w2vjax.kernels.tile_products import (
    FULL_REACH,
    Products,
    new_products,
    pass_back,
    score,
    set_centres,
)
from w2vjax.sampling.batches import Batch
from w2vjax.sampling.tiles import MAX_REACH
from w2vjax.sampling.windows import distance_weights

_TILES_AT_ONCE = 32
_USUAL_MOST_VALUE = 8
_ATTRACT, _REPEL = range(2)


class _Tiles(NamedTuple):
    """The settings, and one thread's room to weigh a tile."""

    negative: int
    cbow: bool
    distances: np.ndarray
    weights: np.ndarray  # [2, targets, centres] how often a pair counts as true, and as false.
    pairs: np.ndarray  # How much each centre is to predict each token.
    sums: np.ndarray  # One row: `pairs`, summed for each centre.


class _Means(NamedTuple):
    """CBOW's room to take the means of scores."""

    reach: int
    shares: np.ndarray  # Each token's in each centre's context.
    quantised: np.ndarray
    forward: np.ndarray  # `shares` as a right factor.
    backward: np.ndarray  # Their transpose as one.
    every_row: np.ndarray
    queue: np.ndarray


def word2vec_kernel(window: int, negative: int, cbow: bool, tree: bool) -> Kernel:
    reach = min(window, MAX_REACH)
    no_paths = np.zeros((0, 0, 0), np.int16)

    def new_runner(sample: Batch, width: int) -> Callable[[Task, Batch], None]:
        size, targets = sample["input"].shape[1], sample["output"].shape[1]
        padded, weights = padded_width(size), aligned_zeros(2, targets, size)
        products = new_products(FULL_REACH if tree else reach, size, targets, whole_lines(width))
        tiles = _Tiles(
            negative=negative,
            cbow=cbow,
            distances=distance_weights(window, size),
            weights=weights,
            # With negative sampling, the first targets are the tokens themselves.
            pairs=aligned_zeros(size, size) if tree else weights[_ATTRACT, :size],
            sums=aligned_zeros(1, size),
        )
        means = _Means(
            reach=products.reach,
            shares=aligned_zeros(size, size),
            quantised=aligned_zeros(targets, padded, dtype=np.int16),
            forward=aligned_zeros(size // 2, size, dtype=np.int32),
            backward=aligned_zeros(padded // 2, size, dtype=np.int32),
            every_row=products.every_row,
            queue=products.queue,
        )
        return lambda task, batch: _run(
            task, batch["documents"], batch.get("paths", no_paths), products, tiles, means
        )

    pairs = 2 if cbow else 2 * reach
    return Kernel(new_runner, _USUAL_MOST_VALUE * pairs * (32 if tree else 1 + negative))


@kernel
def _run(
    task: Task,
    documents: np.ndarray,
    paths: np.ndarray,
    products: Products,
    tiles: _Tiles,
    means: _Means,
) -> None:
    (inputs, outputs), thread = task.lookups, task.thread
    while True:
        start, end = claim(task.claimed, _TILES_AT_ONCE, len(task.losses))
        if start == end:
            return
        for tile in range(start, end):
            set_centres(products, inputs.rows, inputs.ids[tile])
            used = score(products, inputs, outputs, tile, thread)
            _weigh_pairs(tiles, documents[tile])
            task.losses[tile, 0] = _differentiate(
                tiles, means, outputs.ids[tile], paths[tile : tile + 1], products.scores[:used]
            )
            task.losses[tile, 1] = _sum_row(tiles.sums)
            pass_back(products, used, inputs, outputs, tile, thread)


@helper
def _differentiate(
    tiles: _Tiles, means: _Means, targets: np.ndarray, paths: np.ndarray, scores: np.ndarray
) -> float:
    unit = 0.0
    if tiles.cbow:  # The score of a mean is the mean of the scores.
        _predict_own_centre(tiles, means.shares)
        unit = _as_factors(means)
        _multiply(scores, means.forward, unit, means, means.reach)
    if len(paths):
        _weigh_paths(tiles.weights, tiles.pairs, paths[0], len(scores))
    else:
        _weigh_negatives(tiles, targets)
    loss = _logistic(scores, tiles.weights)
    if tiles.cbow:
        reach = means.reach if len(paths) else 0  # A centre's only true target is itself.
        _multiply(scores, means.backward[: len(means.forward)], unit, means, reach)
    return loss


@helper
def _sum_row(row: np.ndarray) -> float:
    sums = spread(0)
    for i in range(0, row.shape[1], LANES):
        sums = sums + load(row, (0, i))
    return total(sums)


@helper
def _weigh_pairs(tiles: _Tiles, documents: np.ndarray) -> None:
    for i in range(0, len(documents), LANES):
        real = 1 - matches(documents, (i,), 0)
        sums = spread(0)
        for j, document in enumerate(documents):
            weights = matches(documents, (i,), document) * real * load(tiles.distances, (j, i))
            store(tiles.pairs, (j, i), weights)
            sums = sums + weights
        store(tiles.sums, (0, i), sums)


@helper
def _predict_own_centre(tiles: _Tiles, shares: np.ndarray) -> None:
    size = len(shares)
    for i in range(0, size, LANES):
        inverse = 1 / maximum(load(tiles.sums, (0, i)), 1e-9)
        for j in range(size):
            store(shares, (j, i), load(tiles.pairs, (j, i)) * inverse)
            store(tiles.pairs, (j, i), spread(0))
    for i in range(size):
        tiles.pairs[i, i] = tiles.sums[0, i] = tiles.sums[0, i] > 0


@helper
def _as_factors(means: _Means) -> float:
    size = len(means.shares)
    unit = quantise(means.quantised, means.shares, means.every_row[:size])
    pair_rows(means.forward, means.quantised[:size])
    pair_columns(means.backward, means.quantised[:size])
    return unit


@helper
def _multiply(
    scores: np.ndarray, right: np.ndarray, unit: float, means: _Means, reach: int
) -> None:
    unit *= quantise(means.quantised, scores, means.every_row[: len(scores)])
    for top in range(0, len(scores), STRIP):
        multiply_strip(scores[top:], means.quantised, right, unit, top, reach, means.queue)


@helper
def _weigh_negatives(tiles: _Tiles, targets: np.ndarray) -> None:
    size, repel = len(tiles.pairs), tiles.weights[_REPEL]
    share = np.float32(tiles.negative / (len(targets) - size))
    for k in range(size, len(targets)):
        set_row(repel, k, share, tiles.sums, 0)
        for start in range(0, size, LANES):
            if any_above_zero(matches(targets, (start,), targets[k])):
                for j in range(start, start + LANES):
                    if targets[j] == targets[k]:
                        add_row(repel, k, -share, tiles.pairs, j)


@helper
def _weigh_paths(weights: np.ndarray, pairs: np.ndarray, paths: np.ndarray, used: int) -> None:
    for i in range(0, len(paths), LANES):
        for slot in range(used):
            store(weights, (_ATTRACT, slot, i), spread(0))
            store(weights, (_REPEL, slot, i), spread(0))
        for token in range(len(paths)):
            for choice in paths[token]:
                if choice == 0:
                    break
                place = _ATTRACT if choice > 0 else _REPEL, abs(choice) - 1, i
                store(weights, place, load(weights, place) + load(pairs, (token, i)))


@helper
def _logistic(scores: np.ndarray, weights: np.ndarray) -> float:
    """Replaces scores by the loss's derivative in them, and returns the loss."""
    loss = spread(0)
    for i in range(0, scores.shape[1], LANES):
        for j in range(len(scores)):
            value, pull = load(scores, (j, i)), load(weights, (_ATTRACT, j, i))
            weight = pull + load(weights, (_REPEL, j, i))
            if not any_above_zero(weight):
                store(scores, (j, i), spread(0))
                continue
            decay = exp_of_negative(copysign(value, -1))
            sigmoid = 0.5 + copysign(1 / (1 + decay) - 0.5, value)
            softplus = maximum(value, 0) + log1p_of_fraction(decay)
            loss = loss + (weight * softplus - pull * value)
            store(scores, (j, i), weight * sigmoid - pull)
    return total(loss)
