"""Reads a file's lines within a bound, so that an endless line cannot fill the memory."""

import codecs
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from w2vjax.errors import InputError
from w2vjax.storage.files import open_binary

PIECE_BYTES = 2**21
LONGEST_LINE = 2**22  # Room for 100,000 numbers of 40 characters each.


def line_pieces(path: Path, file: BinaryIO, head: bytes = b"") -> Iterator[bytes]:
    """`head` and the rest of the file, in pieces that end where a line does."""
    done = 0
    while piece := head or file.read(PIECE_BYTES):
        head, end = b"", file.readline(LONGEST_LINE)
        done += len(piece) + len(end)
        if len(end) == LONGEST_LINE:
            raise InputError(
                f"{path}: the line at byte {done:,} is longer than the limit of 4 MiB. "
                "The file is damaged, has lost its line feeds, or is of another kind."
            )
        yield piece + end if b"\n" in piece or b"\n" in end else (piece + end).replace(b"\r", b"\n")


def byte_lines(path: Path) -> Iterator[tuple[int, bytes]]:
    """The lines that are not blank, with their numbers and without their ends."""
    with open_binary(path) as file:
        pieces = line_pieces(path, file, file.read(3).removeprefix(codecs.BOM_UTF8))
        lines = enumerate(itertools.chain.from_iterable(map(bytes.splitlines, pieces)), 1)
        yield from ((number, line) for number, line in lines if line.strip())


def text_lines(path: Path) -> Iterator[tuple[int, str]]:
    for number, line in byte_lines(path):
        try:
            yield number, line.decode()
        except UnicodeDecodeError as error:
            raise InputError(f"{path}, line {number:,} is not UTF-8. Save it as UTF-8.") from error
