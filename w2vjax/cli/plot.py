"""Usage: w2vjax plot VECTORS --output=FILE [WORD...]

Draws the words among their nearest neighbours. With no words, it draws a saved run's losses.
"""

from pathlib import Path

from absl import flags

from w2vjax.cli.flags import define_flags, given_flags
from w2vjax.errors import InputError
from w2vjax.loading import load
from w2vjax.run import Run
from w2vjax.vectors.keys import typed_key
from w2vjax.vectors.reader import Loading

FLAGS = flags.FLAGS

flags.DEFINE_string("output", None, "The .png, .svg, .pdf or .jpg file to write.")
flags.DEFINE_integer("topn", 8, "How many neighbours to draw for each word.", 0)
flags.DEFINE_bool("overwrite", False, "Replace --output if it exists.")
define_flags(__name__, Loading)


def main(arguments: list[str]) -> None:
    if not arguments or not FLAGS.output:
        raise InputError("Name the vectors and a file: w2vjax plot VECTORS --output=FILE WORD...")
    from w2vjax import plots

    path, *words = arguments
    if words:
        vectors = load(path, **given_flags(Loading))
        keys = [typed_key(word, vectors.key_to_index) for word in words]
        figure = plots.plot_words(vectors, keys, FLAGS.topn)
    elif Path(path).is_file():
        raise InputError(f"Name the words to draw. Only a saved run has losses; {path} is a file.")
    else:
        figure = plots.plot_losses(Run.load(path))
    figure.save(FLAGS.output, FLAGS.overwrite)
