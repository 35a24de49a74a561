"""word2vec's random window, as fixed weights within a tile."""

import numpy as np


def distance_weights(window: int, size: int) -> np.ndarray:
    """`[size, size]` weights of the pairs in a tile.

    The first factor is the chance that word2vec's random window reaches that far. The second
    makes up for the pairs that a tile's edges cut.
    """
    distance = np.abs(np.arange(size) - np.arange(size)[:, None])
    reached = np.maximum(0, window - distance + 1) / window * (distance > 0)
    return (reached * size / (size - distance)).astype(np.float32)
