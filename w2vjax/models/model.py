"""What the engine asks of a model: tables, batches and a pure loss."""

import abc
import dataclasses
import itertools
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from w2vjax.corpus import Corpus
from w2vjax.errors import InputError
from w2vjax.kernels.job import Job, Shape
from w2vjax.settings import Default, Settings, setting
from w2vjax.vectors import Vectors
from w2vjax.vectors.vectors import frozen

if TYPE_CHECKING:
    from w2vjax.engine.state import State
    from w2vjax.trainer import Trainer

# Arrays whose first axis runs over groups of examples. The array named after a table holds the
# `[groups, slots]` ids to look up in it, with -1 for none; the others are the loss's own data.
Batch = dict[str, Any]
# Some of a table's rows, with their keys. The rows may leave out the table's last columns.
KeyedRows = tuple[Sequence[Hashable], np.ndarray]


def group_count(batch: Batch) -> int:
    return len(next(iter(batch.values())))


class Kernel(NamedTuple):
    """A loss's derivative in the products of `"input"` and `"output"` rows; see `cpu.step`."""

    run: Callable[[Job, Batch], None]
    new_buffers: Callable[[Shape, int], Sequence[Any]]  # For each of so many threads.


@dataclasses.dataclass(frozen=True)
class Bags:
    """Makes id `i` stand for `scales[i]` times the sum of `members[offsets[i]:offsets[i + 1]]`.

    Each member row takes the bag's whole gradient, as in fastText. No bag is empty.
    """

    offsets: np.ndarray
    members: np.ndarray
    scales: np.ndarray

    @classmethod
    def of(cls, bags: Sequence[Sequence[int]]) -> "Bags":
        """Plain sums of the listed rows."""
        members = np.fromiter(itertools.chain.from_iterable(bags), np.int32)
        return cls(np.cumsum([0, *map(len, bags)]), members, np.ones(len(bags), np.float32))

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.offsets)

    def fit(self, rows: int) -> bool:
        """Whether kernels, which index with these arrays unchecked, are safe with so many rows."""
        offsets, members = self.offsets, self.members
        is_whole = len(offsets) == len(self.scales) + 1 and (self.sizes > 0).all()
        is_inside = members.min(initial=0) >= 0 and members.max(initial=0) < rows
        return bool(is_whole and is_inside and offsets[0] == 0 and offsets[-1] == len(members))

    def combine(self, table: np.ndarray) -> np.ndarray:
        """Every bag's vector."""
        import scipy.sparse

        weights = (np.repeat(self.scales, self.sizes), self.members, self.offsets)
        return scipy.sparse.csr_array(weights, (len(self.scales), len(table))) @ table


@dataclasses.dataclass(frozen=True)
class Table:
    """A matrix of parameters, and how its rows start and move.

    Attributes:
        keys: What each row stands for, by which continued training matches rows. Rows that mean
            nothing outside this run are given by their number alone.
        width: Columns.
        spread: Values start uniform in `[-spread, spread]`.
        rate: A factor on the model's learning rate.
        accumulator: Where each row's AdaGrad accumulator starts.
        bags: If given, a batch's ids name these bags of rows.
    """

    keys: Sequence[Hashable] | int
    width: int
    spread: float = 0.0
    rate: float = 1.0
    accumulator: float = 0.3
    bags: Bags | None = None

    def __post_init__(self) -> None:
        if self.bags and not self.bags.fit(self.rows):
            raise InputError(f"Each bag needs one or more of its table's {self.rows:,} rows.")

    @property
    def ids(self) -> int:
        """How many ids there are to look up."""
        return len(self.bags.scales) if self.bags else self.rows

    @property
    def rows(self) -> int:
        return self.keys if isinstance(self.keys, int) else len(self.keys)

    def by_id(self, values: np.ndarray) -> np.ndarray:
        """What looking up each id gives."""
        return self.bags.combine(values) if self.bags else values


def check_ids(batch: Batch, tables: dict[str, Table]) -> None:
    """The CPU kernel would write outside a table, and XLA would take another row."""
    for name, table in tables.items():
        ids = batch[name]
        if ids.min(initial=0) < -1 or ids.max(initial=0) >= table.ids:
            raise InputError(
                f"A batch's {name!r} has ids from {ids.min():,} to {ids.max():,}, but its table "
                f"takes 0 to {table.ids - 1:,}, and -1 for none."
            )


