"""Counts words roughly in any script, also in those that put no spaces between them."""

import re

from w2vjax.corpus.tokenizers import HAN

PROSE_WORDS = 3
HAN_LETTER = re.compile(f"[{HAN}]")
# Also Thai, Lao, Tibetan, Burmese, Khmer, the Tai scripts, Balinese, kana, Yi and Javanese.
UNSPACED_LETTER = re.compile(
    f"[{HAN}\u0e00-\u109f\u1780-\u17ff\u1950-\u19df\u1a20-\u1aaf\u1b00-\u1b7f\u3041-\u312f"
    "\ua000-\ua48f\ua980-\ua9ff\uaa60-\uaadf\uff66-\uff9f](?<=[^\\W\\d])"
)
_SPACED_WORD = re.compile(r"[^\W\d]\S*")


def unspaced_words(text: str) -> float:
    """A word has about two Chinese characters, or four letters of the other unspaced scripts."""
    return (len(UNSPACED_LETTER.findall(text)) + len(HAN_LETTER.findall(text))) / 4


def word_count(text: str) -> int:
    """The words with a letter in them, counted no further than `PROSE_WORDS`."""
    start = text[:200]
    unspaced = 0 if start.isascii() else int(unspaced_words(start))
    return min(PROSE_WORDS, max(len(_SPACED_WORD.findall(start)), unspaced))
