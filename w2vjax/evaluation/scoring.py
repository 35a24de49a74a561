"""Scores vectors as gensim and word2vec do: without regard to case, skipping unknown words."""

import functools
import itertools
from typing import Any

import numpy as np

from w2vjax.errors import InputError
from w2vjax.evaluation.catalogue import downloaded_sets, local_sets
from w2vjax.evaluation.columns import Columns
from w2vjax.evaluation.reading import Analogies, WordPairs, read_set
from w2vjax.evaluation.report import Accuracy, AnalogyScore, Report, SimilarityScore
from w2vjax.storage.files import StrPath
from w2vjax.vectors import DocumentVectors, SenseVectors, TextClassifier, Vectors
from w2vjax.vectors.keys import Key, folded
from w2vjax.vectors.search import unit_rows

ANALOGY_VOCABULARY = 30_000
_COSINES_AT_ONCE = 2**25
_EXCLUDED = -1e9  # Finite, so that a difference of two is not NaN.


def evaluate(
    vectors: Vectors,
    eval_dir: Any = None,
    *,
    restrict_vocab: int | None = ANALOGY_VOCABULARY,
    download: bool = False,
    columns: Columns | None = None,
    **options: Any,
) -> Any:
    """Scores vectors on every set in `eval_dir`, or else on Google's analogies and WordSim-353.

    Analogies use the `restrict_vocab` commonest words, and similarity uses all. `download` adds
    the other standard similarity sets. `columns` says where the sets in `eval_dir` have two words
    and a rating, or four words: by name, or by number from 1. The result is a `Report`.

    A classifier is scored on the labelled texts that are given in place of `eval_dir`. The
    `options` and the result are then those of `evaluate_classifier`.
    """
    if isinstance(vectors, TextClassifier):
        from w2vjax.evaluation.classification import evaluate_classifier  # It imports numba.

        if download or columns or restrict_vocab != ANALOGY_VOCABULARY:
            raise InputError("download, columns and restrict_vocab have no effect on a classifier.")
        return evaluate_classifier(vectors, eval_dir, **options)
    if options:
        raise InputError(f"{min(options)} is not a setting for scoring word vectors.")
    sets = read_sets(eval_dir, download=download, columns=columns)
    return score_sets(vectors, sets, restrict_vocab)


def read_sets(
    eval_dir: StrPath | None = None, *, download: bool = False, columns: Columns | None = None
) -> dict[str, Analogies | WordPairs]:
    """The first half of `evaluate`, for sets that are to be scored many times."""
    if columns is not None and eval_dir is None:
        raise InputError("columns describes your own sets. Name them with --eval_dir.")
    own = {name: read_set(path, columns) for name, path in local_sets(eval_dir).items()}
    fetched = downloaded_sets() if download else {}
    return {name: read_set(path) for name, path in fetched.items()} | own


def score_sets(
    vectors: Vectors,
    sets: dict[str, Analogies | WordPairs],
    restrict_vocab: int | None = ANALOGY_VOCABULARY,
) -> Report:
    vectors = vectors.words if isinstance(vectors, DocumentVectors) else vectors
    common, whole = _Scorer(vectors, restrict_vocab), _Scorer(vectors, None)
    return Report(
        {name: common.analogies(s) for name, s in sets.items() if isinstance(s, Analogies)},
        {name: whole.similarity(s) for name, s in sets.items() if isinstance(s, WordPairs)},
    )


def score_analogies(
    vectors: Vectors,
    path: StrPath,
    restrict_vocab: int | None = ANALOGY_VOCABULARY,
    *,
    columns: Columns | None = None,
) -> AnalogyScore:
    """How often the word nearest to b - a + c, other than those three, is d."""
    questions = read_set(path, columns)
    if not isinstance(questions, Analogies):
        raise InputError(f"{path} holds rated word pairs, not analogies.")
    return _Scorer(vectors, restrict_vocab).analogies(questions)


def score_similarity(
    vectors: Vectors,
    path: StrPath,
    restrict_vocab: int | None = None,
    *,
    columns: Columns | None = None,
) -> SimilarityScore:
    """How well the cosines of word pairs correlate with their ratings."""
    pairs = read_set(path, columns)
    if not isinstance(pairs, WordPairs):
        raise InputError(f"{path} holds analogies, not rated word pairs.")
    return _Scorer(vectors, restrict_vocab).similarity(pairs)


