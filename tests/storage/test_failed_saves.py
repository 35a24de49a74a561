"""A disk that is too small is found before training. One that fails later costs no vectors."""

import contextlib
import errno
import os
import resource
import shutil

import pytest

import w2vjax
from w2vjax import Cooccurrences, InputError, TrainingError


@contextlib.contextmanager
def small_disk():
    """Yields a function after which no file can grow beyond 1 KB."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    try:
        yield lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1024, before[1]))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_too_little_room_is_found_before_training(train, when_shown, tmp_path):
    refusal = pytest.raises(InputError, match="no room for the result")
    with refusal, small_disk() as fill, when_shown("Reading took", fill) as shown:
        train(output=tmp_path / "out")
    assert "Epoch" not in shown.getvalue()
    assert not list(tmp_path.iterdir())


def test_when_every_disk_fills_the_error_holds_the_run(
    train, stop, resumes, when_shown, is_unbroken, contents, tmp_path, caplog
):
    stop(tmp_path / "out")
    before = contents(tmp_path)
    failure = pytest.raises(TrainingError, match="No other folder took it")
    with failure as raised, small_disk() as fill, when_shown("Resuming", fill):
        train(output=tmp_path / "out", checkpoint_seconds=0)
    assert "Training goes on" in caplog.text
    assert is_unbroken(raised.value.run)
    assert contents(tmp_path) == before
    assert resumes(tmp_path / "out")


@pytest.mark.parametrize("error", [OSError(errno.EIO, "Input/output error"), MemoryError()])
def test_a_failed_save_goes_elsewhere(error, train, is_unbroken, tmp_path, monkeypatch):
    def fail_once(_):
        monkeypatch.undo()
        raise error

    monkeypatch.setattr(os, "fsync", fail_once)
    with pytest.raises(TrainingError) as raised:
        train(output=tmp_path / "out")
    (rescued,) = tmp_path.iterdir()
    assert f"saved in {rescued}" in str(raised.value)
    assert is_unbroken(rescued)


def test_a_run_that_is_copied_in_meanwhile_stays(train, when_shown, is_unbroken, tmp_path):
    other, out = tmp_path / "other", tmp_path / "out"
    train(output=other)
    copying = when_shown("Epoch 1/", lambda: shutil.copytree(other, out, dirs_exist_ok=True))
    with copying, pytest.raises(TrainingError, match="another run has appeared"):
        train(output=out, seed=1)
    assert is_unbroken(out)
    assert len(list(tmp_path.glob("*/run.json"))) == 3


def test_an_output_that_is_removed_meanwhile(train, when_shown, is_unbroken, tmp_path):
    with when_shown("Epoch 2/", lambda: shutil.rmtree(tmp_path / "out")):
        train(output=tmp_path / "out", checkpoint_seconds=0)
    assert is_unbroken(tmp_path / "out")


@pytest.mark.parametrize("name", ["unbroken", "corpus", "counts"])
def test_a_failed_overwrite_changes_nothing(name, request, contents, tmp_path):
    value = request.getfixturevalue(name)
    value.save(tmp_path)
    before = contents(tmp_path)
    with pytest.raises(OSError, match=tmp_path.name), small_disk() as fill:  # noqa: PT012
        fill()
        value.save(tmp_path, overwrite=True)
    assert contents(tmp_path) == before


def test_no_room_for_temporary_files(corpus):
    with pytest.raises(InputError, match="Set TMPDIR"), small_disk() as fill:  # noqa: PT012
        fill()
        Cooccurrences.count(corpus)


def test_a_failure_to_make_the_vectors_keeps_the_tables(train, resumes, tmp_path, monkeypatch):
    def exhausted(*_):
        raise MemoryError

    with monkeypatch.context() as patch:
        patch.setattr(w2vjax.SkipGram, "vectors", exhausted)
        with pytest.raises(MemoryError, match="tables are in a checkpoint"):
            train(output=tmp_path)
    assert resumes(tmp_path)
