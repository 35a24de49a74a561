"""What a run shows on standard error."""

import contextlib
import time
from collections.abc import Iterator

from w2vjax.sampling.batches import Batches
from w2vjax.system import terminal


class Progress:
    def __init__(self, shown: bool) -> None:
        self._shown = shown

    def say(self, message: str) -> None:
        if self._shown:
            terminal.say(message)

    @contextlib.contextmanager
    def bar(self, batches: Batches, epochs: int, epoch_steps: int, done: int) -> Iterator[None]:
        self._step_volume = batches.volume / epoch_steps
        self._times: list[float] = []
        self._bar = terminal.progress_bar(
            batches.unit,
            total=batches.volume * epochs + 0.5,  # Shares of an epoch may round to just over it.
            initial=done * self._step_volume,
            disable=not self._shown,
        )
        with self._bar:
            yield

    def advance(self) -> None:
        self._times.append(time.perf_counter())
        self._bar.update(self._step_volume)

    def sustained_speed(self) -> float | None:
        """Words or cells a second from the end of the first step, which includes compiling."""
        later = len(self._times) - 1
        return later * self._step_volume / (self._times[-1] - self._times[0]) if later > 0 else None
