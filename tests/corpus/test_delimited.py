"""Headers, delimiters and quotes: each file is read rightly, or its message names what does."""

import io

import pandas as pd
import pytest

from w2vjax import InputError
from w2vjax.corpus import Corpus

A, B, C = "rain fell all night", "the river rose fast", "we moved the sheep"
EXPECTED = [text.split() for text in (A, B, C)]
NUMBERED = f"1,{A}\n2,{B}\n3,{C}\n"
LABELLED = f"dry,{A}\nwet,{B}\ndry,{C}\n"
SIGNED = f"Ann,{A}\nBo,{B}\nCy,{C}\n"
ALONE = f"{A}\n{B}\n{C}\n"
QUESTION = "Tell us what happened on your farm"

CLEAR = {
    "no header, numbers": NUMBERED,
    "no header, labels": LABELLED,
    "no header, labels in either case": LABELLED.capitalize(),
    "no header, text first": f"{A},3\n{B},4\n{C},5\n",
    "no header, a missing number": f"1,NA,{A}\n2,7,{B}\n3,8,{C}\n",
    "no header, a label named text": f"1,link,{A}\n2,text,{B}\n3,text,{C}\n",
    "header above labels": "weather,note\n" + LABELLED,
    "header above names": "Given Name,note\n" + SIGNED,
    "long name": f"id,{QUESTION}\n" + NUMBERED,
    "numeric name": "2019,text\n" + NUMBERED,
    "duplicate names": "note,note\n" + NUMBERED,
    "pandas' series": pd.Series([A, B, C]).to_csv(),
    "pandas' series alone": pd.Series([A, B, C]).to_csv(index=False),
    "pandas' named index": pd.DataFrame({"note": [A, B, C]}).rename_axis("row").to_csv(),
    "title": "Notes from the long wet spring\n\nid,note\n" + NUMBERED,
    "title above text": f"Notes from the spring,\nnote,id\n{A},1\n{B},2\n{C},3\n",
    "one column": ALONE,
    "one named column": "note\n" + ALONE,
    "one column with commas": f"Text\n{ALONE}".replace(" fell", ", fell").replace(
        " rose", ", rose"
    ),
    "dates and addresses": "day,page,note\n"
    + "".join(f"3 May 2019,https://example.org/{'x' * 50},{text}\n" for text in (A, B, C)),
    "decimal commas": f"depth;note\n1,5;{A}\n2,5;{B}\n3,5;{C}\n",
    "bars": "id|note\n" + NUMBERED.replace(",", "|"),
    "joined files": f"id,note\n1,{A}\nid,note\n2,{B}\n3,{C}\n",
    "two words, one of them usual": "Given Name,Review Title\n" + SIGNED,
    "no header, ids": f"doc1,{A}\ndoc2,{B}\ndoc3,{C}\n",
    "blank lines first": "\n" * 2000 + "id,note\n" + NUMBERED,
    "a line of spaces": "id,note\n" + NUMBERED.replace("\n", "\n  \n", 1),
    "a stray zero byte": "id,note\n" + NUMBERED.replace("night", "night\0"),
}


@pytest.mark.usefixtures("small_blocks")
def test_rows_may_span_blocks(read, write):
    rows = "".join(f'{number},"{A}\r\né ""{number}"""\r\n' for number in range(40))
    expected = [[*A.split(), "é", str(number)] for number in range(40)]
    assert read(write("a.csv", "id,text\r\n" + rows)) == expected


@pytest.mark.parametrize("name", CLEAR)
def test_a_table_with_one_meaning_needs_no_flag(read, write, name):
    assert read(write("a.csv", CLEAR[name])) == EXPECTED


UNCLEAR = {
    "names only": (SIGNED, "--header_lines=0", {"header_lines": 0}),
    "a question": (f"Name,{QUESTION}\n{SIGNED}", "--header_lines=1", {"header_lines": 1}),
    "a question by name": (f"Name,{QUESTION}\n{SIGNED}", "line 1", {"text_column": QUESTION}),
    "two words alone": ("Farm notes\n" + ALONE, "--header_lines=1", {"header_lines": 1}),
    "two rows of words": ("a,b\nwho,note\n" + SIGNED, "--header_lines=2", {"header_lines": 2}),
    "two rows of names": ("a,b\nid,note\n" + NUMBERED, "--header_lines=2", {"header_lines": 2}),
    "units": ("depth,note\nmetres,\n" + NUMBERED, "--header_lines=2", {"header_lines": 2}),
    "blank name": ("id,\n" + NUMBERED, "--header_lines=1", {"header_lines": 1}),
    "years as names": ("2019,note\n" + NUMBERED, "--header_lines=1", {"text_column": "note"}),
    "title with a comma": ("Notes, 2019\nid,note\n" + NUMBERED, "line 2", {"text_column": "note"}),
    "pandas' two levels": (
        pd.DataFrame({("farm", "id"): [1, 2, 3], ("farm", "note"): [A, B, C]}).to_csv(),
        "--header_lines=2",
        {"header_lines": 2},
    ),
    "a long preamble": (
        "# a, b, c\n" * 300 + "id;note\n" + NUMBERED.replace(",", ";"),
        None,
        {"header_lines": 301},
    ),
    "a title and no header": ("Notes\n" + NUMBERED, "--header_lines", {"header_lines": 1}),
    "twins": (f"text,text\n{B},{A}\n{C},{B}\n{A},{C}\n", "--text_column", {"text_column": 2}),
    "pandas' numbers": ("0,1\n" + NUMBERED, "line 1", {"header_lines": 1, "text_column": 1}),
    "colons": ("id:note\n" + NUMBERED.replace(",", ":"), None, {"delimiter": ":"}),
    "two delimiters": (
        NUMBERED.replace(",", ",5;"),
        "--delimiter",
        {"delimiter": ";"},
    ),
    "bare quotes": ("id,note\n" + NUMBERED.replace(A, f'"{A}'), "--noquoting", {"quoting": False}),
    "prose with commas": (
        "rain, fell, all night\nthe river rose, fast\nwe moved, the, sheep\n",
        "--corpus_format=text",
        {"corpus_format": "text"},
    ),
}


