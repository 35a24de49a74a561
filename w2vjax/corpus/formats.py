"""Tells a file's format, and reads it as that."""

import itertools
from collections.abc import Iterator
from typing import IO, Any

from w2vjax.corpus import delimited, json_values, tables
from w2vjax.corpus.documents import SAMPLE_ROWS, read_documents
from w2vjax.corpus.labels import PREFIX
from w2vjax.corpus.reading import CSV_SETTINGS, Keying, Labelling, Reading
from w2vjax.corpus.screening import SAMPLE_SIZE, screen_bytes, screen_spacing, screen_text
from w2vjax.corpus.stored_lists import are_stored_lists
from w2vjax.corpus.text import Part, cut_between_words, decode_blocks, read_utf8
from w2vjax.corpus.wikiextractor import is_wikiextractor, without_markup
from w2vjax.errors import InputError

_FORMATS = {f".{name}": name for name in ("csv", "tsv", "jsonl", "json", "parquet")}
_FORMATS |= {".ndjson": "jsonl", ".pq": "parquet"}


def read_file(file: IO[Any], name: str, suffix: str, reading: Reading) -> Iterator[Part]:
    """Goes by the settings, or else by the suffix, or else by how the text starts."""
    file_format = reading.corpus_format or _FORMATS.get(suffix)
    if file_format == "parquet":
        return read_documents(tables.parquet_texts(file, name, reading), name, reading)
    blocks = read_utf8(file, name, reading.encoding)
    first = next(blocks)
    blocks = itertools.chain([first], blocks)
    sample = first[:SAMPLE_SIZE].decode(errors="ignore")
    screen_bytes(sample, name, reading)

    if isinstance(reading, Labelling) and reading.label_column is None and PREFIX in sample:
        file_format = reading.corpus_format or "text"  # Such lines are often in a .csv or .tsv.
    file_format = file_format or _format_of(sample, reading)
    if file_format in ("json", "jsonl"):
        values = json_values.json_values(decode_blocks(blocks), name, sample, file_format)
        return read_documents(tables.record_texts(values, name, reading), name, reading)
    if file_format in ("csv", "tsv"):
        texts = delimited.csv_texts(decode_blocks(blocks), name, reading)
        return read_documents(texts, name, reading)
    pieces = cut_between_words(blocks, name)
    if file_format == "lists":
        lines = (line.decode() for piece in pieces for line in piece.splitlines())
        return read_documents(lines, name, reading)
    if file_format == "wikiextractor":
        screen_spacing(without_markup(sample.encode()).decode(), name, reading)
        pieces = map(without_markup, pieces)
    else:
        screen_text(sample, name, reading, suffix)
        if isinstance(reading, Keying):  # Every line counts, so none is added or left out.
            return blocks
    return itertools.dropwhile(bytes.isspace, pieces)  # An empty file is neither text nor tokens.


def _format_of(sample: str, reading: Reading) -> str:
    if any(getattr(reading, setting) is not None for setting in CSV_SETTINGS):
        return "csv"
    if is_wikiextractor(sample) and not reading.other_columns:
        if reading.text_column is not None:
            raise InputError("text_column has no effect on WikiExtractor's <doc> files.")
        return "wikiextractor"
    lines = list(filter(None, sample.splitlines()[:SAMPLE_ROWS]))
    if json_values.looks_like_json(sample):
        return "jsonl" if len(lines) > 1 and lines[0].endswith("]") else "json"
    if reading.text_column is not None or reading.other_columns or delimited.looks_like_csv(sample):
        return "csv"
    return "lists" if sample.lstrip()[:1] in "[({" and are_stored_lists(lines) else "text"
