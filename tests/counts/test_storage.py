import dataclasses
import shutil

import numpy as np
import pytest
import scipy.sparse

from w2vjax import InputError
from w2vjax.counts import Cooccurrences

RECORD = "<i4,<i4,<f8"


@pytest.fixture
def native(data, tmp_path):
    return shutil.copytree(data / "version-1", tmp_path / "native")


@pytest.fixture
def stanford(data, tmp_path):
    return shutil.copytree(data / "stanford", tmp_path / "stanford")


@pytest.mark.parametrize("format", ["native", "stanford"])
def test_round_trip(piece_size, from_dense, zipf_matrix, tmp_path, format):
    words = ["é", "a\xa0b", "a\u2028b", "<unk>", *(f"w{n}" for n in range(196))]
    counts = dataclasses.replace(from_dense(zipf_matrix, words), word_counts=np.arange(200) << 32)
    assert not Cooccurrences.exists(tmp_path)
    counts.save(tmp_path, format)
    assert Cooccurrences.exists(tmp_path)
    loaded = Cooccurrences.load(tmp_path)
    assert loaded.words == words
    np.testing.assert_array_equal(loaded.word_counts, counts.word_counts)
    np.testing.assert_array_equal(loaded.to_scipy().toarray(), zipf_matrix)
    np.testing.assert_allclose(loaded.row_sums, zipf_matrix.sum(1))


def test_native_keeps_any_key_the_settings_and_an_empty_matrix(from_dense, tmp_path):
    words = [2**40, "new york", "7", 7]
    dataclasses.replace(from_dense(np.zeros((4, 4)), words), settings={"window": 3}).save(tmp_path)
    loaded = Cooccurrences.load(tmp_path)
    assert (loaded.words, loaded.settings, loaded.cell_count) == (words, {"window": 3}, 0)


def test_version_1_still_opens(data):
    counts = Cooccurrences.load(data / "version-1")
    rows, columns, values = zip(
        *np.fromfile(data / "stanford/cooccurrence.bin", RECORD), strict=True
    )
    assert counts.words[:2] == ["the", "is"]
    assert counts.cell_count == len(values)
    assert counts.to_scipy()[np.array(rows) - 1, np.array(columns) - 1].tolist() == list(values)


def test_shuffled_and_repeated_records_are_merged(piece_size, from_dense, zipf_matrix, tmp_path):
    from_dense(zipf_matrix).save(tmp_path, "stanford")
    path = tmp_path / "cooccurrence.bin"
    records = np.concatenate([np.fromfile(path, RECORD)] * 2 + [np.array([(18, 1, 0)], RECORD)])
    np.random.default_rng(0).permutation(records).tofile(tmp_path / "cooccurrence.shuf.bin")
    path.unlink()
    loaded = Cooccurrences.load(tmp_path, memory_limit="64K")
    assert loaded.fingerprint == from_dense(2 * zipf_matrix, map(str, range(200))).fingerprint


