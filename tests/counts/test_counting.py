import sys

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from w2vjax import InputError
from w2vjax.corpus import BREAK, Corpus
from w2vjax.counts import Cooccurrences
from w2vjax.storage.scratch import scratch_array
from w2vjax.storage.streaming import release


def corpus_of(documents, word_count):
    ids = np.array([word for document in documents for word in [*document, BREAK]], np.int32)
    return Corpus(ids, list(range(word_count)), np.bincount(ids[ids >= 0], minlength=word_count))


def brute_force(documents, window=10, weighting="harmonic", symmetric=True):
    cells = {}
    for document in documents:
        for i, word in enumerate(document):
            for j in range(max(0, i - window), min(len(document), i + window + 1)):
                if j > i or (symmetric and j < i):
                    weight = 1 / abs(i - j) if weighting == "harmonic" else 1
                    cells[word, document[j]] = cells.get((word, document[j]), 0) + weight
    return dict(sorted(cells.items()))


def assert_cells(counts, expected):
    rows = np.repeat(np.arange(len(counts.words)), np.diff(counts.offsets))
    assert list(zip(rows.tolist(), counts.columns.tolist(), strict=True)) == list(expected)
    np.testing.assert_allclose(counts.values, list(expected.values()), rtol=1e-12)


@given(
    documents=st.lists(
        st.lists(st.integers(0, 7), min_size=1, max_size=25), min_size=1, max_size=6
    ),
    window=st.integers(1, 12),
    weighting=st.sampled_from(["harmonic", "flat"]),
    symmetric=st.booleans(),
    memory_limit=st.sampled_from([None, 400, 2000]),
)
def test_counts_equal_brute_force(documents, memory_limit, **counting):
    counts = Cooccurrences.count(corpus_of(documents, 9), memory_limit=memory_limit, **counting)
    assert_cells(counts, brute_force(documents, **counting))


def test_workers_and_memory_never_change_a_bit(piece_size):
    rng = np.random.default_rng(0)
    documents = [(rng.zipf(1.2, size) % 9000).tolist() for size in rng.integers(1, 200, 40)]
    corpus = corpus_of(documents, 9000)
    first = Cooccurrences.count(corpus, workers=1)
    assert_cells(first, brute_force(documents))
    for workers, memory_limit in [(2, None), (7, None), (3, "4M"), (2, "20K")]:
        other = Cooccurrences.count(corpus, workers=workers, memory_limit=memory_limit)
        assert other.fingerprint == first.fingerprint


@pytest.mark.parametrize(
    ("name", "counting"),
    [
        ("stanford/cooccurrence.bin", {}),
        ("one-sided-flat.bin", {"symmetric": False, "weighting": "flat"}),
    ],
)
def test_files_equal_stanfords(data, tmp_path, name, counting):
    corpus = Corpus.read(data / "corpus.txt", min_count=2)
    Cooccurrences.count(corpus, window=4, **counting).save(tmp_path, "stanford")
    assert (tmp_path / "vocab.txt").read_bytes() == (data / "stanford/vocab.txt").read_bytes()
    ours, theirs = (
        np.fromfile(p, "i4,i4,f8") for p in (tmp_path / "cooccurrence.bin", data / name)
    )
    assert ours[["f0", "f1"]].tolist() == theirs[["f0", "f1"]].tolist()
    np.testing.assert_allclose(ours["f2"], theirs["f2"], rtol=1e-14)


def test_a_count_past_the_range_of_float32_is_exact():
    ids = np.append(np.zeros(2**20 + 1, np.int32), np.int32(BREAK))
    corpus = Corpus(ids, ["a"], np.array([len(ids) - 1]))
    counts = Cooccurrences.count(corpus, weighting="flat")
    assert counts.values.tolist() == [sum(2 * (2**20 + 1 - d) for d in range(1, 11))]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": 0}, "window must be at least 1"),
        ({"weighting": "linear"}, "'harmonic' or 'flat'"),
        ({"workers": 0}, "workers must be at least 1"),
        ({"memory_limit": 4}, "Raise memory_limit by 1 MB"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        Cooccurrences.count(corpus_of([[0, 1]], 2), **options)


@pytest.mark.parametrize("ids", [[0, 2, BREAK], [0, -2, BREAK], [0, 1], []])
def test_a_malformed_corpus_is_refused(ids):
    with pytest.raises(InputError, match="ids"):
        Cooccurrences.count(Corpus(np.array(ids, np.int32), ["a", "b"], np.ones(2, np.int64)))


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems release pages when they like.")
def test_releasing_frees_memory_and_keeps_the_data():
    array = scratch_array((2**25,), np.int8)
    array[:] = 7
    before = psutil.Process().memory_info().rss
    release(array[5:])
    assert before - psutil.Process().memory_info().rss > 2**24
    assert (array == 7).all()


def test_releasing_spares_a_copy_on_write_map(tmp_path):
    np.save(tmp_path / "ids.npy", np.zeros(10_000))
    array = np.load(tmp_path / "ids.npy", "c")
    array[:] = 7
    release(array)
    assert (array == 7).all()
