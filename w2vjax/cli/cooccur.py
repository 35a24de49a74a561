"""Usage: w2vjax cooccur --corpus=PATH --output=DIR [--format=stanford]

Counts co-occurrences once, for many GloVe runs. With --format=stanford it writes the vocab.txt
and cooccurrence.bin that Stanford's `shuffle` and `glove` read.
"""

import dataclasses

from absl import flags

from w2vjax import host
from w2vjax.cli.corpus_flag import corpus_source, define_corpus_flag
from w2vjax.cli.flags import define_flags, given_flags
from w2vjax.corpus import Corpus, Reading
from w2vjax.counts import Cooccurrences, Counting, stanford
from w2vjax.counts.cooccurrences import FORMATS, check_output
from w2vjax.errors import InputError

FLAGS = flags.FLAGS

define_corpus_flag(__name__)
flags.DEFINE_string("output", None, "The folder to write.")
flags.DEFINE_enum("format", "native", list(FORMATS), "The format of the counts.")
flags.DEFINE_bool("overwrite", False, "Replace the counts that --output holds.")
flags.DEFINE_integer("workers", None, "Threads to use; every core unless set.", lower_bound=1)
flags.DEFINE_string("memory_limit", None, "Memory to use, such as 4G; what is free unless set.")
define_flags(__name__, Reading, Counting)


def main(arguments: list[str]) -> None:
    if arguments:
        raise InputError(f"{arguments[0]!r} is not a flag. Name each file with --corpus=PATH.")
    source = corpus_source()
    if not FLAGS.output:
        raise InputError("Name the folder to write with --output=DIR.")
    check_output(FLAGS.output, FLAGS.overwrite)
    counting = Counting(**given_flags(Counting))
    budget = host.memory_budget(FLAGS.memory_limit)
    corpus = Corpus.read(source, workers=FLAGS.workers, **given_flags(Reading))
    if FLAGS.format == "stanford":
        stanford.check_words(corpus.words)
    counts = Cooccurrences.count(
        corpus, workers=FLAGS.workers, memory_limit=budget, **dataclasses.asdict(counting)
    )
    counts.save(FLAGS.output, FLAGS.format, FLAGS.overwrite)
    print(f"Saved {counts.cell_count:,} cells of {len(counts.words):,} words in {FLAGS.output}")
