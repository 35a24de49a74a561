"""Kernels index without checking, so arrays that were made or changed by hand are checked first."""

import dataclasses

import numpy as np
import pytest

from w2vjax import Cooccurrences, Corpus, GloVe, InputError, SkipGram
from w2vjax.counts import filter_counts, lost_contexts


def changed(value, name, item):
    array = getattr(value, name).copy()
    array[5] = item
    return dataclasses.replace(value, **{name: array})


@pytest.mark.parametrize("bad", [40, 2_000_000_000, -2])
def test_a_corpus_with_an_id_out_of_range(bad, corpus, train, tmp_path):
    corpus = changed(corpus, "ids", bad)
    for use in (
        lambda: train(corpus=corpus),
        lambda: train(corpus=corpus, model=GloVe()),
        lambda: Cooccurrences.count(corpus),
        lambda: corpus.save(tmp_path),
    ):
        with pytest.raises(InputError, match="outside its 40 words"):
            use()


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("ids", lambda ids: ids[:-1], "ends with -1"),
        ("ids", lambda ids: ids.astype(np.int64), "int32"),
        ("counts", lambda counts: counts[:-1], "one a word"),
        ("counts", lambda counts: -counts, "whole numbers"),
        ("counts", lambda counts: 0 * counts, "no word occurs"),
        ("words", np.array, "a list of strings"),
        ("words", lambda words: words[:1] * len(words), "must all differ"),
    ],
)
def test_a_corpus_whose_parts_do_not_fit(name, change, message, corpus, train):
    with pytest.raises(InputError, match=message):
        train(corpus=dataclasses.replace(corpus, **{name: change(getattr(corpus, name))}))


@pytest.mark.parametrize(
    ("name", "bad"), [("columns", 40), ("columns", -1), ("offsets", 2**40), ("word_counts", -1)]
)
def test_counts_with_an_index_out_of_range(name, bad, counts, train, tmp_path):
    counts = changed(counts, name, bad)
    for use in (
        lambda: train(corpus=counts, model=GloVe()),
        lambda: filter_counts(counts, np.eye(40) - 0.1),
        lambda: lost_contexts(counts, "a0", np.zeros((40, 1), np.int32)),
        lambda: counts.save(tmp_path),
    ):
        with pytest.raises(InputError, match="counts"):
            use()


@pytest.mark.parametrize("devices", [None, 1], ids=["kernel", "xla"])
def test_a_model_whose_table_is_too_short(devices, train):
    @dataclasses.dataclass(frozen=True, kw_only=True)
    class Short(SkipGram):
        def tables(self, words):
            return super().tables(words[:-1])

    with pytest.raises(InputError, match="takes 0 to 38"):
        train(model=Short(), devices=devices)


def test_a_corpus_that_is_changed_in_place_is_another_corpus(topics, train, tmp_path):
    corpus = Corpus.read(topics.documents())
    train(corpus=corpus, output=tmp_path)
    corpus.ids[corpus.ids == 0] = 1
    with pytest.raises(InputError, match="another corpus"):
        train(corpus=corpus, output=tmp_path)


def test_a_runs_tables_cannot_change_under_its_vectors(unbroken):
    with pytest.raises(ValueError, match="read-only"):
        unbroken.tables["input"][0] = 0
