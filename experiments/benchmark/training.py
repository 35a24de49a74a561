"""Text to saved vectors as a whole process, with the vectors' scores beside the time."""

import dataclasses
import functools
import json
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import w2vjax.models
from experiments.benchmark import peers
from experiments.benchmark.processes import W2VJAX, Cost, measure, time_call
from experiments.topics import topic_purity
from w2vjax.evaluation import Report
from w2vjax.settings import Settings, setting
from w2vjax.system.machine import describe_bytes

MODELS = ("skipgram", "cbow", "hierarchical", "fasttext", "custom", "gaussian", "glove")
_SHORT_SECONDS = 40
COLUMNS = [
    "Model",
    "Epochs",
    "Program",
    "Time",
    "Ratio",
    "M words/s",
    "From Python",
    "In training",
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
    x_max: float = setting(10.0, "GloVe's x_max, for both programs.")
    eval_dir: str | None = setting(None, "Evaluation sets. With MEN among them, it is reported.")
    start_from: str | None = setting(None, "Vectors to go on from, with skipgram or cbow.")
    peers: bool = setting(True, "Run the peers too.")
    gensim: bool = setting(True, "Have gensim among them, which is the slowest.")
    glove_dir: str | None = setting(None, "The folder of Stanford GloVe's programs.")
    psgnscc: str | None = setting(None, "pSGNScc's program, as a peer for skipgram.")
    repeats: int = setting(1, "Take the median of so many runs, where one is short.", minimum=1)
    chinese: str | None = setting(None, "Raw Chinese text, on which to time jieba.")
    fasttext: bool = setting(False, "Add the program `fasttext` to the peers.")


class Result(NamedTuple):
    model: str
    program: str
    epochs: int
    cost: Cost
    ratio: float
    words: int
    report: Report
    purity: float | None
    library: str = ""
    sustained: str = ""

    @property
    def accuracy(self) -> float | None:
        return next(iter(self.report.analogies.values())).total.accuracy

    def cells(self) -> list[str]:
        return [
            self.model,
            str(self.epochs),
            self.program,
            f"{self.cost.seconds:.1f} s",
            "" if self.sustained else f"{self.ratio:.1f}x",
            f"{self.words / self.cost.seconds / 1e6:.2f}",
            self.library,
            self.sustained,
            describe_bytes(self.cost.peak_bytes),
            "-" if self.accuracy is None else f"{self.accuracy:.1%}",
            self._similarity(),
        ]

    def _similarity(self) -> str:
        if self.purity is not None:
            return f"{self.purity:.3f} (topics)"
        name = min(self.report.similarities, key=lambda name: "MEN" not in name)
        spearman = self.report.similarities[name].spearman
        return "-" if spearman is None else f"{spearman:.3f} ({'MEN' if 'MEN' in name else name})"


def compare(model: str, corpus: Path, setup: Setup, scratch: Path) -> Iterator[Result]:
    """A row for w2vjax, with warm compilation caches, and one for each peer."""
    shared: dict[str, Any] = {
        "vector_size": setup.vector_size,
        "window": setup.window or (10 if model == "glove" else 5),
        "epochs": setup.epochs or (15 if model == "glove" else 5),
    }
    output = scratch / "run"
    settings = shared | _own_flags(model, setup)
    if setup.start_from:
        old = w2vjax.load(setup.start_from)
        old.export(scratch / "old.bin", "word2vec-binary", overwrite=True)
        shared |= {"vector_size": old.vector_size, "start_from": str(scratch / "old.bin")}
        settings |= shared | {"start_from": setup.start_from}

    def train(**changes: Any) -> Cost:
        shutil.rmtree(output, ignore_errors=True)
        if model == "custom":
            script = sys.executable, "-m", "experiments.benchmark.custom_loss"
            return measure(*script, corpus, output, json.dumps(settings | changes))
        flags = [f"--{name}={value}" for name, value in (settings | changes).items()]
        return measure(*W2VJAX, "train", f"--corpus={corpus}", f"--output={output}", *flags)

    train(epochs=1)
    ours = _median(train, setup.repeats)
    run = w2vjax.Run.load(output)
    words = run.settings["corpus"]["tokens_read"] * shared["epochs"]
    unit = "cells" if model == "glove" else "words"
    sustained = f"{(run.stats['sustained_speed'] or 0) / 1e6:.1f} M {unit}/s"
    library = "" if model == "custom" else f"{_library_seconds(corpus, **settings):.1f} s"

    def result(program: str, cost: Cost, path: Path) -> Result:
        vectors, ratio = w2vjax.load(path), cost.seconds / ours.seconds
        scores = w2vjax.evaluate(vectors, setup.eval_dir), topic_purity(vectors)
        return Result(model, program, shared["epochs"], cost, ratio, words, *scores)

    yield result("w2vjax", ours, output)._replace(library=library, sustained=sustained)
    shutil.rmtree(output)
    if setup.peers:
        like = "skipgram" if model == "custom" else model
        for program, cost, path in _peer_runs(like, corpus, setup, scratch, **shared):
            yield result(program, cost, path)


@functools.cache  # Skip-gram and the custom loss have the same peers.
def _peer_runs(
    model: str, corpus: Path, setup: Setup, scratch: Path, **shared: Any
) -> list[tuple[str, Cost, Path]]:
    """Each peer's name, its cost and its vectors."""
    folder, runs = Path(tempfile.mkdtemp(dir=scratch)), []
    for program, (peer, name) in _peers(model, setup, **shared).items():
        cost = _median(functools.partial(peer, corpus, folder / name), setup.repeats)
        runs.append((program, cost, folder / name))
    return runs


def _median(train: Callable[[], Cost], repeats: int) -> Cost:
    """A long run evens out a shared machine's load by itself, and is not repeated."""
    costs = [train()]
    costs += [train() for _ in range(repeats - 1 if costs[0].seconds < _SHORT_SECONDS else 0)]
    return sorted(costs)[len(costs) // 2]


def _library_seconds(corpus: Path, epochs: int, model: str = "skipgram", **settings: Any) -> float:
    options = {"epochs": epochs, "start_from": settings.pop("start_from", None), "progress": False}
    return time_call(w2vjax.train, corpus, w2vjax.models.MODELS[model](**settings), **options)


def _own_flags(model: str, setup: Setup) -> dict[str, Any]:
    if model == "glove":
        return {"model": model, "x_max": setup.x_max}
    if model == "hierarchical":
        return {"loss": model, "sample": setup.sample}
    named = {} if model == "custom" else {"model": model}
    return named | {"sample": setup.sample, "negative": setup.negative}


def _peers(
    model: str, setup: Setup, vector_size: int, window: int, epochs: int, **start: Any
) -> dict[str, tuple[Callable[[Path, Path], Cost], str]]:
    """For each peer of a model, a function that trains and the name of the file that it writes."""
    if model == "gaussian" or (model == "glove" and not setup.glove_dir):
        return {}
    if model == "glove" and setup.glove_dir:
        options: dict[str, Any] = {"vector_size": vector_size, "iter": epochs, "x_max": setup.x_max}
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
        **start,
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
    if setup.psgnscc and model == "skipgram":
        options = {"size": vector_size, "iter": epochs, "window": window, "sample": setup.sample}
        run = functools.partial(peers.psgnscc, setup.psgnscc, negative=setup.negative, **options)
        extra["pSGNScc"] = run, "psgnscc.bin"
    return extra | ({"gensim": (gensim, "gensim.bin")} if setup.gensim else {})
