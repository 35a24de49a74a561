"""Looks at the start of a corpus for what would silently give a useless vocabulary."""

import logging
import re
from collections.abc import Iterable
from typing import Any

import regex

from w2vjax.corpus.reading import Reading
from w2vjax.corpus.scripts import (
    HAN_LETTER,
    PROSE_WORDS,
    UNSPACED_LETTER,
    unspaced_words,
    word_count,
)
from w2vjax.errors import InputError

SAMPLE_SIZE = 2**15

_MARKUP_SUFFIXES = {".htm", ".html", ".xhtml", ".xml", ".rtf", ".pdf"}
_MARKUP_START = re.compile(r"\s*(<\?xml|<!doctype|<html|<mediawiki|<doc id=|%PDF-|{\\rtf)", re.I)
# A bare <s>, </s> or <unk> is an ordinary token.
_MARKUP = re.compile(r"""<\w+ [\w:-]+=["']|<br ?/?>|</(?!s>)\w+>|"\w+": ?["\[{]|\x1b\[[\d;]*m""")
_WORD = regex.compile(r"[\w\N{TIBETAN MARK INTERSYLLABIC TSHEG}]+")
_SENTENCE_END = regex.compile(r"(?r)\p{Sentence_Terminal}\W*$")


def screen_bytes(sample: str, name: str, reading: Reading) -> None:
    if sample.count("\0") > 2 + len(sample) // 100:
        _object(
            f"{name} holds zero bytes, so it does not look like {reading.encoding} text.",
            "Unpack an archive, save a document as plain text, give --encoding=utf-16-le if it is "
            "UTF-16, or read it as it is with --corpus_format.",
            is_overruled=reading.corpus_format is not None,
        )


def screen_text(sample: str, name: str, reading: Reading, suffix: str = "") -> None:
    """Objects to markup and unsegmented text, unless the user's own code reads it."""
    if callable(reading.tokenizer):
        return
    if suffix in _MARKUP_SUFFIXES or _MARKUP_START.match(sample):
        _object(
            f"{name} is markup (it starts with {sample.strip()[:30]!r}), whose tags become words.",
            "Extract the text first, or read it as it is with --tokenizer=words.",
            is_overruled=reading.names_tokenizer
            or (reading.corpus_format, reading.text_column) != (None, None),
        )
    elif markup := _MARKUP.search(sample):
        message = "%s holds markup such as %r, which is read as words. Remove it if it is not text."
        logging.getLogger(__name__).warning(message, name, markup[0])
    if clause := _unsplit_clause(sample, reading.tokenizer):
        _object(
            f"{name} has no spaces between its words, and the tokenizer {reading.tokenizer} does "
            f"not find them in {clause[:20]!r}.",
            "For Chinese, use --tokenizer=jieba. Split other languages first, or pass a tokenizer "
            "function. To read the text as it is, give --tokenizer=words or whitespace.",
            is_overruled=reading.names_tokenizer,
        )


def screen_tokens(sample: list[Any], name: str, reading: Reading) -> None:
    """Objects to lists whose items are sentences or lists."""
    advice = (
        "Give --lists=documents if each item is a document, --lists=tokens if each is a token, "
        "or --text_column if the lists are a table's rows."
    )
    for token in sample:
        if isinstance(token, Iterable) and not isinstance(token, str | bytes):
            raise InputError(
                f"{name} has {token!r:.60} in place of a token, but a document is a string or a "
                "flat list of tokens. If each item of its lists is one, give --lists=documents."
            )
    if reading.names_tokenizer and reading.tokenizer != "whitespace":
        message = "%s holds token lists, which no tokenizer changes. To split them: --lists=text."
        logging.getLogger(__name__).warning(message, name)
    texts = [token for token in sample if isinstance(token, str)]
    prose = [text for text in texts if len(text) > 4 and word_count(text) == PROSE_WORDS]
    if reading.lists is None and 2 * sum(map(len, prose)) > sum(map(len, texts)):
        problem = f"{name} has whole texts as tokens, such as {prose[0]!r:.60}."
        # Names of products and places are as long, but have no full stop.
        if 2 * sum(bool(_SENTENCE_END.match(text)) for text in prose) > len(prose):
            raise InputError(f"{problem} {advice}")
        logging.getLogger(__name__).warning("%s %s", problem, advice)


def _object(problem: str, advice: str, is_overruled: bool) -> None:
    if not is_overruled:
        raise InputError(f"{problem} {advice}")
    logging.getLogger(__name__).warning(problem)


def _unsplit_clause(sample: str, tokenizer: str) -> str | None:
    """A run of several words with nothing between them, if such runs are a third of the text."""
    if sample.isascii() or not UNSPACED_LETTER.search(sample):
        return None
    runs = _WORD.findall(sample) if tokenizer in ("words", "jieba") else sample.split()
    clauses = [run for run in runs if len(run) > 4 and unspaced_words(run) > 2]
    text = "".join(clauses)
    # Japanese has Chinese characters too, but far fewer.
    is_split = tokenizer == "jieba" and (
        len(HAN_LETTER.findall(text)) > 0.8 * len(UNSPACED_LETTER.findall(text))
    )
    return clauses[0] if 3 * len(text) > sum(map(len, runs)) and not is_split else None
