"""Saving a run's progress, so that the same command can take it up again."""

import errno
import logging
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from w2vjax.errors import DamageError, InputError
from w2vjax.models.state import State
from w2vjax.run import CHECKPOINTS
from w2vjax.storage.arrays import map_arrays, verify, write_arrays
from w2vjax.storage.atomic import atomic_folder, remove, remove_partials
from w2vjax.storage.manifests import Manifest
from w2vjax.storage.outputs import OVERWRITE
from w2vjax.training import cluster
from w2vjax.training.identity import Identity, first_difference

_REMEDY = f"Restore it from a copy or, to train from the start, {OVERWRITE}."
_RESTART = "The checkpoint in %s cannot be read, so training starts again."
_OWNER = Manifest("w2vjax-checkpoints.json", None, 3, _REMEDY)
_CONTENT = Manifest("checkpoint.json", "w2vjax-checkpoint", 3, _REMEDY)
_ARRAYS = "arrays.safetensors"
_POSITION = ("steps_done", "steps_per_epoch")
_ORBAX_METADATA = "_METADATA"  # Version 1 was Orbax's format.


class Checkpoint(NamedTuple):
    state: State
    steps_done: int
    steps_per_epoch: Any  # None in formats 1 and 2, whose `steps_done` counts chunks.
    totals: np.ndarray  # [epochs, 2] the summed loss and its weight so far.
    remembered: dict[str, np.ndarray]  # See `Job`.


def has_checkpoints(output: Path) -> bool:
    return _OWNER.is_in(output / CHECKPOINTS)


def checkpoint_identity(output: Path) -> Identity:
    return _OWNER.read(output / CHECKPOINTS).get("identity", {})


class Checkpoints:
    """The subfolder `checkpoints` of an output folder, which all hosts share."""

    def __init__(self, output: Path, identity: Identity, overwrite: bool) -> None:
        self.folder, self._identity, self._overwrite = output / CHECKPOINTS, identity, overwrite
        self._is_ours = False  # Another run's checkpoints stay until there is one to replace them.
        if not has_checkpoints(output) and (self.folder.is_file() or any(self._visible())):
            raise InputError(f"{self.folder} is not w2vjax's. Choose another output folder.")
        if cluster.index() == 0:
            remove_partials(self.folder)

    def latest(self) -> Checkpoint | None:
        """This run's checkpoint. Another's, or a damaged one, is refused without `overwrite`."""
        if not has_checkpoints(self.folder.parent):
            return None
        steps_done = max(self._saved(), default=None)
        try:
            self._require_ours(_OWNER, self.folder)
            checkpoint = None if steps_done is None else self._read(steps_done)
        except InputError as error:
            if not self._overwrite and (steps_done is not None or isinstance(error, DamageError)):
                raise
            if isinstance(error, DamageError):
                logging.getLogger(__name__).warning(_RESTART, self.folder)
            return None
        self._is_ours = True
        return checkpoint

    def save(self, checkpoint: Checkpoint) -> None:
        """The older checkpoint goes only when the new one is whole."""
        if cluster.index() != 0:
            return
        if not self._is_ours:
            self._remove_all_but(None)
        _OWNER.write(self.folder, {"identity": self._identity})
        self._is_ours = True
        groups = {**checkpoint.state._asdict(), "remembered": checkpoint.remembered}
        arrays = {f"{group}.{name}": x for group in groups for name, x in groups[group].items()}
        with atomic_folder(self.folder / str(checkpoint.steps_done)) as new:
            checksums = write_arrays(arrays | {"totals": checkpoint.totals}, new / _ARRAYS)
            position = {name: getattr(checkpoint, name) for name in _POSITION}
            _CONTENT.write(new, {"identity": self._identity, **position, "checksums": checksums})
        self._remove_all_but(checkpoint.steps_done)

    def remove(self) -> None:
        if has_checkpoints(self.folder.parent):
            remove(self.folder)

    def _require_ours(self, manifest: Manifest, folder: Path) -> dict[str, Any]:
        saved = manifest.read(folder)
        with manifest.explaining_damage(folder):
            difference = first_difference(saved["identity"], self._identity)
        if difference:
            raise InputError(
                f"{self.folder.parent} holds an unfinished run with {difference}. Repeat its "
                f"command to resume it, choose another folder, or {OVERWRITE}."
            )
        return saved

    def _read(self, steps_done: int) -> Checkpoint:
        path = self.folder / str(steps_done)
        if (path / _ORBAX_METADATA).exists():
            tree = _read_version_1(path)
            state = State(**tree["state"], layers={}, optimizer={})
            return Checkpoint(state, steps_done, None, tree["totals"], {})
        saved = self._require_ours(_CONTENT, path)
        with _CONTENT.explaining_damage(path):
            name = saved["steps_done" if saved["version"] > 2 else "chunks_done"]
            if name != steps_done:
                raise ValueError(f"it was saved under the name {name}")
            arrays = map_arrays(path / _ARRAYS)
            verify({name: arrays[name] for name in saved["checksums"]}, saved["checksums"])

        def group(prefix: str) -> dict[str, np.ndarray]:
            return {n.removeprefix(prefix): x for n, x in arrays.items() if n.startswith(prefix)}

        state = State(*(group(f"{field}.") for field in State._fields))
        position = steps_done, saved.get("steps_per_epoch")
        return Checkpoint(state, *position, arrays["totals"].copy(), group("remembered."))

    def _visible(self) -> list[Path]:
        return list(self.folder.glob("[!.]*"))

    def _saved(self) -> list[int]:
        return [int(path.name) for path in self._visible() if path.name.isdecimal()]

    def _remove_all_but(self, kept: int | None) -> None:
        for steps_done in set(self._saved()) - {kept}:
            remove(self.folder / str(steps_done))


def _read_version_1(path: Path) -> dict[str, Any]:
    import orbax.checkpoint as orbax

    alone = orbax.options.MultiprocessingOptions(
        primary_host=cluster.index(), active_processes={cluster.index()}
    )
    handler = orbax.PyTreeCheckpointHandler(multiprocessing_options=alone)
    with tempfile.TemporaryDirectory() as plain:
        link = Path(plain, path.name)
        link.symlink_to(path)  # Orbax cannot read a path that holds a bracket or a backslash.
        try:
            return orbax.Checkpointer(handler, multiprocessing_options=alone).restore(link)
        except Exception as error:
            is_the_systems = getattr(error, "errno", None) not in (None, errno.ENOENT)
            if is_the_systems or isinstance(error, MemoryError):
                raise
            # Orbax's own errors do not tell damage from a passing fault.
            raise DamageError(
                f"{path} cannot be read ({error!r:.200}). Try again. If that does not help, "
                f"{OVERWRITE} to train from the start."
            ) from error
