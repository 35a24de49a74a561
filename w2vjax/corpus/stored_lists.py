"""Reads lists that were stored as strings, as Python, NumPy and JSON print them."""

import ast
import json
import re
from collections.abc import Sequence
from typing import Any

from w2vjax.corpus.tokenizers import in_fixed_order

_VALUE = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+"|-?\d{1,99}+(?![.\d])|\.\.\."""
# NumPy writes no commas, so Python's own parser would join an array's strings into one.
_ITEM = re.compile(rf"(?:np\.\w+\(|u)?({_VALUE})")
_FLAT = re.compile(
    rf"[\[({{]\s*+(?:(?:np\.\w+\((?:{_VALUE})\)|u?(?:{_VALUE}))[\s,]*+)*+[\])}}]|set\(\)"
)
_NESTED = re.compile(rf"\[\s*+(?:(?:{_FLAT.pattern})[\s,]*+)++\]")


def is_stored_list(text: Any) -> bool:
    if not isinstance(text, str):
        return False
    return bool(_FLAT.fullmatch(text.strip()) or _NESTED.fullmatch(text.strip()))


def are_stored_lists(sample: Sequence[Any]) -> bool:
    return 2 * sum(map(is_stored_list, sample)) > len(sample)


def parse_list(text: str) -> list[Any]:
    """The list's items. A `ValueError` says why there are none."""
    text = text.strip()
    if text and not _FLAT.fullmatch(text):
        if not _NESTED.fullmatch(text):
            raise ValueError("is not a whole list, as the others are")
        return list(map(parse_list, _FLAT.findall(text[1:])))
    items = [
        item[1:-1] if item[0] in "'\"" and "\\" not in item else _value(item)
        for item in _ITEM.findall(text)
    ]
    return in_fixed_order(set(items)) if text.startswith("{") else items


def _value(item: str) -> str | int:
    if item == "...":
        raise ValueError("lost its middle when NumPy printed it; store lists in place of arrays")
    try:
        return json.loads(item)  # It alone joins the two escapes of an emoji.
    except ValueError:
        return ast.literal_eval(item)
