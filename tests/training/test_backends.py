"""Every backend against autodiff of the Flax module, with the optimiser written out in NumPy."""

import functools
import re
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pytest

from w2vjax import CBOW, Corpus, Doc2Vec, FastText, Gaussian, GloVe, SkipGram
from w2vjax.models import Context, rows
from w2vjax.models.state import State
from w2vjax.options import Training
from w2vjax.sampling.batches import padded, sliced
from w2vjax.training.backends import kernel, residence, xla
from w2vjax.training.rates import Schedule

WORDS = "walk walks walked talked went go cat cats dog dogs mice the a of é sky blue run red tree"
SCHEDULE = Schedule(learning_rate=0.2, steps=200, tokens=64_000_000)
STEPS_DONE = 10  # The rate is at its highest.
STEPS = [slice(0, 5), slice(5, 6), slice(6, 6), slice(6, 13)]

# Sizes are chosen to fall on, before and after the edges of registers.
WITH_KERNELS = {
    "skipgram": SkipGram(vector_size=128),
    "wide-window": SkipGram(vector_size=7, window=14, negative=2),
    "skipgram-tree": SkipGram(vector_size=33, loss="hierarchical"),
    "cbow": CBOW(vector_size=160),
    "cbow-tree": CBOW(vector_size=16, window=2, loss="hierarchical"),
    "fasttext": FastText(vector_size=20, buckets=50),
    "fasttext-cbow-tree": FastText(vector_size=8, architecture="cbow", loss="hierarchical"),
    "glove": GloVe(vector_size=15, x_max=20),
    "glove-thinned": GloVe(vector_size=9, x_max=60, thinning=3),
    "glove-stems": GloVe(vector_size=32, x_max=100, stem_endings=True),
    "next-items": SkipGram(vector_size=9, next_items=True, negative=3),
    "doc2vec": Doc2Vec(vector_size=20),
    "doc2vec-memory": Doc2Vec(vector_size=17, form="dm", window=11),
    "many-words": SkipGram(vector_size=12),  # A step touches few of them.
}
MODELS = WITH_KERNELS | {
    "gaussian": Gaussian(vector_size=6),
    "gaussian-kl": Gaussian(vector_size=6, energy="kl", covariance="diagonal"),
}


@functools.cache
def case(name):
    """A model, its data, batches full of repeated ids, and a state with one frozen row."""
    model, random = MODELS[name], np.random.default_rng(0)
    documents = [random.choice(WORDS.split(), n).tolist() for n in random.integers(1, 40, 60)]
    if name == "many-words":
        documents = [[f"w{number}" for number in range(20_000)], *documents * 20]
    data = model.examples_from(Corpus.read(documents, min_count=1))
    chunk = model.batches(data, Context(Training(), {})).chunk(0, 0)
    padded_first = np.argsort((chunk["output"] >= 0).all(1), kind="stable")
    batches = [sliced(chunk, padded_first[step]) for step in STEPS]
    state = State({}, {}, {}, {})
    for key, table in model.tables_for(data).items():
        state.tables[key] = random.normal(0, 0.3, (table.rows, table.width)).astype(np.float32)
        state.accumulators[key] = random.uniform(1, 2, table.rows).astype(np.float32)
        state.accumulators[key][1] = np.inf
    return model, data, batches, state


class ReferenceOptimizer:
    """For one table, row by row, as docs/optimizers.md states it."""

    def __init__(self, table, values, accumulators):
        self.table, self.values, self.accumulators = table, np.float64(values), accumulators
        self.pending, self.squares = np.zeros(values.shape), np.zeros(len(values))
        self.last = np.zeros(len(values))
        self.direction, self.share = np.full(table.width, table.width**-0.5), 1 / table.width

    def update(self, gradients, step):
        steps, u, width = SCHEDULE.steps, self.direction, self.table.width
        rate = 5 * SCHEDULE.learning_rate * self.table.rate * (steps + 1 - step) / (steps - 9)
        ratio = (1 - self.share) / (width - 1) / self.share
        damping, b2 = np.clip(ratio**self.table.whitening, 0.05, 1), 1 - 4 / steps
        touched = np.flatnonzero(gradients.any(axis=1))
        for row in touched:
            gradient = gradients[row] - (1 - damping) * (gradients[row] @ u) * u
            gap, self.last[row] = step - self.last[row], step
            self.squares[row] = b2**gap * self.squares[row] + (1 - b2) * np.mean(gradient**2)
            total = steps * self.squares[row] / (1 - b2**step)
            divisor = total + self.accumulators[row]
            self.pending[row] += gradient
            applied = (1 - 0.75**gap) * self.pending[row]
            self.pending[row] -= applied
            self.values[row] /= 1 + gap * rate * self.table.decay / 2 / steps * total / divisor
            self.values[row] -= rate * applied / np.sqrt(divisor)
        if len(touched):
            units = gradients[touched] / np.linalg.norm(gradients[touched], axis=1, keepdims=True)
            lead = units.T @ units @ u / len(units)
            self.share = np.linalg.norm(lead)
            self.direction = lead / self.share


