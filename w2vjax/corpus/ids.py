"""Where a corpus's ids are kept while it is read, and the loops that go over a piece of them."""

import numpy as np
import numpy.typing as npt

from w2vjax.caching.compiling import kernel
from w2vjax.corpus.breaks import BREAK
from w2vjax.storage.scratch import Spool
from w2vjax.storage.streaming import PIECE, pieces
from w2vjax.system import memory

MEMORY_BYTES = 2**27


def new_spools(count: int, dtype: npt.DTypeLike = np.int32) -> list[Spool]:
    """They share the memory that ids may take before they move to files."""
    size = min(MEMORY_BYTES, memory.available() // 8) / count
    return [Spool(dtype, size) for _ in range(count)]


def deal(shards: list[Spool], items: np.ndarray, homes: np.ndarray) -> None:
    """Appends each item to the shard that `homes` names, in their order."""
    ends = np.cumsum(np.bincount(homes, minlength=len(shards)))
    parts = np.split(items.take(np.argsort(homes, kind="stable")), ends[:-1])
    for shard, part in zip(shards, parts, strict=True):
        if len(part):
            shard.append(part.view(np.uint8))


@kernel
def tally(ids: np.ndarray, counts: np.ndarray) -> None:
    for word in ids:
        if word != BREAK:
            counts[word] += 1


def renumber(
    ids: np.ndarray, new_ids: np.ndarray, after_break: bool, keeps_empty: bool
) -> np.ndarray:
    """Maps ids in place. Words whose new id is negative go, and so may empty documents."""
    return ids[: _renumber(ids, new_ids, after_break, keeps_empty)]


def break_places(ids: np.ndarray) -> np.ndarray:
    found = [np.flatnonzero(x == BREAK) + n * PIECE for n, x in enumerate(pieces(ids))]
    return np.concatenate([np.zeros(0, np.int64), *found])


@kernel
def _renumber(ids: np.ndarray, new_ids: np.ndarray, after_break: bool, keeps_empty: bool) -> int:
    count = 0
    for word in ids:
        new = BREAK if word == BREAK else new_ids[word]
        ids[count] = new
        if new >= 0 or (word == BREAK and (keeps_empty or not after_break)):
            count += 1
            after_break = word == BREAK
    return count
