import importlib.metadata
import subprocess
from pathlib import Path

import nbclient
import nbformat
import pytest

ROOT = Path(__file__).parent.parent.resolve()
NOTEBOOKS = sorted((ROOT / "colab").glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def code_cells(path):
    return [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


@pytest.mark.slow
@each_notebook
def test_a_notebook_runs_and_shows_a_plot(path, tmp_path):
    notebook = nbformat.read(path, 4)
    nbclient.execute(notebook, cwd=tmp_path, timeout=600)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)


@each_notebook
def test_a_notebook_is_stored_without_outputs(path):
    assert not any(cell.outputs or cell.execution_count for cell in code_cells(path))


def test_the_first_cell_installs_a_missing_project(tmp_path, monkeypatch):
    (install,) = {code_cells(path)[0].source for path in NOTEBOOKS}
    commands = []
    monkeypatch.setattr(subprocess, "check_call", commands.append)
    monkeypatch.chdir(tmp_path)
    exec(install, {})
    assert commands == []

    monkeypatch.setattr(importlib.metadata, "distributions", lambda name: [])
    with pytest.raises(RuntimeError, match="Set SOURCE"):
        exec(install, {})
    exec(install.replace('SOURCE = ""', 'SOURCE = "my.whl"'), {})
    monkeypatch.chdir(ROOT / "colab")
    exec(install, {})
    assert [command[-1] for command in commands] == ["my.whl", str(ROOT)]
