"""Usage: w2vjax evaluate VECTORS [--eval_dir=DIR] [--columns=A,B,RATING] [--download] [--json]

Scores a saved run or a vector file on analogies and word similarity. The sets are Google's
analogies and WordSim-353, or those in --eval_dir.
"""

from absl import flags

from w2vjax.cli.flags import define_flags, given_flags
from w2vjax.errors import InputError
from w2vjax.evaluation.scoring import ANALOGY_VOCABULARY, evaluate
from w2vjax.loading import load
from w2vjax.vectors.reader import Loading

FLAGS = flags.FLAGS

flags.DEFINE_string("eval_dir", None, "A folder of evaluation sets, or one such file.")
flags.DEFINE_string(
    "columns", None, "The columns of two words and a rating, or of four words: names or numbers."
)
flags.DEFINE_bool("download", False, "Also fetch and use SimLex, MEN and nine more sets.")
flags.DEFINE_integer(
    "restrict_vocab", ANALOGY_VOCABULARY, "How many of the commonest words analogies use.", 1
)
flags.DEFINE_bool("json", False, "Print JSON instead of a table.")
define_flags(__name__, Loading)


def main(arguments: list[str]) -> None:
    if len(arguments) != 1:
        raise InputError("Name one saved run or vector file: w2vjax evaluate VECTORS")
    vectors = load(arguments[0], **given_flags(Loading))
    report = evaluate(
        vectors,
        FLAGS.eval_dir,
        restrict_vocab=FLAGS.restrict_vocab,
        download=FLAGS.download,
        columns=FLAGS.columns,
    )
    print(report.to_json() if FLAGS.json else report)
