"""Fast, reproducible word vectors on CPU, GPU and TPU."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from w2vjax import losses as losses
    from w2vjax.corpus import Corpus as Corpus
    from w2vjax.counts import Cooccurrences as Cooccurrences
    from w2vjax.errors import InputError as InputError
    from w2vjax.errors import TrainingError as TrainingError
    from w2vjax.loading import load as load
    from w2vjax.models import CBOW as CBOW
    from w2vjax.models import Classifier as Classifier
    from w2vjax.models import Doc2Vec as Doc2Vec
    from w2vjax.models import FastText as FastText
    from w2vjax.models import Gaussian as Gaussian
    from w2vjax.models import GloVe as GloVe
    from w2vjax.models import MultiPrototype as MultiPrototype
    from w2vjax.models import NeuralLM as NeuralLM
    from w2vjax.models import SkipGram as SkipGram
    from w2vjax.models import WordRank as WordRank
    from w2vjax.recipes.batches import batches as batches
    from w2vjax.recipes.changes import changes as changes
    from w2vjax.recipes.evaluate import evaluate as evaluate
    from w2vjax.recipes.train import train as train
    from w2vjax.run import Run as Run
    from w2vjax.training.optimizer import row_adamw as row_adamw
    from w2vjax.training.steps import init as init
    from w2vjax.training.steps import step as step
    from w2vjax.vectors import Vectors as Vectors

# Names load on first use: a query should not wait for JAX or numba.
_HOMES = {
    "CBOW": "models",
    "Classifier": "models",
    "Cooccurrences": "counts",
    "Corpus": "corpus",
    "Doc2Vec": "models",
    "FastText": "models",
    "Gaussian": "models",
    "GloVe": "models",
    "InputError": "errors",
    "MultiPrototype": "models",
    "NeuralLM": "models",
    "Run": "run",
    "SkipGram": "models",
    "TrainingError": "errors",
    "Vectors": "vectors",
    "WordRank": "models",
    "batches": "recipes.batches",
    "changes": "recipes.changes",
    "evaluate": "recipes.evaluate",
    "init": "training.steps",
    "load": "loading",
    "row_adamw": "training.optimizer",
    "step": "training.steps",
    "train": "recipes.train",
}
_MODULES = ("losses", "plots")
__all__ = [*_HOMES, *_MODULES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"w2vjax.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"w2vjax.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'w2vjax' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