def test_a_vocabulary_saved_by_an_editor_reads_the_same(stanford):
    expected = Cooccurrences.load(stanford).fingerprint
    text = (stanford / "vocab.txt").read_bytes().replace(b" ", b"\t").replace(b"\n", b" \r\n")
    (stanford / "vocab.txt").write_bytes(b"\xef\xbb\xbf" + text + b"\r\n")
    assert Cooccurrences.load(stanford).fingerprint == expected


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ((0, 1, 1), "word 0 is not among"),
        ((1, 99, 1), "word 99 is not among"),
        ((1, 1, np.nan), "nan is not a count"),
        ((1, 1, np.inf), "inf is not a count"),
        ((1, 1, -1), "-1.0 is not a count"),
    ],
)
def test_a_bad_record_is_named(stanford, record, message):
    records = np.fromfile(stanford / "cooccurrence.bin", RECORD)
    records[4] = record
    records.tofile(stanford / "cooccurrence.bin")
    with pytest.raises(InputError, match=f"cooccurrence.bin, record 5: {message}"):
        Cooccurrences.load(stanford)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("cooccurrence.bin", b"", "cut off"),
        ("cooccurrence.bin", bytes(23), "7 more bytes"),
        ("vocab.txt", b"", "holds no words"),
        ("vocab.txt", b"a 2\nb\n", "line 2: 'b' must be a word and its count"),
        ("vocab.txt", b"a 2\na 1\n", "line 2: 'a' occurs a second time"),
        ("vocab.txt", b"caf\xe9 2\n", "not UTF-8"),
    ],
)
def test_bad_stanford_files_are_refused(stanford, name, content, message):
    (stanford / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        Cooccurrences.load(stanford)


def test_a_file_cut_between_records_is_reported(stanford, caplog):
    Cooccurrences.load(stanford)
    assert not caplog.text
    path = stanford / "cooccurrence.bin"
    path.write_bytes(path.read_bytes()[:512])
    Cooccurrences.load(stanford)
    assert "may be cut off" in caplog.text


@pytest.mark.parametrize(
    ("name", "index", "value", "message"),
    [
        ("offsets", 3, 10**9, "row offsets"),
        ("offsets", 0, 1, "row offsets"),
        ("columns", 2, -1, "outside the"),
        ("columns", 2, 2**30, "outside the"),
        ("columns", 2, 0, "out of order"),
        ("values", 2, np.nan, "positive, finite"),
        ("values", 2, 0, "positive, finite"),
        ("values", 2, 123, "checksum"),
        ("word_counts", 2, 123, "checksum"),
    ],
)
def test_a_changed_array_is_refused(native, name, index, value, message):
    np.load(native / f"{name}.npy", "r+")[index] = value
    with pytest.raises(InputError, match=f"damaged: .*{message}"):
        Cooccurrences.load(native)


@pytest.mark.parametrize("name", ["counts.json", "offsets.npy", "columns.npy", "values.npy"])
def test_a_cut_off_or_missing_file_is_refused(native, name):
    content = (native / name).read_bytes()
    for size in 0, 9, 60, len(content) - 4:
        (native / name).write_bytes(content[:size])
        with pytest.raises(InputError, match=f"{name} is damaged"):
            Cooccurrences.load(native)
    (native / name).unlink()
    with pytest.raises(InputError, match=r"is missing|not a folder of counts"):
        Cooccurrences.load(native)


def test_a_later_version_asks_for_an_upgrade(native):
    path = native / "counts.json"
    path.write_text(path.read_text().replace('"version": 1', '"version": 3'))
    with pytest.raises(InputError, match="Upgrade"):
        Cooccurrences.load(native)


def test_saving_loses_nothing_unasked(native):
    counts = Cooccurrences.load(native)
    with pytest.raises(InputError, match="already holds"):
        counts.save(native)
    with pytest.raises(InputError, match="is a file"):
        counts.save(native / "counts.json", overwrite=True)
    with pytest.raises(InputError, match=r"counts\.json is a file"):
        counts.save(native / "counts.json/inside")
    (native / "vocab.txt").write_text("mine")
    counts.save(native, overwrite=True)
    assert (native / "vocab.txt").read_text() == "mine"
    (native / "notes.txt").touch()
    counts.save(native, "stanford", overwrite=True)
    assert {p.name for p in native.iterdir()} == {"vocab.txt", "cooccurrence.bin", "notes.txt"}
    assert Cooccurrences.load(native).fingerprint == counts.fingerprint


def test_stanfords_format_refuses_a_word_with_a_space(from_dense, tmp_path):
    with pytest.raises(InputError, match="'new york'"):
        from_dense(np.eye(2), ["a", "new york"]).save(tmp_path / "out", "stanford")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("format", ["coo", "csr", "csc", "lil", "dok", "bsr", "dia"])
def test_any_scipy_format_is_read(format):
    matrix = scipy.sparse.coo_matrix(([1, 2, 0, 5], ([1, 1, 0, 1], [1, 1, 1, 0])))
    counts = Cooccurrences.from_scipy(matrix.asformat(format), np.array(["a", "b"]))
    assert counts.offsets.tolist() == [0, 0, 2]
    assert counts.columns.tolist() == [0, 1]
    assert counts.values.tolist() == [5, 3]
    assert repr(counts.words) == "['a', 'b']"


def test_small_integers_do_not_overflow_when_summed():
    matrix = scipy.sparse.coo_array((np.array([200, 200], np.uint8), ([0, 0], [0, 0])))
    assert Cooccurrences.from_scipy(matrix).values.tolist() == [400]


@pytest.mark.parametrize(
    ("matrix", "words", "message"),
    [
        ([[1, 2]], None, "square"),
        ([[1, -2], [0, 1]], None, r"cell \(0, 1\) is -2"),
        ([[np.nan]], None, "is nan"),
        ([[1j]], None, "real numbers"),
        (np.eye(2), ["a"], "as many words, not 1"),
        (np.eye(2), ["a", "a"], "must all differ"),
        (np.eye(2), ["a", None], "strings or whole numbers"),
    ],
)
def test_bad_matrices_are_refused(from_dense, matrix, words, message):
    with pytest.raises(InputError, match=message):
        from_dense(matrix, words)
