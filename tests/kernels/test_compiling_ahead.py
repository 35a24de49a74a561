"""A first run has a second process compile the gradient's kernel."""

import contextlib
import json
import os
import subprocess
import sys

import numba
import pytest

import w2vjax
from w2vjax.kernels import glove, word2vec

TRAIN = """
import json, sys, numba, psutil, w2vjax
sys.executable = sys.argv[1]
run = w2vjax.train([list("abcdefgh")] * 50, workers=2, progress=False)
modules = [module for name, module in sys.modules.items() if name.startswith("w2vjax.")]
kernels = [x for module in modules for x in vars(module).values() if numba.extending.is_jitted(x)]
compiled = sorted({kernel.__name__ for kernel in kernels if kernel.stats.cache_misses})
print(json.dumps([compiled, run.losses, len(psutil.Process().children())]))
"""


@pytest.mark.parametrize(
    "model",
    [
        w2vjax.SkipGram(),
        w2vjax.CBOW(),
        w2vjax.SkipGram(loss="hierarchical"),
        w2vjax.CBOW(loss="hierarchical"),
        w2vjax.GloVe(),
    ],
    ids=lambda model: f"{model.name}-{getattr(model, 'loss', '')}",
)
def test_what_is_compiled_ahead_is_what_the_run_calls(model, topics, monkeypatch):
    module = glove if isinstance(model, w2vjax.GloVe) else word2vec
    ahead, called, run = set(), set(), module._run

    def note_ahead(_, *arguments):
        ahead.add(tuple(map(numba.typeof, arguments)))
        return contextlib.nullcontext()

    def note_call(*arguments):
        called.add(tuple(map(numba.typeof, arguments)))
        run(*arguments)

    monkeypatch.setattr(module, "compiling_ahead", note_ahead)
    monkeypatch.setattr(module, "_run", note_call)
    w2vjax.train(topics.documents(), model, workers=2, progress=False)
    assert len(called) == 1
    assert ahead == called


@pytest.mark.slow
def test_the_run_is_the_same_if_that_process_fails_and_a_later_one_compiles_nothing(tmp_path):
    def train(cache, python):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / cache)}
        environment |= {"W2VJAX_CACHE": str(tmp_path / cache)}
        command = [sys.executable, "-c", TRAIN, python]
        return json.loads(subprocess.check_output(command, env=environment))

    compiled, losses, children = train("first", sys.executable)
    assert "update_touched" in compiled
    assert "_run" not in compiled
    assert children == 0
    assert train("first", sys.executable) == [[], losses, 0]

    broken = tmp_path / "python"
    broken.write_text("#!/bin/sh\nexit 1")
    broken.chmod(0o755)
    assert train("second", str(broken)) == [sorted([*compiled, "_run"]), losses, 0]
