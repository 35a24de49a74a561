import pytest

from w2vjax.errors import InputError
from w2vjax.evaluation.reading import Analogies, WordPairs, read_set


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "set").write_bytes(text.encode(encoding))
        return read_set(tmp_path / "set")

    return read


@pytest.mark.parametrize(
    "text",
    [
        "Old\tnew\t1.5\n李白\t诗\t9\n",
        "\ufeffOld new 1.5\r\n\r\n李白  诗   9",
        "# A comment, with commas, too\nOld\tnew\t1.5\r李白\t诗\t9\r",
        'Word 1,Word 2,Human (mean)\n"Old", new, 1.5,\n李白,诗,9,\n,,,\n',
        "My ratings\nw1;w2;score\nOld;new;1,5\n李白;诗;9\n",
        "word1\tword2\tPOS\tSimLex999\tconc\nOld\tnew\tA\t1.5\t2.7\n李白\t诗\tN\t9\t1\n",
        ",word1,word2,score\n0,Old,new,1.5\n1,李白,诗,9\n",
    ],
)
def test_word_pairs_in_any_layout(read, text):
    assert read(text) == WordPairs([("Old", "new"), ("李白", "诗")], [1.5, 9])


def test_words_may_be_numbers_or_phrases(read):
    assert read("10 20 0.5 3\n").pairs == [("10", "20")]
    assert read("new york\tcity\t8\n").pairs == [("new york", "city")]


@pytest.mark.parametrize("text", [": one\na b c d\n", ":one\r\na\tb\tc\td", ": one,,,\na,b,c,d\n"])
def test_analogies_in_any_layout(read, text):
    assert read(text) == Analogies({"one": [list("abcd")]})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# nothing\n", "holds no"),
        ("a b 1\nc d\n", "line 2: expected two words, and a rating in column 3"),
        ("a,b,NaN\nc,d,1\n", "line 1"),
        ("w1,w2,score\na,b,\nc,d,1\n", "line 2"),
        ("a b 1\nc d nan\n", "line 2"),
        (": one\na b c d\n\na b c\n", "line 4: an analogy needs four words"),
        ("only some prose\n", "line 1: expected two words and a rating"),
    ],
)
def test_bad_sets_get_their_line(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_other_encodings_are_not_guessed(read):
    with pytest.raises(InputError, match="not UTF-8"):
        read("café tea 3\n", "cp1252")
