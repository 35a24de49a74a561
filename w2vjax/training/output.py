"""A run's output folder, from before the text is read until the result is safe."""

import contextlib
import re
import tempfile
from pathlib import Path
from typing import Self

from w2vjax.errors import InputError, TrainingError
from w2vjax.run import UNFINISHED, Run, write_run
from w2vjax.storage.atomic import remove
from w2vjax.storage.events import holds_only_events
from w2vjax.storage.files import StrPath
from w2vjax.storage.outputs import OVERWRITE, claimed_folder, held_room, output_path
from w2vjax.system import machine
from w2vjax.training import cluster
from w2vjax.training.checkpoints import (
    Checkpoint,
    Checkpoints,
    checkpoint_identity,
    has_checkpoints,
)
from w2vjax.training.identity import Identity, first_difference, identity_of


class Output:
    """Process 0 holds the folder's lock, and room on its disk for the result."""

    def __init__(self, path: StrPath, overwrite: bool) -> None:
        self.folder, self._overwrite = output_path(path), overwrite
        # Such a folder is only read, so it needs no lock and may be read-only.
        self.is_finished = Run.exists(self.folder) and not overwrite
        self._claim, self._room = contextlib.ExitStack(), contextlib.ExitStack()

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as claim:
            with cluster.refusing_together():
                if cluster.index() == 0 and not self.is_finished:
                    # What lies beside a run's checkpoints, such as its log, came after it began.
                    is_free = self._overwrite or has_checkpoints(self.folder)
                    claim.enter_context(claimed_folder(self.folder, is_free, self._harmless()))
            self._claim = claim.pop_all()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._room.close()
        self._claim.close()
        if kind is None:  # A host that left, as for a signal, would end process 0 while it saves.
            cluster.wait_for_all()

    def stored_identity(self) -> Identity:
        """That of a run in the folder, finished or not, unless it may be replaced."""
        if self.is_finished:
            return identity_of(Run.load_settings(self.folder))
        is_kept = has_checkpoints(self.folder) and not self._overwrite
        return checkpoint_identity(self.folder) if is_kept else {}

    def finished_run(self, identity: Identity) -> Run:
        if difference := first_difference(self.stored_identity(), identity):
            raise InputError(
                f"{self.folder} holds a finished run with {difference}. "
                f"Choose another folder, or {OVERWRITE}."
            )
        return Run.load(self.folder)

    def last_checkpoint(self, identity: Identity) -> Checkpoint | None:
        with cluster.refusing_together():
            self._checkpoints = Checkpoints(self.folder, identity, self._overwrite)
            checkpoint = self._checkpoints.latest()
        position = checkpoint and checkpoint.steps_done
        cluster.require_same(position, "output folder, on storage that they share")
        return checkpoint

    def reserve(self, size: int) -> None:
        with cluster.refusing_together():
            try:
                if cluster.index() == 0:
                    self._room.enter_context(held_room(self.folder, size))
            except OSError as error:
                raise InputError(
                    f"{self.folder} has no room for the result, of {machine.describe_bytes(size)} "
                    f"({error.strerror}). Make room, or choose another folder."
                ) from error

    def save_checkpoint(self, checkpoint: Checkpoint, is_last: bool) -> None:
        if is_last:
            self._room.close()
        self._checkpoints.save(checkpoint)

    def save(self, run: Run) -> None:
        """If the folder fails, the run goes elsewhere, and the error says where."""
        self._room.close()
        try:
            if Run.exists(self.folder) and not self._overwrite:
                raise InputError("another run has appeared there")
            write_run(run, self.folder)
        except Exception as error:  # Whatever it is, it must not cost the run.
            where = self._rescue(run)
            failure = TrainingError(
                f"Training has finished, but the run cannot be saved to {self.folder} ({error}). "
                + (f"It is saved in {where} instead. " if where else "No other folder took it. ")
                + "In Python, it is also this error's `run`."
            )
            failure.run = run
            raise failure from error
        self._checkpoints.remove()

    def _harmless(self) -> str:
        """A run that was killed before its first checkpoint may have left TensorBoard's files."""
        logs = filter(holds_only_events, self.folder.glob("*"))
        return "|".join([UNFINISHED, *(re.escape(path.name) for path in logs)])

    def _rescue(self, run: Run) -> Path | None:
        for parent in (self.folder.parent, Path(), None):  # The last is TMPDIR.
            with contextlib.suppress(Exception), contextlib.ExitStack() as undo:
                folder = Path(tempfile.mkdtemp(prefix="w2vjax-rescued-", dir=parent)).absolute()
                undo.callback(remove, folder)
                write_run(run, folder)
                undo.pop_all()
                return folder
        return None
