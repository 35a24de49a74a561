"""Labelled texts as the rows of a classifier's table, which is what it trains on."""

import dataclasses
import itertools
import json
import logging
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import xxhash

from w2vjax.caching.compiling import kernel
from w2vjax.classifying.features import Dictionary, Hashing, features_of
from w2vjax.classifying.vocabulary import Vocabulary, choose_words
from w2vjax.corpus import BREAK
from w2vjax.corpus.ids import new_spools, tally
from w2vjax.corpus.labels import PREFIX, Label, label_of, spelling
from w2vjax.corpus.reading import Labelling
from w2vjax.corpus.scanner import WordTable
from w2vjax.corpus.text import small_pieces
from w2vjax.corpus.vocabulary import MAX_WORD_BYTES
from w2vjax.errors import InputError
from w2vjax.system import memory
from w2vjax.system.threads import in_order

NO_LABELS = (
    f"has no labels. Begin each line with {PREFIX}NAME, name a table's column of labels with "
    "--label_column, or in Python give labels=."
)


class Lists(NamedTuple):
    """List i is `items[offsets[i]:offsets[i + 1]]`."""

    items: np.ndarray
    offsets: np.ndarray


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Documents:
    """What `Classifier.read` makes of labelled texts.

    Attributes:
        words, word_counts: The vocabulary, by falling count.
        buckets: Those of the hashed n-grams that are common enough to have a row.
        places: The row of each word, and then of each of those buckets. Words may share one.
        usage: For the same, their shares of all the texts' features.
        labels, label_counts: By falling count.
        rows, targets: Each text's rows, and the numbers of its labels.
        sizes: Each text's number of features. Rare n-grams count, although they have no row.
        settings: How the text was read.
    """

    words: list[str]
    word_counts: np.ndarray
    hashing: Hashing
    buckets: np.ndarray
    places: np.ndarray
    usage: np.ndarray
    labels: list[Label]
    label_counts: np.ndarray
    rows: Lists
    targets: Lists
    sizes: np.ndarray
    settings: dict[str, Any]
    fingerprint: str

    @property
    def token_count(self) -> int:
        return int(self.word_counts.sum())

    @property
    def row_count(self) -> int:
        return int(self.places.max()) + 1

    def __len__(self) -> int:
        return len(self.sizes)

    def __repr__(self) -> str:
        return (
            f"<Documents texts={len(self):,} labels={len(self.labels):,} "
            f"words={len(self.words):,} n-grams={len(self.buckets):,}>"
        )


