"""Finds where the header of a CSV file ends, by comparing its first rows with those below."""

import itertools
import re

from w2vjax.corpus.columns import place_numbered, places_named, wordiest, words_in
from w2vjax.corpus.scripts import PROSE_WORDS
from w2vjax.errors import InputError

_NUMBER = re.compile(r"\W*\d")  # Dates, times and prices too.
_MISSING = {"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none"}


def count_header_rows(
    rows: list[tuple[int, list[str]]], width: int, name: str, wanted: str | int | None
) -> int:
    """How many of the rows, each given with its line, stand above the data."""
    table = [[cell.strip() for cell in (row + [""] * width)[:width]] for _, row in rows]
    count = 0
    if wanted is not None and not place_numbered(width, wanted):
        count = next((n + 1 for n, (_, row) in enumerate(rows) if places_named(row, wanted)), 0)
        # A number may be in any row. Of a wrong name, the caller lists the right ones.
        if not count or str(wanted).isdigit():
            return next((n + 1 for n, row in enumerate(table) if any(row[1:])), 1)
    is_named = count > 0
    for number, row in itertools.islice(enumerate(table), count, None):
        below = list(zip(*table[number + 1 :], strict=True)) or [(cell,) for cell in row]
        texts = [row[place] for place in wordiest(below)]
        if not any(texts) or (width > 1 and not any(row[1:])):  # A title, or a row with no text.
            continue
        if count and number + 1 == len(table):
            break
        # A further row of names is rare, so it needs one more sign than the first.
        lead = _lead_of_names(row, below, number + 1 < len(table)) - bool(count)
        lead += not is_named and max(map(words_in, texts)) <= 1
        lead -= width == 1 and words_in(row[0]) == PROSE_WORDS
        if lead < 0:
            break
        if lead == 0:
            line = rows[number][0]
            raise InputError(
                f"{name}: line {line:,} may be a header or a document ({max(texts, key=len)!r:.60})"
                f". Give --header_lines={line} if it is a header, or --header_lines={line - 1} if "
                "not. If the file is no table, give --corpus_format=text."
            )
        count, is_named = number + 1, is_named or bool(places_named(row, "text"))
    return count


def _lead_of_names(row: list[str], below: list[tuple[str, ...]], has_rows_below: bool) -> int:
    """The signs that a row holds names, less one if any cell is like those below it."""
    signs, is_like_data = 0, False
    for cell, column in zip(row, below, strict=True):
        values = [value for value in column if value.lower() not in _MISSING]
        if cell.lower() in _MISSING or not values:
            continue
        holds_numbers = 2 * sum(map(_is_number, values)) >= len(values)
        if (has_rows_below and cell in values) or (holds_numbers and _is_number(cell)):
            is_like_data = True
        else:
            signs += holds_numbers or cell.lower() == "text"
    return signs - is_like_data


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.match(cell)) and words_in(cell) <= 1
