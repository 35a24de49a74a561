"""A corpus that was encoded once and serves many runs."""

import collections
import dataclasses
import hashlib
import lzma
import re
from pathlib import Path
from typing import Any

import numpy as np

from w2vjax.corpus.reading import Reading

BREAK = -1
_DEMO = Path(__file__).parents[1] / "data" / "demo.txt.xz"


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Documents as vocabulary ids.

    Attributes:
        ids: int32. The ids of each non-empty document, then one `BREAK`. Words outside the
            vocabulary are left out. It may be mapped from a file.
        words: The vocabulary, by falling count.
        counts: int64. How often each word occurs in `ids`.
        settings: How the text was read, as JSON values.
    """

    ids: np.ndarray
    words: list[Any]
    counts: np.ndarray
    settings: dict[str, Any] = dataclasses.field(default_factory=dict)

    @classmethod
    def read(cls, source: Any, *, workers: int | None = None, **reading: Any) -> "Corpus":
        """Reads a path, paths, or an iterable of strings or token lists."""
        options = Reading(**reading)
        if isinstance(source, str | Path):
            source = [Path(source)]
        source = list(source)
        if source in (["demo"], [Path("demo")]):
            source = lzma.decompress(_DEMO.read_bytes()).decode().splitlines()
        elif source and isinstance(source[0], Path):
            source = [line for path in source for line in path.read_text().splitlines()]
        split = re.compile(r"\w+").findall
        documents = [split(text.lower()) if isinstance(text, str) else text for text in source]
        counts = collections.Counter(word for document in documents for word in document)
        kept = [pair for pair in counts.most_common(options.max_vocab) if pair[1] >= options.min_count]
        index = {word: number for number, (word, _) in enumerate(kept)}
        ids: list[int] = []
        for document in documents:
            if known := [index[word] for word in document if word in index]:
                ids += [*known, BREAK]
        settings = {**dataclasses.asdict(options), "tokens_read": counts.total()}
        return cls(np.array(ids, np.int32), list(index), np.array([n for _, n in kept]), settings)

    @property
    def token_count(self) -> int:
        return int(self.counts.sum())

    @property
    def tokens_read(self) -> int:
        return self.settings.get("tokens_read", self.token_count)

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.ids.tobytes() + repr(self.words).encode()).hexdigest()
