"""Infers Doc2Vec's vector for a new document, by stochastic descent with the words held fixed.

The trained documents' spread is its prior. It works in a basis where that spread is the identity
and the negatives' second moments are diagonal, so that a step for each axis is close to Newton's.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import threadpoolctl

from w2vjax.caching.compiling import kernel
from w2vjax.vectors.embedding import Embedder, Texts
from w2vjax.vectors.keys import Key
from w2vjax.vectors.word_model import WordModel

_ROWS_MEASURED = 50_000
_LEAST_VARIANCE = 0.01  # As a share of the mean. Few documents span only some axes.
_DRAWS = 2**16
_NEGATIVES = 2  # For each token. Their weight makes up for the rest.
_LEAST_PASSES, _MOST_PASSES, _LEAST_STEPS = 5, 100, 300
_CURVATURE = 0.1  # Of the logistic loss, at a usual score.
_PRIOR = 0.06  # Times the root of a text's length, as training's weight decay is.
_GAIN = 2
_STRIDE = 1_000_003  # A prime. Neighbours say much the same, so steps go through a text in strides.
_ONE = np.float32(1)

_summing = kernel(fastmath={"reassoc", "contract"}, inline="always")


class _Rotated(NamedTuple):
    """A `WordModel` in the basis."""

    negative: np.float32
    window: int
    outputs: np.ndarray
    inputs: np.ndarray
    centre: np.ndarray
    curvatures: np.ndarray  # Of one token's loss, along each axis.
    axes: np.ndarray  # [axes, dimensions] each one in the documents' own space.
    kept_shares: np.ndarray
    negatives: np.ndarray  # A fixed sample, which every text goes through from its start.
    chances: np.ndarray  # Likewise of uniform numbers.


class Inference(Embedder):
    def __init__(
        self, documents: np.ndarray, model: WordModel, settings: Mapping[str, Any]
    ) -> None:
        super().__init__(size := len(model.centre), settings)
        self._rows = dict(zip(model.words, range(len(model.words)), strict=True))
        random, sums = np.random.default_rng(0), np.cumsum(model.noise, dtype=np.float64)
        draws = np.searchsorted(sums, (np.arange(_DRAWS) + 0.5) / _DRAWS * sums[-1])
        with threadpoolctl.threadpool_limits(1):  # The bits must not depend on the cores.
            sample = documents[:: 1 + len(documents) // _ROWS_MEASURED].astype(np.float64)
            spread = sample.T @ sample / len(sample)
            spread += (_LEAST_VARIANCE * np.trace(spread) / size + 1e-12) * np.eye(size)
            root = np.linalg.cholesky(spread)
            drawn = model.outputs[draws[::8]] @ root
            moments, rotation = np.linalg.eigh(drawn.T @ drawn / len(drawn))
            basis = (root @ rotation).astype(np.float32)
            inverse = np.linalg.inv(basis).T
            self._model = _Rotated(
                negative=np.float32(model.negative),
                window=model.window,
                outputs=model.outputs @ basis,
                inputs=model.inputs @ inverse,
                centre=model.centre @ inverse,
                curvatures=(_CURVATURE * moments).astype(np.float32),
                axes=basis.T.copy(),
                kept_shares=np.array(model.kept_shares),
                negatives=random.permutation(draws).astype(np.int32),
                chances=random.random(_DRAWS, np.float32),
            )

    def _look_up(self, words: list[Key]) -> tuple[np.ndarray, Any]:
        return np.array([self._rows.get(word, -1) for word in words]), None

    def _embed(self, texts: Texts, table: Any) -> np.ndarray:
        result = np.zeros((len(texts.offsets) - 1, self.vector_size), np.float32)
        room = np.empty((3, self.vector_size), np.float32)
        _infer(self._model, texts, result, room, np.empty(np.diff(texts.offsets).max(), np.int32))
        return result


@kernel(fastmath={"reassoc", "contract"})
def _infer(
    model: _Rotated, texts: Texts, result: np.ndarray, room: np.ndarray, kept: np.ndarray
) -> None:
    offset, hidden, steps, size = room[0], room[1], room[2], room.shape[1]
    for text in range(len(result)):
        tokens, length = texts.tokens[texts.offsets[text] : texts.offsets[text + 1]], 0.0
        for token in tokens:
            length += model.kept_shares[token]
        if length == 0:
            continue
        passes = int(min(max(_LEAST_PASSES, _LEAST_STEPS / length), _MOST_PASSES))
        pull, done = np.float32(_PRIOR / np.sqrt(length)), 0
        for axis in range(size):
            offset[axis], steps[axis] = 0, _ONE / (model.curvatures[axis] + pull)
        for number in range(passes):
            count = 0
            for place, token in enumerate(tokens):
                chance = model.chances[(number * len(tokens) + place) % _DRAWS]
                kept[count] = token
                count += chance < model.kept_shares[token]
            for turn in range(count):
                place, done = turn * _STRIDE % count, done + 1
                rate = np.float32(_GAIN * max(1 - done / (passes * length + 1), 0) / (done + size))
                for axis in range(size):
                    offset[axis] -= rate * pull * steps[axis] * offset[axis]
                    hidden[axis] = model.centre[axis] + offset[axis]
                _add_context(hidden, model, kept[:count], place)
                _descend(offset, hidden, steps, model.outputs[kept[place]], _ONE, rate)
                for draw in range(done * _NEGATIVES, (done + 1) * _NEGATIVES):
                    row = model.outputs[model.negatives[draw % _DRAWS]]
                    weight = -model.negative / np.float32(_NEGATIVES)
                    _descend(offset, hidden, steps, row, weight, rate)
        for axis in range(size):
            for column in range(size):
                result[text, column] += offset[axis] * model.axes[axis, column]


@_summing
def _add_context(hidden: np.ndarray, model: _Rotated, tokens: np.ndarray, place: int) -> None:
    first, end = max(place - model.window, 0), min(place + model.window + 1, len(tokens))
    total = 0
    for other in range(first, end):
        total += (model.window + 1 - abs(other - place)) * (other != place)
    for other in range(first, end):
        if other != place:
            share = np.float32((model.window + 1 - abs(other - place)) / total)
            row = model.inputs[tokens[other]]
            for axis in range(len(hidden)):
                hidden[axis] += share * row[axis]


@_summing
def _descend(
    offset: np.ndarray,
    hidden: np.ndarray,
    steps: np.ndarray,
    row: np.ndarray,
    weight: np.float32,
    rate: np.float32,
) -> None:
    """`weight` is below 0 for a negative. The step shrinks where a long row would overshoot."""
    score = reach = np.float32(0)
    for axis in range(len(row)):
        score += hidden[axis] * row[axis]
        reach += row[axis] * row[axis] * steps[axis]
    move = rate * weight / (_ONE + np.exp(score if weight > 0 else -score))
    move /= _ONE + abs(move) * reach * np.float32(0.25)
    for axis in range(len(row)):
        offset[axis] += move * steps[axis] * row[axis]
