"""Takes the text out of tables that know their columns: records, frames, Arrow and Parquet."""

import io
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import IO, Any

from w2vjax.corpus.columns import choose_column, place_numbered, places_named
from w2vjax.corpus.documents import SAMPLE_ROWS, peek
from w2vjax.corpus.tokenizers import in_fixed_order
from w2vjax.errors import InputError

_BATCH_ROWS = 1024
_TEXT_TYPE = re.compile(r"(large_)?(string|binary)(_view)?|u?int\d+|null")


def record_texts(records: Iterable[Any], name: str, wanted: str | int | None) -> Iterator[Any]:
    """The text of each record. What is no record is passed on as it is."""
    head, records = peek(records)
    if wanted is not None and head and isinstance(head[0], list | tuple):
        fields = getattr(head[0], "_fields", range(1, len(head[0]) + 1))
        head, records = peek(dict(zip(fields, row, strict=False)) for row in records)
    sample = [row for row in head if isinstance(row, Mapping)]
    keys = list(dict.fromkeys(key for row in sample for key in row))
    if not keys:
        return records

    def first_cells(place: int) -> list[Any]:
        return [row.get(keys[place]) for row in sample]

    if wanted is not None and not (places_named(keys, wanted) or place_numbered(len(keys), wanted)):
        # Records may leave out an empty field, so only the last one shows that a name is wrong.
        found = next((row for row in records if isinstance(row, Mapping) and wanted in row), None)
        keys, records = ([wanted], itertools.chain([found], records)) if found else (keys, records)
    key = keys[choose_column(keys, first_cells, name, wanted)]
    return (row.get(key) if isinstance(row, Mapping) else row for row in records)


def is_frame(source: Any) -> bool:
    has_fields = getattr(getattr(source, "dtype", None), "names", None)
    return bool(has_fields) or hasattr(source, "columns") or isinstance(source, Mapping)


def frame_texts(frame: Any, name: str, wanted: str | int | None) -> Iterable[Any]:
    """One column of a pandas, Polars, Arrow or NumPy table, or of a dict of columns."""
    is_arrow = hasattr(frame, "column_names") and hasattr(frame, "schema")
    if is_arrow or isinstance(frame, Mapping):
        names = list(frame.column_names if is_arrow else frame)
    else:
        names = list(frame.columns if hasattr(frame, "columns") else frame.dtype.names)

    def cells(place: int) -> Iterable[Any]:
        if is_arrow:
            whole, starts = frame.column(place), range(0, len(frame), _BATCH_ROWS)
            return _arrow_cells(whole.type, (whole.slice(start, _BATCH_ROWS) for start in starts))
        # By place, as pandas gives a whole frame for a name that two columns share.
        column = frame.iloc[:, place] if hasattr(frame, "iloc") else frame[names[place]]
        if isinstance(column, str | bytes) or not isinstance(column, Iterable):
            raise InputError(
                f"{name} is read as a dict of columns, but its {names[place]!r:.60} is "
                f"{column!r:.60}. If each value is a document, pass its values()."
            )
        return column.values() if isinstance(column, Mapping) else in_fixed_order(column)

    heads: dict[int, tuple[list[Any], Iterator[Any]]] = {}

    def first_cells(place: int) -> list[Any]:
        heads[place] = peek(cells(place))  # A column may be a generator.
        return heads[place][0]

    if not names:
        return []
    chosen = choose_column(names, first_cells, name, wanted)
    return heads[chosen][1] if heads else cells(chosen)


def parquet_texts(file: IO[bytes], name: str, wanted: str | int | None) -> Iterator[Any]:
    import pyarrow
    import pyarrow.parquet

    def cells(place: int, rows: int) -> Iterator[Any]:
        field = table.schema_arrow.field(place)
        twins_before = names[:place].count(field.name)
        batches = table.iter_batches(rows, columns=[field.name])
        columns = (
            b.column(b.schema.get_all_field_indices(field.name)[twins_before]) for b in batches
        )
        return _arrow_cells(field.type, columns)

    try:
        table = pyarrow.parquet.ParquetFile(file if file.seekable() else io.BytesIO(file.read()))
        if names := table.schema_arrow.names:
            place = choose_column(names, lambda n: peek(cells(n, SAMPLE_ROWS))[0], name, wanted)
            yield from cells(place, _BATCH_ROWS)
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{name} is cut off, damaged or not Parquet ({error}).") from error


def _arrow_cells(kind: Any, batches: Iterable[Any]) -> Iterator[Any]:
    """A column's values. One of another type gives that type unread, which is no document."""
    inner = kind
    while hasattr(inner, "value_type"):  # Lists and dictionaries.
        inner = inner.value_type
    if not _TEXT_TYPE.fullmatch(str(inner)):
        return iter([kind])
    return itertools.chain.from_iterable(batch.to_pylist() for batch in batches)
