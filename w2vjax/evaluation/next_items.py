"""Hit rate and NDCG on held-out last items, for a run and for two baselines."""

import dataclasses
import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from w2vjax.corpus import BREAK, Corpus
from w2vjax.errors import InputError
from w2vjax.evaluation.report import Tabular, aligned
from w2vjax.storage.streaming import PIECE, pieces
from w2vjax.vectors.items import Scorer, best_new_items
from w2vjax.vectors.keys import Key, typed_key

# Each group is scored against every item, so fewer are tried where there are many items.
_LEAST_GROUPS, _MOST_GROUPS, _USUAL_SCORES = 2000, 20_000, 3 * 10**8
_TITLES = {"vectors": "Vectors", "counts": "Co-occurrence counts", "popularity": "Popularity"}


@dataclasses.dataclass(frozen=True)
class RankScore:
    """The share of held-out items among the predictions, and their mean `1 / log2(1 + rank)`."""

    hit_rate: float
    ndcg: float


@dataclasses.dataclass(frozen=True, repr=False)
class ItemReport(Tabular):
    """Scores under "vectors", "counts" and "popularity".

    Attributes:
        groups: How many last items were held out.
        retrained: Whether the run had seen them, so that a copy was trained without them.
    """

    topn: int
    groups: int
    retrained: bool
    from_history: dict[str, RankScore]
    from_previous: dict[str, RankScore]

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2)

    def table(self) -> str:
        rows = []
        for title, scores in ("history", self.from_history), ("previous item", self.from_previous):
            rows.append([f"From the {title}", f"Hit rate at {self.topn}", f"NDCG at {self.topn}"])
            rows += [
                [f"  {_TITLES[name]}", f"{x.hit_rate:.1%}", f"{x.ndcg:.3f}"]
                for name, x in scores.items()
            ]
        how = "trained again without them" if self.retrained else "the run's own"
        return f"{aligned(rows)}\n\nOn {self.groups:,} groups' last items. The vectors are {how}."


class HeldOut(NamedTuple):
    """Groups of `events` whose last item is new to them, as no other can be predicted."""

    events: Corpus
    starts: np.ndarray
    lasts: np.ndarray

    def remaining_ids(self) -> Iterator[np.ndarray]:
        for number, piece in enumerate(pieces(self.events.ids)):
            places = self.lasts - number * PIECE
            yield np.delete(piece, places[(places >= 0) & (places < len(piece))])

    def scores(self, scorer: Scorer, keys: list[Key], topn: int) -> list[RankScore]:
        """From the history, and from the previous item. An item that is no key is a miss."""
        known = dict(zip(keys, range(len(keys)), strict=True))
        rows = np.array([known.get(typed_key(str(x), known), -1) for x in self.events.words])
        groups = [rows[self.events.ids[a : b + 1]] for a, b in zip(*self[1:], strict=True)]
        histories, results = [group[:-1][group[:-1] >= 0] for group in groups], []
        for recalled in {}, {"recalled": 1}:
            found = best_new_items(scorer, histories, len(keys), topn, **recalled)
            places = [np.flatnonzero(x == y[-1]) for (x, _), y in zip(found, groups, strict=True)]
            gains = 1 / np.log2(np.concatenate(places) + 2)
            results.append(RankScore(len(gains) / len(groups), float(gains.sum()) / len(groups)))
        return results


def hold_out(events: Corpus) -> HeldOut:
    """The first such groups. A table's groups are in the order of their hashes."""
    wanted = min(max(_USUAL_SCORES // len(events.words), _LEAST_GROUPS), _MOST_GROUPS)
    found: list[tuple[int, int]] = []
    start = 0
    for number, piece in enumerate(pieces(events.ids)):
        for end in (np.flatnonzero(piece == BREAK) + number * PIECE).tolist():
            if end - start > 1 and events.ids[end - 1] not in events.ids[start : end - 1]:
                found.append((start, end - 1))
            if len(found) == wanted:
                return HeldOut(events, *np.array(found).T)
            start = end + 1
    if not found:
        raise InputError("No group ends in an item that is new to it, so none can be predicted.")
    return HeldOut(events, *np.array(found).T)


def popularity_scorer(counts: np.ndarray) -> Scorer:
    return lambda weights: np.tile(counts.astype(np.float32), (weights.shape[0], 1))


def count_scorer(matrix: Any) -> Scorer:
    """Equal scores keep the order of the items, which is that of their popularity."""
    matrix = matrix.astype(np.float32)
    return lambda weights: (weights @ matrix).toarray()
