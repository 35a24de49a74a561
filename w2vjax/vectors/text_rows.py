"""Rows of text. The last numbers on a line are the vector, and what comes before is its key."""

import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from w2vjax.threads import in_order
from w2vjax.vectors.reader import Batch, Loading, RowError, flag, is_number, quoted

_COMMA_AS = {None: b",", "decimal": b".", "separator": b" "}


def read_batches(
    path: Path, pieces: Iterable[bytes], size: int, line: int, options: Loading
) -> Iterator[Batch]:
    """Reads pieces of whole lines, the first of which has the number `line`."""
    from w2vjax.vectors.decimals import parse_rows

    def parse(piece: bytes) -> tuple[list[bytes], Batch | None]:
        lines = piece.removesuffix(b"\n").split(b"\n")
        gap = b"\t" if b"\t" in lines[0].rstrip() else b" "
        parts = [text.partition(gap) for text in lines if text]
        keys = [key.rstrip(b" ") for key, _, _ in parts]
        rows = parse_rows([numbers.strip() for _, _, numbers in parts], size) if keys else None
        return lines, (keys, rows) if rows is not None and all(keys) else None

    for lines, batch in in_order(parse, pieces):
        if batch and not options.spaces_in_keys:
            yield batch
        else:  # Spaces in keys, commas, or a mistake.
            numbered = ((n, text) for n, text in enumerate(lines, line) if text.strip())
            yield from (_parse_line(path, n, text, size, options) for n, text in numbered)
        line += len(lines)


def fields(line: bytes, options: Loading) -> list[bytes]:
    return line.replace(b",", _COMMA_AS[options.commas]).split()


def trailing_numbers(fields: list[bytes]) -> int:
    """How many numbers end a line, leaving at least a key."""
    return len(list(itertools.takewhile(is_number, fields[:0:-1])))


def comma_advice(line: bytes) -> str:
    decimal, separator = flag("commas", "decimal"), flag("commas", "separator")
    advice = f" For decimal commas pass {decimal}, and for commas between numbers {separator}."
    return advice if re.search(rb"\d, ?-?\d", line) else ""


def _parse_line(path: Path, number: int, line: bytes, size: int, options: Loading) -> Batch:
    plain = line.replace(b",", _COMMA_AS[options.commas])
    parts = plain.rsplit(None, size)
    numbers, head = parts[-size:], b"".join(parts[:-size])
    start = plain.index(numbers[0], len(head))
    key = line[: max(start - 1, 0)]
    if options.commas == "separator" and b", " in line[start:]:
        key = key.removesuffix(b",")
    # A number before the vector may end the key, or show that the vector is longer.
    is_settled = options.vector_size or options.spaces_in_keys or line.find(b"\t") == start - 1
    if len(numbers) < size or not start or (trailing_numbers(head.split()) and not is_settled):
        advice = comma_advice(line) or (
            f" If keys end in numbers, as 'route 66' does, give the vectors' true size with "
            f"{flag('vector_size')}. Text cannot hold a key with a line break."
        )
        raise RowError(
            f"{path}, line {number:,}: expected a key and {size:,} numbers, but {quoted(line)} "
            f"ends in {trailing_numbers(plain.split()):,}.{advice}"
        )
    try:
        values = np.fromiter(map(float, numbers), float, size)[None]
    except ValueError:
        culprit = quoted(next(itertools.filterfalse(is_number, numbers)))
        advice = comma_advice(line) or f" If vectors are shorter, pass {flag('vector_size')}."
        raise RowError(f"{path}, line {number:,}: {culprit} is not a number.{advice}") from None
    return [key if options.spaces_in_keys else key.rstrip() or key], values
