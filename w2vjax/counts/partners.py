"""Draws each word's partners, uniformly and without replacement among the words with cos < 0.

Rejection finds them in a few tries for most words. A word that runs out of tries has few
candidates, and is compared with every word that could be one.
"""

from typing import Any

import numpy as np

from w2vjax.caching.compiling import compiled
from w2vjax.errors import InputError
from w2vjax.loading import load_without_options
from w2vjax.storage.streaming import PIECE
from w2vjax.system import memory
from w2vjax.system.threads import in_order, thread_count

NO_PARTNER = -1

_WORD_BYTES = 80  # To sort the words by angle.
_WORDS_PER_TASK = 4096
# A try costs about 32 cosines of a matrix product, so failed tries add a quarter at most.
_WORDS_PER_TRY = 128


def load_for_words(path: str, words: list[Any]) -> np.ndarray:
    """A file's vectors for the words. Those it lacks get zeros: they are unlike no word."""
    vectors = load_without_options(path)
    rows = {str(key): row for row, key in enumerate(vectors.index_to_key)}
    indices = np.array([rows.get(str(word), -1) for word in words])
    if (indices < 0).all():
        raise InputError(f"{path} has a vector for none of the counted words.")
    return np.where(indices[:, None] >= 0, vectors.vectors[indices], 0)


def draw_partners(
    vectors: np.ndarray,
    *,
    words: int = 3,
    seed: int = 0,
    workers: int | None = None,
    memory_limit: int | str | None = None,
) -> np.ndarray:
    """int32[V, words]: each row's partners, then `NO_PARTNER` if it has too few candidates."""
    if words < 1 or seed < 0:
        raise InputError(f"words must be at least 1 and seed at least 0, not {words} and {seed}.")
    vectors = np.asarray(vectors)
    if vectors.ndim != 2 or vectors.size == 0 or vectors.dtype.kind not in "iuf":
        raise InputError(f"The vectors must be a matrix of numbers, not of shape {vectors.shape}.")
    count = len(vectors)
    step = max(16, 8 * PIECE // count)  # The rows that are compared with all others at once.
    copies = (vectors.itemsize + 8 * (vectors.dtype != np.float32)) * vectors.size
    size = copies + count * (_WORD_BYTES + 24 * words + 6 * min(step, count))
    memory.require(size, "Drawing partners", "Lower max_vocab or vector_size.", memory_limit)
    order, units, reach = _by_angle_from_mean(vectors)

    def draw(first: int) -> np.ndarray:
        rng = np.random.default_rng([seed, first])
        drawn = np.full((min(_WORDS_PER_TASK, len(units) - first), words), NO_PARTNER, np.int32)
        _reject(units, reach, first, rng, drawn)
        unfinished = first + np.flatnonzero(drawn[:, -1] == NO_PARTNER)
        unfinished = unfinished[reach[unfinished] > 0]
        for start in range(0, len(unfinished), step):
            rows = unfinished[start : start + step]
            is_candidate = units[rows] @ units[: reach[rows].max()].T < 0
            drawn[rows - first] = NO_PARTNER
            for row, flags in zip(rows, is_candidate, strict=True):
                candidates = np.flatnonzero(flags)
                chosen = rng.choice(candidates, min(words, len(candidates)), replace=False)
                drawn[row - first, : len(chosen)] = chosen
        return drawn

    tasks = range(0, len(units), _WORDS_PER_TASK)
    threads = memory.fitting_threads(thread_count(workers), memory_limit)
    drawn = np.concatenate(list(in_order(draw, tasks, threads)))
    partners = np.empty_like(drawn)
    partners[order] = np.where(drawn == NO_PARTNER, NO_PARTNER, order[drawn])
    return partners


def _by_angle_from_mean(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sorts the words by falling angle from their mean direction.

    Two words can be over 90 degrees apart only if these angles add up to more than that, so a
    word's candidates all come before some place in the order: its reach.

    Returns:
        The order, the unit vectors in that order, and each one's reach.
    """
    # einsum, unlike BLAS, adds in the same order on any number of threads.
    norms = np.sqrt(np.einsum("wd,wd->w", vectors, vectors, dtype=np.float64))
    if not np.isfinite(norms).all():
        raise InputError(f"Vector {np.isfinite(norms).argmin():,} holds NaN or infinity.")
    scales = np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)
    mean = np.einsum("wd,w->d", vectors, scales)
    cosines = np.einsum("wd,d->w", vectors, mean) * scales / (np.sqrt((mean * mean).sum()) or 1)
    angles = np.arccos(cosines.clip(-1, 1))
    order = np.argsort(-angles, kind="stable")
    rounding_margin = 1e-4
    reach = np.searchsorted(-angles[order], angles[order] - np.pi / 2 + rounding_margin)
    reach[norms[order] == 0] = 0
    units = vectors[order].astype(np.result_type(vectors, np.float32), copy=False)
    units *= scales[order, None]
    return order, units.astype(np.float32, copy=False), reach


@compiled(fastmath={"reassoc"})
def _reject(
    units: np.ndarray, reach: np.ndarray, first: int, rng: np.random.Generator, drawn: np.ndarray
) -> None:
    for row in range(len(drawn)):
        word = first + row
        found = 0
        for _ in range(reach[word] // _WORDS_PER_TRY):
            other = int(rng.random() * reach[word])
            cosine = np.float32(0)
            for dimension in range(units.shape[1]):
                cosine += units[word, dimension] * units[other, dimension]
            accepted = cosine < 0
            for earlier in range(found):
                accepted &= drawn[row, earlier] != other
            if accepted:
                drawn[row, found] = other
                found += 1
                if found == drawn.shape[1]:
                    break
