"""Learns which pairs of words are phrases, with gensim's scores, and joins them in the ids."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from w2vjax.caching.compiling import compiled
from w2vjax.corpus.breaks import BREAK
from w2vjax.corpus.ids import deal, new_spools, tally
from w2vjax.corpus.numbering import Numbered
from w2vjax.corpus.reading import Reading
from w2vjax.errors import InputError
from w2vjax.storage.scratch import Spool
from w2vjax.system import memory

_SHARD_PAIRS = 2**23
_PAIR_BYTES = 48  # To sort and count one.
_SCORING_BYTES = 80  # For each frequent pair.
_PHRASE_BYTES = 1000  # To spell, join and record one, in Python objects.
_MAX_SHARDS = 200  # Each may be an open file.


def learn_phrases(corpus: Numbered, reading: Reading) -> dict[tuple[str, str], float]:
    """The pairs that score above the threshold, with their scores, in alphabetical order."""
    if corpus.words.dtype == object and not all(isinstance(word, str) for word in corpus.words):
        raise InputError("phrases joins strings, but this corpus has numbers as tokens.")
    pairs, together, distinct_pairs = _count_pairs(corpus.ids, reading.min_count)
    memory.require(_SCORING_BYTES * len(pairs), "Scoring phrases", "Raise min_count.")
    first, second = np.divmod(pairs, 2**32)
    apart = corpus.counts[first].astype(float) * corpus.counts[second]
    if reading.phrase_scoring == "npmi":
        total = float(corpus.counts.sum())
        scores, usual = np.log(together * total / apart) / -np.log(together / total), 0.5
    else:
        entries = np.count_nonzero(corpus.counts) + distinct_pairs
        scores, usual = (together - reading.min_count) / apart * entries, 10.0
    good = scores > (usual if reading.phrase_threshold is None else reading.phrase_threshold)
    memory.require(_PHRASE_BYTES * good.sum(), "Joining phrases", "Raise phrase_threshold.")
    phrases = zip(corpus.words[first[good]], corpus.words[second[good]], strict=True)
    return dict(sorted(zip(phrases, scores[good].tolist(), strict=True)))


def join_phrases(corpus: Numbered, phrases: Sequence[Sequence[str]]) -> Numbered:
    """Joins pairs from left to right. A phrase that the text already spells is the same word."""
    spelt = [(first, second, f"{first}_{second}") for first, second in phrases]
    wanted = dict.fromkeys(word for phrase in spelt for word in phrase)
    index = {word: number for number, word in enumerate(corpus.words) if word in wanted}
    new_words = [word for word in wanted if word not in index]
    words = np.append(corpus.words, np.array(new_words, corpus.words.dtype))
    index.update(zip(new_words, range(len(corpus.words), len(words)), strict=True))

    rules = np.array(sorted([index[word] for word in phrase] for phrase in spelt), np.int32)
    firsts, seconds, joined = rules.reshape(-1, 3).T.copy()
    starts = np.searchsorted(firsts, np.arange(len(words) + 1))
    counts = np.zeros(len(words), np.int64)

    def joined_pieces(pieces: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
        waiting = np.empty(0, np.int32)
        for piece in pieces:
            done, waiting = _join(np.concatenate([waiting, piece]), starts, seconds, joined)
            tally(done, counts)
            yield done
        yield waiting  # At most the final BREAK.

    corpus.ids.overwrite(joined_pieces(corpus.ids.pieces()))
    return Numbered(corpus.ids, words, counts)


def _count_pairs(ids: Spool, min_count: int) -> tuple[np.ndarray, np.ndarray, int]:
    """The frequent pairs as `first << 32 | second`, their counts, and how many pairs differ.

    Equal pairs go to the same shard, and each shard is small enough to sort in memory.
    """
    shard_pairs = min(_SHARD_PAIRS, 1 + memory.available() // (2 * _PAIR_BYTES))
    shard_count = min(math.ceil((len(ids) + 1) / shard_pairs), _MAX_SHARDS)
    shards = new_spools(shard_count, np.int64)
    previous = BREAK
    for piece in ids.pieces():
        deal(shards, *_pairs(piece, previous, shard_count))
        previous = int(piece[-1])

    frequent: list[tuple[np.ndarray, np.ndarray]] = []
    distinct = 0
    while shards:
        to_join = sum(2 * pairs.nbytes for pairs, _ in frequent)
        size = to_join + _PAIR_BYTES * len(shards[-1])
        memory.require(size, "Learning phrases", "Raise min_count, or use less text.")
        pairs, counts = np.unique(shards.pop().array(), return_counts=True)
        distinct += len(pairs)
        frequent.append((pairs[counts >= min_count], counts[counts >= min_count]))
    pairs, counts = map(np.concatenate, zip(*frequent, strict=True))
    return pairs, counts, distinct


@compiled
def _pairs(ids: np.ndarray, previous: int, shard_count: int) -> tuple[np.ndarray, np.ndarray]:
    pairs, homes = np.empty(len(ids), np.int64), np.empty(len(ids), np.uint8)
    count = 0
    for word in ids:
        if previous != BREAK and word != BREAK:
            pairs[count] = previous << 32 | word
            homes[count] = (previous + word) % shard_count
            count += 1
        previous = word
    return pairs[:count], homes[:count]


@compiled
def _join(
    ids: np.ndarray, starts: np.ndarray, seconds: np.ndarray, joined: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Joins in place. Returns the result, and the last id if its partner may be yet to come.

    The words that complete a phrase after `w` are `seconds[starts[w]:starts[w + 1]]`, sorted.
    """
    position = count = 0
    while position < len(ids) - 1:
        word, follower = ids[position], ids[position + 1]
        position += 1
        if word != BREAK:
            low, high = starts[word], starts[word + 1]
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if seconds[middle] <= follower else (low, middle)
            if low < high and seconds[low] == follower:
                word = joined[low]
                position += 1
        ids[count] = word
        count += 1
    return ids[:count], ids[position:]
