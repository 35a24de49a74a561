"""From the arguments of `train` and `batches` to their settings and their data."""

import os
import sys
from pathlib import Path
from typing import Any

from w2vjax.classifying.documents import Documents
from w2vjax.corpus import Corpus
from w2vjax.corpus.corpus import is_encoded
from w2vjax.counts import Cooccurrences
from w2vjax.errors import InputError
from w2vjax.models import Classifier, Doc2Vec, Model
from w2vjax.options import Training
from w2vjax.training.continuing import Origin

Data = Corpus | Cooccurrences | Documents


def sorted_options(model: Model, options: dict[str, Any]) -> tuple[Training, dict[str, Any]]:
    """The settings for training, and the rest, which are for reading."""
    if not isinstance(model, Model):
        raise InputError(f"model must be an instance such as w2vjax.SkipGram(), not {model!r}.")
    if misplaced := options.keys() & vars(model).keys():
        name = min(misplaced)
        raise InputError(f"{name} belongs to the model: {type(model).__name__}({name}=...).")
    names = options.keys() & vars(Training()).keys()
    training = Training(**{name: options[name] for name in names})
    return training, {name: value for name, value in options.items() if name not in names}


def read_data(
    source: Any,
    model: Model,
    reading: dict[str, Any],
    workers: int,
    origin: Origin | None = None,
    skip: Path | None = None,
) -> Data:
    if isinstance(model, Classifier):
        known = {"known_words": origin.words} if origin else {}
        return model.read(source, workers=workers, skip=skip, **known | reading)
    if isinstance(source, Documents) or reading.keys() & {"labels", "label_column"}:
        raise InputError(f"Labelled texts train a Classifier(), not {type(model).__name__}().")
    if isinstance(model, Doc2Vec) and not isinstance(source, Cooccurrences):
        return model.read(source, workers=workers, skip=skip, **reading)
    if given := reading.keys() & {"ids", "id_column", "per_file"}:
        raise InputError(f"{min(given)} has no effect without Doc2Vec, which is --model=doc2vec.")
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
    return Corpus.read(source, workers=workers, skip=skip, **inherited | reading)
