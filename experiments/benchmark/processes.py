"""The time and peak memory of whole processes, and the time of calls."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from w2vjax.errors import Error

W2VJAX = [sys.executable, "-m", "w2vjax"]

# A child's peak starts at its parent's size, so a small process in between does the measuring.
_MEASURE = (
    "import resource, subprocess, sys, time; start = time.perf_counter();"
    "code = subprocess.call(sys.argv[2:]); seconds = time.perf_counter() - start;"
    "peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss;"
    "open(sys.argv[1], 'w').write(f'{seconds} {peak}'); sys.exit(code)"
)


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int


def time_call(call: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    start = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - start


def in_turn(*costs: Cost) -> Cost:
    return Cost(sum(cost.seconds for cost in costs), max(cost.peak_bytes for cost in costs))


def measure(
    *command: object, source: Path | None = None, sink: Path | None = None, **variables: str
) -> Cost:
    """Runs a command, with files for its standard input and output, and extra variables."""
    with contextlib.ExitStack() as files:
        report = files.enter_context(tempfile.NamedTemporaryFile("r"))
        result = subprocess.run(
            [sys.executable, "-S", "-c", _MEASURE, report.name, *map(str, command)],
            stdin=files.enter_context(open(source or os.devnull, "rb")),
            stdout=files.enter_context(open(sink or os.devnull, "wb")),
            stderr=subprocess.PIPE,
            env=os.environ | variables,
        )
        if result.returncode:
            raise Error(f"{command} failed:\n{result.stderr.decode(errors='replace')[-2000:]}")
        seconds, peak = report.read().split()
    return Cost(float(seconds), int(peak) * (1 if sys.platform == "darwin" else 1024))
