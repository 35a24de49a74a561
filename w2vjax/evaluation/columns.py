"""Finds the columns of a set's words and ratings, by the header's names or by their content."""

import re
from collections.abc import Sequence

Columns = str | Sequence[str | int]  # Names, or numbers from 1; in a string, with commas between.

# A decimal comma can only reach a cell where commas do not separate, or in quotes.
NUMBER = re.compile(r"[-+]?(\d++[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)

_WORD_NAME = re.compile(r"(word|w|item|term)[ _-]?[1-4a-d]")
_RATING_NAME = re.compile(
    r"([\W_]*(score|rating|sim|similarity|relatedness|mean|average|human|gold|lex ?-?999))+\W*"
)
_ID_NAME = re.compile(r"|(\w+[ _])?id|index")
_ID_OR_TAG = re.compile(r".*\d|[nvajr]|noun|verb|adj(ective)?|adv(erb)?", re.IGNORECASE)


def find_columns(table: list[tuple[str, ...]], names: list[str], has_titles: bool) -> list[int]:
    """Two word columns and a rating's, or an analogy's four, or none if that is in doubt."""

    def named(pattern: re.Pattern[str]) -> list[int]:
        return [place for place, name in enumerate(names[: len(table)]) if pattern.fullmatch(name)]

    places = [place for place, column in enumerate(table) if any(column)]
    if len(places) > 3 and 0 in named(_ID_NAME):
        places = [place for place in places if place]
    words = sorted(named(_WORD_NAME), key=lambda place: names[place][-1])
    numeric = [place for place in places if place not in words and are_numbers(table[place])]
    kinds = [place in numeric for place in places]
    # An analogy's words may be numbers, if it has sections and its two halves are alike.
    if not words and len(places) == 4 and kinds[:2] == kinds[2:] and (has_titles or not numeric):
        return places
    if len(words) in (1, 4):
        return words if len(words) == 4 else []

    ratings = [place for place in places if place in named(_RATING_NAME)]
    if len(places) == 3 and kinds[2]:  # There is room for nothing else, so words may be numbers.
        numeric = ratings = ratings or places[2:]
    # Whole numbers in the first column count the rows.
    ratings = ratings or [place for place in numeric if place or not "".join(table[0]).isdecimal()]
    if len(words) != 2:
        words = [place for place in places if place not in numeric]
    if len(words) > 2 and ratings:
        before = [place for place in words if place < ratings[0]]
        words = [place for place in before if not all(map(_ID_OR_TAG.fullmatch, table[place]))]
    return words + ratings if (len(words), len(ratings)) in [(2, 1), (4, 0)] else []


def are_numbers(column: Sequence[str]) -> bool:
    """Whether at least half are, so that a broken cell is refused with its line."""
    return 2 * sum(map(bool, map(NUMBER.fullmatch, column))) >= len(column)
