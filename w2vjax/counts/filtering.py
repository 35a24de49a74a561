"""The co-occurrence filter of Chen and Ding (2019), and two controls to compare it with.

A context k says nothing about a word a if it is about as likely beside a word c unlike a:

    max(P(k|a), P(k|c)) < gamma * min(P(k|a), P(k|c))
"""

import numpy as np

from w2vjax.caching.compiling import compiled
from w2vjax.counts.cells import offsets_of
from w2vjax.counts.cooccurrences import Cooccurrences
from w2vjax.counts.partners import NO_PARTNER, draw_partners
from w2vjax.errors import InputError


def filter_counts(
    counts: Cooccurrences,
    vectors: np.ndarray,
    *,
    words: int = 3,
    gamma: float = 15.0,
    seed: int = 0,
    keep_rows: np.ndarray | None = None,
    keep_columns: np.ndarray | None = None,
    workers: int | None = None,
    memory_limit: int | str | None = None,
) -> Cooccurrences:
    """The counts without the cells that any of their row's partners shows to be irrelevant.

    Args:
        vectors: [V, D], in the order of `counts.words`. They say which words are unlike.
        words: The partners drawn for each word.
        gamma: A cell goes if its ratio of probabilities is below this.
        keep_rows: bool[V]. Words whose rows stay whole.
        keep_columns: bool[V]. Words that are never dropped as contexts.
    """
    spared = (
        _word_mask(counts, keep_rows, "keep_rows"),
        _word_mask(counts, keep_columns, "keep_columns"),
    )
    check_gamma(gamma)
    if np.shape(vectors)[:1] != (len(counts.words),):
        raise InputError(
            f"The filter needs an array with a vector for each of the {len(counts.words):,} words, "
            f"not one of shape {np.shape(vectors)}."
        )
    counts.check()
    partners = draw_partners(
        vectors, words=words, seed=seed, workers=workers, memory_limit=memory_limit
    )
    return filter_by_partners(counts, partners, gamma, seed, *spared, workers, memory_limit)


def filter_by_partners(
    counts: Cooccurrences,
    partners: np.ndarray,
    gamma: float,
    seed: int,
    whole_rows: np.ndarray,
    whole_columns: np.ndarray,
    workers: int | None,
    memory_limit: int | str | None = None,
) -> Cooccurrences:
    """`filter_counts`, once its arguments are checked and the partners drawn with `seed`."""
    partners = np.where(whole_rows[:, None], np.int32(NO_PARTNER), partners)
    row_sums, spares_columns = counts.row_sums, whole_columns.any()

    def kept(rows: slice) -> np.ndarray:
        mask = find_culprits(counts, row_sums, partners, gamma, rows) == NO_PARTNER
        if spares_columns:
            mask |= whole_columns.take(counts.block(rows).columns)
        return mask

    step = {
        "by": "filter",
        "words": partners.shape[1],
        "gamma": float(gamma),
        "seed": int(seed),
        "kept_rows": int(whole_rows.sum()),
        "kept_columns": int(whole_columns.sum()),
    }
    return counts.keep(kept, step=step, workers=workers, memory_limit=memory_limit)


def drop_random(counts: Cooccurrences, cells: int, seed: int = 0) -> Cooccurrences:
    """The counts without exactly `cells` cells, chosen uniformly."""
    _check_droppable(counts, cells)
    rng = np.random.default_rng(seed)
    # Each row's share is hypergeometric, which NumPy draws only below 10^9 cells. Tossing a coin
    # for each cell and then correcting the total at random cells gives the same distribution.
    lengths = np.diff(counts.offsets)
    shares = rng.binomial(lengths, cells / max(counts.cell_count, 1))
    missing = cells - shares.sum()
    pool = np.cumsum(lengths - shares if missing > 0 else shares)
    corrected = pool.searchsorted(rng.choice(pool[-1], abs(missing), replace=False), "right")
    dropped = offsets_of(shares + np.sign(missing) * np.bincount(corrected, minlength=len(shares)))

    def kept(rows: slice) -> np.ndarray:
        mask = np.ones(lengths[rows].sum(), bool)
        share = dropped[rows.stop] - dropped[rows.start]
        mask[rng.choice(len(mask), share, replace=False, shuffle=False)] = False
        return mask

    return counts.keep(kept, step={"by": "random", "seed": int(seed)}, workers=1)


