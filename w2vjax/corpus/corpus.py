"""A corpus that was encoded once and serves many runs."""

import dataclasses
from typing import Any

import numpy as np

BREAK = -1


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Documents as vocabulary ids.

    Attributes:
        ids: int32. The ids of each non-empty document, then one `BREAK`. Words outside the
            vocabulary are left out. It may be mapped from a file.
        words: The vocabulary, by falling count.
        counts: int64. How often each word occurs in `ids`.
        settings: How the text was read, as JSON values.
    """

    ids: np.ndarray
    words: list[Any]
    counts: np.ndarray
    settings: dict[str, Any] = dataclasses.field(default_factory=dict)
