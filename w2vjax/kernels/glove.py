"""The derivative of `GloVe.objective` for the CPU."""

import math
from typing import NamedTuple

import numpy as np

from w2vjax.kernels import row_products
from w2vjax.kernels.exponential import exp_of_negative
from w2vjax.kernels.job import Job
from w2vjax.kernels.simd import LANES, helper, kernel, load, matches, maximum, store, total
from w2vjax.kernels.step import step_loop
from w2vjax.models.model import Batch, Kernel


class _Cells(NamedTuple):
    contexts: np.ndarray
    log_counts: np.ndarray
    log_max: float
    alpha: float


def glove_kernel(x_max: float, alpha: float) -> Kernel:
    def run(job: Job, batch: Batch) -> None:
        _train(job, _Cells(batch["output"], batch["log_counts"], math.log(x_max), float(alpha)))

    return Kernel(run, row_products.new_buffers)


@helper
def _differentiate(cells: _Cells, group: int, scores: np.ndarray) -> tuple[float, float]:
    loss = count = 0.0
    for i in range(0, scores.shape[1], LANES):
        real = 1 - matches(cells.contexts, (group, i), -1)
        target = load(cells.log_counts, (group, i))
        error = load(scores, (0, i)) - target
        weight = real * exp_of_negative(maximum(cells.log_max - target, 0) * -cells.alpha)
        store(scores, (0, i), 2 * weight * error)
        loss += total(weight * error * error)
        count += total(real)
    return loss, count


_steps = step_loop(row_products, _differentiate)


@kernel
def _train(job: Job, cells: _Cells) -> None:
    _steps(job, cells)
