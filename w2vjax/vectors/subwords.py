"""Vectors that cover unseen words too, through fastText's character n-grams."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from w2vjax.vectors.keys import Key
from w2vjax.vectors.ngrams import Subwords
from w2vjax.vectors.vectors import Vectors


class SubwordVectors(Vectors):
    """Vectors for any string: an unseen word gets the mean of its n-grams' rows.

    `matrix` holds the finished vectors of the vocabulary, each the mean of the word's own row and
    its n-grams' rows. As in gensim, `word in vectors` holds for every string, and
    `word in vectors.key_to_index` only for the vocabulary.
    """

    def __init__(self, keys: Iterable[Key], matrix: npt.ArrayLike, subwords: Subwords) -> None:
        super().__init__(keys, matrix)
        self.subwords = subwords

    def __contains__(self, key: object) -> bool:
        return isinstance(key, str) or key in self.key_to_index

    def head(self, count: int) -> "SubwordVectors":
        return SubwordVectors(self.index_to_key[:count], self.vectors[:count], self.subwords)

    def to_gensim(self) -> Any:
        """A copy as gensim's `FastTextKeyedVectors`, which holds a row for every bucket."""
        from gensim.models.fasttext import FastTextKeyedVectors

        table = self.subwords
        copy = FastTextKeyedVectors(self.vector_size, table.min_n, table.max_n, table.buckets)
        copy.vectors_vocab = table.own_rows(self.index_to_key, self.vectors)
        copy.vectors_ngrams = np.require(
            table.dense(slice(0, table.buckets)), requirements=["O", "W"]
        )
        return self._copied_into(copy)

    def _turned(self, matrix: np.ndarray) -> "SubwordVectors":
        subwords = dataclasses.replace(self.subwords, rows=self.subwords.rows @ matrix)
        return SubwordVectors(self.index_to_key, self.vectors @ matrix, subwords)

    def _rows(self, keys: Sequence[Any]) -> np.ndarray:
        unseen = np.array([key in self and key not in self.key_to_index for key in keys], bool)
        if not unseen.any():
            return super()._rows(keys)
        words = np.array(keys, object)
        rows = np.empty((len(keys), self.vector_size), np.float32)
        rows[~unseen] = super()._rows(words[~unseen].tolist())
        rows[unseen] = self.subwords.means(words[unseen].tolist())
        return rows
