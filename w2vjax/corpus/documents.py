"""Turns the items of an iterable or a column into documents: strings, or lists of tokens."""

import copy
import itertools
import logging
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from w2vjax.corpus.reading import Reading
from w2vjax.corpus.screening import SAMPLE_SIZE, screen_text, screen_tokens
from w2vjax.corpus.stored_lists import are_stored_lists, is_stored_list, parse_list
from w2vjax.corpus.text import Part, undecodable
from w2vjax.corpus.tokenizers import in_fixed_order
from w2vjax.errors import InputError

SAMPLE_ROWS = 200
_SAMPLE_BYTES = 2**23
_TOKENS_A_ROW = 20


def peek(items: Iterable[Any]) -> tuple[list[Any], Iterator[Any]]:
    """The first items, and all of them."""
    head, items, size = [], iter(items), 0
    for item in itertools.islice(items, SAMPLE_ROWS):
        is_container = isinstance(item, list | dict | set | np.ndarray)
        size += _size(item, depth=2)
        # A generator may refill its list for the next item, or end this item's iterator.
        is_last = size > _SAMPLE_BYTES or not (is_container or _is_fixed(item))
        head.append(copy.copy(item) if is_container and not is_last else item)
        if is_last:
            break
    return head, itertools.chain(head, items)


def read_documents(items: Iterable[Any], name: str, reading: Reading) -> Iterator[Part]:
    head, documents = peek(_as_documents(items, name, reading.encoding))
    if reading.lists in ("tokens", "documents") and any(map(is_stored_list, head)):
        documents = _parsed(documents, name)
    elif reading.lists is None and are_stored_lists(head):
        if callable(reading.tokenizer):
            message = "%s holds lists as strings, which your function gets. Or give --lists=tokens."
            logging.getLogger(__name__).warning(message, name)
        else:
            documents = _parsed(documents, name)
    if reading.lists == "documents":
        inner = (item for outer in documents for item in _items_of(outer))
        documents = _as_documents(inner, name, reading.encoding)
    elif reading.lists == "text":
        documents = (" ".join(map(str, _items_of(document))) for document in documents)

    head, documents = peek(documents)
    if lists := [document for document in head if isinstance(document, list | tuple)]:
        screen_tokens([token for row in lists for token in row[:_TOKENS_A_ROW]], name, reading)
    sample = "\n".join(text[:SAMPLE_SIZE] for text in head if isinstance(text, str))
    screen_text(sample[:SAMPLE_SIZE], name, reading)
    return documents


def _size(item: Any, depth: int) -> int:
    cells = item.values() if isinstance(item, dict) else item
    if not depth or not isinstance(item, dict | list | tuple):
        return sys.getsizeof(item)
    return sys.getsizeof(item) + sum(_size(cell, depth - 1) for cell in itertools.islice(cells, 50))


def _is_fixed(item: Any) -> bool:
    return isinstance(item, str | bytes | tuple | frozenset) or not isinstance(item, Iterable)


def _items_of(document: Any) -> Iterable[Any]:
    return [document] if isinstance(document, str) else document


def _parsed(documents: Iterable[Any], name: str) -> Iterator[Part]:
    for document in documents:
        try:
            yield parse_list(document) if isinstance(document, str) else document
        except (ValueError, SyntaxError) as error:
            raise InputError(
                f"{name}: {document!r:.60} {error}. To read it all as text, give --lists=text."
            ) from error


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
    if repr(item) in ("None", "nan", "<NA>"):  # Missing values, without importing pandas.
        return None
    raise InputError(
        f"{place} is {item!r:.60}, but a document is a string or a list of tokens. "
        "In a table, name another column with --text_column."
    )
