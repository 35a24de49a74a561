"""From text to a vocabulary and an array of ids."""

from w2vjax.corpus.corpus import BREAK, Corpus
from w2vjax.corpus.reading import Reading

__all__ = ["BREAK", "Corpus", "Reading"]
