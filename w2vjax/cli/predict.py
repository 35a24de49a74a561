"""Usage: w2vjax predict CLASSIFIER [FILE] [--topn=1] [--threshold=0] [--json]
       w2vjax predict ITEMS [FILE] [--topn=10] [--json]

Prints a line of labels and their probabilities for each line of FILE, or else of standard input.
CLASSIFIER is a saved run of --model=classifier, or fastText's supervised .bin or .ftz.
With a run of skip-gram or CBOW, each line is a history of ids, the oldest first. The answer has
the best next items and their scores, between tabs.
"""

import codecs
import collections
import json
import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
from absl import flags

from w2vjax.classifying.ranking import Ranked
from w2vjax.cli.histories import answering_histories
from w2vjax.corpus.labels import Label, as_one_word
from w2vjax.corpus.reading import Parsing
from w2vjax.corpus.screening import screen_bytes
from w2vjax.corpus.text import PIECE_BYTES, read_utf8, small_pieces
from w2vjax.errors import InputError
from w2vjax.loading import load_classifier
from w2vjax.run import Run
from w2vjax.storage.files import open_binary
from w2vjax.system.threads import thread_count

_TOPN = flags.DEFINE_integer("topn", None, "The most labels (1) or items (10) a line; -1 for any.")
_THRESHOLD = flags.DEFINE_float("threshold", 0.0, "Leave out labels with a lower probability.")
_JSON = flags.DEFINE_bool("json", False, "Print each line as a JSON list of [label, probability].")
_ENCODING = flags.DEFINE_string("encoding", "utf-8", "The encoding of the text.")
_WORKERS = flags.DEFINE_integer("workers", None, "Threads; by default one a core.", 1, 1024)
_DIGITS = 10 ** np.arange(6, -1, -1)


def main(arguments: list[str]) -> None:
    if len(arguments) not in (1, 2):
        raise InputError("Name a classifier or run, and at most one file: predict RUN [FILE]")
    parsing, name = Parsing(encoding=_ENCODING.value), [*arguments, "-"][1]
    with sys.stdin.buffer if name == "-" else open_binary(name) as file:
        answer, name = _answering(arguments[0]), "Standard input" if name == "-" else name
        _stream(answer, small_pieces(_blocks(file, name, parsing), name))


def _answering(path: str) -> Callable[[bytes], bytes]:
    topn: Any = _TOPN.value
    if Run.exists(path) and Run.load_settings(path).get("model", {}).get("loss") == "negative":
        if _THRESHOLD.present:
            raise InputError("--threshold has no effect on items, which have no probabilities.")
        run = Run.load(path)
        count = {None: 10, -1: len(run.vectors)}.get(topn, topn)
        return answering_histories(run, count, _JSON.value)
    classifier = load_classifier(path)
    rank = classifier.ranking({None: 1, -1: None}.get(topn, topn), _THRESHOLD.value)
    show = _formatter(classifier.labels, _JSON.value)
    return lambda lines: b"".join(map(show, rank(lines)))


def _blocks(file: Any, name: str, parsing: Parsing) -> Iterator[bytes]:
    """As soon as they come. Bad UTF-8 does not end a long job: fastText too reads plain bytes."""
    if codecs.lookup(parsing.encoding).name != "utf-8":
        yield from read_utf8(file, name, parsing.encoding)
        return
    block = file.read1(PIECE_BYTES).removeprefix(codecs.BOM_UTF8)
    screen_bytes(block[:4096].decode(errors="ignore"), name, parsing)
    if b"\n" not in block and b"\r" in block[:-1]:
        raise InputError(f"{name} ends its lines with carriage returns. Use line feeds.")
    decoder: Any = codecs.getincrementaldecoder("utf-8")()
    while block:
        try:
            decoder = decoder and (decoder.decode(block), decoder)[1]
        except UnicodeError:
            decoder, message = None, "%s is not all valid UTF-8. For another, give --encoding."
            logging.getLogger(__name__).warning(message, name)
        yield block
        block = file.read1(PIECE_BYTES)


def _stream(answer: Callable[[bytes], bytes], pieces: Iterable[bytes]) -> None:
    """A thread of its own writes, so that answers go out while the next line is awaited."""

    def write(answers: Future[bytes]) -> None:
        sys.stdout.buffer.write(answers.result())
        sys.stdout.buffer.flush()

    threads, writes = thread_count(_WORKERS.value), collections.deque[Future[None]]()
    with ThreadPoolExecutor(threads) as pool, ThreadPoolExecutor(1) as writer:
        for piece in pieces:
            writes.append(writer.submit(write, pool.submit(answer, piece)))
            while writes and (len(writes) > 2 * threads or writes[0].done()):
                writes.popleft().result()
        for unfinished in writes:
            unfinished.result()


def _formatter(labels: list[Label], as_json: bool) -> Callable[[Ranked], bytes]:
    """It joins whole columns, as a loop over lines would take longer than their prediction."""
    start, gap, closing, end = (b"[", b", ", b"]", b"]\n") if as_json else (b"", b" ", b"", b"\n")
    names = (f"[{json.dumps(x)}, " if as_json else f"{as_one_word(x)} " for x in labels)
    spelt = np.array([*(x.encode(errors="surrogateescape") for x in names), b""], object)

    def show(ranked: Ranked) -> bytes:
        found = ranked.labels >= 0
        millionths = np.rint(ranked.probabilities[found] * 1e6).astype(np.int64)
        digits = (millionths[:, None] // _DIGITS % 10 + ord("0")).astype(np.uint8)
        numbers = np.insert(digits, 1, ord("."), axis=1).view("S8")[:, 0] + closing
        cells = np.full((*found.shape, 3), b"", object)
        cells[:, 0, 0], cells[:, 1:, 0][found[:, 1:]] = start, gap
        cells[..., 1], cells[..., 2][found] = spelt[ranked.labels], numbers
        ends = np.full((len(found), 1), end, object)
        return b"".join(np.hstack([cells.reshape(len(found), -1), ends]).ravel().tolist())

    return show
