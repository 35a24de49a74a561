"""The exceptions that the command line reports as one message, without a traceback."""


class Error(Exception):
    """A failure whose message tells the user the cause and what to change."""


class InputError(Error, ValueError):
    """A setting, file or corpus that cannot be used."""


class TrainingError(Error, RuntimeError):
    """A run that started but cannot give usable vectors."""
