"""Both backends against a dense AdaGrad step, differentiated by JAX and applied in NumPy."""

import functools
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pytest
from w2vjax.engine.xla.backend import XlaBackend
from w2vjax.kernels.backend import KernelBackend
from w2vjax.trainer import Trainer

from w2vjax import CBOW, Corpus, FastText, Gaussian, GloVe, SkipGram
from w2vjax.models.state import State
from w2vjax.options import Training

WORDS = "walk walks walked talked went go cat cats dog dogs mice the a of é sky blue run red tree"
STEP, RATES = 5, np.float32([0.3, 0.2, 0.1])
GROUPS = 13  # The last step is ragged.

# Sizes are chosen to fall on, before and after the edges of registers and halves.
WITH_KERNELS = {
    "skipgram": SkipGram(vector_size=128),
    "wide-window": SkipGram(vector_size=7, window=14, negative=2),
    "skipgram-tree": SkipGram(vector_size=33, loss="hierarchical"),
    "cbow": CBOW(vector_size=160),
    "cbow-tree": CBOW(vector_size=16, window=2, loss="hierarchical"),
    "fasttext": FastText(vector_size=20, buckets=50),
    "fasttext-cbow-tree": FastText(vector_size=8, architecture="cbow", loss="hierarchical"),
    "glove": GloVe(vector_size=15, x_max=20),
    "glove-stems": GloVe(vector_size=32, stem_endings=True),
}
MODELS = WITH_KERNELS | {
    "gaussian": Gaussian(vector_size=6),
    "gaussian-kl": Gaussian(vector_size=6, energy="kl", covariance="diagonal"),
}


@functools.cache
def case(name):
    """A model, its tables, a batch full of repeated ids, and a state with one frozen row."""
    model, random = MODELS[name], np.random.default_rng(0)
    documents = [random.choice(WORDS.split(), n).tolist() for n in random.integers(1, 40, 60)]
    corpus, trainer = Corpus.read(documents), Trainer(Training(progress=False))
    chunk = model.batches(model.prepare(corpus, trainer), trainer).chunk(0, 0)
    padded_first = np.argsort((chunk["output"] >= 0).all(1), kind="stable")[:GROUPS]
    batch = {key: array[padded_first] for key, array in chunk.items()}
    tables, state = model.tables(corpus.words), State({}, {})
    for key, table in tables.items():
        state.tables[key] = random.normal(0, 0.3, (table.rows, table.width)).astype(np.float32)
        state.accumulators[key] = random.uniform(1, 2, table.rows).astype(np.float32)
        state.accumulators[key][1] = np.inf
    return model, tables, batch, state


@functools.cache
def reference(name):
    model, tables, batch, state = case(name)
    values, accumulators = jax.tree.map(np.float64, state)
    differentiate = jax.jit(jax.value_and_grad(model.objective, has_aux=True))
    totals = np.zeros(2)
    for start, rate in zip(range(0, GROUPS, STEP), RATES, strict=True):
        step = {key: array[start : start + STEP] for key, array in batch.items()}
        rows = {key: np.float32(tables[key].by_id(values[key])[step[key]]) for key in tables}
        sums, gradients = differentiate(rows, step)
        totals += sums
        for key, table in tables.items():
            hits = [
                (row, gradient)
                for id_, gradient in zip(
                    step[key].ravel(), np.reshape(gradients[key], (-1, table.width)), strict=True
                )
                for row in members(table, id_)
            ]
            for row, gradient in hits:
                accumulators[key][row] += np.mean(gradient**2)
            for row, gradient in hits:
                values[key][row] -= rate * table.rate * gradient / np.sqrt(accumulators[key][row])
    return State(values, accumulators), totals


def members(table, id_):
    if id_ < 0 or table.bags is None:
        return [id_] * int(id_ >= 0)
    return table.bags.members[table.bags.offsets[id_] : table.bags.offsets[id_ + 1]]


def run(backend, name):
    *_, batch, state = case(name)
    backend.load(state)
    totals = np.asarray(backend.train(backend.stage(batch), RATES))
    return backend.state(), totals


def on_kernel(name, workers, threads=None):
    model, tables, batch, _ = case(name)
    with ThreadPoolExecutor(threads or workers) as pool:
        return run(KernelBackend(model.kernel(), tables, batch, STEP, pool, workers), name)


def on_xla(name, devices, split):
    model, tables, batch, _ = case(name)
    return run(XlaBackend(model, tables, batch, STEP, jax.devices()[:devices], split), name)


def assert_matches_reference(result, name, tolerance=1e-4):
    close = functools.partial(np.testing.assert_allclose, rtol=2 * tolerance, atol=tolerance)
    jax.tree.map(close, result, reference(name))
    before, after = case(name)[3].tables["input"], result[0].tables["input"]
    assert np.abs(after - before).max() > 0.01


def xla_tolerance(name):
    """Tables with bags are on a grid that is eight times as coarse."""
    return 8e-4 if case(name)[1]["input"].bags else 1e-4


@pytest.mark.parametrize("name", WITH_KERNELS)
def test_kernel_matches_autodiff(name):
    """Tiles multiply rows that are rounded to 12 bits."""
    tolerance = 1e-4 if isinstance(MODELS[name], GloVe) else 3e-3
    result = on_kernel(name, workers=2)
    assert_matches_reference(result, name, tolerance)
    for key, before in case(name)[3].tables.items():
        after, expected = result[0].tables[key], reference(name)[0].tables[key]
        assert np.linalg.norm(after - expected) < 1.5e-3 * np.linalg.norm(expected - before)


@pytest.mark.parametrize("name", WITH_KERNELS)
def test_kernel_gives_the_same_bits_on_any_threads(name):
    alone = on_kernel(name, workers=1)
    for workers, threads in [(2, 2), (3, 3), (8, 8), (4, 1)]:
        jax.tree.map(np.testing.assert_array_equal, on_kernel(name, workers, threads), alone)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    ("devices", "split"), [(1, False), pytest.param(4, False, marks=pytest.mark.slow), (4, True)]
)
def test_xla_matches_autodiff_on_any_devices(name, devices, split):
    assert_matches_reference(on_xla(name, devices, split), name, xla_tolerance(name))


def test_xla_makes_room_for_a_chunk_larger_than_the_first():
    model, tables, batch, _ = case("fasttext")
    first = {key: np.full_like(x[:2], -1 if key in tables else 0) for key, x in batch.items()}
    backend = XlaBackend(model, tables, first, STEP, jax.devices()[:1], False)
    assert_matches_reference(run(backend, "fasttext"), "fasttext", xla_tolerance("fasttext"))
