"""Trained vectors: queries, and the files of other tools. Nothing here needs JAX."""

from w2vjax.vectors.gaussian import GaussianVectors
from w2vjax.vectors.keys import Key, UnknownKeyError
from w2vjax.vectors.ngrams import Subwords
from w2vjax.vectors.subwords import SubwordVectors
from w2vjax.vectors.vectors import Vectors

__all__ = ["GaussianVectors", "Key", "SubwordVectors", "Subwords", "UnknownKeyError", "Vectors"]
