"""Exact nearest neighbours for many queries, in memory that does not grow with the vocabulary."""

from collections.abc import Iterator

import numpy as np

from w2vjax.errors import InputError

_QUERIES_AT_ONCE = 1024
_SCORES_AT_ONCE = 2**22


def inverse_norms(matrix: np.ndarray) -> np.ndarray:
    """One over each row's length; 0 for a zero row, which is thus similar to nothing."""
    norms = np.sqrt(np.einsum("...d,...d->...", matrix, matrix))
    if not np.isfinite(norms).all():
        raise InputError(
            "The vectors hold NaN, infinite or huge values, so they cannot be compared. "
            "The training that made them probably diverged."
        )
    return np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)


def unit_rows(matrix: np.ndarray) -> np.ndarray:
    return matrix * inverse_norms(matrix)[..., None]


def cosine(first: np.ndarray, second: np.ndarray) -> float:
    lengths = (float(first.dot(first)) * float(second.dot(second))) ** 0.5
    return float(first.dot(second)) / lengths if lengths else 0.0


def nearest(
    queries: np.ndarray, matrix: np.ndarray, scales: np.ndarray, count: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yields for each query the `count` best rows by `query @ row * scale`, and their scores.

    Equal scores keep the order of the rows.
    """
    count = min(count, len(matrix))
    step = max(1, min(_QUERIES_AT_ONCE, _SCORES_AT_ONCE // max(count, 1)))
    for start in range(0, len(queries), step):
        yield from zip(*_scan(queries[start : start + step], matrix, scales, count), strict=True)


def best_rows(scores: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The places of the `count` highest scores, and those scores."""
    sample = scores[:: max(1, len(scores) // (256 * count))]  # Its best bound the true best below.
    rows = np.flatnonzero(scores >= _kth_highest(sample, count))
    rows = rows[np.argsort(-scores[rows], kind="stable")[:count]]
    return rows, scores[rows]


def _scan(
    queries: np.ndarray, matrix: np.ndarray, scales: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    rows = np.zeros((len(queries), count), np.int64)
    best = np.full((len(queries), count), -np.inf, np.float32)
    step = max(count, _SCORES_AT_ONCE // len(queries))
    for start in range(0, len(matrix), step):
        block, scale = matrix[start : start + step], scales[start : start + step]
        is_block_smaller = block.shape[1] < len(queries)
        scores = queries @ (block.T * scale) if is_block_smaller else queries @ block.T * scale
        # After the first block few scores beat a query's worst kept one, so little is sorted.
        hits = scores > best[:, -1:] if start else scores >= _kth_highest(scores, count)
        query, column = np.divmod(np.flatnonzero(hits), scores.shape[1])
        changed = np.unique(query)
        pool_queries = np.concatenate([changed.repeat(count), query])
        pool_rows = np.concatenate([rows[changed].ravel(), start + column])
        pool_scores = np.concatenate([best[changed].ravel(), scores[query, column]])
        order = np.lexsort((-pool_scores, pool_queries))
        kept = order[np.searchsorted(pool_queries[order], changed)[:, None] + np.arange(count)]
        rows[changed], best[changed] = pool_rows[kept], pool_scores[kept]
    return rows, best


def _kth_highest(scores: np.ndarray, count: int) -> np.ndarray:
    place = max(scores.shape[-1] - count, 0)
    return np.partition(scores, place)[..., place, None]
