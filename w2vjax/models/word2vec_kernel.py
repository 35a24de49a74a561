"""The derivative of `Word2Vec.objective` for the CPU. Weights are laid out `[target, centre]`."""

from typing import NamedTuple

import numpy as np

from w2vjax.engine.cpu.exponential import exp_of_negative, log1p_of_fraction
from w2vjax.engine.cpu.matrices import (
    add_row,
    aligned_zeros,
    multiply,
    set_row,
    transpose,
)
from w2vjax.engine.cpu.simd import (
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
from w2vjax.engine.cpu.step import GROUP, OUTPUTS, Desk, Job, next_group
from w2vjax.engine.model import Batch
from w2vjax.sampling.windows import distance_weights


class _Scratch(NamedTuple):
    distances: np.ndarray
    pairs: np.ndarray  # How much each centre is to predict each token.
    sums: np.ndarray  # One row: `pairs`, summed for each centre.
    means: np.ndarray  # CBOW: each token's share in each centre's context.
    means_transposed: np.ndarray
    mean_scores: np.ndarray
    attract: np.ndarray
    repel: np.ndarray


def train_tiles(window: int, negative: int, cbow: bool, job: Job, desk: Desk, batch: Batch) -> None:
    targets, size = desk.scores.shape
    heights = (size, 1, size, size, targets, targets, targets)
    scratch = _Scratch(distance_weights(window, size), *(aligned_zeros(h, size) for h in heights))
    if "paths" not in batch:  # The first targets are the tokens themselves.
        scratch = scratch._replace(pairs=scratch.attract[:size])
    paths = batch.get("paths", np.zeros((0, 0, 0), np.int16))
    _train(job, desk, scratch, batch["documents"], batch["output"], paths, negative, cbow)


@kernel
def _train(
    job: Job,
    desk: Desk,
    scratch: _Scratch,
    documents: np.ndarray,
    outputs: np.ndarray,
    paths: np.ndarray,
    negative: int,
    cbow: bool,
) -> None:
    while next_group(job, desk):
        tile, scores = desk.cursor[GROUP], desk.scores[: desk.cursor[OUTPUTS]]
        centre_scores = scratch.mean_scores[: len(scores)] if cbow else scores
        _weigh_pairs(scratch, documents, tile)
        if cbow:  # The score of a mean is the mean of the scores.
            _predict_own_centre(scratch)
            multiply(centre_scores, scores, scratch.means, job.reach)
        if len(paths):
            _weigh_paths(scratch, paths[tile], len(scores))
        else:
            _weigh_negatives(scratch, outputs, tile, negative)
        desk.loss[0] = _logistic(centre_scores, scratch.attract, scratch.repel)
        desk.loss[1] = _sum_row(scratch.sums)
        if cbow:
            transpose(scratch.means_transposed, scratch.means)
            reach = job.reach if len(paths) else 0  # A centre's only true target is itself.
            multiply(scores, centre_scores, scratch.means_transposed, reach)


@helper
def _sum_row(row: np.ndarray) -> float:
    sums = spread(0)
    for i in range(0, row.shape[1], LANES):
        sums = sums + load(row, (0, i))
    return total(sums)


@helper
def _weigh_pairs(scratch: _Scratch, documents: np.ndarray, tile: int) -> None:
    size = documents.shape[1]
    for i in range(0, size, LANES):
        real = 1 - matches(documents, (tile, i), 0)
        sums = spread(0)
        for j in range(size):
            together = matches(documents, (tile, i), documents[tile, j]) * real
            weights = together * load(scratch.distances, (j, i))
            store(scratch.pairs, (j, i), weights)
            sums = sums + weights
        store(scratch.sums, (0, i), sums)


@helper
def _predict_own_centre(scratch: _Scratch) -> None:
    size = len(scratch.pairs)
    for i in range(0, size, LANES):
        inverse = 1 / maximum(load(scratch.sums, (0, i)), 1e-9)
        for j in range(size):
            store(scratch.means, (j, i), load(scratch.pairs, (j, i)) * inverse)
            store(scratch.pairs, (j, i), spread(0))
    for i in range(size):
        scratch.pairs[i, i] = scratch.sums[0, i] = scratch.sums[0, i] > 0


@helper
def _weigh_negatives(scratch: _Scratch, outputs: np.ndarray, tile: int, negative: int) -> None:
    size, slots = len(scratch.pairs), outputs.shape[1]
    share = np.float32(negative / (slots - size))
    for k in range(size, slots):
        set_row(scratch.repel, k, share, scratch.sums, 0)
        for start in range(0, size, LANES):
            if any_above_zero(matches(outputs, (tile, start), outputs[tile, k])):
                for j in range(start, start + LANES):
                    if outputs[tile, j] == outputs[tile, k]:
                        add_row(scratch.repel, k, -share, scratch.pairs, j)


@helper
def _weigh_paths(scratch: _Scratch, paths: np.ndarray, used: int) -> None:
    for slot in range(used):
        for i in range(0, len(paths), LANES):
            store(scratch.attract, (slot, i), spread(0))
            store(scratch.repel, (slot, i), spread(0))
    for token in range(len(paths)):
        for level in range(paths.shape[1]):
            choice = paths[token, level]
            if choice == 0:
                break
            first, slot = np.float32(choice > 0), abs(choice) - 1
            add_row(scratch.attract, slot, first, scratch.pairs, token)
            add_row(scratch.repel, slot, np.float32(1) - first, scratch.pairs, token)


@helper
def _logistic(scores: np.ndarray, attract: np.ndarray, repel: np.ndarray) -> float:
    """Replaces scores by the loss's derivative in them, and returns the loss."""
    loss = spread(0)
    for j in range(scores.shape[0]):
        for i in range(0, scores.shape[1], LANES):
            score, pull = load(scores, (j, i)), load(attract, (j, i))
            weight = pull + load(repel, (j, i))
            if not any_above_zero(weight):
                store(scores, (j, i), spread(0))
                continue
            decay = exp_of_negative(copysign(score, -1))
            sigmoid = 0.5 + copysign(1 / (1 + decay) - 0.5, score)
            softplus = maximum(score, 0) + log1p_of_fraction(decay)
            loss = loss + (weight * softplus - pull * score)
            store(scores, (j, i), weight * sigmoid - pull)
    return total(loss)
