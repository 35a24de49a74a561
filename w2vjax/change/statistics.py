"""Tells change from noise, given vectors that were trained on both halves of both corpora."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from w2vjax.vectors.aligning import rotation

FALSE_DISCOVERIES = 0.01
_POOLED_WORDS = 301
_LEAST_LIKENESS = 0.02


class Measures(NamedTuple):
    change: np.ndarray
    noise: np.ndarray
    significant: np.ndarray


def cosines(halves: Sequence[np.ndarray]) -> np.ndarray:
    """`[6, words]` for each pair of a1, a2, b1 and b2, whose rows have length 1 or 0."""
    pairs = itertools.combinations(halves, 2)
    return np.stack([np.vecdot(rows @ rotation(rows, other), other) for rows, other in pairs])


def measures(by_split: np.ndarray) -> Measures:
    """From each split's `cosines`.

    The change is how much more alike a word's vectors are within a corpus than across the two.
    """
    from scipy import ndimage, stats

    within_a, a1_b1, a1_b2, a2_b1, a2_b2, within_b = by_split.astype(np.float64).swapaxes(0, 1)
    likeness = np.stack([within_a.mean(0), within_b.mean(0)]).clip(_LEAST_LIKENESS)
    change = np.sqrt(likeness.prod(0)) - np.mean([a1_b1, a1_b2, a2_b1, a2_b2], (0, 1))

    # This contrast is pure noise, whether the word has changed or not. If it has not, the three
    # ways to pair four halves are alike, and one split's change has 3/4 of the contrast's variance.
    # All splits see the same text, so their mean is not taken to be any surer.
    own = 0.75 * np.mean(((a1_b1 + a2_b2 - a1_b2 - a2_b1) / 2) ** 2, 0)
    # It is pooled over words that are as steady, by a measure that chance does not tie to change.
    order, pooled = np.argsort(by_split.mean((0, 1)), kind="stable"), np.empty(len(own))
    pooled[order] = ndimage.uniform_filter1d(own[order], _POOLED_WORDS)
    noise = np.sqrt(np.maximum(pooled, (pooled + own) / 2).clip(1e-12))
    chances = stats.false_discovery_control(stats.norm.sf(change / noise))
    return Measures(change, noise, chances < FALSE_DISCOVERIES)
