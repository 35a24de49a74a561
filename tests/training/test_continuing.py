import numpy as np
import pytest

import w2vjax
from w2vjax import CBOW, FastText, Gaussian, GloVe, InputError, SkipGram, Vectors

MODELS = [
    SkipGram(vector_size=16),
    CBOW(vector_size=16, loss="hierarchical"),
    FastText(vector_size=16),
    GloVe(vector_size=16),
    Gaussian(vector_size=16),
]
NEW = [f"{topic}{word}" for topic in "abc" for word in (10, 11)]


@pytest.fixture
def later(topics):
    """Two more words for three of the topics, and nothing of the fourth."""
    return topics.documents(topics=3, words=12, seed=1)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.name)
@pytest.mark.parametrize("source", ["run", "vectors"])
def test_frozen_rows_keep_their_bits_and_new_words_find_their_topic(
    model, source, topics, later, tmp_path
):
    old = w2vjax.train(topics.documents(), model, epochs=20, output=tmp_path)
    start = tmp_path if source == "run" else Vectors(old.vectors.index_to_key, old.vectors.vectors)
    new = w2vjax.train(later, model, epochs=20, start_from=start, freeze=True)
    assert new.vectors.index_to_key[:40] == old.vectors.index_to_key
    assert sorted(new.vectors.index_to_key[40:]) == NEW
    assert new.vectors.vectors[:40].tobytes() == old.vectors.vectors.tobytes()
    for word in NEW:
        nearest_old = new.vectors.most_similar(word, topn=1, restrict_vocab=40)[0][0]
        assert nearest_old[0] == word[0]
    if source == "run":
        assert new.tables["input"][:40].tobytes() == old.tables["input"][:40].tobytes()
        assert new.counts.sum() == 2 * 400 * 12


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.name)
def test_training_starts_where_the_vectors_are(model, topics, later):
    old = w2vjax.train(topics.documents(), model, epochs=10)
    barely = type(model)(**vars(model) | {"learning_rate": 1e-7})
    for start in (old, old.vectors):
        new = w2vjax.train(later, barely, epochs=1, start_from=start)
        np.testing.assert_allclose(new.vectors.vectors[:40], old.vectors.vectors, atol=1e-3)


def test_without_freezing_only_words_that_occur_move(topics, later):
    old = w2vjax.train(topics.documents(), epochs=5).vectors
    new = w2vjax.train(later, epochs=5, start_from=old).vectors
    np.testing.assert_array_equal(new["d3"], old["d3"])
    assert not np.allclose(new["a3"], old["a3"], atol=1e-3)
    assert topics.purity(new) == 1


def test_new_text_is_read_as_the_old_was():
    old = w2vjax.train(["Red C++ blue"] * 9, epochs=1, tokenizer="whitespace")
    new = w2vjax.train(["C++ Go Go Go Go Go"], epochs=1, start_from=old)
    assert dict(zip(new.vectors, new.counts, strict=True)) == {
        "C++": 10,
        "Red": 9,
        "blue": 9,
        "Go": 5,
    }


def test_vectors_that_do_not_suit(topics):
    with pytest.raises(InputError, match="Set vector_size=2"):
        w2vjax.train(topics.documents(), start_from=Vectors(["a0"], [[1, 2]]))
    with pytest.raises(InputError, match="Scale the vectors down"):
        w2vjax.train(topics.documents(), start_from=Vectors(["a0"], np.full((1, 100), 1e4)))
