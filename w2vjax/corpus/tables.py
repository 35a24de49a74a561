"""Takes the text out of tables that know their columns: records, frames, Arrow and Parquet.

Where other columns are asked for, each text comes first in a tuple with their cells.
"""

import functools
import io
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import IO, Any

from w2vjax.corpus.columns import choose_columns, places_named
from w2vjax.corpus.documents import peek
from w2vjax.corpus.reading import Parsing
from w2vjax.corpus.tokenizers import in_fixed_order
from w2vjax.errors import InputError

_BATCH_ROWS = 1024
_TEXT_TYPE = re.compile(r"(large_)?(string|binary)(_view)?|u?int\d+|null")
_VALUE_TYPE = re.compile(rf"{_TEXT_TYPE.pattern}|bool|float|double")
_SPELT_TYPE = re.compile(r"(timestamp|date\d+|time\d+|duration|decimal\d+)[\[(].*")


def record_texts(records: Iterable[Any], name: str, parsing: Parsing) -> Iterator[Any]:
    """The text of each record. What is no record is passed on as it is."""
    (head, records), wanted, others = peek(records), parsing.text_column, parsing.other_columns
    if (wanted is not None or others) and head and isinstance(head[0], list | tuple):
        fields = getattr(head[0], "_fields", range(1, len(head[0]) + 1))
        head, records = peek(dict(zip(fields, row, strict=False)) for row in records)
    sample = [row for row in head if isinstance(row, Mapping)]
    if not (keys := list(dict.fromkeys(key for row in sample for key in row))):
        if others and head:
            raise InputError(f"{name} is no table, so --{min(others)} has no effect.")
        return records
    is_absent = wanted is not None and not places_named([*keys, *range(1, len(keys) + 1)], wanted)
    # Records may leave out an empty field, so only the last one shows that a name is wrong.
    later = (row for row in records if isinstance(row, Mapping) and wanted in row)
    if is_absent and (found := next(later, None)):
        keys, records = [*keys, wanted], itertools.chain([found], records)
    places = choose_columns(keys, lambda n: (row.get(keys[n]) for row in sample), name, parsing)
    key, chosen = keys[places[0]], [keys[place] for place in places]
    if others:
        rows = (row if isinstance(row, Mapping) else {key: row} for row in records)
        return (tuple(map(row.get, chosen)) for row in rows)
    return (row.get(key) if isinstance(row, (dict, Mapping)) else row for row in records)


def column_names(source: Any) -> list[Any]:
    """Those of a pandas, Polars, Arrow or NumPy table, or of a dict of columns, or else none."""
    if hasattr(source, "columns") or isinstance(source, Mapping):
        return list(getattr(source, "column_names", getattr(source, "columns", source)))
    return list(getattr(getattr(source, "dtype", None), "names", None) or [])


def frame_texts(frame: Any, name: str, parsing: Parsing) -> Iterator[Any]:
    names = column_names(frame)

    def cells(place: int) -> Iterable[Any]:
        if hasattr(frame, "column_names") and hasattr(frame, "schema"):
            whole, starts = frame.column(place), range(0, len(frame), _BATCH_ROWS)
            batches = (whole.slice(start, _BATCH_ROWS) for start in starts)
            return _arrow_cells(whole.type, batches, parsing)
        # By place, as pandas gives a whole frame for a name that two columns share.
        column = frame.iloc[:, place] if hasattr(frame, "iloc") else frame[names[place]]
        if isinstance(column, str | bytes) or not isinstance(column, Iterable):
            raise InputError(
                f"{name} is read as a dict of columns, but its {names[place]!r:.60} is "
                f"{column!r:.60}. If each value is a document, pass its values()."
            )
        return column.values() if isinstance(column, Mapping) else in_fixed_order(column)

    return _text_cells(names, cells, name, parsing)


def parquet_texts(file: IO[bytes], name: str, parsing: Parsing) -> Iterator[Any]:
    import pyarrow
    import pyarrow.parquet

    def cells(place: int) -> Iterator[Any]:
        field = table.schema_arrow.field(place)
        twins_before = table.schema_arrow.names[:place].count(field.name)
        batches = table.iter_batches(_BATCH_ROWS, columns=[field.name])
        columns = (b[b.schema.get_all_field_indices(field.name)[twins_before]] for b in batches)
        return _arrow_cells(field.type, columns, parsing)

    try:
        table = pyarrow.parquet.ParquetFile(file if file.seekable() else io.BytesIO(file.read()))
        if table.metadata.num_rows:
            yield from _text_cells(table.schema_arrow.names, cells, name, parsing)
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{name} is cut off, damaged or not Parquet ({error}).") from error


def _text_cells(
    names: list[Any], cells: Callable[[int], Iterable[Any]], name: str, parsing: Parsing
) -> Iterator[Any]:
    peeked = functools.cache(lambda place: peek(cells(place)))  # A column may be a generator.
    places = choose_columns(names, lambda place: peeked(place)[0], name, parsing)
    columns = [peeked(place)[1] for place in places]
    return _rows(columns, name) if parsing.other_columns else columns[0]


def _rows(columns: list[Iterator[Any]], name: str) -> Iterator[tuple[Any, ...]]:
    for row in itertools.zip_longest(*columns, fillvalue=columns):
        if any(cell is columns for cell in row):
            raise InputError(f"{name} has columns of different lengths.")
        yield row


def _arrow_cells(kind: Any, batches: Iterable[Any], parsing: Parsing) -> Iterator[Any]:
    """A column's values. One of another type gives that type unread, which is no document."""
    inner = kind
    while hasattr(inner, "value_type"):  # Lists and dictionaries.
        inner = inner.value_type
    if parsing.other_columns and _SPELT_TYPE.fullmatch(str(kind)):  # Python has no nanoseconds.
        batches = (batch.cast("string") for batch in batches)
    elif not (_VALUE_TYPE if parsing.other_columns else _TEXT_TYPE).fullmatch(str(inner)):
        return iter([kind])
    return itertools.chain.from_iterable(batch.to_pylist() for batch in batches)
