"""Turns whatever a user calls a corpus into one stream of parts, reading it once."""

import glob
import io
import itertools
import logging
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np

from w2vjax.corpus import delimited, tables, tfds
from w2vjax.corpus.corpus import is_saved_corpus
from w2vjax.corpus.reading import Reading
from w2vjax.corpus.screening import SAMPLE_SIZE, refuse_binary, screen
from w2vjax.corpus.text import Part, read_lines, read_pieces, undecodable
from w2vjax.downloads import download
from w2vjax.errors import InputError
from w2vjax.files import content_suffix, open_binary

DEMO = Path(__file__).parents[1] / "data" / "demo.txt.xz"
TEXT8_URL = "https://mattmahoney.net/dc/text8.zip"
TEXT8_SHA256 = "a6640522afe85d1963ad56c05b0ede0a0c000dddc9671758a6cc09b7a38e5232"

_FILE_NAME = re.compile(r"\S+\.(txt|csv|tsv|jsonl?|parquet|gz|bz2|xz|zst|zip)", re.I)
_LOOKAHEAD = 100


def read_source(source: Any, reading: Reading) -> Iterator[Part]:
    if isinstance(source, str | os.PathLike):
        return _read_named(source, reading)
    if tfds.is_data_source(source):
        return _read_records(tfds.records(source), "The TFDS data source", reading)
    if hasattr(source, "columns") or isinstance(source, Mapping):
        source = _column_of(source, reading.text_column)
    elif isinstance(source, io.BufferedIOBase):
        return _read_stream(source, "The file", "", reading)  # type: ignore[arg-type]
    if isinstance(source, bytes) or not isinstance(source, Iterable):
        raise InputError(f"A corpus is a path or an iterable of documents, not {source!r:.60}.")

    head, items = _peek(source, _LOOKAHEAD)
    if head and all(map(_is_name, head)):
        return itertools.chain.from_iterable(_read_named(name, reading) for name in items)
    if head and isinstance(head[0], Mapping):
        return _read_records(items, "The corpus", reading)
    return _read_documents(items, "The corpus", reading)


def _peek(items: Iterable[Any], count: int) -> tuple[list[Any], Iterator[Any]]:
    """The first items, and all of them. It stops at a token list, which a generator may reuse."""
    head, items = [], iter(items)
    for item in itertools.islice(items, count):
        head.append(item)
        if isinstance(item, Iterable) and not isinstance(item, str):
            break
    return head, itertools.chain(head, items)


def _is_name(item: Any) -> bool:
    """Whether an item of a list names a source. Training on file names is never what is meant."""
    if not isinstance(item, str):
        return isinstance(item, os.PathLike)
    is_special = item in ("demo", "text8", "-") or item.startswith(tfds.PREFIX)
    # Unlike Path.exists, this accepts any text.
    return is_special or bool(_FILE_NAME.fullmatch(item)) or os.path.exists(item)


def _column_of(table: Any, column: str | None) -> Any:
    """One column of a pandas, Polars or Arrow table. Iterating the table would give its names."""
    names = list(getattr(table, "column_names", getattr(table, "columns", table)))
    return table[tables.choose_column([dict.fromkeys(names)], "The table", column)]


def _read_named(source: str | os.PathLike[str], reading: Reading) -> Iterator[Part]:
    name = os.fspath(source)
    if name == "-":
        yield from _read_stream(sys.stdin.buffer, "Standard input", "", reading)
    elif name.startswith(tfds.PREFIX):
        yield from _read_records(tfds.records(tfds.load(name)), name, reading)
    else:
        for path in _find_files(source):
            with open_binary(path) as file:
                yield from _read_stream(file, str(path), content_suffix(path), reading)


