"""Finds the columns of a set's words and ratings, or asks for them."""

import re
from collections.abc import Sequence

from w2vjax.errors import InputError
from w2vjax.files import StrPath

Columns = str | Sequence[str | int]  # Names, or numbers from 1; in a string, with commas between.

# A decimal comma can only reach a cell where commas do not separate, or in quotes.
NUMBER = re.compile(r"[-+]?(\d++[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)

_CELLS_SAMPLED = 1000
_WORD_NAME = re.compile(r"(word|w|item|term)[ _-]?[1-4a-d]")
_RATING_NAME = re.compile(
    r"([\W_]*(score|rating|sim|similarity|relatedness|mean|average|avg|human|gold|simlex-?999))+\W*"
)
_LABEL_NAME = re.compile(r"|(\w+[ _])?id|index|unnamed: 0|pos[ _]?\d?|type|category|relation")
_ID = re.compile(r"[^\d\s]*\d+([_-]\d+)*")
_PART_OF_SPEECH = re.compile(r"[nvajr]|noun|verb|adj(ective)?|adv(erb)?|nn|vb|jj|rb", re.I)


def are_numbers(column: Sequence[str]) -> bool:
    """Whether at least half are, so that a broken cell is refused with its line."""
    sample = column[:_CELLS_SAMPLED]
    return 2 * sum(map(bool, map(NUMBER.fullmatch, sample))) >= len(sample)


def given_columns(path: StrPath, columns: Columns, names: list[str]) -> list[int]:
    asked = [str(c).strip() for c in (columns.split(",") if isinstance(columns, str) else columns)]
    places = [int(c) - 1 if c.isdecimal() else [*names, c.lower()].index(c.lower()) for c in asked]
    is_known = all(c.isdecimal() or c.lower() in names for c in asked)
    if not is_known or len(places) not in (3, 4) or min(places) < 0:
        raise InputError(
            f"{path}: columns must name two words and a rating, or the four words of an analogy, "
            f"by numbers from 1 or by the header's names ({', '.join(names) or 'it has none'}); "
            f"not {columns!r}."
        )
    return places


def find_columns(table: list[tuple[str, ...]], names: list[str], has_titles: bool) -> list[int]:
    """Two word columns and a rating's, or an analogy's four, or none if that is in doubt."""

    def named(pattern: re.Pattern[str]) -> list[int]:
        return [place for place, name in enumerate(names[: len(table)]) if pattern.fullmatch(name)]

    places = [place for place, column in enumerate(table) if any(column)]
    if len(unlabelled := [place for place in places if place not in named(_LABEL_NAME)]) > 2:
        places = unlabelled
    words = sorted(named(_WORD_NAME), key=lambda place: names[place][-1])
    numeric = [place for place in places if place not in words and are_numbers(table[place])]
    if len(words) == 4:
        return words
    # An analogy's words may be numbers, if it has sections and its two halves are alike.
    kinds = [place in numeric for place in places]
    if len(places) == 4 and kinds[:2] == kinds[2:] and (has_titles or not numeric):
        return places if len(words) != 2 else []

    ratings = [place for place in numeric if place in named(_RATING_NAME)]
    if len(places) == 3 and numeric[-1:] == places[2:]:
        ratings = ratings or places[2:]
    ratings = ratings or [place for place in numeric if place or not _are_ids(table[0])]
    if len(words) != 2:
        words = [p for p in places if p not in (ratings if len(places) == 3 else numeric)]
    for may_be_words in (
        lambda place: place < min(ratings, default=len(table)),
        lambda place: not all(map(_PART_OF_SPEECH.fullmatch, table[place])),
        lambda place: not _are_ids(table[place]),
    ):
        if len(words) > (2 if ratings else 4):
            words = list(filter(may_be_words, words))
    return words + ratings if (len(words), len(ratings)) in [(2, 1), (4, 0)] else []


def _are_ids(column: Sequence[str]) -> bool:
    return len(set(column)) == len(column) and all(map(_ID.fullmatch, column))
