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

    lemmas = lemminflect.getAllLemmas(word)
    for stem, *_ in lemmas.values():  # Later spellings are the rarer readings.
        if stem.lower() != word.lower():
            forms = lemminflect.getAllInflections(stem.lower())
            for tag, ending in _ENDINGS.items():
                if word.lower() in forms.get(tag, ()):
                    return stem, ending
    if not lemmas and word.endswith("s") and not word.endswith("ss") and len(word) > 3:
        # The dictionary knows many nouns, and peoples such as Roman, but not their plurals.
        for stem in word[:-1], word.removesuffix("ies") + "y":
            if lemminflect.getAllLemmas(stem, "NOUN") or lemminflect.getAllLemmas(stem, "PROPN"):
                return stem, "s"
    return None
