"""Reads lists that were stored as strings, as Python, NumPy and JSON print them."""

import ast
import json
import re
from collections.abc import Sequence
from typing import Any

from w2vjax.corpus.tokenizers import in_fixed_order
from w2vjax.errors import InputError

# NumPy writes no commas, so Python's own parser would join an array's strings into one.
_VALUE = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+"|-?\d{1,99}+(?![.\d])"""
_ITEM = re.compile(rf"(?:np\.\w+\(|u)?({_VALUE})")
_LIST = re.compile(
    rf"\s*[\[({{]\s*+(?:(?:np\.\w+\((?:{_VALUE})\)|u?(?:{_VALUE}))[\s,]*+)*+[\])}}]\s*|set\(\)"
)
_START = re.compile(r"""\s*\[[\[(]*(u?'|".*?",)""")  # Of one that is nested or cut off too.


def is_stored_list(text: Any) -> bool:
    return isinstance(text, str) and bool(_START.match(text) or _LIST.fullmatch(text))


def are_stored_lists(sample: Sequence[Any], is_told: bool = False) -> bool:
    """Whether most items are or, if the user says that there are lists, any."""
    return sum(map(is_stored_list, sample)) > (0 if is_told else len(sample) / 2)


def parse_list(text: str, name: str) -> list[Any]:
    items: list[Any] = text[2:-2].split("', '")
    if text[:2] + text[-2:] == "['']" and text.count("'") == 2 * len(items) and "\\" not in text:
        return items  # Python's usual form, in a tenth of the time.
    try:
        if text.strip() and not _LIST.fullmatch(text):
            raise ValueError("it is not a whole list, or is nested")
        items = [
            item[1:-1] if item[0] in "'\"" and "\\" not in item else _value(item)
            for item in _ITEM.findall(text)
        ]
    except (ValueError, SyntaxError) as error:
        raise InputError(
            f"{name} holds lists as strings, but {text!r:.60} cannot be read as one ({error}). "
            "To read it all as text, give --lists=text."
        ) from error
    return in_fixed_order(set(items)) if text.startswith("{") else items


def _value(item: str) -> str | int:
    try:
        return json.loads(item)  # It alone joins the two escapes of an emoji.
    except ValueError:
        return ast.literal_eval(item)
