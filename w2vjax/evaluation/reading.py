"""Reads analogy questions and rated word pairs from the files in which they circulate."""

import csv
import dataclasses
import io
import re
from pathlib import Path

from w2vjax.errors import InputError
from w2vjax.files import StrPath, open_binary

# A decimal comma can only reach a cell where commas do not separate, or in quotes.
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_BROKEN_RATING = re.compile(r"-?(nan|inf|infinity|n/?a|null|none|#.*|.*\d\W\d.*|\W*)", re.I)
_LINES_SAMPLED = 50

Row = tuple[int, list[str]]  # A line's number and its cells.


@dataclasses.dataclass(frozen=True)
class Analogies:
    """By section, questions `(a, b, c, d)` that read "a is to b as c is to d"."""

    sections: dict[str, list[list[str]]]


@dataclasses.dataclass(frozen=True)
class WordPairs:
    """Pairs of words, and how alike people rated each."""

    pairs: list[tuple[str, str]]
    ratings: list[float]


def read_set(path: StrPath) -> Analogies | WordPairs:
    """Reads either kind of file. Analogies have `: section` lines, or four words a line."""
    rows = _read_rows(Path(path))
    if not rows:
        raise InputError(f"{path} holds no analogies or word pairs.")
    has_sections = any(_is_section(cells) for _, cells in rows)
    if has_sections or all(len(cells) == 4 and not _has_rating(cells) for _, cells in rows):
        return _analogies(path, rows)
    return _word_pairs(path, rows)


def _read_rows(path: Path) -> list[Row]:
    try:
        with io.TextIOWrapper(open_binary(path), "utf-8-sig") as file:
            lines = [(number, line.strip(" \n")) for number, line in enumerate(file, 1)]
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text ({error.reason}). Save it as UTF-8.") from error
    lines = [(number, line) for number, line in lines if line and not line.startswith("#")]
    sample = [line for _, line in lines[-_LINES_SAMPLED:]]
    separators = (
        s for s in "\t;|," if 2 * sum(line.count(s) >= 2 for line in sample) > len(sample)
    )
    separator = next(separators, None)
    rows = [(number, _split(line, separator)) for number, line in lines]
    return [(number, cells) for number, cells in rows if cells and not cells[0].startswith("#")]


def _split(line: str, separator: str | None) -> list[str]:
    if separator is None or separator not in line:
        return line.split()
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # An enormous cell; the row is then refused with its line number.
        return [line]
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_section(cells: list[str]) -> bool:
    return cells[0].startswith(":") and len(cells) < 4 and not _has_rating(cells)


def _has_rating(cells: list[str]) -> bool:
    return any(map(_NUMBER.fullmatch, cells[2:]))


def _analogies(path: StrPath, rows: list[Row]) -> Analogies:
    sections: dict[str, list[list[str]]] = {}
    name = "all"
    for number, cells in rows:
        if _is_section(cells):
            name = " ".join(cells).lstrip(": ")
        elif len(cells) == 4 and all(cells):
            sections.setdefault(name, []).append(cells)
        else:
            raise InputError(
                f"{path}, line {number}: an analogy needs four words, not {_quoted(cells)}."
            )
    return Analogies(sections)


def _word_pairs(path: StrPath, rows: list[Row]) -> WordPairs:
    first = next((place for place, (_, cells) in enumerate(rows) if _has_rating(cells)), None)
    if first is None:
        raise InputError(
            f"{path}, line {rows[0][0]}: expected two words and a rating, or the four words of an "
            f"analogy, not {_quoted(rows[0][1])}."
        )
    word, rating = _columns([cells for _, cells in rows[first:]])
    # What comes before is a title or a header, unless it is a pair whose rating is broken.
    before = rows[first - 1][1] if first else []
    is_pair = len(before) >= word + 2 and _BROKEN_RATING.fullmatch("".join(before[rating:][:1]))
    rows = rows[first - bool(is_pair) :]
    for number, cells in rows:
        has_words = len(cells) > rating and all(cells[word : word + 2])
        if not has_words or not _NUMBER.fullmatch(cells[rating]):
            raise InputError(
                f"{path}, line {number}: expected two words, and a rating in column {rating + 1}, "
                f"not {_quoted(cells)}."
            )
    return WordPairs(
        pairs=[(cells[word], cells[word + 1]) for _, cells in rows],
        ratings=[float(cells[rating].replace(",", ".")) for _, cells in rows],
    )


def _columns(table: list[list[str]]) -> tuple[int, int]:
    """The column of the first word, after any row numbers, and the first one of numbers beyond."""
    first_row = table[0]
    is_numbered = len(first_row) > 3 and all(not row[0] or row[0].isdigit() for row in table)
    word = int(is_numbered and not _NUMBER.fullmatch(first_row[2]))
    columns = range(word + 2, len(first_row))
    return word, next(column for column in columns if _NUMBER.fullmatch(first_row[column]))


def _quoted(cells: list[str]) -> str:
    return repr(" ".join(cells)[:80])
