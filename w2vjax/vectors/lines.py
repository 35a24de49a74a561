"""Reads a file's lines within a bound, so that an endless line or key cannot fill the memory."""

import codecs
import functools
import io
from collections.abc import Iterable, Iterator
from pathlib import Path

from w2vjax.errors import InputError
from w2vjax.files import open_binary

LONGEST_LINE = 2**22  # Room for 100,000 numbers of 40 characters each.
LONGEST_KEY = 2**16  # In binary files, which have no lines.


def line_pieces(path: Path, blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Cuts blocks anew, where lines end. No block may be longer than the longest line."""
    rest, done = b"", 0
    for block in blocks:
        if len(rest) + (block.find(b"\n") + 1 or len(block)) > LONGEST_LINE:
            raise _too_long(path, f"the line at byte {done - len(rest):,}")
        start = len(codecs.BOM_UTF8) * (not done and block.startswith(codecs.BOM_UTF8))
        if end := block.rfind(b"\n") + 1:
            yield rest + memoryview(block)[start:end]
            rest, start = b"", end
        rest, done = rest + block[start:], done + len(block)
    if rest:
        yield rest


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines of a UTF-8 file, without their ends."""
    try:
        with io.TextIOWrapper(open_binary(path), "utf-8-sig") as file:
            lines = iter(functools.partial(file.readline, LONGEST_LINE + 1), "")
            for number, line in enumerate(lines, 1):
                if len(line) > LONGEST_LINE:
                    raise _too_long(path, f"line {number:,}")
                yield number, line.removesuffix("\n")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text ({error.reason}). Save it as UTF-8.") from error


def _too_long(path: Path, place: str) -> InputError:
    return InputError(
        f"{path}: {place} is longer than the limit of {LONGEST_LINE // 2**20} MiB. "
        "The file is damaged, has lost its line breaks, or is of another kind."
    )
