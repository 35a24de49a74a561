"""The gradient of `GloVe.objective`. A group is one word and its contexts; rows end in a bias."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from w2vjax.kernels import simd
from w2vjax.kernels.exponential import exp_of_negative
from w2vjax.kernels.rows import aligned_zeros, dot_rows, prefetch_row, whole_lines
from w2vjax.kernels.simd import LANES, helper, kernel
from w2vjax.kernels.sums import add_hit, prefetch_entry, prefetch_sum
from w2vjax.kernels.task import Kernel, Task, claim
from w2vjax.sampling.batches import Batch

_GROUPS_AT_ONCE = 256
_WORD, _GRADIENT = range(2)
_BOUND = 512  # Of 16 contexts, each with an error of 4 and a value of 4.


class _Buffers(NamedTuple):
    log_max: float
    alpha: float
    bias: int  # Its column.
    rows: np.ndarray  # [2, columns] the word, with 1 in place of its bias, and its gradient.
    scores: np.ndarray  # [contexts] and then the loss's derivatives in them.


def glove_kernel(x_max: float, alpha: float, greatest_count: float) -> Kernel:
    def new_runner(sample: Batch, width: int) -> Callable[[Task, Batch], None]:
        rows, scores = (
            aligned_zeros(2, whole_lines(width)),
            aligned_zeros(sample["output"].shape[1]),
        )
        buffers = _Buffers(math.log(x_max), float(alpha), width - 1, rows, scores)
        return lambda task, batch: _run(task, batch["log_counts"], buffers)

    return Kernel(new_runner, _BOUND * min(1, greatest_count / x_max) ** alpha)


@kernel
def _run(task: Task, log_counts: np.ndarray, buffers: _Buffers) -> None:
    while True:
        start, end = claim(task.claimed, _GROUPS_AT_ONCE, len(task.losses))
        if start == end:
            return
        for group in range(start, end):
            _score(task, buffers, group)
            _differentiate(task, buffers, log_counts, group)
            _pass_back(task, buffers, group)


@helper
def _score(task: Task, buffers: _Buffers, group: int) -> None:
    (words, contexts), rows = task.lookups, buffers.rows
    soon, later = min(group + 1, len(task.losses) - 1), min(group + 2, len(task.losses) - 1)
    word = np.int64(max(words.ids[group, 0], 0))
    for column in range(0, rows.shape[1], LANES):
        simd.store(rows, (_WORD, column), simd.load(words.rows, (word, column)))
    bias, rows[_WORD, buffers.bias] = words.rows[word, buffers.bias], 1
    prefetch_row(words.rows, np.int64(words.ids[later, 0]))
    prefetch_entry(words.sums, words.ids[later, 0])
    prefetch_sum(words.sums, task.thread, words.ids[soon, 0])
    for j, context in enumerate(contexts.ids[group]):
        prefetch_row(contexts.rows, np.int64(contexts.ids[later, j]))
        prefetch_entry(contexts.sums, contexts.ids[later, j])
        buffers.scores[j] = dot_rows(rows, _WORD, contexts.rows, np.int64(max(context, 0))) + bias


@helper
def _differentiate(task: Task, buffers: _Buffers, log_counts: np.ndarray, group: int) -> None:
    loss = count = 0.0
    for i in range(0, len(buffers.scores), LANES):
        real = 1 - simd.matches(task.lookups[1].ids, (group, i), -1)
        target = simd.load(log_counts, (group, i))
        error = simd.load(buffers.scores, (i,)) - target
        weight = real * exp_of_negative(simd.maximum(buffers.log_max - target, 0) * -buffers.alpha)
        simd.store(buffers.scores, (i,), 2 * weight * error)
        loss += simd.total(weight * error * error)
        count += simd.total(real)
    task.losses[group, 0], task.losses[group, 1] = loss, count


@helper
def _pass_back(task: Task, buffers: _Buffers, group: int) -> None:
    (words, contexts), rows = task.lookups, buffers.rows
    soon, summed = min(group + 1, len(task.losses) - 1), np.float32(0)
    for column in range(0, rows.shape[1], LANES):
        gradient = simd.spread(0)
        for j, context in enumerate(contexts.ids[group]):
            row = simd.load(contexts.rows, (max(context, 0), column))
            gradient = simd.multiply_add(buffers.scores[j], row, gradient)
        simd.store(rows, (_GRADIENT, column), gradient)
    for j, context in enumerate(contexts.ids[group]):
        prefetch_sum(contexts.sums, task.thread, contexts.ids[soon, j])
        summed += buffers.scores[j]
        if context >= 0:
            add_hit(contexts.sums, task.thread, context, buffers.scores[j], rows, _WORD)
    rows[_GRADIENT, buffers.bias] = summed
    if words.ids[group, 0] >= 0:
        add_hit(words.sums, task.thread, words.ids[group, 0], 1, rows, _GRADIENT)
