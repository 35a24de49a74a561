"""Turns raw texts into vectors: what every way shares, and the weighted mean of words."""

import abc
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from w2vjax.corpus.documents import paired_documents
from w2vjax.corpus.ids import break_places
from w2vjax.corpus.numbering import Numbered, number_documents
from w2vjax.corpus.phrases import join_phrases
from w2vjax.corpus.reading import Keying
from w2vjax.corpus.tables import column_names
from w2vjax.corpus.tokenizers import in_fixed_order, stored_tokenizer
from w2vjax.errors import InputError
from w2vjax.storage.streaming import row_ranges
from w2vjax.system.threads import in_order, thread_count
from w2vjax.vectors.keys import Key
from w2vjax.vectors.search import unit_rows
from w2vjax.vectors.texts import Text
from w2vjax.vectors.vectors import Vectors

_TOKENS_AT_ONCE = 2**16
_COMMON_SHARE = 1e-3


class Texts(NamedTuple):
    """Text i has the tokens `tokens[offsets[i]:offsets[i + 1]]`."""

    tokens: np.ndarray
    offsets: np.ndarray


class Embedder(abc.ABC):
    def __init__(self, vector_size: int, settings: Mapping[str, Any]) -> None:
        """`settings` are those of the corpus, whose tokenizer and phrases the texts get."""
        self.vector_size, self._tokenizer = vector_size, stored_tokenizer(settings)
        self._followers: list[dict[str, list[str]]] = []  # In the phrases of each pass.
        for phrases in settings.get("known_phrases", []):
            self._followers.append({})
            for first, second in phrases:
                self._followers[-1].setdefault(first, []).append(second)

    def embed(self, texts: Iterable[Text], workers: int | None) -> np.ndarray:
        is_one = isinstance(texts, str | bytes | Mapping) or not isinstance(texts, Iterable)
        if is_one or column_names(texts):
            raise InputError(f"Give a list of texts, such as [text], not {texts!r:.60}.")
        numbered = self._numbered(texts, thread_count(workers))
        ids, words = numbered.ids.array(), numbered.words.tolist()
        starts, (numbers, table) = np.append(0, break_places(ids) + 1), self._look_up(words)
        numbers = np.append(numbers, -1).astype(np.int32)  # For `BREAK`.
        result = np.empty((len(starts) - 1, self.vector_size), np.float32)

        def fill(some: slice) -> None:
            edges = starts[some.start : some.stop + 1]
            tokens = numbers[ids[edges[0] : edges[-1]]]
            known = np.flatnonzero(tokens >= 0)
            offsets = np.searchsorted(known, edges - edges[0])
            result[some] = self._embed(Texts(tokens[known], offsets), table)

        for _ in in_order(fill, row_ranges(starts, _TOKENS_AT_ONCE), workers):
            pass
        return result

    def _numbered(self, texts: Iterable[Text], workers: int) -> Numbered:
        rows = ((text, None) for text in in_fixed_order(texts))
        pairs = paired_documents(rows, "The list of texts", Keying(), is_screened=False)
        numbered = number_documents((text for text, _ in pairs), self._tokenizer, workers)
        for followers in self._followers:  # A short text should not wait for every phrase.
            words = dict.fromkeys(numbered.words.tolist())
            found = [(x, y) for x in words for y in followers.get(x, ()) if y in words]
            numbered = join_phrases(numbered, found)
        return numbered

    @abc.abstractmethod
    def _look_up(self, words: list[Key]) -> tuple[np.ndarray, Any]:
        """The number that each word gets as a token, or -1, and what `_embed` takes beside them."""

    @abc.abstractmethod
    def _embed(self, texts: Texts, table: Any) -> np.ndarray:
        """Any thread may call this."""


class WeightedMeans(Embedder):
    """A word with the share p of the corpus weighs `a / (a + p)` (Arora, Liang and Ma 2017), times
    the root of its count in the text.
    """

    def __init__(self, vectors: Vectors, counts: np.ndarray, settings: Mapping[str, Any]) -> None:
        super().__init__(vectors.vector_size, settings)
        self._vectors = vectors
        shares = np.append(counts, 0) / max(counts.sum(), 1)  # The last is for unseen words.
        self._weights = (_COMMON_SHARE / (_COMMON_SHARE + shares)).astype(np.float32)

    def _look_up(self, words: list[Key]) -> tuple[np.ndarray, Any]:
        known = [place for place, word in enumerate(words) if word in self._vectors]
        known.sort(key=lambda place: str(words[place]))  # Then no other text moves a sum's terms.
        keys, numbers = [words[place] for place in known], np.full(len(words), -1)
        numbers[known] = range(len(known))
        rows = [self._vectors.key_to_index.get(key, -1) for key in keys]
        return numbers, self._vectors[keys] * self._weights[rows, None]

    def _embed(self, texts: Texts, table: Any) -> np.ndarray:
        from scipy import sparse

        shape = len(texts.offsets) - 1, len(table)
        bags = sparse.csr_array((np.ones(len(texts.tokens), np.float32), *texts), shape)
        bags.sum_duplicates()
        np.sqrt(bags.data, out=bags.data)
        return unit_rows(bags @ table)
