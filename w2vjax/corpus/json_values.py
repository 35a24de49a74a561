"""Streams the values of JSON Lines, or the items of one JSON array."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from w2vjax.corpus.text import check_record_size
from w2vjax.errors import InputError
from w2vjax.system import memory

_START = re.compile(r'\s*(\[\s*)?{\s*"[^"\n]*"\s*:|\s*(\[\s*)+"[^"\n]*"\s*[,\]]')
# In JSON Lines a list is a document, unless it holds records.
_ARRAY = {"json": re.compile(r"\s*\["), "jsonl": re.compile(r"\s*\[\s*{")}
_GAP = re.compile(r"[\s,]*")
_VALUE_BYTES = 100  # What a short string or an empty list takes once it is parsed.


def looks_like_json(sample: str) -> bool:
    return bool(_START.match(sample))


def json_values(blocks: Iterable[str], name: str, sample: str, file_format: str) -> Iterator[Any]:
    is_array = bool(_ARRAY[file_format].match(sample))
    decode = json.JSONDecoder().raw_decode
    text, place, first_line = "", 0, 1
    brackets = "[]" if is_array else ""  # Those of the array that are still to come.

    def refusal(cause: object) -> InputError:
        line = first_line + text.count("\n", 0, place)
        problem = f"{name} is not one JSON array: line" if is_array else f"{name}: line"
        return InputError(
            f"{problem} {line:,} is not a JSON value ({cause}). --corpus_format=jsonl reads a "
            "value on each line, json one array, and text plain text."
        )

    for block in itertools.chain(blocks, [None]):
        first_line += text.count("\n", 0, place)
        text, place = text[place:] + (block or ""), 0
        while (place := _GAP.match(text, place).end()) < len(text):  # type: ignore[union-attr]
            if is_array and not brackets:
                raise refusal("it follows the array's end")
            if is_array and text[place] == brackets[0]:
                brackets, place = brackets[1:], place + 1
                continue
            try:
                value, place = decode(text, place)
            except json.JSONDecodeError as error:
                # No token spans two lines, so only a fault in the last may be the block's end.
                if block is None or text.find("\n", error.pos) >= 0:
                    raise refusal(error.msg) from None
                line = first_line + text.count("\n", 0, place)
                check_record_size(len(text) - place, name, line)
                purpose = f"{name}: the record that starts on line {line:,}"
                memory.require(_VALUE_BYTES * text.count(",", place), purpose, "Split it up.")
                break
            except (RecursionError, ValueError):
                raise refusal("it is nested too deeply, or has an endless number") from None
            yield value
    if brackets:
        raise refusal("the file ends before the array does")
