"""Token lists: stored as strings, holding sentences, given as sets, or mixed with text."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import w2vjax
from w2vjax import InputError
from w2vjax.corpus import Corpus, make_tokenizer
from w2vjax.counts import Cooccurrences

TOKENS = [["New York", "isn't", 'a "town"'], ["C++", "é😀", "a\\b", "[1]"]]
PRINTERS = {
    "list": repr,
    "tuple": lambda tokens: repr(tuple(tokens)),
    "json": json.dumps,
    "array": lambda tokens: str(np.array(tokens)),
    "numpy's strings": lambda tokens: repr(list(np.array(tokens))),
}


@pytest.mark.parametrize("tokenizer", ["words", "whitespace", "nltk", "jieba"])
@pytest.mark.parametrize("printer", PRINTERS)
def test_lists_stored_as_strings_are_token_lists(read, write, printer, tokenizer):
    cells = [PRINTERS[printer](tokens) for tokens in TOKENS]
    frame = pd.DataFrame({"id": [1, 2, 3, 4], "tokens": [None, *cells, "[]"]})
    files = write("a.csv", frame.to_csv()), write("a.tsv", frame.to_csv(sep="\t"))
    for source in (*files, frame, cells, write("a.txt", "\n".join(cells))):
        assert read(source, tokenizer=tokenizer) == TOKENS


@given(
    st.lists(st.text(st.characters(codec="utf-8")), max_size=30),
    st.sampled_from([repr, json.dumps]),
)
def test_any_strings_come_back(read, tokens, printer):
    assert read([printer(["a", "b", *tokens])]) == [["a", "b", *tokens]]


@pytest.mark.parametrize("printer", PRINTERS)
def test_stored_integers(read, printer):
    assert read([PRINTERS[printer]([64, -1, 2**40])]) == [[64, -1, 2**40]]


def test_text_with_brackets_is_text(read):
    assert read(["[1] See (a)", "[deleted]", "['a']"]) == [["1", "see", "a"], ["deleted"], ["a"]]


@pytest.mark.parametrize("cell", ["['a', 'b", str(np.arange(2000)), "[['a'], ['b']]"])
def test_a_broken_or_nested_stored_list_is_refused(read, cell):
    cells = ["['A', 'b']", "['C', 'd']", cell]
    with pytest.raises(InputError, match=r"not a whole list.*--lists=text"):
        read(cells)
    assert read(cells, lists="text")[:2] == [["a", "b"], ["c", "d"]]


def test_nested_stored_lists_are_not_taken_for_text(read):
    with pytest.raises(InputError, match=r"nested.*--lists=text"):
        read([repr(SENTENCES)])


def test_a_function_gets_stored_lists_as_they_are(read, caplog):
    assert read(['["A", "b"]'], tokenizer=lambda cell: json.loads(cell.lower())) == [["a", "b"]]
    assert "--lists=tokens" in caplog.text
    assert read(['["A", "b"]'], tokenizer=str.split, lists="tokens") == [["A", "b"]]


PAGE = ["Owls hunt at night.", "Do they sleep by day?"]
SENTENCES = [["owls", "hunt", "at", "night"], ["do", "they", "sleep", "by", "day"]]


@pytest.mark.parametrize("page", [PAGE, repr(PAGE), np.array(PAGE)])
def test_lists_of_sentences(read, page):
    with pytest.raises(InputError, match=r"whole texts as tokens.*--lists=documents"):
        read([["Owls"], page] if isinstance(page, list) else [page])
    assert read([page], lists="documents") == SENTENCES
    assert read([page], lists="tokens") == [PAGE]


def test_chinese_sentences_are_no_tokens(read):
    with pytest.raises(InputError, match="whole texts as tokens"):
        read([["今天天气很好。", "我们一起去公园。"]])


@pytest.mark.parametrize("page", [SENTENCES, tuple(map(tuple, SENTENCES))])
def test_lists_of_token_lists(read, page):
    with pytest.raises(InputError, match="--lists=documents"):
        read([page])
    assert read([page], lists="documents") == SENTENCES


def test_tokens_may_hold_spaces(read, caplog):
    places = [["new york", "st. louis", "in", "u.s."]]
    products = [["RED WOOL HAT WITH BOBBLE", "SET OF 3 CAKE TINS"]]
    assert read(places) == places
    assert read(products, lists="tokens") == products
    assert not caplog.text
    assert read(products) == products
    assert "--lists=tokens" in caplog.text


def test_sets_are_read_in_sorted_order(read):
    letters = list("abcdefghijkl")
    assert read([set(letters), frozenset(letters)]) == [letters] * 2
    assert read([repr(set(letters))]) == [letters]
    assert read([" ".join(letters)], tokenizer=lambda text: set(text.split())) == [letters]
    assert read([{1, "1", "a"}]) == [["1", 1, "a"]]
    assert make_tokenizer({})(set(letters)) == letters
    pairs = [[letter, "z"] for letter in letters]
    for document in (" ".join, tuple, frozenset):
        assert read(set(map(document, pairs))) == pairs


@pytest.mark.parametrize("tokenizer", ["words", "nltk", str.split])
@pytest.mark.parametrize("mixed", [["a b", ["c", "d"]], [["a", "b"], "c d"]])
def test_text_and_token_lists_do_not_mix(read, mixed, tokenizer):
    with pytest.raises(InputError, match=r"same form.*--lists=text"):
        read(mixed, tokenizer=tokenizer)
    assert read(mixed, tokenizer=tokenizer, lists="text") == [["a", "b"], ["c", "d"]]


def test_an_empty_file_or_string_is_not_text(read, write, tmp_path):
    write("_SUCCESS", "")
    write("part.jsonl", '""\n["A", "b"]\n')
    assert read(tmp_path) == [["A", "b"]]


def test_settings_record_what_split_the_text(caplog):
    def recorded(source, **reading):
        return Corpus.read(source, min_count=1, **reading).settings["tokenizer"]

    assert recorded(["['A', 'b']"]) == "whitespace"
    assert recorded([PAGE], lists="documents") == recorded([PAGE], lists="text") == "words"
    assert not caplog.text
    assert recorded([["A", "b"]], tokenizer="nltk") == "whitespace"
    assert "no tokenizer changes" in caplog.text


def test_new_text_is_split_by_the_settings_of_a_run_a_corpus_or_counts():
    corpus = Corpus.read(["Red fox, red hen."] * 9, known_phrases=[[["red", "fox"]]])
    run = w2vjax.train(corpus, w2vjax.SkipGram(vector_size=4, sample=0), epochs=1, progress=False)
    counts = Cooccurrences.count(corpus, workers=1)
    glove = w2vjax.train(counts, w2vjax.GloVe(vector_size=4), epochs=1, progress=False)
    for made in (corpus, run, counts, glove):
        assert make_tokenizer(made.settings)("A RED fox!") == ["a", "red_fox"]


@pytest.mark.parametrize(
    "settings",
    [{}, {"corpus": {"tokenizer": "custom"}}, {"corpus": {"window": 5}}, {"tokenizer": "other"}],
)
def test_settings_with_no_tokenizer_split_no_text(settings):
    assert make_tokenizer(settings)(["a", "b"]) == ["a", "b"]
    with pytest.raises(InputError, match="name none of the tokenizers"):
        make_tokenizer(settings)("a b")
