"""Finds where the header of a CSV file ends, by comparing its first rows with those below."""

import itertools
import re

from w2vjax.corpus.columns import Column, places_named, wordiest
from w2vjax.corpus.scripts import PROSE_WORDS, word_count
from w2vjax.errors import InputError

TEXT_NAMES = {"text", "body", "content", "sentence", "review", "comment", "abstract", "document"}
_MISSING = {"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none"}
_COMPARED_ROWS = 60
_LONGEST_NAME = 150
_DIGITS = re.compile(r"\d+")
_NUMBER = re.compile(r"\W*\d[\W\d]*")  # Dates, times and prices too.


def count_header_lines(sample: list[tuple[int, list[str]]], name: str, wanted: Column) -> int:
    """The line on which the header starts, or 0. Each row of the sample comes with its line."""
    rows = [[cell.strip() for cell in row] for _, row in sample]

    def unclear(place: int) -> InputError:
        line = sample[place][0]
        return InputError(
            f"{name}: line {line:,} may be a header or a document ({rows[place]!r:.80}). Give "
            f"--header_lines={line} if it is a header, or --header_lines={line - 1} if not."
        )

    # A title above the table fills only its first cell.
    first = next((n for n, row in enumerate(rows) if any(row[1:])), 0)
    if wanted is None or places_named(range(1, max(map(len, rows)) + 1), wanted):
        named = [n for n, row in enumerate(rows[: first + 2]) if places_named(row, "text")]
    else:
        named = [n for n, row in enumerate(rows) if places_named(row, wanted)]
    if wanted is None or str(wanted).isdigit():  # A label or a number in the data may match.
        named = [n for n in named if _signs(rows[n:]) != {"data"}]
    header = named[0] if named else first
    if not named:
        signs = _signs(rows[header:])
        if signs == {"data"} and header == 0:
            return 0
        if not signs or "data" in signs:
            raise unclear(max(header - (signs == {"data"}), 0))

    signs = _signs(rows[header + 1 :]) if header + 2 < len(rows) else set()
    if named or TEXT_NAMES.intersection(map(str.lower, rows[header])):
        signs.discard("short")  # It is no more than a short document.
    if signs and "data" not in signs:
        raise unclear(header + 1)
    return sample[header][0]


def _signs(rows: list[list[str]]) -> set[str]:
    """What the first row looks like: "data", "names" above values, or too "short" for text."""
    row, words = rows[0], list(map(word_count, rows[0]))
    # Joined files repeat their header, which must not pass for a label.
    below = [other for other in rows[1:_COMPARED_ROWS] if other != row or PROSE_WORDS in words]
    if not below:
        return {"data" if PROSE_WORDS in words else "short"}
    columns = list(itertools.zip_longest(*below, fillvalue=""))[: len(row)]
    signs = set()
    for cell, column in zip(row, columns, strict=False):
        shapes = [_shape(value) for value in column if value.lower() not in _MISSING]
        is_word = cell.lower() not in _MISSING and not _DIGITS.search(cell)
        # A rare label is a new word too, but it stands beside prose.
        is_among_labels = len(shapes) > 10 * len(set(shapes)) and PROSE_WORDS not in words
        if _shape(cell) in shapes or len(cell) > _LONGEST_NAME:
            signs.add("data")
        elif is_word and (is_among_labels or 2 * shapes.count("0") > len(shapes)):
            signs.add("names")
    if min(words) == PROSE_WORDS:
        signs.add("data")
    texts = [row[place] for place in wordiest(map(set, columns))]
    if any(texts) and all(map(_is_name, texts)):
        signs.add("short")
    return signs


def _shape(cell: str) -> str:
    """Equal for all numbers, and for cells that differ only in their digits or case."""
    return "0" if _NUMBER.fullmatch(cell) else _DIGITS.sub("0", cell[:40].lower())


def _is_name(cell: str) -> bool:
    words = cell.lower().split()
    is_short = word_count(cell) < PROSE_WORDS and not cell.endswith((".", "!"))
    return is_short and (len(words) < 2 or not TEXT_NAMES.isdisjoint(words))
