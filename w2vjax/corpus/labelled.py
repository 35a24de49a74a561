"""Any labelled source as lines in fastText's format, where spaces part words and labels."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from w2vjax.corpus.documents import in_pairs, labelled_documents
from w2vjax.corpus.labels import PREFIX
from w2vjax.corpus.reading import Labelling, Tokenizer
from w2vjax.corpus.sources import is_name, read_source
from w2vjax.corpus.tables import column_names
from w2vjax.corpus.text import join_documents, whole_lines
from w2vjax.corpus.tokenizers import BYTE_ORDER_MARK, find_tokenizer, in_fixed_order
from w2vjax.errors import InputError


def labelled_lines(
    source: Any, labels: Iterable[Any] | None, reading: Labelling, skipped: Path | None = None
) -> Iterator[bytes]:
    """Pieces of whole lines. Without `labels`, the source has them in a column or in its lines."""
    if labels is None:
        parts = read_source(source, reading, skipped)
    else:
        parts = labelled_documents(_paired(source, labels, reading), "The corpus", reading)
    texts = (x if isinstance(x, str | bytes) else " ".join(map(str, x)) for x in parts)
    pieces = whole_lines(map(_with_line_feeds, join_documents(texts)), "The corpus")
    return map(line_splitter(reading.tokenizer), pieces)


def line_splitter(tokenizer: str | Tokenizer) -> Callable[[bytes], bytes]:
    """A function that puts spaces between the tokens of whole lines, and keeps their labels."""
    if tokenizer == "whitespace":
        return bytes
    tokenize = find_tokenizer(tokenizer)

    def split(line: str) -> str:
        labels = []
        if PREFIX in line:
            tokens = line.replace("\t", " ").split(" ")
            labels = [token for token in tokens if token.startswith(PREFIX)]
            line = " ".join(token for token in tokens if not token.startswith(PREFIX))
        words = map(str, in_fixed_order(tokenize(line)))
        return " ".join([*labels, *words]).replace("\n", " ") + "\n"

    def split_all(piece: bytes) -> bytes:
        lines = piece.decode(errors="replace").split("\n")[:-1]
        return "".join(map(split, lines)).encode(errors="replace")

    return split_all


def _with_line_feeds(piece: bytes) -> bytes:
    """Joined files have byte order marks inside them, which would hide a label."""
    if b"\r" in piece:
        piece = piece.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return piece if piece.isascii() else piece.replace(BYTE_ORDER_MARK.encode() + b"__", b"__")


def _paired(texts: Any, labels: Any, reading: Labelling) -> Iterator[tuple[Any, Any]]:
    if reading.label_column is not None:
        raise InputError("Give either labels or label_column, not both.")
    for name, items in {"texts": texts, "labels": labels}.items():
        is_one = isinstance(items, str | bytes | set | frozenset) or is_name(items)
        if is_one or not isinstance(items, Iterable) or column_names(items):
            raise InputError(
                f"With labels=, the {name} are a list with an item for each text, not "
                f"{items!r:.60}. For a table, name its column of labels with label_column."
            )
    return in_pairs(texts, labels, "labels")
