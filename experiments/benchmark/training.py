"""Text to saved vectors as a whole process, with the vectors' scores beside the time."""

import dataclasses
import functools
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import w2vjax
from experiments.benchmark import peers
from experiments.benchmark.processes import W2VJAX, Cost, measure
from w2vjax.host import describe_bytes
from w2vjax.settings import Settings, setting

MODELS = ("skipgram", "cbow", "hierarchical", "fasttext", "gaussian", "glove")
COLUMNS = [
    "Model",
    "Program",
    "Time",
    "Ratio",
    "M words/s",
    "Peak memory",
    "Analogies",
    "Similarity",
]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Setup(Settings):
    vector_size: int = setting(128, "Dimensions.")
    window: int | None = setting(None, "By default 5, or 10 for GloVe.")
    negative: int = setting(5, "Negatives for each true pair.")
    sample: float = setting(1e-4, "The subsampling threshold.")
    epochs: int | None = setting(None, "By default 5, or 15 for GloVe.")
    x_max: float = setting(10.0, "GloVe's x_max.")
    eval_dir: str | None = setting(None, "Evaluation sets. With MEN among them, it is reported.")
    peers: bool = setting(True, "Run the peers too.")
    glove_dir: str | None = setting(None, "The folder of Stanford GloVe's programs.")
    chinese: str | None = setting(None, "Raw Chinese text, on which to time jieba.")
    fasttext: bool = setting(False, "Add the program `fasttext` to the peers.")


def compare(model: str, corpus: Path, setup: Setup, scratch: Path) -> Iterator[list[str]]:
    """A row for w2vjax, with warm compilation caches, and one for each peer."""
    shared: dict[str, Any] = {
        "vector_size": setup.vector_size,
        "window": setup.window or (10 if model == "glove" else 5),
        "epochs": setup.epochs or (15 if model == "glove" else 5),
    }
    output = scratch / "run"
    flags = [f"--{name}={value}" for name, value in (shared | _own_flags(model, setup)).items()]
    command = [*W2VJAX, "train", f"--corpus={corpus}", f"--output={output}", *flags]
    measure(*command, "--epochs=1")
    shutil.rmtree(output)
    ours = measure(*command)
    words = w2vjax.Run.load_settings(output)["corpus"]["tokens_read"] * shared["epochs"]

    def row(program: str, cost: Cost, vectors: Path) -> list[str]:
        ratio = "" if cost is ours else f"{cost.seconds / ours.seconds:.1f}x"
        speed, memory = f"{words / cost.seconds / 1e6:.2f}", describe_bytes(cost.peak_bytes)
        scores = _scores(w2vjax.load(vectors), setup)
        return [model, program, f"{cost.seconds:.1f} s", ratio, speed, memory, *scores]

    yield row("w2vjax", ours, output)
    shutil.rmtree(output)
    for program, (run, name) in _peers(model, setup, **shared).items() if setup.peers else ():
        yield row(program, run(corpus, scratch / name), scratch / name)


def _own_flags(model: str, setup: Setup) -> dict[str, Any]:
    if model == "glove":
        return {"model": model, "x_max": setup.x_max}
    if model == "hierarchical":
        return {"loss": model, "sample": setup.sample}
    return {"model": model, "sample": setup.sample, "negative": setup.negative}


def _peers(
    model: str, setup: Setup, vector_size: int, window: int, epochs: int
) -> dict[str, tuple[Callable[[Path, Path], Cost], str]]:
    """For each peer of a model, a function that trains and the name of the file that it writes."""
    if model == "gaussian" or (model == "glove" and not setup.glove_dir):
        return {}
    if model == "glove" and setup.glove_dir:
        options = {"vector_size": vector_size, "iter": epochs, "x_max": setup.x_max}
        run = functools.partial(peers.stanford, Path(setup.glove_dir), window=window, **options)
        return {"Stanford GloVe": (run, "stanford.txt")}

    is_tree = model == "hierarchical"
    gensim = functools.partial(
        peers.gensim,
        "FastText" if model == "fasttext" else "Word2Vec",
        sg=int(model != "cbow"),
        hs=int(is_tree),
        negative=0 if is_tree else setup.negative,
        alpha=0.05 if model in ("cbow", "fasttext") else 0.025,  # Each model's usual rate.
        vector_size=vector_size,
        window=window,
        epochs=epochs,
        sample=setup.sample,
    )
    fasttext = functools.partial(
        peers.fasttext,
        "cbow" if model == "cbow" else "skipgram",
        loss="hs" if is_tree else "ns",
        neg=setup.negative,
        maxn=6 if model == "fasttext" else 0,
        dim=vector_size,
        ws=window,
        epoch=epochs,
        t=setup.sample,
    )
    extra = {"fastText": (fasttext, "fasttext.vec")} if setup.fasttext else {}
    return {"gensim": (gensim, "gensim.bin"), **extra}


def _scores(vectors: w2vjax.Vectors, setup: Setup) -> list[str]:
    report = w2vjax.evaluate(vectors, setup.eval_dir)
    accuracy = next(iter(report.analogies.values())).total.accuracy
    name = min(report.similarities, key=lambda name: "MEN" not in name)
    spearman = report.similarities[name].spearman
    return [
        "-" if accuracy is None else f"{accuracy:.1%}",
        "-" if spearman is None else f"{spearman:.3f} ({'MEN' if 'MEN' in name else name})",
    ]
