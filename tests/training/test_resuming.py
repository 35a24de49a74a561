"""A run that is stopped, killed or out of disk resumes to the bits of an unbroken one."""

import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import w2vjax
from w2vjax import Doc2Vec, FastText, GloVe, InputError, SkipGram
from w2vjax.training.progress import Progress


def stop_after(steps, monkeypatch):
    """Presses Ctrl-C once, when the losses of that many steps have been read."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    counter = iter(range(1, 10**6))
    advance = Progress.advance

    def advance_and_stop(progress):
        advance(progress)
        if next(counter) == steps:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Progress, "advance", advance_and_stop)


def saved(folder):
    return sorted(int(path.name) for path in folder.glob("checkpoints/*") if path.name.isdecimal())


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def unfinished(topic_file, tmp_path, monkeypatch):
    stop_after(2, monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        w2vjax.train(topic_file, epochs=6, output=tmp_path)
    assert saved(tmp_path) == [4]  # Losses are read two steps late.
    return tmp_path


@pytest.mark.parametrize(
    ("model", "devices"),
    [
        (SkipGram(), None),
        pytest.param(FastText(vector_size=8), 2, marks=pytest.mark.slow),
        (GloVe(filter_words=1), None),
        (Doc2Vec(vector_size=8), None),
    ],
    ids=["kernel", "xla", "filtered-glove", "doc2vec"],
)
def test_ctrl_c_then_the_same_call(model, devices, topic_file, tmp_path, monkeypatch, capsys):
    options = {"epochs": 9, "devices": devices}
    unbroken = w2vjax.train(topic_file, model, **options)
    steps_per_epoch = unbroken.stats["steps"] // 9
    first_pass = w2vjax.train(topic_file, GloVe(), epochs=2).stats["steps"]
    stop_after(4 * steps_per_epoch + 1 + first_pass * isinstance(model, GloVe), monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        w2vjax.train(topic_file, model, output=tmp_path, **options)
    assert saved(tmp_path)[0] % steps_per_epoch  # In mid-epoch.
    capsys.readouterr()
    monkeypatch.undo()
    resumed = w2vjax.train(topic_file, model, output=tmp_path, workers=3, **options)
    shown = capsys.readouterr().err
    assert "Resuming" in shown
    assert "Epoch 1/9" not in shown
    assert resumed.vectors.vectors.tobytes() == unbroken.vectors.vectors.tobytes()
    assert resumed.losses == unbroken.losses
    assert not (tmp_path / "checkpoints").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    [
        w2vjax.NeuralLM(vector_size=8, hidden_size=8, rivals=8),
        w2vjax.MultiPrototype(vector_size=8, hidden_size=8, negative=1),
        w2vjax.WordRank(vector_size=8),
    ],
    ids=lambda model: model.name,
)
def test_layers_and_senses_resume_here_or_on_other_devices(model, topic_file, tmp_path):
    def fail(epoch, *_):
        if epoch == 3:
            raise ZeroDivisionError

    unbroken = w2vjax.train(topic_file, model, epochs=4, workers=1)
    with pytest.raises(ZeroDivisionError):
        w2vjax.train(topic_file, model, epochs=4, output=tmp_path / "here", on_epoch=fail)
    shutil.copytree(tmp_path / "here", tmp_path / "moved")
    resumed = w2vjax.train(topic_file, model, epochs=4, output=tmp_path / "here", workers=3)
    moved = w2vjax.train(topic_file, model, epochs=4, output=tmp_path / "moved", devices=2)
    assert list(resumed.stats["seconds"])[1:] in (["training"], ["counting", "training"])
    assert resumed.vectors.vectors.tobytes() == unbroken.vectors.vectors.tobytes()
    assert moved.tables.keys() == unbroken.tables.keys()
    for name, values in unbroken.tables.items():
        np.testing.assert_array_equal(resumed.tables[name], values)
        np.testing.assert_allclose(moved.tables[name], values, atol=2e-3)


def test_a_checkpoint_moves_to_other_hardware(unfinished, topic_file):
    moved = w2vjax.train(topic_file, epochs=6, output=unfinished, devices=4, split_tables=True)
    unbroken = w2vjax.train(topic_file, epochs=6)
    np.testing.assert_allclose(moved.vectors.vectors, unbroken.vectors.vectors, atol=1e-3)


def test_another_run_is_refused_and_the_checkpoint_stays(unfinished, topic_file, topics):
    before = contents(unfinished)
    with pytest.raises(InputError, match="unfinished run with window=5, not 4"):
        w2vjax.train(topic_file, SkipGram(window=4), epochs=6, output=unfinished)
    with pytest.raises(InputError, match="unfinished run with another corpus"):
        w2vjax.train(topics.documents(seed=1), epochs=6, output=unfinished)
    assert contents(unfinished) == before
    assert len(w2vjax.train(topic_file, epochs=3, output=unfinished, overwrite=True).losses) == 3


def test_a_damaged_checkpoint_is_named(unfinished, topic_file):
    for path in contents(unfinished / "checkpoints" / "4"):
        path.write_bytes(b"")
    with pytest.raises(InputError, match=r"4/checkpoint\.json is damaged"):
        w2vjax.train(topic_file, epochs=6, output=unfinished)


@pytest.mark.parametrize("version", [1, 2])
def test_a_checkpoint_of_an_old_format_resumes(version, tmp_path, capsys):
    shutil.unpack_archive(Path(__file__).with_name(f"checkpoint-{version}.zip"), tmp_path)
    documents, model = ["red green blue", "one two three"] * 20, SkipGram(vector_size=4)
    resumed = w2vjax.train(documents, model, epochs=4, output=tmp_path)
    assert "Resuming" in capsys.readouterr().err
    fresh = w2vjax.train(documents, model, epochs=4)
    assert resumed.losses[-1] == pytest.approx(fresh.losses[-1], rel=0.1)
    assert resumed.vectors.similarity("red", "blue") > resumed.vectors.similarity("red", "two") + 1


def test_a_full_disk_leaves_the_last_checkpoint(unfinished, topic_file):
    limited = ["sh", "-c", 'ulimit -f 8 && exec "$@"', "sh", sys.executable, "-B", "-m", "w2vjax"]
    before = contents(unfinished)
    flags = [f"--corpus={topic_file}", f"--output={unfinished}", "--epochs=6"]
    result = subprocess.run([*limited, "train", *flags], capture_output=True, text=True)
    assert result.returncode == 1
    assert "no room for the result" in result.stderr
    assert "Epoch" not in result.stderr
    assert "Traceback" not in result.stderr
    assert contents(unfinished) == before
    resumed = w2vjax.train(topic_file, epochs=6, output=unfinished)
    assert resumed.losses == w2vjax.train(topic_file, epochs=6).losses


@pytest.mark.parametrize(
    ("stop", "times"),
    [
        (signal.SIGTERM, 1),
        (signal.SIGKILL, 2),
        pytest.param(signal.SIGKILL, 20, marks=pytest.mark.slow),
    ],
)
def test_killed_at_random_moments(stop, times, topic_file, tmp_path):
    """A checkpoint after every epoch means that most kills land in the middle of a write."""
    flags = [f"--corpus={topic_file}", f"--output={tmp_path}", "--epochs=400"]
    command = [sys.executable, "-m", "w2vjax", "train", *flags, "--checkpoint_seconds=0"]
    for delay in np.random.default_rng(0).uniform(0, 0.15, times):
        before = saved(tmp_path)
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            while saved(tmp_path)[-1:] <= before[-1:] and process.poll() is None:
                time.sleep(0.005)
            time.sleep(delay)
            process.send_signal(stop)
        assert process.returncode == -stop
    resumed = w2vjax.train(topic_file, epochs=400, output=tmp_path)
    unbroken = w2vjax.train(topic_file, epochs=400)
    assert resumed.vectors.vectors.tobytes() == unbroken.vectors.vectors.tobytes()
