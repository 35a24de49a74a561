"""The decorator for functions that numba compiles once and keeps between runs."""

import contextlib
import functools
import logging
import pickle
import re
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, compiler, serialize
from numba.core.runtime import rtsys

from w2vjax.caching import dependencies
from w2vjax.caching.folders import user_folders
from w2vjax.caching.store import Store

_VARIANTS = 12  # Of one kernel: for other argument types, processors and versions.
_LONGEST_WAIT_SECONDS = 60
_LOG = logging.getLogger(__name__)


def compiled(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """`numba.njit` without the GIL, and with a cache that is never stale and never fails."""
    if function is None:
        return functools.partial(compiled, **options)
    options |= {"nogil": True, "no_cfunc_wrapper": True}
    dispatcher: Any = numba.njit(**options)(function)
    if dispatcher is not function:  # It is, under NUMBA_DISABLE_JIT.
        dispatcher._cache = _KernelCache(dispatcher)
    return dispatcher


# For code that makes no array. It drops reference counts, which cost time to compile and to run.
kernel: Callable[..., Any] = functools.partial(compiled, error_model="numpy", _nrt=False)


def _folders() -> Iterator[Path]:
    if chosen := getattr(numba.config, "CACHE_DIR", None):
        yield Path(chosen, "w2vjax-kernels")
    else:
        yield Path(__file__).with_name("__pycache__") / "kernels"
    yield from user_folders("kernels")


class _KernelCache(caching.NullCache):
    """Stands where `cache=True` puts numba's own. That has no public way to change its key."""

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel
        self._name = re.sub(r"[^\w.]", "", f"{kernel.__module__}.{kernel.__qualname__}")
        self._store = Store(self._name, _folders, _VARIANTS)
        self._keys: dict[Any, str] = {}
        self.awaited: dict[Any, subprocess.Popen[bytes]] = {}  # By signature; see `ahead`.

    def holds(self, signature: Any) -> bool:
        """Also true of a kernel that cannot be cached, for which compiling ahead is no use."""
        return self._stored(signature) is not None or signature not in self._keys

    def load_overload(self, signature: Any, context: Any) -> Any:
        if self._name.startswith("w2vjax."):
            rtsys.initialize(context)  # All that they need of `refresh`, which takes 0.3 s.
        else:
            context.refresh()
        if process := self.awaited.pop(signature, None):
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(_LONGEST_WAIT_SECONDS)
        self._keys.pop(signature, None)  # A constant may have changed since.
        if stored := self._stored(signature):
            try:
                return compiler.CompileResult._rebuild(context, *pickle.loads(stored))
            except Exception:  # Whatever went wrong, compiling gives the right kernel.
                _LOG.debug("%s cannot come from the cache.", self._name, exc_info=True)
        return None

    def _stored(self, signature: Any) -> bytes | None:
        try:
            if signature not in self._keys:
                self._keys[signature] = dependencies.digest(self._kernel, signature)
        except Exception:
            _LOG.debug("%s has no key for the cache.", self._name, exc_info=True)
            return None
        return self._store.get(self._keys[signature])

    def save_overload(self, signature: Any, result: Any) -> None:
        # Dynamic globals are addresses, which hold only in this process.
        if signature not in self._keys or result.library.has_dynamic_globals:
            return
        try:
            self._store.put(self._keys[signature], serialize.dumps(result._reduce()))
        except Exception:
            _LOG.debug("%s cannot be cached.", self._name, exc_info=True)
