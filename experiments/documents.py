"""Times Doc2Vec and `embed` beside gensim, and scores a linear classifier on their vectors.

    python -m experiments.documents --train=20news-bydate-train --test=20news-bydate-test

Each folder has a folder of files for each class. This needs scikit-learn, and Python 3.13 for
gensim, which gets our tokens for free. docs/benchmarks.md has the expected figures.
"""

import functools
import multiprocessing
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import numpy as np
from absl import flags
from sklearn.linear_model import LogisticRegressionCV

import w2vjax
from w2vjax.cli.main import launch
from w2vjax.corpus import make_tokenizer
from w2vjax.system.machine import usable_cores
from w2vjax.vectors.search import unit_rows

_TRAIN = flags.DEFINE_string("train", None, "The documents to train on.", required=True)
_TEST = flags.DEFINE_string("test", None, "Those whose vectors are inferred.", required=True)
_ENCODING = flags.DEFINE_string("encoding", "latin-1", "Their encoding.")
_GENSIM = flags.DEFINE_bool("gensim", True, "Run gensim too.")
# Its defaults, and then the best that was found for each form.
_GENSIM_SETTINGS: list[dict[str, Any]] = [
    {},
    {"dm": 0},
    {"dm": 0, "epochs": 20, "sample": 1e-4},
    {"epochs": 20, "sample": 1e-4, "alpha": 0.05},
]
_forked: dict[str, Any] = {}


def main(_: list[str]) -> None:
    (train, classes), (test, answers) = _read(_TRAIN.value), _read(_TEST.value)
    tokenize = make_tokenizer({"tokenizer": "words"})
    train_tokens, test_tokens = ([tokenize(x) for x in texts] for texts in (train, test))

    def report(name: str, seconds: list[float], seen: np.ndarray, new: np.ndarray) -> None:
        classifier = LogisticRegressionCV(Cs=[1, 10, 100], cv=3, tol=1e-3, max_iter=200)
        accuracy = classifier.fit(unit_rows(seen), classes).score(unit_rows(new), answers)
        print(f"| {name} | {seconds[0]:.2f} s | {seconds[1]:.2f} s | {accuracy:.1%} |", flush=True)

    print(f"{sum(map(len, test_tokens)):,} new tokens.\n| Vectors | Training | New | Accuracy |")
    forms: list[Literal["dbow", "dm"]] = ["dbow", "dm"]
    for form in forms:
        fit = functools.partial(w2vjax.train, model=w2vjax.Doc2Vec(form=form), progress=False)
        fit(train[:500], epochs=1).embed(test[:1])  # To compile.
        for epochs in None, 10:
            training, run = _timed(fit, train, epochs=epochs)
            inferring, new = _timed(run.embed, test)
            report(
                f"{form}, {len(run.losses)} epochs", [training, inferring], run.vectors.vectors, new
            )

    training, run = _timed(w2vjax.train, train, progress=False)
    seen, (seconds, new) = run.embed(train), _timed(run.embed, test)
    report("embed", [training, seconds], seen, new)
    means = functools.partial(run.vectors.mean_vectors, pre_normalize=False)
    seconds, new = _timed(means, test_tokens)
    report("Plain means", [training, seconds], means(train_tokens), new)
    for settings in _GENSIM_SETTINGS if _GENSIM.value else []:
        report(f"gensim {settings}", *_gensim(train_tokens, test_tokens, settings))


def _gensim(train: list[Any], test: list[Any], settings: dict[str, Any]) -> tuple[Any, Any, Any]:
    """It infers on one thread, so each core gets a process."""
    from gensim.models import Doc2Vec

    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        file.writelines(" ".join(tokens) + "\n" for tokens in train)
        file.flush()
        training, model = _timed(Doc2Vec, corpus_file=file.name, workers=usable_cores(), **settings)
    _forked.update(model=model, test=test)
    with multiprocessing.get_context("fork").Pool(usable_cores()) as pool:
        inferring, new = _timed(pool.map, _infer, range(len(test)))
    return [training, inferring], model.dv.vectors, np.array(new)


def _infer(number: int) -> np.ndarray:
    return _forked["model"].infer_vector(_forked["test"][number])


def _read(folder: str) -> tuple[list[str], list[str]]:
    paths = sorted(Path(folder).glob("*/*"))
    return [x.read_text(_ENCODING.value) for x in paths], [x.parent.name for x in paths]


def _timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    start, result = time.perf_counter(), function(*arguments, **options)
    return time.perf_counter() - start, result


if __name__ == "__main__":
    launch(main, sys.argv)
