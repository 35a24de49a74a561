"""Real installations, by pip, of wheels built from this checkout."""

import shutil
import subprocess
import sysconfig
import tomllib
import venv
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parent.parent

TRAIN = """
import w2vjax
from w2vjax.kernels.glove import _run
model = w2vjax.GloVe(vector_size=8)
run = w2vjax.train([list("abcdefgh")] * 50, model, epochs=1, workers=1, progress=False)
print(w2vjax.__file__, run.losses[0], len(_run.stats.cache_misses), sep="\\n")
"""


@pytest.mark.slow
def test_an_upgrade_that_changes_only_a_helper_gives_the_new_kernel(tmp_path, monkeypatch):
    source, environment = tmp_path / "source", tmp_path / "environment"
    shutil.copytree(
        ROOT / "w2vjax", source / "w2vjax", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    for name in ("PYTHONPATH", "NUMBA_CACHE_DIR"):
        monkeypatch.delenv(name, raising=False)
    venv.create(environment, with_pip=True)
    python = environment / "bin" / "python"
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    def install():
        """pip builds a wheel, removes the version that is there, and installs the wheel."""
        subprocess.run([python, "-m", "pip", "install", "--quiet", "--no-deps", source], check=True)

    def train():
        output = subprocess.check_output([python, "-c", TRAIN], cwd=tmp_path, text=True)
        path, loss, compilations = output.splitlines()
        assert Path(path).is_relative_to(environment)
        return float(loss), int(compilations)

    install()
    loss, _ = train()
    assert loss > 0
    assert train() == (loss, 0)

    # GloVe weighs its loss with this function, so the new version's loss is zero.
    with (source / "w2vjax/kernels/exponential.py").open("a") as file:
        file.write("\n@helper\ndef exp_of_negative(x):\n    return x * 0\n")
    install()
    assert train() == (0, 1)


def test_every_dependency_allows_the_version_on_colab():
    lines = (ROOT / ".ci" / "colab.txt").read_text().splitlines()
    versions = dict(line.split("==") for line in lines if line and not line.startswith("#"))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    needed = [Requirement(line) for line in project["dependencies"]]
    on_colab = [x for x in needed if x.name in versions]
    assert {"jax", "numba", "numpy"} <= {x.name for x in on_colab}
    assert [x.name for x in on_colab if versions[x.name] not in x.specifier] == []
