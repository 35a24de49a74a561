"""Tells a run that diverged, or learnt next to nothing, from one that went well."""

import logging

import numpy as np

from w2vjax.errors import TrainingError
from w2vjax.models.state import MAX_VALUE, initial_rows
from w2vjax.models.tables import Table

_ROWS_JUDGED = 500  # The commonest words, which any run that works will move.
_MOST_LIKE_THE_START = 0.85
_MOST_GROWTH = 3
_LEAST_FALL = 0.01
_MOST_LAST_RISE, _MOST_RISE = 4, 19

_warn = logging.getLogger(__name__).warning


def divergence(sign: str, rate: float | None) -> TrainingError:
    """`rate` is None under a user's own optimiser."""
    setting = "the optimizer's rate" if rate is None else f"learning_rate (now {rate:g})"
    return TrainingError(f"Training diverged: {sign}. Lower {setting}.")


def check_values(tables: dict[str, np.ndarray], rate: float | None) -> None:
    if not np.abs([(table.min(), table.max()) for table in tables.values()]).max() <= MAX_VALUE:
        raise divergence(f"a value is beyond {MAX_VALUE:,} or not finite", rate)


def check_losses(untrained: float, losses: list[float], rate: float | None) -> None:
    # A sound run's first epoch may double the loss of a start at which all scores are equal.
    # Weight decay brings down the loss of one that has diverged, but not its vectors' noise.
    for loss, most in (losses[-1], _MOST_LAST_RISE), (max(losses), _MOST_RISE):
        if loss - untrained > most * abs(untrained) > 0:
            raise divergence(f"the loss rose from {untrained:.4g} to {loss:.4g}", rate)


def warn_of_an_odd_rate(rate: float, usual: float) -> None:
    if not usual / 4 <= rate <= usual * 5:
        side, effect = ("below", "learn little") if rate < usual else ("above", "learn noise")
        _warn(
            f"learning_rate={rate:g} is far {side} this model's default of {usual:g}, so it may "
            f"{effect}. The rate is not on the scale of gensim's alpha."
        )


def warn_if_untrained(
    values: dict[str, np.ndarray],
    tables: dict[str, Table],
    seed: int,
    losses: tuple[float, float],
    advice: str,
) -> None:
    """For a run from a random start. `losses` are the untrained one and the last."""
    name, table = next(iter(tables.items()))
    start = initial_rows(table, min(table.rows, _ROWS_JUDGED), np.random.default_rng(seed))
    first, last = losses
    if (likeness := _likeness(start, values[name][: len(start)])) > _MOST_LIKE_THE_START:
        sign = f"the commonest words still have a cosine of {likeness:.2f} with their random start"
    elif first - last < _LEAST_FALL * abs(first):
        sign = f"the loss went from {first:.4g} to {last:.4g}"
        advice = "Raise epochs, or lower learning_rate." if last > first else advice
    else:
        return
    _warn(f"Training learnt next to nothing: {sign}. {advice}")


def _likeness(start: np.ndarray, end: np.ndarray) -> float:
    """The rows' median cosine, without the one direction in which they moved most."""
    moves = end - start
    direction = moves.mean(axis=0)
    for _ in range(10):  # Power iteration.
        direction = moves.T @ (moves @ direction)
        direction /= np.linalg.norm(direction) or 1
    start, end = (rows - np.outer(rows @ direction, direction) for rows in (start, end))
    before, after = (np.linalg.norm(rows, axis=1) for rows in (start, end))
    # Among a few words, rows that have learnt much still point along their start, but are longer.
    if np.median(after) > _MOST_GROWTH * np.median(before):
        return 0
    return float(np.median(np.vecdot(start, end) / np.maximum(before * after, 1e-30)))
