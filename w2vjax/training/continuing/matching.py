"""Finds the old key that a word of the new text stands for, where the two are spelt apart."""

import re
from collections.abc import Sequence

from w2vjax.vectors.keys import Key, folded

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")


def other_spellings(keys: Sequence[Key]) -> set[Key]:
    """How our tokenizers, or a list of ids, may give these keys."""
    texts = list(map(folded, keys))
    return {*texts, *(int(text) for text in texts if _INTEGER.fullmatch(text))}


def respelt(words: Sequence[Key], keys: Sequence[Key]) -> dict[Key, Key]:
    """The key for each word that is one but for its case, or for being an integer or its digits.

    Where both sides have capitals, they mean something, and case counts. A key takes only one
    word: itself if it occurs, and else the commonest of its spellings.
    """
    spell = str if _has_capitals(words) and _has_capitals(keys) else folded
    taken, known = set(words), set(keys)
    free = {spell(key): key for key in reversed(keys) if key not in taken}
    found = {word: free.pop(spell(word), None) for word in words if word not in known}
    return {word: key for word, key in found.items() if key is not None}


def _has_capitals(keys: Sequence[Key]) -> bool:
    """More than a few markers, such as UNK or <PAD>, account for."""
    return 100 * sum(isinstance(key, str) and key != key.lower() for key in keys) > len(keys)
