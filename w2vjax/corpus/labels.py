"""Labels as tokens of their text, which is how fastText's files have them."""

import json
import numbers
import re
import urllib.parse
from collections.abc import Iterable, Mapping
from typing import Any

from w2vjax.corpus.keys import is_missing
from w2vjax.corpus.stored_lists import is_stored_list, parse_list
from w2vjax.corpus.tokenizers import in_fixed_order
from w2vjax.errors import InputError

Label = str | int | float | bool

PREFIX = "__label__"
SPACES = " \t\v\f\r\n\0"  # All that parts tokens for fastText.

_OF_A_VALUE = PREFIX + "\uffff"  # Unicode keeps that character out of text.
_SPACES = re.compile(f"[{SPACES}]+")


def token_of(label: Label) -> str:
    """A token from which `label_of` gets the label back, with its type and its spaces."""
    if isinstance(label, str) and label.startswith(PREFIX) and not _SPACES.search(label):
        return label
    return _OF_A_VALUE + urllib.parse.quote(json.dumps(label))


def label_of(token: str) -> Label:
    if token.startswith(_OF_A_VALUE):
        return json.loads(urllib.parse.unquote(token.removeprefix(_OF_A_VALUE)))
    return token


def as_one_word(label: Label) -> str:
    return _SPACES.sub("_", str(label))


def spelling(label: Label) -> str:
    """The label as fastText would write it. Labels that are spelt alike are the same."""
    return PREFIX + as_one_word(label).removeprefix(PREFIX)


def labels_in(cell: Any, separator: str | None, place: str) -> list[Label]:
    """A table's cell holds one label, a list of them, or none."""
    if hasattr(cell, "tolist"):  # NumPy's numbers and arrays.
        cell = cell.tolist()
    if isinstance(cell, bytes):
        cell = cell.decode(errors="replace")
    if isinstance(cell, str):
        if cell.startswith("[") and is_stored_list(cell):
            return labels_in(parse_list(cell, place), None, place)
        parts = cell.split() if cell.startswith(PREFIX) else [cell]
        return [
            label for x in (cell.split(separator) if separator else parts) if (label := x.strip())
        ]
    if is_missing(cell):
        return []
    if isinstance(cell, numbers.Real):  # pandas makes floats of whole numbers beside a gap.
        return [int(cell) if isinstance(cell, float) and cell.is_integer() else cell]  # type: ignore[list-item]
    if isinstance(cell, Iterable) and not isinstance(cell, Mapping):
        return [label for item in in_fixed_order(cell) for label in labels_in(item, None, place)]
    raise InputError(
        f"{place} has the label {cell!r:.60}, but a label is a string or a number, and several "
        "are a list."
    )


def without_labels(text: str) -> str:
    """For a text whose labels are given beside it. fastText reads no such token as a word."""
    if PREFIX not in text:
        return text
    return " ".join(token for token in _SPACES.split(text) if not token.startswith(PREFIX))
