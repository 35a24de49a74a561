"""Compiles a kernel in a second process, while this one reads text and compiles the others.

Threads would not do, as numba compiles one function at a time. The result comes through the cache.
"""

import contextlib
import gc
import importlib
import os
import pickle
import subprocess
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numba

from w2vjax.system import memory

_LEAST_FREE_BYTES = 2**30  # The process takes a quarter of that.


@contextlib.contextmanager
def compiling_ahead(kernel: Any, *arguments: Any) -> Iterator[None]:
    """Within the block, the first call with arguments of these types waits for that process.

    If anything goes wrong there, the call compiles the kernel as usual.
    """
    signature, process = tuple(map(numba.typeof, arguments)), None
    if _is_worthwhile(kernel, signature):
        with contextlib.suppress(OSError):
            kernel._cache.awaited[signature] = process = _start(kernel, signature)
    try:
        yield
    finally:
        if process:
            process.kill()
            process.wait()


def _is_worthwhile(kernel: Any, signature: Any) -> bool:
    # Where Python is embedded, `sys.executable` is another program.
    is_python = Path(sys.executable or "").name.lower().startswith("python")
    if not is_python or not hasattr(kernel, "_cache") or signature in kernel.overloads:
        return False
    return not kernel._cache.holds(signature) and memory.available() >= _LEAST_FREE_BYTES


def _start(kernel: Any, signature: Any) -> subprocess.Popen[bytes]:
    order = zlib.compress(pickle.dumps((kernel.__module__, kernel.__name__, signature)))
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, order.hex()],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
    )


if __name__ == "__main__":
    gc.disable()
    module, name, argument_types = pickle.loads(zlib.decompress(bytes.fromhex(sys.argv[1])))
    getattr(importlib.import_module(module), name).compile(argument_types)
    os._exit(0)  # Without the time that it takes to free everything.
