"""The exceptions that the command line reports as one message, without a traceback."""

from typing import Any


class Error(Exception):
    """A failure whose message tells the user the cause and what to change."""


class InputError(Error, ValueError):
    """A setting, file or corpus that cannot be used."""


class DamageError(InputError):
    """Stored files that were read without trouble, and are not what was written."""


class TrainingError(Error, RuntimeError):
    """A run that started but did not end as asked.

    If only the saving failed, `run` holds the finished `Run`.
    """

    run: Any = None
