"""Finds the text in CSV, TSV, JSON Lines, Parquet and other records."""

import collections
import csv
import io
import itertools
import json
import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import IO, Any

import numpy as np

from w2vjax.errors import InputError

_SAMPLE_ROWS = 200
_DELIMITERS = ",\t;|"
_JSON_START = re.compile(r'\s*(\[\s*)?{\s*"[^"\n]*"\s*:|\s*\[\s*"[^"\n]*"\s*[,\]]')
_QUOTED_CELL = re.compile(r'"([^"]|"")*+"')
_TEXT_NAMES = {"text", "body", "content", "sentence", "review", "comment", "abstract", "document"}


def looks_like_json(sample: str) -> bool:
    return bool(_JSON_START.match(sample))


def looks_like_csv(sample: str) -> bool:
    """Whether the first line is a header: several short names, one of them a usual one for text."""
    header = sample.lstrip().partition("\n")[0].partition("\r")[0].lower().replace('"', "")
    names = re.split(f"[{_DELIMITERS}]", header)
    return len(names) > 1 and " " not in header and not _TEXT_NAMES.isdisjoint(names)


def record_texts(records: Iterable[Any], name: str, column: str | None) -> Iterator[Any]:
    """The text of each record. A record that is no mapping is passed on as it is."""
    records = iter(records)
    head = list(itertools.islice(records, _SAMPLE_ROWS))
    column = choose_column([row for row in head if isinstance(row, Mapping)], name, column)
    for record in itertools.chain(head, records):
        yield record.get(column) if isinstance(record, Mapping) else record


def json_lines(lines: Iterable[str], name: str) -> Iterator[Any]:
    for number, line in enumerate(lines, 1):
        try:
            if not line.isspace():
                yield json.loads(line)
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{name}: line {number:,} is not a JSON value ({getattr(error, 'msg', error)}). "
                "JSON Lines has one whole record on each line."
            ) from error


def json_array(lines: Iterable[str], name: str) -> list[Any]:
    try:
        return json.loads("".join(lines))
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{name} is not one JSON array ({error}). If each line is a record, name it .jsonl."
        ) from error


def parquet_texts(file: IO[bytes], name: str, column: str | None) -> Iterator[Any]:
    import pyarrow
    import pyarrow.parquet

    try:
        table = pyarrow.parquet.ParquetFile(file if file.seekable() else io.BytesIO(file.read()))
        for head in itertools.islice(table.iter_batches(_SAMPLE_ROWS), 1):
            column = choose_column(head.to_pylist(), name, column)
            for batch in table.iter_batches(1024, columns=[column]):
                yield from batch.column(0).to_pylist()
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{name} is cut off, damaged or not Parquet ({error}).") from error


def csv_texts(lines: Iterator[str], name: str, column: str | None) -> Iterator[str]:
    csv.field_size_limit(2**31 - 1)
    head = list(itertools.islice(lines, 5 * _SAMPLE_ROWS))
    if head and (hint := re.fullmatch(r"sep=.\n", head[0])):  # Excel's note of the delimiter.
        head[0] = head[0].replace(hint[0], "\n")
    dialect = _find_dialect(head)
    reader = csv.reader(itertools.chain(head, lines), strict=True, **dialect)
    try:
        rows = (row for row in reader if any(row))
        sample = [(reader.line_num, row) for row in itertools.islice(rows, _SAMPLE_ROWS)]
        if not sample:
            return
        names, first = _find_header([row for _, row in sample])
        records = [dict(zip(names, row, strict=False)) for _, row in sample[first:]]
        chosen = choose_column(records or [dict.fromkeys(names)], name, column)
        place = names.index(chosen)
        for line, row in itertools.chain(sample[first:], ((reader.line_num, row) for row in rows)):
            if len(names) == 1:
                yield dialect["delimiter"].join(row)
            elif place >= len(row) or any(row[len(names) :]):
                raise InputError(
                    f"{name}: line {line:,} has {len(row)} cells, but there are {len(names)} "
                    f"columns. Put quotes around text that holds {dialect['delimiter']!r}."
                )
            else:
                yield row[place]
    except csv.Error as error:
        raise InputError(
            f"{name}: line {reader.line_num:,} is not valid CSV ({error}). Look for an unclosed "
            "quote, there or above; a quote inside quoted text must be doubled."
        ) from error


def choose_column(records: Sequence[Mapping[Any, Any]], name: str, column: str | None) -> Any:
    """The column that the user names, or else the only one that can be meant."""
    columns = list(dict.fromkeys(key for record in records for key in record))
    if not columns or column in columns:
        return column
    listing = f"Its columns are {', '.join(map(repr, columns))}"
    matches = [key for key in columns if str(key).strip().lower() == (column or "text").lower()]
    if column is not None and len(matches) != 1:
        raise InputError(f"{name} has no column {column!r}. {listing}.")
    prose = [key for key in columns if any(_is_prose(record.get(key)) for record in records)]
    candidates = matches or prose or columns
    if len(candidates) != 1:
        raise InputError(f"{name}: say which column holds the text with --text_column. {listing}.")
    if column is None and len(columns) > 1:
        logging.getLogger(__name__).info("%s: reading the column %r.", name, candidates[0])
    return candidates[0]


def _is_prose(value: Any) -> bool:
    if isinstance(value, str | bytes):
        return len(value) > 40 or len(value.split()) > 2
    return isinstance(value, list | np.ndarray)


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
