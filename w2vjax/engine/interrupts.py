"""Putting off Ctrl-C and SIGTERM until a checkpoint is written."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import Any

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextlib.contextmanager
def deferred_signals(wanted: bool) -> Iterator[list[int]]:
    """Yields a list of the signals that have arrived. The first acts when the block ends.

    A second Ctrl-C acts at once. Only the main thread receives signals.
    """
    arrived: list[int] = []

    def note(number: int, _: Any) -> None:
        if number == signal.SIGINT and number in arrived:
            raise KeyboardInterrupt
        arrived.append(number)

    wanted &= threading.current_thread() is threading.main_thread()
    heeded = [n for n in _SIGNALS if wanted and signal.getsignal(n) not in (signal.SIG_IGN, None)]
    handlers = {number: signal.signal(number, note) for number in heeded}
    try:
        yield arrived
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if arrived:
        signal.raise_signal(arrived[0])
