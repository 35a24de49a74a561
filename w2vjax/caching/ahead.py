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
    signature, cache = tuple(map(numba.typeof, arguments)), getattr(kernel, "_cache", None)
    # Where Python is embedded, `sys.executable` is another program.
    is_possible = cache and Path(sys.executable or "").name.lower().startswith("python")
    is_needed = is_possible and signature not in kernel.overloads and not cache.holds(signature)
    process = None
    if cache and is_needed and memory.available() >= _LEAST_FREE_BYTES:
        with contextlib.suppress(OSError):
            cache.awaited[signature] = process = _start(kernel, signature)
    try:
        yield
    finally:
        if process:
            process.kill()
            process.wait()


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
