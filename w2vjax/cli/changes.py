"""Usage: w2vjax changes CORPUS_A CORPUS_B [--topn=20] [--plot=FILE] [--json]

Ranks the words of two corpora by how far their use differs, beyond what chance gives, and prints
each one's neighbours on both sides. Each corpus is a file, a folder or a quoted glob.
"""

from pathlib import Path

from absl import flags

from w2vjax.cli.flags import define_flags, given_flags
from w2vjax.corpus import Reading
from w2vjax.errors import InputError
from w2vjax.recipes.changes import Comparing, changes

FLAGS = flags.FLAGS

flags.DEFINE_integer("topn", None, "How many words to show: 20, or with --json all.", 1)
flags.DEFINE_bool("json", False, "Print a JSON list instead of a table.")
flags.DEFINE_string("plot", None, "A .png, .svg, .pdf or .jpg file to draw the first words in.")
flags.DEFINE_bool("overwrite", False, "Replace --plot if it exists.")
define_flags(__name__, Comparing, Reading)

_USUAL_TOPN = 20


def main(arguments: list[str]) -> None:
    if len(arguments) != 2:
        raise InputError("Name two corpora, and quote a glob: w2vjax changes CORPUS_A CORPUS_B")
    if FLAGS.plot:
        from w2vjax import plots

        plots.checked_path(FLAGS.plot, FLAGS.overwrite)
    result, topn = changes(*arguments, **given_flags(Comparing, Reading)), FLAGS.topn or _USUAL_TOPN
    print(result.to_json(FLAGS.topn) if FLAGS.json else result.table(topn))
    if FLAGS.plot:
        a, b = (Path(name).name for name in arguments)
        names = (a, b) if a != b else (arguments[0], arguments[1])
        result.plot(min(topn, plots.MAX_BARS), names).save(FLAGS.plot, FLAGS.overwrite)
