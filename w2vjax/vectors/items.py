"""Predicts the next items of a history from both tables of a word2vec run."""

import logging
import numbers
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from w2vjax.corpus.tables import column_names
from w2vjax.errors import InputError
from w2vjax.vectors.keys import Key, is_key, typed_key
from w2vjax.vectors.query import several
from w2vjax.vectors.search import best_rows
from w2vjax.vectors.vectors import Neighbours, Vectors

# Takes `[histories, items]` sparse weights to dense scores of that shape.
Scorer = Callable[[Any], np.ndarray]

_RECALLED = 50
_FADING = 1.5  # An item's weight is its place from the end, to minus this power.
_OVERLAP = 0.3  # Items of a history say much the same, so their weights shrink by this power.
_BACKWARD_SHARE = 0.35  # That j predicts i is further evidence that i predicts j.
_SCORES_AT_ONCE = 2**24
_LEAST_HISTORIES = 32


class Recommender:
    """With negatives drawn by `count ** exponent`, a pair's product is its log-probability less
    `exponent * log(count)`. Adding that back lets common items rank as high as they should.
    """

    def __init__(
        self, vectors: Vectors, tables: dict[str, np.ndarray], counts: np.ndarray, exponent: float
    ) -> None:
        self._vectors, self._input, self._output = vectors, tables["input"], tables["output"]
        self._priors = exponent * np.log(np.maximum(counts, 1), dtype=np.float32)

    def scores(self, weights: Any) -> np.ndarray:
        scores = (1 - _BACKWARD_SHARE) * (weights @ self._input) @ self._output.T
        scores += _BACKWARD_SHARE * (weights @ self._output) @ self._input.T
        scores += self._priors
        return scores

    def predict(self, histories: Iterable[Iterable[Key]], topn: int = 10) -> list[Neighbours]:
        if isinstance(histories, str) or column_names(histories):
            raise InputError(f"predict takes a list of lists of items, not {histories!r:.60}.")
        keys, known = self._vectors.index_to_key, self._vectors.key_to_index
        rows, unknown = [], []
        for history in several(histories, "histories"):
            is_list = isinstance(history, Iterable) and not isinstance(history, str)
            if not is_list or not all(map(is_key, items := list(history))):
                raise InputError(f"each history must be a list of ids, not {history!r:.60}.")
            found = [known.get(x) if x in known else self._respelt(x) for x in items]
            unknown += [item for item, row in zip(items, found, strict=True) if row is None]
            rows.append([row for row in found if row is not None])
        if unknown:
            message = "Items left out, as the run does not know them: %d, such as %.60r."
            logging.getLogger(__name__).warning(message, len(unknown), unknown[0])
        return [
            list(zip(map(keys.__getitem__, best.tolist()), scores.tolist(), strict=True))
            for best, scores in best_new_items(self.scores, rows, len(keys), topn)
        ]

    def _respelt(self, item: Any) -> int | None:
        """An id is a string in CSV, and may be a number in a frame of the same table."""
        known = self._vectors.key_to_index
        return known.get(typed_key(str(item), known))


def best_new_items(
    scorer: Scorer, histories: Sequence[Any], items: int, topn: int, recalled: int = _RECALLED
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each history of rows, the best other rows by its last `recalled`, and their scores."""
    if not isinstance(topn, numbers.Integral) or topn < 1:
        raise InputError(f"topn must be a whole number from 1 up, not {topn!r}.")
    step = max(_SCORES_AT_ONCE // items, _LEAST_HISTORIES)
    for start in range(0, len(histories), step):
        some = histories[start : start + step]
        weights = _recency_weights([history[-recalled:] for history in some], items)
        for scores, history in zip(scorer(weights), some, strict=True):
            scores[history] = -np.inf
            rows, best = best_rows(scores, topn)
            yield rows[best > -np.inf], best[best > -np.inf]


def _recency_weights(histories: Sequence[Any], items: int) -> Any:
    from scipy import sparse

    lengths = np.array([len(history) for history in histories])
    ends, owners = lengths.cumsum(), np.repeat(np.arange(len(lengths)), lengths)
    weights = (ends[owners] - np.arange(len(owners))) ** -_FADING
    weights /= np.bincount(owners, weights)[owners] ** _OVERLAP
    cells = weights.astype(np.float32), np.concatenate(histories).astype(np.int64), [0, *ends]
    return sparse.csr_array(cells, (len(histories), items))
