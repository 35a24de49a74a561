import pytest

from w2vjax.errors import InputError
from w2vjax.evaluation.reading import Analogies, WordPairs, read_set


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", columns=None):
        (tmp_path / "set").write_bytes(text.encode(encoding))
        return read_set(tmp_path / "set", columns)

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
    with pytest.raises(InputError, match="--columns"):  # Either number may be the rating.
        read("10 20 0.5 3\n")
    assert read("10 20 0.5 3\n", columns="1,2,3").pairs == [("10", "20")]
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


PAIRS = WordPairs([("king", "queen"), ("man", "pear")], [8, 1.5])
QUESTION = ["man", "woman", "king", "queen"]


@pytest.mark.parametrize(
    "text",
    [
        "17,king,queen,8\n4,man,pear,1.5",
        "p1 king queen 8\np2 man pear 1.5",
        "pair,left,right,value\nq-1,king,queen,8\nq-2,man,pear,1.5",
        "pair_id,left,right,value\nroyal,king,queen,8\nodd,man,pear,1.5",
        "king\tqueen\tN\t8\tANTONYMS\nman\tpear\tV\t1.5\tNONE",
        "noun king queen 8\nverb man pear 1.5",
        "1 king n queen n 8\n2 man n pear n 1.5",
        "topic,word1,word2,score\nroyal,king,queen,8\nodd,man,pear,1.5",
        "left,right,frequency,Mean score,score sd\nking,queen,120,8,0.1\nman,pear,7,1.5,0.2",
        "Word 1,Word 2,Human (mean),1,2\nking,queen,8,7,9\nman,pear,1.5,1,2",
        "Word 1 Word 2 Human (mean)\nking queen 8\nman pear 1.5",
        "score,word2,word1\n8,queen,king\n1.5,pear,man",
        "8,king,queen\n1.5,man,pear",
        "word1,word2,score,note\nking,queen,8,\nman,pear,1.5,",
        '"word1","word2","score"\n"1","king","queen",8\n"2","man","pear",1.5',
        "#id;word1;word2;score;\n0;king;queen;8;\n\u202a\u202c1;man;pear;1.5;",
        "Ratings of some pairs of words\nleft right value\nking queen 8\nman pear 1.5",
        "# my score\nking queen 8 # agreed\n# man fig 2\nman pear 1.5",
        "Source,our survey\n\nleft,right,value\nking,queen,8\nman,pear,1.5",
        "Ratings:\nking queen 8\n: odd ones\nman pear 1.5",
        "\u200f1;\u202bking\u202c;queen\u200b;\u200e8\n\ufeff2;man\xa0;pear;1,5\n\u200f\n",
    ],
)
def test_other_columns_and_invisible_marks_are_passed_over(read, text):
    assert read(text) == PAIRS


@pytest.mark.parametrize(
    "text",
    [
        "10 20 3\n11 21 4",
        "source,target,weight\n10,20,3\n11,21,4",
        "item_id,other_id,score\n10,20,3\n11,21,4",
        ",source,target,weight\n0,10,20,3\n1,11,21,4",
        "row,item_a,item_b,score\n5,10,20,3\n6,11,21,4",
        "score,source,target\n3,10,20\n4,11,21",
    ],
)
def test_integer_items(read, text):
    assert read(text) == WordPairs([("10", "20"), ("11", "21")], [3, 4])


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("king queen 120 8\nman pear 7 1.5", "1,2,4"),
        ("royal king queen 8\nodd man pear 1.5", [2, 3, 4]),
        ("0.2 king queen 8\n0.3 man pear 1.5", "2,3,4"),
        ("a,b,Ann,Bob\nking,queen,7,8\nman,pear,2,1.5", "a, b, bob"),
        ("a,b,similarity,relatedness\nking,queen,7,8\nman,pear,2,1.5", ["a", "b", "relatedness"]),
        ("king queen 8\nman pear 1.5 2 1", "1,2,3"),
        ("# word1 word2 count score\nking queen 120 8\nman pear 7 1.5", "1,2,4"),
    ],
)
def test_columns_in_doubt_are_asked_for(read, text, columns):
    with pytest.raises(InputError, match=r"line \d.*--columns.*columns="):
        read(text)
    assert read(text, columns=columns) == PAIRS


