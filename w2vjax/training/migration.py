"""Takes up a checkpoint of format 1 or 2, whose run took many small steps of AdaGrad."""

import numpy as np

from w2vjax.models.state import State
from w2vjax.training.checkpoints import Checkpoint
from w2vjax.training.pacing import Pace


def from_adagrad(old: Checkpoint, fresh: State, chunks_per_epoch: int, pace: Pace) -> Checkpoint:
    """The same tables and losses, at the same share of the run. `old.steps_done` counts chunks."""
    steps_done = old.steps_done * pace.steps_per_epoch // chunks_per_epoch
    # AdaGrad summed each row's squared gradients so far, where AdamW keeps their running mean.
    mean_of_sum = pace.schedule.filled_share(steps_done, np) / max(steps_done, 1)
    optimizer = {}
    for name, sums in old.state.accumulators.items():
        optimizer[f"tables.{name}.squares"] = np.nan_to_num(sums, posinf=0) * mean_of_sum
        optimizer[f"tables.{name}.steps"] = np.full(len(sums), steps_done, np.int32)
    state = State(old.state.tables, fresh.accumulators, {}, optimizer)
    return Checkpoint(state, steps_done, pace.steps_per_epoch, old.totals, old.remembered)
