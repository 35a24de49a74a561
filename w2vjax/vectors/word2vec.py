"""word2vec's text and binary files, and GloVe's, which are the text ones without a header."""

import codecs
import functools
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from w2vjax.errors import InputError
from w2vjax.threads import in_order
from w2vjax.vectors.reader import PIECE_BYTES, Batch, check_vector_size, line_pieces
from w2vjax.vectors.vectors import Vectors

_HEADER = re.compile(rb"\s*(\d{1,30})[ \t]+(\d{1,30})[ \t\r]*(?:\n|\Z)")
_PRINTABLE_ROW = re.compile(rb"\s*\S*[ \t](?:[\t-\r -~]{32}|[-+.,\deE\s]+\Z)")
_FRACTION = re.compile(rb"-?\d\.\d{3,}(e-?\d+)?")
_LONGEST_RECORD = 2**22


class _RowError(InputError):
    """A row that cannot be read. If the file has a header, the message gains both counts."""


def read_batches(path: Path, file: BinaryIO) -> Iterator[Batch]:
    """Reads any of the three formats, which their first two lines tell apart."""
    head = next(line_pieces(file), b"").removeprefix(codecs.BOM_UTF8)
    header = _HEADER.match(head)
    body = head[header.end() :] if header else head
    first_row = body.lstrip(b"\r\n").partition(b"\n")[0]
    if not header:
        size = _size_without_header(path, first_row, body)
        return _text_batches(path, itertools.chain([body], line_pieces(file)), size, 1)
    promised, size = int(header[1]), int(header[2])
    check_vector_size(path, size)
    if _trailing_numbers(first_row) >= min(size, 3) or _PRINTABLE_ROW.match(body):
        pieces = itertools.chain([body], line_pieces(file))
        batches = _text_batches(path, pieces, size, header[0].count(b"\n") + 1)
    else:
        rest = iter(functools.partial(file.read, PIECE_BYTES), b"")
        batches = _binary_batches(path, itertools.chain([body], rest), size)
    return _counted(path, batches, promised)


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


def _size_without_header(path: Path, first_row: bytes, body: bytes) -> int:
    size = _trailing_numbers(first_row)
    if not body.strip():
        raise InputError(f"{path} holds no vectors.")
    if body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError(f"{path} is UTF-16 text. Save it as UTF-8.")
    if body.startswith(b"\x80"):
        raise InputError(
            f"{path} is a pickle, as gensim's save() writes, and opening one can run any code. "
            "Load it in gensim and write it with save_word2vec_format()."
        )
    if b"\r" in first_row.strip() and size:
        raise InputError(f"{path} ends its lines with CR alone. Save it with LF or CRLF.")
    if not size:
        raise InputError(
            f"{path}, line 1: expected a header such as '400000 300', or a key and its numbers "
            f"with spaces between them, not {_quoted(first_row)}. w2vjax reads word2vec and GloVe "
            "files, and fastText's .vec and (since 2017) .bin."
        )
    if all(
        _FRACTION.fullmatch(line.split()[0]) for line in body.split(b"\n", 5)[:5] if line.split()
    ):
        raise InputError(f"{path} holds numbers but no keys. Start each line with its key.")
    check_vector_size(path, size)
    return size


def _counted(path: Path, batches: Iterable[Batch], promised: int) -> Iterator[Batch]:
    count = 0
    try:
        for batch in batches:
            count += len(batch[0])
            yield batch
    except _RowError as error:
        counts = f"The header promises {promised:,} vectors, and {count:,} could be read."
        raise InputError(f"{error} {counts}") from None
    if count != promised:
        raise InputError(
            f"{path}: the header promises {promised:,} vectors, but the file holds {count:,}. "
            "If it was cut off, fetch it again; if it was edited, correct its first line."
        )


def _binary_batches(path: Path, pieces: Iterable[bytes], size: int) -> Iterator[Batch]:
    record = re.compile(rb"\n*+([^ ]*+) (.{%d})|(.+)" % (4 * size), re.DOTALL)
    rest = b""
    for piece in pieces:
        records = record.findall(rest + piece)
        rest = records.pop()[2] if records and records[-1][2] else b""
        if records:
            keys, rows, _ = zip(*records, strict=True)
            if re.search(rb"[\0\n]", b"".join(keys)):
                raise _RowError(
                    f"{path} stops making sense as keys with {size:,} binary numbers each: "
                    "the header's size is wrong, or a key holds a space."
                )
            yield list(keys), np.frombuffer(b"".join(rows), np.float32).reshape(-1, size)
        if len(rest) > _LONGEST_RECORD:
            break
    if rest.strip():
        raise _RowError(f"{path} is cut off or damaged in the middle of a vector.")


def _text_batches(path: Path, pieces: Iterable[bytes], size: int, line: int) -> Iterator[Batch]:
    from w2vjax.vectors.decimals import parse_rows

    def parse(piece: bytes) -> tuple[list[bytes], Batch | None]:
        lines = piece.removesuffix(b"\n").split(b"\n")
        parts = [text.partition(b" ") for text in lines]
        rows = parse_rows([numbers.strip() for _, _, numbers in parts], size)
        return lines, None if rows is None else ([key for key, _, _ in parts], rows)

    for lines, batch in in_order(parse, pieces):
        if batch:
            yield batch
        else:  # Blank lines, tabs, spaces in keys, or a mistake.
            numbered = enumerate(lines, line)
            yield from (_parse_line(path, n, text, size) for n, text in numbered if text.strip())
        line += len(lines)


def _parse_line(path: Path, number: int, line: bytes, size: int) -> Batch:
    key, _, rest = line.partition(b" ")
    numbers = rest.split()
    if len(numbers) != size or b"\t" in key or not _is_number(numbers[0]):
        key, *numbers = line.rsplit(None, size)
    if len(numbers) < size or _trailing_numbers(key):
        raise _RowError(
            f"{path}, line {number:,}: expected a key and {size:,} numbers, "
            f"but {_quoted(line)} ends in {_trailing_numbers(line):,}."
        )
    try:
        return [key], np.array([list(map(float, numbers))], np.float32)
    except ValueError:
        culprit = next(itertools.filterfalse(_is_number, numbers))
        raise _RowError(f"{path}, line {number:,}: {_quoted(culprit)} is not a number.") from None


def _trailing_numbers(line: bytes) -> int:
    """How many numbers end the line, leaving at least a key."""
    return len(list(itertools.takewhile(_is_number, line.split()[:0:-1])))


def _is_number(token: bytes) -> bool:
    try:
        float(token)
    except ValueError:
        return False
    return True


def _quoted(text: bytes) -> str:
    return repr(text[:40].decode(errors="replace").strip() + "..." * (len(text) > 40))
