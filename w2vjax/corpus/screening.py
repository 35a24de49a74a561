"""Looks at the start of a text for what would silently give a useless vocabulary."""

import logging
import re

from w2vjax.corpus.reading import Reading
from w2vjax.corpus.tokenizers import HAN
from w2vjax.errors import InputError

SAMPLE_SIZE = 2**15

_MARKUP_SUFFIXES = {".htm", ".html", ".xhtml", ".xml", ".rtf", ".pdf"}
_MARKUP_START = re.compile(r"\s*(<\?xml|<!doctype|<html|<mediawiki|<doc id=|%PDF-|{\\rtf)", re.I)
# A bare <s>, </s> or <unk> is an ordinary token.
_MARKUP = re.compile(r"""<\w+ [\w:-]+=["']|<br ?/?>|</(?!s>)\w+>|"\w+": ?["\[{]|\x1b\[[\d;]*m""")
_KANA, _THAI = "\u3041-\u30ff", "\u0e01-\u0e4e"
_UNSPACED = re.compile(f"[{HAN}{_KANA}{_THAI}]")
# Words in these scripts average two to four characters; clauses have far more.
_MAX_MEAN_WORD_LENGTH = 6


def refuse_binary(sample: str, name: str, encoding: str) -> None:
    if sample.count("\0") > len(sample) // 100:
        raise InputError(
            f"{name} holds zero bytes, so it is not {encoding} text. Unpack an archive, "
            "save a document as plain text, or give --encoding=utf-16-le if it is UTF-16."
        )


def screen(sample: str, name: str, reading: Reading, suffix: str = "") -> None:
    """Refuses markup and unsegmented text, unless the user's own code reads it."""
    if callable(reading.tokenizer):
        return
    if suffix in _MARKUP_SUFFIXES or _MARKUP_START.match(sample):
        raise InputError(
            f"{name} is markup (it starts with {sample.strip()[:30]!r}), whose tags would "
            "become words. Extract the text first, or pass a tokenizer function that does."
        )
    if markup := _MARKUP.search(sample):
        message = "%s holds markup such as %r, which is read as words. Remove it if it is not text."
        logging.getLogger(__name__).warning(message, name, markup[0])
    if reading.tokenizer != "jieba" and _lacks_spaces(sample):
        raise InputError(
            f"{name} has no spaces between its words, so whole clauses would become tokens. For "
            "Chinese, use --tokenizer=jieba. For Japanese or Thai, split the words first."
        )


def _lacks_spaces(sample: str) -> bool:
    if not _UNSPACED.search(sample):
        return False
    chunks = sample.split()
    lengths = [length for chunk in chunks if (length := len(_UNSPACED.findall(chunk)))]
    is_main_script = 3 * sum(lengths) > sum(map(len, chunks))
    return is_main_script and sum(lengths) > _MAX_MEAN_WORD_LENGTH * len(lengths)
