import io
import json
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from w2vjax import InputError
from w2vjax.corpus import Corpus, make_tokenizer

TEXTS = ["One two,\nthree", "", "Four five"]
TOKENS = [["one", "two", "three"], ["four", "five"]]


def reusing_one_list():
    tokens = []
    for document in TOKENS:
        tokens[:] = document
        yield tokens


SOURCES = {
    "strings": lambda: TEXTS,
    "generator": lambda: (text for text in TEXTS),
    "bytes": lambda: [text.encode() for text in TEXTS],
    "text file": lambda: io.StringIO("one two three\nfour five\n"),
    "binary file": lambda: io.BytesIO(b"one two three\nfour five\n"),
    "token lists": lambda: TOKENS,
    "token iterators": lambda: map(iter, TOKENS),
    "one reused list": reusing_one_list,
    "arrays": lambda: map(np.array, TOKENS),
    "pandas": lambda: pd.Series([None, *TEXTS]),
    "pandas with NA": lambda: pd.Series([*TEXTS, None], dtype="string"),
    "pandas tokens": lambda: pd.Series([np.nan, *TOKENS]),
    "data frame": lambda: pd.DataFrame({"id": [1, 2, 3], "text": TEXTS}),
    "arrow": lambda: pa.table({"id": [1, 2, 3], "text": TEXTS}),
    "records": lambda: [{"id": 1, "words": text} for text in TEXTS],
    "half an emoji": lambda: ["one two\ud83d three", "four five"],
}


@pytest.mark.parametrize("name", SOURCES)
def test_every_kind_of_iterable_reads_the_same(read, name):
    assert read(SOURCES[name]()) == TOKENS


def test_token_lists_are_kept_exactly(read):
    tokens = ["New York", "a\nb", "Cafe\u0301", "", "\0"]
    assert read([tokens]) == [tokens]
    assert make_tokenizer(Corpus.read([tokens], min_count=1).settings)("A b.") == ["A", "b."]


@pytest.mark.parametrize("form", [list, np.array, lambda rows: map(list, np.array(rows))])
def test_integers_are_keys(read, form):
    rows = [[2**40, -1, 0], [0, 2**31, 2**40]]
    assert json.dumps(read(form(rows))) == json.dumps(rows)


@pytest.mark.parametrize("document", ["a b", ["a", "b"]])
def test_an_iterators_exception_reaches_the_caller(document):
    def failing():
        yield from [document] * 500
        raise TypeError("my own")

    with pytest.raises(TypeError, match="my own"):
        Corpus.read(failing())


@pytest.mark.parametrize(
    ("source", "reading", "cause"),
    [
        ([], {}, "empty"),
        (["", "?!"], {}, "empty"),
        ([[], []], {}, "empty"),
        (["word"] * 9, {}, "only one word, 'word'"),
        (["a b c"], {}, "None of the corpus's 3 .*min_count=5"),
        (["a a a a a b"], {}, "Only one of"),
        (["flat", "tokens"] * 9, {}, "No document holds two words"),
        ([1, 2, 3], {}, "document 1 is 1"),
        ([[1.5, 2.5]], {}, "the float 1.5"),
        ([[["too", "deep"]]], {}, "flat list"),
        ([["a", "\ud83d"]] * 5, {}, "not valid Unicode"),
        (["a b", ["a", "b"]], {}, "same form"),
        ([b"caf\xe9 noir"], {}, "document 1 .*--encoding"),
        (None, {}, "path or an iterable"),
        (pd.DataFrame({"a": TEXTS, "b": TEXTS}), {}, "--text_column.*'a', 'b'"),
        (TEXTS, {"tokenizer": str.lower}, "must return a list"),
        (TEXTS, {"tokenizer": "spacy"}, "tokenizer must be"),
        (TEXTS, {"encoding": "utf-9"}, "encoding must be"),
        (TEXTS, {"mincount": 1}, "mincount is not a setting"),
        (TEXTS, {"workers": 0}, "workers must be"),
        (TEXTS, {"phrase_threshold": 3}, "without --phrases"),
        (TEXTS, {"phrases": True, "phrase_threshold": 0}, "above 0"),
        (TEXTS, {"phrases": True, "phrase_scoring": "npmi", "phrase_threshold": 9}, "below 1"),
    ],
)
def test_refusals_name_the_cause(source, reading, cause):
    with pytest.raises(InputError, match=cause):
        Corpus.read(source, **reading)


def test_a_function_sees_whole_documents_and_is_not_stored(spell):
    corpus = Corpus.read(["a b|c\nd"], tokenizer=lambda text: text.split("|"), min_count=1)
    assert spell(corpus) == [["a b", "c\nd"]]
    tokenize = make_tokenizer(json.loads(json.dumps(corpus.settings)))
    assert tokenize(["a b"]) == ["a b"]
    with pytest.raises(InputError, match="your own function"):
        tokenize("a b")


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow_datasets", None)
    with pytest.raises(InputError, match=r"pip install '\.\[tfds\]'"):
        Corpus.read("tfds:anything")


def test_nltk(read):
    expected = ["do", "n't", "pay", "$", "3.50", ".", "it", "'s", "free", "!"]
    assert read(["Don't pay $3.50. It's free!"], tokenizer="nltk") == [expected]


def test_jieba(read):
    expected = ["我们", "在", "北京", "喝", "café", "天气", "很", "好"]
    assert read(["我们在北京喝Café，天气很好。"], tokenizer="jieba") == [expected]
    assert read([" ".join(expected)]) == [expected]
