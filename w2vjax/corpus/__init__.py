"""From text to a vocabulary and an array of ids."""

from w2vjax.corpus.breaks import BREAK
from w2vjax.corpus.corpus import Corpus
from w2vjax.corpus.reading import Reading
from w2vjax.corpus.tokenizers import make_tokenizer

__all__ = ["BREAK", "Corpus", "Reading", "make_tokenizer"]
