"""The decorator for functions that numba compiles once and keeps between runs."""

from collections.abc import Callable
from typing import Any

import numba


def compiled(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """`numba.njit` without the GIL, and with a cache."""
    decorate = numba.njit(cache=True, nogil=True, **options)
    return decorate(function) if function else decorate
