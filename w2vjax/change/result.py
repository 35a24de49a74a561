"""The ranked words, as a list, a table, JSON and a plot."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from w2vjax.evaluation.report import Tabular, aligned
from w2vjax.vectors import Key, Vectors
from w2vjax.vectors.keys import printable

if TYPE_CHECKING:
    from w2vjax.plots import Plot


class Change(NamedTuple):
    """`change` is near 0 for the same use, and at most about 1. `noise` is its standard error."""

    word: Key
    change: float
    noise: float
    significant: bool
    count_a: int
    count_b: int
    neighbours_a: list[Key]
    neighbours_b: list[Key]


class Changes(Tabular, list[Change]):
    """Most changed first. `vectors_b` are aligned to `vectors_a`."""

    def __init__(self, changes: Iterable[Change], vectors_a: Vectors, vectors_b: Vectors) -> None:
        super().__init__(changes)
        self.vectors_a, self.vectors_b = vectors_a, vectors_b

    def to_json(self, topn: int | None = None) -> str:
        return "[\n" + ",\n".join(json.dumps(row._asdict()) for row in self[:topn]) + "\n]"

    def table(self, topn: int = 20) -> str:
        rows, sides = [["Word", "Change", "Noise", "In A", "In B"]], ["Neighbours in A -> in B"]
        for row in self[:topn]:
            change = f"{row.change:.2f}{'*' if row.significant else ' '}"
            counts = f"{row.count_a:,}", f"{row.count_b:,}"
            rows.append([printable(row.word), change, f"{row.noise:.2f}", *counts])
            sides.append(f"{_listed(row.neighbours_a)} -> {_listed(row.neighbours_b)}")
        lines = map("   ".join, zip(aligned(rows).split("\n"), sides, strict=True))
        count = sum(row.significant for row in self)
        return "\n".join([*lines, "", f"* Significant, as {count:,} of {len(self):,} words are."])

    def plot(self, topn: int = 20, names: tuple[str, str] = ("A", "B")) -> "Plot":
        """Bars for the first words, between their neighbours in the corpora of these `names`."""
        from w2vjax.plots import plot_changes

        return plot_changes(self[:topn], names)


def _listed(keys: list[Key]) -> str:
    return ", ".join(map(printable, keys[:3]))
