"""`changes`: trains on halves of two corpora, and ranks the words whose use differs."""

import dataclasses
import itertools
from typing import Any, ClassVar

import numpy as np
import threadpoolctl

from w2vjax.change import statistics
from w2vjax.change.halves import LEAST_COUNT, half_of, split_blocks
from w2vjax.change.result import Change, Changes
from w2vjax.corpus import Corpus
from w2vjax.corpus.corpus import is_encoded
from w2vjax.errors import InputError
from w2vjax.models import SkipGram
from w2vjax.options import Resources, Training
from w2vjax.settings import setting
from w2vjax.system import memory
from w2vjax.system.terminal import progress_bar
from w2vjax.system.threads import in_order, thread_count
from w2vjax.training.fitting import Extras, fit
from w2vjax.training.job import Job
from w2vjax.vectors import Key, Vectors
from w2vjax.vectors.search import unit_rows

# There is one split fewer than folds. A large corpus has surer vectors, and needs fewer.
_FOLDS_UP_TO = {3_000_000: 16, 12_000_000: 8}
_LEAST_FOLDS = 4
_LEAST_TOKENS, _LEAST_WORDS = 5000, 20
_WORDS_PER_DIMENSION = 8  # With fewer, a rotation could hide any change.
_MOST_AT_ONCE = 4
_NEIGHBOURS, _NEIGHBOURS_AMONG = 5, 30_000


@dataclasses.dataclass(frozen=True, kw_only=True)
class Comparing(Resources):
    min_count: int = setting(10, "Rank the words that occur so often in both.", minimum=LEAST_COUNT)
    vector_size: int = setting(64, "Dimensions; fewer among few words.", minimum=2, maximum=10_000)
    window: int = setting(5, "The greatest distance between a word and its context.", minimum=1)
    epochs: int = setting(5, "Passes over the text, in each training.", minimum=1, maximum=1000)
    seed: int = setting(0, "The same seed gives the same result.", minimum=0, maximum=2**63 - 1)
    progress: bool = setting(True, "Show a progress bar.")


class _Brief(SkipGram):
    prefers_cpu: ClassVar[bool] = True  # XLA would compile again for each half's vocabulary.


