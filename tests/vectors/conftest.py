import numpy as np
import pytest

from w2vjax.vectors import Subwords, SubwordVectors, Vectors
from w2vjax.vectors.ngrams import ngram_buckets


@pytest.fixture(scope="session")
def vectors():
    keys = ["king", "queen", "man", "woman", "kingdom", "naïve", "北京"]
    keys += [f"w{number}" for number in range(200)]
    return Vectors(keys, np.random.default_rng(0).normal(size=(len(keys), 12)))


@pytest.fixture(scope="session")
def subword_vectors(vectors):
    """As training leaves them: only the buckets that the vocabulary uses have rows."""
    used = np.unique(ngram_buckets(vectors.index_to_key, 2, 4, 5000)[1])
    rows = np.random.default_rng(1).normal(size=(len(used), 12)).astype(np.float32)
    return SubwordVectors(vectors.index_to_key, vectors.vectors, Subwords(2, 4, 5000, used, rows))
