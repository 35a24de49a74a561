"""The gradients of `Doc2Vec.objective`.

A document's row meets only its own tokens and the tile's negatives, so it is scored in floats. For
distributed memory, those scores are added to CBOW's.
"""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np

from w2vjax.caching.ahead import compiling_ahead
from w2vjax.kernels import simd
from w2vjax.kernels.context_means import BACKWARD, FORWARD, Means, multiply_by_band, weigh_contexts
from w2vjax.kernels.rows import LINE, add_row, aligned_zeros, prefetch_row, set_row, whole_lines
from w2vjax.kernels.simd import LANES, STACK, helper, kernel
from w2vjax.kernels.sums import add_hit, prefetch_entry, prefetch_sum
from w2vjax.kernels.task import Kernel, Lookup, Task, claim, example_task
from w2vjax.kernels.tile_products import FULL_REACH, MOST_VALUE, Products, pass_back, score
from w2vjax.kernels.word2vec import (
    ATTRACT,
    REPEL,
    TILES_AT_ONCE,
    Weighing,
    logistic,
    new_buffers,
    weigh_negatives,
)
from w2vjax.sampling.batches import Batch


class _Room(NamedTuple):
    """One thread's. The matrices of scores hold a tile's targets row after row."""

    negative: np.float32
    negatives: tuple[int, int]  # Their slots.
    scores: np.ndarray  # [targets / LINE, LINE] of one document, and then the loss's derivatives.
    weights: np.ndarray  # [2, targets / LINE, LINE]
    gradients: np.ndarray  # [targets + 1, columns] of the targets, and then of a document.


def doc2vec_kernel(window: int, negative: int, has_memory: bool) -> Kernel:
    def new_runner(sample: Batch, width: int) -> Callable[[Task, Batch], None]:
        sizes = sample["documents"].shape[1], sample["output"].shape[1], whole_lines(width)
        run, *buffers = _kernel_and_buffers(window, negative, has_memory, sizes)
        return lambda task, batch: run(task, batch["documents"], *buffers)

    # A document's gradient sums those of a tile's tokens, of which few are far from right.
    bound = float(MOST_VALUE) * 8 * (1 + negative)
    return Kernel(new_runner, bound, multiplies_integers=has_memory)


def compiling_doc2vec(has_memory: bool) -> AbstractContextManager[None]:
    run, *buffers = _kernel_and_buffers(1, 1, has_memory, (LINE, LINE, LINE))
    task = example_task()
    task = task._replace(lookups=task.lookups[:1] * (2 + has_memory))
    return compiling_ahead(run, task, np.zeros((0, 1), np.int16), *buffers)


def _kernel_and_buffers(
    window: int, negative: int, has_memory: bool, sizes: tuple[int, int, int]
) -> tuple[Any, ...]:
    size, targets, columns = sizes
    shape = STACK * math.ceil(targets / LINE / STACK), LINE
    arrays = aligned_zeros(*shape), aligned_zeros(2, *shape), aligned_zeros(targets + 1, columns)
    room = _Room(np.float32(negative), (size, targets), *arrays)
    if not has_memory:
        return _run_bag, room
    return _run_memory, room, *new_buffers(window, negative, True, False, sizes)


