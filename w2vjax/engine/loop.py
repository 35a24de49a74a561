"""The training loop: sample ahead, train a chunk, and read its loss a chunk late."""

import collections
import dataclasses
import math
import time
from collections.abc import Iterator
from concurrent.futures import Executor, Future
from typing import Any, Protocol

import numpy as np

from w2vjax.engine import hosts
from w2vjax.engine.checkpoints import Checkpoint, Checkpoints
from w2vjax.engine.interrupts import deferred_signals
from w2vjax.engine.model import Batch, Batches, group_count
from w2vjax.engine.pacing import Pace
from w2vjax.engine.progress import Progress
from w2vjax.engine.state import MAX_VALUE, State, largest_value
from w2vjax.errors import InputError, TrainingError

_MOST_CHUNKS_AHEAD = 8


class Backend(Protocol):
    description: str
    asynchronous: bool  # Whether `train` returns early, and leaves the host's cores free.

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
    pace: Pace
    pool: Executor
    workers: int
    progress: Progress
    checkpoints: Checkpoints | None
    checkpoint_seconds: float

    def run(self, chunks_done: int, totals: np.ndarray) -> tuple[State, list[float]]:
        """Trains the loaded backend from the given position to the end."""
        self._totals, self._saved_at = totals, time.monotonic()
        self._unread: collections.deque[tuple[int, Any]] = collections.deque()
        chunks = self.pace.epochs * self.batches.chunks
        watch = deferred_signals(self.checkpoints is not None)
        with watch as signals, self.progress.bar(self.batches, self.pace.epochs, chunks_done):
            for position, (groups, staged) in enumerate(self._staged(chunks_done), chunks_done):
                steps = math.ceil(groups / self.pace.step_groups)
                remaining = 1 - (position + np.linspace(0, 1, steps, endpoint=False)) / chunks
                rates = (self.pace.learning_rate * remaining).astype(np.float32)
                self._unread.append((position, self.backend.train(staged, rates)))
                self._read_losses(leave=2 * self.backend.asynchronous)
                if self.checkpoints and self._checkpoint(self.checkpoints, position + 1, signals):
                    break
            self._read_losses(leave=0)
        if signals:  # A handler of the program's own took the signal, and did not raise.
            raise TrainingError("Training was stopped. The same call resumes it.")
        if not totals[:, 1].any():
            raise InputError("Subsampling left no pair of words. Raise sample, or set it to 0.")
        return self._checked_state(), [_mean(*sums) for sums in totals]

    def _staged(self, start: int) -> Iterator[tuple[int, Any]]:
        batches, ahead = self.batches, min(self.workers, _MOST_CHUNKS_AHEAD)
        kept: dict[int, tuple[int, Any]] = {}

        def stage(position: int) -> tuple[int, Any]:
            epoch, index = divmod(position, batches.chunks)
            if index in kept:
                return kept[index]
            batch = batches.chunk(epoch, index)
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
                raise self._divergence("the loss is not finite")
            self.progress.advance()
            if index == self.batches.chunks - 1:
                loss = _mean(*self._totals[epoch])
                self.progress.say(f"Epoch {epoch + 1}/{self.pace.epochs}: mean loss {loss:.4f}")

    def _checkpoint(self, checkpoints: Checkpoints, chunks_done: int, signals: list[int]) -> bool:
        """Saves if any host wants to. Returns whether to stop."""
        is_due: int = time.monotonic() - self._saved_at >= self.checkpoint_seconds
        is_due, signal = hosts.greatest([is_due, max(signals, default=0)])
        if is_due or signal:
            self._read_losses(leave=0)
            checkpoints.save(Checkpoint(self._checked_state(), chunks_done, self._totals))
            self._saved_at = time.monotonic()
        if signal:
            signals.append(signal)
            self.progress.say("Stopped, with a checkpoint. The same command resumes.")
        return bool(signal)

    def _checked_state(self) -> State:
        state = self.backend.state()
        if not largest_value(state) <= MAX_VALUE:
            raise self._divergence(f"a value is beyond {MAX_VALUE:,} or not finite")
        return state

    def _divergence(self, sign: str) -> TrainingError:
        return TrainingError(
            f"Training diverged: {sign}. Lower learning_rate (now {self.pace.learning_rate:g}) "
            "or batch_size."
        )


def _mean(loss: float, weight: float) -> float:
    return float(loss / weight) if weight else 0.0
