"""One call of `train`: its settings and measurements, and the engine put together for them."""

import contextlib
import dataclasses
import time
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any

import numpy as np

from w2vjax import host
from w2vjax.continuing import Start
from w2vjax.engine import hosts
from w2vjax.engine.checkpoints import Checkpoint, Checkpoints
from w2vjax.engine.cpu.backend import KernelBackend
from w2vjax.engine.devices import available_devices
from w2vjax.engine.loop import Backend, Loop
from w2vjax.engine.model import Batch, Model, Table, group_count
from w2vjax.engine.pacing import choose_pace
from w2vjax.engine.placement import Placement, place
from w2vjax.engine.progress import Progress
from w2vjax.engine.state import initial_state
from w2vjax.options import Training
from w2vjax.threads import thread_count
from w2vjax.vectors import Vectors


class Trainer:
    def __init__(self, training: Training) -> None:
        self.training = training
        self.workers = thread_count(training.workers)
        self.memory = host.memory_budget(training.memory_limit)
        self.progress = Progress(training.progress and hosts.index() == 0)
        self.stats: dict[str, Any] = {"seconds": {}}

    @property
    def resources(self) -> dict[str, Any]:
        """Keyword arguments for counting and filtering."""
        return {"workers": self.workers, "memory_limit": self.training.memory_limit}

    @contextlib.contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Times a part of the run, for `Run.stats` and for the user."""
        start = time.perf_counter()
        yield
        self.stats["seconds"][name] = seconds = time.perf_counter() - start
        self.progress.say(f"{name.capitalize()} took {seconds:.1f} s.")

    def train_aside(self, data: Any, model: Model, epochs: int) -> Vectors:
        """Vectors from a short run that `Model.prepare` needs, with no checkpoints."""
        tables = model.tables(data.words)
        values, _ = Trainer(dataclasses.replace(self.training, epochs=epochs)).fit(
            data, model, tables
        )
        return model.vectors(data.words, tables, values)

    def fit(
        self,
        data: Any,
        model: Model,
        tables: dict[str, Table],
        start: Start | None = None,
        checkpoints: Checkpoints | None = None,
    ) -> tuple[dict[str, np.ndarray], list[float]]:
        """The trained values of the tables, and each epoch's mean loss."""
        training = self.training
        placement = place(available_devices(model, training), tables, training)
        data = model.prepare(data, self)
        with self.stage("training"), ThreadPoolExecutor(self.workers) as pool:
            batches = model.batches(data, self)
            sample = batches.chunk(0, 0)
            pace = choose_pace(
                model,
                training,
                batches,
                tokens=data.token_count,
                chunk_groups=group_count(sample),
                accelerated=placement.accelerated,
            )
            backend = self._backend(model, tables, sample, pace.step_groups, placement, pool)
            self.progress.say(
                f"Training {type(model).__name__} on {backend.description}. The tables need about "
                f"{host.describe_bytes(placement.host_bytes)} of memory."
            )
            position = self._load(backend, tables, pace.epochs, start, checkpoints)
            state, losses = Loop(
                backend=backend,
                batches=batches,
                pace=pace,
                pool=pool,
                workers=self.workers,
                progress=self.progress,
                checkpoints=checkpoints,
                checkpoint_seconds=training.checkpoint_seconds,
            ).run(*position)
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
        if not placement.devices and (kernel := model.kernel()):
            return KernelBackend(kernel, tables, sample, step_groups, pool, self.workers)
        from w2vjax.engine.xla.backend import XlaBackend

        return XlaBackend(model, tables, sample, step_groups, placement.devices, placement.split)

    def _load(
        self,
        backend: Backend,
        tables: dict[str, Table],
        epochs: int,
        start: Start | None,
        checkpoints: Checkpoints | None,
    ) -> tuple[int, np.ndarray]:
        """Gives the backend its first state. Returns the chunks done and their losses."""
        if checkpoint := checkpoints and checkpoints.latest():
            self.progress.say("Resuming from the last checkpoint.")
        else:
            checkpoint = Checkpoint(
                initial_state(tables, self.training.seed), 0, np.zeros((epochs, 2))
            )
            if start:
                start.fill(checkpoint.state, tables)
        backend.load(checkpoint.state)
        return checkpoint.chunks_done, checkpoint.totals
