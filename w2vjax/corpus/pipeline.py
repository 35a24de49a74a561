"""The steps from a source to a `Corpus`: number the tokens, join phrases, cut the vocabulary."""

import itertools
import logging
import os
from collections.abc import Iterable, Sequence, Set
from pathlib import Path
from typing import Any

import numpy as np

from w2vjax.corpus.documents import peek
from w2vjax.corpus.events import number_events
from w2vjax.corpus.numbering import Numbered, number_documents, number_text, number_tokens
from w2vjax.corpus.phrases import join_phrases, learn_phrases
from w2vjax.corpus.reading import Keying, Reading
from w2vjax.corpus.sources import read_source
from w2vjax.corpus.vocabulary import cut_vocabulary
from w2vjax.storage.files import expanded

# The ids, words, counts and settings of a `Corpus`.
Encoded = tuple[np.ndarray, list[Any], np.ndarray, dict[str, Any]]


def encode(
    source: Any,
    reading: Reading,
    workers: int,
    keep: Set[Any],
    known_phrases: Sequence[Sequence[Sequence[str]]] | None,
    skipped: Path | None,
) -> Encoded:
    """`Corpus.read` explains the arguments."""
    settings = reading.as_json()
    parts = read_source(source, reading, skipped)
    first = next(parts, "")
    parts = itertools.chain([first], parts)
    if reading.group_by is not None:
        corpus, marks = number_events(parts if first else (), reading)
        settings |= {"tokenizer": "whitespace", "event_files": _absolute_paths(source), **marks}
    elif not isinstance(first, str | bytes):
        corpus = number_tokens(parts, reading.tokenizer)
        settings["tokenizer"] = "whitespace"  # New text must keep its case, as these tokens did.
    elif reading.tokenizer in ("words", "whitespace"):
        corpus = number_text(parts, str(reading.tokenizer), workers)
    else:
        corpus = number_tokens(parts, reading.tokenizer)
    return _finished(corpus, reading, settings, keep, known_phrases)


def encode_documents(documents: Iterable[Any], reading: Keying, workers: int) -> Encoded:
    """Likewise for strings or token lists that must all keep their places."""
    settings, (head, documents) = reading.as_json(), peek(documents)
    if any(document and not isinstance(document, str) for document in head):
        settings["tokenizer"] = "whitespace"
    return _finished(number_documents(documents, reading.tokenizer, workers), reading, settings)


def _finished(
    corpus: Numbered,
    reading: Reading,
    settings: dict[str, Any],
    keep: Set[Any] = frozenset(),
    known_phrases: Sequence[Sequence[Sequence[str]]] | None = None,
) -> Encoded:
    settings["tokens_read"] = int(corpus.counts.sum())
    passes = [[list(pair) for pair in pairs] for pairs in known_phrases or []]
    for pairs in passes:
        corpus = join_phrases(corpus, pairs)
    if reading.phrases and known_phrases is None:
        for _ in range(reading.phrase_passes):
            passes.append([list(pair) for pair in learn_phrases(corpus, reading)])
            corpus = join_phrases(corpus, passes[-1])
        logging.getLogger(__name__).info("Learnt %s phrases.", f"{sum(map(len, passes)):,}")
    settings["known_phrases"] = passes

    corpus = cut_vocabulary(corpus, reading, keep)
    return corpus.ids.array(writable=True), corpus.words.tolist(), corpus.counts, settings


def _absolute_paths(source: Any) -> list[str] | None:
    names = source if isinstance(source, list | tuple) else [source]
    are_paths = all(isinstance(name, str | os.PathLike) and name != "-" for name in names)
    return [str(expanded(name).absolute()) for name in names] if are_paths else None
