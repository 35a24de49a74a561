"""Holds a job to `memory_limit`: whatever is about to take much memory first asks here.

Memory means the process's private pages. The system can take back those of mapped files.
"""

import contextlib
import contextvars
from collections.abc import Iterator

import psutil

from w2vjax.errors import InputError
from w2vjax.system import machine

# Python and its libraries count towards a limit. What a program held beyond this is its own affair.
_INTERPRETER_BYTES = 2**27
_LEAST_BYTES = 160 * 2**20  # With the first piece of any input.
_THREAD_BYTES = 2**27  # Twice what a thread takes for its pieces of a job.
_NEGLIGIBLE_BYTES = 2**24  # Python itself comes and goes by this much.

# The limit, and the private bytes at which the process reaches it.
_limit: contextvars.ContextVar[tuple[int, int] | None] = contextvars.ContextVar(
    "memory_limit", default=None
)


@contextlib.contextmanager
def limited_to(limit: int | str | None) -> Iterator[None]:
    if limit is None:
        yield
        return
    size = machine.memory_budget(limit)
    if size < _LEAST_BYTES:
        raise InputError(
            f"memory_limit={limit} is less than Python and its libraries take. "
            "Training needs about 300M, and more for large tables."
        )
    token = _limit.set((size, size + max(0, _private_bytes() - _INTERPRETER_BYTES)))
    try:
        yield
    finally:
        _limit.reset(token)


def available(limit: int | str | None = None) -> int:
    """The bytes that may still be taken: `limit`, what the job's limit leaves, or what is free."""
    if limit is None and (job := _limit.get()):
        return max(0, job[1] - _private_bytes())
    return machine.memory_budget(limit)


def fitting_threads(wanted: int, limit: int | str | None = None) -> int:
    return max(1, min(wanted, available(limit) // _THREAD_BYTES))


def require(size: float, purpose: str, advice: str, limit: int | str | None = None) -> None:
    """Refuses to go on unless `size` more bytes are `available`."""
    room = available(limit)
    if size <= room or (limit is not None and size <= _NEGLIGIBLE_BYTES):
        return
    if job := _limit.get() if limit is None else (room, room):
        cause = (
            f"memory_limit ({machine.describe_bytes(job[0])}) leaves {machine.describe_bytes(room)}"
        )
        advice = f"{advice} Or raise memory_limit."
    else:
        cause = f"only {machine.describe_bytes(room)} are free"
    raise InputError(
        f"{purpose} needs {machine.describe_bytes(size)} of memory, and {cause}. {advice}"
    )


def _private_bytes() -> int:
    usage = psutil.Process().memory_info()
    return usage.rss - getattr(usage, "shared", 0)
