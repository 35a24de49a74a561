"""Times a block of code without the time that XLA and numba spend compiling in it."""

import contextlib
import itertools
import time
from collections.abc import Iterator

from jax import monitoring
from numba.core.event import install_recorder

_spans: list[tuple[float, float]] = []


def _note(event: str, start_time: float, end_time: float, **_: str | int) -> None:
    if event.startswith("/jax/core/compile/"):
        _spans.append((start_time, end_time))


monitoring.register_event_time_span_listener(_note)  # Colab's JAX cannot remove a listener.


@contextlib.contextmanager
def stopwatch() -> Iterator[dict[str, float]]:
    """Yields a dict that has the seconds of `"work"` and `"compiling"` when the block ends."""
    seconds: dict[str, float] = {}
    earlier = len(_spans)
    with install_recorder("numba:compiler_lock") as recorder:
        start = time.perf_counter()
        yield seconds
        elapsed = time.perf_counter() - start
    # Compilations nest and overlap: 1 opens one, -1 closes it.
    edges = [edge for span in _spans[earlier:] for edge in zip(span, (1, -1), strict=True)]
    edges += [(moment, 1 if edge.is_start else -1) for moment, edge in recorder.buffer]
    depth, compiling = 0, 0.0
    for (moment, change), (following, _) in itertools.pairwise(sorted(edges)):
        depth += change
        compiling += (following - moment) * (depth > 0)
    seconds |= {"work": elapsed - compiling, "compiling": compiling}
