"""The settings that say how text becomes a corpus."""

import dataclasses
import io
from collections.abc import Callable, Iterable
from typing import Any, Literal

from w2vjax.errors import InputError
from w2vjax.settings import Settings, setting

Tokenizer = Callable[[str], Iterable[Any]]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Reading(Settings):
    """How text is decoded, split into tokens and cut down to a vocabulary."""

    min_count: int = setting(5, "Leave out words that occur fewer times than this.", minimum=0)
    max_vocab: int | None = setting(None, "Keep only this many of the commonest words.", minimum=2)
    tokenizer: Literal["words", "whitespace", "nltk", "jieba"] | Tokenizer = setting(
        "words",
        "words: lower-case words of any script. whitespace: tokens exactly as written. "
        "nltk: lower-case Treebank tokens. jieba: Chinese words.",
    )
    encoding: str = setting("utf-8", "The encoding of the corpus's files.")
    text_column: str | None = setting(
        None, "The column that holds the text in CSV, TSV, JSON Lines, Parquet or TFDS."
    )
    phrases: bool = setting(False, "Join words that often occur together, as in new_york.")
    phrase_scoring: Literal["default", "npmi"] = setting(
        "default", "How a pair of words is scored, as in gensim's Phrases."
    )
    phrase_threshold: float | None = setting(
        None, "Join the pairs that score above this: 10, or 0.5 for npmi, unless set.", minimum=-1
    )
    phrase_passes: int = setting(
        1, "How often to join pairs; two passes reach four words.", minimum=1, maximum=8
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding)
        except LookupError:
            raise InputError(
                f"encoding must be a name such as utf-8, cp1252 or gb18030, not {self.encoding!r}."
            ) from None
        threshold = self.phrase_threshold
        if threshold is not None and self.phrase_scoring == "npmi" and threshold >= 1:
            raise InputError(f"phrase_threshold must be below 1 for npmi, not {threshold}.")
        if threshold is not None and self.phrase_scoring == "default" and threshold <= 0:
            raise InputError(f"phrase_threshold must be above 0, not {threshold}.")

    def unused(self) -> dict[str, str]:
        names = () if self.phrases else ("phrase_scoring", "phrase_threshold", "phrase_passes")
        return dict.fromkeys(names, "without --phrases")

    def as_json(self) -> dict[str, Any]:
        """The settings as JSON values. A function cannot be stored, and is noted as "custom"."""
        return vars(self) | ({"tokenizer": "custom"} if callable(self.tokenizer) else {})
