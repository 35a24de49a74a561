"""An accelerator that goes unused is reported. The hardware and its plugins are made up."""

import importlib.util
import json
import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(
    any(map(importlib.util.find_spec, ("jax_plugins", "libtpu"))),
    reason="A real plugin would be found beside the made-up ones.",
)

GPU = {"dev/nvidia3": ""}
TPU = {"sys/bus/pci/devices/0/vendor": "0x1ae0\n", "sys/bus/pci/devices/0/device": "0x0063\n"}
NETWORK_CARD = TPU | {"sys/bus/pci/devices/0/device": "0x0042\n"}
FAILS_TO_LOAD = {"jax_plugins/fake.py": "def initialize(): raise RuntimeError('No cuDNN\\nat all')"}
FAILS_TO_START = {
    "jax_plugins/fake.py": """
from jax.extend.backend import register_backend_factory
def start(): raise RuntimeError("Old driver")
def initialize(): register_backend_factory("fake", start, priority=500, fail_quietly=False)
"""
}

CHOOSE_TWICE = """
import json, logging, pathlib, sys
import w2vjax
from w2vjax.training import accelerators
from w2vjax.training import devices
from w2vjax.options import Training

logging.basicConfig(format="%(levelname)s %(message)s")
accelerators.ROOT = pathlib.Path(sys.argv[1])
for _ in range(2):
    try:
        found = devices.available_devices(w2vjax.SkipGram(), Training(**json.loads(sys.argv[2])))
    except w2vjax.InputError as error:
        sys.exit(str(error))
print(json.dumps([sorted({device.platform for device in found}), "jax" in sys.modules]))
"""


@pytest.fixture
def choose(tmp_path):
    """Gives the platforms of XLA's devices, whether JAX was imported, and the lines of stderr."""

    def run(files, training=None, **variables):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        choices = ("JAX_PLATFORMS", "JAX_PLATFORM_NAME", "CUDA_VISIBLE_DEVICES")
        environment = {name: value for name, value in os.environ.items() if name not in choices}
        command = [sys.executable, "-c", CHOOSE_TWICE, tmp_path, json.dumps(training or {})]
        result = subprocess.run(
            command, cwd=tmp_path, env=environment | variables, capture_output=True, text=True
        )
        return *json.loads(result.stdout or "[null, null]"), result.stderr.splitlines()

    return run


@pytest.mark.parametrize(("hardware", "extra"), [(GPU, "cuda13"), (TPU, "tpu")])
def test_a_missing_plugin_gets_one_warning(hardware, extra, choose):
    platforms, imported_jax, (warning,) = choose(hardware)
    assert (platforms, imported_jax) == ([], False)
    assert warning.startswith("WARNING")
    assert f'is missing. To use it: pip install "jax[{extra}]"' in warning


@pytest.mark.parametrize(
    ("plugin", "training", "expected", "reason"),
    [
        (FAILS_TO_LOAD, {}, [], "(No cuDNN)"),
        (FAILS_TO_START, {"devices": 1}, ["cpu"], "Old driver"),
    ],
)
def test_a_broken_plugin_gets_one_warning_with_its_reason(
    plugin, training, expected, reason, choose
):
    platforms, _, (warning,) = choose(GPU | plugin, training)
    assert platforms == expected
    assert reason in warning
    assert 'pip install "jax[cuda13]"' in warning


@pytest.mark.parametrize(
    ("files", "variables"),
    [
        (NETWORK_CARD, {}),
        (GPU, {"CUDA_VISIBLE_DEVICES": ""}),
        (GPU | FAILS_TO_LOAD, {"JAX_PLATFORMS": "cpu"}),
    ],
)
def test_nothing_is_said_and_jax_is_not_imported(files, variables, choose):
    assert choose(files, **variables) == ([], False, [])


def test_a_plugin_that_fails_on_a_hidden_gpu_is_silent(choose):
    assert choose(GPU | FAILS_TO_LOAD, CUDA_VISIBLE_DEVICES="-1") == ([], True, [])


def test_a_platform_that_was_asked_for_is_not_replaced_by_the_cpu(choose):
    platforms, _, (message,) = choose(GPU, JAX_PLATFORMS="cuda")
    assert platforms is None
    assert "JAX cannot start on cuda" in message
    assert 'pip install "jax[cuda13]"' in message
