"""The forms in which users state a query, reduced to one."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from w2vjax.errors import InputError
from w2vjax.vectors.keys import Key, is_key
from w2vjax.vectors.search import unit_rows

# One key or vector, or several; in a list, each may come as a pair with its signed weight.
Terms = Key | np.ndarray | Iterable[Key | np.ndarray | tuple[Key | np.ndarray, float]] | None


@dataclasses.dataclass(frozen=True)
class Query:
    """Vectors (of length 1 where they stand for keys), their signed weights, and those keys."""

    rows: np.ndarray
    weights: np.ndarray
    keys: set[Key]

    @classmethod
    def parse(
        cls, positive: Terms, negative: Terms, look_up: Callable[[Key], np.ndarray], size: int
    ) -> "Query":
        rows, weights, keys = [], [], set()
        for terms, sign in ((positive, 1), (negative, -1)):
            for term in _as_list(terms):
                is_pair = isinstance(term, tuple | list) and len(term) == 2
                term, weight = term if is_pair else (term, sign)
                if is_key(term):
                    keys.add(term)
                    term = unit_rows(look_up(term))
                elif np.shape(term) != (size,):
                    raise InputError(
                        f"A query is made of keys and of arrays of shape ({size},), "
                        f"not of a {type(term).__name__} of shape {np.shape(term)}."
                    )
                rows.append(term)
                weights.append(weight)
        if not rows:
            raise InputError("A query needs at least one key or vector.")
        return cls(np.array(rows, np.float32), np.array(weights, np.float32), keys)

    @property
    def direction(self) -> np.ndarray:
        return unit_rows(self.weights @ self.rows)


def several(items: Any, name: str) -> list[Any]:
    """Lists the items, but refuses one string, which would be taken letter by letter."""
    if isinstance(items, str):
        raise InputError(f"{name} must be a list, not the string {items[:40]!r}. Split it first.")
    return list(items)


def _as_list(terms: Any) -> list[Any]:
    if terms is None:
        return []
    is_vector = getattr(terms, "ndim", 0) == 1 and terms.dtype.kind == "f"
    return [terms] if is_vector or is_key(terms) else list(terms)
