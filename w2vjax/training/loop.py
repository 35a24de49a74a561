"""The training loop: sample ahead, train a chunk, and read its loss a chunk late."""

import collections
import dataclasses
import logging
import math
import time
from collections.abc import Iterator
from concurrent.futures import Executor, Future
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from w2vjax.engine.state import State
from w2vjax.errors import InputError, TrainingError
from w2vjax.models.model import Batch, Batches, Table, check_ids, group_count
from w2vjax.training import cluster, health
from w2vjax.training.checkpoints import Checkpoint
from w2vjax.training.interrupts import Interrupts, StoppedError
from w2vjax.training.pacing import Pace
from w2vjax.training.progress import Progress

if TYPE_CHECKING:
    from w2vjax.training.output import Output

MOST_CHUNKS_AHEAD = 8


class Backend(Protocol):
    description: str
    asynchronous: bool  # Whether `train` returns early, and leaves the host's cores free.

    def step_bytes(self, sample: Batch) -> int:
        """The host memory that training on such a chunk takes, beside the tables."""

    def load(self, state: State) -> None: ...

    def state(self) -> State: ...

    def stage(self, batch: Batch) -> Any:
        """Gets a chunk ready for `train`, on any thread."""

    def can_keep(self, size: int) -> bool:
        """Whether batches of this many bytes can stay staged for the whole run."""

    def train(self, staged: Any, rates: np.ndarray) -> Any:
        """Takes a step for each rate. Returns the summed loss and its weight, as an array."""


@dataclasses.dataclass
class Loop:
    backend: Backend
    batches: Batches
    tables: dict[str, Table]
    pace: Pace
    pool: Executor
    workers: int
    progress: Progress
    output: "Output | None"
    checkpoint_seconds: float
    interrupts: Interrupts
    remembered: dict[str, np.ndarray]

    def run(self, chunks_done: int, totals: np.ndarray) -> tuple[State, list[float]]:
        """Trains the loaded backend from the given position to the end."""
        self._totals, self._saved_at = totals, time.monotonic()
        self._unread: collections.deque[tuple[int, Any]] = collections.deque()
        chunks = self.pace.epochs * self.batches.chunks
        if self.output:
            self.interrupts.defer()
        with self.progress.bar(self.batches, self.pace.epochs, chunks_done):
            for position, (groups, staged) in enumerate(self._staged(chunks_done), chunks_done):
                steps = math.ceil(groups / self.pace.step_groups)
                remaining = 1 - (position + np.linspace(0, 1, steps, endpoint=False)) / chunks
                rates = (self.pace.learning_rate * remaining).astype(np.float32)
                self._unread.append((position, self.backend.train(staged, rates)))
                self._read_losses(leave=2 * self.backend.asynchronous)
                if self.output:
                    self._checkpoint(self.output, position + 1)
            self._read_losses(leave=0)
        if not totals[:, 1].any():
            raise InputError("Subsampling left no pair of words. Raise sample, or set it to 0.")
        return self._checked_state(), [mean_loss(*sums) for sums in totals]

    def _staged(self, start: int) -> Iterator[tuple[int, Any]]:
        batches, ahead = self.batches, min(self.workers, MOST_CHUNKS_AHEAD)
        kept: dict[int, tuple[int, Any]] = {}

        def stage(position: int) -> tuple[int, Any]:
            epoch, index = divmod(position, batches.chunks)
            if index in kept:
                return kept[index]
            batch = batches.chunk(epoch, index)
            check_ids(batch, self.tables)
            staged = group_count(batch), self.backend.stage(batch)
            size = batches.chunks * sum(array.nbytes for array in batch.values())
            if batches.repeats and self.backend.can_keep(size):
                kept[index] = staged
            return staged

        waiting: collections.deque[Future[tuple[int, Any]]] = collections.deque()
        end = self.pace.epochs * batches.chunks
        for position in range(start, end):
            # Where training needs every core, all threads sample at once and then all train.
            if self.backend.asynchronous or not waiting:
                following = range(position + len(waiting), min(position + ahead, end))
                waiting.extend(self.pool.submit(stage, later) for later in following)
            yield waiting.popleft().result()

    def _read_losses(self, leave: int) -> None:
        while len(self._unread) > leave:
            position, sums = self._unread.popleft()
            epoch, index = divmod(position, self.batches.chunks)
            self._totals[epoch] += np.asarray(sums)
            if not np.isfinite(self._totals[epoch]).all():
                raise health.divergence("the loss is not finite", self.pace.learning_rate)
            self.progress.advance()
            if index == self.batches.chunks - 1:
                loss = mean_loss(*self._totals[epoch])
                self.progress.say(f"Epoch {epoch + 1}/{self.pace.epochs}: mean loss {loss:.4f}")

    def _checkpoint(self, output: "Output", chunks_done: int) -> None:
        """Saves if any host wants to, and stops if any was told to."""
        is_due: int = time.monotonic() - self._saved_at >= self.checkpoint_seconds
        is_due, signal = cluster.greatest([is_due, max(self.interrupts.arrived, default=0)])
        if not is_due and not signal:
            return
        self._read_losses(leave=0)
        checkpoint = Checkpoint(self._checked_state(), chunks_done, self._totals, self.remembered)
        try:
            output.save_checkpoint(checkpoint, is_last=bool(signal))
        except (OSError, InputError) as error:
            failure = f"A checkpoint cannot be written to {output.folder} ({error})."
            if signal:
                raise TrainingError(
                    f"Stopped. {failure} Any earlier one is still whole."
                ) from error
            logging.getLogger(__name__).warning(f"{failure} Training goes on.")
        self._saved_at = time.monotonic()
        if signal:
            self.interrupts.arrived.append(signal)
            self.progress.say("Stopped, with a checkpoint. The same command resumes.")
            raise StoppedError("Training was stopped. The same call resumes it.")

    def _checked_state(self) -> State:
        state = self.backend.state()
        health.check_values(state, self.pace.learning_rate)
        return state


def mean_loss(loss: float, weight: float) -> float:
    return float(loss / weight) if weight else 0.0
