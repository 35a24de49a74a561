"""Infers Doc2Vec's vector for a new document, by stochastic descent with the words held fixed.

The trained documents' spread is its prior. It works in a basis where that prior is the identity and
the negatives' second moments are diagonal, so that a step for each axis is close to Newton's.
"""

from typing import Any, NamedTuple

import numpy as np
import threadpoolctl

from w2vjax.caching.compiling import kernel
from w2vjax.vectors.embedding import Embedder, Texts
from w2vjax.vectors.keys import Key

TUNE = dict(passes=6, least=400, prior=1.0, curve=0.1, gain=2.0, draws=2)
_ROWS_MEASURED = 50_000
_DRAWS = 2**16
_LEAST_VARIANCE = 0.01  # As a share of the mean. Few documents span only some axes.


class _Model(NamedTuple):
    negative: np.float32
    window: int
    outputs: np.ndarray
    inputs: np.ndarray
    centre: np.ndarray
    curvatures: np.ndarray  # Of one token's loss, along each axis.
    axes: np.ndarray  # [axes, dimensions] each one in the documents' own space.
    kept_shares: np.ndarray
    negatives: np.ndarray  # A fixed sample, which every text goes through.
    chances: np.ndarray  # Likewise of uniform numbers.
    passes: float
    least: float
    prior: np.float32
    gain: np.float32
    draws: int


class Inference(Embedder):
    def __init__(
        self,
        documents: np.ndarray,
        words: list[Key],
        negative: int,
        window: int,
        centre: np.ndarray,
        outputs: np.ndarray,
        inputs: np.ndarray,
        kept_shares: np.ndarray,
        noise: np.ndarray,
    ) -> None:
        self._rows = dict(zip(words, range(len(words)), strict=True))
        self.vector_size = size = len(centre)
        random = np.random.default_rng(0)
        sums = np.cumsum(noise, dtype=np.float64)
        draws = np.searchsorted(sums, (np.arange(_DRAWS) + 0.5) / _DRAWS * sums[-1])
        with threadpoolctl.threadpool_limits(1):  # The bits must not depend on the cores.
            sample = documents[:: 1 + len(documents) // _ROWS_MEASURED].astype(np.float64)
            spread = sample.T @ sample / len(sample)
            spread += (_LEAST_VARIANCE * np.trace(spread) / size + 1e-12) * np.eye(size)
            root = np.linalg.cholesky(spread)
            drawn = outputs[draws[::8]] @ root
            moments, rotation = np.linalg.eigh(drawn.T @ drawn / len(drawn))
            basis = root @ rotation
            inverse, basis = np.linalg.inv(basis).T.astype(np.float32), basis.astype(np.float32)
            self._model = _Model(
                np.float32(negative),
                window,
                outputs @ basis,
                inputs @ inverse,
                centre @ inverse,
                (TUNE["curve"] * moments).astype(np.float32),
                basis.T.copy(),
                np.array(kept_shares),
                random.permutation(draws).astype(np.int32),
                random.random(_DRAWS, np.float32),
                float(TUNE["passes"]), float(TUNE["least"]), np.float32(TUNE["prior"]), np.float32(TUNE["gain"]), TUNE["draws"],
            )

    def _look_up(self, words: list[Key]) -> tuple[np.ndarray, Any]:
        return np.array([self._rows.get(word, -1) for word in words]), None

    def _embed(self, texts: Texts, table: Any) -> np.ndarray:
        result = np.zeros((len(texts.offsets) - 1, self.vector_size), np.float32)
        kept = np.empty(np.diff(texts.offsets).max(), np.int32)
        _infer(self._model, texts, result, np.empty((4, self.vector_size), np.float32), kept)
        return result


@kernel(fastmath={"reassoc", "contract"})
def _infer(model: _Model, texts: Texts, result: np.ndarray, room: np.ndarray, kept: np.ndarray) -> None:
    offset, hidden, steps, size = room[0], room[1], room[2], room.shape[1]
    one = np.float32(1)
    for text in range(len(result)):
        tokens = texts.tokens[texts.offsets[text] : texts.offsets[text + 1]]
        length = 0.0
        for token in tokens:
            length += model.kept_shares[token]
        if length == 0:
            continue
        passes = int(min(max(model.passes, model.least / length), 100))
        pull = model.prior / np.float32(length)
        for axis in range(size):
            offset[axis], steps[axis] = 0, one / (model.curvatures[axis] + pull)
        chance = draw = done = 0
        expected = passes * length
        for _ in range(passes):
            count = 0
            for token in tokens:
                kept[count], chance = token, (chance + 1) % _DRAWS
                count += model.chances[chance] < model.kept_shares[token]
            # Neighbouring words say much the same, so the steps go through the text in strides.
            for turn in range(count):
                place = turn * 1_000_003 % count
                done += 1
                rate = np.float32(model.gain * max(1 - done / (expected + 1), 0.0) / (done + size))
                for axis in range(size):
                    offset[axis] -= rate * pull * steps[axis] * offset[axis]
                    hidden[axis] = model.centre[axis] + offset[axis]
                first, end = max(place - model.window, 0), min(place + model.window + 1, count)
                total = 0
                for other in range(first, end):
                    total += (model.window + 1 - abs(other - place)) * (other != place)
                for other in range(first, end):
                    if other != place:
                        share = np.float32((model.window + 1 - abs(other - place)) / total)
                        row = model.inputs[kept[other]]
                        for axis in range(size):
                            hidden[axis] += share * row[axis]
                for target in range(1 + model.draws):
                    draw = (draw + (target > 0)) % _DRAWS
                    row = model.outputs[model.negatives[draw] if target else kept[place]]
                    score = reach = np.float32(0)
                    for axis in range(size):
                        score += hidden[axis] * row[axis]
                        reach += row[axis] * row[axis] * steps[axis]
                    likelihood = one / (one + np.exp(-score))
                    weight = model.negative / np.float32(model.draws) if target else one
                    derivative = weight * likelihood if target else likelihood - one
                    # An implicit step, which cannot overshoot on a word with a long row.
                    move = rate * derivative / (one + rate * reach * abs(derivative) * np.float32(0.25))
                    for axis in range(size):
                        offset[axis] -= move * steps[axis] * row[axis]
        for axis in range(size):
            for column in range(size):
                result[text, column] += offset[axis] * model.axes[axis, column]
