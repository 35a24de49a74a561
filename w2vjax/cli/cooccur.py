"""Usage: w2vjax cooccur --corpus=PATH --output=DIR [--format=stanford]

Counts co-occurrences once, for many GloVe runs. With --format=stanford it writes the vocab.txt
and cooccurrence.bin that Stanford's `shuffle` and `glove` read.
"""

from absl import flags

from w2vjax.cli.corpus_flag import corpus_source, define_corpus_flag, refuse_arguments
from w2vjax.cli.flags import define_flags, given_flags
from w2vjax.corpus import Corpus, Reading
from w2vjax.counts import Cooccurrences, Counting, stanford
from w2vjax.counts.cooccurrences import FORMATS, write_counts
from w2vjax.errors import InputError
from w2vjax.options import Resources
from w2vjax.storage.outputs import claimed_folder
from w2vjax.system import memory

FLAGS = flags.FLAGS

define_corpus_flag(__name__)
flags.DEFINE_string("output", None, "The folder to write.")
flags.DEFINE_enum("format", "native", list(FORMATS), "The format of the counts.")
flags.DEFINE_bool("overwrite", False, "Replace the counts that --output holds.")
define_flags(__name__, Reading, Counting, Resources)


def main(arguments: list[str]) -> None:
    refuse_arguments(arguments)
    source = corpus_source()
    if not FLAGS.output:
        raise InputError("Name the folder to write with --output=DIR.")
    counting = Counting(**given_flags(Counting))
    resources = Resources(**given_flags(Resources))
    with (
        memory.limited_to(resources.memory_limit),
        claimed_folder(FLAGS.output, FLAGS.overwrite) as folder,
    ):
        corpus = Corpus.read(source, workers=resources.workers, skip=folder, **given_flags(Reading))
        if FLAGS.format == "stanford":
            stanford.check_words(corpus.words)
        counts = Cooccurrences.count(corpus, **vars(counting), workers=resources.workers)
        write_counts(counts, folder, FLAGS.format)
    print(f"Saved {counts.cell_count:,} cells of {len(counts.words):,} words in {FLAGS.output}")
