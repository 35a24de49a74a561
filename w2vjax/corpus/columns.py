"""The one rule by which every kind of table gives up its column of text."""

import logging
import numbers
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from w2vjax.corpus.scripts import PROSE_WORDS, word_count
from w2vjax.corpus.stored_lists import is_stored_list
from w2vjax.errors import InputError


def choose_column(
    names: Sequence[Any],
    first_cells: Callable[[int], Iterable[Any]],
    table: str,
    wanted: str | int | None,
) -> int:
    """The place of the column that the user names, or else of the only one that can be meant.

    `first_cells` samples a column, and is called only where the names settle nothing.
    """
    listing = f"Its columns are {', '.join(f'{name!r:.80}' for name in names)}."
    places = places_named(names, "text" if wanted is None else wanted)
    if wanted is not None:
        places = places or place_numbered(len(names), wanted)
        if not places:
            raise InputError(
                f"{table} has no column {wanted!r}. Give --text_column a name, or a number from 1. "
                + listing
            )
    places = places or wordiest([first_cells(place) for place in range(len(names))])
    if len(places) != 1:
        raise InputError(
            f"{table}: say which column holds the text with --text_column, by a name that no other "
            f"has or by its number from 1. {listing}"
        )
    if wanted is None:
        logging.getLogger(__name__).info("%s: reading the column %r.", table, names[places[0]])
    return places[0]


def places_named(names: Sequence[Any], wanted: str | int) -> list[int]:
    """The columns of that name, or else those that differ from it only in case and spacing."""
    exact = [place for place, name in enumerate(names) if str(name) == str(wanted)]
    return exact or [place for place, name in enumerate(names) if _plain(name) == _plain(wanted)]


def place_numbered(width: int, wanted: str | int | None) -> list[int]:
    return [place for place in range(width) if str(place + 1) == str(wanted)]


def wordiest(columns: Sequence[Iterable[Any]]) -> list[int]:
    """The columns with prose or token lists or, where none has any, those that come nearest."""
    most = list(map(_most_words, columns))
    return [place for place, words in enumerate(most) if words == max(most)]


def words_in(cell: Any) -> int:
    if isinstance(cell, bytes):
        cell = "" if b"\0" in cell else cell[:999].decode(errors="ignore")
    if isinstance(cell, str):
        return PROSE_WORDS if len(cell) > 2 and is_stored_list(cell) else word_count(cell)
    while isinstance(cell, list | tuple | set | frozenset | np.ndarray):
        cell = next(iter(cell.flat if isinstance(cell, np.ndarray) else cell), None)
        if isinstance(cell, str | numbers.Integral):
            return PROSE_WORDS
    return 0


def _most_words(cells: Iterable[Any]) -> int:
    most = 0
    for cell in cells:
        if (most := max(most, words_in(cell))) == PROSE_WORDS:
            break
    return most


def _plain(name: Any) -> str:
    return " ".join(str(name).casefold().split())
