"""Tells a run that diverged, or learnt next to nothing, from one that went well."""

import logging

import numpy as np

from w2vjax.engine.model import Table
from w2vjax.engine.state import MAX_VALUE, State, initial_rows, largest_value
from w2vjax.errors import TrainingError

_ROWS_JUDGED = 500  # The commonest words, which any run that works will move.
_MOST_LIKE_THE_START = 0.7

_warn = logging.getLogger(__name__).warning


def divergence(sign: str, rate: float) -> TrainingError:
    return TrainingError(
        f"Training diverged: {sign}. Lower learning_rate (now {rate:g}) or batch_size."
    )


def check_values(state: State, rate: float) -> None:
    if not largest_value(state) <= MAX_VALUE:
        raise divergence(f"a value is beyond {MAX_VALUE:,} or not finite", rate)


def check_loss(untrained: float, last: float, rate: float) -> None:
    # The margin is for noise, as the untrained loss is that of a sample.
    if last - untrained > abs(untrained) > 0:
        raise divergence(f"the loss rose from {untrained:.4g} to {last:.4g}", rate)


def warn_of_a_low_rate(rate: float, usual: float) -> None:
    if rate < usual / 4:
        _warn(
            f"learning_rate={rate:g} is far below this model's default of {usual:g}, so it will "
            "learn little. The rate is AdaGrad's, and not on the scale of gensim's alpha."
        )


def warn_if_untrained(
    values: dict[str, np.ndarray], tables: dict[str, Table], seed: int, advice: str
) -> None:
    """Compares the first table with its random start, apart from what all rows have in common."""
    name, table = next(iter(tables.items()))
    start = initial_rows(table, min(table.rows, _ROWS_JUDGED), np.random.default_rng(seed))
    likeness = _likeness(start, values[name][: len(start)])
    if likeness > _MOST_LIKE_THE_START:
        _warn(
            "Training learnt next to nothing: the commonest words' vectors are still mostly their "
            f"random start (a cosine of {likeness:.2f}). {advice}"
        )


def _likeness(start: np.ndarray, end: np.ndarray) -> float:
    """The rows' median cosine, without the one direction in which they moved most."""
    moves = end - start
    direction = moves.mean(axis=0)
    for _ in range(10):  # Power iteration.
        direction = moves.T @ (moves @ direction)
        direction /= np.linalg.norm(direction) or 1
    start, end = (rows - np.outer(rows @ direction, direction) for rows in (start, end))
    lengths = np.linalg.norm(start, axis=1) * np.linalg.norm(end, axis=1)
    return float(np.median(np.vecdot(start, end) / np.maximum(lengths, 1e-30)))
