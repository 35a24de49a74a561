"""Work on the pieces of a large file with every core."""

import collections
import itertools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from w2vjax.host import usable_cores

Piece = TypeVar("Piece")
Result = TypeVar("Result")


def in_order(function: Callable[[Piece], Result], pieces: Iterable[Piece]) -> Iterator[Result]:
    """Like `map`, on threads that run only a few pieces ahead of the caller."""
    threads = usable_cores()
    with ThreadPoolExecutor(threads) as pool:
        submitted = (pool.submit(function, piece) for piece in pieces)
        running = collections.deque(itertools.islice(submitted, threads + 1))
        while running:
            yield running.popleft().result()
            running.extend(itertools.islice(submitted, 1))
