"""fastText (Bojanowski et al. 2017): a word is the mean of its own row and its n-grams' rows."""

import dataclasses
from typing import Any, Literal

import numpy as np

from w2vjax.errors import InputError
from w2vjax.models.tables import Bags, KeyedRows, Table
from w2vjax.models.word2vec import Word2Vec
from w2vjax.settings import setting
from w2vjax.system import memory
from w2vjax.vectors import Subwords, SubwordVectors, Vectors
from w2vjax.vectors.ngrams import ngram_buckets

_NGRAM_BYTES, _BUCKET_KEY_BYTES = 16, 56


@dataclasses.dataclass(frozen=True, kw_only=True)
class FastText(Word2Vec):
    """The input table holds the words, then the buckets that they use, keyed by number."""

    architecture: Literal["skipgram", "cbow"] = setting(
        "skipgram", "Whether a word predicts its context, or the context the word."
    )
    min_n: int = setting(3, "Letters in the shortest n-gram.", minimum=1, maximum=100)
    max_n: int = setting(6, "Letters in the longest n-gram.", minimum=1, maximum=100)
    buckets: int = setting(
        2_000_000, "How many rows n-grams are hashed into.", minimum=1, maximum=100_000_000
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_n > self.max_n:
            raise InputError(f"min_n ({self.min_n}) must not be above max_n ({self.max_n}).")

    @property
    def cbow(self) -> bool:
        return self.architecture == "cbow"

    @property
    def default_rate(self) -> float:
        return 0.2 if self.loss == "negative" and not self.cbow else super().default_rate

    @property
    def step_factor(self) -> float:
        return 2

    def tables(self, words: list[Any]) -> dict[str, Table]:
        used, bags = self._bags(words)
        plain = super().tables(words)
        rate = plain["input"].rate * super().default_rate / self.default_rate
        inputs = dataclasses.replace(
            plain["input"],
            keys=words + used.tolist(),
            bags=bags,
            rate=rate,
            accumulator=plain["input"].accumulator / 6,
            # A word's own row would otherwise learn what its n-grams should.
            decay=13.5,
            whitening=plain["input"].whitening / 4,
        )
        return {"input": inputs, "output": dataclasses.replace(plain["output"], rate=rate)}

    def vectors(
        self, words: list[Any], tables: dict[str, Table], values: dict[str, np.ndarray]
    ) -> Vectors:
        used = np.array(tables["input"].keys, object)[len(words) :].astype(np.int32)
        rows = values["input"][len(words) :] - values.get("centre", 0)
        ngrams = Subwords(self.min_n, self.max_n, self.buckets, used, rows)
        return SubwordVectors(words, super().vectors(words, tables, values).vectors, ngrams)

    @property
    def _negatives_per_token(self) -> float:
        return 2  # They cost little beside the n-grams.

    @property
    def _adds_outputs(self) -> bool:
        return False  # An unseen word has no output row.

    def rows_for(self, vectors: Vectors) -> dict[str, KeyedRows]:
        words, hashing = vectors.index_to_key, (self.min_n, self.max_n, self.buckets)
        used, bags = self._bags(words)
        rows = np.zeros((len(words) + len(used), self.vector_size), np.float32)
        if isinstance(vectors, SubwordVectors):
            old = vectors.subwords
            if (old.min_n, old.max_n, old.buckets) != hashing:
                raise InputError(
                    f"start_from has min_n={old.min_n}, max_n={old.max_n} and "
                    f"buckets={old.buckets}. Use the same."
                )
            stored = np.arange(old.buckets) if old.bucket_ids is None else old.bucket_ids
            _, here, there = np.intersect1d(used, stored, assume_unique=True, return_indices=True)
            rows[len(words) + here] = old.rows[there]
        # Each word's own row makes up what its n-grams lack.
        rows[: len(words)] = (vectors.vectors - bags.combine(rows)) / bags.scales[:, None]
        return {"input": (words + used.tolist(), rows)}

    def _bags(self, words: list[Any]) -> tuple[np.ndarray, Bags]:
        """The buckets that the words use, and each word's bag of rows."""
        if not all(isinstance(word, str) for word in words):
            raise InputError("fastText needs words made of letters. For ids, use skip-gram.")
        most = sum(map(len, words)) * (self.max_n - self.min_n + 1)
        size = _NGRAM_BYTES * most + 5 * self.buckets + _BUCKET_KEY_BYTES * min(most, self.buckets)
        memory.require(size, "Listing the n-grams", "Lower max_vocab, max_n or buckets.")
        offsets, hashes = ngram_buckets(words, self.min_n, self.max_n, self.buckets)
        used = np.zeros(self.buckets, bool)
        used[hashes] = True
        ngram_rows = (len(words) - 1 + used.cumsum(dtype=np.int32))[hashes]
        return np.flatnonzero(used), Bags(
            offsets=offsets + np.arange(len(offsets)),
            members=np.insert(ngram_rows, offsets[:-1], np.arange(len(words))),
            scales=(1 / (np.diff(offsets) + 1)).astype(np.float32),
        )
