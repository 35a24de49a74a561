"""Putting off the signals that end a process, until its work is on disk."""

import signal
import threading
import time
from typing import Any, Self

from w2vjax.errors import TrainingError

# A lost terminal, a scheduler's warnings and a limit on time. A program may have other uses for
# them, so they are put off only where they would end the process.
_IF_FATAL = [getattr(signal, name, None) for name in ("SIGHUP", "SIGUSR1", "SIGUSR2", "SIGXCPU")]
# Launchers such as `timeout` pass on a signal that also reaches the whole process group.
_ECHO_SECONDS = 0.1


class Interrupts:
    """From `defer` on, signals are only noted. The first acts when the `with` block ends.

    A second Ctrl-C acts at once. Only the main thread receives signals.
    """

    def __init__(self) -> None:
        self.arrived: list[int] = []
        self._handlers: dict[int, Any] = {}
        self._first_ctrl_c = float("inf")

    def __enter__(self) -> Self:
        return self

    def defer(self) -> None:
        if threading.current_thread() is not threading.main_thread():
            return
        stops = signal.SIGINT, signal.SIGTERM
        heeded = [n for n in stops if signal.getsignal(n) not in (signal.SIG_IGN, None)]
        heeded += [n for n in _IF_FATAL if n and signal.getsignal(n) == signal.SIG_DFL]
        self._handlers = {number: signal.signal(number, self._note) for number in heeded}

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        # A failure that followed the signal is the more useful thing to hear of.
        if self.arrived and kind in (None, StoppedError):
            signal.raise_signal(self.arrived[0])

    def _note(self, number: int, _: Any) -> None:
        if number == signal.SIGINT:
            self._first_ctrl_c = min(self._first_ctrl_c, time.monotonic())
            if time.monotonic() - self._first_ctrl_c > _ECHO_SECONDS:
                raise KeyboardInterrupt
        self.arrived.append(number)


class StoppedError(TrainingError):
    """The caller sees this only if a handler of its own takes the signal, and does not raise."""
