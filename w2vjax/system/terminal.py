"""Progress on standard error. A closed pipe, a lost terminal or a full log never stops the work."""

import contextlib
import sys
import threading
from typing import Any

from tqdm import tqdm


class _StandardError:
    def __getattr__(self, name: str) -> Any:
        return getattr(sys.stderr, name)

    def write(self, text: str) -> None:
        self._attempt("write", text)

    def flush(self) -> None:
        self._attempt("flush")

    def isatty(self) -> bool:
        return bool(self._attempt("isatty"))

    def _attempt(self, method: str, *arguments: str) -> Any:
        with contextlib.suppress(OSError, ValueError):  # The second is for a closed file.
            return sys.stderr and getattr(sys.stderr, method)(*arguments)


class _Bar(tqdm):
    pass


_Bar.set_lock(threading.RLock())  # From Python 3.14, tqdm's own lock starts a helper process.
_STREAM: Any = _StandardError()


def say(message: str) -> None:
    """Writes a line above any progress bar."""
    _Bar.write(message, file=_STREAM)


def progress_bar(unit: str, **options: Any) -> tqdm:
    return _Bar(
        file=_STREAM,
        unit=f" {unit}",
        dynamic_ncols=_STREAM.isatty(),
        mininterval=0.2 if _STREAM.isatty() else 5,
        **{"unit_scale": True} | options,
    )
