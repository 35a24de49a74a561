"""The derivative of `GloVe.objective` for the CPU."""

import math

import numpy as np

from w2vjax.engine.cpu.exponential import exp_of_negative
from w2vjax.engine.cpu.simd import LANES, kernel, load, matches, maximum, store, total
from w2vjax.engine.cpu.step import GROUP, Desk, Job, next_group
from w2vjax.engine.model import Batch


def train_cells(x_max: float, alpha: float, job: Job, desk: Desk, batch: Batch) -> None:
    _train(job, desk, batch["output"], batch["log_counts"], math.log(x_max), alpha)


@kernel
def _train(
    job: Job, desk: Desk, contexts: np.ndarray, log_counts: np.ndarray, log_max: float, alpha: float
) -> None:
    while next_group(job, desk):
        group = desk.cursor[GROUP]
        desk.loss[0] = desk.loss[1] = 0
        for i in range(0, contexts.shape[1], LANES):
            real, target = 1 - matches(contexts, (group, i), -1), load(log_counts, (group, i))
            error = load(desk.flat_scores, (0, i)) - target
            weighted = error * real * exp_of_negative(maximum(log_max - target, 0) * -alpha)
            store(desk.flat_scores, (0, i), 2 * weighted)
            desk.loss[0] += total(weighted * error)
            desk.loss[1] += total(real)
