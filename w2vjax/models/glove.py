"""GloVe (Pennington et al. 2014), the co-occurrence filter, and two mends for inflections."""

import dataclasses
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

import w2vjax
from w2vjax import morphology
from w2vjax.corpus import Corpus
from w2vjax.counts import Cooccurrences, Counting, draw_partners
from w2vjax.counts.filtering import filter_by_partners
from w2vjax.counts.partners import load_for_words
from w2vjax.engine.state import State
from w2vjax.errors import InputError
from w2vjax.kernels.glove import glove_kernel
from w2vjax.models.model import Bags, Batch, Batches, Kernel, KeyedRows, Model, Table
from w2vjax.sampling.cells import Cells
from w2vjax.settings import setting
from w2vjax.system import memory
from w2vjax.vectors import Vectors
from w2vjax.vectors.vectors import frozen

if TYPE_CHECKING:
    from w2vjax.trainer import Trainer

_COUNTING = [field.name for field in dataclasses.fields(Counting)]
_FILTERING = ("filter_gamma", "filter_epochs", "filter_vectors", "keep_inflections")
_LEAST_WEIGHT_IN_TEXT = 0.01  # Cells' mean. A matrix of small values has far less.
_CELLS_MEASURED = 10_000


@dataclasses.dataclass(frozen=True, kw_only=True)
class GloVe(Counting, Model):
    """Each row of both tables is a vector and then its bias. A word's vector is their sum."""

    x_max: float = setting(100.0, "Counts from this one up have full weight.", above=0)
    alpha: float = setting(0.75, "The power in the weight of smaller counts.", minimum=0, maximum=2)
    filter_words: int = setting(
        0, "Filter the counts with this many unlike words for each word.", minimum=0, maximum=100
    )
    filter_gamma: float = setting(
        15.0, "The filter drops contexts whose ratio of probabilities is below this.", above=1
    )
    filter_epochs: int = setting(
        2, "Epochs of the first pass, which tells the filter what is unlike.", minimum=1
    )
    filter_vectors: str | None = setting(None, "Vectors to use in place of a first pass.")
    keep_inflections: Literal["none", "rows", "both"] = setting(
        "none", "Leave inflected words unfiltered: their rows, or both rows and columns."
    )
    stem_endings: bool = setting(False, "Train an inflected word as its stem plus its ending.")

    batch_sizes: ClassVar[tuple[int, int]] = (2048, 65_536)
    usual_epochs: ClassVar[int] = 15
    usual_length: ClassVar[float | None] = 4

    def unused(self) -> dict[str, str]:
        if not self.filter_words:
            return dict.fromkeys(_FILTERING, "without filter_words")
        return {} if self.filter_vectors is None else {"filter_epochs": "with filter_vectors"}

    @property
    def default_rate(self) -> float:
        return 0.4

    def settings_from(self, data: Corpus | Cooccurrences) -> dict[str, Any]:
        if isinstance(data, Corpus):
            return {}
        used = {name: data.settings.get(name) for name in _COUNTING}
        for name, value in used.items():
            if getattr(self, name) not in (getattr(Counting, name), value):
                raise InputError(f"{name} has no effect on counts that are already made.")
        return used

    def read_inputs(self, words: list[Any]) -> dict[str, np.ndarray]:
        path = self.filter_vectors
        return {} if path is None else {"guide": load_for_words(path, words)}

    def advice_if_untrained(self) -> str:
        return f"Raise learning_rate or epochs, or lower x_max ({self.x_max:g}) to suit the counts."

    def prepare(self, data: Corpus | Cooccurrences, trainer: "Trainer") -> Cooccurrences:
        counts = self._counted(data, trainer)
        if not self.filter_words:
            return counts
        # Other hardware or libraries would give another first pass, and drop other cells.
        guide: Any = None if trainer.remembers("partners") else self._guide(counts, trainer)
        with trainer.stage("filter"):
            seed, workers = trainer.training.seed, trainer.workers
            drawing = {"words": self.filter_words, "seed": seed, "workers": workers}
            partners = trainer.remembered("partners", lambda: draw_partners(guide, **drawing))
            spared = trainer.remembered("spared", lambda: self._spared(counts.words)).astype(bool)
            columns = spared & (self.keep_inflections == "both")
            choice = partners, self.filter_gamma, seed, spared, columns
            filtered = filter_by_partners(counts, *choice, workers)
        trainer.stats["cells_dropped"] = dropped = counts.cell_count - filtered.cell_count
        share = dropped / max(counts.cell_count, 1)
        trainer.progress.say(f"The filter dropped {dropped:,} cells ({share:.1%}).")
        return filtered

    def tables(self, words: list[Any]) -> dict[str, Table]:
        keys, bags = _stem_and_ending_rows(words) if self.stem_endings else (words, None)
        table = Table(keys, self.vector_size + 1, 0.5 / self.vector_size, 1.0, 16.0, bags)
        return {"input": table, "output": table}

    def batches(self, data: Cooccurrences, trainer: "Trainer") -> Batches:
        trainer.stats["cells"] = data.cell_count
        return Cells(data, trainer.training.seed, trainer.workers, memory.available())

    def adjust_start(self, state: State, data: Cooccurrences) -> None:
        """Makes a matrix of small values train as its multiple of the usual size would."""
        some = data.values[:: 1 + data.cell_count // _CELLS_MEASURED].astype(np.float64)
        mean_weight = np.mean(np.minimum(some / self.x_max, 1) ** self.alpha)
        if (smallness := max(mean_weight / _LEAST_WEIGHT_IN_TEXT, 1e-12)) < 1:
            for name, values in state.tables.items():
                state.accumulators[name] *= smallness**2
                values[:, -1] += min(0, np.log(some).mean() / 2)

    def objective(self, rows: dict[str, Any], batch: Batch) -> tuple[Any, Any]:
        word, contexts, real = rows["input"], rows["output"], batch["output"] >= 0
        counts = word.__array_namespace__().exp(batch["log_counts"]) * real
        vectors, biases = (word[..., :-1], contexts[..., :-1]), (word[..., -1], contexts[..., -1])
        losses = w2vjax.losses.glove_loss(*vectors, *biases, counts, self.x_max, self.alpha)
        return losses.sum(), real.sum()

    def kernel(self) -> Kernel:
        return glove_kernel(self.x_max, self.alpha)

    def vectors(
        self, words: list[Any], tables: dict[str, Table], values: dict[str, np.ndarray]
    ) -> Vectors:
        both = values["input"][:, :-1] + values["output"][:, :-1]
        return Vectors(words, frozen(tables["input"].by_id(both)))

    def rows_for(self, vectors: Vectors) -> dict[str, KeyedRows]:
        if self.stem_endings:
            raise InputError("With stem_endings, start_from must be a run that had them too.")
        return dict.fromkeys(("input", "output"), (vectors.index_to_key, vectors.vectors / 2))

    def _counted(self, data: Corpus | Cooccurrences, trainer: "Trainer") -> Cooccurrences:
        if isinstance(data, Cooccurrences):
            return data
        counting = {name: getattr(self, name) for name in _COUNTING}
        with trainer.stage("counting"):
            return Cooccurrences.count(data, **counting, workers=trainer.workers)

    def _guide(self, counts: Cooccurrences, trainer: "Trainer") -> Any:
        """The vectors that say which words are unlike."""
        if self.filter_vectors is not None:
            return trainer.inputs.pop("guide")
        shared = {name: getattr(self, name) for name in ("vector_size", "x_max", "alpha")}
        with trainer.stage("first pass"):
            return trainer.train_aside(counts, GloVe(**shared), self.filter_epochs).vectors

    def _spared(self, words: list[Any]) -> np.ndarray:
        none = np.zeros(len(words), bool)
        return (none if self.keep_inflections == "none" else morphology.inflected(words)).view("u1")


def _stem_and_ending_rows(words: list[Any]) -> tuple[list[Any], Bags]:
    """Rows for the words, then for other stems and the endings; and each word's bag of them."""
    rows = {word: row for row, word in enumerate(words)}
    bags = []
    for word, parts in zip(words, morphology.stems_and_endings(words), strict=True):
        keys = [word] if parts is None else [parts[0], ("ending", parts[1])]
        bags.append([rows.setdefault(key, len(rows)) for key in keys])
    return list(rows), Bags.of(bags)
