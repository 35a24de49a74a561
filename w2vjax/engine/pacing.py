"""How large a step is and how many epochs there are, where the user does not say."""

import math

from w2vjax.engine.model import Batches, Model

# A step adds up gradients that were all taken at the same values, so a row that is hit too often
# overshoots. This is what shrinks the step for a small vocabulary or a dominant token.
_MOST_HITS_PER_ROW = 128
_LEAST_STEPS_PER_EPOCH = 32
# Chunks differ a little in size. With this much to spare, they all take the same number of steps.
SPARE_GROUPS = 1.005

# A small corpus gains from twice the epochs, and overfits with more.
_SMALL_CORPUS_TOKENS = 5_000_000


def groups_per_step(model: Model, batches: Batches, chunk_groups: int, accelerated: bool) -> int:
    examples = min(
        model.batch_sizes[accelerated],
        _MOST_HITS_PER_ROW / batches.peak_share,
        batches.examples / _LEAST_STEPS_PER_EPOCH,
    )
    room = SPARE_GROUPS * max(chunk_groups, 1)
    return math.ceil(room / math.ceil(room * batches.group_size / examples))


def default_epochs(model: Model, tokens: int) -> int:
    return model.usual_epochs * (2 if tokens < _SMALL_CORPUS_TOKENS else 1)
