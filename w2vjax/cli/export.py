"""Usage: w2vjax export VECTORS OUT --format=word2vec|word2vec-binary|glove|fasttext|projector

Writes a saved run or a vector file in another tool's format. OUT is compressed if its name ends
in .gz, .bz2, .xz, .zst or .zip. For the projector it is a folder.
"""

from absl import flags

from w2vjax.cli.flags import define_flags, given_flags
from w2vjax.errors import InputError
from w2vjax.loading import load
from w2vjax.vectors.exporting import FORMATS, exporting
from w2vjax.vectors.reader import Loading

FLAGS = flags.FLAGS

flags.DEFINE_enum("format", None, FORMATS, "The format to write.")
flags.DEFINE_bool("overwrite", False, "Replace OUT if it exists.")
define_flags(__name__, Loading)


def main(arguments: list[str]) -> None:
    if len(arguments) != 2 or not FLAGS.format:
        formats = "|".join(FORMATS)
        raise InputError(f"Name the vectors, the output and --format={formats}.")
    source, output = arguments
    with exporting(output, FLAGS.format, FLAGS.overwrite) as write:
        write(load(source, **given_flags(Loading)))
