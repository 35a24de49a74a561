"""Splits a corpus into two halves, in several ways."""

from collections.abc import Iterator

import numpy as np

from w2vjax.corpus import BREAK, Corpus, Reading
from w2vjax.corpus.selecting import corpus_from
from w2vjax.storage.streaming import pieces

LEAST_COUNT = 3  # Of a word in a half.
# A word's uses in one passage say much the same, so a block of text stays in one half.
_MOST_BLOCKS, _LEAST_BLOCK_TOKENS = 512, 500


def split_blocks(corpus: Corpus, folds: int, random: np.random.Generator) -> np.ndarray:
    """`[2 * (folds - 1), blocks]` whether each half has each block. Two that follow are disjoint.

    Neighbouring blocks go to different folds, and the rows of a Hadamard matrix choose among the
    folds. So any two folds are parted equally often, and few splits stand for all.
    """
    from scipy.linalg import hadamard

    rounds = max(min(len(corpus.ids) // _LEAST_BLOCK_TOKENS, _MOST_BLOCKS) // folds, 1)
    homes = random.permuted(np.tile(np.arange(folds), (rounds, 1)), axis=1).ravel()
    signs = hadamard(folds)[1:, homes]
    return np.stack([signs > 0, signs < 0], axis=1).reshape(-1, len(homes))


def half_of(corpus: Corpus, has_block: np.ndarray) -> Corpus:
    edges = np.linspace(0, len(corpus.ids), len(has_block) + 1).astype(np.int64)

    def chosen() -> Iterator[np.ndarray]:
        for block in np.flatnonzero(has_block):
            yield from pieces(corpus.ids[edges[block] : edges[block + 1]])
            yield np.array([BREAK], np.int32)

    return corpus_from(corpus, chosen(), Reading(min_count=LEAST_COUNT))
