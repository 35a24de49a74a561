"""Takes the text out of CSV and TSV files, as programs and spreadsheets write them."""

import collections
import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any

from w2vjax.corpus.columns import choose_column, places_named
from w2vjax.corpus.documents import peek
from w2vjax.corpus.header import count_header_rows
from w2vjax.corpus.reading import Reading
from w2vjax.corpus.text import check_record_size
from w2vjax.errors import InputError

_DELIMITERS = "\t,;|"
_NO_DELIMITER = "\uffff"  # For a single column. Unicode keeps it out of text.
_SAMPLE_LINES = 1000
_QUOTED_CELL = re.compile(r'"([^"]|"")*+"')
_TEXT_NAMES = {"text", "body", "content", "sentence", "review", "comment", "abstract", "document"}
_OR_TEXT = "If the file is no table, give --corpus_format=text."


def looks_like_csv(sample: str) -> bool:
    """Whether a header with a usual name for text stands above lines with its delimiter."""
    header, *lines = sample.lower().replace('"', "").strip().splitlines()[:3] or [""]
    return " " not in header and any(
        _TEXT_NAMES.intersection(header.split(delimiter))
        and all(delimiter in line for line in [header, *lines[:1]])
        for delimiter in _DELIMITERS
    )


def csv_texts(blocks: Iterator[str], name: str, is_tsv: bool, reading: Reading) -> Iterator[str]:
    csv.field_size_limit(2**31 - 1)  # `_rows` has the limit, for a whole row.
    first, delimiter = next(blocks), reading.delimiter
    if note := re.match(r"sep=(.)(?=\n)", first):  # Excel's.
        first, delimiter = first[note.end() :], delimiter or note[1]
    lines = list(itertools.islice(io.StringIO(first), _SAMPLE_LINES))
    delimiter = delimiter or _find_delimiter(lines, name, is_tsv, reading)
    has_quotes = reading.quoting
    if has_quotes is None:
        has_quotes = delimiter != "\t" or _quotes_cells(lines)
    quoting = csv.QUOTE_MINIMAL if has_quotes else csv.QUOTE_NONE
    rows = _rows(itertools.chain([first], blocks), name, delimiter=delimiter, quoting=quoting)

    sample, rows = peek(rows)
    if not sample:
        return
    width = _commonest_width(row for _, row in sample)[0]
    if reading.header_lines is None:
        count = count_header_rows(sample, width, name, reading.text_column)
    else:
        count = sum(line <= reading.header_lines for line, _ in sample)
    names = _names([row for _, row in sample[:count]], width, reading.text_column)

    def first_cells(place: int) -> list[str]:
        return [row[place] for _, row in sample[count:] if place < len(row)]

    try:
        place = choose_column(names, first_cells, name, reading.text_column)
    except InputError as error:
        raise InputError(
            f"{error} If they are wrong, give --delimiter or --header_lines. {_OR_TEXT}"
        ) from None
    width, last_header_line = len(names), reading.header_lines or 0
    for line, row in itertools.islice(rows, count, None):
        if line <= last_header_line:
            continue
        if place >= len(row) or (len(row) > width and "".join(row[width:]).strip()):
            raise InputError(
                f"{name}: line {line:,} has {len(row)} cells, but there are {width} columns. Put "
                f"quotes around text that holds {delimiter!r} or a line break, or say how the file "
                f"is written with --delimiter, --quoting or --header_lines. {_OR_TEXT}"
            )
        yield row[place]


def _rows(blocks: Iterable[str], name: str, **dialect: Any) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, each with the line on which it starts."""
    line = 1

    def whole_lines() -> Iterator[Iterable[str]]:
        rest, size = "", 0
        for block in blocks:
            line_before = line
            lines, end, rest = (rest + block).rpartition("\n")
            yield io.StringIO(lines + end)
            size = size + len(block) if line == line_before else 0
            check_record_size(size, name, line)
        yield [rest]

    lines = itertools.chain.from_iterable(whole_lines())
    reader = csv.reader(lines, strict=True, skipinitialspace=True, **dialect)
    try:
        for row in reader:
            if any(row):
                yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{name}: line {line:,} is not valid CSV ({error}). Look for an unclosed quote; a "
            "quote inside quoted text must be doubled. If quotes are just text, give --noquoting."
        ) from error


def _find_delimiter(lines: list[str], name: str, is_tsv: bool, reading: Reading) -> str:
    """The one that splits most rows into equally many cells. csv.Sniffer fails on prose."""
    lines = [line for line in lines if line.strip()]
    if not lines or places_named([lines[0].strip('"\n')], reading.text_column or "text"):
        return _NO_DELIMITER
    quoting: Any = csv.QUOTE_NONE if reading.quoting is False else csv.QUOTE_MINIMAL
    splits = {}
    for delimiter in _DELIMITERS:
        rows = list(csv.reader(lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True))
        if 2 * len(split := [row for row in rows if len(row) > 1]) >= len(rows):
            splits[delimiter] = split
    if not splits or (is_tsv and "\t" in splits):  # Commas in its text may be regular too.
        return "\t" if splits else _NO_DELIMITER
    regular = {delimiter: _commonest_width(rows)[1] for delimiter, rows in splits.items()}
    best, *tied = [key for key, count in regular.items() if count == max(regular.values())]
    is_punctuation = regular[best] < len(splits[best]) and all(
        line.count(best) == line.count(f"{best} ") for line in lines
    )
    if tied or is_punctuation:
        raise InputError(
            f"{name} may be separated by {' or '.join(map(repr, [best, *tied]))}. If it is, say "
            f"so with --delimiter. {_OR_TEXT}"
        )
    return best


def _commonest_width(rows: Iterable[list[str]]) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it."""
    return max(collections.Counter(map(len, rows)).items(), key=lambda pair: pair[::-1])


def _quotes_cells(lines: list[str]) -> bool:
    """Spreadsheets quote the cells of a TSV file as in CSV. Most programs quote nothing."""
    rows = [line.rstrip("\n").split("\t") for line in lines if line.strip()]
    opening = [cell for row in rows for cell in row if cell.startswith('"')]
    is_regular = len(set(map(len, rows))) == 1
    return bool(opening) and (not is_regular or all(map(_QUOTED_CELL.fullmatch, opening)))


def _names(header: list[list[str]], width: int, wanted: str | int | None) -> list[str]:
    """The header's row with the wanted name, or else its last that is no title, or else numbers."""
    rows = [row for row in header if len(row) > 1 or width == 1]
    named = [row for row in rows if places_named(row, "text" if wanted is None else wanted)]
    return (named or rows or [[str(place + 1) for place in range(width)]])[-1]
