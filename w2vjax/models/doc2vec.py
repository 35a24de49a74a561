"""Paragraph vectors (Le and Mikolov 2014): a row for each document helps to predict its words."""

import dataclasses
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np

from w2vjax.corpus import Corpus
from w2vjax.corpus.keyed_corpus import KeyedCorpus, read_keyed
from w2vjax.errors import InputError
from w2vjax.kernels.doc2vec import compiling_doc2vec, doc2vec_kernel
from w2vjax.kernels.task import Kernel
from w2vjax.models.model import Context
from w2vjax.models.tables import KeyedRows, Table
from w2vjax.models.word2vec import WindowModel
from w2vjax.sampling.batches import Batch, Batches
from w2vjax.sampling.negatives import Negatives
from w2vjax.sampling.paragraphs import ParagraphTiles
from w2vjax.sampling.tiles import Targets, keep_probabilities
from w2vjax.settings import setting
from w2vjax.system.threads import thread_count
from w2vjax.vectors import DocumentVectors, Vectors
from w2vjax.vectors.vectors import frozen
from w2vjax.vectors.word_model import WordModel

# So many tokens take so many epochs. Four times as many take half.
_USUAL_TOKENS, _USUAL_EPOCHS, _LEAST_EPOCHS, _MOST_EPOCHS = 3_500_000, 8, 6, 40
_DECAY = 4.5


@dataclasses.dataclass(frozen=True, kw_only=True)
class Doc2Vec(WindowModel):
    """Trains on the `KeyedCorpus` that `read` makes."""

    form: Literal["dbow", "dm"] = setting(
        "dbow", "dbow: a document predicts its words. dm: it does so with each word's context."
    )
    negative: int = setting(5, "Negatives for each true pair.", minimum=1, maximum=1000)

    prefers_cpu: ClassVar[bool] = True

    def unused(self) -> dict[str, str]:
        return {} if self._has_memory else {"window": "with form=dbow, which has no contexts"}

    def read(
        self,
        source: Any,
        ids: Iterable[Any] | None = None,
        *,
        workers: int | None = None,
        skip: Path | None = None,
        **reading: Any,
    ) -> KeyedCorpus:
        """Reads documents once, for `train`, `batches` and `module`.

        Args:
            source: What `Corpus.read` takes, a dict from ids to texts, or `TaggedDocument`s.
            ids: A string or a whole number for each document.
            **reading: The fields of `Keying`. `workers` and `skip` are as in `Corpus.read`.
        """
        return read_keyed(source, ids, thread_count(workers), skip, reading)

    def examples_from(self, data: Any, workers: int | None = None) -> KeyedCorpus:
        return data if isinstance(data, KeyedCorpus) else self.read(super().examples_from(data))

    def epochs_for(self, data: Any) -> int:
        epochs = _USUAL_EPOCHS * (_USUAL_TOKENS / data.token_count) ** 0.5
        return round(min(max(epochs, _LEAST_EPOCHS), _MOST_EPOCHS) / (1 + self._has_memory))

    @property
    def step_factor(self) -> float:
        return 0.5

    def tables(self, words: list[Any]) -> dict[str, Table]:
        size = self.vector_size
        tables = {"output": Table(words, size, rate=0.6, decay=_DECAY)}
        if self._has_memory:  # Slow contexts leave the topic for the document's row to learn.
            tables["input"] = Table(words, size, spread=1 / size, rate=0.15, decay=10)
        return tables

    def tables_for(self, data: Any) -> dict[str, Table]:
        count, size = len(self.examples_from(data).keys), self.vector_size
        documents = Table(count, size, spread=1 / size, decay=_DECAY)
        return {"paragraphs": documents} | self.tables(data.words)

    def batches(self, data: Any, context: Context) -> Batches:
        window, seed = self.window if self._has_memory else 1, context.training.seed
        return ParagraphTiles(data, window, self.sample, self.targets(data), seed)

    def targets(self, data: Corpus) -> Targets:
        return Negatives(data.counts, self.ns_exponent, sharing_tiles=2)

    def objective(self, rows: dict[str, Any], batch: Batch) -> tuple[Any, Any]:
        import jax.numpy as jnp

        from w2vjax import losses

        documents = batch["documents"]
        together = documents[:, :, None] == documents[:, None, :]
        owned = together & (batch["paragraphs"] >= 0)[:, :, None]  # [groups, rows, tokens]
        hidden, pairs = rows["paragraphs"], owned.astype(jnp.float32)
        targets = jnp.asarray(batch["output"])
        if self._has_memory:
            near = losses.pair_weights(documents, self.window)
            hidden = losses.context_means(rows["input"], near)[0] + pairs.mT @ hidden
            pairs = jnp.eye(documents.shape[1]) * (documents > 0)[:, :, None]
        else:  # A negative counts even where it is the true word.
            targets = targets.at[:, : documents.shape[1]].set(-1)
        weights = losses.negative_weights(pairs, targets, self.negative)
        return losses.tile_loss(hidden, rows["output"], *weights).sum(), pairs.sum()

    def kernel(self, data: Any) -> Kernel:
        return doc2vec_kernel(self.window, self.negative, self._has_memory)

    def compiling_kernel(self) -> AbstractContextManager[None]:
        return compiling_doc2vec(self._has_memory)

    def rows_for(self, vectors: Vectors) -> dict[str, KeyedRows]:
        raise InputError("Doc2Vec cannot use start_from. For new documents, call run.embed.")

    def vectors_for(
        self, data: Any, tables: dict[str, Table], values: dict[str, np.ndarray]
    ) -> Vectors:
        """Centred. A document without a known word gets zeros, as it does when it is inferred."""
        corpus = self.examples_from(data)
        has_words = corpus.lengths > 0
        centre = values["paragraphs"].mean(0, np.float64, where=has_words[:, None]).astype("f4")
        matrix = (values["paragraphs"] - centre) * has_words[:, None]
        model = WordModel(
            words=data.words,
            negative=self.negative,
            window=self.window if self._has_memory else 0,
            centre=centre,
            outputs=values["output"],
            inputs=values.get("input", values["output"][:0]),
            kept_shares=keep_probabilities(data.counts, self.sample).astype(np.float32),
            noise=Negatives(data.counts, self.ns_exponent).chances,
        )
        return DocumentVectors(corpus.keys, frozen(matrix), model)

    @property
    def _has_memory(self) -> bool:
        return self.form == "dm"