@pytest.mark.parametrize("name", UNCLEAR)
def test_a_flag_settles_what_is_unclear(read, write, name):
    content, flag, reading = UNCLEAR[name]
    if flag:
        with pytest.raises(InputError, match=f"a.csv.*{flag}"):
            read(write("a.csv", content))
    assert read(write("a.csv", content), **reading) == EXPECTED


@pytest.mark.parametrize(
    ("first", "expected"),
    [("dry\tso wet", [["so", "wet"]]), ("dry\tall so wet", [["all", "so", "wet"]])],
)
def test_a_short_first_document_is_kept(read, write, first, expected):
    assert read(write("a.tsv", f"{first}\n" + LABELLED.replace(",", "\t"))) == expected + EXPECTED


@pytest.mark.parametrize("first", ["dry,ok", "0,ok"])
def test_one_word_beside_a_value_may_be_either(read, write, first):
    path = write("a.csv", f"{first}\n" + (LABELLED if "dry" in first else NUMBERED))
    with pytest.raises(InputError, match="line 1 may be a header or a document"):
        read(path)
    assert read(path, header_lines=0) == [["ok"], *EXPECTED]
    assert read(path, header_lines=1) == EXPECTED


@pytest.mark.parametrize(
    ("header", "column"),
    [
        ("", 2),
        ("", "2"),
        ("id,note\n", "2"),
        ("id,2020\n", "2020"),
        (f"id,{QUESTION}\n", QUESTION.upper()),
        ("Sheet 1,draft\nKeys,Answers\nid,note\n", "note"),
    ],
)
def test_a_column_is_named_or_numbered(read, write, header, column):
    assert read(write("a.csv", header + NUMBERED), text_column=column) == EXPECTED


def test_a_row_of_questions_below_the_named_header_is_asked_about(read, write):
    path = write("a.csv", f"id,note\nYour number,{QUESTION}\n{NUMBERED}")
    with pytest.raises(InputError, match="--header_lines=2"):
        read(path, text_column="note")
    assert read(path, text_column="note", header_lines=2) == EXPECTED


def test_a_new_word_above_many_labels_is_a_name(read, write):
    assert read(write("a.csv", "weather,Farm notes\n" + LABELLED * 10)) == EXPECTED * 10
    with pytest.raises(InputError, match="--header_lines=0"):
        read(write("a.csv", "snow,it lay for days\n" + LABELLED * 10))


def test_a_file_with_only_a_header_adds_nothing(read, write, tmp_path):
    write("a.csv", "id,note\n")
    write("b.csv", "id,note\n" + NUMBERED)
    assert read(tmp_path) == EXPECTED


def test_a_short_document_below_a_named_header_is_kept(read, write):
    path = write("a.csv", f"who,text\nDi,ok\n{SIGNED}")
    assert read(path) == read(path, text_column="text") == [["ok"], *EXPECTED]


def test_a_single_column_keeps_its_commas_and_spaces(read, write):
    path = write("a.csv", 'text\nOne, two\n"Three, ""four"""\n')
    assert read(path, tokenizer="whitespace") == [["One,", "two"], ["Three,", '"four"']]


def test_commas_in_every_line_of_a_tsv_file_are_text(read, write):
    content = LABELLED.replace(",", "\t").replace(" ", ", ")
    assert read(write("a.tsv", content)) == EXPECTED


def test_open_files_are_tables_too(read, write):
    with write("a.csv", "id,note\n" + NUMBERED).open() as file:
        assert read(file) == EXPECTED
    assert read(io.StringIO(NUMBERED.replace(",", "\t")), delimiter="\\t") == EXPECTED


def test_a_function_gets_the_lines_of_an_open_text_file(read, write):
    with write("a.csv", NUMBERED).open() as file:
        assert read(file, tokenizer=lambda line: line[2:].split()) == EXPECTED


@pytest.mark.parametrize(
    ("reading", "cause"),
    [
        ({"delimiter": ", "}, "one character"),
        ({"header_lines": -1}, "at least 0"),
        ({"corpus_format": "jsonl", "delimiter": ";"}, "no effect"),
        ({"corpus_format": "text", "text_column": "a"}, "no effect"),
        ({"text_column": 3}, "no column 3.*'id', 'note'"),
    ],
)
def test_wrong_settings(write, reading, cause):
    with pytest.raises(InputError, match=cause):
        Corpus.read(write("a.csv", "id,note\n" + NUMBERED), **reading)
