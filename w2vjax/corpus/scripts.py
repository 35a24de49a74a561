"""Counts words roughly in any script, also in those that put no spaces between them."""

import regex

from w2vjax.corpus.tokenizers import HAN

# The letters between which Unicode's line breaking (UAX #14) needs no space. Korean and wide Latin
# may break anywhere too, but have spaces. Tibetan breaks at the dot after each syllable.
UNSPACED_LETTER = regex.compile(
    r"(?V1)[[\p{lb=SA}\p{lb=ID}\p{lb=CJ}\p{lb=AK}\p{lb=AS}\p{Tibetan}]"
    r"&&\p{L}--\p{Hangul}--\p{Latin}]"
)
HAN_LETTER = regex.compile(f"[{HAN}]")
PROSE_WORDS = 3
_SPACED_WORD = regex.compile(r"\p{L}\S*")


def unspaced_words(text: str) -> float:
    """A word has about two Chinese characters, or four letters of the other unspaced scripts."""
    if text.isascii():
        return 0
    return (len(UNSPACED_LETTER.findall(text)) + len(HAN_LETTER.findall(text))) / 4


def word_count(text: str) -> int:
    """The words with a letter in them, counted no further than `PROSE_WORDS`."""
    start = text[:200]
    return min(PROSE_WORDS, max(len(_SPACED_WORD.findall(start)), int(unspaced_words(start))))
