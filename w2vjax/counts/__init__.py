"""Co-occurrence counts for GloVe: counting, storing, filtering and explaining them."""

from w2vjax.counts.cooccurrences import Cooccurrences
from w2vjax.counts.counting import Counting

__all__ = ["Cooccurrences", "Counting"]
