"""How the CPU kernel's speed grows with its threads, and what would hold it back on more.

    python -m experiments.threads --corpus=wiki17.txt

It times skip-gram with 1, 2, 4 and so on up to all cores, and counts the bytes that pass between
threads for any number of them. It needs Linux. Run nothing else.
docs/scaling.md has the result.
"""

import math
import os
import statistics
import sys
import tempfile
import time

import numpy as np
from absl import flags

import w2vjax
from experiments.benchmark.processes import W2VJAX, measure
from w2vjax.cli.main import launch
from w2vjax.kernels.rows import whole_lines
from w2vjax.kernels.word2vec import TILES_AT_ONCE
from w2vjax.models import Model
from w2vjax.sampling.batches import Batch
from w2vjax.system.machine import usable_cores

_CORPUS = flags.DEFINE_string("corpus", None, "A plain text file.", required=True)
_VECTOR_SIZE = flags.DEFINE_integer("vector_size", 128, "Dimensions.", lower_bound=1)
_REPEATS = flags.DEFINE_integer("repeats", 3, "Times are the median of so many.", lower_bound=1)
_COUNTED_THREADS = (2, 4, 16, 64)


def main(_: list[str]) -> None:
    corpus = w2vjax.Corpus.read(_CORPUS.value)
    model = w2vjax.SkipGram(vector_size=_VECTOR_SIZE.value)
    print(f"The serial share of training is {_serial_share(corpus, model):.1%}.\n")

    counts = [2**power for power in range(usable_cores().bit_length())]
    rounds = [[_seconds(workers) for workers in counts] for _ in range(_REPEATS.value)]
    print("| Threads | Whole process | Speed | Training | Speed |\n" + "|---" * 5 + "|")
    for place, workers in enumerate(counts):
        cells = [str(workers)]
        for part in range(2):
            # Runs that follow each other meet much the same load, so ratios are taken by round.
            speed = statistics.median(each[0][part] / each[place][part] for each in rounds)
            seconds = statistics.median(each[place][part] for each in rounds)
            cells += [f"{seconds:.1f} s", f"{speed:.2f}x"]
        print("|", " | ".join(cells), "|")

    batch = next(w2vjax.batches(corpus, model))
    print("\n| Threads | Bytes between threads for each token |\n|---|---|")
    for threads in _COUNTED_THREADS:
        print(f"| {threads} | {_bytes_between(batch, threads, model.vector_size):,.0f} |")


def _serial_share(corpus: w2vjax.Corpus, model: Model) -> float:
    """The calling thread does all that no other thread can, and otherwise sleeps."""
    w2vjax.train(corpus, model, epochs=1, progress=False)
    own, every = time.thread_time(), time.process_time()
    w2vjax.train(corpus, model, workers=max(usable_cores(), 2), progress=False)
    return (time.thread_time() - own) / (time.process_time() - every)


def _seconds(workers: int) -> tuple[float, float]:
    """Of the whole process, and of its training. The sampler gets no core beside the workers'."""
    cores = sorted(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as output:
        given = f"--corpus={_CORPUS.value}", f"--vector_size={_VECTOR_SIZE.value}"
        os.sched_setaffinity(0, cores[:workers])
        cost = measure(*W2VJAX, "train", *given, f"--output={output}", f"--workers={workers}")
        os.sched_setaffinity(0, cores)
        return cost.seconds, w2vjax.Run.load(output).stats["seconds"]["training"]


def _bytes_between(batch: Batch, threads: int, width: int) -> float:
    """Those that one thread writes and another reads, where threads take the tiles in turn.

    A thread reads each row that it meets in 16 bits, and writes a sum of 32 for the update.
    """
    owners = np.arange(len(batch["input"])) // TILES_AT_ONCE % threads
    tables = (batch[name][owners == i] for name in ("input", "output") for i in range(threads))
    rows = sum(len(np.unique(ids[ids >= 0])) for ids in tables)
    written = rows * (2 + 4) * whole_lines(width) + sum(array.nbytes for array in batch.values())
    return written * (1 - 1 / threads) / math.prod(batch["input"].shape)


if __name__ == "__main__":
    launch(main, sys.argv)