class LabelFinder:
    """Numbers the tokens of lines in the order in which they come, and finds their labels."""

    def __init__(self) -> None:
        self.tokens: list[str] = []
        self.is_label = np.zeros(1, bool)  # For each token, and then for `BREAK`.
        self._table = WordTable("fasttext")

    def scan(self, lines: bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """All tokens' numbers, and for each line's distinct labels the line and the number."""
        ids = self._table.scan(lines)
        new = self._table.spell(len(self.tokens), self._table.size).decode().split(" ")[:-1]
        self.tokens += new
        are_labels = np.fromiter(map(str.startswith, new, itertools.repeat(PREFIX)), bool, len(new))
        self.is_label = np.concatenate([self.is_label[:-1], are_labels, [False]])
        places = np.flatnonzero(self.is_label.take(ids))
        owners = np.searchsorted(np.flatnonzero(ids == BREAK), places)
        pairs = np.sort(owners << 32 | ids[places])
        pairs = pairs[np.diff(pairs, prepend=-1) > 0]
        return ids, pairs >> 32, pairs.astype(np.int32)


def read_documents(
    pieces: Iterable[bytes],
    reading: Labelling,
    hashing: Hashing,
    shares_rows: bool,
    workers: int,
    known_words: Sequence[str] = (),
) -> Documents:
    """`pieces` are from `labelled_lines`. The `known_words` join the vocabulary in any case."""
    text, digest = new_spools(1, np.uint8)[0], xxhash.xxh3_128()

    def keep(lines: bytes) -> None:
        text.append(lines)
        digest.update(lines)

    tokens, counts, targets = _count(pieces, keep)
    labels, label_counts, targets = _numbered_labels(tokens, targets)
    lines = len(targets.offsets) - 1
    vocabulary = choose_words(tokens, counts, lines, reading, shares_rows, known_words)
    blocks = (block.tobytes() for block in text.pieces())
    digest.update(json.dumps([vocabulary.least, reading.max_vocab]).encode())
    return Documents(
        words=vocabulary.words,
        word_counts=vocabulary.counts,
        hashing=hashing,
        labels=labels,
        label_counts=label_counts,
        targets=targets,
        settings=reading.as_json() | {"min_count": vocabulary.least, "share_rows": shares_rows},
        fingerprint=digest.hexdigest(),
        **_features(blocks, vocabulary, hashing, workers),
    )


def _count(
    pieces: Iterable[bytes], keep: Callable[[bytes], None]
) -> tuple[list[str], np.ndarray, Lists]:
    """The labelled lines' tokens, how often each is a word, and those that are each's labels."""
    finder, counts, left_out = LabelFinder(), np.zeros(0, np.int64), 0
    labels, sizes = [np.zeros(0, np.int32)], [np.zeros(1, np.int64)]
    for piece in pieces:
        ids, owners, found = finder.scan(piece)
        per_line = np.bincount(owners, minlength=piece.count(b"\n"))
        if not per_line.all():
            lines = piece.split(b"\n")
            left_out += sum(bool(lines[line].strip()) for line in np.flatnonzero(per_line == 0))
            piece = b"".join(lines[line] + b"\n" for line in np.flatnonzero(per_line))
            ids = finder.scan(piece)[0]
        counts = np.pad(counts, (0, len(finder.tokens) - len(counts)))
        tally(ids, counts)
        labels.append(found)
        sizes.append(per_line[per_line > 0])
        keep(piece)
    targets = Lists(np.concatenate(labels), np.concatenate(sizes).cumsum())
    if not len(targets.items):
        raise InputError(f"The corpus {NO_LABELS if left_out else 'is empty.'}")
    if left_out:
        logging.getLogger(__name__).warning("Texts left out for having no label: %d.", left_out)
    return finder.tokens, counts * ~finder.is_label[:-1], targets


def _numbered_labels(tokens: list[str], targets: Lists) -> tuple[list[Label], np.ndarray, Lists]:
    counts = np.bincount(targets.items)
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    labels = [label_of(tokens[token]) for token in order]
    if len(labels) < 2:
        raise InputError(
            f"Every text has the label {labels[0]!r:.60}, and a classifier needs two. Add texts "
            "of another kind, under a label of their own."
        )
    by_spelling: dict[str, int] = {}
    for number, label in enumerate(labels):
        if len(spelling(label).encode(errors="replace")) > MAX_WORD_BYTES:
            raise InputError(f"The label {label!r:.60} is over {MAX_WORD_BYTES:,} bytes long.")
        if (first := by_spelling.setdefault(spelling(label), number)) != number:
            raise InputError(
                f"The labels {labels[first]!r:.60} and {label!r:.60} may be meant as one. "
                "Write them alike, or rename one."
            )
    numbers = np.zeros(len(counts), np.int32)
    numbers[order] = np.arange(len(order))
    return labels, counts[order], targets._replace(items=numbers[targets.items])


def _features(
    blocks: Iterable[bytes], vocabulary: Vocabulary, hashing: Hashing, workers: int
) -> dict[str, Any]:
    """The fields of `Documents` that come from listing each text's features."""
    words = vocabulary.words
    memory.require(16 * hashing.buckets, "Counting the n-grams", "Lower buckets.")
    dictionary, ids = Dictionary.of(words), new_spools(1)[0]
    counts, sizes = np.zeros(len(words) + hashing.buckets, np.int64), [np.zeros(1, np.int64)]
    pieces = small_pieces(blocks, "The corpus")
    for features in in_order(
        lambda lines: features_of(lines, dictionary, hashing), pieces, workers
    ):
        tally(features.ids.view(np.int32), counts)
        ids.append(features.ids)
        sizes.append(np.diff(features.offsets))
    buckets = np.flatnonzero(counts[len(words) :] >= vocabulary.least).astype(np.int32)
    kept = np.concatenate([np.arange(len(words)), len(words) + buckets])
    places = np.append(vocabulary.rows, vocabulary.rows.max() + 1 + np.arange(len(buckets)))
    new_ids = np.full(len(counts), -1, np.int32)
    new_ids[kept] = places
    rows = Lists(ids.array(writable=True), np.concatenate(sizes).cumsum())
    _renumber(rows, new_ids)
    usage = (counts[kept] / len(ids)).astype(np.float32)
    found = {"buckets": buckets, "places": places, "usage": usage}
    return found | {"rows": rows, "sizes": np.concatenate(sizes[1:])}


@kernel
def _renumber(lists: Lists, new_ids: np.ndarray) -> None:
    """In place. Items whose new id is negative go."""
    count = start = 0
    for line in range(1, len(lists.offsets)):
        for place in range(start, lists.offsets[line]):
            lists.items[np.uint64(count)] = new = new_ids[np.uint32(lists.items[np.uint64(place)])]
            count += new >= 0
        start, lists.offsets[line] = lists.offsets[line], count
