"""The one pass over the source: every token gets an id, and every id a count."""

import collections
import dataclasses
import itertools
import numbers
import operator
import struct
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np

from w2vjax.corpus.breaks import BREAK
from w2vjax.corpus.ids import new_spools, tally
from w2vjax.corpus.reading import Tokenizer
from w2vjax.corpus.scanner import Scanner
from w2vjax.corpus.text import Part, as_lines, join_documents, whole_lines
from w2vjax.corpus.tokenizers import find_tokenizer, in_fixed_order
from w2vjax.errors import InputError
from w2vjax.storage.scratch import Spool
from w2vjax.system import memory
from w2vjax.system.terminal import progress_bar
from w2vjax.system.threads import in_order

_END = object()
_BATCH_TOKENS = 2**13  # So few that the strings are still in the cache when they are looked up.
_WORD_BYTES = 150  # What a table of words takes, for each that it has, when it next doubles.
_WORDS_BETWEEN_CHECKS = 2**14


@dataclasses.dataclass
class Numbered:
    """A corpus before its vocabulary is cut and sorted. `ids` ends in a `BREAK`."""

    ids: Spool
    words: np.ndarray
    counts: np.ndarray


def number_text(parts: Iterable[Part], tokenizer: str, workers: int) -> Numbered:
    """The fast path, for text and the tokenizers that the scanner knows."""
    scanner = Scanner(tokenizer, workers)
    ids, counts = counted(in_order(scanner.encode, join_documents(parts), workers))
    return Numbered(ids, scanner.words(), counts)


def number_documents(
    documents: Iterable[Any], tokenizer: str | Tokenizer, workers: int
) -> Numbered:
    """With exactly one `BREAK` for each string or list of tokens, also for an empty one."""
    blanks, documents = 0, iter(documents)
    for first in documents:
        if not isinstance(first, str) or first:
            documents = itertools.chain([first], documents)
            break
        blanks += 1
    else:
        first = ""
    documents = itertools.chain([""] * blanks, documents)
    if not isinstance(first, str) or tokenizer not in ("words", "whitespace"):
        return number_tokens((x or () for x in documents), tokenizer)
    scanner = Scanner(str(tokenizer), workers, keeps_empty=True)
    pieces = whole_lines(as_lines(map(_as_string, documents)), "The corpus")
    ids, counts = counted(in_order(scanner.encode, pieces, workers))
    return Numbered(ids, scanner.words(), counts)


def _as_string(document: Any) -> str:
    if not isinstance(document, str) and document:
        raise InputError(
            f"There are both texts and token lists, from {document!r:.60} on. Give every document "
            "in the same form."
        )
    return document or ""


def number_tokens(parts: Iterable[Part], tokenizer: str | Tokenizer) -> Numbered:
    """The general path, for token lists and any tokenizer."""
    index: dict[Any, int] = collections.defaultdict(itertools.count().__next__, {_END: BREAK})
    tokens = itertools.chain.from_iterable(_token_runs(parts, find_tokenizer(tokenizer)))

    def pieces() -> Iterator[np.ndarray]:
        while batch := list(itertools.islice(tokens, _BATCH_TOKENS)):
            try:
                # Faster than `map` and `fromiter`. With two keys or more, it gives a tuple.
                ids = operator.itemgetter(_END, *batch)(index)
            except TypeError:
                unhashable = (token for token in batch if not isinstance(token, Hashable))
                raise _not_a_word(next(unhashable, batch[0])) from None
            yield np.frombuffer(struct.pack(f"{len(ids)}i", *ids), np.int32)[1:].copy()

    ids, counts = counted(pieces())
    del index[_END]
    return Numbered(ids, np.fromiter(map(_as_word, index), object), counts)


def _token_runs(parts: Iterable[Part], tokenize: Tokenizer) -> Iterator[Iterable[Any]]:
    def tokens_of(text: str) -> Iterable[Any]:
        tokens = tokenize(text)
        if isinstance(tokens, str) or not isinstance(tokens, Iterable):
            raise InputError(f"The tokenizer must return a list of tokens, not {tokens!r:.60}.")
        return in_fixed_order(tokens)

    end = (_END,)
    for part in parts:
        if isinstance(part, bytes):
            for line in part.splitlines(keepends=True):
                if text := line.rstrip(b"\r\n"):
                    yield tokens_of(text.decode())
                if text != line:
                    yield end
        else:
            yield tokens_of(part) if isinstance(part, str) else part
            yield end


def _as_word(token: Any) -> str | int:
    """Python's own types in place of NumPy's, so that JSON can hold them."""
    if isinstance(token, str):
        return str(token)
    if isinstance(token, numbers.Integral):
        return int(token)
    raise _not_a_word(token)


def _not_a_word(token: Any) -> InputError:
    return InputError(
        f"Tokens must be strings or whole numbers, but the corpus has the {type(token).__name__} "
        f"{token!r:.60}. Each document is a string or a flat list of tokens."
    )


def counted(pieces: Iterable[np.ndarray]) -> tuple[Spool, np.ndarray]:
    """Stores the ids, and counts each up to the highest."""
    ids, counts, checked_words = new_spools(1)[0], np.zeros(0, np.int64), 0
    with progress_bar("tokens", desc="Reading", delay=1, disable=None) as progress:
        for piece in pieces:
            if (highest := piece.max(initial=0)) >= len(counts):
                counts = np.pad(counts, (0, highest + 1))
            if highest >= checked_words:
                checked_words = int(highest) + _WORDS_BETWEEN_CHECKS
                purpose = f"Reading on after {highest:,} distinct words"
                memory.require(_WORD_BYTES * checked_words, purpose, "Use less text.")
            tally(piece, counts)
            ids.append(piece)
            progress.update(len(piece))
    return ids, np.trim_zeros(counts, "b")
