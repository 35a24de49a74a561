import dataclasses

import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from w2vjax import InputError
from w2vjax.counts import (
    NO_PARTNER,
    context_table,
    draw_partners,
    drop_commonest_contexts,
    drop_random,
    filter_counts,
    lost_contexts,
)

WORDS = ["pear", "gas", "the", "tree", "steam"]
# P(k|pear) is .50, .40 and .10 for the, tree and steam; P(k|gas) is .49, .01 and .50.
EXAMPLE = [[0, 0, 50, 40, 10], [0, 0, 98, 2, 100], [5, 9, 0, 0, 0], [4, 0, 0, 0, 0], [0] * 5]
EXAMPLE_VECTORS = np.array([[1, 0], [-1, 0], [0, 1], [0, 2], [0, 0]])


def reference_filter(matrix, partners, gamma):
    result = matrix.copy()
    for a, k in zip(*matrix.nonzero(), strict=True):
        for c in partners[a]:
            if c != NO_PARTNER and matrix[c, k] > 0:
                p, q = matrix[a, k] / matrix[a].sum(), matrix[c, k] / matrix[c].sum()
                if max(p, q) < gamma * min(p, q):
                    result[a, k] = 0
    return result


@pytest.mark.parametrize(
    ("gamma", "pear", "gas"),
    [
        (1.01, [50, 40, 10], [98, 2, 100]),
        (5, [0, 40, 10], [0, 2, 100]),  # steam's ratio is exactly 5, which is not below 5.
        (15, [0, 40, 0], [0, 2, 0]),
        (41, [0, 0, 0], [0, 0, 0]),
    ],
)
def test_worked_example(from_dense, gamma, pear, gas):
    result = filter_counts(from_dense(EXAMPLE), EXAMPLE_VECTORS, gamma=gamma)
    assert result.to_scipy().toarray().tolist() == [[0, 0, *pear], [0, 0, *gas], *EXAMPLE[2:]]


@given(words=st.integers(1, 7), gamma=st.floats(1.1, 30), seed=st.integers(0, 99))
def test_filter_equals_the_reference(from_dense, zipf_matrix, words, gamma, seed):
    vectors = np.random.default_rng(seed).normal(0.7, size=(200, 4))
    result = filter_counts(from_dense(zipf_matrix), vectors, words=words, gamma=gamma, seed=seed)
    partners = draw_partners(vectors, words=words, seed=seed)
    # Sums in another order differ in their last bit, which decides a ratio that equals gamma.
    most, least = (reference_filter(zipf_matrix, partners, gamma + e) for e in (-1e-9, 1e-9))
    kept = result.to_scipy().toarray()
    assert ((kept == most) | (kept == least)).all()


def test_kept_rows_and_columns_stay_whole(piece_size, from_dense, zipf_matrix):
    rng = np.random.default_rng(0)
    vectors, (rows, columns) = rng.normal(size=(200, 4)), rng.random((2, 200)) < 0.3
    counts = from_dense(zipf_matrix)
    plain = reference_filter(zipf_matrix, draw_partners(vectors), 14.9)
    expected = np.where(rows[:, None] | columns, zipf_matrix, plain)
    assert np.count_nonzero(plain) < np.count_nonzero(expected) < counts.cell_count
    for limits in {"workers": 1}, {"workers": 3, "memory_limit": 100}:
        result = filter_counts(
            counts, vectors, gamma=14.9, keep_rows=rows, keep_columns=columns, **limits
        )
        np.testing.assert_array_equal(result.to_scipy().toarray(), expected)
    assert result.settings["dropped"][0]["cells"] == counts.cell_count - result.cell_count


@pytest.mark.parametrize("shared_mean", [0, 1, 2, 10])
def test_partners_are_distinct_dissimilar_and_as_many_as_exist(shared_mean):
    vectors = np.random.default_rng(0).normal(shared_mean, size=(1500, 6))
    vectors[7] = 0
    is_candidate = vectors @ vectors.T < 0
    for row, partners in enumerate(draw_partners(vectors)):
        count = min(3, is_candidate[row].sum())
        assert len(set(partners[:count])) == count
        assert is_candidate[row, partners[:count]].all()
        assert (partners[count:] == NO_PARTNER).all()


@pytest.mark.parametrize("candidates", [5, 60, 1500], ids=["exact", "both", "rejection"])
def test_partners_are_uniform(candidates):
    # The last words form two groups at right angles to each other and opposed to the first words.
    vectors = np.repeat([[-1, -1], [1, 0], [0, 1]], [candidates, 1500, 1500], axis=0)
    drawn = draw_partners(vectors)[candidates:]
    assert drawn.max() < candidates
    assert scipy.stats.chisquare(np.bincount(drawn.ravel(), minlength=candidates)).pvalue > 0.001


