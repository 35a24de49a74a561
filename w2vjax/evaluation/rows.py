"""Splits an evaluation set's file into rows of cells."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

from w2vjax.vectors.lines import numbered_lines

# Direction marks and the like. The two joiners stay, since Persian and Indic words need them.
_INVISIBLE = re.compile("[\0\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
_TITLE = re.compile(r"[:：]+(.*)|\[([^][]*)\]|([^:：]*+)(?<=\w)[:：]")
_LINES_SAMPLED = 50


class Row(NamedTuple):
    line: int
    cells: list[str]
    title: str | None  # The name of the section that starts here.

    @property
    def text(self) -> str:
        return " ".join(self.cells)

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith("#")


def read_rows(path: Path) -> list[Row]:
    """The rows that are not empty. The separator is the one that most lines hold twice."""
    lines = [(n, _INVISIBLE.sub("", line)) for n, line in numbered_lines(path) if line.strip()]
    sample = [line for _, line in lines if not line.lstrip().startswith("#")][-_LINES_SAMPLED:]
    separators = (
        s for s in "\t;|," if 2 * sum(line.count(s) >= 2 for line in sample) > len(sample)
    )
    separator = next(separators, None)
    split = ((number, _split(line, separator)) for number, line in lines)
    return [Row(number, cells, _title(cells)) for number, cells in split if cells]


def _title(cells: list[str]) -> str | None:
    """Four words, the first of which starts with a colon as `:)` does, are a question."""
    is_question = len(cells) == 4 and cells[0].startswith(":") and cells[0].strip(":")
    title = None if is_question else _TITLE.fullmatch(" ".join(cells))
    return "".join(title.groups("")).strip() if title else None


def _split(line: str, separator: str | None) -> list[str]:
    # A pair may be typed with spaces among others. Four words so typed could be a title.
    if separator is None or (separator not in line and line.rstrip()[-1:].isdigit()):
        return line.split()
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # An enormous cell; the row is then refused with its line number.
        return [line]
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells
