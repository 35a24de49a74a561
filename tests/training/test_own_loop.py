"""The pieces for a researcher's own loop: `batches`, `module`, `init` and `step`."""

import functools

import flax.linen as nn
import jax
import numpy as np
import optax
import pytest
from jax.sharding import Mesh, PartitionSpec

import w2vjax
from w2vjax import CBOW, Corpus, FastText, GloVe, SkipGram


class Layered(FastText):
    def objective(self, rows, batch):
        return super().objective(rows | {"input": nn.Dense(self.vector_size)(rows["input"])}, batch)


@pytest.fixture(scope="module")
def corpus(topics):
    return Corpus.read(topics.documents())


@pytest.mark.parametrize(
    "model", [SkipGram(sample=0), CBOW(loss="hierarchical", sample=0), GloVe()]
)
def test_batches_have_one_shape_and_every_example(model, corpus):
    batches = list(w2vjax.batches(corpus, model, batch_size=300, epochs=3, seed=1))
    (shapes,) = {tuple((name, x.shape) for name, x in batch.items()) for batch in batches}
    assert {shape[0] % jax.local_device_count() for _, shape in shapes} == {0}
    if isinstance(model, GloVe):
        used, expected = "output", w2vjax.Cooccurrences.count(corpus).cell_count
    else:
        used, expected = "input", corpus.token_count
    assert sum((batch[used] >= 0).sum() for batch in batches) == 3 * expected
    assert 300 <= batches[0][used].size < 300 + 4 * 32
    again, other = (
        next(w2vjax.batches(corpus, model, batch_size=300, seed=seed, workers=3)) for seed in (1, 2)
    )
    jax.tree.map(np.testing.assert_array_equal, again, batches[0])
    assert not np.array_equal(other["input"], again["input"])


def test_batches_refuse_a_mistake_at_once(corpus):
    with pytest.raises(w2vjax.InputError, match="batch_size must be at least 1"):
        w2vjax.batches(corpus, SkipGram(), batch_size=0)
    with pytest.raises(w2vjax.InputError, match=r"Corpus\.read"):
        w2vjax.batches(["red green"] * 9, SkipGram())


def test_gloves_module_is_the_papers_loss(corpus):
    model, counts = GloVe(vector_size=3, x_max=30), w2vjax.Cooccurrences.count(corpus)
    (batch,) = w2vjax.batches(corpus, model, batch_size=10_000, epochs=1)
    w, c = np.random.default_rng(0).normal(size=(2, 40, 4)).astype(np.float32)
    x = counts.to_scipy().toarray()
    errors = w[:, :3] @ c[:, :3].T + w[:, 3:] + c[:, 3] - np.log(np.where(x > 0, x, 1))
    expected = np.sum(np.minimum(x / 30, 1) ** 0.75 * errors**2) / np.count_nonzero(x)
    loss = jax.jit(model.module(corpus).apply)({"params": {"input": w, "output": c}}, batch)
    assert loss == pytest.approx(expected, rel=1e-5)


def test_a_step_is_plain_autodiff_under_jit_pmap_and_shard_map(corpus):
    model, optimizer = Layered(vector_size=4, buckets=30), optax.sgd(0.01)
    module, batch = model.module(corpus), next(w2vjax.batches(corpus, model, batch_size=256))
    state = w2vjax.init(module, optimizer, jax.random.key(0), batch)
    random = np.random.default_rng(0)
    params = jax.tree.map(lambda x: np.float32(random.normal(size=x.shape)), state.params)
    state = state._replace(params=params)
    summed = functools.partial(module.apply, method="summed")
    (loss, weight), gradients = jax.jit(jax.value_and_grad(summed, has_aux=True))(
        state.variables, batch
    )
    expected = jax.tree.map(lambda x, g: x - 0.01 * g, params, gradients["params"]), loss / weight

    step = functools.partial(w2vjax.step, module, optimizer)
    shared, mesh = functools.partial(step, axis_name="data"), Mesh(jax.devices(), "data")
    specs = {"in_specs": (PartitionSpec(), PartitionSpec("data")), "out_specs": PartitionSpec()}
    shares = jax.tree.map(lambda x: x.reshape(4, -1, *x.shape[1:]), batch)
    for new, mean in [
        jax.jit(step)(state, batch),
        jax.pmap(shared, "data", in_axes=(None, 0), out_axes=None)(state, shares),
        jax.jit(jax.shard_map(shared, mesh=mesh, **specs))(state, batch),
    ]:
        close = functools.partial(np.testing.assert_allclose, rtol=1e-4, atol=1e-4)
        jax.tree.map(close, (new.params, mean), expected)
        assert new.steps_done == 1


def test_the_default_optimiser_trains_in_a_loop_of_ones_own(corpus, topics):
    model = CBOW(vector_size=16)
    batches = list(w2vjax.batches(corpus, model))
    module = model.module(corpus)
    optimizer = w2vjax.row_adamw(module, len(batches))
    state = w2vjax.init(module, optimizer, jax.random.key(0), batches[0])
    step = jax.jit(functools.partial(w2vjax.step, module, optimizer))
    for batch in batches:
        state, loss = step(state, batch)
    assert topics.purity(model.to_vectors(corpus, state.variables)) == 1
    assert loss == pytest.approx(w2vjax.train(corpus, model).losses[-1], rel=0.1)
