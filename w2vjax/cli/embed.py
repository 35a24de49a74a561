"""Usage: w2vjax embed RUN TEXTS... --output=FILE [--text_column=NAME] [--id_column=NAME]

Writes a vector for each document: a line of one file, a row of a table, or each of several files.
A FILE that ends in .npy gets one matrix. Any other gets the vectors under their ids, in --format.
"""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from absl import flags

from w2vjax.cli.flags import define_flags, given_flags
from w2vjax.corpus.keyed import keyed_documents, require_distinct
from w2vjax.corpus.reading import Keying, Parsing
from w2vjax.corpus.tokenizers import stored_tokenizer
from w2vjax.errors import InputError
from w2vjax.run import Run
from w2vjax.storage.atomic import atomic_file
from w2vjax.storage.outputs import check_file, output_path
from w2vjax.vectors import Key, Vectors
from w2vjax.vectors.exporting import FORMATS, exporting
from w2vjax.vectors.vectors import frozen

FLAGS = flags.FLAGS

flags.DEFINE_string("output", None, "The file to write.")
flags.DEFINE_enum("format", "word2vec", FORMATS, "Its format, unless its name ends in .npy.")
flags.DEFINE_bool("overwrite", False, "Replace --output if it exists.")
flags.DEFINE_integer("workers", None, "Threads; by default one a core.", 1, 1024)
_READING = {x.name for x in dataclasses.fields(Parsing)} - {"tokenizer"} | {"id_column", "per_file"}
define_flags(__name__, Keying, only=_READING)


def main(arguments: list[str]) -> None:
    if len(arguments) < 2 or not FLAGS.output:
        raise InputError("Name a run, its texts and a file: w2vjax embed RUN TEXTS --output=FILE")
    run, names = Run.load(arguments[0]), arguments[1:]
    tokenizer = stored_tokenizer(run.settings.get("corpus", {}))
    named: dict[str, Any] = {} if tokenizer == "words" else {"tokenizer": tokenizer}
    reading, keys = Keying(**named | given_flags(Keying)), list[Key]()
    with _writing() as write:
        texts = keyed_documents(names if names[1:] else names[0], None, reading, keys, None)
        write(keys, run.embed(texts, workers=FLAGS.workers))
    print(f"Saved {len(keys):,} vectors to {FLAGS.output}.")


@contextlib.contextmanager
def _writing() -> Iterator[Callable[[list[Key], np.ndarray], None]]:
    """Checks the output before any work."""
    path = output_path(FLAGS.output)
    if path.suffix.lower() == ".npy":
        if FLAGS["format"].present:
            raise InputError("--format has no effect on a .npy file.")
        check_file(path, FLAGS.overwrite)
        with atomic_file(path) as file:
            yield lambda _, matrix: np.save(file, matrix)
        return

    def write(keys: list[Key], matrix: np.ndarray) -> None:
        require_distinct(keys)
        export(Vectors(keys, frozen(matrix)))

    with exporting(path, FLAGS.format, FLAGS.overwrite) as export:
        yield write
