"""Calculates the speed of several H100s from the bytes that the compiled step exchanges.

    JAX_NUM_CPU_DEVICES=8 python -m experiments.exchange

It compiles skip-gram's default step for a corpus of Zipf's frequencies on simulated devices, and
runs nothing. That takes about 20 s. docs/scaling.md has the result.
"""

import math
import re
import sys
from typing import Any, NamedTuple

import jax
import numpy as np
from absl import flags

import w2vjax
from w2vjax.cli.main import launch
from w2vjax.models import Context
from w2vjax.options import Training
from w2vjax.sampling.batches import Batch, regrouped
from w2vjax.training.backends import xla
from w2vjax.training.pacing import Pace, choose_pace

_TOKENS = flags.DEFINE_integer("tokens", 10**9, "Tokens in the corpus.", lower_bound=1000)
_WORDS = flags.DEFINE_integer("words", 10**6, "Words in the vocabulary.", lower_bound=100)
_VECTOR_SIZE = flags.DEFINE_integer("vector_size", 128, "Dimensions.", lower_bound=1)

_EXAMPLES_A_SECOND = 180e6  # Measured at 128 dimensions, for steps of 8,192 tokens.
_MEMORY_BYTES_A_SECOND, _LINK_BYTES_A_SECOND, _COLLECTIVE_SECONDS = 2.5e12, 350e9, 20e-6
_PASSES_PER_FETCHED_ROW, _PASSES_PER_UPDATED_ROW = 7, 6
_COLLECTIVE = re.compile(r"= (.*?) (?:all-to-all|all-reduce|all-gather|reduce-scatter)\(")


class Step(NamedTuple):
    collectives: int
    sent_bytes: float  # By one device.
    seconds: float


def main(_: list[str]) -> None:
    model = w2vjax.SkipGram(vector_size=_VECTOR_SIZE.value)
    corpus, pace, batch = _one_step(model)
    print(f"{pace.steps:,} steps of {pace.batch_size:,.0f} tokens\n")
    print("| Devices | Collectives | MB that each sends | ms a step | Speed |\n" + "|---" * 5 + "|")
    counts = [2**power for power in range(jax.device_count().bit_length())]
    steps = [_step_on(count, model, corpus, pace, batch) for count in counts]
    for count, (collectives, sent, seconds) in zip(counts, steps, strict=True):
        times = f"{1000 * seconds:.1f} | {steps[0].seconds / seconds:.1f}x"
        print(f"| {count} | {collectives} | {sent / 1e6:,.0f} | {times} |")


def _one_step(model: w2vjax.SkipGram) -> tuple[w2vjax.Corpus, Pace, Batch]:
    """Words that are drawn independently repeat less than in text, so more rows travel."""
    chances = 1 / np.arange(1, _WORDS.value + 1)
    chances /= chances.sum()
    words, context = list(range(_WORDS.value)), Context(Training(), {})

    def corpus_of(tokens: int, ids: Any) -> w2vjax.Corpus:
        counts = np.ceil(tokens * chances).astype(np.int64)
        return w2vjax.Corpus(np.append(ids, -1).astype(np.int32), words, counts)

    whole = corpus_of(_TOKENS.value, [0] * 10)
    sampler = model.batches(whole, context)
    pace = choose_pace(model, context.training, sampler, whole)
    tokens = math.ceil(1.2 * _TOKENS.value / pace.steps_per_epoch)
    ids = np.random.default_rng(0).choice(len(words), tokens, p=chances)
    part = model.batches(corpus_of(_TOKENS.value, ids), context)
    chunks = (part.chunk(0, index) for index in range(part.chunks))
    return whole, pace, next(regrouped(chunks, math.ceil(pace.batch_size / sampler.group_size)))


def _step_on(
    devices: int, model: w2vjax.SkipGram, corpus: w2vjax.Corpus, pace: Pace, batch: Batch
) -> Step:
    tables = model.tables(corpus.words)
    pool: Any = None  # Nothing runs.
    setup = xla.Setup(model, tables, None, pace.schedule, 0, jax.devices()[:devices], pool, 1)
    backend = xla.Split(setup, first_batch=batch, layers={})
    results = _COLLECTIVE.findall(backend.lowered().compile().as_text()) if devices > 1 else []
    arrays = re.findall(r"[a-z](\d+)\[([\d,]*)\]", " ".join(results))
    size = sum(
        int(bits) / 8 * math.prod(map(int, filter(None, x.split(",")))) for bits, x in arrays
    )
    sent = size * (devices - 1) / devices

    row_bytes = 4 * model.vector_size
    fetched = sum(x.wanted.size for x in backend.stage(batch).arrays.requests.values()) / devices
    updated = sum(table.rows for table in tables.values()) / devices  # At most.
    passes = _PASSES_PER_FETCHED_ROW * fetched + _PASSES_PER_UPDATED_ROW * updated
    seconds = (
        pace.batch_size / devices / _EXAMPLES_A_SECOND * model.vector_size / 128
        + passes * row_bytes / _MEMORY_BYTES_A_SECOND
        + sent / _LINK_BYTES_A_SECOND
        + len(results) * _COLLECTIVE_SECONDS
    )
    return Step(len(results), sent, seconds)


if __name__ == "__main__":
    launch(main, sys.argv)