@functools.cache
def reference(name):
    model, data, batches, state = case(name)
    tables, module = model.tables_for(data), model.module(data)
    optimizers = {
        key: ReferenceOptimizer(table, state.tables[key], state.accumulators[key])
        for key, table in tables.items()
    }
    summed = functools.partial(module.apply, method="summed")
    differentiate, totals = jax.jit(jax.value_and_grad(summed, has_aux=True)), np.zeros(2)
    for step, batch in enumerate(batches, STEPS_DONE + 1):
        params = {key: np.float32(optimizer.values) for key, optimizer in optimizers.items()}
        sums, gradients = differentiate({"params": params}, padded(batch, 7, tables))
        totals += sums
        for key, optimizer in optimizers.items():
            optimizer.update(np.float64(gradients["params"][key]), step)
    return {key: optimizer.values for key, optimizer in optimizers.items()}, totals


def run(backend, name):
    *_, batches, state = case(name)
    backend.load(state, STEPS_DONE)
    totals = sum(np.asarray(backend.step(backend.stage(batch))) for batch in batches)
    return backend.finish().tables, totals


def on_kernel(name, workers, threads=None):
    model, data, batches, _ = case(name)
    tables = model.tables_for(data)
    with ThreadPoolExecutor(threads or workers) as pool, pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernel, "_LEAST_SLOTS_PER_THREAD", 1)
        given = model.kernel(data), tables, SCHEDULE, batches[0], pool, workers
        return run(kernel.KernelBackend(*given), name)


def xla_backend(name, devices, pool=None, first=0, with_numba=True):
    model, data, batches, _ = case(name)
    given = model, model.tables_for(data), None, SCHEDULE, 0, jax.devices()[:devices], pool, 2
    if not with_numba:  # As for a loss with layers.
        return xla.Split(xla.Setup(*given), batches[first], layers={})
    return xla.xla_backend(xla.Setup(*given), batches[first], split=False)


def on_xla(name, devices, **options):
    with ThreadPoolExecutor(2) as pool:
        return run(xla_backend(name, devices, pool, **options), name)


def assert_matches_reference(result, name, tolerance=1e-4):
    close = functools.partial(np.testing.assert_allclose, rtol=2 * tolerance, atol=tolerance)
    jax.tree.map(close, result, reference(name))
    key = min(result[0])  # "input", where there is one.
    before, after = case(name)[3].tables[key], result[0][key]
    assert np.abs(after - before).max() > 0.01
    np.testing.assert_array_equal(after[1], before[1])


@pytest.mark.parametrize("name", WITH_KERNELS)
def test_kernel_matches_autodiff(name):
    """Tiles multiply rows that are rounded to 12 bits."""
    tolerance = 1e-4 if isinstance(MODELS[name], GloVe) else 3e-3
    share = 3e-3 if name == "cbow" else 1.5e-3  # Its means are rounded too, at 160 dimensions.
    result = on_kernel(name, workers=2)
    assert_matches_reference(result, name, tolerance)
    for key, before in case(name)[3].tables.items():
        after, expected = result[0][key], reference(name)[0][key]
        assert np.linalg.norm(after - expected) < share * np.linalg.norm(expected - before)


@pytest.mark.parametrize("name", WITH_KERNELS)
def test_kernel_gives_the_same_bits_on_any_threads(name):
    alone = on_kernel(name, workers=1)
    for workers, threads in [(2, 2), (3, 3), (8, 8), (4, 1)]:
        jax.tree.map(np.testing.assert_array_equal, on_kernel(name, workers, threads), alone)


