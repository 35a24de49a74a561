"""The gradient of `Word2Vec.objective`. Weights are laid out `[target, centre]`."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import NamedTuple

import numpy as np

from w2vjax.caching.ahead import compiling_ahead
from w2vjax.kernels.context_means import (
    BACKWARD,
    FORWARD,
    Means,
    multiply_by_band,
    new_means,
    new_scores,
    weigh_contexts,
)
from w2vjax.kernels.exponential import exp_of_negative, log1p_of_fraction
from w2vjax.kernels.matrices import within_reach
from w2vjax.kernels.rows import (
    LINE,
    STRIP,
    add_row,
    aligned_zeros,
    prefetch_row,
    set_row,
    whole_lines,
)
from w2vjax.kernels.simd import (
    LANES,
    STACK,
    any_above_zero,
    copysign,
    helper,
    kernel,
    load,
    load_stack,
    matches,
    maximum,
    multiply_add,
    spread,
    spread_stack,
    stacked,
    store,
    sum_of_stack,
    total,
    where_equal,
)
from w2vjax.kernels.task import Kernel, Task, claim, example_task
from w2vjax.kernels.tile_products import (
    FULL_REACH,
    MOST_VALUE,
    Products,
    new_products,
    pass_back,
    score,
)
from w2vjax.sampling.batches import Batch
from w2vjax.sampling.tiles import MAX_REACH
from w2vjax.sampling.windows import distance_weights

TILES_AT_ONCE = 32
ATTRACT, REPEL = range(2)


class Weighing(NamedTuple):
    """The settings, and one thread's room to weigh a tile."""

    negative: int
    reach: int  # Of a true target from its centre.
    distances: np.ndarray
    weights: np.ndarray  # [2, targets, centres] how often a pair counts as true, and as false.
    pairs: np.ndarray  # How much each centre is to predict each token.
    sums: np.ndarray  # One row: `pairs`, summed for each centre.
    scores: np.ndarray  # [targets, centres] and then the loss's derivatives in them.


def word2vec_kernel(window: int, negative: int, cbow: bool, tree: bool, ahead: bool) -> Kernel:
    def new_runner(sample: Batch, width: int) -> Callable[[Task, Batch], None]:
        sizes = sample["input"].shape[1], sample["output"].shape[1], whole_lines(width)
        buffers = new_buffers(window, negative, cbow, tree, sizes, ahead)
        return lambda task, batch: _run(task, batch["documents"], batch.get("paths"), *buffers)

    # A row's gradient is at most the sum of its derivatives, times the other rows' greatest value.
    reach = min(window, MAX_REACH)
    weight = (2 if cbow else 2 * reach) * (max(32, 3 * reach) if tree else 1 + negative)
    return Kernel(new_runner, float(MOST_VALUE) * weight, multiplies_integers=True)


def compiling_word2vec(cbow: bool, tree: bool) -> AbstractContextManager[None]:
    documents, paths = np.zeros((0, 1), np.int16), np.zeros((0, 1, 1), np.int16) if tree else None
    buffers = new_buffers(1, 1, cbow, tree, (LINE, LINE, LINE))
    return compiling_ahead(_run, example_task(), documents, paths, *buffers)


def new_buffers(
    window: int,
    negative: int,
    cbow: bool,
    tree: bool,
    sizes: tuple[int, int, int],
    ahead: bool = False,
) -> tuple[Products, Weighing, Means | None]:
    """`sizes` are a tile's centres and targets, and the tables' columns."""
    (size, targets, _), reach = sizes, min(window, MAX_REACH)
    weights, distances = (
        aligned_zeros(2, targets, size),
        distance_weights(window, size, ahead).T.copy(),
    )
    products = new_products(FULL_REACH if tree else int(reach), *sizes)
    tiles = Weighing(
        negative=int(negative),
        reach=0 if cbow and not tree else products.reach,
        distances=distances,
        weights=weights,
        # With negative sampling, the first targets are the tokens themselves.
        pairs=aligned_zeros(size, size) if tree else weights[ATTRACT, :size],
        sums=aligned_zeros(1, size),
        scores=new_scores(targets, size),
    )
    return products, tiles, new_means(distances, reach, targets) if cbow else None


