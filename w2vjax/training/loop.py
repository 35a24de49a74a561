"""The training loop: take a step for each batch, and read its loss a little later."""

import collections
import contextlib
import dataclasses
import math
from collections.abc import Callable, Iterable
from typing import Any, Protocol

import numpy as np

from w2vjax.errors import InputError
from w2vjax.models.state import State
from w2vjax.sampling.batches import Batch
from w2vjax.training import cluster, health
from w2vjax.training.checkpoints import Checkpoint
from w2vjax.training.job import Job
from w2vjax.training.pacing import Pace
from w2vjax.training.saver import Saver

FIRST_LOSS = "first loss"
# Takes the epoch, counted from 1, copies of the tables and the mean loss. True stops the run.
EpochHook = Callable[[int, dict[str, np.ndarray], float], Any]

_LEAST_SAVED = 2**17  # Within an epoch, fewer examples train faster than a checkpoint is written.
_FIRST_EXAMPLES = 1000  # Whose mean loss stands for the untrained one.
_MOST_BY_CHANCE = 50
_STEPS_UNREAD = 2  # So that a device never waits for the host.


class Backend(Protocol):
    description: str
    batches_ahead: int  # How many to stage before their steps.

    def working_bytes(self) -> int:
        """The host memory that it takes, beside the tables that it is given and gives back."""

    def load(self, state: State, steps_done: int) -> None: ...

    def stage(self, batch: Batch) -> Any:
        """Gets this host's share of a step's batch ready, on any thread."""

    def step(self, staged: Any) -> Any:
        """Returns the summed loss and its weight, as an array that may not be ready yet."""

    def values(self) -> dict[str, np.ndarray]:
        """Copies of the tables, and of any layers' parameters."""

    def state(self) -> State:
        """Arrays that hold until the next step."""

    def finish(self) -> State:
        """The last state, without the optimiser's. Frees all else."""


@dataclasses.dataclass
class Loop:
    backend: Backend
    pace: Pace
    job: Job
    saver: Saver | None
    on_epoch: EpochHook | None
    steps_done: int
    totals: np.ndarray  # [epochs, 2] the summed loss and its weight so far.

    def run(self, staged_batches: Iterable[Any]) -> Checkpoint:
        """Trains the loaded backend to the end. `totals` then covers the epochs that were run."""
        self._unread: collections.deque[tuple[int, Any]] = collections.deque()
        if self.saver:
            self.saver.begin()
        for staged in staged_batches:
            self._unread.append((self.steps_done, self.backend.step(staged)))
            self.steps_done += 1
            epochs, rest = divmod(self.steps_done, self.pace.steps_per_epoch)
            self._read_losses(leave=_STEPS_UNREAD if rest else 0)
            if not rest and self._ends_after(epochs):
                self.totals = self.totals[:epochs]
                break
            if self.saver:
                is_worth_saving = rest % math.ceil(_LEAST_SAVED / self.pace.batch_size) == 0
                self.saver.after_step(self._present, is_worth_saving)
        if not self.totals[:, 1].any():
            raise InputError("Subsampling left no pair of words. Raise sample, or set it to 0.")
        return self._checkpoint(self.backend.finish())

    def _read_losses(self, leave: int) -> None:
        while len(self._unread) > leave:
            step, unready = self._unread.popleft()
            sums = np.asarray(unready)
            if not np.isfinite(sums).all():
                raise health.divergence("the loss is not finite", self.pace.learning_rate)
            epoch, number = divmod(step, self.pace.steps_per_epoch)
            is_early = epoch == 0 and 2 * number < self.pace.steps_per_epoch
            is_early &= self.totals[0, 1] < _FIRST_EXAMPLES
            self.totals[epoch] += sums
            if is_early and self.totals[0, 1]:
                self._note_first_loss(mean_loss(*self.totals[0]))
            self.job.progress.advance()

    def _note_first_loss(self, loss: float) -> None:
        """Small steps' losses differ by chance, but a far higher one shows a run that diverges."""
        first = self.job.remember("first step's loss", lambda: loss)
        if loss <= first + _MOST_BY_CHANCE * abs(first):
            self.job.remembered[FIRST_LOSS] = np.array(loss)

    def _ends_after(self, epoch: int) -> bool:
        loss = mean_loss(*self.totals[epoch - 1])
        self.job.progress.say(f"Epoch {epoch}/{self.pace.epochs}: mean loss {loss:.4f}")
        if self.on_epoch is None:
            return False
        tables = self.backend.values()
        health.check_values(tables, self.pace.learning_rate)
        # The state of several hosts cannot be fetched by one that has failed alone.
        saver = self.saver if cluster.count() == 1 else None
        with saver.keeping(self._present) if saver else contextlib.nullcontext():
            is_enough = bool(self.on_epoch(epoch, tables, loss))
        return bool(cluster.greatest([is_enough])[0])

    def _present(self) -> Checkpoint:
        return self._checkpoint(self.backend.state())

    def _checkpoint(self, state: State) -> Checkpoint:
        self._read_losses(leave=0)
        health.check_values(state.tables, self.pace.learning_rate)
        steps = self.steps_done, self.pace.steps_per_epoch
        return Checkpoint(state, *steps, self.totals, self.job.remembered)


def mean_loss(loss: float, weight: float) -> float:
    return float(loss / weight) if weight else 0.0
