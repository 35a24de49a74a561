"""Co-occurrence counts for GloVe: counting, storing, filtering and explaining them."""

from w2vjax.counts.cooccurrences import Cooccurrences
from w2vjax.counts.counting import Counting
from w2vjax.counts.explaining import context_table, lost_contexts
from w2vjax.counts.filtering import drop_commonest_contexts, drop_random, filter_counts
from w2vjax.counts.partners import NO_PARTNER, draw_partners

__all__ = [
    "NO_PARTNER",
    "Cooccurrences",
    "Counting",
    "context_table",
    "draw_partners",
    "drop_commonest_contexts",
    "drop_random",
    "filter_counts",
    "lost_contexts",
]
