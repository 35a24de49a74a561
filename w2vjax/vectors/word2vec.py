"""word2vec's text and binary files, and GloVe's, which are the text ones without a header."""

import codecs
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from w2vjax.errors import InputError
from w2vjax.system.threads import in_order
from w2vjax.vectors import binary_rows, text_rows
from w2vjax.vectors.exportable import Exportable, as_batches
from w2vjax.vectors.lines import PIECE_BYTES, line_pieces
from w2vjax.vectors.reader import Batch, Loading, RowError, check_size, flag, is_number, quoted

_HEADER = re.compile(rb"\s*+(\d{1,30})[ \t]+(\d{1,30})[ \t]*+(?:\r*\n|\r|\Z)")
_NOT_TEXT = re.compile("[\0-\x08\x0e-\x1f\ufffd]")
_LINES_SAMPLED = 20


def read_batches(path: Path, file: BinaryIO, options: Loading) -> Iterator[Batch]:
    """Reads any of the three formats. Their first lines tell them apart, unless options do."""
    head = file.read(PIECE_BYTES).removeprefix(codecs.BOM_UTF8)
    header = None if options.no_header else _HEADER.match(head)
    body = head[header.end() :] if header else head
    size = options.vector_size or (int(header[2]) if header else None)
    if (options.no_header is False and not header) or (options.binary and size is None):
        advice = f"Pass {flag('no_header', True)}, and for a binary file {flag('vector_size')}."
        raise InputError(f"{path} has no header such as '400000 300'. {advice}")
    if size is not None:
        check_size(path, size)
    if size and (_is_binary(body, size) if options.binary is None else options.binary):
        batches = binary_rows.read_batches(path, file, body, size, options.spaces_in_keys)
    else:
        pieces = line_pieces(path, file, body)
        first = next(pieces, b"")
        sample = _first_lines(path, first)
        if not options.no_header and _lacks_keys(sample, size):
            raise InputError(
                f"{path} seems to hold numbers but no keys. Start each line with its key. If the "
                f"first column does hold keys, give the vectors' size with {flag('vector_size')}."
            )
        size = size or _size_of_rows(path, sample[0])
        line = header[0].count(b"\n") + 1 if header else 1
        pieces = itertools.chain([first], pieces)
        batches = text_rows.read_batches(path, pieces, size, line, bool(options.vector_size))
    return _counted(path, batches, int(header[1])) if header else batches


def write_text(vectors: Exportable, file: BinaryIO, header: bool) -> None:
    from w2vjax.vectors.decimals import format_rows

    def lines(batch: Batch) -> bytes:
        keys, rows = batch
        return b"".join(map(b"%b %b\n".__mod__, zip(keys, format_rows(rows, b" "), strict=True)))

    if header:
        file.write(b"%d %d\n" % vectors.vectors.shape)
    file.writelines(in_order(lines, as_batches(vectors)))


def write_binary(vectors: Exportable, file: BinaryIO) -> None:
    file.write(b"%d %d\n" % vectors.vectors.shape)
    for keys, rows in as_batches(vectors):
        records = rows.view(f"V{rows[0].nbytes}").ravel().tolist()
        file.write(b"".join(map(b"%b %b\n".__mod__, zip(keys, records, strict=True))))


def _is_binary(body: bytes, size: int) -> bool:
    """Whether the first line is no row of text, and bytes that are not text follow some key."""
    lines = body[: 2**16].lstrip().split(b"\n")
    values = b" ".join(line.partition(b" ")[2] or line for line in lines)
    is_row = text_rows.trailing_numbers(lines[0]) >= min(size, 3)
    return not is_row and bool(_NOT_TEXT.search(values.decode(errors="replace")))


def _first_lines(path: Path, text: bytes) -> list[bytes]:
    lines = text.lstrip().split(b"\n", _LINES_SAMPLED)[:_LINES_SAMPLED]
    if not lines[0]:
        raise InputError(f"{path} holds no vectors.")
    if text.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError(f"{path} is UTF-16 text. Save it as UTF-8.")
    return [line for line in lines if line.strip()]


def _size_of_rows(path: Path, line: bytes) -> int:
    if line.startswith(b"\x80"):
        raise InputError(
            f"{path} is a pickle, as gensim's save() writes, and opening one can run any code. "
            "Load it in gensim and write it with save_word2vec_format()."
        )
    size = text_rows.trailing_numbers(line)
    if not size:
        raise InputError(
            f"{path}, line 1: expected a header such as '400000 300', or a key and its numbers "
            f"with spaces between them, not {quoted(line)}. w2vjax reads word2vec and GloVe "
            "files, and fastText's .vec and (since 2017) .bin."
        )
    if re.match(rb"[^\t]*\S \d+\t", line):
        raise InputError(
            f"{path}, line 1: the number before the tab in {quoted(line)} could end the key or "
            f"start the vector. Give the vectors' size with {flag('vector_size')}."
        )
    check_size(path, size)
    return size


def _lacks_keys(lines: list[bytes], size: int | None) -> bool:
    """Numbers are keys if a known size has room for them, or as distinct ids beside fractions."""
    rows = [line.split() for line in lines]
    if not all(map(is_number, itertools.chain(*rows))):
        return False
    if size:
        return all(len(row) == size for row in rows)
    ids = {row[0] for row in rows if row[0].isdigit()}
    return len(ids) < len(rows) or not re.search(rb"[.e]", b"".join(lines))


def _counted(path: Path, batches: Iterable[Batch], promised: int) -> Iterator[Batch]:
    count = 0
    advice = f"If its kind was mistaken, pass {flag('binary')} or {flag('no_header')}."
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
            f"If it was cut off, fetch it again; if it was edited, correct its first line. {advice}"
        )
