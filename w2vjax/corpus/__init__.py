"""From text to a vocabulary and an array of ids."""

from w2vjax.corpus.corpus import BREAK, Corpus

__all__ = ["BREAK", "Corpus"]
