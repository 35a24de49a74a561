"""The part of Doc2Vec that stays fixed when a new document's vector is inferred."""

from typing import NamedTuple

import numpy as np

from w2vjax.vectors.keys import Key


class WordModel(NamedTuple):
    """How a document's vector predicts words. The arrays but `centre` have a row for each."""

    words: list[Key]
    negative: int
    window: int  # 0 without contexts.
    centre: np.ndarray  # What was taken from every document's row.
    outputs: np.ndarray
    inputs: np.ndarray  # Empty without contexts.
    kept_shares: np.ndarray  # By subsampling.
    noise: np.ndarray  # The chance of being drawn as a negative.