class _Scorer:
    """The commonest words, where each stands for all that differ from it only in case."""

    def __init__(self, vectors: Vectors, restrict_vocab: int | None) -> None:
        if restrict_vocab is not None and restrict_vocab < 1:
            raise InputError(f"restrict_vocab must be at least 1, not {restrict_vocab}.")
        self.vectors, self.matrix = vectors, vectors.vectors[:restrict_vocab]
        self.spellings = list(map(folded, vectors.index_to_key[:restrict_vocab]))
        self.rows = dict(zip(self.spellings[::-1], range(len(self.matrix))[::-1], strict=True))
        for spelling in itertools.filterfalse(str.isascii, self.spellings):
            # Capitals lose letters: STRASSE may stand for straße, and ILIK for ılık.
            self.rows.setdefault(folded(spelling.upper()), self.rows[spelling])

    def analogies(self, analogies: Analogies) -> AnalogyScore:
        asked = {name: self._find(lines, 4) for name, lines in analogies.sections.items()}
        questions = np.concatenate([np.empty((0, 4), int), *asked.values()])
        covered = questions.min(axis=1) >= 0
        correct = np.zeros_like(covered)
        if covered.any():
            commonest_forms = np.array([self.rows[spelling] for spelling in self.spellings])
            answers = _answer(self.matrix, commonest_forms, questions[covered, :3])
            correct[covered] = answers == questions[covered, 3]
        bounds = itertools.pairwise(itertools.accumulate(map(len, asked.values()), initial=0))
        sections = {
            name: Accuracy(int(correct[i:j].sum()), int(covered[i:j].sum()), j - i)
            for name, (i, j) in zip(asked, bounds, strict=True)
        }
        return AnalogyScore(sections, len(self.matrix))

    def similarity(self, rated: WordPairs) -> SimilarityScore:
        pairs = self._find(rated.pairs, 2)
        covered = pairs.min(axis=1) >= 0
        first, second = unit_rows(self.matrix[pairs[covered].T])
        if rated.occurrences and isinstance(vectors := self.vectors, SenseVectors):
            for i, pair in enumerate(np.flatnonzero(covered)):
                both = zip(pairs[pair], rated.occurrences[pair], strict=True)
                first[i], second[i] = (
                    vectors.direction_in(vectors.index_to_key[row], *map(self._keys, around))
                    for row, around in both
                )
        cosines, ratings = np.vecdot(first, second), np.array(rated.ratings)[covered]
        return SimilarityScore(
            spearman=_correlation(_ranks(cosines), _ranks(ratings)),
            pearson=_correlation(cosines, ratings),
            covered=len(cosines),
            items=len(pairs),
            vocabulary=len(self.matrix),
        )

    def _find(self, lines: list[list[str]] | list[tuple[str, str]], width: int) -> np.ndarray:
        """The row of each word in each line, or -1."""
        rows = map(functools.cache(self._row), itertools.chain(*lines))
        return np.fromiter(rows, int).reshape(-1, width)

    def _keys(self, words: list[str]) -> list[Key]:
        return [self.vectors.index_to_key[row] for row in map(self._row, words) if row >= 0]

    def _row(self, word: str) -> int:
        return self.rows.get(folded(word), self.rows.get(folded(word.upper()), -1))


def _answer(matrix: np.ndarray, commonest_forms: np.ndarray, questions: np.ndarray) -> np.ndarray:
    """For each row (a, b, c), the word other than those with the highest cosine to b - a + c.

    That cosine is in proportion to cos(b) - cos(a) + cos(c). Questions share few words and few
    pairs (a, b), so each word is compared with the vocabulary once, and each pair subtracted once.
    """
    words, places = np.unique(questions, return_inverse=True)
    by_pair: dict[tuple[int, int], list[tuple[int, int]]] = {}
    for number, (a, b, c) in enumerate(places.reshape(-1, 3).tolist()):
        by_pair.setdefault((a, b), []).append((number, c))
    directions = unit_rows(matrix[words])
    answers, best = [-1] * len(questions), [_EXCLUDED / 2] * len(questions)
    step = max(1, _COSINES_AT_ONCE // len(words))
    for start in range(0, len(matrix), step):
        forms = commonest_forms[start : start + step]
        cosines = directions @ unit_rows(matrix[start : start + step]).T
        own = np.flatnonzero(np.isin(forms, words))
        owners = np.searchsorted(words, forms[own])
        cosines[owners, own] = _EXCLUDED
        scores = np.empty(len(forms), np.float32)
        for (a, b), thirds in by_pair.items():
            offset = cosines[b] - cosines[a]
            offset[own[owners == a]] = _EXCLUDED
            for number, c in thirds:
                column = np.add(offset, cosines[c], out=scores).argmax()
                if scores[column] > best[number]:
                    answers[number], best[number] = forms[column], scores[column]
    return np.array(answers)


def _ranks(values: np.ndarray) -> np.ndarray:
    """Equal values share their mean rank. SciPy's version takes longer to import than we to run."""
    _, places, ties = np.unique(values, return_inverse=True, return_counts=True)
    return (ties.cumsum() - (ties - 1) / 2)[places]


def _correlation(first: np.ndarray, second: np.ndarray) -> float | None:
    if len(first) < 2 or np.ptp(first) == 0 or np.ptp(second) == 0:
        return None
    return float(np.corrcoef(first, second)[0, 1])
