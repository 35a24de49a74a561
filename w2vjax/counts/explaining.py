"""Why the filter does what it does: probabilities, their ratios, and the contexts a word loses."""

import dataclasses
import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from w2vjax.counts.cooccurrences import Cooccurrences
from w2vjax.counts.filtering import check_gamma, find_culprits
from w2vjax.counts.partners import NO_PARTNER
from w2vjax.errors import InputError
from w2vjax.vectors.keys import close_spellings


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class ContextTable:
    """`probabilities[i, j]` is P(contexts[j] | words[i])."""

    words: list[Any]
    contexts: list[Any]
    probabilities: np.ndarray

    def rows(self) -> dict[str, list[float]]:
        """Each word's probabilities, then each pair's ratios, by label. 0/0 is NaN."""
        labelled = {f"P(k|{w})": row for w, row in zip(self.words, self.probabilities, strict=True)}
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = {
                f"{a}/{b}": labelled[a] / labelled[b]
                for a, b in itertools.combinations(labelled, 2)
            }
        return {label: row.tolist() for label, row in (labelled | ratios).items()}

    def __repr__(self) -> str:
        rows = [[label, *row] for label, row in self.rows().items()]
        return _table([["k", *self.contexts], *rows])


class Loss(NamedTuple):
    """A dropped cell, a partner that drops it, and the larger probability over the smaller."""

    context: Any
    probability: float
    partner: Any
    partner_probability: float
    ratio: float


@dataclasses.dataclass(frozen=True, repr=False)
class LostContexts:
    """What the filter takes from one word's `cell_count` cells, likeliest context first."""

    word: Any
    partners: list[Any]
    cell_count: int
    losses: list[Loss]

    def describe(self, topn: int = 10) -> str:
        if not self.partners:
            return f"{self.word!r} has no partner, and keeps its {self.cell_count:,} contexts."
        summary = (
            f"{self.word!r} loses {len(self.losses):,} of its {self.cell_count:,} contexts. "
            f"Its partners are {', '.join(map(repr, self.partners))}."
        )
        header = ["k", f"P(k|{self.word})", "partner", "P(k|partner)", "ratio"]
        return f"{summary}\n{_table([header, *self.losses[:topn]])}" if self.losses else summary

    def __repr__(self) -> str:
        return self.describe()


def context_table(
    counts: Cooccurrences, words: Iterable[Any], contexts: Iterable[Any] | None = None
) -> ContextTable:
    """P(k|word) for chosen words. `contexts` default to two typical of each, and two common."""
    rows = _indices(counts, words)
    probabilities = np.stack([_probabilities(counts, row) for row in rows])
    columns = _typical(counts, probabilities) if contexts is None else _indices(counts, contexts)
    return ContextTable(_words(counts, rows), _words(counts, columns), probabilities[:, columns])


def lost_contexts(
    counts: Cooccurrences, word: Any, partners: np.ndarray, *, gamma: float = 15.0
) -> LostContexts:
    """What `filter_counts` drops from a word's row, given the `partners` of `draw_partners`."""
    check_gamma(gamma)
    counts.check()
    (row,) = _indices(counts, [word])
    size = len(counts.words)
    if len(partners) != size or partners.min() < NO_PARTNER or partners.max() >= size:
        raise InputError("These partners were drawn for another vocabulary.")
    drawn = [partner for partner in partners[row].tolist() if partner != NO_PARTNER]
    given = {index: _probabilities(counts, index) for index in [row, *drawn]}
    rows = slice(row, row + 1)
    culprits = find_culprits(counts, counts.row_sums, partners, gamma, rows)
    losses = []
    for context, partner in zip(counts.block(rows).columns, culprits, strict=True):
        if partner != NO_PARTNER:
            ours, theirs = float(given[row][context]), float(given[partner][context])
            ratio = max(ours, theirs) / min(ours, theirs)
            losses.append(Loss(counts.words[context], ours, counts.words[partner], theirs, ratio))
    losses.sort(key=lambda loss: -loss.probability)
    return LostContexts(word, _words(counts, drawn), len(culprits), losses)


def _probabilities(counts: Cooccurrences, row: int) -> np.ndarray:
    _, columns, values = counts.block(slice(row, row + 1))
    dense = np.zeros(len(counts.words))
    dense[columns] = values / values.sum()
    return dense


def _typical(counts: Cooccurrences, probabilities: np.ndarray) -> list[int]:
    """The contexts that add most to each row's divergence from all text, then the commonest."""
    overall = counts.row_sums + 1
    overall /= overall.sum()
    divergence = probabilities * np.log((probabilities + overall) / overall) ** 2
    best = np.argsort(-np.vstack([divergence, overall]), kind="stable")[:, :2]
    return list(dict.fromkeys(best.ravel().tolist()))


def _indices(counts: Cooccurrences, words: Iterable[Any]) -> list[int]:
    indices = []
    for word in dict.fromkeys([words] if isinstance(words, str) else words):
        try:
            indices.append(counts.words.index(word))
        except ValueError:
            close = close_spellings(word, counts.words)
            hint = f" The nearest spellings are {', '.join(map(str, close))}." if close else ""
            raise InputError(f"{word!r} is not among the counted words.{hint}") from None
    if not indices:
        raise InputError("Name at least one word.")
    return indices


def _words(counts: Cooccurrences, indices: list[int]) -> list[Any]:
    return [counts.words[index] for index in indices]


def _table(rows: list[Sequence[Any]]) -> str:
    texts = [[_text(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    return "\n".join(
        "  ".join([label.ljust(widths[0]), *map(str.rjust, rest, widths[1:])])
        for label, *rest in texts
    )


def _text(value: Any) -> str:
    if isinstance(value, float):
        return "-" if np.isnan(value) else f"{value:.4g}"
    return str(value) if str(value).isprintable() else repr(value)
