"""Draws negative words in constant time each, by Walker's alias method."""

import numpy as np

from w2vjax.caching.compiling import compiled
from w2vjax.sampling.batches import Batch


class Negatives:
    """Makes `"output"`: a tile's own tokens, then the negatives that its centres share."""

    least_tile = 32  # With 16 negatives, analogies on Wikipedia fall by three points.
    chunk_tokens = 2**19

    def __init__(self, counts: np.ndarray, exponent: float, per_token: float = 1) -> None:
        self._per_token = per_token
        weights = np.maximum(counts, 1) ** float(exponent) * (counts > 0)
        self._aliases = np.empty((len(counts), 2), np.uint32)
        _pair_up(weights * (len(counts) / weights.sum()), self._aliases)

    def __call__(self, tokens: np.ndarray, random: np.random.Generator) -> Batch:
        tiles, size = tokens.shape
        bits = random.bit_generator.random_raw((tiles, round(self._per_token * size)))
        output = np.empty((tiles, size + bits.shape[1]), np.int32)
        _draw(tokens, bits, self._aliases, output)
        return {"output": output}


@compiled
def _pair_up(mass: np.ndarray, aliases: np.ndarray) -> None:
    """Tops up each word whose mass is under 1 from one word whose mass is over."""
    size = len(mass)
    stack = np.empty(size, np.int32)  # Light words from the front, heavy ones from the back.
    light, heavy = 0, size
    for word in range(size):
        aliases[word, 0], aliases[word, 1] = 0, word
        if mass[word] < 1:
            stack[light] = word
            light += 1
        else:
            heavy -= 1
            stack[heavy] = word
    while light > 0 and heavy < size:
        word, donor = stack[light - 1], stack[heavy]
        aliases[word, 0], aliases[word, 1] = int(mass[word] * 2**32), donor
        mass[donor] -= 1 - mass[word]
        if mass[donor] < 1:
            stack[light - 1] = donor
            heavy += 1
        else:
            light -= 1


@compiled
def _draw(tokens: np.ndarray, bits: np.ndarray, aliases: np.ndarray, output: np.ndarray) -> None:
    half, size = np.uint64(32), tokens.shape[1]
    for tile in range(len(tokens)):
        for i in range(size):
            output[tile, i] = tokens[tile, i]
        for i in range(bits.shape[1]):
            word = (bits[tile, i] >> half) * np.uint64(len(aliases)) >> half
            stays = np.int64(np.uint32(bits[tile, i]) < aliases[word, 0])
            alias = np.int64(aliases[word, 1])
            output[tile, size + i] = alias + stays * (np.int64(word) - alias)
