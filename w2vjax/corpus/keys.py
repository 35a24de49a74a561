"""The cells of a table as the ids of items or documents, which are kept exactly."""

import numbers
from typing import Any

from w2vjax.errors import InputError

# How programs write that a group or a time is unknown. An item may be called anything.
UNKNOWN = ("", "NA", "N/A", "#N/A", "NaN", "nan", "NaT", "<NA>", "NULL", "null", "None", "\\N")
_EXACT_FLOATS = 2**53


def is_missing(cell: Any) -> bool:
    """For a cell that is no string. It knows pandas' missing values without importing pandas."""
    return str(cell) in ("None", "nan", "<NA>")


def cell_as_key(cell: Any, setting: str) -> str | int | None:
    """None for an empty cell."""
    if isinstance(cell, bytes):
        cell = cell.decode(errors="backslashreplace")
    if isinstance(cell, str):
        return str(cell) if cell.strip() else None
    if isinstance(cell, numbers.Integral):
        return int(cell)
    if is_missing(cell):
        return None
    # pandas makes floats of whole numbers beside a gap.
    if isinstance(cell, numbers.Real) and abs(float(cell)) < _EXACT_FLOATS and cell % 1 == 0:
        return int(float(cell))
    raise InputError(
        f"An id is a string or a whole number, but {setting} gives {cell!r:.60}. If a program has "
        "turned the ids into floats, have it read them as strings."
    )
