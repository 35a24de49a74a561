"""`train`: from a corpus to a finished run, and to its folder."""

import contextlib
import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from w2vjax.classifying.documents import Documents
from w2vjax.errors import InputError
from w2vjax.models import Doc2Vec, Model, SkipGram
from w2vjax.models.tables import WORD_COUNTS, table_bytes
from w2vjax.options import Training
from w2vjax.recipes.classifier import first_rows
from w2vjax.recipes.code_fingerprint import code_fingerprint, optimizer_fingerprint
from w2vjax.recipes.data import Data, read_data, sorted_options
from w2vjax.recipes.preparing import prepared
from w2vjax.run import Run
from w2vjax.storage.arrays import checksum
from w2vjax.storage.files import StrPath
from w2vjax.system import memory
from w2vjax.training import cluster, health, placement
from w2vjax.training.continuing import Origin, Start
from w2vjax.training.devices import available_devices
from w2vjax.training.fitting import Extras, fit, require_optimizer, untrained_loss
from w2vjax.training.identity import Identity, identity_of
from w2vjax.training.interrupts import Interrupts
from w2vjax.training.job import Job
from w2vjax.training.loop import mean_loss
from w2vjax.training.output import Output
from w2vjax.training.saver import Saver
from w2vjax.vectors import Vectors
from w2vjax.vectors.texts import with_corpus_settings
from w2vjax.vectors.vectors import frozen

OnEpoch = Callable[[int, Vectors, float], Any]

_MANIFEST_BYTES = 2**16
_COMPILED_BYTES = 2**27


@cluster.explaining_failures()
def train(
    corpus: Any,
    model: Model | None = None,
    *,
    output: StrPath | None = None,
    start_from: Any = None,
    optimizer: Any = None,
    on_epoch: OnEpoch | None = None,
    **options: Any,
) -> Run:
    """Trains vectors for words, items or documents, or a classifier.

    Args:
        corpus: Anything that `Corpus.read` takes: a path or paths, `"demo"`, an iterable of strings
            or token lists, or a `Corpus`. GloVe and WordRank also take `Cooccurrences`, their
            folder, or a SciPy sparse matrix. A classifier takes what `Classifier.read` does.
        model: `SkipGram()` by default.
        output: A folder for checkpoints and the finished run. The same call again resumes from
            the last checkpoint, or returns the finished run.
        start_from: A run, vectors or the path of either, to go on from.
        optimizer: Any optax optimiser, or a function from the run's number of steps to one.
        on_epoch: Is called after each epoch with its number from 1, the vectors so far and the
            epoch's mean loss. A true result ends the run there.
        **options: The fields of `Training` (epochs, seed, workers and so on) and of `Reading`
            (min_count, max_vocab, tokenizer and so on). For a classifier, also `labels` or
            `label_column`. For Doc2Vec, also `ids` and the fields of `Keying`.
    """
    model = SkipGram() if model is None else model
    training, reading = sorted_options(model, options)
    _check_extras(model, training, start_from, optimizer, on_epoch)
    job = Job(training)
    # A signal that was put off acts last, when the folder's lock is gone.
    with (
        Interrupts() as interrupts,
        memory.limited_to(training.memory_limit),
        contextlib.ExitStack() as held,
    ):
        folder = None if output is None else held.enter_context(Output(output, training.overwrite))
        uses_xla = available_devices(
            model.has_kernel and optimizer is None, training, model.prefers_cpu
        )
        stored = folder.stored_identity() if folder else {}
        origin = None
        if start_from is not None:
            origin = Origin(start_from, model, stored.get("start_from"))
            model = origin.model
        has_former_defaults = bool(stored) and stored.get("former_defaults", True)
        if has_former_defaults:  # A release before 0.4 began this run.
            model = model.with_former_defaults()
        if not uses_xla and job.workers > 1:
            held.enter_context(model.compiling_kernel())
        with job.stage("reading"):
            data = read_data(
                corpus, model, reading, job.workers, origin, folder.folder if folder else None
            )
        job.progress.say(repr(data).strip("<>"))
        if isinstance(data, Documents):
            model = model.fitted_to(data)  # So that the settings say what the data has decided.
        elif isinstance(model, SkipGram):
            model = model.with_item_defaults(data)
        job.inputs = model.read_inputs(data.words)
        settings = _settings(model, job, data, origin, optimizer)
        settings["fingerprints"]["former_defaults"] = has_former_defaults
        identity = identity_of(settings)
        cluster.require_same(identity, "corpus and settings")
        if folder and folder.is_finished:
            run = _finished_run(folder, identity, on_epoch)
            job.progress.say(f"The run in {output} is already complete.")
            return run
        start = _start(origin, data, job) if origin else None
        data = start.data if start else data
        saver = _saver(folder, identity, interrupts, job) if folder else None
        extras = Extras(optimizer, start=start, saver=saver)
        run = _run(data, model, job, settings, extras, on_epoch, folder)
        if folder and cluster.index() == 0:
            folder.save(run)
            job.progress.say(f"Saved to {output}.")
        return run


