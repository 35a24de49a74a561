import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from experiments.topics import topic_purity
from w2vjax import Vectors


def run_module(*arguments):
    command = [sys.executable, "-m", *map(str, arguments)]
    root = Path(__file__).parents[1]
    return subprocess.run(command, cwd=root, check=True, capture_output=True, text=True).stdout


def test_purity_tells_topics_from_noise():
    ids, matrix = np.arange(3000), np.random.default_rng(0).normal(size=(3000, 16))
    assert topic_purity(Vectors(map(str, ids), matrix[ids % 1000])) == 1
    assert topic_purity(Vectors(map(str, ids), matrix)) < 0.01
    assert topic_purity(Vectors(["1", "one"], matrix[:2])) is None


@pytest.mark.slow
def test_the_benchmark_runs_beside_gensim_on_generated_text(tmp_path):
    text = run_module("experiments.make_synthetic_corpus", "--tokens=5000", "--line=5")
    lines = [[int(word) for word in line.split()] for line in text.splitlines()]
    assert len(lines) == 1000
    assert all(len(line) == 5 and len({word % 1000 for word in line}) == 1 for line in lines)

    (tmp_path / "ids.txt").write_text(text)
    flags = [f"--corpus={tmp_path}/ids.txt", "--curve=2", f"--plot={tmp_path}/curve.png"]
    table = run_module("experiments.benchmark", *flags).splitlines()
    assert [row.split(" | ")[1:3] for row in table[-2:]] == [["2", "w2vjax"], ["2", "gensim"]]
    assert all(row.endswith("(topics) |") for row in table[-2:])
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
