"""word2vec's random window, as fixed weights within a tile."""

import numpy as np

_BACKWARD_WEIGHT = 0.3


def distance_weights(window: int, size: int, ahead: bool = False) -> np.ndarray:
    """`[centres, contexts]` weights of the pairs in a tile.

    The first factor is the chance that word2vec's random window reaches that far. The second
    makes up for the pairs that a tile's edges cut. `ahead` favours the contexts that come next.
    """
    offset = np.arange(size) - np.arange(size)[:, None]
    distance = np.abs(offset)
    reached = np.maximum(0, window - distance + 1) / window * (distance > 0)
    if ahead:
        reached *= np.where(offset > 0, 1, _BACKWARD_WEIGHT) / np.maximum(distance, 1)
    return (reached * size / (size - distance)).astype(np.float32)
