"""Defaults give useful vectors, on corpora that are nothing like Wikipedia."""

import dataclasses

import numpy as np
import pytest
import scipy.sparse

import w2vjax
from w2vjax import CBOW, Cooccurrences, Corpus, FastText, Gaussian, GloVe, SkipGram

MODELS = {
    "skipgram": SkipGram(),
    "skipgram-tree": SkipGram(loss="hierarchical"),
    "cbow": CBOW(),
    "cbow-tree": CBOW(loss="hierarchical"),
    "fasttext": FastText(),
    "fasttext-cbow": FastText(architecture="cbow"),
    "glove": GloVe(),
    "gaussian": Gaussian(vector_size=20),
}
OTHER_GAUSSIANS = [
    Gaussian(vector_size=10, energy="kl"),
    Gaussian(vector_size=10, covariance="diagonal"),
    Gaussian(vector_size=10, energy="kl", covariance="diagonal"),
]


def train(*arguments, **options):
    return w2vjax.train(*arguments, progress=False, **options)


@pytest.fixture(params=["tiny", "twenty words", "dominant token", "two-token lines"])
def odd_corpus(request, topics):
    if request.param == "tiny":
        return topics.documents(count=40, length=8, words=5)
    if request.param == "twenty words":
        return topics.documents(count=1000, words=5)
    if request.param == "two-token lines":
        return topics.documents(count=3000, length=2)
    return [[x for word in document for x in (word, "zz")] for document in topics.documents()]


@pytest.mark.parametrize("name", MODELS)
def test_defaults_find_the_topics(name, odd_corpus, topics):
    run = train(odd_corpus, MODELS[name])
    assert topics.purity(run.vectors) >= 0.9  # By chance it is under 0.25.
    assert run.losses[-1] < run.losses[0]


@pytest.mark.parametrize("devices", [None, 1], ids=["kernel", "xla"])
@pytest.mark.parametrize(
    "model", [SkipGram(sample=0), SkipGram(window=50), CBOW(sample=0)], ids=["all", "wide", "cbow"]
)
def test_a_dominant_token_and_a_wide_window(model, devices, topics):
    documents = topics.documents(count=200, length=40)
    documents = [[x for word in document for x in (word, "zz")] for document in documents]
    assert topics.purity(train(documents, model, epochs=10, devices=devices).vectors) >= 0.95


@pytest.mark.parametrize("model", OTHER_GAUSSIANS)
def test_gaussians_learn_within_their_bounds(model, topics, tmp_path):
    model = dataclasses.replace(model, max_norm=1.5)
    train(topics.documents(), model, epochs=10, output=tmp_path)
    vectors = w2vjax.load(tmp_path)
    assert topics.purity(vectors) >= 0.95
    assert vectors.kl_divergence("a0", "a1") < vectors.kl_divergence("a0", "b1")
    assert np.linalg.norm(vectors.vectors, axis=1).max() <= 1.5001
    assert model.min_variance <= vectors.variances.min() < vectors.variances.max()
    assert vectors.variances.max() <= model.max_variance


def test_fasttext_places_unseen_words_after_loading(topics, tmp_path):
    names = {"a": "ästhet", "b": "bicycl", "c": "crimso", "d": "дерево"}
    documents = [[names[word[0]] + word[1:] for word in words] for words in topics.documents()]
    run = train(documents, FastText(vector_size=16), epochs=5, output=tmp_path)
    loaded = w2vjax.load(tmp_path)
    np.testing.assert_array_equal(loaded["деревом"], run.vectors["деревом"])
    assert w2vjax.load(tmp_path).most_similar("ästhetik")[0][0].startswith("ästhet")
    own_rows = run.tables["input"][: len(loaded)] - run.stats["readout"]["centre"]
    rebuilt = loaded.subwords.with_own_rows(loaded.index_to_key, own_rows)
    np.testing.assert_allclose(loaded.vectors, rebuilt, atol=1e-5)


def test_glove_fits_the_log_counts_and_gives_the_sum_of_its_tables():
    random = np.random.default_rng(0)
    logs = random.normal(size=(30, 3)) @ random.normal(size=(3, 30)) / 2 + random.normal(size=30)
    matrix = scipy.sparse.csr_array(np.exp(logs))

    class WithoutDecay(GloVe):
        def tables(self, words):
            return {x: dataclasses.replace(y, decay=0) for x, y in super().tables(words).items()}

    run = train(matrix, WithoutDecay(vector_size=8, x_max=0.01), epochs=200)
    words, contexts = run.tables["input"], run.tables["output"]
    fitted = words[:, :-1] @ contexts[:, :-1].T + words[:, -1:] + contexts[:, -1]
    np.testing.assert_allclose(fitted, logs, atol=0.02)
    np.testing.assert_array_equal(run.vectors.vectors, (words + contexts)[:, :-1])


