"""Writes generated text for benchmarks: ids with Zipf's frequencies, in topics.

    python -m experiments.make_synthetic_corpus --tokens=1000000000 --line=1000 > billion.txt
    python -m experiments.make_synthetic_corpus --tokens=20000000 --line=4 --exponent=0.5 > ids.txt

An id's topic is its remainder by 1,000. A line takes all its ids from one topic, so a good vector's
neighbours share its topic. A billion tokens take 5 GB and about two minutes.
"""

import sys

import numpy as np
import pyarrow as pa
import pyarrow.csv
from absl import flags

from experiments.topics import TOPICS
from w2vjax.cli.main import launch

_PIECE_TOKENS = 2**22

_TOKENS = flags.DEFINE_integer("tokens", 10_000_000, "Tokens in all.", lower_bound=1)
_WORDS = flags.DEFINE_integer("words", 1_000_000, "Distinct ids.", lower_bound=TOPICS)
_LINE = flags.DEFINE_integer("line", 20, "Tokens in a line.", lower_bound=2)
_EXPONENT = flags.DEFINE_float("exponent", 1.0, "Zipf's exponent, of topics and within each.")


def main(_: list[str]) -> None:
    random, lines = np.random.default_rng(0), _TOKENS.value // _LINE.value

    def zipf(size: int, shape: tuple[int, int]) -> np.ndarray:
        weights = np.arange(1, size + 1) ** -_EXPONENT.value
        return random.choice(size, shape, p=weights / weights.sum())

    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=" ")
    for start in range(0, lines, step := max(1, _PIECE_TOKENS // _LINE.value)):
        count = min(step, lines - start)
        ids = zipf(_WORDS.value // TOPICS, (_LINE.value, count)) * TOPICS + zipf(TOPICS, (1, count))
        table = pa.table({str(i): column for i, column in enumerate(ids)})
        pyarrow.csv.write_csv(table, sys.stdout.buffer, options)


if __name__ == "__main__":
    launch(main, sys.argv)
