import json
import os

import numpy as np
import pytest

from w2vjax import Run, Vectors, load


@pytest.fixture
def saved(vectors, tmp_path):
    Run(vectors, {}, np.ones(len(vectors)), [2.0, 1.0], {}).save(tmp_path / "run")
    return tmp_path / "run"


def test_similar_needs_no_heavy_library(cli, saved, vectors):
    result = cli("similar", saved, "king", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert result.stdout.split()[2::2] == [key for key, _ in vectors.most_similar("king")]
    imported = {line.split()[-1] for line in result.stderr.splitlines()}
    assert imported & {"numpy", "jax", "numba", "scipy", "pyarrow", "matplotlib"} == {"numpy"}


def test_similar_answers_analogies_over_integer_keys(cli, tmp_path):
    items = Vectors([10, 20, 30, 40, 50], [[1, 0, 0], [1, 1, 0], [0, 0, 1], [0, 1, 1], [1, 0, 1]])
    Run(items, {}, np.ones(5), [], {}).save(tmp_path)
    answer = json.loads(cli("similar", tmp_path, 20, 30, "--minus=10", "--json").stdout)
    assert [key for key, _ in answer["20 + 30 - 10"]] == [40, 50]


def test_an_unknown_word_is_one_message(cli, saved):
    result = cli("similar", saved, "King")
    assert result.returncode == 1
    assert result.stderr.endswith("'King' is not in the vocabulary. Did you mean 'king'?\n")


def test_an_unseen_word_is_answered_with_a_note(cli, subword_vectors, tmp_path):
    Run(subword_vectors, {}, np.ones(len(subword_vectors)), [], {}).save(tmp_path)
    result = cli("similar", tmp_path, "King")
    assert subword_vectors.most_similar("King")[0][0] in result.stdout
    assert "Did you mean 'king'? Its vector comes from its n-grams." in result.stderr


def test_export(cli, saved, tmp_path):
    cli("export", saved, tmp_path / "out.txt", "--format=glove", "--limit=2")
    assert list(load(tmp_path / "out.txt")) == ["king", "queen"]


@pytest.mark.parametrize("words", [[], ["king", "man"]])
def test_plot(cli, saved, tmp_path, words):
    cli("plot", saved, f"--output={tmp_path}/plot.svg", *words)
    assert ("king" if words else "Mean loss") in (tmp_path / "plot.svg").read_text()
