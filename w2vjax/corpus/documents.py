"""Turns the items of an iterable or a column into documents: strings, or lists of tokens."""

import copy
import functools
import itertools
import logging
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from w2vjax.corpus.keys import is_missing
from w2vjax.corpus.labels import labels_in, token_of, without_labels
from w2vjax.corpus.reading import Keying, Labelling, Reading
from w2vjax.corpus.screening import SAMPLE_SIZE, screen_text, screen_tokens
from w2vjax.corpus.stored_lists import are_stored_lists, parse_list
from w2vjax.corpus.text import Part, undecodable
from w2vjax.corpus.tokenizers import in_fixed_order
from w2vjax.errors import InputError

SAMPLE_ROWS = 200
_SAMPLE_BYTES = 2**23
_LABELS_REMEMBERED = 2**16
_ENDED = object()


def peek(items: Iterable[Any]) -> tuple[list[Any], Iterator[Any]]:
    """The first items, and all of them."""
    head, items, size = [], iter(items), 0
    for item in itertools.islice(items, SAMPLE_ROWS):
        size += sum(map(sys.getsizeof, item.values() if isinstance(item, dict) else [item]))
        # A generator may refill this item, or end it, when it makes the next.
        is_copied = isinstance(item, list | dict | set | np.ndarray)
        is_fixed = isinstance(item, str | bytes | tuple) or not isinstance(item, Iterable)
        head.append(copy.copy(item) if is_copied else item)
        if size > _SAMPLE_BYTES or not (is_copied or is_fixed):
            break
    return head, itertools.chain(head, items)


def read_documents(items: Iterable[Any], name: str, reading: Reading) -> Iterator[Part]:
    if isinstance(reading, Labelling) and reading.label_column is not None:
        return labelled_documents(items, name, reading)
    if reading.other_columns:  # Whoever asked for them takes the rows apart.
        return iter(items)
    if isinstance(reading, Keying):
        return zip(items, itertools.repeat(None))
    head, documents = peek(_as_documents(items, name, reading.encoding))
    if reading.lists is None and callable(reading.tokenizer):
        if are_stored_lists(head):
            message = "%s holds lists as strings, which your function gets. Or give --lists=tokens."
            logging.getLogger(__name__).warning(message, name)
    elif reading.lists != "text" and are_stored_lists(head, is_told=bool(reading.lists)):
        documents = (parse_list(row, name) if isinstance(row, str) else row for row in documents)
    if reading.lists == "documents":
        inner = (item for row in documents for item in ([row] if isinstance(row, str) else row))
        documents = _as_documents(inner, name, reading.encoding)
    elif reading.lists == "text":
        documents = (row if isinstance(row, str) else " ".join(map(str, row)) for row in documents)

    head, documents = peek(documents)
    tokens = [token for row in head if isinstance(row, list | tuple) for token in row[:10]]
    screen_tokens(tokens, name, reading)
    _screen_texts(head, name, reading)
    return documents


def _screen_texts(head: list[Any], name: str, reading: Reading) -> None:
    sample = "\n".join(text[:SAMPLE_SIZE] for text in head if isinstance(text, str))
    screen_text(sample[:SAMPLE_SIZE], name, reading)


def labelled_documents(rows: Iterable[Any], name: str, reading: Labelling) -> Iterator[str]:
    """From pairs of a text and its labels: each text with its labels as tokens before it."""

    def tokens(cell: Any) -> str:
        return " ".join(map(token_of, labels_in(cell, reading.label_separator, name)))

    of_common = functools.lru_cache(_LABELS_REMEMBERED, typed=True)(tokens)
    for text, cell in paired_documents(rows, name, reading):
        labels = of_common(cell) if isinstance(cell, str | int) else tokens(cell)
        line = text if isinstance(text, str) else " ".join(map(str, text))
        yield f"{labels} {without_labels(line)}"


def paired_documents(
    rows: Iterable[Any], name: str, reading: Reading, is_screened: bool = True
) -> Iterator[tuple[Any, Any]]:
    """Makes the first of each pair a string or tokens. A missing one becomes an empty string."""
    head, rows = peek(rows)
    texts = [text for text, _ in head if is_screened]
    has_lists = reading.lists != "text" and are_stored_lists(texts, is_told=bool(reading.lists))
    _screen_texts([] if has_lists else texts, name, reading)
    for number, (text, cell) in enumerate(rows, 1):
        if has_lists and isinstance(text, str):
            text = parse_list(text, name)
        if not isinstance(text, str | list):
            text = _as_document(text, f"{name}: document {number:,}", reading.encoding) or ""
        if reading.lists == "text" and not isinstance(text, str):
            text = " ".join(map(str, text))
        yield text, cell


def in_pairs(texts: Iterable[Any], others: Iterable[Any], name: str) -> Iterator[tuple[Any, Any]]:
    """`name` says what the others are."""
    for count, (text, other) in enumerate(itertools.zip_longest(texts, others, fillvalue=_ENDED)):
        if text is _ENDED or other is _ENDED:
            fewer, more = ("texts", name) if text is _ENDED else (name, "texts")
            raise InputError(f"There are {count:,} {fewer}, but more {more}.")
        yield text, other


def as_text(item: Any, place: str, encoding: str) -> str:
    """A document as one string, which is empty for a missing value."""
    document = _as_document(item, place, encoding) if not isinstance(item, str) else item
    return document if isinstance(document, str) else " ".join(map(str, document or ()))


def _as_documents(items: Iterable[Any], name: str, encoding: str) -> Iterator[Part]:
    missing = 0
    for number, item in enumerate(items, 1):
        if isinstance(item, (str, list, tuple)):
            if item:  # An empty string among token lists is no text.
                yield item
        elif (document := _as_document(item, f"{name}: document {number:,}", encoding)) is None:
            missing += 1
        elif document != "":
            yield document
    if missing:
        logging.getLogger(__name__).warning("%s: documents with no text: %d.", name, missing)


def _as_document(item: Any, place: str, encoding: str) -> Part | None:
    if hasattr(item, "tolist"):  # NumPy's, pandas' and JAX's arrays.
        item = item.tolist()
    elif hasattr(item, "as_py"):  # An Arrow scalar.
        item = item.as_py()
    if isinstance(item, bytes):
        try:
            return item.decode(encoding)
        except UnicodeError as error:
            raise undecodable(place, error, encoding) from error
    if isinstance(item, Iterable) and not isinstance(item, Mapping):
        return in_fixed_order(item)
    if is_missing(item):
        return None
    raise InputError(
        f"{place} is {item!r:.60}, but a document is a string or a list of tokens. "
        "In a table, name another column with --text_column."
    )
