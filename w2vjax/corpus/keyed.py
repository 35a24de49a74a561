"""Documents that each keep their place and an id, however few words they have."""

import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from w2vjax.corpus.documents import SAMPLE_ROWS, in_pairs, paired_documents, peek
from w2vjax.corpus.folders import find_files
from w2vjax.corpus.keys import cell_as_key
from w2vjax.corpus.reading import Keying
from w2vjax.corpus.sources import is_name, read_source
from w2vjax.corpus.tables import column_names
from w2vjax.corpus.text import decode_blocks, whole_lines
from w2vjax.corpus.tokenizers import in_fixed_order
from w2vjax.errors import InputError
from w2vjax.storage.files import expanded

Key = str | int


def keyed_documents(
    source: Any, ids: Iterable[Any] | None, reading: Keying, keys: list[Key], skipped: Path | None
) -> Iterator[Any]:
    """Yields each document as a string or tokens, and adds its id to `keys`.

    Without `ids` or `id_column`, that is a dict's key, a file's name, or a number from 0.
    """
    if ids is not None and reading.id_column is not None:
        raise InputError("Give either ids or id_column, not both.")
    if isinstance(ids, str | set | frozenset) or not isinstance(ids, Iterable | None):
        raise InputError(f"ids is a list with an item for each document, not {ids!r:.60}.")
    rows = paired_documents(_rows(source, reading, skipped), "The corpus", reading)
    if ids is not None:
        rows = in_pairs((document for document, _ in rows), ids, "ids")
    are_named = ids is not None or reading.id_column is not None
    for number, (document, cell) in enumerate(rows):
        if isinstance(cell, list | tuple) and len(cell) == 1:  # As gensim's tags are.
            cell = cell[0]
        key = number if cell is None and not are_named else cell_as_key(cell, "id_column")
        if key is None:
            raise InputError(f"Document {number + 1:,} has no id: {document!r:.60}.")
        keys.append(key)
        yield document


def require_distinct(keys: list[Key]) -> None:
    places: dict[Key, int] = {}
    for place, key in enumerate(keys):
        if places.setdefault(key, place) != place:
            raise InputError(
                f"Documents {places[key] + 1:,} and {place + 1:,} both have the id {key!r:.60}, "
                "but each needs its own."
            )


def _rows(source: Any, reading: Keying, skipped: Path | None) -> Iterator[tuple[Any, Any]]:
    """Pairs of a document and its id, which is None if it has none."""
    if isinstance(source, Mapping) and all(isinstance(x, str) for x in source.values()):
        return zip(source.values(), source, strict=True)
    names = source if isinstance(source, list | tuple) else [source]
    if isinstance(source, str) or (names and all(map(is_name, names[:SAMPLE_ROWS]))):
        return _file_rows(names, reading, skipped)
    if isinstance(source, Iterable) and not (column_names(source) or hasattr(source, "read")):
        head, source = peek(in_fixed_order(source))
        if head and getattr(head[0], "_fields", ()) == ("words", "tags"):  # gensim's.
            return map(tuple, source)
    return _part_rows(read_source(source, reading, skipped), reading)


def _file_rows(names: Any, reading: Keying, skipped: Path | None) -> Iterator[tuple[Any, Any]]:
    files: dict[str, Any] = {}
    are_several = len(names) > 1
    for name in names:
        path = expanded(name)
        if os.path.isdir(path) or (not os.path.exists(path) and set(str(name)) & set("*?[")):
            found, are_several = find_files(os.fspath(name), skipped), True
            root = path if path.is_dir() and len(names) == 1 else None
            files |= {(x.relative_to(root) if root else x).as_posix(): x for x in found}
        else:
            files[os.fspath(name)] = name
    per_file = are_several if reading.per_file is None else reading.per_file
    for key, file in files.items():
        yield from _part_rows(read_source(file, reading), reading, key if per_file else None)


def _part_rows(parts: Iterator[Any], reading: Keying, key: str | None = None) -> Iterator[Any]:
    """Plain text gives a document for each line or, with a `key`, one in all."""
    for is_text, run in itertools.groupby(parts, lambda part: isinstance(part, bytes)):
        if not is_text:
            if reading.per_file:
                raise InputError("per_file has no effect on a table, whose rows are documents.")
            yield from run
        elif key is not None:
            yield "".join(decode_blocks(run)), key
        else:
            yield from zip(_lines(run), itertools.repeat(None))


def _lines(blocks: Iterable[bytes]) -> Iterator[str]:
    texts = (text.encode() for text in decode_blocks(blocks))  # They have only line feeds.
    for piece in whole_lines(texts, "The corpus"):
        yield from piece.decode().split("\n")[:-1]
