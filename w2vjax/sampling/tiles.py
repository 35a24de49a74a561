"""Subsamples the corpus and cuts what is left into shuffled tiles of neighbouring tokens."""

import itertools
import math
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from w2vjax.caching.compiling import kernel
from w2vjax.corpus import BREAK, Corpus
from w2vjax.errors import InputError
from w2vjax.sampling.batches import Batch, Batches

MAX_REACH = 1024
_MOST_CHUNKS_IN_STEP = 16
_GOLDEN_SECTION = 0.382
# A word's uses in one text say much the same, so the text should be spread over many steps. Spans
# grow with the corpus, as that matters less there and a disk is slow to seek.
_MOST_SPAN_TILES, _USUAL_SPANS = 256, 2**16
# Small chunks let each host sample little more than its share of a step.
_LEAST_CHUNK_TOKENS, _USUAL_CHUNKS = 2**15, 1024


class Targets(Protocol):
    """Makes the rest of a batch from its tiles of tokens."""

    least_tile: int
    chunk_tokens: int  # The most, after subsampling.

    def __call__(self, tokens: np.ndarray, random: np.random.Generator) -> Batch: ...


def keep_probabilities(counts: np.ndarray, sample: float | None) -> np.ndarray:
    """word2vec's subsampling. With no `sample`, a small vocabulary raises the threshold."""
    threshold = max(1e-4, 1 / len(counts)) if sample is None else sample
    if threshold == 0:
        return np.ones(len(counts))
    ratio = threshold * counts.sum() / np.maximum(counts, 1)
    return np.minimum(1, np.sqrt(ratio) + ratio)


