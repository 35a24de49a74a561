"""Every kind of table chooses its column by the same rule."""

import collections
import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from w2vjax import InputError

TEXTS = ["bread needs more salt", "the soup is cold"]
OTHERS = ["ask the cook again", "send it all back"]
EXPECTED = [text.split() for text in TEXTS]

KINDS = {
    "dict": lambda columns, write: columns,
    "dict of generators": lambda columns, write: {key: iter(columns[key]) for key in columns},
    "dict of dicts": lambda columns, write: pd.DataFrame(columns).to_dict(),
    "records": lambda columns, write: pd.DataFrame(columns).to_dict("records"),
    "pandas": lambda columns, write: pd.DataFrame(columns),
    "numpy": lambda columns, write: pd.DataFrame(columns).to_records(index=False),
    "arrow": lambda columns, write: pa.table(columns),
    "arrow batch": lambda columns, write: pa.record_batch(columns),
    "parquet": lambda columns, write: write("a.parquet", pd.DataFrame(columns).to_parquet()),
    "csv": lambda columns, write: write("a.csv", pd.DataFrame(columns).to_csv(index=False)),
    "json": lambda columns, write: write("a.json", pd.DataFrame(columns).to_json(orient="records")),
}


@pytest.fixture(params=KINDS)
def table(request, write):
    return lambda **columns: KINDS[request.param]({"id": [1, 2], **columns}, write)


def test_the_only_column_of_prose(read, table):
    others = {"by": ["Ann Lee", "Bo"], "vector": [[0.5, 1.5], [2.5, 0.1]], "hash": ["f" * 64] * 2}
    assert read(table(note=TEXTS, **others)) == EXPECTED


def test_the_only_column_of_token_lists(read, table):
    assert read(table(by=["Ann", "Bo"], tokens=EXPECTED)) == EXPECTED


def test_prose_without_spaces(read, table):
    source = table(by=["ann", "bo"], note=["我们在北京喝茶", "今天天气很好"])
    assert read(source, tokenizer="jieba")[0] == ["我们", "在", "北京", "喝茶"]


def test_the_column_named_text(read, table):
    assert read(table(reply=OTHERS, Text=TEXTS)) == EXPECTED


@pytest.mark.parametrize("column", ["note", "NOTE", 3, "3"])
def test_a_choice_is_asked_for_and_wins(read, table, column):
    with pytest.raises(InputError, match=r"--text_column.*'id', 'reply', 'note'"):
        read(table(reply=OTHERS, note=TEXTS))
    assert read(table(text=OTHERS, note=TEXTS), text_column=column) == EXPECTED


def test_short_texts_are_not_weighed_against_each_other(read, table):
    with pytest.raises(InputError, match="--text_column"):
        read(table(by=["Ann Lee", "Bo Tan"], note=["fine", "good"]))


def as_parquet(table, tmp_path):
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    return tmp_path / "a.parquet"


def test_columns_that_share_a_name_go_by_number(read, tmp_path):
    arrow = pa.table([OTHERS, TEXTS], names=["text", "text"])
    frame = pd.DataFrame(zip(OTHERS, TEXTS, strict=True), columns=["text", "text"])
    for source in (arrow, frame, as_parquet(arrow, tmp_path)):
        with pytest.raises(InputError, match=r"--text_column.*number"):
            read(source, text_column="text")
        assert read(source, text_column=2) == EXPECTED


def test_unrelated_columns_are_not_converted(read, tmp_path):
    far = pa.array([2**62, -(2**62)], pa.timestamp("ms", "Nowhere/Land"))
    arrow = pa.table(
        {
            "when": far,
            "day": pa.array([2**30, 0], pa.date32()),
            "times": pa.ListArray.from_arrays([0, 1, 2], far),
            "note": pa.StructArray.from_arrays([far], ["body"]),
            "image": [b"\x89PNG\0 a b c d", b"\xff\0"],
            "note.body": pa.array(TEXTS).dictionary_encode(),
        }
    )
    for source in (arrow, as_parquet(arrow, tmp_path)):
        assert read(source) == read(source, text_column="note.body") == EXPECTED
        with pytest.raises(InputError, match=r"(?i)timestamp.*--text_column"):
            read(source, text_column="when")


def test_a_field_that_the_first_records_lack(read):
    records = [{"id": number} for number in range(500)] + [{"note": text} for text in TEXTS]
    assert read(records, text_column="note") == EXPECTED
    with pytest.raises(InputError, match="no column 'notes'"):
        read(records, text_column="notes")


def test_rows_as_lists(read, write):
    rows = list(enumerate(TEXTS))
    assert read(write("a.jsonl", "\n".join(map(json.dumps, rows))), text_column=2) == EXPECTED
    row = collections.namedtuple("Row", ["id", "note"])
    assert read(map(row._make, rows), text_column="note") == EXPECTED


def test_a_generator_may_refill_one_record(read):
    def records():
        record = {}
        for record["note"] in TEXTS:
            yield record

    assert read(records()) == EXPECTED


def test_a_dict_of_documents_is_not_read_letter_by_letter(read):
    with pytest.raises(InputError, match=r"pass its values\(\)"):
        read({"text": TEXTS[0]})