@kernel
def _run_bag(task: Task, documents: np.ndarray, room: _Room) -> None:
    targets, paragraphs = task.lookups
    size, count = documents.shape[1], targets.ids.shape[1]
    while True:
        first, last = claim(task.claimed, TILES_AT_ONCE, len(task.losses))
        if first == last:
            return
        for tile in range(first, last):
            _begin_tile(room, task, targets, paragraphs, tile)
            loss = tokens = 0.0
            for start in range(size):
                row = paragraphs.ids[tile, start]
                if row < 0:
                    continue
                span = start, _end_of(documents[tile], start)
                _score_document(room, targets, paragraphs.rows[row], tile, span)
                share = room.negative * (span[1] - start) / (count - size)
                for slot in range(count):
                    room.weights[ATTRACT, slot // LINE, slot % LINE] = start <= slot < span[1]
                    room.weights[REPEL, slot // LINE, slot % LINE] = share * (slot >= size)
                loss += logistic(room.scores, len(room.scores), room.weights, FULL_REACH)
                tokens += span[1] - start
                _pass_to_document(room, task, targets, paragraphs, tile, span)
            task.losses[tile, 0], task.losses[tile, 1] = loss, tokens
            _pass_to_targets(room, task, targets, tile)


@kernel
def _run_memory(
    task: Task,
    documents: np.ndarray,
    room: _Room,
    products: Products,
    tiles: Weighing,
    means: Means,
) -> None:
    _, targets, paragraphs = task.lookups
    size, scores = documents.shape[1], means.scores
    while True:
        first, last = claim(task.claimed, TILES_AT_ONCE, len(task.losses))
        if first == last:
            return
        for tile in range(first, last):
            _begin_tile(room, task, targets, paragraphs, tile)
            used = score(tiles.scores, products, task.lookups, tile, task.thread)
            weigh_contexts(means, documents[tile], tiles.sums)
            tokens = 0
            for i in range(size):  # A token without a context still has its document.
                tiles.pairs[i, i] = tiles.sums[0, i] = documents[tile, i] > 0
                tokens += documents[tile, i] > 0
            weigh_negatives(tiles, targets.ids[tile])
            multiply_by_band(scores, tiles.scores, used, means.bands[FORWARD], tiles.reach)
            for start in range(size):
                row = paragraphs.ids[tile, start]
                if row >= 0:
                    span = start, _end_of(documents[tile], start)
                    _score_document(room, targets, paragraphs.rows[row], tile, span)
                    _spread_scores(scores, room, span)
            task.losses[tile, 0] = logistic(scores, used, tiles.weights, tiles.reach)
            task.losses[tile, 1] = tokens
            for start in range(size):
                if paragraphs.ids[tile, start] >= 0:
                    span = start, _end_of(documents[tile], start)
                    _gather_derivatives(room, scores, span)
                    _pass_to_document(room, task, targets, paragraphs, tile, span)
            multiply_by_band(tiles.scores, scores, used, means.bands[BACKWARD], products.reach)
            pass_back(tiles.scores, used, products, task.lookups)
            _pass_to_targets(room, task, targets, tile)


@helper
def _begin_tile(room: _Room, task: Task, targets: Lookup, paragraphs: Lookup, tile: int) -> None:
    soon = simd.lesser(tile + 1, len(targets.ids) - 1)
    prefetch_row(paragraphs.rows, np.int64(paragraphs.ids[soon, 0]))
    for slot in range(targets.ids.shape[1]):
        prefetch_entry(targets.sums, task.thread, targets.ids[soon, slot])
        prefetch_row(targets.rows, np.int64(targets.ids[soon, slot]))
        set_row(room.gradients, slot, np.float32(1), targets.rows, len(targets.rows) - 1)


@helper
def _end_of(documents: np.ndarray, start: int) -> int:
    end = start + 1
    while end < len(documents) and documents[end] == documents[start]:
        end += 1
    return end


@helper
def _score_document(
    room: _Room, targets: Lookup, document: np.ndarray, tile: int, span: tuple[int, int]
) -> None:
    for part in span, room.negatives:
        for slot in range(part[0], part[1]):
            row, sums = np.uint32(targets.ids[tile, np.uint64(slot)]), simd.spread(0)
            for column in range(0, len(document), LANES):
                values = simd.load(targets.rows, (row, column))
                sums = simd.multiply_add(values, simd.load(document, (column,)), sums)
            room.scores[np.uint64(slot // LINE), np.uint64(slot % LINE)] = simd.total(sums)


@helper
def _pass_to_document(
    room: _Room, task: Task, targets: Lookup, paragraphs: Lookup, tile: int, span: tuple[int, int]
) -> None:
    """Also adds to the targets' gradients, which a tile hands in once."""
    gradients, count, own = room.gradients, targets.ids.shape[1], paragraphs.ids[tile, span[0]]
    set_row(gradients, count, np.float32(1), targets.rows, len(targets.rows) - 1)
    for part in span, room.negatives:
        for slot in range(part[0], part[1]):
            row = np.uint32(targets.ids[tile, np.uint64(slot)])
            prefetch_sum(targets.sums, task.thread, row)
            derivative = room.scores[np.uint64(slot // LINE), np.uint64(slot % LINE)]
            add_row(gradients, count, derivative, targets.rows, row)
            add_row(gradients, slot, derivative, paragraphs.rows, own)
    add_hit(paragraphs.sums, task.thread, own, 1, gradients, count)


@helper
def _pass_to_targets(room: _Room, task: Task, targets: Lookup, tile: int) -> None:
    for slot in range(targets.ids.shape[1]):
        row = targets.ids[tile, np.uint64(slot)]
        if row >= 0:
            add_hit(targets.sums, task.thread, row, 1, room.gradients, slot)


@helper
def _spread_scores(scores: np.ndarray, room: _Room, span: tuple[int, int]) -> None:
    """Adds a document's scores to those of its centres, in `[target, centre]`."""
    for i in range(span[0], span[1]):
        scores[i, i] += room.scores[i // LINE, i % LINE]
    for slot in range(room.negatives[0], room.negatives[1]):
        value = room.scores[slot // LINE, slot % LINE]
        for i in range(span[0], span[1]):
            scores[np.uint64(slot), np.uint64(i)] += value


@helper
def _gather_derivatives(room: _Room, derivatives: np.ndarray, span: tuple[int, int]) -> None:
    """The transpose of `_spread_scores`."""
    for i in range(span[0], span[1]):
        room.scores[i // LINE, i % LINE] = derivatives[i, i]
    for slot in range(room.negatives[0], room.negatives[1]):
        total = np.float32(0)
        for i in range(span[0], span[1]):
            total += derivatives[np.uint64(slot), np.uint64(i)]
        room.scores[slot // LINE, slot % LINE] = total
