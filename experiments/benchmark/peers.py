"""Trains with gensim, pSGNScc, fastText and Stanford GloVe, each at its fastest on all cores."""

import json
import sys
from pathlib import Path
from typing import Any

from experiments.benchmark.processes import Cost, in_turn, measure
from w2vjax.system.machine import usable_cores

# Each worker calls the BLAS, which must then not start threads of its own.
_ONE_THREAD: dict[str, Any] = {"OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
_GENSIM = (
    "import json, sys, gensim.models as models; kind, options, output = sys.argv[1:];"
    "model = getattr(models, kind)(**json.loads(options));"
    "model.wv.save_word2vec_format(output, binary=True)"
)
# The old words of the text go on from their vectors, and the result has all the old words.
_GENSIM_CONTINUED = """
import json, sys, gensim.models as models, gensim.utils as rules
kind, options, output = sys.argv[1:]
options = json.loads(options)
text, path = options.pop("corpus_file"), options.pop("start_from")
old = models.KeyedVectors.load_word2vec_format(path, binary=True)
model = getattr(models, kind)(**options)
keep = lambda word, *_: rules.RULE_KEEP if word in old else rules.RULE_DEFAULT
model.build_vocab(corpus_file=text, trim_rule=keep)
for word in filter(old.has_index_for, model.wv.index_to_key):
    model.wv[word] = old[word]
model.train(corpus_file=text, total_words=model.corpus_total_words, epochs=model.epochs)
old.add_vectors(model.wv.index_to_key, model.wv.vectors, replace=True)
old.save_word2vec_format(output, binary=True, sort_attr="file order")
"""


def gensim(kind: str, corpus: Path, output: Path, **options: Any) -> Cost:
    options |= {"corpus_file": str(corpus), "workers": usable_cores()}
    script = _GENSIM_CONTINUED if "start_from" in options else _GENSIM
    return measure(sys.executable, "-c", script, kind, json.dumps(options), output, **_ONE_THREAD)


def psgnscc(program: str, corpus: Path, output: Path, window: int, **options: Any) -> Cost:
    """Skip-gram with context combining (Rengasamy et al. 2017)."""
    options |= {"train": corpus, "output": output, "window": window, "threads": usable_cores()}
    options |= {"batch_size": 2 * window + 1, "C": 8, "T": 500_000, "binary": 1, "debug": 0}
    return measure(program, *_dashed(options), **_ONE_THREAD)


def fasttext(command: str, corpus: Path, output: Path, **options: Any) -> Cost:
    """`output` ends in .vec."""
    options |= {"input": corpus, "output": output.with_suffix(""), "thread": usable_cores()}
    return measure("fasttext", command, *_dashed(options))


def stanford_counts(programs: Path, corpus: Path, scratch: Path, window: int) -> Cost:
    """Writes vocab.txt and shuffled.bin to `scratch`."""
    vocabulary, counts = scratch / "vocab.txt", scratch / "counts.bin"
    counting = {"vocab_file": vocabulary, "window_size": window, "overflow_file": scratch / "over"}
    shuffling = {"temp_file": scratch / "shuffle"}
    return in_turn(
        measure(programs / "vocab_count", "-min-count", 5, source=corpus, sink=vocabulary),
        measure(programs / "cooccur", *_dashed(counting), source=corpus, sink=counts),
        measure(
            programs / "shuffle", *_dashed(shuffling), source=counts, sink=scratch / "shuffled.bin"
        ),
    )


def stanford(programs: Path, corpus: Path, output: Path, window: int, **options: Any) -> Cost:
    """`output` ends in .txt."""
    options |= {
        "vocab_file": output.with_name("vocab.txt"),
        "input_file": output.with_name("shuffled.bin"),
        "save_file": output.with_suffix(""),
        "threads": usable_cores(),
    }
    counting = stanford_counts(programs, corpus, output.parent, window)
    return in_turn(counting, measure(programs / "glove", *_dashed(options)))


def _dashed(options: dict[str, Any]) -> list[Any]:
    return [
        part for name, value in options.items() for part in ("-" + name.replace("_", "-"), value)
    ]
