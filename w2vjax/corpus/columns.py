"""The one rule by which every kind of table gives up its column of text."""

import itertools
import logging
import numbers
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from w2vjax.corpus.reading import Parsing
from w2vjax.corpus.scripts import PROSE_WORDS, word_count
from w2vjax.corpus.stored_lists import is_stored_list
from w2vjax.errors import InputError

Column = str | int | None  # As `text_column` gives it.

_ITEM_NAME = re.compile(r"item[ _]?(id)?", re.IGNORECASE)


def choose_columns(
    names: Sequence[Any], first_cells: Callable[[int], Iterable[Any]], table: str, parsing: Parsing
) -> list[int]:
    """The place of the text, and then those of `parsing.other_columns`.

    The text is in the column that the user names, or else in the only one that can be meant.
    """
    others = [_place(names, table, *named) for named in parsing.other_columns.items()]
    if parsing.text_column is not None:
        place = _place(names, table, "text_column", parsing.text_column)
    else:
        free = [place for place in range(len(names)) if place not in others]
        if "group_by" in parsing.other_columns:  # A product's description is not its id.
            found = [n for n in free if _ITEM_NAME.fullmatch(str(names[n]))] or free
            place = _only(found, names, table, "text_column", "of items", role="items")
        else:
            found = places_named([names[n] for n in free], "text")
            found = found or wordiest(map(first_cells, free))
            place = _only([free[n] for n in found], names, table, "text_column", "of text")
        if len(names) > 1:
            logging.getLogger(__name__).info("%s: reading the column %r.", table, names[place])
    places, settings = [place, *others], ["text_column", *parsing.other_columns]
    for (one, first), (other, second) in itertools.combinations(
        zip(places, settings, strict=True), 2
    ):
        if one == other:
            raise InputError(f"{table}: --{first} and --{second} must differ.")
    return places


def _place(names: Sequence[Any], table: str, setting: str, wanted: str | int) -> int:
    places = places_named(names, wanted) or places_named(range(1, len(names) + 1), wanted)
    return _only(places, names, table, setting, repr(wanted))


def _only(
    places: list[int], names: Sequence[Any], table: str, setting: str, wanted: str, role: str = ""
) -> int:
    if len(places) != 1:
        role = role or setting.partition("_")[0]
        problem = f"several columns that may be the {role}" if places else f"no column {wanted}"
        raise InputError(
            f"{table} has {problem}. Give --{setting} a name that only one has, or a number "
            f"from 1. Its columns are {', '.join(f'{name!r:.80}' for name in names)}."
        )
    return places[0]


def places_named(names: Sequence[Any], wanted: str | int) -> list[int]:
    """The columns of that name, or else those that differ from it only in case and spacing."""
    exact = [place for place, name in enumerate(names) if str(name) == str(wanted)]
    words = str(wanted).casefold().split()
    return exact or [n for n, name in enumerate(names) if str(name).casefold().split() == words]


def wordiest(columns: Iterable[Iterable[Any]]) -> list[int]:
    """The columns with prose or token lists, or else those with any words, or else all."""
    most = [_most_words(cells) for cells in columns]
    least = PROSE_WORDS if PROSE_WORDS in most else any(most)
    return [place for place, words in enumerate(most) if words >= least]


def _most_words(cells: Iterable[Any]) -> int:
    most = 0
    for cell in cells:
        if (most := max(most, _words_in(cell))) == PROSE_WORDS:
            break
    return most


def _words_in(cell: Any) -> int:
    if isinstance(cell, bytes):
        cell = "" if b"\0" in cell else cell[:999].decode(errors="ignore")
    if isinstance(cell, str):
        return PROSE_WORDS if len(cell) > 2 and is_stored_list(cell) else word_count(cell)
    while isinstance(cell, list | tuple | set | frozenset | np.ndarray):
        cell = next(iter(cell.flat if isinstance(cell, np.ndarray) else cell), None)
        if isinstance(cell, str | numbers.Integral):
            return PROSE_WORDS
    return 0
