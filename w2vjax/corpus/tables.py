"""Finds the text in records: JSON Lines, Parquet, and any stream of mappings."""

import io
import itertools
import json
import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import IO, Any

import numpy as np

from w2vjax.errors import InputError

SAMPLE_ROWS = 200
_JSON_START = re.compile(r'\s*(\[\s*)?{\s*"[^"\n]*"\s*:|\s*\[\s*"[^"\n]*"\s*[,\]]')


def looks_like_json(sample: str) -> bool:
    return bool(_JSON_START.match(sample))


def record_texts(records: Iterable[Any], name: str, column: str | None) -> Iterator[Any]:
    """The text of each record. A record that is no mapping is passed on as it is."""
    records = iter(records)
    head = list(itertools.islice(records, SAMPLE_ROWS))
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
        for head in itertools.islice(table.iter_batches(SAMPLE_ROWS), 1):
            column = choose_column(head.to_pylist(), name, column)
            for batch in table.iter_batches(1024, columns=[column]):
                yield from batch.column(0).to_pylist()
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{name} is cut off, damaged or not Parquet ({error}).") from error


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
