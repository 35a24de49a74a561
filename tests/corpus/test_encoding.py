import collections
import random
import struct
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from w2vjax.corpus import Corpus, make_tokenizer

pytestmark = pytest.mark.usefixtures("any_piece_size")

TRICKY = "aAbΣσİß_1é\u0301\u0338=क\u093f\u200d\u00ad😀\ufe0f𐐀 \t\n\r\x1f\x85\u00a0\u3000\ufeff.,"
texts = st.lists(st.text(st.sampled_from(TRICKY) | st.characters(codec="utf-8", min_codepoint=1)))


def plain_words(text):
    """The `words` tokenizer by its definition: normalise first, then go letter by letter."""
    words = [""]
    for character in unicodedata.normalize("NFC", text):
        continues = unicodedata.category(character)[0] == "M" or character in "\u00ad\u200c\u200d"
        if character.isalnum() or character == "_" or (continues and words[-1]):
            words[-1] += character.replace("\u00ad", "")
        else:
            words.append("")
    lower = (word.lower().replace("i\u0307", "i") for word in words if word)
    return [unicodedata.normalize("NFC", word) for word in lower]


@pytest.mark.parametrize(
    ("tokenizer", "reference"),
    [("words", plain_words), ("whitespace", lambda text: text.replace("\ufeff", " ").split())],
)
@given(texts)
def test_both_forms_of_a_tokenizer_follow_its_definition(read, tokenizer, reference, documents):
    documents = ["two words", *documents]
    expected = list(map(reference, documents))
    assert read(documents, tokenizer=tokenizer) == [tokens for tokens in expected if tokens]
    assert list(map(make_tokenizer({"tokenizer": tokenizer}), documents)) == expected


def test_words_of_many_scripts(read):
    text = "MP3, New_York! Cafe\u0301 CAFÉ ΟΔΟΣ Привет हिन्दी می\u200cروم İZMİR hy\u00adphen ❤\ufe0f"
    expected = "mp3 new_york café café οδος привет हिन्दी می\u200cروم izmir hyphen"
    assert read([text]) == [expected.split()]


def test_characters_from_across_unicode(read):
    points = [point for point in range(1, sys.maxunicode, 97) if not 0xD800 <= point < 0xE000]
    lines = [f"a{chr(point)}b" for point in points if unicodedata.category(chr(point)) != "Cn"]
    assert read(lines) == list(map(plain_words, lines))


def test_words_that_share_their_last_bytes_stay_apart(read):
    words = [f"{number:03}_shared_ending" for number in range(300)] + ["a", "aa", "a" * 9]
    assert read([" ".join(words)] * 2) == [words] * 2


@given(
    st.lists(st.lists(st.sampled_from(["a", "aé", "é", "ab", "Z", "b", "日", "c"]), max_size=30)),
    st.integers(1, 4),
    st.none() | st.integers(2, 9),
    st.sampled_from([1, 3]),
)
def test_the_vocabulary_is_cut_and_ordered_as_stanfords(spell, documents, least, most, workers):
    documents = [*documents, ["a", "b"] * 200]
    counts = collections.Counter(word for document in documents for word in document)

    def rank(word):
        return -counts[word], list(struct.iter_unpack("b", word.encode() + b"\0"))

    words = sorted((word for word in counts if counts[word] >= least), key=rank)[:most]
    expected = [[word for word in document if word in words] for document in documents]
    for source in (documents, map(" ".join, documents)):
        corpus = Corpus.read(
            source, tokenizer="whitespace", min_count=least, max_vocab=most, workers=workers
        )
        assert corpus.words == words
        assert spell(corpus) == [document for document in expected if document]
        assert corpus.tokens_read == counts.total()


@pytest.mark.parametrize("tokenizer", ["words", str.split])
def test_a_long_line_stays_one_document(read, tmp_path, tokenizer):
    words = random.Random(0).choices([f"é{number}" for number in range(200)], k=2000)
    (path := tmp_path / "line.txt").write_text(" ".join(words) + "\r\n\r\nlast line", "utf-8")
    assert read(path, tokenizer=tokenizer, workers=4) == [words, ["last", "line"]]


def test_kept_words_survive_both_cuts_but_only_if_they_occur():
    corpus = Corpus.read(["a a a b b c c d e"], min_count=2, max_vocab=2, keep=["e", "c", "x", 7])
    assert corpus.words == ["a", "b", "c", "e"]


def test_an_overlong_word_is_left_out_with_a_warning(read, caplog):
    assert read([f"a {'x' * 1000} {'y' * 1001} b"]) == [["a", "x" * 1000, "b"]]
    assert "longer than 1000 bytes: 1" in caplog.text
