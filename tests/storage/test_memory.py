"""A job stays within `memory_limit`, or is refused before it goes beyond."""

import contextlib
import subprocess
import sys

import numpy as np
import psutil
import pytest
import scipy.sparse

from w2vjax import Corpus, FastText, InputError, SkipGram
from w2vjax.counts import filter_counts


def numbered_words(count, length=0):
    """Documents in which every word is new."""
    words = (f"w{number}".ljust(length, "x") for number in range(count))
    return map(" ".join, zip(*[words] * 20, strict=True))


def test_a_limit_that_python_itself_exceeds(train):
    with pytest.raises(InputError, match="less than Python"):
        train(memory_limit="50M")


def test_a_limit_changes_no_bit(train, is_unbroken):
    assert is_unbroken(train(memory_limit="400M", workers=4))


@pytest.mark.parametrize(
    ("make_options", "message"),
    [
        (lambda: {"model": SkipGram(window=1000), "corpus": [[1, 2] * 2000]}, "batch_size"),
        (lambda: {"model": FastText(buckets=100_000_000)}, "buckets"),
        (lambda: {"corpus": scipy.sparse.eye_array(10**7, dtype=np.int8)}, "the matrix"),
    ],
    ids=["step", "n-grams", "matrix"],
)
def test_what_cannot_fit_is_refused(make_options, message, train):
    with pytest.raises(InputError, match=rf"(?=.*memory_limit \(400 MB\)).*{message}"):
        train(memory_limit="400M", **make_options())


def test_a_saved_vocabulary_that_cannot_fit_is_not_called_damaged(train, tmp_path):
    words = [f"{number:0500}" for number in range(10_000)]
    Corpus(np.array([0, 1, -1], np.int32), words, np.ones(len(words), int)).save(tmp_path)
    with pytest.raises(InputError, match=r"^Opening .*corpus\.json needs"):
        train(corpus=tmp_path, memory_limit="170M")


def test_the_filter_alone_has_a_limit(counts):
    vectors = np.broadcast_to(np.float32(1), (len(counts.words), 10**6))
    with pytest.raises(InputError, match="memory_limit"):
        filter_counts(counts, vectors, memory_limit="50M")


def stays_within(megabytes, arguments, folder):
    """Whether the command finishes. If not, it must be refused, and also within the limit."""
    command = [sys.executable, "-m", "w2vjax", *arguments.split(), "--corpus=text.txt"]
    command += ["--output=out", f"--memory_limit={megabytes}M"]
    peak = 0
    with psutil.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                held = process.memory_info()
                peak = max(peak, (held.rss - held.shared) >> 20)
                process.wait(0.01)
        message = process.stderr.read()
    assert 0 < peak <= megabytes
    assert process.returncode == 0 or "raise memory_limit" in message, message
    return process.returncode == 0


measured = pytest.mark.skipif(not psutil.LINUX, reason="Only Linux tells private pages apart.")


@measured
@pytest.mark.parametrize(("count", "length"), [(2_000_000, 0), (300_000, 300)])
@pytest.mark.slow
def test_reading_stops_within_the_limit(count, length, tmp_path):
    (tmp_path / "text.txt").write_text("\n".join(numbered_words(count, length)))
    assert not stays_within(250, "cooccur --workers=8 --min_count=1", tmp_path)


@measured
@pytest.mark.parametrize(
    ("flags", "least"),
    [
        ("--model=glove --window=1 --filter_words=2 --filter_epochs=1 --phrases", 650),
        ("--devices=4 --sample=1e-6 --batch_size=2048", 1200),
    ],
    ids=["kernel", "xla"],
)
@pytest.mark.slow
def test_training_holds_to_the_first_limit_that_it_accepts(flags, least, tmp_path):
    (tmp_path / "text.txt").write_text("\n".join(numbered_words(20_000)))
    common = "train --vector_size=1000 --min_count=1 --epochs=1 --workers=2 --noprogress"
    common += " --checkpoint_seconds=0"
    limits = range(least, 3 * least, least // 3)
    assert any(stays_within(limit, f"{common} {flags}", tmp_path) for limit in limits)
