"""Rows of text. The last numbers on a line are the vector, and what comes before is its key."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from w2vjax.system.threads import in_order
from w2vjax.vectors.reader import Batch, RowError, flag, is_number, quoted


def read_batches(
    path: Path, pieces: Iterable[bytes], size: int, line: int, is_size_given: bool
) -> Iterator[Batch]:
    """Reads pieces of whole lines, the first of which has the number `line`."""
    from w2vjax.vectors.decimals import parse_rows

    def parse(piece: bytes) -> tuple[list[bytes], Batch | None]:
        lines = piece.split(b"\n")
        gap = b"\t" if b"\t" in lines[0].rstrip() else b" "
        parts = [text.partition(gap) for text in lines if text]
        keys = [key.rstrip(b" ") for key, _, _ in parts]
        rows = parse_rows([numbers.strip() for _, _, numbers in parts], size) if keys else None
        return lines, (keys, rows) if rows is not None and all(keys) else None

    def parse_line(number: int, text: bytes) -> tuple[bytes, list[float]]:
        key, *numbers = text.rsplit(None, size)
        if len(numbers) == size - 1 and text[:1].isspace():  # The key is blank.
            key, numbers = text[: text.index(key) - 1], text.split()
        # A number before the vector may end the key, or show that the vector is longer.
        is_settled = is_size_given or text.find(b"\t") == len(key)
        if len(numbers) < size or (not is_settled and trailing_numbers(key.translate(None, b",;"))):
            raise RowError(
                f"{path}, line {number:,}: expected a key and {size:,} numbers with spaces between "
                f"them, but {quoted(text)} ends in {trailing_numbers(text):,}. If keys end in "
                f"numbers, as 'route 66' does, give the vectors' size with {flag('vector_size')}."
            )
        try:
            return key, list(map(float, numbers))
        except ValueError:
            culprit = quoted(next(itertools.filterfalse(is_number, numbers)))
            raise RowError(f"{path}, line {number:,}: {culprit} is not a number.") from None

    for lines, batch in in_order(parse, pieces):
        if batch:
            yield batch
        else:  # Spaces in keys, odd white space, or a mistake.
            numbered = ((n, text) for n, text in enumerate(lines, line) if text.strip())
            yield from _gathered(itertools.starmap(parse_line, numbered))
        line += len(lines) - 1


def trailing_numbers(line: bytes) -> int:
    """How many numbers end the line, leaving at least a key."""
    return len(list(itertools.takewhile(is_number, line.split()[:0:-1])))


def _gathered(rows: Iterable[tuple[bytes, list[float]]]) -> Iterator[Batch]:
    done: list[tuple[bytes, list[float]]] = []
    try:
        done.extend(rows)
    finally:  # The rows before a bad one may be all that `limit` asks for.
        if done:
            with np.errstate(over="ignore"):
                matrix = np.array([values for _, values in done], np.float32)
            yield [key for key, _ in done], matrix
