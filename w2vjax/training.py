"""`train`: from a corpus to a finished run, and to its folder."""

import dataclasses
import json
import os
import sys
from pathlib import Path
from typing import Any

from w2vjax.continuing import Start
from w2vjax.corpus import Corpus
from w2vjax.counts import Cooccurrences
from w2vjax.engine import hosts
from w2vjax.engine.checkpoints import Checkpoints, first_difference
from w2vjax.engine.devices import available_devices
from w2vjax.engine.model import Model
from w2vjax.errors import InputError
from w2vjax.files import StrPath
from w2vjax.models import SkipGram
from w2vjax.options import Training
from w2vjax.run import Run, check_output
from w2vjax.trainer import Trainer

# The other fields of `Training` leave the result as it is, or change it only by rounding.
_DEFINING_OPTIONS = ("epochs", "seed", "batch_size", "freeze")


@hosts.explaining_failures()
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
    if training.freeze and start_from is None:
        raise InputError("freeze has no effect without start_from.")
    if output is not None:  # A finished run may turn out to be this one.
        output = Path(output).expanduser()
        check_output(output, training.overwrite or Run.exists(output))
    available_devices(model, training)
    start = None if start_from is None else Start(start_from, model, training.freeze)

    trainer = Trainer(training)
    with trainer.stage("reading"):
        data = _read(corpus, reading, start, trainer)
    trainer.progress.say(repr(data).strip("<>"))
    settings = {
        "model": {"name": model.name, **dataclasses.asdict(model)},
        "training": dataclasses.asdict(training),
        "corpus": data.settings,
        "fingerprints": {"corpus": data.fingerprint, "start_from": start and start.fingerprint},
    }
    hosts.require_same(_identity(settings), "corpus and settings")
    if output is None:
        return _run(data, model, trainer, settings, start, None)

    if Run.exists(output) and not training.overwrite:
        if difference := first_difference(
            _identity(Run.load_settings(output)), _identity(settings)
        ):
            raise InputError(
                f"{output} holds a finished run with {difference}. Choose another folder, "
                "or pass --overwrite (in Python, overwrite=True)."
            )
        trainer.progress.say(f"The run in {output} is already complete.")
        return Run.load(output)
    checkpoints = Checkpoints(output, _identity(settings), training.overwrite)
    run = _run(data, model, trainer, settings, start, checkpoints)
    if hosts.index() == 0:
        run.save(output, training.overwrite)
        checkpoints.remove()
        trainer.progress.say(f"Saved to {output}.")
    return run


def _run(
    data: Corpus | Cooccurrences,
    model: Model,
    trainer: Trainer,
    settings: dict[str, Any],
    start: Start | None,
    checkpoints: Checkpoints | None,
) -> Run:
    tables = model.tables(data.words)
    values, losses = trainer.fit(data, model, tables, start, checkpoints)
    counts = data.counts if isinstance(data, Corpus) else data.word_counts
    if start:
        vectors, values, counts = start.merge(data.words, counts, tables, values)
    else:
        vectors = model.vectors(data.words, tables, values)
    return Run(vectors, values, counts, losses, settings, trainer.stats)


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
    source: Any, reading: dict[str, Any], start: Start | None, trainer: Trainer
) -> Corpus | Cooccurrences:
    sparse = sys.modules.get("scipy.sparse")
    if sparse and sparse.issparse(source):
        source = Cooccurrences.from_scipy(source)
    elif isinstance(source, str | os.PathLike) and Cooccurrences.exists(source):
        source = Cooccurrences.load(source, memory_limit=trainer.training.memory_limit)
    if isinstance(source, Cooccurrences):
        if reading:
            raise InputError(f"{min(reading)} has no effect on counts that are already made.")
        return source
    inherited = start.reading if start else {}
    return Corpus.read(source, workers=trainer.workers, **inherited | reading)


def _identity(settings: dict[str, Any]) -> dict[str, Any]:
    """What makes two runs the same run, as it would be read back from JSON."""
    model = dict(settings.get("model", {}))
    training = {name: settings.get("training", {}).get(name) for name in _DEFINING_OPTIONS}
    fingerprints = settings.get("fingerprints", {"corpus": None})
    identity = {"model": model.pop("name", None), **model, **training, **fingerprints}
    return json.loads(json.dumps(identity))
