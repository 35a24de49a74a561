"""Usage: w2vjax explain COUNTS WORD... [--contexts=a,b] [--vectors=RUN]

Prints P(k|word) for each word and context k, and the ratios between the words. With --vectors it
also prints the contexts that the filter drops from each word, to which partner and at what ratio.
"""

import numpy as np
from absl import flags

import w2vjax
from w2vjax.counts import Cooccurrences, context_table, draw_partners, lost_contexts
from w2vjax.counts.filtering import check_gamma
from w2vjax.errors import InputError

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
    keys = {str(word): word for word in counts.words}  # Keys may be integers.
    words = [keys.get(text, text) for text in arguments[1:]]
    contexts = [keys.get(text, text) for text in FLAGS.contexts] if FLAGS.contexts else None
    parts = [repr(context_table(counts, words, contexts))]
    if FLAGS.vectors:
        vectors = _vectors_in_order(FLAGS.vectors, list(keys))
        partners = draw_partners(vectors, words=FLAGS.filter_words, seed=FLAGS.seed)
        for word in words:
            lost = lost_contexts(counts, word, partners, gamma=FLAGS.filter_gamma)
            parts.append(lost.describe(FLAGS.topn))
    print(*parts, sep="\n\n")


def _vectors_in_order(path: str, words: list[str]) -> np.ndarray:
    """A word without a vector gets zeros, so that it neither has nor is a partner."""
    vectors = w2vjax.load(path)
    rows = {str(key): row for row, key in enumerate(vectors.index_to_key)}
    indices = np.array([rows.get(word, -1) for word in words])
    if (indices < 0).all():
        raise InputError(f"{path} has a vector for none of the counted words.")
    return np.where(indices[:, None] >= 0, vectors.vectors[indices], 0)