def test_partners_follow_the_seed_alone():
    vectors = np.random.default_rng(0).normal(0.5, size=(9000, 4)).astype(np.float32)
    first = draw_partners(vectors, workers=1)
    np.testing.assert_array_equal(draw_partners(4 * vectors, workers=3), first)
    assert (draw_partners(vectors, seed=1) != first).mean() > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gamma": 1}, "gamma"),
        ({"gamma": np.nan}, "gamma"),
        ({"words": 0}, "words must be"),
        ({"vectors": np.ones((4, 2))}, "each of the 5 words"),
        ({"vectors": np.ones(5)}, "must be a matrix"),
        ({"vectors": np.full((5, 2), np.nan)}, "NaN"),
        ({"keep_rows": np.arange(5)}, "keep_rows"),
    ],
)
def test_bad_arguments_are_refused(from_dense, options, message):
    with pytest.raises(InputError, match=message):
        filter_counts(from_dense(EXAMPLE), **{"vectors": EXAMPLE_VECTORS} | options)


def test_keep_takes_a_mask(piece_size, from_dense, zipf_matrix):
    counts = from_dense(zipf_matrix)
    result = counts.keep(counts.values > 1)
    np.testing.assert_array_equal(result.to_scipy().toarray(), zipf_matrix * (zipf_matrix > 1))
    for mask in np.ones(3, bool), np.ones(counts.cell_count, int):
        with pytest.raises(InputError, match="mask"):
            counts.keep(mask)


@pytest.mark.parametrize("drop", [drop_random, drop_commonest_contexts])
def test_controls_drop_exactly_as_many_cells(piece_size, from_dense, zipf_matrix, drop):
    counts = from_dense(zipf_matrix)
    for cells in 0, 1, 333, 1000, counts.cell_count:
        result = drop(counts, cells).to_scipy().toarray()
        assert np.count_nonzero(result != zipf_matrix) == cells
        assert np.count_nonzero(result) == counts.cell_count - cells
    with pytest.raises(InputError, match="cells must be"):
        drop(counts, counts.cell_count + 1)


def test_random_drops_are_uniform_and_seeded(piece_size, from_dense):
    counts = from_dense(np.tri(4))
    kept = sum(drop_random(counts, 6, seed).to_scipy() for seed in range(200))
    assert scipy.stats.chisquare(kept.data).pvalue > 0.001
    assert kept.nnz == 10
    assert drop_random(counts, 5, 1).fingerprint == drop_random(counts, 5, 1).fingerprint


def test_the_commonest_contexts_go_first(piece_size, from_dense):
    counts = dataclasses.replace(from_dense(np.ones((3, 3))), word_counts=np.array([1, 9, 5]))
    result = drop_commonest_contexts(counts, 5).to_scipy().toarray()
    assert result.tolist() == [[1, 0, 0], [1, 0, 0], [1, 0, 1]]


def test_the_table_gives_probabilities_and_ratios(from_dense):
    table = context_table(from_dense(EXAMPLE, WORDS), ["pear", "gas"], ["the", "tree", "gas"])
    assert table.rows() == {
        "P(k|pear)": [0.5, 0.4, 0],
        "P(k|gas)": [0.49, 0.01, 0],
        "P(k|pear)/P(k|gas)": pytest.approx([0.5 / 0.49, 40, np.nan], nan_ok=True),
    }
    assert repr(table).splitlines()[-1].split() == ["P(k|pear)/P(k|gas)", "1.02", "40", "-"]


def test_the_table_chooses_contexts_and_suggests_spellings(from_dense):
    counts = from_dense(EXAMPLE, WORDS)
    assert context_table(counts, "pear").contexts[:2] == ["tree", "the"]
    with pytest.raises(InputError, match=r"'Pears' is not among .* are pear"):
        context_table(counts, ["Pears"])


def test_losses_name_the_partner_and_ratio(from_dense):
    counts, partners = from_dense(EXAMPLE, WORDS), draw_partners(EXAMPLE_VECTORS)
    lost = lost_contexts(counts, "pear", partners)
    assert lost.losses == [("the", 0.5, "gas", 0.49, 0.5 / 0.49), ("steam", 0.1, "gas", 0.5, 5)]
    assert "loses 2 of its 3 contexts" in repr(lost)
    assert "has no partner" in repr(lost_contexts(counts, "steam", partners))


def test_losses_are_the_cells_that_the_filter_drops(from_dense, zipf_matrix):
    counts, vectors = from_dense(zipf_matrix), np.random.default_rng(0).normal(size=(200, 4))
    dropped = filter_counts(counts, vectors).to_scipy().toarray() != zipf_matrix
    partners = draw_partners(vectors)
    for word in counts.words:
        losses = lost_contexts(counts, word, partners).losses
        assert sorted(loss.context for loss in losses) == np.flatnonzero(dropped[word]).tolist()
