"""Usage: w2vjax explain COUNTS WORD... [--contexts=a,b] [--vectors=RUN]

Prints P(k|word) for each word and context k, and the ratios between the words. With --vectors it
also prints the contexts that the filter drops from each word, to which partner and at what ratio.
"""

from absl import flags

from w2vjax.counts import Cooccurrences, context_table, draw_partners, lost_contexts
from w2vjax.counts.filtering import check_gamma
from w2vjax.counts.partners import load_for_words
from w2vjax.errors import InputError
from w2vjax.vectors.keys import typed_key

FLAGS = flags.FLAGS

flags.DEFINE_list("contexts", None, "The contexts k, with commas between; typical ones unless set.")
flags.DEFINE_string("vectors", None, "The run or vector file from which partners are drawn.")
_FILTER_FLAGS = [
    flags.DEFINE_integer("filter_words", 3, "The partners drawn for each word.", lower_bound=1),
    flags.DEFINE_float("filter_gamma", 15.0, "A context goes if its ratio is below this."),
    flags.DEFINE_integer("seed", 0, "The seed of the partners' draw.", lower_bound=0),
    flags.DEFINE_integer("topn", 10, "The lost contexts to list for each word.", lower_bound=1),
]


def main(arguments: list[str]) -> None:
    if len(arguments) < 2:
        raise InputError("Name a folder of counts and at least one word: explain COUNTS WORD...")
    for flag in _FILTER_FLAGS:
        if flag.present and not FLAGS.vectors:
            raise InputError(f"--{flag.name} has no effect without --vectors.")
    check_gamma(FLAGS.filter_gamma)
    counts = Cooccurrences.load(arguments[0])
    known = set(counts.words)
    words = [typed_key(text, known) for text in arguments[1:]]
    contexts = [typed_key(text, known) for text in FLAGS.contexts] if FLAGS.contexts else None
    parts = [repr(context_table(counts, words, contexts))]
    if FLAGS.vectors:
        vectors = load_for_words(FLAGS.vectors, counts.words)
        partners = draw_partners(vectors, words=FLAGS.filter_words, seed=FLAGS.seed)
        for word in words:
            lost = lost_contexts(counts, word, partners, gamma=FLAGS.filter_gamma)
            parts.append(lost.describe(FLAGS.topn))
    print(*parts, sep="\n\n")
