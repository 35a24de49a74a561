"""Skip-gram and CBOW (Mikolov et al. 2013), with negative sampling or hierarchical softmax."""

import dataclasses
from contextlib import AbstractContextManager
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from w2vjax.corpus import Corpus
from w2vjax.kernels.task import Kernel
from w2vjax.kernels.word2vec import compiling_word2vec, word2vec_kernel
from w2vjax.models.model import Context, Model
from w2vjax.models.tables import Table
from w2vjax.sampling.batches import Batch, Batches
from w2vjax.sampling.huffman import TreePaths
from w2vjax.sampling.negatives import Negatives
from w2vjax.sampling.tiles import Targets, Tiles
from w2vjax.settings import Default, setting
from w2vjax.vectors import Vectors
from w2vjax.vectors.vectors import frozen

# Tiles that follow each other share their negatives, whose rows are then still in the cache.
_SHARING_TILES = 2


class _Constants(NamedTuple):
    rate: float
    factor: float  # On the rate.
    decay: float
    input_accumulator: float
    output_accumulator: float


# By whether the model is CBOW, and its loss. A tree's deep nodes are seldom hit, and would learn
# noise without a large accumulator.
_CONSTANTS = {
    (False, "negative"): _Constants(0.3, 1, 4.5, 0.3, 0.3),
    (False, "hierarchical"): _Constants(0.25, 1.2, 6, 1, 10),
    (True, "negative"): _Constants(0.15, 2, 4.5, 0.01, 0.01),
    (True, "hierarchical"): _Constants(0.25, 1.2, 8, 0.03, 1),
}
# Most items are rare, and what little is known of one should not be held back.
_ITEM_CONSTANTS = _Constants(0.3, 1, 1.5, 0.05, 0.05)
_ITEM_NEGATIVES = 25
_MANY_ITEMS, _SIZE_FOR_MANY = 10_000, 192
_ITEM_EPOCHS, _EVENTS_AT_FULL_EPOCHS = 20, 1_000_000


