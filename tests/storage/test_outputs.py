"""Whatever is written, and wherever, follows the same rules and loses nothing."""

import errno
import os
from pathlib import Path

import pytest

import w2vjax
from w2vjax import Cooccurrences, Corpus, InputError, Run

FOLDERS = ["run", "corpus", "counts", "stanford", "projector"]


@pytest.fixture(params=[*FOLDERS, "vectors"])
def stored(request, unbroken, corpus, counts):
    """A function that writes one kind of output, and one that reads its words back."""
    export = unbroken.vectors.export
    return {
        "run": (unbroken.save, lambda path: list(Run.load(path).vectors)),
        "corpus": (corpus.save, lambda path: Corpus.read(path).words),
        "counts": (counts.save, lambda path: Cooccurrences.load(path).words),
        "stanford": (
            lambda path, **options: counts.save(path, "stanford", **options),
            lambda path: Cooccurrences.load(path).words,
        ),
        "projector": (
            lambda path, **options: export(path, "projector", **options),
            lambda path: list(w2vjax.load(path)),
        ),
        "vectors": (
            lambda path, **options: export(path, "word2vec", **options),
            lambda path: list(w2vjax.load(path)),
        ),
    }[request.param]


every_folder = pytest.mark.parametrize("stored", FOLDERS, indirect=True)


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_tilde_is_the_home_folder(stored, corpus, tmp_path, monkeypatch):
    save, read = stored
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    save("~/out")
    assert os.listdir() == ["home"]
    assert read("~/out") == corpus.words


def test_nothing_is_overwritten_unasked(stored, corpus, contents, tmp_path):
    save, read = stored
    save("out")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="overwrite=True"):
        save("out")
    assert contents(tmp_path) == before
    save("out", overwrite=True)
    assert read("out") == corpus.words


@every_folder
def test_overwriting_keeps_other_files(stored, tmp_path):
    save, _ = stored
    (tmp_path / "thesis.tex").write_text("years of work")
    with pytest.raises(InputError, match=r"thesis\.tex"):
        save(tmp_path)
    save(tmp_path, overwrite=True)
    assert (tmp_path / "thesis.tex").read_text() == "years of work"


@pytest.mark.parametrize("path", ["", "gs://bucket/out", "file/out"])
def test_a_path_that_cannot_be_written_is_refused(stored, path):
    save, _ = stored
    Path("file").touch()
    with pytest.raises(InputError):
        save(path)
    assert os.listdir() == ["file"]


@pytest.mark.parametrize("name", ["a [1]", "a\\b", "50% #1?*", "é{x}\n", "~draft", "x" * 255])
def test_odd_characters_in_a_path(name, stop, resumes):
    stop(name)
    assert resumes(name)
    assert os.listdir() == [name]


@pytest.mark.parametrize("code", [errno.EINVAL, errno.EACCES, errno.EIO])
def test_a_folder_that_cannot_be_synced(code, stop, resumes, monkeypatch):
    def sync(descriptor):
        if os.path.isdir(descriptor) or code == errno.EINVAL:
            raise OSError(code, os.strerror(code))

    monkeypatch.setattr(os, "fsync", sync)
    stop("out")
    assert resumes("out")


def test_a_log_that_appears_in_the_output(train, when_shown, is_unbroken):
    log = Path("out", "train.log")
    with when_shown("Epoch 1/", log.touch):
        train(output="out")
    assert is_unbroken("out")
    assert log.exists()


def test_a_log_beside_a_checkpoint(stop, resumes):
    stop("out")
    Path("out", "train.log").touch()
    assert resumes("out")


def test_the_working_folder_may_change(train, when_shown, is_unbroken, tmp_path):
    Path("elsewhere").mkdir()
    with when_shown("Epoch 1/", lambda: os.chdir("elsewhere")):
        train(output="out")
    assert is_unbroken(tmp_path / "out")


@pytest.mark.parametrize("source", ["texts", "texts/**"])
def test_an_output_inside_the_corpus_folder(source, topics, train, stop, resumes, capsys):
    Path("texts").mkdir()
    Path("texts/a.txt").write_text("\n".join(map(" ".join, topics.documents(count=100))))
    stop("texts/out", corpus=source)
    Path("texts/out/train.log").write_text("a1 b1 c1\n")
    assert resumes("texts/out", corpus=source)
    train(corpus=source, output="texts/out")
    assert "already complete" in capsys.readouterr().err


@every_folder
@pytest.mark.parametrize("moment", ["Reading took", "Epoch 2/"])
def test_a_folder_has_one_writer(stored, moment, train, when_shown, is_unbroken):
    save, _ = stored

    def intrude():
        with pytest.raises(InputError, match="Another job"):
            train(output="out", seed=1, overwrite=True)
        with pytest.raises(InputError, match="Another job"):
            save("out", overwrite=True)

    with when_shown(moment, intrude) as shown:
        train(output="out", checkpoint_seconds=0)
    assert moment in shown.getvalue()
    assert is_unbroken("out")


def test_what_a_killed_writer_left_goes_before_training(train, stop, when_shown):
    stop("out")
    left = [Path(folder, ".0.w2vjax-partial") for folder in ("out", "out/checkpoints")]
    for path in left:
        path.write_text("half a table")
    seen = []
    with when_shown("Resuming", lambda: seen.extend(path.exists() for path in left)):
        train(output="out")
    assert seen == [False, False]


def test_a_file_system_without_locks(train, is_unbroken, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", refuse)
    train(output="out")
    assert is_unbroken("out")
