"""Chooses and orders the vocabulary, and leaves the other words out of the ids."""

import logging
from collections.abc import Iterable, Iterator, Set
from typing import Any

import numpy as np

from w2vjax.corpus.breaks import BREAK
from w2vjax.corpus.ids import renumber
from w2vjax.corpus.numbering import Numbered
from w2vjax.corpus.reading import Keying, Reading
from w2vjax.errors import InputError
from w2vjax.system import memory

MAX_WORD_BYTES = 1000
_SORTING_BYTES, _LETTER_BYTES = 220, 4  # For each word and each letter, in Python objects.
_SAMPLED = 16  # One word in so many is measured.
# Makes unsigned comparison order bytes as C orders signed chars.
_SIGNED = bytes(byte ^ 0x80 for byte in range(256))


def cut_vocabulary(corpus: Numbered, reading: Reading, keep: Set[Any]) -> Numbered:
    """The corpus with only the vocabulary's words, numbered by falling count."""
    chosen = _choose(corpus, reading, keep)
    _require_two_words(corpus, reading, len(chosen))
    new_ids = np.full(len(corpus.words), -1, np.int32)
    new_ids[chosen] = np.arange(len(chosen))
    corpus.ids.overwrite(_renumbered(corpus.ids.pieces(), new_ids, isinstance(reading, Keying)))
    counts = corpus.counts[chosen]
    if len(corpus.ids) == 2 * counts.sum() and not isinstance(reading, Keying):
        raise InputError(
            "No document holds two words of the vocabulary, so no word has a context. Each line "
            "or string is a document: put a whole text in each, or give a list of token lists."
        )
    return Numbered(corpus.ids, corpus.words[chosen], counts)


def _choose(corpus: Numbered, reading: Reading, keep: Set[Any]) -> np.ndarray:
    is_kept = np.zeros(len(corpus.words), bool)
    if keep:
        is_kept[:] = [word in keep for word in corpus.words]
    candidates = np.flatnonzero(corpus.counts >= np.where(is_kept, 1, max(reading.min_count, 1)))
    purpose = f"A vocabulary of {len(candidates):,} words"
    letters = sum(len(str(corpus.words[word])) for word in candidates[::_SAMPLED]) * _SAMPLED
    size = _SORTING_BYTES * len(candidates) + _LETTER_BYTES * letters
    memory.require(size, purpose, "Raise min_count.")
    try:
        # Stanford's vocab_count breaks ties by comparing C strings, their final zero included.
        keys = [f"{word}\0".encode().translate(_SIGNED) for word in corpus.words[candidates]]
    except UnicodeEncodeError as error:
        raise InputError(f"The token {error.object[:-1]!r:.60} is not valid Unicode.") from error
    fitting = [n for n, key in enumerate(keys) if len(key) <= MAX_WORD_BYTES + 1]
    order = sorted(fitting, key=keys.__getitem__)
    if len(order) < len(keys):
        message = "Words left out for being longer than %d bytes: %d."
        logging.getLogger(__name__).warning(message, MAX_WORD_BYTES, len(keys) - len(order))
    ranked = candidates[order]
    ranked = ranked[np.argsort(-corpus.counts[ranked], kind="stable")]
    return ranked[is_kept[ranked] | (np.arange(len(ranked)) < (reading.max_vocab or len(ranked)))]


def _require_two_words(corpus: Numbered, reading: Reading, size: int) -> None:
    present = corpus.words[corpus.counts > 0] if size < 2 else corpus.words
    if len(present) == 0:
        raise InputError("The corpus is empty: it holds no words.")
    if len(present) == 1:
        raise InputError(f"The corpus has only one word, {present[0]!r:.60}; vectors need two.")
    if size < 2:
        raise InputError(
            f"{'Only one' if size else 'None'} of the corpus's {len(present):,} distinct words "
            f"occurs min_count={reading.min_count} times or more, and vectors need two. "
            "Lower --min_count, or give more text."
        )


def _renumbered(
    pieces: Iterable[np.ndarray], new_ids: np.ndarray, keeps_empty: bool
) -> Iterator[np.ndarray]:
    after_break = True
    for piece in pieces:
        if len(kept := renumber(piece, new_ids, after_break, keeps_empty)):
            after_break = bool(kept[-1] == BREAK)
            yield kept
