import subprocess
import sys

import numpy as np
import pytest

import w2vjax


def test_the_command_gives_what_the_library_gives(cli, topic_file, tmp_path):
    flags = ["--model=cbow", "--vector_size=12", "--window=3", "--epochs=2", "--seed=4"]
    result = cli(
        "train", f"--corpus={topic_file}", f"--output={tmp_path}", *flags, "--max_vocab=30"
    )
    model = w2vjax.CBOW(vector_size=12, window=3)
    run = w2vjax.train(topic_file, model, epochs=2, seed=4, max_vocab=30)
    np.testing.assert_array_equal(w2vjax.load(tmp_path).vectors, run.vectors.vectors)
    assert (result.returncode, result.stdout) == (0, "")
    for shown in ("on the CPU", "words/s", f"Epoch 2/2: mean loss {run.losses[1]:.4f}"):
        assert shown in result.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["arrays-1.safetensors", "run.json"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--x_max=10"], "--x_max has no effect with --model=skipgram"),
        (["--model=glove", "--negative=5"], "--negative has no effect with --model=glove"),
        (["--loss=hierarchical", "--negative=5"], "negative has no effect"),
        (["--window=0"], "window must be at least 1"),
        (["--windw=3"], "Did you mean: window"),
        (["--process_id=2", "--num_processes=2"], "must be below"),
        (["stray.txt"], "is not a flag"),
        ([], "missing.txt"),
    ],
)
def test_mistakes(flags, message, cli, tmp_path):
    result = cli("train", "--corpus=missing.txt", "--output=out", *flags, cwd=tmp_path)
    assert result.returncode == 1
    assert message in result.stderr
    assert not list(tmp_path.iterdir())


def test_help(cli):
    assert "evaluate" in cli().stdout
    assert "--filter_gamma" in cli("train", "--help").stdout
    assert "no command 'trian'" in cli("trian").stderr


def test_the_library_defines_no_flags_and_the_cpu_kernel_needs_no_jax(topic_file):
    program = (
        "import importlib.util, sys, w2vjax; w2vjax.train(sys.argv[1], epochs=1);"
        "plugins = any(map(importlib.util.find_spec, ['jax_plugins', 'libtpu']));"
        "assert ('jax' in sys.modules) == plugins and 'w2vjax.cli' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", program, topic_file]).returncode == 0
