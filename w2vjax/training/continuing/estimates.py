"""First rows for new words, from the old words around them (Khodak et al. 2018, "a la carte").

A word is described by the weighted mean of its contexts' old vectors. The old words that occur in
the new text show how such a description maps to a row. On little text this finds far better
neighbours than training does, as it has one matrix to learn and not a row for every context.
"""

import dataclasses

import numpy as np

from w2vjax.corpus import BREAK, Corpus
from w2vjax.counts import Cooccurrences
from w2vjax.counts.cells import offsets_of
from w2vjax.vectors.search import unit_rows

_MOST_TOKENS = 2_000_000  # In more text than this, training alone does well.
_MOST_EXAMPLES = 20_000
_RIDGE = 0.3
_HALF_TRUSTED_COUNT = 10
_SOUND_FIT = 0.05  # The share of the old rows' variance that a sound mapping explains.
_LENGTH_GAIN = 1.25  # Rare words lie further from the mean than the examples do.
_CELL_SUM_PER_TOKEN = 6


class Contexts:
    """Each word's description. `old` is `[V, D]`, with zeros where `is_old` is false."""

    def __init__(
        self, data: Corpus | Cooccurrences, old: np.ndarray, is_old: np.ndarray, workers: int
    ) -> None:
        import scipy.sparse

        self._descriptions = np.zeros(old.shape, np.float32)
        self._old_share = np.zeros(len(old))  # Of each word's contexts.
        counts = data if isinstance(data, Cooccurrences) else _count_some(data, workers)
        directions = unit_rows(old - old[is_old].mean(axis=0)) * is_old[:, None]
        sums = np.maximum(counts.row_sums, 1e-30)
        for rows, (lengths, columns, values) in counts.blocks():
            owners = np.repeat(np.arange(rows.start, rows.stop), lengths)
            association = np.log(values * sums.sum() / (sums[owners] * sums[columns]))
            weights = (np.maximum(association, 0) * np.sqrt(values)).astype(np.float32)
            shape = (len(lengths), len(old))
            matrix = scipy.sparse.csr_array((weights, columns, offsets_of(lengths)), shape)
            self._descriptions[rows] = unit_rows(matrix @ directions)
            self._old_share[rows] = matrix @ is_old / np.maximum(matrix.sum(axis=1), 1e-30)
        self._examples = np.flatnonzero(is_old & (self._old_share > 0))[:_MOST_EXAMPLES]
        self._new = np.flatnonzero(~is_old & (self._old_share > 0))
        seen = occurrences(counts)[self._examples, None]
        self._weights = seen / (seen + _HALF_TRUSTED_COUNT)

    def estimate(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Some new words, their rows as the old `rows` imply, and each word's trust from 0 to 1."""
        from threadpoolctl import threadpool_limits

        weights, trust = self._weights, np.zeros(len(rows))
        if np.count_nonzero(weights) < 2:
            return self._new[:0], rows[:0], trust
        inputs, targets = self._descriptions[self._examples], rows[self._examples]
        usual_input, usual = ((weights * x).sum(axis=0) / weights.sum() for x in (inputs, targets))
        inputs, targets = (np.sqrt(weights) * x for x in (inputs - usual_input, targets - usual))
        with threadpool_limits(1):  # Other thread counts would round differently.
            gram = inputs.T @ inputs
            ridge = (_RIDGE * gram.diagonal().mean() + 1e-9) * np.eye(len(gram))
            mapping = np.linalg.solve(gram + ridge, inputs.T @ targets)
            errors = targets - inputs @ mapping
            offsets = (self._descriptions[self._new] - usual_input) @ mapping
        variance = np.square(targets).sum() + 1e-30
        by_chance = min(len(gram) / len(inputs), 1) / (1 + _RIDGE)
        explained = (1 - np.square(errors).sum() / variance - by_chance) / (1 - by_chance)
        soundness = np.clip(explained / _SOUND_FIT, 0, 1)
        trust[self._new] = soundness * self._old_share[self._new]
        # A regression shrinks towards the mean, where all new words would be neighbours.
        length = _LENGTH_GAIN * np.sqrt(variance / weights.sum())
        return self._new, usual + length * unit_rows(offsets), trust


def occurrences(data: Corpus | Cooccurrences) -> np.ndarray:
    """How often each word occurs. A bare matrix is taken to be counted as ours are by default."""
    if isinstance(data, Corpus) or data.token_count:
        return data.word_counts
    return data.row_sums / _CELL_SUM_PER_TOKEN


def _count_some(corpus: Corpus, workers: int) -> Cooccurrences:
    ids = np.append(corpus.ids[:_MOST_TOKENS], np.int32(BREAK))
    counts = np.bincount(ids[ids != BREAK], minlength=len(corpus.words))
    return Cooccurrences.count(dataclasses.replace(corpus, ids=ids, counts=counts), workers=workers)
