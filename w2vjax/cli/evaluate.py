"""Usage: w2vjax evaluate VECTORS [--eval_dir=DIR] [--columns=A,B,RATING] [--download] [--json]
       w2vjax evaluate CLASSIFIER TEXTS [--topn=1] [--threshold=0] [--label_column=NAME] [--json]
       w2vjax evaluate ITEMS [EVENTS] [--topn=10] [--json]

Scores a saved run or a vector file on analogies and word similarity. The sets are Google's
analogies and WordSim-353, or those in --eval_dir.
A classifier gets its precision, recall and F1 on labelled texts, which are read as for training.
A run that was trained with --group_by gets its hit rate and NDCG on held-out last items, beside
those of co-occurrence counts and popularity. By default the events are its own.
"""

from absl import flags

from w2vjax.cli.flags import define_flags, given_flags
from w2vjax.corpus.reading import LabelledParsing, Reading
from w2vjax.errors import InputError
from w2vjax.evaluation.scoring import ANALOGY_VOCABULARY
from w2vjax.loading import load
from w2vjax.recipes.evaluate import evaluate, is_of_events
from w2vjax.run import Run
from w2vjax.vectors import TextClassifier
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
flags.DEFINE_integer("topn", None, "The most labels for a text (1; -1 for any), or items (10).")
flags.DEFINE_multi_string("trained_on", None, "With other events, where the run's own now are.")
flags.DEFINE_float("threshold", 0.0, "The least probability of a label that it gives.")
flags.DEFINE_bool("json", False, "Print JSON instead of a table.")
define_flags(__name__, Loading, LabelledParsing)
_GROUPING = ("group_by", "order_by", "day_first")
define_flags(__name__, Reading, only=_GROUPING)


def main(arguments: list[str]) -> None:
    if len(arguments) not in (1, 2) or (arguments[1:] and FLAGS.eval_dir):
        raise InputError("Name one saved run or vector file: w2vjax evaluate VECTORS")
    loading, options = given_flags(Loading), given_flags(LabelledParsing)
    names = ("columns", "download", "restrict_vocab", "topn", "threshold", "trained_on", *_GROUPING)
    options |= {name: FLAGS[name].value for name in names if FLAGS[name].present}
    if options.get("topn") == -1:
        options["topn"] = None
    path, sets = arguments[0], [*arguments, FLAGS.eval_dir][1]
    if Run.exists(path) and is_of_events(Run.load_settings(path)) and not FLAGS.eval_dir:
        if ignored := loading.keys() - options.keys():
            raise InputError(f"--{min(ignored)} has no effect on a run of items.")
        report = evaluate(Run.load(path), sets, **options)
    else:
        # With a second argument, the encoding is that of the texts. Otherwise, of the keys.
        (loading if arguments[1:] else options).pop("encoding", None)
        vectors = load(path, **loading)
        if arguments[1:] and not isinstance(vectors, TextClassifier):
            raise InputError(
                f"{path} is no classifier, and was not trained with --group_by. Name sets of "
                "words with --eval_dir."
            )
        report = evaluate(vectors, sets, **options)
    print(report.to_json() if FLAGS.json else report)