class Batches(abc.ABC):
    """An epoch, cut into chunks of groups that can be made in any order and on any thread."""

    chunks: int
    group_size: int  # Examples in a group.
    examples: float  # In an epoch.
    peak_share: float  # The share of the examples that touch the busiest row.
    repeats = False  # Whether a chunk is the same in every epoch.
    unit = "examples"

    @property
    def volume(self) -> float:
        """What an epoch counts as in the progress bar, in `unit`."""
        return self.examples

    @abc.abstractmethod
    def chunk(self, epoch: int, index: int) -> Batch:
        """The same arrays whenever it is asked, with up to about a million examples."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Model(Settings, abc.ABC):
    """Subclass this to train an objective of your own."""

    vector_size: int = setting(
        Default(100),
        "Dimensions of each vector; with start_from, by default those of its vectors.",
        minimum=1,
        maximum=10_000,
    )
    learning_rate: float | None = setting(
        None, "AdaGrad's first rate, which falls to 0. By default the model's own.", above=0
    )

    batch_sizes: ClassVar[tuple[int, int]] = (512, 16_384)  # On the CPU and on an accelerator.
    usual_epochs: ClassVar[int] = 5
    allows_bfloat16: ClassVar[bool] = False  # Whether accelerators may hand the loss such rows.
    # For vectors that are linear in the rows: the length at which those from elsewhere train well.
    usual_length: ClassVar[float | None] = None

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if cls.kernel is not _kernel_covers(cls)[0]:
            cls.__kernel_covers__ = _kernel_parts(cls)  # type: ignore[attr-defined]

    def usable_kernel(self) -> Kernel | None:
        """The kernel, unless a subclass has changed the loss or batches that it was made for."""
        return self.kernel() if _kernel_parts(type(self)) == _kernel_covers(type(self)) else None

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    @property
    def default_rate(self) -> float:
        return 0.5

    def settings_from(self, data: Any) -> dict[str, Any]:
        """The fields whose values were fixed when the data was made, with those values."""
        return {}

    def read_inputs(self, words: list[Any]) -> dict[str, np.ndarray]:
        """What the model reads from files of its own. It defines the run; see `Trainer.inputs`."""
        return {}

    def advice_if_untrained(self) -> str:
        return "Raise learning_rate or epochs, or give more text."

    def prepare(self, data: Any, trainer: "Trainer") -> Any:
        """Turns what was read, a `Corpus` or `Cooccurrences`, into what `batches` takes."""
        if not isinstance(data, Corpus):
            raise InputError("Only GloVe trains on co-occurrence counts. Use --model=glove.")
        return data

    @abc.abstractmethod
    def tables(self, words: list[Any]) -> dict[str, Table]:
        """The parameters."""

    @abc.abstractmethod
    def batches(self, data: Any, trainer: "Trainer") -> Batches:
        """The examples."""

    def adjust_start(self, state: "State", data: Any) -> None:
        """Changes the first values and accumulators in place, where the data calls for it."""

    @abc.abstractmethod
    def objective(self, rows: dict[str, Any], batch: Batch) -> tuple[Any, Any]:
        """The summed loss, and the weight of the examples that it sums over. A pure function.

        `rows[name]` is `[groups, slots, width]`. The id -1 gives an arbitrary row, which must
        add nothing to the loss. Groups that pad a step have -1 for every id and zeros for all else.
        """

    def kernel(self) -> Kernel | None:
        """The objective's derivative as CPU code, where that beats XLA."""
        return None

    def vectors(
        self, words: list[Any], tables: dict[str, Table], values: dict[str, np.ndarray]
    ) -> Vectors:
        """The result, from the trained `values` of the `tables`."""
        return Vectors(words, frozen(tables["input"].by_id(values["input"])))

    def rows_for(self, vectors: Vectors) -> dict[str, KeyedRows]:
        """Rows that give these vectors, for training to go on from: the inverse of `vectors`."""
        return {"input": (vectors.index_to_key, vectors.vectors)}


def _kernel_parts(kind: type[Model]) -> list[Any]:
    return [getattr(kind, name, None) for name in ("kernel", "objective", "batches", "targets")]


def _kernel_covers(kind: type[Model]) -> list[Any]:
    """Those parts as they were in the class that defined the kernel."""
    return getattr(kind, "__kernel_covers__", [None])
