"""How long a run is and how large its steps are, where the user does not say."""

import math
from typing import NamedTuple

from w2vjax.models.model import Batches, Model
from w2vjax.training.options import Training

# A step adds up gradients that were all taken at the same values, so a row that is hit too often
# overshoots. This is what shrinks the step for a small vocabulary or a dominant token.
_MOST_HITS_PER_ROW = 128
_LEAST_STEPS_PER_EPOCH = 32
# Chunks differ a little in size. With this much to spare, they all take the same number of steps.
SPARE_GROUPS = 1.005

# A small corpus gains from twice the epochs, and overfits with more.
_SMALL_CORPUS_TOKENS = 5_000_000


class Pace(NamedTuple):
    epochs: int
    learning_rate: float
    step_groups: int


def choose_pace(
    model: Model,
    training: Training,
    batches: Batches,
    *,
    tokens: int,
    chunk_groups: int,
    accelerated: bool,
) -> Pace:
    if training.batch_size:
        step_groups = training.batch_size / batches.group_size
    else:
        examples = min(
            model.batch_sizes[accelerated],
            _MOST_HITS_PER_ROW / batches.peak_share,
            batches.examples / _LEAST_STEPS_PER_EPOCH,
        )
        room = SPARE_GROUPS * max(chunk_groups, 1)
        step_groups = room / math.ceil(room * batches.group_size / examples)
    return Pace(
        training.epochs or model.usual_epochs * (2 if tokens < _SMALL_CORPUS_TOKENS else 1),
        model.learning_rate or model.default_rate,
        math.ceil(step_groups),
    )