def _check_extras(
    model: Model, training: Training, start_from: Any, optimizer: Any, on_epoch: Any
) -> None:
    if start_from is None and (training.freeze or training.inertia != Training.inertia):
        name = "freeze" if training.freeze else "inertia"
        raise InputError(f"{name} has no effect without start_from.")
    if on_epoch is not None and not callable(on_epoch):
        raise InputError(
            f"on_epoch must be a function of (epoch, vectors, loss), not {on_epoch!r}."
        )
    if optimizer is None:
        return
    # optax.adam itself would take the number of steps for its rate.
    if not callable(optimizer) or getattr(optimizer, "__module__", "").startswith("optax"):
        require_optimizer(optimizer)
    if model.learning_rate is not None:
        raise InputError("learning_rate has no effect with optimizer, which has its own rate.")


def _finished_run(folder: Output, identity: Identity, on_epoch: OnEpoch | None) -> Run:
    run = folder.finished_run(identity)
    if run.stats.get("stopped_early") and on_epoch is None:
        raise InputError(
            f"{folder.folder} holds a run that on_epoch stopped after epoch {len(run.losses)}. "
            "Open it with w2vjax.Run.load, choose another folder, or pass overwrite."
        )
    return run


def _start(origin: Origin, data: Data, job: Job) -> Start | None:
    if not isinstance(data, Documents):
        return Start(origin, data, job.training, job.progress)
    job.first_values["input"] = first_rows(data, origin.vectors, job.training)
    return None


def _saver(folder: Output, identity: Identity, interrupts: Interrupts, job: Job) -> Saver:
    resumed = folder.last_checkpoint(identity)
    if resumed:
        job.remembered = {name: array.copy() for name, array in resumed.remembered.items()}
    return Saver(folder, resumed, job.training.checkpoint_seconds, interrupts, job.progress)


def _run(
    data: Data,
    model: Model,
    job: Job,
    settings: dict[str, Any],
    extras: Extras,
    on_epoch: OnEpoch | None,
    folder: Output | None,
) -> Run:
    start, saver = extras.start, extras.saver
    if model.learning_rate:
        health.warn_of_an_odd_rate(model.learning_rate, model.default_rate)
    tables = model.tables_for(data)
    words = start.merged_words if start else data.words
    counts = start.merged_counts if start else data.word_counts.copy()
    if isinstance(model, Doc2Vec):  # Its vectors are the documents'.
        words, counts = [*words, *model.examples_from(data).keys], model.examples_from(data).lengths
    final_tables = model.tables(words) if start else tables
    result_bytes = table_bytes(final_tables) + model.vector_bytes(final_tables)
    if start:
        advice = "Start from fewer vectors, as w2vjax.load(path, limit=...) gives."
        left_by_training = 2 * table_bytes(tables) + _COMPILED_BYTES
        memory.require(result_bytes + left_by_training, "The result", advice)
    if folder:
        folder.reserve(result_bytes + _text_bytes(words, settings))
    placement.require_host_memory(tables)

    def result(values: dict[str, np.ndarray]) -> tuple[Vectors, dict[str, np.ndarray]]:
        if start:
            values = start.merged(tables, final_tables, values)
        readout = start.readout if start else model.readout(tables, values)
        job.stats["readout"] = {name: np.asarray(x).tolist() for name, x in readout.items()}
        given = values | {name: np.asarray(x, np.float32) for name, x in readout.items()}
        given |= job.for_vectors | {WORD_COUNTS: counts}
        if start:
            vectors = model.vectors(words, final_tables, given)
        else:
            vectors = model.vectors_for(data, tables, given)
        vectors = with_corpus_settings(vectors, data.settings)
        return start.with_frozen_bits(vectors) if start else vectors, values

    if on_epoch:
        extras = extras._replace(
            on_epoch=lambda epoch, values, loss: on_epoch(epoch, result(values)[0], loss)
        )
    last = fit(*prepared(model, data, job, start), tables, job, extras)
    losses = [mean_loss(*sums) for sums in last.totals]
    with saver.keeping(lambda: last) if saver else contextlib.nullcontext():
        vectors, values = result(last.state.tables | last.state.layers)
        if start:
            job.stats["start_from"] = start.report(vectors)
        else:
            seed, ends = job.training.seed, (untrained_loss(job), losses[-1])
            health.warn_if_untrained(values, tables, seed, ends, model.advice_if_untrained())
    arrays = {name: frozen(array) for name, array in values.items()}
    return Run(vectors, arrays, counts, losses, settings, job.stats)


def _settings(
    model: Model, job: Job, data: Data, origin: Origin | None, optimizer: Any
) -> dict[str, Any]:
    from_data = model.settings_from(data)
    return {
        "model": {"name": model.name, **dataclasses.asdict(model), **from_data},
        "from_data": list(from_data),
        "training": dataclasses.asdict(job.training),
        "corpus": data.settings,
        "fingerprints": {
            "corpus": data.fingerprint,
            "word_counts": checksum(data.word_counts),
            "start_from": origin.fingerprint if origin else None,
            "inputs": checksum(*job.inputs.values()),
            "code": code_fingerprint(model),
            "optimizer": optimizer_fingerprint(optimizer),
        },
    }


def _text_bytes(words: list[Any], settings: dict[str, Any]) -> int:
    """A little more than a saved run's keys, counts and manifest take."""
    keys = len(repr(words).encode()) + 8 * len(words)
    # Indents make the phrases in the settings several times as long.
    return keys + 6 * len(repr(settings)) + _MANIFEST_BYTES
