"""Signals, lost terminals and closed pipes end a run only once its work is on disk."""

import contextlib
import io
import os
import signal
import subprocess
import sys
import time
from subprocess import PIPE

import pytest

import w2vjax

# Each child is forked after the parent has written checkpoints, and signals itself.
FORKING = """
import io, os, signal, sys, w2vjax

def train(output, **options):
    model = w2vjax.SkipGram(vector_size=8)
    w2vjax.train("text.txt", model, epochs=4, workers=1, output=output, **options)

class Signalling(io.StringIO):
    def write(self, text):
        if "Epoch 2/" in text:
            signal.raise_signal(signal.Signals[name])

train("parent", checkpoint_seconds=0)
for name in sys.argv[1:]:
    if not os.fork():
        signal.signal(signal.Signals[name], signal.SIG_DFL)
        sys.stderr = Signalling()
        train(name)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
COMMAND = [sys.executable, "-m", "w2vjax", "train", "--corpus=text.txt", "--output=out"]
COMMAND += ["--vector_size=8", "--workers=1"]


@pytest.fixture(autouse=True)
def _beside_a_text(topics, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.txt").write_text("\n".join(map(" ".join, topics.documents(count=100))))


def test_a_fatal_signal_leaves_a_checkpoint(resumes):
    names = ["SIGHUP", "SIGTERM", "SIGUSR1", "SIGUSR2", "SIGXCPU"]
    command = [sys.executable, "-c", FORKING, *names]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert result.stdout.split() == [str(-signal.Signals[name]) for name in names], result.stderr
    assert all(map(resumes, names))


@pytest.mark.parametrize("handler", [signal.SIG_IGN, lambda *_: None], ids=["nohup", "own"])
def test_a_signal_with_another_use_stops_nothing(handler, train, when_shown, is_unbroken):
    before = signal.signal(signal.SIGHUP, handler)
    try:
        with when_shown("Epoch 2/", lambda: signal.raise_signal(signal.SIGHUP)):
            assert is_unbroken(train(output="out"))
    finally:
        assert signal.signal(signal.SIGHUP, before) is handler


def test_ctrl_c_after_the_last_step_waits_for_the_save(train, when_shown, ctrl_c, is_unbroken):
    with when_shown("Training took", ctrl_c), pytest.raises(KeyboardInterrupt):
        train(output="out")
    assert is_unbroken("out")


@pytest.mark.parametrize(("seconds", "is_saved"), [(0, True), (1, False)], ids=["echo", "insisted"])
def test_a_second_ctrl_c(seconds, is_saved, train, when_shown, ctrl_c, monkeypatch):
    def press_twice():
        for now in 0, seconds:
            monkeypatch.setattr(time, "monotonic", lambda now=now: now)
            ctrl_c()

    with when_shown("Epoch 2/", press_twice), pytest.raises(KeyboardInterrupt):
        train(output="out")
    assert os.path.exists("out/checkpoints") == is_saved


@pytest.mark.parametrize("kind", ["none", "closed", "broken pipe"])
def test_nowhere_to_show_progress(kind, train, is_unbroken):
    reading, writing = os.pipe()
    os.close(reading)
    with io.TextIOWrapper(io.FileIO(writing, "w"), write_through=True) as stream:
        if kind == "closed":
            stream.close()
        with contextlib.redirect_stderr(None if kind == "none" else stream):
            train(output="out")
    assert is_unbroken("out")


def test_the_command_with_every_stream_closed(is_unbroken):
    closing = ["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh"]
    assert subprocess.run([*closing, *COMMAND, "--epochs=4"]).returncode == 0
    assert is_unbroken("out")


def test_help_into_a_closed_pipe():
    with subprocess.Popen([*COMMAND[:3], "--help"], stdout=PIPE, stderr=PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_ctrl_c_that_also_ends_the_pipes_reader(ctrl_c):
    with subprocess.Popen([*COMMAND, "--epochs=100000"], stderr=PIPE) as process:
        next(line for line in process.stderr if b"Epoch 2/" in line)
        try:
            with pytest.raises(w2vjax.InputError, match="Another job"):
                w2vjax.train("text.txt", output="out")
        finally:
            process.stderr.close()
            process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    with pytest.raises(w2vjax.InputError, match="unfinished run"):
        w2vjax.train("text.txt", output="out")
