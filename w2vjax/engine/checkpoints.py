"""Saving a run's progress through Orbax, so that the same command can take it up again."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from w2vjax.engine import hosts
from w2vjax.engine.state import State
from w2vjax.errors import InputError, TrainingError
from w2vjax.files import atomic_file
from w2vjax.run import CHECKPOINTS
from w2vjax.storage.scratch import reserve

VERSION = 1
_METADATA_BYTES = 2**21
_MANIFEST = "w2vjax-checkpoints.json"


class Checkpoint(NamedTuple):
    state: State
    chunks_done: int
    totals: np.ndarray  # [epochs, 2] the summed loss and its weight so far.


def first_difference(stored: dict[str, Any], asked: dict[str, Any]) -> str | None:
    """Says in words how two runs' identities differ."""
    for name in asked:
        if name in stored and stored[name] != asked[name]:
            if name in ("corpus", "start_from"):
                return f"another {name}"
            return f"{name}={stored[name]!r}, not {asked[name]!r}"
    return None


class Checkpoints:
    """The subfolder `checkpoints` of an output folder, which all hosts share."""

    def __init__(self, output: Path, identity: dict[str, Any], overwrite: bool) -> None:
        self.folder, self._identity = output.absolute() / CHECKPOINTS, identity
        self._is_ours = False  # Another run's checkpoints stay until there is one to replace them.
        manifest = self.folder / _MANIFEST
        if not manifest.exists():
            if self.folder.is_file() or any(self.folder.glob("[!.]*")):
                raise InputError(f"{self.folder} is not w2vjax's. Choose another output folder.")
            return
        try:
            stored = json.loads(manifest.read_bytes())
            newer = "a later w2vjax" if stored["version"] > VERSION else None
            difference = newer or first_difference(stored["identity"], identity)
        except (ValueError, KeyError, TypeError):
            difference = f"a damaged {_MANIFEST}"
        self._is_ours = difference is None
        if not self._is_ours and not overwrite and self._saved():
            raise InputError(
                f"{output} holds an unfinished run with {difference}. Repeat its command to "
                "resume it, choose another folder, or pass --overwrite."
            )

    def latest(self) -> Checkpoint | None:
        chunks_done = max(self._saved(), default=None) if self._is_ours else None
        hosts.require_same(chunks_done, "output folder, on storage that they share")
        if chunks_done is None:
            return None
        path = self.folder / str(chunks_done)
        try:
            tree = _checkpointer().restore(path)
            return Checkpoint(State(**tree["state"]), chunks_done, tree["totals"])
        except Exception as error:  # Orbax raises a plain Exception for a damaged array.
            raise InputError(f"{path} is damaged. Delete it to train from the start.") from error

    def save(self, checkpoint: Checkpoint) -> None:
        """The older checkpoint goes only when the new one is whole."""
        if hosts.index() != 0:
            return
        if not self._is_ours:
            self.remove()
            with atomic_file(self.folder / _MANIFEST) as file:
                file.write(json.dumps({"version": VERSION, "identity": self._identity}).encode())
            self._is_ours = True
        path = self.folder / str(checkpoint.chunks_done)
        tree = {"state": checkpoint.state._asdict(), "totals": checkpoint.totals}
        size = sum(array.nbytes for arrays in checkpoint.state for array in arrays.values())
        try:
            # Tried first, as Orbax's threads print tracebacks when the disk fills under them.
            with tempfile.TemporaryFile(dir=self.folder) as probe:
                reserve(probe, size + _METADATA_BYTES)
            _checkpointer().save(path, tree)
        except (OSError, ValueError) as error:
            raise TrainingError(
                f"A checkpoint cannot be written to {self.folder}; is the disk full? "
                "Make room, and the same command resumes from the last one."
            ) from error
        finally:
            self._remove_all_but(max(self._saved(), default=None))

    def remove(self) -> None:
        if self.folder.exists():
            self._remove_all_but(None)  # The manifest goes last: it shows whose folder this is.
            shutil.rmtree(self.folder)

    def _saved(self) -> list[int]:
        return [int(path.name) for path in self.folder.glob("*") if path.name.isdecimal()]

    def _remove_all_but(self, kept: int | None) -> None:
        for path in list(self.folder.iterdir()):
            if path.is_dir() and path.name != str(kept):
                # Renamed first, so that a kill never leaves half a checkpoint under its number.
                shutil.rmtree(path.rename(path.with_name(f"old-{path.name}")))


def _checkpointer() -> Any:
    import orbax.checkpoint as orbax

    alone = orbax.options.MultiprocessingOptions(
        primary_host=hosts.index(), active_processes={hosts.index()}
    )
    handler = orbax.PyTreeCheckpointHandler(use_compression=False, multiprocessing_options=alone)
    return orbax.Checkpointer(handler, multiprocessing_options=alone)
