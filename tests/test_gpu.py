"""Default settings on a GPU. Without one, these tests are skipped."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import w2vjax

# The other tests are held to the CPU.
_HELD = ("JAX_PLATFORMS", "JAX_NUM_CPU_DEVICES", "XLA_FLAGS")
AS_A_USER = {name: value for name, value in os.environ.items() if name not in _HELD}


def has_gpu():
    probe = [sys.executable, "-c", "import jax; assert jax.default_backend() == 'gpu'"]
    may_have = shutil.which("nvidia-smi") or shutil.which("rocm-smi")
    return may_have and not subprocess.run(probe, env=AS_A_USER, capture_output=True).returncode


def analogy_accuracy(run):
    (scores,) = w2vjax.evaluate(run.vectors).analogies.values()
    return scores.total.accuracy


@pytest.mark.skipif(not has_gpu(), reason="JAX finds no GPU.")
@pytest.mark.parametrize("model", ["skipgram", "cbow", "fasttext", "glove"])
def test_a_gpu_learns_as_the_cpu_does_with_the_same_bits_in_each_process(model, cli, tmp_path):
    def train(name, **variables):
        # With a cache of its own, each process tunes XLA's kernels afresh.
        environment = AS_A_USER | {"W2VJAX_CACHE": str(tmp_path / f"{name}-cache")} | variables
        flags = "--corpus=demo", f"--model={model}", f"--output={tmp_path / name}"
        result = cli("train", *flags, env=environment)
        assert result.returncode == 0, result.stderr
        return w2vjax.Run.load(tmp_path / name)

    first, second, on_cpu = train("first"), train("second"), train("cpu", JAX_PLATFORMS="cpu")
    assert first.stats["device"].endswith("through XLA")
    assert "cpu" not in first.stats["device"].lower()
    np.testing.assert_array_equal(first.vectors.vectors, second.vectors.vectors)
    assert first.losses[-1] == pytest.approx(on_cpu.losses[-1], rel=0.02)
    assert analogy_accuracy(first) > 0.85 * analogy_accuracy(on_cpu)
