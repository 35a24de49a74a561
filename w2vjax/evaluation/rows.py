"""Splits an evaluation set's file into rows of cells."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

from w2vjax.vectors.lines import text_lines

# Direction marks and the like. The two joiners stay, since Persian and Indic words need them.
_INVISIBLE = re.compile("[\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
_TITLE = re.compile(r"[:：]+(.*)|\[([^][]*)\]|([^:：]*+)(?<=\w)[:：]")
_LINES_SAMPLED = 50


class Row(NamedTuple):
    line: int
    cells: list[str]
    title: str | None  # The name of the section that starts here.


def read_rows(path: Path) -> list[Row]:
    """The rows other than comments. The separator is the one that most lines hold twice."""
    lines = [(number, _INVISIBLE.sub("", line)) for number, line in text_lines(path)]
    sample = [line for _, line in lines if line.lstrip()[:1] not in "#:"][-_LINES_SAMPLED:]
    separators = (s for s in "\t;|," if 2 * sum(x.count(s) > 1 for x in sample) >= len(sample))
    separator = next(separators, None) if sample else None
    rows = ((number, _split(line, separator)) for number, line in lines)
    return [Row(n, cells, _title(cells)) for n, cells in rows if cells and cells[0][:1] != "#"]


def _title(cells: list[str]) -> str | None:
    """Four words, the first of which starts with a colon as `:)` does, are a question."""
    is_question = len(cells) == 4 and cells[0].startswith(":") and cells[0].strip(":")
    title = None if is_question else _TITLE.fullmatch(" ".join(cells))
    return "".join(title.groups("")).strip() if title else None


def _split(line: str, separator: str | None) -> list[str]:
    if separator is None or (separator == "\t" and separator not in line):
        return line.split()
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # An enormous cell; the row is then refused with its line number.
        return [line]
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells
