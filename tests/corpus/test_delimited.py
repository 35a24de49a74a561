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
    "no header, text first": f"{A},3\n{B},4\n{C},5\n",
    "no header, a missing number": f"1,NA,{A}\n2,7,{B}\n3,8,{C}\n",
    "no header, a label named text": f"1,link,{A}\n2,text,{B}\n3,text,{C}\n",
    "header above labels": "weather,note\n" + LABELLED,
    "header above names": "Given Name,note\n" + SIGNED,
    "long name": f"id,{QUESTION}\n" + NUMBERED,
    "numeric name": "2019,text\n" + NUMBERED,
    "years as names": f"id,2019,2020,note\n1,5,6,{A}\n2,7,8,{B}\n3,9,9,{C}\n",
    "blank name": "id,\n" + NUMBERED,
    "duplicate names": "note,note\n" + NUMBERED,
    "pandas' series": pd.Series([A, B, C]).to_csv(),
    "pandas' series alone": pd.Series([A, B, C]).to_csv(index=False),
    "pandas' two levels": pd.DataFrame(
        {("farm", "id"): [1, 2, 3], ("farm", "note"): [A, B, C]}
    ).to_csv(),
    "pandas' named index": pd.DataFrame({"note": [A, B, C]}).rename_axis("row").to_csv(),
    "two rows of names": "Keys,Answers\nid,note\n" + NUMBERED,
    "units": f"depth,note\nmetres,\n{NUMBERED}",
    "title": "Notes from the long wet spring\n\nid,note\n" + NUMBERED,
    "title above text": f"Notes from the spring,\nnote,id\n{A},1\n{B},2\n{C},3\n",
    "title with a comma": "Notes, 2019\nid,note\n" + NUMBERED,
    "one column": ALONE,
    "one named column": "note\n" + ALONE,
    "one column with commas": f"Text\n{ALONE}".replace(" fell", ", fell").replace(
        " rose", ", rose"
    ),
    "dates and addresses": "day,page,note\n"
    + "".join(f"3 May 2019,https://example.org/{'x' * 50},{text}\n" for text in (A, B, C)),
    "decimal commas": f"depth;note\n1,5;{A}\n2,5;{B}\n3,5;{C}\n",
    "bars": "id|note\n" + NUMBERED.replace(",", "|"),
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
        ("id,size,note\nnumber,metres,in your own words\n", "note"),
    ],
)
def test_a_column_is_named_or_numbered(read, write, header, column):
    rows = NUMBERED.replace(",", ",7,") if "size" in header else NUMBERED
    assert read(write("a.csv", header + rows), text_column=column) == EXPECTED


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
