import importlib.metadata
import importlib.util
import shutil
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pytest

ROOT = Path(__file__).parent.parent.resolve()
NOTEBOOKS = sorted((ROOT / "colab").glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
LOADED_ON_COLAB = "import matplotlib.pyplot, numpy, pandas, psutil"


def installed_versions():
    return {package.name: package.version for package in importlib.metadata.distributions()}


def code_cells(path):
    return [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


@pytest.mark.slow
@each_notebook
def test_a_notebook_runs_and_shows_a_plot(path, tmp_path):
    """Where w2vjax is not installed, as in one of CI's environments, the first cell installs it."""
    notebook = nbformat.read(path, 4)
    for cell in notebook.cells:
        cell.source = cell.source.replace('SOURCE = ""', f"SOURCE = {str(ROOT)!r}")
    notebook.cells.insert(0, nbformat.v4.new_code_cell(LOADED_ON_COLAB))
    before = installed_versions()
    nbclient.execute(notebook, cwd=tmp_path, timeout=600)
    assert before.items() <= installed_versions().items()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)


@each_notebook
def test_a_notebook_is_stored_without_outputs(path):
    assert not any(cell.outputs or cell.execution_count for cell in code_cells(path))


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Runs the notebooks' first cell with a made-up pip, and gives its commands' arguments."""
    (cell,) = {code_cells(path)[0].source for path in NOTEBOOKS}
    monkeypatch.chdir(tmp_path)
    real = importlib.metadata.distributions

    def run(source="", installed=False, gpu=False, plugin=None, status=0):
        commands = []

        def pip(command, **_):
            commands.append(command[command.index("--constraint") + 1 :])
            return subprocess.CompletedProcess(command, status, "pip's reason")

        def distributions(**query):
            return [True] * installed if query == {"name": "w2vjax"} else real(**query)

        with monkeypatch.context() as patch:
            patch.setattr(subprocess, "run", pip)
            patch.setattr(importlib.metadata, "distributions", distributions)
            patch.setattr(importlib.util, "find_spec", lambda name: name == plugin)
            patch.setattr(shutil, "which", lambda _: gpu)
            patch.setattr("tempfile.tempdir", str(tmp_path))
            for name in ("jax", "jaxlib"):
                patch.delitem(sys.modules, name, raising=False)
            exec(cell.replace('SOURCE = ""', f"SOURCE = {source!r}"), {})
        return [(Path(pins).read_text().split(), wanted) for pins, *wanted in commands]

    return run


def test_the_first_cell_installs_a_missing_project(install, monkeypatch):
    assert install(installed=True) == []
    with pytest.raises(RuntimeError, match="Set SOURCE"):
        install()
    with pytest.raises(RuntimeError, match=r"pip's reason\n.*%pip install my\.whl"):
        install("my.whl", status=1)
    monkeypatch.chdir(ROOT / "colab")
    assert [wanted for _, wanted in install()] == [[str(ROOT)]]


@pytest.mark.parametrize(
    ("gpu", "plugin", "added"),
    [(True, None, ["jax[cuda12]"]), (True, "jax_plugins", []), (False, "libtpu", [])],
)
def test_the_first_cell_keeps_what_is_loaded_and_jax_with_its_plugin(gpu, plugin, added, install):
    ((pins, wanted),) = install("my.whl", gpu=gpu, plugin=plugin)
    assert wanted == [*added, "my.whl"]
    assert f"numpy=={np.__version__}" in pins
    for name in ("jax", "jaxlib"):
        assert (f"{name}=={importlib.metadata.version(name)}" in pins) == bool(plugin)
