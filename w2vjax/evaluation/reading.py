"""Reads analogy questions and rated word pairs from the files in which they circulate."""

import collections
import dataclasses
import itertools
import re
from pathlib import Path

from w2vjax.errors import InputError
from w2vjax.evaluation.columns import NUMBER, Columns, are_numbers, find_columns, given_columns
from w2vjax.evaluation.rows import Row, read_rows
from w2vjax.files import StrPath

_VALUE = re.compile(r"-?(nan|inf|infinity|n/?a|null|none|#.*|.*\d[.,]\d.*|[\W\d]*|\d+e.?\d+)", re.I)
_TITLE_OR_WORD = re.compile(r":\w[\w-]+")
_ADVICE = (
    "Name the columns of two words and a rating, or of four words, as in --columns=2,3,5 "
    "(in Python, columns=). A # before a line makes it a comment."
)


@dataclasses.dataclass(frozen=True)
class Analogies:
    """By section, questions `(a, b, c, d)` that read "a is to b as c is to d"."""

    sections: dict[str, list[list[str]]]


@dataclasses.dataclass(frozen=True)
class WordPairs:
    """Pairs of words, and how alike people rated each."""

    pairs: list[tuple[str, str]]
    ratings: list[float]


def read_set(path: StrPath, columns: Columns | None = None) -> Analogies | WordPairs:
    """Reads either kind of file. Unless `columns` names them, columns in doubt are refused."""
    header, rows = _split_header(read_rows(Path(path).expanduser()))
    names = [name.lstrip("# ").lower() for name in header]
    items = [row for row in rows if row.title is None] or rows
    if not items:
        raise InputError(f"{path} holds no analogies or word pairs.")
    table = _table(items)
    if columns is not None:
        places = given_columns(path, columns, names)
    elif not (places := find_columns(table, names, has_titles=len(items) < len(rows))):
        which = f"which of the columns {header} they are" if header else "which they are"
        problem = "expected two words and a rating, or the four words of an analogy"
        raise _refusal(path, items[0], f"{problem}, but cannot tell {which} in")
    # A word with a space or comma in it would push the rest of its row to the right.
    width = None if columns is not None else max(len(table), len(names))
    return (_analogies if len(places) == 4 else _word_pairs)(path, rows, places, width)


def _split_header(lines: list[Row]) -> tuple[list[str], list[Row]]:
    """The columns' names, if any, and the rows that are neither comments nor above the table."""
    rows = [row for row in lines if not row.is_comment]
    items = [row for row in rows if row.title is None]
    table = _table(items)
    numeric = [place for place, column in enumerate(table) if are_numbers(column)]
    place = min(numeric, key=lambda place: place < 2, default=None)  # Words may be numbers.

    def is_heading(row: Row) -> bool:
        """Whether it names word columns, or has a name where other rows have a number."""
        if place is None or len(row.cells) < len(table):
            return _names_words(row) or (place is not None and len(row.cells) == 1)
        is_long_pair = len(row.cells) > len(table) and NUMBER.fullmatch(row.cells[-1])
        return _names_words(row) or not (_VALUE.fullmatch(row.cells[place]) or is_long_pair)

    end = next((n for n, row in enumerate(items) if _has_number(row, place)), 1)
    headers = [row for row in items[:end] if len(row.cells) >= len(table) and is_heading(row)]
    if headers:
        header = min(headers, key=lambda row: len(row.cells))
        return header.cells, [
            row for row in rows if row.line > header.line or row.title is not None
        ]
    titles = {row.line for row in itertools.takewhile(is_heading, items[:end])}
    comments = itertools.takewhile(lambda row: row.is_comment, lines)
    names = [row.cells[-len(table) :] for row in comments if _names_words(row)]
    return names[-1] if names else [], [row for row in rows if row.line not in titles]


def _names_words(row: Row) -> bool:
    return len(re.findall(r"\bword[ _]?[1-4a-d]\b", row.text, re.IGNORECASE)) > 1


def _has_number(row: Row, place: int | None) -> bool:
    return place is not None and any(map(NUMBER.fullmatch, row.cells[place : place + 1]))


def _table(rows: list[Row]) -> list[tuple[str, ...]]:
    """The columns of the rows that have the usual number of cells."""
    widths = collections.Counter(len(row.cells) for row in rows)
    usual = max(widths, key=lambda width: (width > 2, widths[width], width == 4, -width), default=0)
    return list(zip(*(row.cells for row in rows if len(row.cells) == usual), strict=True))


def _analogies(path: StrPath, rows: list[Row], places: list[int], width: int | None) -> Analogies:
    sections: dict[str, list[list[str]]] = {}
    name = "all"
    for row in rows:
        words = [row.cells[place] for place in places if place < len(row.cells)]
        if row.title is not None:
            name = row.title
        elif len(words) < 4 or not all(words) or (width and len(row.cells) > width):
            raise _refusal(path, row, "an analogy needs four words, not")
        elif width and _TITLE_OR_WORD.fullmatch(words[0]):
            raise _refusal(path, row, "put a space after the colon if a section starts at")
        else:
            sections.setdefault(name, []).append(words)
    return Analogies(sections)


def _word_pairs(path: StrPath, rows: list[Row], places: list[int], width: int | None) -> WordPairs:
    pairs, ratings = [], []
    for row in rows:
        first, second, rating = ("".join(row.cells[place : place + 1]) for place in places)
        if row.title is not None and not NUMBER.fullmatch(rating):
            continue
        is_shifted = width and any(map(NUMBER.fullmatch, row.cells[width:]))
        if not (first and second and NUMBER.fullmatch(rating)) or is_shifted:
            problem = f"expected two words, and a rating in column {places[2] + 1}, not"
            raise _refusal(path, row, problem)
        pairs.append((first, second))
        ratings.append(float(rating.replace(",", ".")))
    return WordPairs(pairs, ratings)


def _refusal(path: StrPath, row: Row, problem: str) -> InputError:
    return InputError(f"{path}, line {row.line}: {problem} {row.text[:80]!r}. {_ADVICE}")
