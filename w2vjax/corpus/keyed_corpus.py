"""A corpus whose documents have ids, for Doc2Vec."""

import dataclasses
import functools
import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from w2vjax.corpus.corpus import Corpus, is_encoded
from w2vjax.corpus.ids import break_places
from w2vjax.corpus.keyed import Key, keyed_documents, require_distinct
from w2vjax.corpus.pipeline import encode_documents
from w2vjax.corpus.reading import Keying
from w2vjax.errors import InputError


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class KeyedCorpus(Corpus):
    """`ids` has a `BREAK` for each of the `keys`, also where a document has no known word."""

    keys: list[Key] = dataclasses.field(default_factory=list)

    @functools.cached_property
    def ends(self) -> np.ndarray:
        """Where each document's `BREAK` is."""
        return break_places(self.ids)

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.ends, prepend=-1) - 1

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(json.dumps([super().fingerprint, self.keys]).encode()).hexdigest()

    def check(self) -> None:
        super().check()
        if len(self.keys) != len(self.ends):
            raise InputError(f"{len(self.ends):,} documents need as many ids.")

    def save(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError("A saved corpus holds no documents' ids. Save the run instead.")


def read_keyed(
    source: Any, ids: Iterable[Any] | None, workers: int, skip: Path | None, reading: dict[str, Any]
) -> KeyedCorpus:
    if is_encoded(source):
        if ids is not None:
            raise InputError("An encoded corpus has lost its empty documents. Give ids with texts.")
        corpus = Corpus.read(source, **reading)
        if isinstance(corpus, KeyedCorpus):
            return corpus
        numbers: list[Key] = list(range(len(corpus.ids) - corpus.token_count))
        return KeyedCorpus(corpus.ids, corpus.words, corpus.counts, corpus.settings, numbers)
    keys: list[Key] = []
    options = Keying.of(reading)
    documents = keyed_documents(source, ids, options, keys, skip and skip.resolve())
    encoded = encode_documents(documents, options, workers)
    require_distinct(keys)
    if len(keys) < 2:
        raise InputError(
            "Doc2Vec needs two documents or more. In a folder each file is a document, unless you "
            "give --noper_file. In one file each line is."
        )
    return KeyedCorpus(*encoded, keys)
