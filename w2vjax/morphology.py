"""English inflections, from LemmInflect's dictionary.

Words are judged without their sentences, so one that can be an inflection (left, building) is one.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

# Penn Treebank tags, in order of preference, and their regular endings. The past participle has
# its own only where it differs from the past tense; the plain present differs only in am and are.
_ENDINGS = {
    "NNS": "s",
    "VBZ": "s",
    "VBD": "ed",
    "VBN": "en",
    "VBG": "ing",
    "JJR": "er",
    "RBR": "er",
    "JJS": "est",
    "RBS": "est",
    "VBP": "present",
}


def inflected(words: Iterable[Any]) -> np.ndarray:
    """bool[V]: which words are plurals, verb forms, comparatives or superlatives."""
    return np.array([parts is not None for parts in stems_and_endings(words)], bool)


def stems_and_endings(words: Iterable[Any]) -> list[tuple[str, str] | None]:
    """Each inflected word's stem and regular ending, and None for the other words.

    walked gives ("walk", "ed"), went ("go", "ed") and mice ("mouse", "s"). A stem keeps its
    word's capitals, and need not be among `words`.
    """
    return [_split(word) if isinstance(word, str) and word.isalpha() else None for word in words]


def _split(word: str) -> tuple[str, str] | None:
    import lemminflect

    for stem, *_ in lemminflect.getAllLemmas(word).values():  # Later stems are rarer readings.
        if stem.lower() != word.lower():
            forms = lemminflect.getAllInflections(stem.lower())
            for tag, ending in _ENDINGS.items():
                if word.lower() in forms.get(tag, ()):
                    return stem, ending
    if word.endswith("s"):  # The dictionary keeps plurals such as Romans apart, as proper nouns.
        for stem, *_ in lemminflect.getAllLemmas(word, "PROPN").values():
            if stem.lower() != word.lower():
                return stem, "s"
    return None
