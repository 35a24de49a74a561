"""A corpus that is made from parts of another."""

from collections.abc import Iterable

import numpy as np

from w2vjax.corpus.corpus import Corpus
from w2vjax.corpus.numbering import Numbered, counted
from w2vjax.corpus.reading import Reading
from w2vjax.corpus.vocabulary import cut_vocabulary


def corpus_from(whole: Corpus, pieces: Iterable[np.ndarray], reading: Reading) -> Corpus:
    """`pieces` have the whole's ids, and end in a `BREAK`. `reading` cuts their vocabulary."""
    ids, counts = counted(pieces)
    words = np.fromiter(whole.words[: len(counts)], object)
    part = cut_vocabulary(Numbered(ids, words, counts), reading, set())
    settings = whole.settings | {"tokens_read": int(counts.sum())}
    return Corpus(part.ids.array(writable=True), part.words.tolist(), part.counts, settings)
