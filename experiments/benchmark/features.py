"""Everything around training, beside the fastest peer. Library calls are timed warm."""

import collections
import functools
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import gensim
import numpy as np
from gensim.models.word2vec import LineSentence
from gensim.test.utils import datapath

import w2vjax
from experiments.benchmark import peers
from experiments.benchmark.processes import W2VJAX, measure, time_call
from experiments.benchmark.training import Setup
from w2vjax.counts import filter_counts
from w2vjax.system.machine import describe_bytes, usable_cores

COLUMNS = ["Job", "w2vjax", "Peer", "Peer's time", "Ratio"]
_VOCABULARY, _SIZE, _QUERIES = 400_000, 300, 10_000
_SAMPLE_BYTES = 3_000_000


class Timing(NamedTuple):
    job: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None


def compare(name: str, corpus: Path, setup: Setup, scratch: Path) -> Iterator[list[str]]:
    for job, seconds, peer, peer_seconds in FEATURES[name](corpus, setup, scratch):
        theirs = [f"{peer_seconds:.3g} s", f"{peer_seconds / seconds:.1f}x"] if peer_seconds else []
        yield [job, f"{seconds:.3g} s", peer, *(theirs or ["", ""])]


def _warm(call: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    call(*arguments, **options)
    return time_call(call, *arguments, **options)


def _writing(path: Path, write: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    """The second of two writes to a new file. The first may wait for the system to find memory."""
    for _ in range(2):
        path.unlink(missing_ok=True)
        seconds = time_call(write, str(path), *arguments, **options)
    return seconds


def _gensim_script(code: str) -> float:
    imports = "from gensim.models import KeyedVectors; from gensim.test.utils import datapath;"
    return measure(sys.executable, "-c", imports + code).seconds


def _head(corpus: Path, scratch: Path, size: int) -> Path:
    with corpus.open("rb") as file:
        (scratch / "head.txt").write_bytes(file.read(size).rpartition(b" ")[0])
    return scratch / "head.txt"


@functools.cache
def _large_vectors() -> w2vjax.Vectors:
    matrix = np.random.default_rng(0).standard_normal((_VOCABULARY, _SIZE), np.float32)
    return w2vjax.Vectors([f"word{i}" for i in range(_VOCABULARY)], matrix)


def _reading(corpus: Path, setup: Setup, scratch: Path) -> Iterator[Timing]:
    read = w2vjax.Corpus.read
    scan = time_call(gensim.models.Word2Vec().scan_vocab, corpus_file=str(corpus))
    for name in ("words", "whitespace"):
        yield Timing(f"Read, `{name}`", _warm(read, corpus, tokenizer=name), "gensim's count", scan)
    lists = list(LineSentence(corpus))
    scan = time_call(gensim.models.Word2Vec().scan_vocab, lists)
    yield Timing("Read token lists", _warm(read, lists), "gensim's count", scan)
    theirs = time_call(
        gensim.models.Word2Vec, lists, sg=1, sample=1e-4, epochs=1, workers=usable_cores()
    )
    ours = time_call(w2vjax.train, lists, epochs=1, progress=False)
    yield Timing("One epoch of skip-gram on token lists", ours, "gensim", theirs)

    import jieba
    import nltk

    samples = [("nltk", nltk.NLTKWordTokenizer().tokenize, _head(corpus, scratch, _SAMPLE_BYTES))]
    if setup.chinese:
        jieba.initialize()
        samples.append(("jieba", jieba.lcut, Path(setup.chinese)))
    for name, split, sample in samples:
        alone = time_call(collections.deque, map(split, sample.read_text().splitlines()), 0)
        job = f"Read {describe_bytes(sample.stat().st_size)}, `{name}`"
        yield Timing(job, time_call(read, sample, tokenizer=name), f"{name} alone", alone)


def _phrases(corpus: Path, *_: Any) -> Iterator[Timing]:
    def with_gensim() -> None:
        frozen = gensim.models.Phrases(LineSentence(corpus)).freeze()
        collections.deque(frozen[LineSentence(corpus)], 0)

    ours = _warm(w2vjax.Corpus.read, corpus, phrases=True)
    yield Timing("Learn and apply phrases", ours, "gensim", time_call(with_gensim))


def _counting(corpus: Path, setup: Setup, scratch: Path) -> Iterator[Timing]:
    command = [
        *W2VJAX,
        "cooccur",
        f"--corpus={corpus}",
        f"--output={scratch}/counts",
        "--overwrite",
    ]
    ours = [measure(*command).seconds for _ in range(2)][-1]
    theirs = setup.glove_dir and peers.stanford_counts(Path(setup.glove_dir), corpus, scratch, 10)
    yield Timing("`w2vjax cooccur`", ours, *(("Stanford", theirs.seconds) if theirs else ()))

    counts, model = w2vjax.Cooccurrences.load(scratch / "counts"), w2vjax.GloVe(vector_size=128)
    run = w2vjax.train(counts, model, epochs=2, progress=False)
    ours = _warm(filter_counts, counts, run.vectors.vectors)
    yield Timing("Filter", ours, "two GloVe epochs", run.stats["seconds"]["training"])


def _queries(*_: Any) -> Iterator[Timing]:
    ours = _large_vectors()
    theirs, words = ours.to_gensim(), ours.index_to_key[:_QUERIES]
    one = _warm(lambda: [theirs.most_similar(word) for word in words[:100]]) / 100
    single = _warm(lambda: [ours.most_similar(word) for word in words[:100]]) / 100
    yield Timing("One neighbour query", single, "gensim", one)
    many = time_call(ours.most_similar_many, words)
    yield Timing("10,000 queries", many, "gensim, from 100", one * _QUERIES)


def _evaluation(corpus: Path, _: Setup, scratch: Path) -> Iterator[Timing]:
    ours = w2vjax.train(corpus, epochs=1, progress=False).vectors
    theirs = ours.to_gensim()
    seconds = time_call(theirs.evaluate_word_analogies, datapath("questions-words.txt"), 30_000)
    seconds += time_call(theirs.evaluate_word_pairs, datapath("wordsim353.tsv"))
    yield Timing("Evaluate", _warm(w2vjax.evaluate, ours), "gensim", seconds)

    path, text = scratch / "evaluated.bin", scratch / "evaluated.txt"
    ours.export(path, "word2vec-binary")
    load = f"vectors = KeyedVectors.load_word2vec_format(r'{path}', binary=True);"
    theirs = _gensim_script(
        load + "vectors.evaluate_word_analogies(datapath('questions-words.txt'), 30_000);"
        "vectors.evaluate_word_pairs(datapath('wordsim353.tsv'))"
    )
    yield Timing("`w2vjax evaluate`", measure(*W2VJAX, "evaluate", path).seconds, "gensim", theirs)
    seconds = measure(*W2VJAX, "export", path, text, "--format=word2vec").seconds
    theirs = _gensim_script(load + f"vectors.save_word2vec_format(r'{text}')")
    yield Timing("`w2vjax export`", seconds, "gensim", theirs)


def _files(_: Path, __: Setup, scratch: Path) -> Iterator[Timing]:
    load_keyed = gensim.models.KeyedVectors.load_word2vec_format
    ours, path = _large_vectors(), scratch / "vectors"
    # gensim needs a minute for each text file, so it gets a tenth of the rows.
    for format, share in [("word2vec-binary", 1), ("word2vec", 10), ("glove", 10)]:
        binary, headed = format.endswith("binary"), format != "glove"
        theirs = ours.head(_VOCABULARY // share).to_gensim()
        writing = _writing(path, theirs.save_word2vec_format, binary=binary, write_header=headed)
        reading = time_call(load_keyed, path, binary=binary, no_header=not headed)
        peer = "gensim" if share == 1 else "gensim, from a tenth"
        seconds = _writing(path, ours.export, format)
        yield Timing(f"Write `{format}`", seconds, peer, share * writing)
        yield Timing(f"Load `{format}`", _warm(w2vjax.load, path), peer, share * reading)
        path.unlink()
    yield Timing("Write `projector`", time_call(ours.export, scratch / "projector", "projector"))

    w2vjax.Run(ours, {}, np.ones(len(ours)), [], {}).save(scratch / "large")
    ours.to_gensim().save(str(path))
    theirs = _gensim_script(f"KeyedVectors.load(r'{path}', 'r').most_similar('word1')")
    seconds = measure(*W2VJAX, "similar", scratch / "large", "word1").seconds
    yield Timing("`w2vjax similar`", seconds, "gensim, mapped", theirs)


def _subword_files(corpus: Path, _: Setup, scratch: Path) -> Iterator[Timing]:
    ours = w2vjax.train(corpus, w2vjax.FastText(vector_size=128), epochs=1, progress=False).vectors
    path, fasttext = scratch / "subwords.bin", gensim.models.fasttext
    writing = _writing(path, ours.export, "fasttext")
    reading = time_call(fasttext.load_facebook_vectors, path)
    yield Timing("Load `fasttext`", _warm(w2vjax.load, path), "gensim", reading)
    save = functools.partial(fasttext.save_facebook_model, fasttext.load_facebook_model(path))
    yield Timing("Write `fasttext`", writing, "gensim", _writing(path, save))


def _starting(corpus: Path, _: Setup, scratch: Path) -> Iterator[Timing]:
    """The corpus's start, at about six bytes a token, with each program's defaults."""
    for tokens in (100_000, 1_000_000):
        text, caches = _head(corpus, scratch, 6 * tokens), scratch / f"caches-{tokens}"
        theirs = peers.gensim("Word2Vec", text, scratch / "small.bin", sg=1).seconds
        command = [*W2VJAX, "train", f"--corpus={text}", f"--output={scratch}/small"]
        for state in ("cold", "warm"):
            cost = measure(*command, NUMBA_CACHE_DIR=str(caches), W2VJAX_CACHE=str(caches))
            shutil.rmtree(scratch / "small")
            job = f"`w2vjax train`, {tokens:,} tokens, {state}"
            yield Timing(job, cost.seconds, "gensim", theirs)
        theirs = _warm(gensim.models.Word2Vec, corpus_file=str(text), sg=1, workers=usable_cores())
        ours = _warm(w2vjax.train, text, progress=False)
        yield Timing(f"`w2vjax.train`, {tokens:,} tokens", ours, "gensim", theirs)


FEATURES: dict[str, Callable[[Path, Setup, Path], Iterator[Timing]]] = {
    "reading": _reading,
    "phrases": _phrases,
    "counting": _counting,
    "evaluation": _evaluation,
    "queries": _queries,
    "files": _files,
    "subword_files": _subword_files,
    "starting": _starting,
}
