"""`train`: from a corpus to a finished run, and to its folder."""

import contextlib
import dataclasses
import os
import sys
from typing import Any

from w2vjax.corpus import Corpus
from w2vjax.corpus.corpus import is_encoded
from w2vjax.counts import Cooccurrences
from w2vjax.errors import InputError
from w2vjax.models import SkipGram
from w2vjax.models.model import Model, Table
from w2vjax.run import Run
from w2vjax.storage.arrays import checksum
from w2vjax.storage.files import StrPath
from w2vjax.system import memory
from w2vjax.trainer import Trainer
from w2vjax.training import cluster, health
from w2vjax.training.code_fingerprint import code_fingerprint
from w2vjax.training.continuing import Origin, Start
from w2vjax.training.devices import available_devices
from w2vjax.training.identity import identity_of
from w2vjax.training.options import Training
from w2vjax.training.output import Output
from w2vjax.training.placement import table_bytes
from w2vjax.vectors.vectors import frozen

_MANIFEST_BYTES = 2**16
_COMPILED_BYTES = 2**27


@cluster.explaining_failures()
def train(
    corpus: Any,
    model: Model | None = None,
    *,
    output: StrPath | None = None,
    start_from: Any = None,
    **options: Any,
) -> Run:
    """Trains word vectors.

    Args:
        corpus: Anything that `Corpus.read` takes: a path or paths, `"demo"`, an iterable of strings
            or token lists, or a `Corpus`. GloVe also takes `Cooccurrences`, their folder, or a
            SciPy sparse matrix.
        model: `SkipGram()` by default.
        output: A folder for checkpoints and the finished run. The same call again resumes from
            the last checkpoint, or returns the finished run.
        start_from: A run, vectors or the path of either, to go on from.
        **options: The fields of `Training` (epochs, seed, workers and so on) and of `Reading`
            (min_count, max_vocab, tokenizer and so on).
    """
    model = SkipGram() if model is None else model
    training, reading = _sorted_options(model, options)
    if start_from is None and (training.freeze or training.inertia != Training.inertia):
        name = "freeze" if training.freeze else "inertia"
        raise InputError(f"{name} has no effect without start_from.")
    trainer = Trainer(training)
    # A signal that was put off acts last, when the folder's lock is gone.
    with (
        trainer.interrupts,
        memory.limited_to(training.memory_limit),
        contextlib.ExitStack() as job,
    ):
        folder = None if output is None else job.enter_context(Output(output, training.overwrite))
        available_devices(model, training)
        origin = None
        if start_from is not None:
            stored = folder.stored_identity() if folder else {}
            origin = Origin(start_from, model, stored.get("start_from"))
            model = origin.model
        with trainer.stage("reading"):
            data = _read(corpus, reading, origin, trainer, folder)
        trainer.progress.say(repr(data).strip("<>"))
        trainer.inputs = model.read_inputs(data.words)
        settings = _settings(model, trainer, data, origin)
        identity = identity_of(settings)
        cluster.require_same(identity, "corpus and settings")
        if folder is None:
            return _run(data, model, trainer, settings, origin, None)
        if folder.is_finished:
            run = folder.finished_run(identity)
            trainer.progress.say(f"The run in {output} is already complete.")
            return run
        trainer.keep_progress_in(folder, folder.last_checkpoint(identity))
        run = _run(data, model, trainer, settings, origin, folder)
        if cluster.index() == 0:
            folder.save(run)
            trainer.progress.say(f"Saved to {output}.")
        return run


