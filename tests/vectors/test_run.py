import errno
import json
import os
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from numpy.testing import assert_array_equal

from w2vjax import Run, load
from w2vjax.errors import InputError
from w2vjax.vectors import GaussianVectors, Vectors

SETTINGS = {"model": {"name": "skipgram", "window": 5}}


def run_of(vectors, **tables):
    return Run(vectors, tables, np.arange(len(vectors)) + 2**33, [np.float32(0.5)], SETTINGS)


def test_a_run_comes_back_whole(tmp_path):
    keys = ["new york", "a\nb\0", "", "\ud800", "7", 7, 2**70]
    matrix = np.random.default_rng(0).normal(size=(7, 3)).astype("f4")
    saved = run_of(
        Vectors(keys, matrix), input=matrix, output=matrix.T[::2], empty=np.zeros((0, 3))
    )
    saved.save(tmp_path)
    loaded = Run.load(tmp_path)
    assert list(loaded.vectors) == keys
    assert_array_equal(loaded.vectors.vectors, matrix)
    assert_array_equal(loaded.counts, saved.counts)
    np.testing.assert_equal(loaded.tables, saved.tables)
    assert (loaded.losses, loaded.settings, Run.load_settings(tmp_path)) == ([0.5], *[SETTINGS] * 2)
    assert list(load(tmp_path, limit=2)) == keys[:2]


def test_shared_arrays_are_stored_once_as_plain_safetensors(subword_vectors, tmp_path):
    rows = subword_vectors.subwords.rows
    run_of(subword_vectors, ngrams=rows, input=subword_vectors.vectors).save(tmp_path)
    stored = safetensors.numpy.load_file(tmp_path / "arrays-1.safetensors")
    assert set(stored) == {"keys", "counts", "vectors", "ngram_rows", "ngram_buckets"}
    assert_array_equal(stored["ngram_rows"], Run.load(tmp_path).tables["ngrams"])
    assert_array_equal(load(tmp_path)["kingdoms"], subword_vectors["kingdoms"])


def test_variances_are_saved(tmp_path):
    saved = GaussianVectors("ab", np.eye(2), [[1], [3]])
    run_of(saved).save(tmp_path)
    assert load(tmp_path).kl_divergence("a", "b") == saved.kl_divergence("a", "b")


def test_version_1_still_opens():
    run = Run.load(Path(__file__).parent / "run-version-1")
    assert list(run.vectors) == ["naïve", 2**40]
    assert run.vectors.vectors.tolist() == [[1, 2], [3, 4]]
    assert run.vectors["x"].tolist() == [2.5, 3]
    assert run.tables["ngrams"].tolist() == [[5, 6]]
    assert (run.counts.tolist(), run.losses, run.settings) == ([9, 8], [0.5], SETTINGS)


@pytest.mark.parametrize("failing_sync", [0, 1], ids=["arrays", "manifest"])
def test_a_failed_overwrite_leaves_a_whole_run(vectors, tmp_path, monkeypatch, failing_sync):
    run_of(vectors).save(tmp_path)
    calls = iter(range(9))

    def sync(descriptor):
        if os.path.isfile(descriptor) and next(calls) == failing_sync:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", sync)
        with pytest.raises(OSError, match=f"No space.*{tmp_path.name}"):
            run_of(vectors.head(2)).save(tmp_path, overwrite=True)
    assert len(load(tmp_path)) == len(vectors)
    Run.load(tmp_path).save(tmp_path, overwrite=True)
    assert len(list(tmp_path.iterdir())) == 2


def test_a_folder_in_use_is_refused_and_left_alone(vectors, tmp_path):
    (tmp_path / "checkpoints").mkdir()
    (tmp_path / "arrays-1.safetensors").write_text("left by a killed save")
    with pytest.raises(InputError, match="has not finished"):
        load(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"already holds notes\.txt"):
        run_of(vectors).save(tmp_path)
    with pytest.raises(InputError, match=r"notes\.txt is a file"):
        run_of(vectors).save(tmp_path / "notes.txt" / "out", overwrite=True)
    run_of(vectors).save(tmp_path, overwrite=True)
    assert (tmp_path / "notes.txt").read_text() == "mine"
    with pytest.raises(InputError, match=r"already holds run\.json"):
        run_of(vectors).save(tmp_path)


@pytest.mark.parametrize(
    ("name", "edit", "message"),
    [
        ("arrays-1.safetensors", lambda content: content[:-9], "damaged"),
        ("run.json", lambda content: content[:50], "damaged"),
        ("run.json", lambda content: content.replace(b"arrays-1", b"arrays-2"), "damaged"),
        ("run.json", lambda content: content.replace(b'n": 2', b'n": 3'), "Upgrade"),
        ("run.json", lambda content: json.dumps([1]).encode(), "another program"),
    ],
)
def test_a_damaged_run_gets_its_cause(vectors, tmp_path, name, edit, message):
    run_of(vectors).save(tmp_path)
    (tmp_path / name).write_bytes(edit((tmp_path / name).read_bytes()))
    with pytest.raises(InputError, match=message):
        Run.load(tmp_path)
