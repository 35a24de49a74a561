"""word2vec's text and binary files, and GloVe's, which are the text ones without a header."""

import codecs
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from w2vjax.errors import InputError
from w2vjax.threads import in_order
from w2vjax.vectors import binary_rows, text_rows
from w2vjax.vectors.lines import line_pieces
from w2vjax.vectors.reader import (
    CONTROL,
    PIECE_BYTES,
    Batch,
    Loading,
    RowError,
    check_vector_size,
    flag,
    is_number,
    is_utf8,
    quoted,
    read_blocks,
)
from w2vjax.vectors.text_rows import comma_advice, fields, trailing_numbers
from w2vjax.vectors.vectors import Vectors

_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?\s*+(\d{1,30})[ \t]+(\d{1,30})[ \t\r]*+(?:\n|\Z)")
_WHOLE_NUMBER = re.compile(rb"-?\d+")
_SAMPLE_BYTES = 2**16


def read_batches(path: Path, file: BinaryIO, options: Loading) -> Iterator[Batch]:
    """Reads any of the three formats. Their first lines tell them apart, unless options do."""
    head = file.read(PIECE_BYTES)
    header = None if options.no_header else _HEADER.match(head)
    body = head[header.end() :] if header else head
    blocks = itertools.chain(filter(None, [body]), read_blocks(file))
    if not header:
        return _without_header(path, blocks, options)
    if options.no_header is None and int(header[2]) == 1 and _HEADER.match(body):
        raise InputError(
            f"{path} starts with {quoted(header[0])}, which could be a header or a key and one "
            f"number. Pass {flag('no_header', False)} or {flag('no_header', True)}."
        )
    size = options.vector_size or int(header[2])
    check_vector_size(path, size)
    lines = _sample(body)
    if _is_binary(lines, size, options) if options.binary is None else options.binary:
        batches = binary_rows.read_batches(path, blocks, size, options)
        advice = (
            f"For numbers that are not {options.binary_type} pass {flag('binary_type')}, for "
            f"another size {flag('vector_size')}, and for text {flag('binary', False)}."
        )
    elif len(lines) > 1 and all(_is_bare(fields(line, options), size) for line in lines):
        raise InputError(
            f"{path} holds {size:,} numbers a row but no keys. Start each line with its key. If "
            f"the first column does hold the keys, give the true size with {flag('vector_size')}."
        )
    else:
        line = header[0].count(b"\n") + 1
        batches = text_rows.read_batches(path, line_pieces(path, blocks), size, line, options)
        advice = (
            f"If the file is binary pass {flag('binary', True)}, and if its first line is a "
            f"vector {flag('no_header', True)}."
        )
    return _counted(path, batches, int(header[1]), advice)


def write_text(vectors: Vectors, file: BinaryIO, header: bool) -> None:
    from w2vjax.vectors.decimals import format_rows

    def lines(batch: Batch) -> bytes:
        keys, rows = batch
        return b"".join(map(b"%b %b\n".__mod__, zip(keys, format_rows(rows, b" "), strict=True)))

    if header:
        file.write(b"%d %d\n" % vectors.vectors.shape)
    file.writelines(in_order(lines, as_batches(vectors)))


def write_binary(vectors: Vectors, file: BinaryIO) -> None:
    file.write(b"%d %d\n" % vectors.vectors.shape)
    for keys, rows in as_batches(vectors):
        records = rows.view(f"V{rows[0].nbytes}").ravel().tolist()
        file.write(b"".join(map(b"%b %b\n".__mod__, zip(keys, records, strict=True))))


