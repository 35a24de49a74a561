"""Trained vectors: queries, and the files of other tools. Nothing here needs JAX."""

from w2vjax.vectors.classifier import TextClassifier
from w2vjax.vectors.documents import DocumentVectors
from w2vjax.vectors.gaussian import GaussianVectors
from w2vjax.vectors.keys import Key, UnknownKeyError
from w2vjax.vectors.language_model import LanguageModel, Network
from w2vjax.vectors.ngrams import Subwords
from w2vjax.vectors.senses import Clusters, Sense, SenseVectors
from w2vjax.vectors.subwords import SubwordVectors
from w2vjax.vectors.vectors import Vectors

__all__ = [
    "Clusters",
    "DocumentVectors",
    "GaussianVectors",
    "Key",
    "LanguageModel",
    "Network",
    "Sense",
    "SenseVectors",
    "SubwordVectors",
    "Subwords",
    "TextClassifier",
    "UnknownKeyError",
    "Vectors",
]
