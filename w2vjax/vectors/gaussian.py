"""Words as Gaussian distributions (Vilnis and McCallum 2015)."""

from collections.abc import Iterable

import numpy as np
import numpy.typing as npt

from w2vjax.errors import InputError
from w2vjax.vectors.keys import Key
from w2vjax.vectors.vectors import Vectors


class GaussianVectors(Vectors):
    """A mean and a variance for each key. Cosine queries and exports use the means.

    `variances` is `[V, D]` (diagonal) or `[V, 1]` (spherical).
    """

    def __init__(self, keys: Iterable[Key], means: npt.ArrayLike, variances: npt.ArrayLike) -> None:
        super().__init__(keys, means)
        self.variances = np.asarray(variances, np.float32)
        if self.variances.shape not in (self.vectors.shape, (len(self), 1)):
            raise InputError(
                f"variances must have shape {self.vectors.shape} or {(len(self), 1)}, "
                f"not {self.variances.shape}."
            )

    def head(self, count: int) -> "GaussianVectors":
        keys = self.index_to_key[:count]
        return GaussianVectors(keys, self.vectors[:count], self.variances[:count])

    def variance(self, key: Key) -> np.ndarray:
        """The key's variance in each dimension."""
        return np.broadcast_to(self.variances[self.get_index(key)], self.vector_size).copy()

    def kl_divergence(self, first: Key, second: Key) -> float:
        """KL(first || second) in nats. It is small when `second` covers `first`."""
        spread = self.variance(second).astype(np.float64)
        ratio = self.variance(first) / spread
        distance = (self[first] - self[second]) ** 2 / spread
        return float(np.sum(ratio + distance - 1 - np.log(ratio)) / 2)