def drop_commonest_contexts(counts: Cooccurrences, cells: int) -> Cooccurrences:
    """The counts without exactly `cells` cells, taken from the commonest words' columns.

    The last column to be reached loses only its first rows.
    """
    _check_droppable(counts, cells)
    sizes = np.zeros(len(counts.words), np.int64)
    for _, block in counts.blocks():
        sizes += np.bincount(block.columns, minlength=len(sizes))
    order = np.lexsort((-sizes, -counts.word_counts))
    before = offsets_of(sizes[order])[:-1]
    reached = before.searchsorted(cells, "right") - 1
    remaining = cells - before[reached]
    stays = np.ones(len(sizes), bool)
    stays[order[:reached]] = False

    def kept(rows: slice) -> np.ndarray:
        nonlocal remaining
        columns = counts.block(rows).columns
        mask = stays.take(columns)
        extra = np.flatnonzero(columns == order[reached])[:remaining]
        mask[extra] = False
        remaining -= len(extra)
        return mask

    return counts.keep(kept, step={"by": "commonest contexts"}, workers=1)


def check_gamma(gamma: float) -> None:
    if not 1 < gamma < np.inf:
        raise InputError(f"gamma must be a finite number above 1, not {gamma}.")


def find_culprits(
    counts: Cooccurrences, row_sums: np.ndarray, partners: np.ndarray, gamma: float, rows: slice
) -> np.ndarray:
    """For each cell of `rows`, the last of its row's partners that drops it, or `NO_PARTNER`."""
    cells = counts.cells_of(rows)
    culprits = np.full(cells.stop - cells.start, NO_PARTNER, np.int32)
    matrix = counts.offsets, counts.columns, counts.values
    places = np.zeros(len(counts.words), np.uint32)
    _compare(*matrix, row_sums, partners[rows], float(gamma), rows.start, places, culprits)
    return culprits


@compiled(error_model="numpy")
def _compare(
    offsets: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    row_sums: np.ndarray,
    partners: np.ndarray,
    gamma: float,
    first: int,
    places: np.ndarray,
    culprits: np.ndarray,
) -> None:
    """Finds the contexts that each row shares with each partner, and applies the rule to them."""
    shared = np.empty((len(places) + 1, 2), np.uint32)
    for row in range(first, first + len(partners)):
        start = offsets[row]
        own = columns[start : offsets[row + 1]]
        for index in range(len(own)):
            places[np.uint32(own[index])] = index + 1
        for partner in partners[row - first]:
            if partner == NO_PARTNER:
                break
            other = columns[offsets[partner] : offsets[partner + 1]]
            for pair in range(_intersect(own, places, other, shared)):
                cell = start + shared[pair, 0]
                ours = values[cell] / row_sums[row]
                theirs = values[offsets[partner] + shared[pair, 1]] / row_sums[partner]
                before = culprits[cell - offsets[first]]
                irrelevant = max(ours, theirs) < gamma * min(ours, theirs)
                culprits[cell - offsets[first]] = partner if irrelevant else before
        for index in range(len(own)):
            places[np.uint32(own[index])] = 0


@compiled
def _intersect(own: np.ndarray, places: np.ndarray, other: np.ndarray, shared: np.ndarray) -> int:
    """Lists where each common column is in both rows. `places` is 1 + its index in `own`, or 0."""
    count = 0
    if len(other) <= 32 * len(own):
        for index in range(len(other)):
            place = places[np.uint32(other[index])]
            shared[np.uint64(count), 0], shared[np.uint64(count), 1] = place - 1, index
            count += place != 0
    else:  # A rare word beside a common one: search, so that the cost follows the shorter row.
        for index in range(len(own)):
            low, size = 0, len(other)
            while size > 1:
                half = size >> 1
                low += half * (other[np.uint64(low + half)] <= own[index])
                size -= half
            shared[count, 0], shared[count, 1] = index, low
            count += other[low] == own[index]
    return count


def _word_mask(counts: Cooccurrences, mask: np.ndarray | None, name: str) -> np.ndarray:
    mask = np.zeros(len(counts.words), bool) if mask is None else np.asarray(mask)
    if mask.dtype != bool or mask.shape != (len(counts.words),):
        raise InputError(f"{name} must hold a bool for each of the {len(counts.words):,} words.")
    return mask


def _check_droppable(counts: Cooccurrences, cells: int) -> None:
    if not 0 <= cells <= counts.cell_count:
        raise InputError(f"cells must be from 0 to {counts.cell_count:,}, not {cells}.")
