"""Checks `changes` where the truth is known, and how much of its list survives a new seed.

    python -m experiments.changes --corpus=wiki17.txt --lines=30000
    python -m experiments.changes --a=before-1913.txt --b=since-1913.txt --seeds=5

With --corpus, its lines go to two halves at random. docs/benchmarks.md has the expected figures.
"""

import collections
import itertools
import sys
import time
from typing import Any

import numpy as np
from absl import flags

import w2vjax
from w2vjax.change.result import Changes
from w2vjax.cli.main import launch
from w2vjax.errors import InputError

_CORPUS = flags.DEFINE_string("corpus", None, "Plain text in lower case, a paragraph a line.")
_LINES = flags.DEFINE_integer("lines", None, "Use only so many of its first lines.", 1)
_PAIRS = flags.DEFINE_integer("pairs", 20, "How many pairs of words swap places in one half.", 1)
_LEAST = flags.DEFINE_multi_integer("least", [100], "The fewest uses of a word that is swapped.")
_A = flags.DEFINE_string("a", None, "A corpus to compare with --b under several seeds.")
_B = flags.DEFINE_string("b", None, "The other.")
_SEEDS = flags.DEFINE_integer("seeds", 3, "How many.", 2)
_TOP = 20


def main(arguments: list[str]) -> None:
    if arguments or not (_CORPUS.value or (_A.value and _B.value)):
        raise InputError("Give --corpus, or --a and --b.")
    if _CORPUS.value:
        with open(_CORPUS.value, encoding="utf-8") as file:
            _check_halves([line.split() for line in itertools.islice(file, _LINES.value)])
    if _A.value and _B.value:
        results = (_timed(_A.value, _B.value, seed) for seed in range(_SEEDS.value))
        tops = [{row.word for row in result[:_TOP]} for result in results]
        shared = [len(one & other) for one, other in itertools.combinations(tops, 2)]
        print(f"Two seeds share {min(shared)} to {max(shared)} of the first {_TOP} words.")


def _check_halves(lines: list[list[str]]) -> None:
    random = np.random.default_rng(0)
    is_first = random.random(len(lines)) < 0.5
    a, b = (list(itertools.compress(lines, side)) for side in (is_first, ~is_first))
    untouched = _timed(a, b)
    print(f"Untouched: {sum(x.significant for x in untouched)} of {len(untouched):,} significant.")
    counts = collections.Counter(itertools.chain.from_iterable(lines))
    for least in _LEAST.value:
        common = [word for word, count in counts.items() if count >= least]
        chosen = random.choice(common, 2 * _PAIRS.value, replace=False).tolist()
        swaps = dict(zip(chosen, reversed(chosen), strict=True))
        result = _timed(a, [[swaps.get(word, word) for word in line] for line in b])
        found = sum(row.word in swaps for row in result[: len(swaps)])
        print(f"Swapped, with {least} uses or more: {found} of {len(swaps)} come first.")


def _timed(a: Any, b: Any, seed: int = 0) -> Changes:
    start = time.perf_counter()
    result = w2vjax.changes(a, b, seed=seed, progress=False)
    print(f"{time.perf_counter() - start:.1f} s", flush=True)
    return result


if __name__ == "__main__":
    launch(main, sys.argv)
