"""Tiles that also say which document each token is from, for Doc2Vec."""

import numpy as np

from w2vjax.corpus.keyed_corpus import KeyedCorpus
from w2vjax.sampling.batches import Batch
from w2vjax.sampling.tiles import Targets, Tiles


class ParagraphTiles(Tiles):
    """`"paragraphs"` has a document's row in the slot of its first token in the tile, or -1."""

    least_span_tiles = 2  # So that a document's row takes part in several steps of an epoch.

    def __init__(
        self, corpus: KeyedCorpus, window: int, sample: float | None, targets: Targets, seed: int
    ) -> None:
        super().__init__(corpus, window, sample, targets, seed)
        self._ends = corpus.ends

    def _first_documents(self, spans: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._ends, spans[:, 0])

    def _tiles(self, stream: np.ndarray, length: int, random: np.random.Generator) -> Batch:
        owned, cut = stream[[1, 1]], self._cutter(length, random)
        changes = np.diff(stream[1, :length], prepend=-1) != 0
        np.cumsum(changes, out=stream[1, :length])
        (tokens, documents), (owners, _) = cut(stream), cut(owned)
        owners[:, 1:][documents[:, 1:] == documents[:, :-1]] = -1
        return {"input": tokens, "documents": documents, "paragraphs": owners}
