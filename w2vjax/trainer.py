"""One call of `train`: its settings and measurements, and the engine put together for them."""

import contextlib
import dataclasses
import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any

import numpy as np

from w2vjax.engine.state import State, initial_state
from w2vjax.errors import InputError
from w2vjax.kernels.backend import KernelBackend
from w2vjax.models.model import Batch, Model, Table, check_ids, group_count
from w2vjax.system import machine, memory
from w2vjax.system.threads import thread_count
from w2vjax.training import cluster, health
from w2vjax.training.checkpoints import Checkpoint
from w2vjax.training.continuing import Start
from w2vjax.training.devices import available_devices
from w2vjax.training.interrupts import Interrupts
from w2vjax.training.loop import MOST_CHUNKS_AHEAD, Backend, Loop, mean_loss
from w2vjax.training.options import Training
from w2vjax.training.output import Output
from w2vjax.training.pacing import Pace, choose_pace
from w2vjax.training.placement import Placement, place
from w2vjax.training.progress import Progress
from w2vjax.vectors import Vectors

_SAMPLING_COPIES = 3  # A chunk, what it is made from, and its staged form.
_PROBED_GROUPS = 2048


class Trainer:
    """What a model's hooks may use of the run.

    Attributes:
        inputs: What `Model.read_inputs` gave.
        interrupts: Holds back signals from the first step on, if there is an output.
    """

    def __init__(self, training: Training) -> None:
        self.training = training
        self.workers = thread_count(training.workers)
        self.progress = Progress(training.progress and cluster.index() == 0)
        self.stats: dict[str, Any] = {"seconds": {}}
        self.inputs: dict[str, np.ndarray] = {}
        self.interrupts = Interrupts()
        self._output: Output | None = None
        self._checkpoint: Checkpoint | None = None
        self._last: Checkpoint | None = None
        self._remembered: dict[str, np.ndarray] = {}

    @property
    def untrained_loss(self) -> float:
        """A sample's mean loss before the first step; NaN after a checkpoint of version 1."""
        return float(self._remembered.get("first loss", math.nan))

    @contextlib.contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Times a part of the run, for `Run.stats` and for the user."""
        start = time.perf_counter()
        yield
        seconds = time.perf_counter() - start
        self.stats["seconds"][name] = seconds
        self.progress.say(f"{name.capitalize()} took {seconds:.1f} s.")

    def keep_progress_in(self, output: Output, checkpoint: Checkpoint | None) -> None:
        self._output, self._checkpoint = output, checkpoint
        if checkpoint:
            self._remembered = {name: x.copy() for name, x in checkpoint.remembered.items()}

    @contextlib.contextmanager
    def keeping_the_tables(self) -> Iterator[None]:
        """For the steps after `fit`. If one fails, the trained tables go into a checkpoint."""
        try:
            yield
        except Exception as error:
            if self._output and self._last:
                self._output.save_checkpoint(self._last, is_last=True)
                note = f"The trained tables are in a checkpoint in {self._output.folder}."
                self.progress.say(note)
                error.add_note(note)
            raise
        finally:
            self._last = None

    def remembers(self, name: str) -> bool:
        return name in self._remembered

    def remembered(self, name: str, make: Callable[[], Any]) -> np.ndarray:
        """An array that is made once for the run, and comes from the checkpoint on resuming."""
        if name not in self._remembered:
            self._remembered[name] = np.asarray(make())
        return self._remembered[name]

    def train_aside(self, data: Any, model: Model, epochs: int) -> Vectors:
        """Vectors from a short run that `Model.prepare` needs, with no checkpoints."""
        tables = model.tables(data.words)
        aside = Trainer(dataclasses.replace(self.training, epochs=epochs))
        return model.vectors(data.words, tables, aside.fit(data, model, tables)[0])

    def fit(
        self, data: Any, model: Model, tables: dict[str, Table], start: Start | None = None
    ) -> tuple[dict[str, np.ndarray], list[float]]:
        """The trained values of the tables, and each epoch's mean loss."""
        training = self.training
        placement = place(available_devices(model, training), tables, training)
        data = model.prepare(data, self)
        with self.stage("training"), ThreadPoolExecutor(self.workers) as pool:
            batches = model.batches(data, self)
            sample = batches.chunk(0, 0)
            check_ids(sample, tables)
            pace = choose_pace(
                model,
                training,
                batches,
                tokens=data.token_count,
                chunk_groups=group_count(sample),
                accelerated=placement.accelerated,
            )
            backend = self._backend(model, tables, sample, pace.step_groups, placement, pool)
            needed = placement.host_bytes + self._working_bytes(backend, sample)
            memory.require(needed, "Training", "Lower batch_size, workers or vector_size.")
            self.progress.say(
                f"Training {type(model).__name__} on {backend.description}. The tables need about "
                f"{machine.describe_bytes(needed)} of memory."
            )
            state, chunks_done, totals = self._first_position(model, data, tables, pace, start)
            if not chunks_done:
                self._remembered["first loss"] = np.array(_loss_at(state, backend, sample, pace))
            backend.load(state)
            del sample, state
            state, losses = Loop(
                backend=backend,
                batches=batches,
                tables=tables,
                pace=pace,
                pool=pool,
                workers=self.workers,
                progress=self.progress,
                output=self._output,
                checkpoint_seconds=training.checkpoint_seconds,
                interrupts=self.interrupts,
                remembered=self._remembered,
            ).run(chunks_done, totals)
        self._last = Checkpoint(state, pace.epochs * batches.chunks, totals, self._remembered)
        health.check_loss(self.untrained_loss, losses[-1], pace.learning_rate)
        self.stats |= {
            "device": backend.description,
            "batch_size": pace.step_groups * batches.group_size,
            "learning_rate": pace.learning_rate,
            "sustained_speed": self.progress.sustained_speed(),
        }
        return state.tables, losses

    def _backend(
        self,
        model: Model,
        tables: dict[str, Table],
        sample: Batch,
        step_groups: int,
        placement: Placement,
        pool: Executor,
    ) -> Backend:
        if not placement.devices and (kernel := model.usable_kernel()):
            return KernelBackend(kernel, tables, sample, step_groups, pool, self.workers)
        from w2vjax.engine.xla.backend import XlaBackend

        return XlaBackend(model, tables, sample, step_groups, placement.devices, placement.split)

    def _working_bytes(self, backend: Backend, sample: Batch) -> int:
        at_once = 1 + min(self.workers, MOST_CHUNKS_AHEAD)
        sampling = _SAMPLING_COPIES * at_once * sum(array.nbytes for array in sample.values())
        return sampling + backend.step_bytes(sample)

    def _first_position(
        self, model: Model, data: Any, tables: dict[str, Table], pace: Pace, start: Start | None
    ) -> tuple[State, int, np.ndarray]:
        """The state to train on from, the chunks done and their losses."""
        checkpoint, self._checkpoint = self._checkpoint, None
        if start or not checkpoint:
            state = initial_state(tables, self.training.seed)
            model.adjust_start(state, data)
            if start:  # It needs its own start to the end, also when training resumes.
                start.fill(state, tables, self.workers)
        if not checkpoint:
            return state, 0, np.zeros((pace.epochs, 2))
        if _shapes(checkpoint.state) != {name: (x.rows, x.width) for name, x in tables.items()}:
            raise InputError("The checkpoint's tables are not of the shapes of this model's.")
        self.progress.say("Resuming from the last checkpoint.")
        return checkpoint.state, checkpoint.chunks_done, checkpoint.totals


def _shapes(state: State) -> dict[str, tuple[int, ...]]:
    return {name: values.shape for name, values in state.tables.items()}


def _loss_at(state: State, backend: Backend, sample: Batch, pace: Pace) -> float:
    """The mean loss of some groups. It leaves the backend to be loaded again."""
    groups = {name: array[:_PROBED_GROUPS] for name, array in sample.items()}
    rates = np.zeros(math.ceil(group_count(groups) / pace.step_groups), np.float32)
    backend.load(state)
    return mean_loss(*np.asarray(backend.train(backend.stage(groups), rates)))