@pytest.mark.parametrize("name", ["skipgram", "cbow", "skipgram-tree"])
def test_huge_values_do_not_overflow_the_kernels_sums(name):
    """The gradient is then too short, but still points the way that autodiff's does."""
    model, data, (batch, *_), state = case(name)
    huge = state._replace(tables={key: 900 * np.sign(x) for key, x in state.tables.items()})
    tables = model.tables_for(data)
    backend = kernel.KernelBackend(model.kernel(data), tables, SCHEDULE, batch, None, 1)
    backend.load(huge, STEPS_DONE)
    backend.step(backend.stage(batch))
    summed = functools.partial(model.module(data).apply, method="summed")
    gradients, _ = jax.grad(summed, has_aux=True)({"params": huge.tables}, batch)
    for key, expected in gradients["params"].items():
        pending = backend.state().optimizer[f"tables.{key}.pending"]
        assert np.corrcoef(pending.ravel(), expected.ravel())[0, 1] > 0.99


QUICK = {(1, "cbow-tree"), (1, "glove-stems"), (1, "gaussian"), (1, "many-words")}
QUICK |= {(2, "fasttext"), (4, "many-words"), (4, "glove")}
SLOW = sorted(MODELS.keys() - {name for _, name in QUICK})


@pytest.mark.parametrize(
    ("devices", "name"),
    [*sorted(QUICK), *(pytest.param(3, name, marks=pytest.mark.slow) for name in SLOW)],
)
def test_xla_matches_autodiff_on_any_devices(name, devices):
    """Between devices, rows travel rounded to 16 bits."""
    assert_matches_reference(on_xla(name, devices), name, 1e-4 if devices == 1 else 3e-4)


@pytest.mark.parametrize("name", ["glove-stems", "many-words"])
def test_xla_matches_autodiff_on_one_device_without_numba(name):
    assert_matches_reference(on_xla(name, 1, with_numba=False), name)


@pytest.mark.slow
@pytest.mark.parametrize(("devices", "with_numba"), [(1, True), (1, False), (2, False)])
def test_xla_takes_a_batch_in_pieces_and_makes_room_for_a_larger_one(
    devices, with_numba, monkeypatch
):
    monkeypatch.setattr(rows, "_VALUES_AT_ONCE", ({}, 2000))
    name = "fasttext-cbow-tree"
    assert_matches_reference(on_xla(name, devices, first=2, with_numba=with_numba), name)


def test_devices_exchange_only_the_rows_that_a_batch_needs():
    program = xla_backend("many-words", 4).lowered().as_text()
    exchanges = re.findall(
        r'"stablehlo.(all_\w+|reduce_scatter)".*?-> tensor<(.*?)>', program, re.S
    )
    sizes = [np.prod([int(size) for size in kind.split("x")[:-1]]) for _, kind in exchanges]
    assert [name for name, _ in exchanges].count("all_to_all") == 10
    assert sum(sizes) < case("many-words")[3].tables["input"].size / 10


def test_split_tables_reach_the_host_a_block_at_a_time(monkeypatch):
    monkeypatch.setattr(residence, "_BYTES_AT_ONCE", 70_000)
    blocks, gatherer = [], residence._gatherer
    monkeypatch.setattr(
        residence, "_gatherer", lambda mesh, rows: blocks.append(rows) or gatherer(mesh, rows)
    )
    backend, state = xla_backend("many-words", 3), case("many-words")[3]
    backend.load(state, 0)
    jax.tree.map(np.testing.assert_array_equal, backend.values(), state.tables)
    assert 0 < 3 * max(blocks) < len(state.tables["input"]) / 10


@pytest.mark.parametrize("scale", [1e-12, 1, 1e6])
def test_a_gpus_sums_are_the_same_in_any_order(scale):
    random, add = np.random.default_rng(0), jax.jit(rows.add_in_any_order)
    ids = np.minimum(random.zipf(1.5, 5000) - 2, 11)  # With -1, and one past the end.
    values = np.float32(scale * random.normal(1, 1, (5000, 5)) * 10.0 ** (ids[:, None] % 4))
    table = np.float32(scale * random.normal(size=(11, 5)))
    expected = table + np.float64([values[ids == row].sum(0, np.float64) for row in range(11)])
    np.testing.assert_allclose(add(table, ids, values), expected, rtol=1e-4)
    for order in (random.permutation(5000) for _ in range(3)):
        np.testing.assert_array_equal(
            add(table, ids[order], values[order]), add(table, ids, values)
        )