def test_vectors_are_centred_and_cbows_hold_both_tables(topics):
    for model, weight in (SkipGram(), 0), (CBOW(), 1):
        run = train(topics.documents(), model, epochs=1)
        rows = run.tables["input"] + weight * run.tables["output"]
        np.testing.assert_allclose(run.vectors.vectors, rows - rows.mean(axis=0), atol=1e-5)


def test_gloves_x_max_follows_the_counts():
    values = np.random.default_rng(0).permutation(np.arange(1.0, 10_001)).reshape(100, 100)
    run = train(scipy.sparse.csr_array(values), GloVe(vector_size=4), epochs=1)
    assert run.stats["x_max"] == pytest.approx(9825, abs=1)


def test_glove_is_the_same_from_text_and_from_saved_counts(topics, tmp_path):
    corpus, model = Corpus.read(topics.documents()), GloVe(vector_size=8, window=3)
    Cooccurrences.count(corpus, window=3).save(tmp_path / "counts")
    expected = train(corpus, model, epochs=3).vectors.vectors
    for model_for_counts in (model, GloVe(vector_size=8)):
        run = train(tmp_path / "counts", model_for_counts, epochs=3)
        np.testing.assert_array_equal(run.vectors.vectors, expected)
    with pytest.raises(w2vjax.InputError, match="window has no effect on counts"):
        train(tmp_path / "counts", GloVe(window=4))
    with pytest.raises(w2vjax.InputError, match="Only GloVe"):
        train(tmp_path / "counts", SkipGram())


def test_glove_with_500_dimensions_an_empty_row_and_the_filter(topics):
    documents = [*topics.documents(words=5), *[["alone"]] * 9]
    run = train(documents, GloVe(vector_size=500, filter_words=3), epochs=20)
    assert topics.purity(run.vectors) >= 0.9
    assert run.losses[-1] < run.losses[0] / 10


def test_the_filter_drops_shared_contexts_and_can_spare_inflections(tmp_path):
    documents = [["cats", "the", "purr"], ["dog", "the", "bark"]] * 20
    keys, sides = ["cats", "purr", "dog", "bark"], [[1.0], [1], [-1], [-1]]
    w2vjax.Run(w2vjax.Vectors(keys, sides), {}, np.ones(4), [], {}).save(tmp_path)
    model = GloVe(filter_words=1, filter_vectors=str(tmp_path))
    assert train(documents, model, epochs=1).stats["cells_dropped"] == 4
    sparing = dataclasses.replace(model, keep_inflections="rows")
    assert train(documents, sparing, epochs=1).stats["cells_dropped"] == 3
    stats = train(documents, GloVe(filter_words=3), epochs=1).stats
    assert list(stats["seconds"]) == ["reading", "counting", "first pass", "filter", "training"]


def test_an_inflected_word_is_its_stem_plus_its_ending():
    words = ["walk", "walked", "talk", "talked", "go", "went", "jumped", "sky"]
    documents = np.random.default_rng(0).choice(words, (50, 6)).tolist()
    v = train(documents, GloVe(vector_size=8, stem_endings=True), epochs=5).vectors
    ending = v["walked"] - v["walk"]
    assert np.abs(ending).max() > 0.01
    np.testing.assert_allclose(
        [v["talked"] - v["talk"], v["went"] - v["go"]], [ending] * 2, atol=1e-6
    )


@pytest.mark.parametrize("name", MODELS)
def test_a_seed_gives_the_same_bits_at_any_workers(name, topics):
    corpus = Corpus.read(topics.documents())
    first, again, other = (
        train(corpus, MODELS[name], epochs=2, seed=seed, workers=workers)
        for seed, workers in [(1, 1), (1, 3), (2, 1)]
    )
    assert first.vectors.vectors.tobytes() == again.vectors.vectors.tobytes()
    assert first.losses == again.losses
    assert not np.array_equal(first.vectors.vectors, other.vectors.vectors)


def test_the_loss_is_the_true_mean_over_pairs():
    """With outputs at 0 every score is 0, and each pair and each negative costs log 2."""
    ids = np.random.default_rng(0).integers(5000, size=(3000, 20)).tolist()
    run = train(ids, SkipGram(learning_rate=1e-9, negative=3), epochs=1)
    assert run.losses == [pytest.approx(4 * np.log(2), rel=1e-3)]


def test_counts_past_32_bits_stay_exact(topics, tmp_path):
    corpus = Corpus.read(topics.documents())
    huge = dataclasses.replace(corpus, counts=corpus.counts + 2**33)
    sampler = SkipGram(loss="hierarchical").targets(huge)
    assert sampler(np.zeros((1, 16), np.int32), None)["paths"].any()
    run = dataclasses.replace(train(corpus, epochs=1), counts=huge.counts)
    run.save(tmp_path)
    np.testing.assert_array_equal(w2vjax.Run.load(tmp_path).counts, huge.counts)


@pytest.mark.slow
def test_the_demo_learns_english():
    run = train("demo")
    assert w2vjax.evaluate(run.vectors).similarities["wordsim353"].spearman > 0.6
    assert "queen" in dict(run.vectors.most_similar("king", topn=30))
