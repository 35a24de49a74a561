"""The `--corpus` flag of the commands that read text."""

from pathlib import Path

from absl import flags

from w2vjax.errors import InputError


def define_corpus_flag(module_name: str) -> None:
    flags.DEFINE_multi_string(
        "corpus",
        None,
        "A file, folder or quoted glob; - for standard input; demo, text8 or tfds:NAME. "
        "Repeat the flag for several files.",
        module_name=module_name,
    )


def refuse_arguments(arguments: list[str]) -> None:
    if arguments:
        raise InputError(f"{arguments[0]!r} is not a flag. Name each file with --corpus=PATH.")


def corpus_source() -> str | list[Path]:
    """What `--corpus` names. A single value stays text, since it need not be a path."""
    values = flags.FLAGS.corpus
    if not values or not all(values):
        raise InputError("Name the text to read with --corpus=PATH, or try --corpus=demo.")
    return values[0] if len(values) == 1 else [Path(value) for value in values]