def changes(corpus_a: Any, corpus_b: Any, **options: Any) -> Changes:
    """Ranks the words of two corpora by how far their use differs, beyond what chance gives.

    Args:
        corpus_a, corpus_b: Anything that `Corpus.read` takes.
        **options: The fields of `Comparing`, and those of `Reading` for both corpora.
    """
    names = options.keys() & vars(Comparing()).keys()
    settings = Comparing(**{name: options.pop(name) for name in names})
    with memory.limited_to(settings.memory_limit), threadpoolctl.threadpool_limits(1):
        corpora = _read(corpus_a, corpus_b, settings.workers, options)
        words, counts = _shared_words(corpora, settings.min_count)
        size = min(settings.vector_size, len(words) // _WORDS_PER_DIMENSION)
        model = _Brief(vector_size=size, window=settings.window, learning_rate=0.2)
        by_split, (a, b) = _train_all(corpora, words, model, settings)
        b = b.aligned_to(a, words)
    change, noise, significant = statistics.measures(by_split)
    sides = (_neighbours(x, y, words, settings) for x, y in zip((a, b), corpora, strict=True))
    rows = zip(
        words, change.tolist(), noise.tolist(), significant.tolist(), *counts, *sides, strict=True
    )
    ranked = sorted(itertools.starmap(Change, rows), key=lambda row: row.noise - row.change)
    return Changes(ranked, a, b)


def _read(a: Any, b: Any, workers: int | None, reading: dict[str, Any]) -> list[Corpus]:
    """The second gets the first's phrases, as a phrase on one side only would look like change."""
    corpora: list[Corpus] = []
    for name, source in {"first": a, "second": b}.items():
        usual: dict[str, Any] = {} if is_encoded(source) else {"min_count": LEAST_COUNT}
        if corpora and corpora[0].settings.get("known_phrases"):
            usual["known_phrases"] = corpora[0].settings["known_phrases"]
        corpora.append(Corpus.read(source, workers=workers, **usual | reading))
        if (tokens := corpora[-1].token_count) < _LEAST_TOKENS:
            raise InputError(
                f"The {name} corpus has {tokens:,} tokens, and telling change from chance takes "
                f"{_LEAST_TOKENS:,} at the very least."
            )
    return corpora


def _shared_words(corpora: list[Corpus], least: int) -> tuple[list[Key], list[list[int]]]:
    """The words that are common enough in both, and their counts in each."""
    a, b = (dict(zip(x.words, x.counts.tolist(), strict=True)) for x in corpora)
    words = [word for word in a if min(a[word], b.get(word, 0)) >= least]
    if len(words) < _LEAST_WORDS:
        raise InputError(
            f"{len(words)} words occur min_count={least} times in both corpora, and it takes "
            f"{_LEAST_WORDS}. The first has such as {list(a)[:3]!r:.60}, and the second "
            f"{list(b)[:3]!r:.60}."
        )
    return words, [[counts[word] for word in words] for counts in (a, b)]


def _train_all(
    corpora: list[Corpus], words: list[Key], model: SkipGram, settings: Comparing
) -> tuple[np.ndarray, list[Vectors]]:
    """Each split's cosines, and the vectors of the whole corpora."""
    tokens = sum(corpus.token_count for corpus in corpora)
    folds = next((x for most, x in _FOLDS_UP_TO.items() if tokens <= most), _LEAST_FOLDS)
    random = np.random.default_rng(settings.seed)
    blocks = [split_blocks(corpus, folds, random) for corpus in corpora]
    parts: list[tuple[Corpus, np.ndarray | None]] = [(corpus, None) for corpus in corpora]
    for split, side, half in itertools.product(range(folds - 1), range(2), range(2)):
        parts.append((corpora[side], blocks[side][2 * split + half]))
    seeds, workers = random.integers(2**62, size=len(parts)), thread_count(settings.workers)
    at_once = min(workers, _MOST_AT_ONCE)  # Small runs gain more from that than from threads.

    def train(number: int) -> Vectors:
        whole, has_block = parts[number]
        corpus = whole if has_block is None else half_of(whole, has_block)
        shared = {"epochs": settings.epochs, "seed": seeds[number], "workers": workers // at_once}
        job, tables = Job(Training(progress=False, **shared)), model.tables(corpus.words)
        values = fit(model, corpus, tables, job, Extras()).state.tables
        rows = values["input"] + values["output"]  # The sum is less noisy than either.
        bar.update()
        return Vectors(corpus.words, rows - tables["input"].centre(rows))

    is_hidden = not settings.progress
    with progress_bar("runs", total=len(parts), unit_scale=False, disable=is_hidden) as bar:
        trained = in_order(train, range(len(parts)), at_once)
        wholes = [next(trained), next(trained)]
        directions = (_directions(vectors, words) for vectors in trained)
        fours = itertools.batched(directions, 4, strict=True)
        return np.stack([statistics.cosines(four) for four in fours]), wholes


def _directions(vectors: Vectors, words: list[Key]) -> np.ndarray:
    """Centred among these words. One that a half lacks gets zeros, and so is like nothing."""
    places = np.array([vectors.key_to_index.get(word, -1) for word in words])
    rows, is_known = vectors.vectors[places], places[:, None] >= 0
    return unit_rows(rows - (rows * is_known).sum(0) / max(is_known.sum(), 1)) * is_known


def _neighbours(
    vectors: Vectors, corpus: Corpus, words: list[Key], settings: Comparing
) -> list[list[Key]]:
    common = min(int(np.sum(corpus.counts >= settings.min_count)), _NEIGHBOURS_AMONG)
    found = vectors.most_similar_many(words, _NEIGHBOURS, restrict_vocab=common)
    return [[key for key, _ in pairs] for pairs in found]
