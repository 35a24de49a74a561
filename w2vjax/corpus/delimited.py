"""Finds the text in CSV and TSV files, as programs and spreadsheets write them."""

import collections
import csv
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any

from w2vjax.corpus.tables import SAMPLE_ROWS, choose_column
from w2vjax.errors import InputError

_DELIMITERS = ",\t;|"
_QUOTED_CELL = re.compile(r'"([^"]|"")*+"')
_TEXT_NAMES = {"text", "body", "content", "sentence", "review", "comment", "abstract", "document"}


def looks_like_csv(sample: str) -> bool:
    """Whether the first line is a header: several short names, one of them a usual one for text."""
    header = sample.lstrip().partition("\n")[0].partition("\r")[0].lower().replace('"', "")
    names = re.split(f"[{_DELIMITERS}]", header)
    return len(names) > 1 and " " not in header and not _TEXT_NAMES.isdisjoint(names)


def csv_texts(lines: Iterator[str], name: str, column: str | None) -> Iterator[str]:
    csv.field_size_limit(2**31 - 1)
    head = list(itertools.islice(lines, 5 * SAMPLE_ROWS))
    if head and re.fullmatch(r"sep=.\n", head[0]):  # Excel's note of the delimiter.
        head[0] = "\n"
    dialect = _find_dialect(head)
    rows = _numbered_rows(itertools.chain(head, lines), name, dialect)
    if not (sample := list(itertools.islice(rows, SAMPLE_ROWS))):
        return
    names, first = _find_header([row for _, row in sample])
    records = [dict(zip(names, row, strict=False)) for _, row in sample[first:]]
    place = names.index(choose_column([dict.fromkeys(names), *records], name, column))
    for line, row in itertools.chain(sample[first:], rows):
        if len(names) == 1:
            yield dialect["delimiter"].join(row)
        elif place < len(row) and not any(row[len(names) :]):
            yield row[place]
        else:
            raise InputError(
                f"{name}: line {line:,} has {len(row)} cells, but there are {len(names)} columns. "
                f"Put quotes around text that holds {dialect['delimiter']!r} or a line break."
            )


def _numbered_rows(
    lines: Iterable[str], name: str, dialect: dict[str, Any]
) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, each with the line on which it starts."""
    reader = csv.reader(lines, strict=True, **dialect)
    line = 1
    try:
        for row in reader:
            if any(row):
                yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{name}: line {line:,} is not valid CSV ({error}). Look for an unclosed quote; "
            "a quote inside quoted text must be doubled."
        ) from error


def _find_dialect(lines: list[str]) -> dict[str, Any]:
    """The delimiter that gives most rows the first rows' width. csv.Sniffer fails on prose."""

    def regularity(delimiter: str) -> tuple[int, int]:
        widths = [len(row) for row in csv.reader(lines, delimiter=delimiter) if row]
        width, rows = max(
            collections.Counter(widths).items(), key=lambda n: n[::-1], default=(1, 0)
        )
        return (rows if width > 1 else 0), widths[:1] == [width]

    delimiter = max(_DELIMITERS, key=regularity)
    quoting = csv.QUOTE_NONE if delimiter == "\t" and _has_bare_quotes(lines) else csv.QUOTE_MINIMAL
    return {"delimiter": delimiter, "quoting": quoting, "skipinitialspace": True}


def _has_bare_quotes(lines: list[str]) -> bool:
    """Spreadsheets quote the cells of a TSV file as in CSV. Most programs quote nothing."""
    rows = [line.rstrip("\n").split("\t") for line in lines if line.strip()]
    opening = [cell for row in rows for cell in row if cell.startswith('"')]
    is_regular = len(set(map(len, rows))) == 1
    return not opening or (is_regular and not all(map(_QUOTED_CELL.fullmatch, opening)))


def _find_header(rows: list[list[str]]) -> tuple[list[str], int]:
    """The columns' names, and the first row of data. With no header, the names are numbers."""
    if [cell.strip().lower() in _TEXT_NAMES for cell in rows[0]] == [True]:
        return rows[0], 1
    width = collections.Counter(map(len, rows)).most_common(1)[0][0]
    # A title or comment above the table fills only its first cell.
    start = next((n for n, row in enumerate(rows[:10]) if width > 1 and any(row[1:])), 0)
    names = [cell.strip() for cell in rows[start]]
    if any(len(name) > 40 or len(name.split()) > 4 or name.isdigit() for name in names):
        return [str(number + 1) for number in range(width)], start
    return names, start + 1
