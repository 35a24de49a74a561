"""Training on from a saved run or any vectors, with new words added after the old ones."""

from w2vjax.training.continuing.origin import Origin
from w2vjax.training.continuing.start import Start

__all__ = ["Origin", "Start"]