def as_batches(vectors: Vectors) -> Iterator[Batch]:
    step = max(1, PIECE_BYTES // 16 // vectors.vector_size)
    for start in range(0, len(vectors), step):
        keys = [str(key).encode() for key in vectors.index_to_key[start : start + step]]
        yield keys, np.ascontiguousarray(vectors.vectors[start : start + step])


def _sample(text: bytes) -> list[bytes]:
    """The first lines that are not blank."""
    end = text.find(b"\n", len(text) - len(text.lstrip()) + _SAMPLE_BYTES)
    return [line for line in (text if end < 0 else text[:end]).split(b"\n") if line.strip()]


def _is_binary(lines: list[bytes], size: int, options: Loading) -> bool:
    """Whether most lines are no rows of text, and bytes that are not text follow some key."""
    rows = sum(trailing_numbers(fields(line, options)[-4:]) >= min(size, 3) for line in lines)
    values = b"\n".join(line.partition(b" ")[2] or line for line in lines)
    return 2 * rows < len(lines) and bool(CONTROL.search(values) or not is_utf8(values))


def _is_bare(row: list[bytes], size: int) -> bool:
    return len(row) == size and is_number(row[0])


def _without_header(path: Path, blocks: Iterable[bytes], options: Loading) -> Iterator[Batch]:
    if options.no_header is False or (options.binary and not options.vector_size):
        raise InputError(
            f"{path} does not start with a header such as '400000 300'. Without one, pass "
            f"{flag('no_header', True)}, and for a binary file also {flag('vector_size')}."
        )
    if size := options.vector_size:
        check_vector_size(path, size)
    if size and options.binary:
        return binary_rows.read_batches(path, blocks, size, options)
    pieces = itertools.dropwhile(bytes.isspace, line_pieces(path, blocks))
    first = next(pieces, b"")
    size = size or _size_of_rows(path, _sample(first), options)
    return text_rows.read_batches(path, itertools.chain([first], pieces), size, 1, options)


def _size_of_rows(path: Path, lines: list[bytes], options: Loading) -> int:
    if not lines:
        raise InputError(f"{path} holds no vectors.")
    first, rows = lines[0], [fields(line, options) for line in lines]
    size = trailing_numbers(rows[0])
    if first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError(f"{path} is UTF-16 text. Save it as UTF-8.")
    if first.startswith(b"\x80"):
        raise InputError(
            f"{path} is a pickle, as gensim's save() writes, and opening one can run any code. "
            "Load it in gensim and write it with save_word2vec_format()."
        )
    if b"\r" in first.strip() and size:
        raise InputError(f"{path} ends its lines with CR alone. Save it with LF or CRLF.")
    # In "the 0.5, 0.25" all but the last number would pass for a key.
    if not size or (len(rows[0]) > size + 1 and comma_advice(b" ".join(rows[0][-size - 1 :]))):
        raise InputError(
            f"{path}, line 1: expected a header such as '400000 300', or a key and its numbers "
            f"with spaces between them, not {quoted(first)}. w2vjax reads word2vec and GloVe "
            f"files, and fastText's .vec and (since 2017) .bin.{comma_advice(first)}"
        )
    if re.match(rb"[^\t]*\S \d+\t", first):
        raise InputError(
            f"{path}, line 1: the number before the tab in {quoted(first)} could end the key or "
            f"start the vector. Give the vectors' size with {flag('vector_size')}."
        )
    if not options.no_header and not _start_with_keys([row for row in rows if row]):
        raise InputError(
            f"{path} seems to hold numbers but no keys. Start each line with its key, or load a "
            "folder with this file as vectors.tsv and the keys in metadata.tsv. If the first "
            f"column does hold the keys, pass {flag('no_header', True)}."
        )
    check_vector_size(path, size)
    return size


def _start_with_keys(rows: list[list[bytes]]) -> bool:
    """Whether the first column holds words, or ids: distinct whole numbers beside fractions."""
    column = [row[0] for row in rows]
    if not all(map(is_number, column)) or trailing_numbers(rows[0]) < len(rows[0]) - 1:
        return True
    are_ids = all(map(_WHOLE_NUMBER.fullmatch, column)) and len(set(column)) == len(column)
    return are_ids and not all(map(_WHOLE_NUMBER.fullmatch, itertools.chain(*rows)))


def _counted(path: Path, batches: Iterable[Batch], promised: int, advice: str) -> Iterator[Batch]:
    count = 0
    try:
        for batch in batches:
            count += len(batch[0])
            yield batch
    except RowError as error:
        counts = f"The header promises {promised:,} vectors, and {count:,} could be read."
        raise InputError(f"{error} {counts} {advice}") from None
    if count != promised:
        raise InputError(
            f"{path}: the header promises {promised:,} vectors, but the file holds {count:,}. "
            f"If it was cut off, fetch it again; if it was edited, correct its first line or pass "
            f"{flag('limit', count or ...)}. {advice}"
        )
