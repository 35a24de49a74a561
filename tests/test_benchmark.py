import subprocess
import sys
from pathlib import Path


def run_module(*arguments):
    command = [sys.executable, "-m", *map(str, arguments)]
    root = Path(__file__).parents[1]
    return subprocess.run(command, cwd=root, check=True, capture_output=True, text=True).stdout


def test_the_benchmark_runs_beside_gensim_on_generated_text(tmp_path):
    text = run_module("experiments.make_synthetic_corpus", "--tokens=5000", "--line=5")
    lines = [[int(word) for word in line.split()] for line in text.splitlines()]
    assert len(lines) == 1000
    assert all(len(line) == 5 and len({word % 1000 for word in line}) == 1 for line in lines)

    (tmp_path / "ids.txt").write_text(text)
    flags = [f"--corpus={tmp_path}/ids.txt", "--curve=2", f"--plot={tmp_path}/curve.png"]
    table = run_module("experiments.benchmark", *flags).splitlines()
    assert [row.split(" | ")[1:3] for row in table[-2:]] == [["2", "w2vjax"], ["2", "gensim"]]
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
