"""The settings that say how text becomes a corpus."""

import dataclasses
import io
from collections.abc import Callable, Iterable
from typing import Any, Literal, Self

from w2vjax.errors import InputError
from w2vjax.settings import Default, Settings, setting

Tokenizer = Callable[[str], Iterable[Any]]

_Format = Literal["text", "csv", "tsv", "jsonl", "json", "parquet", "wikiextractor"]

CSV_SETTINGS = ("header_lines", "delimiter", "quoting")
# What a second table of events most likely shares with the first.
COLUMN_SETTINGS = (
    "text_column",
    "group_by",
    "order_by",
    "day_first",
    "encoding",
    "corpus_format",
    *CSV_SETTINGS,
)


class _Default(str):
    """A default that can be told from the same value given by the user."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Parsing(Settings):
    """How text is decoded and split into tokens."""

    tokenizer: Literal["words", "whitespace", "nltk", "jieba"] | Tokenizer = setting(
        _Default("words"),
        "words: lower-case words of any script. whitespace: tokens exactly as written. "
        "nltk: lower-case Treebank tokens. jieba: Chinese words.",
    )
    encoding: str = setting("utf-8", "The encoding of the corpus's files.")
    corpus_format: _Format | None = setting(
        None, "The format of the corpus's files. By default their suffix or their start tells it."
    )
    text_column: str | int | None = setting(
        None, "The column of a table with the text or the items: its name, or its number from 1."
    )
    header_lines: int | None = setting(
        None, "The lines above the data in CSV or TSV, titles included; 0 for none.", minimum=0
    )
    delimiter: str | None = setting(None, "The character between the cells of CSV; \\t is a tab.")
    quoting: bool | None = setting(
        None, "Whether double quotes enclose cells in CSV or TSV, or are just text."
    )
    lists: Literal["tokens", "documents", "text"] | None = setting(
        None,
        "What a list holds, also one stored as a string. tokens: each item is a token. "
        "documents: each item is a document. text: it is all one text for the tokenizer.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding)
        except LookupError:
            raise InputError(
                f"encoding must be a name such as utf-8, cp1252 or gb18030, not {self.encoding!r}."
            ) from None
        if self.delimiter == "\\t":
            object.__setattr__(self, "delimiter", "\t")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise InputError(f"delimiter must be one character such as ;, not {self.delimiter!r}.")

    @property
    def names_tokenizer(self) -> bool:
        return not isinstance(self.tokenizer, _Default)

    @property
    def other_columns(self) -> dict[str, str | int]:
        """Those that are read beside the text, by the settings that name them."""
        return {}

    def unused(self) -> dict[str, str]:
        unused: dict[str, str] = {}
        condition = f"with --corpus_format={self.corpus_format}"
        if self.corpus_format not in (None, "csv", "tsv"):
            unused |= dict.fromkeys(CSV_SETTINGS, condition)
        has_columns = self.corpus_format not in ("text", "wikiextractor")
        columns = () if has_columns else ("text_column", *self.other_columns)
        return unused | dict.fromkeys(columns, condition)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Reading(Parsing):
    """And how it is cut down to a vocabulary, with or without phrases."""

    group_by: str | int | None = setting(
        None, "For a table with a row for each event, the column that names its basket or user."
    )
    order_by: str | int | None = setting(
        None, "The column of times or numbers that orders a group. By default the rows' order does."
    )
    day_first: bool | None = setting(
        None, "Whether 3/4/2011 is in April. By default the column's other dates tell."
    )
    min_count: int = setting(
        Default(5), "Leave out words that occur fewer times; with group_by, 1.", minimum=0
    )
    max_vocab: int | None = setting(None, "Keep only this many of the commonest words.", minimum=2)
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
        if self.group_by is not None and isinstance(self.min_count, Default):
            object.__setattr__(self, "min_count", 1)
        threshold = self.phrase_threshold
        if threshold is not None and self.phrase_scoring == "npmi" and threshold >= 1:
            raise InputError(f"phrase_threshold must be below 1 for npmi, not {threshold}.")
        if threshold is not None and self.phrase_scoring == "default" and threshold <= 0:
            raise InputError(f"phrase_threshold must be above 0, not {threshold}.")

    @property
    def other_columns(self) -> dict[str, str | int]:
        named = {"group_by": self.group_by, "order_by": self.order_by}
        return {name: column for name, column in named.items() if column is not None}

    def unused(self) -> dict[str, str]:
        names = () if self.phrases else ("phrase_scoring", "phrase_threshold", "phrase_passes")
        unused = dict.fromkeys(names, "without --phrases") | super().unused()
        if self.order_by is None:
            unused["day_first"] = "without --order_by"
        if self.group_by is None:
            return unused | {"order_by": "without --group_by"}
        # A run that is continued passes on that its ids were kept as written.
        splitting = ["phrases", "lists", *["tokenizer"] * (self.tokenizer != "whitespace")]
        return unused | dict.fromkeys(splitting, "with --group_by, where each cell is one id")

    @classmethod
    def of(cls, settings: dict[str, Any]) -> Self:
        if unknown := settings.keys() - (names := vars(cls()).keys()):
            raise InputError(
                f"{min(unknown)} is not a setting of a corpus. They are: {', '.join(names)}."
            )
        return cls(**settings)

    def as_json(self) -> dict[str, Any]:
        """The settings as JSON values. A function cannot be stored, and is noted as "custom"."""
        tokenizer = "custom" if callable(self.tokenizer) else str(self.tokenizer)
        return vars(self) | {"tokenizer": tokenizer, "min_count": int(self.min_count)}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Keying(Reading):
    """For documents that each get a vector, under an id."""

    id_column: str | int | None = setting(
        None, "The column of a table that holds the documents' ids. By default they are numbered."
    )
    per_file: bool | None = setting(
        None,
        "Whether a file is one document, or each line. By default so, unless just one is named.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.lists == "documents":
            raise InputError("Each document needs an id, so lists cannot be documents.")

    @property
    def other_columns(self) -> dict[str, str | int]:
        return {} if self.id_column is None else {"id_column": self.id_column}

    def unused(self) -> dict[str, str]:
        return super().unused() | {"group_by": "on documents, which have id_column"}


@dataclasses.dataclass(frozen=True, kw_only=True)
class LabelledParsing(Parsing):
    """For a classifier, whose texts have labels. By default it splits them as fastText does."""

    tokenizer: Literal["words", "whitespace", "nltk", "jieba"] | Tokenizer = setting(
        _Default("whitespace"), "How texts are split. By default as the classifier's were."
    )
    label_column: str | int | None = setting(
        None, "For a classifier, the column of a table that holds the labels."
    )
    label_separator: str | None = setting(None, "What parts several labels in one cell.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.lists == "documents":
            raise InputError(
                "A classifier's texts each need a label, so lists cannot be documents."
            )

    @property
    def other_columns(self) -> dict[str, str | int]:
        return {} if self.label_column is None else {"label_column": self.label_column}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Labelling(LabelledParsing, Reading):
    min_count: int = setting(Default(1), "Leave out rarer words and n-grams.", minimum=0)

    def unused(self) -> dict[str, str]:
        unused = {"phrases": "on a classifier, which has word_ngrams"}
        return super().unused() | unused | {"group_by": "on a classifier"}
