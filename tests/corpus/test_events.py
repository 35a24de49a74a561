import datetime
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from w2vjax import Corpus, InputError
from w2vjax.corpus import events, ids

COLUMNS = {"group_by": "user", "order_by": "time"}
START = datetime.datetime(2010, 12, 1)
# Out of order as strings in every form, and with a day that only one reading allows.
TIMES = [START + datetime.timedelta(hours=x) for x in (0, 9, 10, 13, 24, 230, 500, 800, 1600)]


def groups(corpus):
    documents = np.split(corpus.ids, np.flatnonzero(corpus.ids < 0) + 1)[:-1]
    return sorted([corpus.words[x] for x in document[:-1]] for document in documents)


def ordered(times, **options):
    """The places of the times, as a shuffled group of them is read."""
    order = np.random.default_rng(0).permutation(len(times)).tolist()
    rows = [{"user": "u", "item": place, "time": times[place]} for place in order]
    return groups(Corpus.read(rows, **COLUMNS, **options))[0]


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(-2, 2), st.text("aA1 ,é", min_size=1))))
def test_groups_are_those_of_pandas(rows):
    rows = [(0, 0, "x"), (0, 1, "y"), *((user, time, f"<{item}>") for user, time, item in rows)]
    frame = pd.DataFrame(rows, columns=["user", "time", "item"])
    expected = frame.sort_values("time", kind="stable").groupby("user")["item"].agg(list)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(events, "_BATCH_ROWS", 3)
        assert groups(Corpus.read(frame, **COLUMNS)) == sorted(expected)
    in_rows_order = frame.groupby("user")["item"].agg(list)
    assert groups(Corpus.read(frame, group_by="user")) == sorted(in_rows_order)


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    items = ["85123A", "85123a", "007", "7", "BANK CHARGES", "NA", 'a "b", c']
    times = pd.Timestamp(START) + pd.to_timedelta(random.permutation(3000), "h")
    columns = {"user": random.integers(300, size=3000), "time": times}
    return pd.DataFrame(columns | {"code": random.choice(items, 3000), "note": "A long note here."})


def test_every_format_and_order_of_rows_gives_the_same_corpus(table, tmp_path, monkeypatch):
    expected = Corpus.read(table, text_column="code", **COLUMNS)
    assert set(expected.words) == set(table.code)
    shuffled = table.sample(frac=1, random_state=0)
    shuffled.to_csv(tmp_path / "a.csv.gz", sep=";", encoding="utf-8-sig", lineterminator="\r\n")
    shuffled.assign(time=shuffled.time.dt.tz_localize("UTC")).to_parquet(tmp_path / "a.parquet")
    shuffled.to_json(tmp_path / "a.jsonl", orient="records", lines=True, date_format="iso")
    (tmp_path / "parts").mkdir()
    for part in range(2):
        shuffled[part::2].to_csv(tmp_path / f"parts/{part}.tsv", sep="\t", index=False)
    monkeypatch.setattr(ids, "MEMORY_BYTES", 1000)  # Every shard then lies in a file.
    for source in tmp_path.iterdir():
        assert (
            Corpus.read(source, text_column="code", **COLUMNS).fingerprint == expected.fingerprint
        )
    shuffled.to_csv(tmp_path / "bare.csv", header=False, index=False)
    bare = Corpus.read(tmp_path / "bare.csv", group_by=1, order_by=2, text_column=3)
    assert bare.fingerprint == expected.fingerprint


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%dT%H:%M:%S.%fZ", "%Y-%m-%d %H:%M:%S UTC", "%Y-%m-%d %H:%M:%S +0100"),
        *("%-m/%-d/%Y %-H:%M", "%d/%m/%Y %H:%M:%S", "%-m/%-d/%y %-I:%M %p", "%d.%m.%Y %H:%M"),
        *("%Y/%m/%d %H:%M", "%d %b %Y, %H:%M", "%b %-d, %Y %-I:%M:%S %p", "%d-%b-%y %H:%M"),
        *("%y/%m/%d %H:%M", "%Y-%m-%d %-H:%M", "%d %B %Y %H:%M", "%s"),
    ],
)
def test_times_are_ordered_as_times(form):
    times = [time.strftime(form) for time in TIMES]
    if form.startswith("%y"):  # 10/12/21 is also a day of 2021.
        with pytest.raises(InputError, match="can be read"):
            ordered(times)
    else:
        assert ordered(times) == list(range(len(TIMES)))


@pytest.mark.parametrize(
    "times",
    [
        ["-3", "2", "9.5", "10", "1e3"],
        [str(2**62 + step) for step in range(5)],
        ["12/30/2010 9:00", "12/31/2010", "12/31/2010 0:01"],
        ["2011-01-01T03:00:00+05:00", "2011-01-01T01:00:00Z", "2011-01-01 02:00:00", "2011-01-02"],
        ["9:59", "10:00:01", "1:00 PM"],
        [time.date() for time in TIMES[3:]],
        [datetime.timedelta(seconds=x) for x in (9, 10, 100_000)],
    ],
)
def test_other_orders(times):
    assert ordered(times) == list(range(len(times)))


def test_dates_that_can_be_read_in_two_ways_need_a_word():
    times = ["1/2/2011", "2/1/2011"]
    with pytest.raises(InputError, match="--day_first"):
        ordered(times)
    assert (ordered(times, day_first=False), ordered(times, day_first=True)) == ([0, 1], [1, 0])
    assert ordered(["1/2/2011", "1/3/2011"]) == [0, 1]
    assert ordered(["31/12/10", "13/01/11"], day_first=True) == [0, 1]


def test_rows_with_gaps_are_counted_and_left_out(tmp_path, caplog):
    path = tmp_path / "gaps.csv"
    path.write_text("user,time,item\n1,1,10\n,2,11\nNA,3,12\n1,,13\n1,4,\n1,5,15\n")
    assert groups(Corpus.read(path, **COLUMNS)) == [["10", "15"]]
    assert "no item, group or order: 4." in caplog.text
    assert groups(Corpus.read(pd.read_csv(path), **COLUMNS)) == [[10, 15]]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"text_column": None}, "several columns that may be the items"),
        ({}, {"group_by": "buyer"}, "no column 'buyer'"),
        ({}, {"group_by": None}, "order_by has no effect without --group_by"),
        ({"user": range(3000)}, {}, "No two rows have the same 'user'"),
        ({}, {"group_by": "time"}, "--group_by and --order_by must differ"),
        ({}, {"text_column": "user"}, "--text_column and --group_by must differ"),
        ({}, {"tokenizer": "nltk"}, "each cell is one id"),
        ({}, {"order_by": "note"}, "'A long note here.', which is no number"),
        ({"time": ["1"] * 2999 + ["soon"]}, {}, "'soon' among numbers"),
        ({"time": ["13/1/2011", "1/13/2011"] * 1500}, {}, "no time that fits the others"),
        ({"time": ["2011-01-01T10:00Z"] * 2999 + ["soon"]}, {}, "'soon', which is no number"),
        ({"code": 1.5}, {}, "An id is a string or a whole number"),
        ({"code": [["a"]] * 3000}, {}, "each row is one event"),
    ],
)
def test_refusals(table, change, options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        Corpus.read(table.assign(**change), **{"text_column": "code", **COLUMNS, **options})
