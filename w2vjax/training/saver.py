"""When a run writes a checkpoint: every so often, before a signal ends it, and after a failure."""

import contextlib
import logging
import time
from collections.abc import Callable, Iterator

from w2vjax.errors import InputError, TrainingError
from w2vjax.training import cluster
from w2vjax.training.checkpoints import Checkpoint
from w2vjax.training.interrupts import Interrupts, StoppedError
from w2vjax.training.output import Output
from w2vjax.training.progress import Progress


class Saver:
    def __init__(
        self,
        output: Output,
        resumed: Checkpoint | None,
        seconds: float,
        interrupts: Interrupts,
        progress: Progress,
    ) -> None:
        self._output, self._resumed, self._seconds = output, resumed, seconds
        self._interrupts, self._progress = interrupts, progress

    def take_resumed(self) -> Checkpoint | None:
        resumed, self._resumed = self._resumed, None
        return resumed

    def begin(self) -> None:
        """From here on, signals wait for the end of a step."""
        self._saved_at = time.monotonic()
        self._interrupts.defer()

    def after_step(self, make: Callable[[], Checkpoint], is_worth_saving: bool) -> None:
        """Saves if any host wants to, and stops if any was told to."""
        is_due: int = is_worth_saving and time.monotonic() - self._saved_at >= self._seconds
        is_due, signal = cluster.greatest([is_due, max(self._interrupts.arrived, default=0)])
        if not is_due and not signal:
            return
        checkpoint = make()
        try:
            self._output.save_checkpoint(checkpoint, is_last=bool(signal))
        except (OSError, InputError) as error:
            failure = f"A checkpoint cannot be written to {self._output.folder} ({error})."
            if signal:
                raise TrainingError(
                    f"Stopped. {failure} Any earlier one is still whole."
                ) from error
            logging.getLogger(__name__).warning(f"{failure} Training goes on.")
        cluster.wait_for_all()
        self._saved_at = time.monotonic()
        if signal:
            self._interrupts.arrived.append(signal)
            self._progress.say("Stopped, with a checkpoint. The same command resumes.")
            raise StoppedError("Training was stopped. The same call resumes it.")

    @contextlib.contextmanager
    def keeping(self, make: Callable[[], Checkpoint]) -> Iterator[None]:
        """If the block fails, what has been trained goes into a checkpoint."""
        try:
            yield
        except Exception as error:
            self._output.save_checkpoint(make(), is_last=True)
            note = f"The trained tables are in a checkpoint in {self._output.folder}."
            self._progress.say(note)
            error.add_note(note)
            raise