@kernel
def _run(
    task: Task,
    documents: np.ndarray,
    paths: np.ndarray | None,
    products: Products,
    tiles: Weighing,
    means: Means | None,
) -> None:
    """numba compiles only the branches that `paths` and `means` choose."""
    while True:
        start, end = claim(task.claimed, TILES_AT_ONCE, len(task.losses))
        if start == end:
            return
        for tile in range(start, end):
            prefetch_row(documents, tile + 1)
            if paths is not None:
                prefetch_row(paths, tile + 1)
            used = score(tiles.scores, products, task.lookups, tile, task.thread)
            if means is None:
                _weigh_pairs(tiles, documents[tile])
            else:
                weigh_contexts(means, documents[tile], tiles.sums)
                for i in range(len(tiles.pairs)):
                    tiles.pairs[i, i] = tiles.sums[0, i]
            if paths is None:
                weigh_negatives(tiles, task.lookups[1].ids[tile])
            else:
                _weigh_paths(tiles.weights, tiles.pairs, paths[tile], used)
            if means is None:
                loss = logistic(tiles.scores, used, tiles.weights, tiles.reach)
            else:
                bands = means.bands
                multiply_by_band(means.scores, tiles.scores, used, bands[FORWARD], tiles.reach)
                loss = logistic(means.scores, used, tiles.weights, tiles.reach)
                multiply_by_band(tiles.scores, means.scores, used, bands[BACKWARD], products.reach)
            task.losses[tile, 0], task.losses[tile, 1] = loss, _sum_row(tiles.sums)
            pass_back(tiles.scores, used, products, task.lookups)


@helper
def _sum_row(row: np.ndarray) -> float:
    sums = spread(0)
    for i in range(0, row.shape[1], LANES):
        sums = sums + load(row, (0, i))
    return total(sums)


@helper
def _weigh_pairs(tiles: Weighing, documents: np.ndarray) -> None:
    for i in range(0, len(documents), LANES):
        own, sums = load(documents, (i,)), stacked(0)
        real_own = own - where_equal(own, 0, 1)  # Padding then equals nothing.
        for j in range(0, len(documents), STACK):
            distances = load_stack(tiles.distances, (j, i))
            weights = where_equal(spread_stack(documents, j), real_own, distances)
            store(tiles.pairs, (j, i), weights)
            sums = sums + weights
        store(tiles.sums, (0, i), sum_of_stack(sums))


@helper
def weigh_negatives(tiles: Weighing, targets: np.ndarray) -> None:
    size, repel = len(tiles.pairs), tiles.weights[REPEL]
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
            store(weights, (ATTRACT, slot, i), spread(0))
            store(weights, (REPEL, slot, i), spread(0))
        for token in range(len(paths)):
            for choice in paths[token]:
                if choice == 0:
                    break
                place = ATTRACT if choice > 0 else REPEL, abs(choice) - 1, i
                store(weights, place, load(weights, place) + load(pairs, (token, i)))


@helper
def logistic(scores: np.ndarray, used: int, weights: np.ndarray, reach: int) -> float:
    """Replaces scores by the loss's derivative in them, and returns the loss."""
    loss = stacked(0)
    for j in range(0, used, STACK):
        start, end = within_reach(j & -STRIP, scores.shape[1], reach)
        for i in range(start, end, LANES):
            value, pull = load_stack(scores, (j, i)), load_stack(weights, (ATTRACT, j, i))
            weight = pull + load_stack(weights, (REPEL, j, i))
            decay = exp_of_negative(copysign(value, -1))
            sigmoid = 0.5 + copysign(1 / (1 + decay) - 0.5, value)
            softplus = maximum(value, 0) + log1p_of_fraction(decay)
            loss = multiply_add(weight, softplus, loss - pull * value)
            store(scores, (j, i), weight * sigmoid - pull)
    return total(loss)