def test_given_columns_win_over_the_header(read):
    text = "word1,word2,score,other\nking,queen,1,8\nman,pear,2,1.5"
    assert read(text, columns="1,2,4") == PAIRS
    for columns in ["1,2", "0,1,2", "word1,word2,rating"]:
        with pytest.raises(InputError, match=r"word1.*word2.*score.*other"):
            read(text, columns=columns)


@pytest.mark.parametrize(
    ("title", "name"),
    [
        (": kings and queens", "kings and queens"),
        (": rulers of the world", "rulers of the world"),
        (": top 10", "top 10"),
        (": nouns: one/many", "nouns: one/many"),
        ("[rulers of the world]", "rulers of the world"),
        ("Rulers of the world:", "Rulers of the world"),
        ("：家庭", "家庭"),
    ],
)
@pytest.mark.parametrize("separator", " \t,")
def test_section_titles(read, title, name, separator):
    question = separator.join(QUESTION)
    sections = read(f"{question}\n{title}\n{question}\n{question}").sections
    assert sections == {"all": [QUESTION], name: [QUESTION] * 2}


@pytest.mark.parametrize(
    "line", [":) happy :( sad", ":D glad D: sad", "[CLS] a b [SEP]", "one 1 two 2", "1 2 3 4"]
)
def test_four_words_that_are_no_title(read, line):
    assert read(f": odd\n{line}").sections == {"odd": [line.split()]}


def test_four_words_that_may_be_a_title_are_refused(read):
    text = "a b c d\n:rulers of the world\n"
    with pytest.raises(InputError, match=r"line 2: put a space after the colon.*--columns"):
        read(text)
    assert len(read(text, columns="1,2,3,4").sections["all"]) == 2
    with pytest.raises(InputError, match="line 2: an analogy needs four words"):
        read("a,b,c,d\nRulers of the world\ne,f,g,h")


@pytest.mark.parametrize(
    "text",
    [
        "word1,word2,word3,word4\nman,woman,king,queen",
        "id a b c d\n1 man woman king queen",
        "7\tman\twoman\tking\tqueen",
    ],
)
def test_analogies_in_a_table(read, text):
    assert read(text) == Analogies({"all": [QUESTION]})


def test_an_analogy_among_other_words_is_asked_for(read):
    text = ",type,word1,word2,word3,target\n0,family,man,woman,king,queen"
    with pytest.raises(InputError, match="--columns"):
        read(text)
    assert read(text, columns="word1,word2,word3,target") == Analogies({"all": [QUESTION]})


@pytest.mark.parametrize("stem", ["w", "word", "item"])
def test_words_that_look_like_names_are_no_header(read, stem):
    assert len(read(f"{stem}1 {stem}2 8\n{stem}3 {stem}4 1").pairs) == 2


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("new york city 8\na b 1\nc d 2", 1),
        ("a b 1\nc d 2\ncar windows 7 8", 3),
        ("a,b,N\nc,d,N,1\ne,f,N,2", 1),
        ("w1,w2,score\na,b,high\nc,d,1\ne,f,2", 2),
        ("1,a,b\n2,c,d", 1),
        ("left,right,score,sd\na,b,8%,1\nc,d,9%,2", 2),
        ("word1,POS,score\nold,A,1\nnew,A,2", 2),
        ('"a\nb"\tc\t1\nd\te\t2', 1),
        ("0,10,20,3\n1,11,21,4", 1),
    ],
)
def test_no_row_is_dropped_or_shifted_in_silence(read, text, line):
    with pytest.raises(InputError, match=f"line {line}:"):
        read(text)
