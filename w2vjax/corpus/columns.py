"""The one rule by which every kind of table gives up its column of text."""

import logging
import numbers
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from w2vjax.corpus.scripts import PROSE_WORDS, word_count
from w2vjax.corpus.stored_lists import is_stored_list
from w2vjax.errors import InputError

Column = str | int | None  # As `text_column` gives it.


def choose_column(
    names: Sequence[Any], first_cells: Callable[[int], Iterable[Any]], table: str, wanted: Column
) -> int:
    """The place of the column that the user names, or else of the only one that can be meant."""
    if wanted is None:
        places = places_named(names, "text") or wordiest(map(first_cells, range(len(names))))
    else:
        places = places_named(names, wanted) or places_named(range(1, len(names) + 1), wanted)
    if len(places) != 1:
        problem = (
            "has several columns that may be the text" if places else f"has no column {wanted!r}"
        )
        raise InputError(
            f"{table} {problem}. Give --text_column a name that only one has, or a number from 1. "
            f"Its columns are {', '.join(f'{name!r:.80}' for name in names)}."
        )
    if wanted is None and len(names) > 1:
        logging.getLogger(__name__).info("%s: reading the column %r.", table, names[places[0]])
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