def _find_files(source: str | os.PathLike[str]) -> list[Path]:
    name = os.path.expanduser(source)
    if source == "demo" and not Path(name).is_file():
        return [DEMO]
    if source == "text8" and not Path(name).is_file():
        return [download(TEXT8_URL, TEXT8_SHA256, "text8.zip")]
    matches = [name] if os.path.exists(name) else glob.glob(name, recursive=True)
    if not matches:
        raise InputError(f"{name!r:.200}: there is no such file or folder, and no file matches it.")
    # A pattern with ** matches a folder and its files too.
    files = sorted({file for match in matches for file in _files_under(Path(match))})
    if not files:
        raise InputError(f"{name} holds no files.")
    return files


def _files_under(path: Path) -> Iterator[Path]:
    if is_saved_corpus(path):
        raise InputError(f"{path} is an encoded corpus, which can only be read on its own.")
    if not path.is_dir():
        yield path
        return
    for entry in path.iterdir():
        is_clutter = entry.name.startswith(".") or entry.name in ("__MACOSX", "Thumbs.db")
        is_loop = entry.is_symlink() and path.resolve().is_relative_to(entry.resolve())
        if not is_clutter and not is_loop:
            yield from _files_under(entry)


def _read_stream(file: IO[bytes], name: str, suffix: str, reading: Reading) -> Iterator[Part]:
    """Goes by the suffix or, where that says nothing, by how the text starts."""
    column = reading.text_column
    if suffix in (".parquet", ".pq"):
        return _read_documents(tables.parquet_texts(file, name, column), name, reading)
    pieces = read_pieces(file, name, reading.encoding)
    first = next(pieces)
    sample = first[:SAMPLE_SIZE].decode(errors="ignore")
    refuse_binary(sample, name, reading.encoding)
    pieces = itertools.chain([first], pieces)

    if suffix in (".json", ".jsonl", ".ndjson") or tables.looks_like_json(sample):
        is_array = suffix not in (".jsonl", ".ndjson") and sample.lstrip().startswith("[")
        parse = tables.json_array if is_array else tables.json_lines
        return _read_records(parse(read_lines(pieces), name), name, reading)
    if suffix in (".csv", ".tsv") or column is not None or delimited.looks_like_csv(sample):
        texts = delimited.csv_texts(read_lines(pieces), name, column)
        return _read_documents(texts, name, reading)
    screen(sample, name, reading, suffix)
    return pieces


def _read_records(records: Iterable[Any], name: str, reading: Reading) -> Iterator[Part]:
    return _read_documents(tables.record_texts(records, name, reading.text_column), name, reading)


def _read_documents(items: Iterable[Any], name: str, reading: Reading) -> Iterator[Part]:
    head, documents = _peek(_as_documents(items, name, reading.encoding), _LOOKAHEAD)
    sample = "\n".join(text[:SAMPLE_SIZE] for text in head if isinstance(text, str))
    screen(sample[:SAMPLE_SIZE], name, reading)
    return documents


def _as_documents(items: Iterable[Any], name: str, encoding: str) -> Iterator[Part]:
    missing = 0
    for number, item in enumerate(items, 1):
        if isinstance(item, (str, list, tuple)):
            yield item
        elif (document := _as_document(item, f"{name}: document {number:,}", encoding)) is None:
            missing += 1
        else:
            yield document
    if missing:
        logging.getLogger(__name__).warning("%s: documents with no text: %d.", name, missing)


def _as_document(item: Any, place: str, encoding: str) -> Part | None:
    if isinstance(item, np.ndarray | np.generic):
        item = item.tolist()
    elif hasattr(item, "as_py"):  # An Arrow scalar.
        item = item.as_py()
    if isinstance(item, bytes):
        try:
            return item.decode(encoding)
        except UnicodeError as error:
            raise undecodable(place, error, encoding) from error
    if isinstance(item, Iterable) and not isinstance(item, Mapping):
        return item
    if repr(item) in ("None", "nan", "<NA>"):  # Missing values, without importing pandas.
        return None
    raise InputError(f"{place} is {item!r:.60}, but a document is a string or a list of tokens.")
