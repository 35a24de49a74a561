"""Keys, and what to say when one is unknown."""

import difflib
import operator
import re
import unicodedata
from collections.abc import Container, Iterable, Sequence
from typing import Any, TypeGuard

import numpy as np

from w2vjax.corpus.tokenizers import normalise
from w2vjax.errors import Error, InputError

Key = str | int

_UNPRINTABLE = re.compile(r"[\0-\x1f\x7f-\x9f\ud800-\udfff]")
_SUGGESTIONS = 3
_SHORTLIST = 300
_LONGEST_MISSPELLING = 100


class UnknownKeyError(Error, KeyError):
    """A key that has no vector. The message suggests keys that are spelt like it."""

    def __init__(self, key: Any, known: Sequence[Key] = ()) -> None:
        super().__init__(key)
        self._known = known

    def __str__(self) -> str:
        # The search waits until here, so that code which catches the error pays nothing for it.
        key = self.args[0]
        close = " or ".join(map(repr, close_spellings(key, self._known)))
        return f"{key!r} is not in the vocabulary." + (f" Did you mean {close}?" if close else "")


def is_key(value: object) -> TypeGuard[Key]:
    return isinstance(value, (str, int, np.integer))


def plain_keys(keys: Iterable[Any]) -> list[Key]:
    """The keys as Python's own strings and integers, which JSON can hold."""
    keys = list(keys)
    if set(map(type, keys)) <= {str, int}:
        return keys
    try:
        return [str(key) if isinstance(key, str) else operator.index(key) for key in keys]
    except TypeError as error:
        raise InputError(f"Keys must be strings or integers: {error}.") from error


def typed_key(text: str, known: Container[Key]) -> Key:
    """The key that someone means by typing `text`, which may be an integer's digits."""
    if text in known:
        return text
    if re.fullmatch(r"-?[0-9]{1,100}", text) and int(text) in known:
        return int(text)
    return unicodedata.normalize("NFC", text)


def printable(key: Key) -> str:
    """The key with its control characters escaped, so that it cannot steer a terminal."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(key))


def folded(key: Key) -> str:
    """The key as our tokenizers would spell it, whatever its case and Unicode form."""
    return normalise(str(key))


def close_spellings(key: Any, known: Sequence[Key]) -> list[Key]:
    """The few known keys that look most like `key`, commonest first among equals."""
    word = folded(key)
    if not known or len(word) > _LONGEST_MISSPELLING:
        return []
    spellings = [str(other).lower() for other in known]
    likeness = {
        known[row]: difflib.SequenceMatcher(None, word, folded(known[row])).ratio()
        for row in np.sort(_most_shared_pairs(word, spellings))
    }
    ranked = sorted(likeness, key=likeness.__getitem__, reverse=True)[:_SUGGESTIONS]
    best = likeness[ranked[0]]
    least = 1 if best == 1 else max(0.7, best - 0.07)
    return [other for other in ranked if likeness[other] >= least]


def _most_shared_pairs(word: str, spellings: list[str]) -> np.ndarray:
    """A shortlist by shared pairs of letters: difflib alone takes seconds on a million words."""
    lengths = np.fromiter(map(len, spellings), np.int64, len(spellings)) + 1
    is_wanted = np.zeros(2**16, np.uint8)
    is_wanted[_letter_pairs([word])] = 1
    hits = is_wanted[_letter_pairs(spellings)]
    shared = np.add.reduceat(hits, np.cumsum(lengths) - lengths, dtype=np.int32)
    return np.argsort(-shared / (lengths + len(word)), kind="stable")[:_SHORTLIST]


def _letter_pairs(words: list[str]) -> np.ndarray:
    """A 16-bit hash of each two neighbouring letters, with a space around each word."""
    text = " ".join(["", *words, ""])
    letters = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
    return (letters[:-1] * 251 + letters[1:]).astype(np.uint16)