class Tiles(Batches):
    """Batches with the tokens as `"input"`, and a number for each one's document in the tile.

    Two tokens are a pair only if their `"documents"` are equal and not 0, which marks padding.
    """

    unit = "words"
    least_span_tiles = 8

    def __init__(
        self, corpus: Corpus, window: int, sample: float | None, targets: Targets, seed: int
    ) -> None:
        self._ids, self._targets, self._seed = np.asarray(corpus.ids), targets, seed
        self.group_size = _tile_size(self._ids, window, targets.least_tile)
        keep = keep_probabilities(corpus.counts, sample)
        kept = keep * corpus.counts
        self.examples, self._tokens_read = kept.sum(), corpus.tokens_read
        most = max(_LEAST_CHUNK_TOKENS, min(self.examples / _USUAL_CHUNKS, targets.chunk_tokens))
        self.most_in_step = _MOST_CHUNKS_IN_STEP * targets.chunk_tokens
        self.chunks = math.ceil(self.examples / most)
        tiles = self.examples / self.group_size
        span_tiles = min(max(tiles / _USUAL_SPANS, self.least_span_tiles), _MOST_SPAN_TILES)
        self._span = math.ceil(len(self._ids) * min(span_tiles / tiles, 1))
        # Chunks that follow each other, and so share a step, take spans that lie far apart.
        strides = itertools.count(round(_GOLDEN_SECTION * self.chunks))
        self._stride = next(x for x in strides if math.gcd(x, self.chunks) == 1)
        # The extra entry is where BREAK, which is -1, looks: it is never kept.
        self._thresholds = np.append(keep * 2**31, 0).astype(np.uint32)

    @property
    def volume(self) -> float:
        return self._tokens_read

    @property
    def chunks_in_old_checkpoints(self) -> int:
        return math.ceil(self.examples / self._targets.chunk_tokens)

    def chunk(self, epoch: int, index: int) -> Batch:
        # A chunk takes every n-th span, so that each is a fair sample of a sorted corpus.
        span, first = self._span, index * self._stride % self.chunks
        shift = np.random.default_rng([self._seed, epoch]).integers(span * self.chunks)
        edges = np.arange(first * span - shift, len(self._ids), span * self.chunks)
        spans = np.clip(np.stack([edges, edges + span], axis=1), 0, len(self._ids))
        tokens_read = _move_to_breaks(self._ids, spans, span // 2)

        random = np.random.default_rng([self._seed, epoch, index, 1])
        stream = np.empty((2, tokens_read + 2), np.int32)
        firsts, state = self._first_documents(spans), int(random.integers(2**63))
        length = _subsample(self._ids, spans, firsts, self._thresholds, state, stream)
        batch = self._tiles(stream, length, random)
        return batch | self._targets(batch["input"], random)

    def _first_documents(self, spans: np.ndarray) -> np.ndarray:
        """A number for each span's first document, from which the others are counted."""
        room = spans[:, 1] - spans[:, 0] + 1
        return room.cumsum() - room

    def _tiles(self, stream: np.ndarray, length: int, random: np.random.Generator) -> Batch:
        tokens, documents = self._cutter(_drop_singles(stream, length), random)(stream)
        return {"input": tokens, "documents": documents}

    def _cutter(self, length: int, random: np.random.Generator) -> Callable[[np.ndarray], Any]:
        """A function that cuts both rows of a stream into tiles, in the same way each time."""
        lead = int(random.integers(self.group_size))
        order = random.permutation(-(-(lead + length) // self.group_size))

        def cut(stream: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            tokens = np.empty((len(order), self.group_size), np.int32)
            documents = np.empty(tokens.shape, np.int16)
            _cut(stream, length, lead, order, tokens, documents)
            return tokens, documents

        return cut


def _tile_size(ids: np.ndarray, window: int, least: int) -> int:
    reach = _longest_document(ids, window + 1) - 1
    if reach > MAX_REACH:
        raise InputError(f"window must be at most {MAX_REACH:,} where documents are that long.")
    return max(least, 16 * math.ceil(3 * reach / 16))


@kernel
def _longest_document(ids: np.ndarray, enough: int) -> int:
    longest = length = 0
    for word in ids:
        length = 0 if word == BREAK else length + 1
        longest = max(longest, length)
        if longest == enough:
            break
    return longest


@kernel
def _move_to_breaks(ids: np.ndarray, spans: np.ndarray, reach: int) -> int:
    """Moves each edge on to a document's end, if one is near. Returns the spans' total length."""
    length = 0
    for span in spans:
        for side, edge in enumerate(span):
            for position in range(edge, min(edge + reach, len(ids)) if edge else 0):
                if ids[np.uint64(position)] == BREAK:
                    span[side] = position
                    break
        length += span[1] - span[0]
    return length


@kernel
def _subsample(
    ids: np.ndarray,
    spans: np.ndarray,
    firsts: np.ndarray,
    thresholds: np.ndarray,
    state: int,
    stream: np.ndarray,
) -> int:
    """Fills `stream` with the kept tokens and their documents' numbers. Returns how many."""
    tokens, documents = stream[0], stream[1]
    length = 0
    for span in range(len(spans)):
        document = firsts[span]
        for position in range(spans[span, 0], spans[span, 1]):
            word = ids[np.uint64(position)]
            state = state * 6364136223846793005 + 1442695040888963407  # Knuth's generator.
            # Always writing and only sometimes advancing avoids an unpredictable branch.
            tokens[np.uint64(length)], documents[np.uint64(length)] = word, document
            length += (state >> 33) & 0x7FFFFFFF < thresholds[word]
            document += word == BREAK
    return length


@kernel
def _drop_singles(stream: np.ndarray, length: int) -> int:
    """A token that is left alone in its document has no pairs, and would only take up a slot."""
    tokens, documents = stream[0], stream[1]
    documents[length] = previous = -1
    paired = document = 0
    for i in range(length):
        current = documents[i]
        opens, continues = current == documents[i + 1], current == previous
        document += opens & (not continues)
        tokens[np.uint64(paired)], documents[np.uint64(paired)] = tokens[i], document
        paired += opens | continues
        previous = current
    return paired


@kernel
def _cut(
    stream: np.ndarray,
    length: int,
    lead: int,
    order: np.ndarray,
    tokens: np.ndarray,
    documents: np.ndarray,
) -> None:
    size = tokens.shape[1]
    for tile in range(len(order)):
        start = order[tile] * size - lead
        before = stream[1, max(start, 0)] - 1
        for i in range(size):
            if 0 <= start + i < length:
                tokens[tile, i] = stream[0, np.uint64(start + i)]
                documents[tile, i] = stream[1, np.uint64(start + i)] - before
            else:
                tokens[tile, i], documents[tile, i] = -1, 0
