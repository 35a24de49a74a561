"""The models: frozen, validated settings that state their tables, batches and loss."""

from w2vjax.models.classifier import Classifier
from w2vjax.models.counted import CountModel
from w2vjax.models.doc2vec import Doc2Vec
from w2vjax.models.fasttext import FastText
from w2vjax.models.gaussian import Gaussian
from w2vjax.models.glove import GloVe
from w2vjax.models.model import Context, Model
from w2vjax.models.multi_prototype import MultiPrototype
from w2vjax.models.neural_lm import NeuralLM
from w2vjax.models.tables import Bags, Table
from w2vjax.models.word2vec import CBOW, SkipGram, WindowModel
from w2vjax.models.wordrank import WordRank
from w2vjax.sampling.batches import Batches

# By the names that the command line and saved runs use.
MODELS: dict[str, type[Model]] = {
    model.__name__.lower(): model
    for model in (
        *(SkipGram, CBOW, FastText, GloVe, Gaussian),
        *(NeuralLM, MultiPrototype, WordRank, Classifier, Doc2Vec),
    )
}

__all__ = [
    "CBOW",
    "MODELS",
    "Bags",
    "Batches",
    "Classifier",
    "Context",
    "CountModel",
    "Doc2Vec",
    "FastText",
    "Gaussian",
    "GloVe",
    "Model",
    "MultiPrototype",
    "NeuralLM",
    "SkipGram",
    "Table",
    "WindowModel",
    "WordRank",
]
