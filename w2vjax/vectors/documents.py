"""Doc2Vec's result: a vector for each document, and what it takes to infer those of new ones."""

import functools
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from w2vjax.vectors.keys import Key
from w2vjax.vectors.texts import Text, TextVectors
from w2vjax.vectors.vectors import Vectors
from w2vjax.vectors.word_model import WordModel

if TYPE_CHECKING:  # It imports numba.
    from w2vjax.vectors.inference import Inference


class DocumentVectors(TextVectors):
    """The keys are the documents' ids, in the corpus's order."""

    def __init__(self, keys: Iterable[Key], matrix: npt.ArrayLike, model: WordModel) -> None:
        super().__init__(keys, matrix)
        self.model = model

    @functools.cached_property
    def words(self) -> Vectors:
        """The words' vectors. Without contexts, words of one topic are close."""
        rows = self.model.outputs + (self.model.inputs if self.model.window else 0)
        return Vectors(self.model.words, rows - rows.mean(axis=0))

    def infer(self, texts: Iterable[Text], *, workers: int | None = None) -> np.ndarray:
        """A row for each string or list of tokens. It depends on nothing but that text."""
        return self._inference.embed(texts, workers)

    def __getstate__(self) -> dict[str, Any]:
        return {name: x for name, x in super().__getstate__().items() if name != "_inference"}

    @functools.cached_property
    def _inference(self) -> "Inference":
        from w2vjax.vectors.inference import Inference

        return Inference(self.vectors, self.model, self.corpus_settings)
