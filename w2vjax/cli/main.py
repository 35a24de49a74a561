"""Picks the subcommand and turns a user's mistake into one message."""

import atexit
import contextlib
import gc
import importlib
import io
import logging
import os
import sys
from collections.abc import Callable, Iterator
from typing import NoReturn

from w2vjax.errors import Error
from w2vjax.system.importing import putting_off

with putting_off("pdb"):  # The debugger and its asyncio would slow every start.
    from absl import app, flags

# A command's module defines its flags, so only the chosen one is imported.
COMMANDS = {
    "train": "train vectors for words, items or documents, or a classifier",
    "evaluate": "score word vectors, predicted items or a classifier",
    "predict": "give the next items for each history, or a classifier's labels for each text",
    "embed": "write a vector for each document",
    "changes": "rank the words whose use differs between two corpora",
    "shrink": "write a small copy of a classifier",
    "similar": "print the nearest neighbours of words",
    "senses": "print a word's senses, or the one that a text uses",
    "perplexity": "score a language model on held-out text",
    "export": "write vectors in another tool's format",
    "plot": "draw words with their neighbours, or a run's losses",
    "cooccur": "count co-occurrences once, for many GloVe runs",
    "explain": "show which contexts the co-occurrence filter drops, and why",
}


def main() -> None:
    # numba makes many objects that stay to the end. Looking for garbage among them is a fifth of a
    # short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    name = sys.argv[1] if len(sys.argv) > 1 else "--help"
    if name not in COMMANDS:
        lines = [f"  {command:12}{summary}" for command, summary in COMMANDS.items()]
        usage = "\n".join(["Usage: w2vjax COMMAND [--help]", "", *lines])
        if name not in ("--help", "-h", "help"):
            sys.exit(f"w2vjax: there is no command {name!r}.\n{usage}")
        with _ending_in_one_message("w2vjax"):
            print(usage)
        return
    gc.disable()
    command = importlib.import_module(f"w2vjax.cli.{name}")
    gc.freeze()
    gc.enable()
    if {"--help", "-h"} & set(sys.argv[2:]):
        with _ending_in_one_message("w2vjax"):
            print(command.__doc__, flags.FLAGS.module_help(command), sep="\n")
        return
    launch(command.main, [f"w2vjax {name}", *sys.argv[2:]])


def launch(command: Callable[[list[str]], None], argv: list[str]) -> NoReturn:
    """Parses flags and calls `command` with the remaining arguments. Scripts use it too."""

    def run(arguments: list[str]) -> None:
        _show_progress_messages()
        if isinstance(sys.stdout, io.TextIOWrapper):  # Words may be in any script.
            sys.stdout.reconfigure(errors="backslashreplace")
        with _ending_in_one_message(argv[0]):
            command(arguments[1:])

    app.run(run, argv)


@contextlib.contextmanager
def _ending_in_one_message(name: str) -> Iterator[None]:
    _reopen_closed_streams()
    atexit.register(_flush_streams)
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        sys.exit(141)
    except (Error, OSError, MemoryError) as error:
        sys.exit(f"{name}: {str(error) or 'out of memory.'}")
    except KeyboardInterrupt:
        sys.exit(130)


def _reopen_closed_streams() -> None:
    """In order, so that each takes its usual number before a file of ours can."""
    for name, mode in {"stdin": "r", "stdout": "w", "stderr": "w"}.items():
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode, errors="replace"))  # noqa: SIM115


def _flush_streams() -> None:
    """Python would turn text that nobody can read into the exit status 120."""
    for stream in sys.stdout, sys.stderr:
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


class _AboveTheBar(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from w2vjax.system import terminal  # A query should not wait for tqdm.

        terminal.say(self.format(record))


def _show_progress_messages() -> None:
    logging.getLogger().setLevel(logging.WARNING)
    logging.getLogger("absl").setLevel(logging.CRITICAL)  # Orbax logs the errors that it raises.
    logger = logging.getLogger("w2vjax")
    logger.addHandler(_AboveTheBar())
    logger.setLevel(logging.INFO)
    logger.propagate = False