@dataclasses.dataclass(frozen=True, kw_only=True)
class WindowModel(Model):
    """A model that learns from tiles of neighbouring tokens and the negatives that they share."""

    window: int = setting(5, "The greatest distance between a word and its context.", minimum=1)
    sample: float | None = setting(
        None,
        "Words more frequent than this are thinned out; 0 keeps all. "
        "By default 1e-4, or 1 / vocabulary size if that is larger.",
        minimum=0,
        maximum=1,
    )
    ns_exponent: float = setting(
        0.75, "Negatives are drawn by their count to this power.", minimum=-5, maximum=5
    )

    def batches(self, data: Corpus, context: Context) -> Batches:
        return Tiles(data, self.window, self.sample, self.targets(data), context.training.seed)

    def targets(self, data: Corpus) -> Targets:
        return Negatives(data.counts, self.ns_exponent)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Word2Vec(WindowModel):
    loss: Literal["negative", "hierarchical"] = setting(
        "negative", "Negative sampling, or hierarchical softmax over a Huffman tree."
    )
    negative: int = setting(Default(5), "Negatives for each true pair.", minimum=1, maximum=1000)

    allows_bfloat16: ClassVar[bool] = True
    usual_length: ClassVar[float | None] = 4

    def unused(self) -> dict[str, str]:
        names = ("negative", "ns_exponent") if self.loss == "hierarchical" else ()
        return dict.fromkeys(names, "with the hierarchical loss")

    @property
    def cbow(self) -> bool:
        return False

    @property
    def default_rate(self) -> float:
        return self._constants.rate

    @property
    def step_factor(self) -> float:
        return 2 if self.loss == "hierarchical" else 1

    def tables(self, words: list[Any]) -> dict[str, Table]:
        size = self.vector_size
        targets = words if self.loss == "negative" else len(words) - 1
        _, factor, decay, for_input, for_output = self._constants
        shared: dict[str, Any] = {"rate": factor, "decay": decay}
        return {
            "input": Table(words, size, spread=1 / size, accumulator=for_input, **shared),
            "output": Table(targets, size, accumulator=for_output, **shared),
        }

    def targets(self, data: Corpus) -> Targets:
        if self.loss == "hierarchical":
            return TreePaths(data.counts)
        return Negatives(data.counts, self.ns_exponent, self._negatives_per_token, _SHARING_TILES)

    def objective(self, rows: dict[str, Any], batch: Batch) -> tuple[Any, Any]:
        from w2vjax import losses  # The CPU kernel does without JAX, which is slow to import.

        hidden = rows["input"]
        pairs = losses.pair_weights(batch["documents"], self.window, self._looks_ahead)
        if self.cbow:
            hidden, pairs = losses.context_means(hidden, pairs)
        if self.loss == "negative":
            weights = losses.negative_weights(pairs, batch["output"], self.negative)
        else:
            weights = losses.path_weights(pairs, batch["paths"], batch["output"].shape[1])
        return losses.tile_loss(hidden, rows["output"], *weights).sum(), pairs.sum()

    def readout(self, tables: dict[str, Table], values: dict[str, np.ndarray]) -> dict[str, Any]:
        centre = tables["input"].centre(values["input"])
        if not self._adds_outputs:
            return {"centre": centre}
        return {"centre": centre + tables["output"].centre(values["output"]), "output_weight": 1}

    def vectors(
        self, words: list[Any], tables: dict[str, Table], values: dict[str, np.ndarray]
    ) -> Vectors:
        rows = tables["input"].by_id(values["input"]) - values.get("centre", 0)
        if "output_weight" in values:
            rows += values["output_weight"] * values["output"]
        return Vectors(words, frozen(rows))

    @property
    def _constants(self) -> _Constants:
        return _ITEM_CONSTANTS if self._looks_ahead else _CONSTANTS[self.cbow, self.loss]

    @property
    def _looks_ahead(self) -> bool:
        return False

    @property
    def _negatives_per_token(self) -> float:
        return 1

    @property
    def _adds_outputs(self) -> bool:
        return self.cbow and self.loss == "negative"

    def kernel(self, data: Corpus) -> Kernel:
        is_tree = self.loss == "hierarchical"
        return word2vec_kernel(self.window, self.negative, self.cbow, is_tree, self._looks_ahead)

    def compiling_kernel(self) -> AbstractContextManager[None]:
        return compiling_word2vec(self.cbow, self.loss == "hierarchical")


@dataclasses.dataclass(frozen=True, kw_only=True)
class SkipGram(Word2Vec):
    """Each word predicts the words around it."""

    next_items: bool | None = setting(
        None, "Train to predict the next item, with defaults for that. By default so with group_by."
    )

    def unused(self) -> dict[str, str]:
        unused = super().unused()
        return unused | ({"next_items": unused["negative"]} if unused else {})

    def fitted_to(self, data: Any) -> Self:
        return self.with_item_defaults(data)

    def with_item_defaults(self, data: Any) -> Self:
        are_events = data.settings.get("group_by") is not None and self.loss == "negative"
        if not (are_events if self.next_items is None else self.next_items):
            return self
        size = _SIZE_FOR_MANY if len(data.words) > _MANY_ITEMS else int(self.vector_size)
        return dataclasses.replace(
            self,
            next_items=True,
            sample=self.sample or 0.0,
            negative=_ITEM_NEGATIVES if isinstance(self.negative, Default) else self.negative,
            vector_size=size if isinstance(self.vector_size, Default) else self.vector_size,
        )

    def epochs_for(self, data: Any) -> int:
        if not self.next_items:
            return super().epochs_for(data)
        share = min(_EVENTS_AT_FULL_EPOCHS / data.token_count, 1) ** 0.3
        return max(round(_ITEM_EPOCHS * share), self.usual_epochs)

    def tables_for(self, data: Any) -> dict[str, Table]:
        return self.with_item_defaults(data).tables(data.words)

    @property
    def _looks_ahead(self) -> bool:
        return bool(self.next_items)


@dataclasses.dataclass(frozen=True, kw_only=True)
class CBOW(Word2Vec):
    """The mean of the words around a word predicts it."""

    @property
    def cbow(self) -> bool:
        return True
