"""How long a run is and how many steps it has, where the user does not say."""

import math
from typing import Any, NamedTuple

from w2vjax.models.model import Model
from w2vjax.options import Training
from w2vjax.sampling.batches import Batches

# A small corpus gains from twice the epochs, and overfits with more.
_SMALL_CORPUS_TOKENS = 5_000_000
_LEAST_STEPS = 200
_LEAST_GROUPS = 4
_MOST_EXAMPLES = 2**21  # In a step. More would take much memory, and gain no speed.


class Pace(NamedTuple):
    epochs: int
    steps_per_epoch: int
    learning_rate: Any  # None under a user's own optimiser.

    @property
    def steps(self) -> int:
        return self.epochs * self.steps_per_epoch


def choose_pace(model: Model, training: Training, batches: Batches, tokens: int) -> Pace:
    epochs = training.epochs or model.usual_epochs * (2 if tokens < _SMALL_CORPUS_TOKENS else 1)
    usual = min(batches.examples * epochs / _LEAST_STEPS, _MOST_EXAMPLES)
    examples = training.batch_size or usual
    examples = max(examples, batches.group_size)
    steps = math.ceil(batches.examples / examples - 1e-6)
    return Pace(epochs, max(steps, 1), model.learning_rate or model.default_rate)