def _run(
    data: Corpus | Cooccurrences,
    model: Model,
    trainer: Trainer,
    settings: dict[str, Any],
    origin: Origin | None,
    folder: Output | None,
) -> Run:
    start = Start(origin, data, trainer.training, trainer.progress) if origin else None
    data = start.data if start else data
    if model.learning_rate:
        health.warn_of_an_odd_rate(model.learning_rate, model.default_rate)
    tables = model.tables(data.words)
    words = start.merged_words if start else data.words
    final_tables = model.tables(words) if start else tables
    if start:
        advice = "Start from fewer vectors, as w2vjax.load(path, limit=...) gives."
        left_by_training = 2 * table_bytes(tables) + _COMPILED_BYTES
        memory.require(_result_bytes(model, final_tables) + left_by_training, "The result", advice)
    if folder:
        folder.reserve(_result_bytes(model, final_tables) + _text_bytes(words, settings))
    values, losses = trainer.fit(data, model, tables, start)
    with trainer.keeping_the_tables():
        if start:
            vectors, values, counts = start.merge(tables, final_tables, values)
            trainer.stats["start_from"] = start.stats
        else:
            seed, ends = trainer.training.seed, (trainer.untrained_loss, losses[-1])
            health.warn_if_untrained(values, tables, seed, ends, model.advice_if_untrained())
            vectors, counts = model.vectors(words, tables, values), data.word_counts.copy()
    values = {name: frozen(table) for name, table in values.items()}
    return Run(vectors, values, counts, losses, settings, trainer.stats)


def _settings(
    model: Model, trainer: Trainer, data: Corpus | Cooccurrences, origin: Origin | None
) -> dict[str, Any]:
    from_data = model.settings_from(data)
    return {
        "model": {"name": model.name, **dataclasses.asdict(model), **from_data},
        "from_data": list(from_data),
        "training": dataclasses.asdict(trainer.training),
        "corpus": data.settings,
        "fingerprints": {
            "corpus": data.fingerprint,
            "word_counts": checksum(data.word_counts),
            "start_from": origin.fingerprint if origin else None,
            "inputs": checksum(*trainer.inputs.values()),
            "code": code_fingerprint(model),
        },
    }


def _result_bytes(model: Model, tables: dict[str, Table]) -> int:
    """Those of the tables, and of the vectors unless they are one of them."""
    is_table = type(model).vectors is Model.vectors and not any(x.bags for x in tables.values())
    vectors = 0 if is_table else max(table_bytes({name: x}) for name, x in tables.items())
    return table_bytes(tables) + vectors


def _text_bytes(words: list[Any], settings: dict[str, Any]) -> int:
    """A little more than a saved run's keys, counts and manifest take."""
    keys = len(repr(words).encode()) + 8 * len(words)
    # Indents make the phrases in the settings several times as long.
    return keys + 6 * len(repr(settings)) + _MANIFEST_BYTES


def _sorted_options(model: Model, options: dict[str, Any]) -> tuple[Training, dict[str, Any]]:
    """The settings for training, and the rest, which are for reading."""
    if not isinstance(model, Model):
        raise InputError(f"model must be an instance such as w2vjax.SkipGram(), not {model!r}.")
    if misplaced := options.keys() & vars(model).keys():
        name = min(misplaced)
        raise InputError(f"{name} belongs to the model: {type(model).__name__}({name}=...).")
    names = options.keys() & vars(Training()).keys()
    training = Training(**{name: options[name] for name in names})
    return training, {name: value for name, value in options.items() if name not in names}


def _read(
    source: Any,
    reading: dict[str, Any],
    origin: Origin | None,
    trainer: Trainer,
    folder: Output | None,
) -> Corpus | Cooccurrences:
    if isinstance(source, Cooccurrences):
        source.check()
    sparse = sys.modules.get("scipy.sparse")
    if sparse and sparse.issparse(source):
        source = Cooccurrences.from_scipy(source)
    elif isinstance(source, str | os.PathLike) and Cooccurrences.exists(source):
        source = Cooccurrences.load(source)
    if isinstance(source, Cooccurrences):
        if reading:
            raise InputError(f"{min(reading)} has no effect on counts that are already made.")
        return source
    inherited = origin.reading if origin and not is_encoded(source) else {}
    skip = folder.folder if folder else None
    return Corpus.read(source, workers=trainer.workers, skip=skip, **inherited | reading)
